"""The equations of `bank-np` for one task, kernel by kernel and point by point, from its weights.

It shares no code with the model: the kernels are scikit-learn's, the systems are solved directly,
and each point's error when it is left out comes from really leaving it out.
"""

from itertools import product

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import RBF, Matern

NOISE = -1
"""The row of the noise among the stored tokens, after the kinds of kernel."""


def mlp(module, *inputs):
    rows = len(inputs[0])
    values = np.hstack([np.broadcast_to(each, (rows, each.shape[-1])) for each in inputs])
    for number, layer in enumerate(module.layers):
        if number:
            values = values * expit(values)
        values = values @ np.asarray(layer.kernel[...], float) + np.asarray(layer.bias[...], float)
    return values


def kernel_bank(x, periods, sharp, n, lengthscale):
    """Each kernel's stored row, its place among the lengthscales, and its matrix on all of x."""
    shapes = [(place, Matern(lengthscale(place), nu=0.5)) for place in (0.15, 0.55, 1)]
    shapes += [(place, Matern(lengthscale(place), nu=1.5)) for place in (0.7, 1)]
    shapes += [(place, RBF(lengthscale(place))) for place in (0.1, 0.25, 0.4, 0.55, 0.7, 0.88)]
    bank = [(row, place, kernel(x)) for row, (place, kernel) in enumerate(shapes)]

    centred = (x - (x[:n].min(axis=0) + x[:n].max(axis=0)) / 2) / (lengthscale(1) / 4)
    bank.append((11, 1, centred @ centred.T))
    if x.shape[1] > 1:
        for axis, (row, place) in product(np.eye(x.shape[1]), enumerate((0.25, 0.5, 0.8), 12)):
            bank.append((row, place, RBF(lengthscale(place) / np.where(axis, 1, 0.06**0.5))(x)))
    for period in periods:
        lag = np.abs(x - x.T) / period
        shapes = [np.cos(2 * np.pi * lag)]
        shapes += [np.exp(-2 * detail * np.sin(np.pi * lag) ** 2) for detail in (1.2, 8)]
        if sharp:
            rows = period / lengthscale(0) if period < np.inf else 0
            shapes.append(np.exp(-0.7 * rows**0.5 * np.abs(np.sin(np.pi * lag))))
        for row, (shape, memory) in enumerate(product(shapes, (2, 15, 300)), 15):
            bank.append((row, 0.4, shape * np.exp(-lag / memory) * (period < np.inf)))
    return bank


def left_out(covariance, y):
    """The standardised error and the variance of each point's prediction from all the others."""
    errors = []
    variances = []
    for i in range(len(y)):
        rest = np.arange(len(y)) != i
        weights = np.linalg.solve(covariance[np.ix_(rest, rest)], covariance[rest, i])
        variances.append(covariance[i, i] - weights @ covariance[rest, i])
        errors.append((y[i] - weights @ y[rest]) / np.sqrt(variances[-1]))
    return np.array(errors), np.array(variances)


def terms_of(log_weights, log_multipliers, grams):
    """The weighted kernels on the context, then the noise; and the noise of a usual point."""
    weights = np.exp(log_weights[:-1])
    floor = (1 + weights.sum()) * (1e-9 + 2 * np.finfo(float).eps * len(log_multipliers))
    noise = np.exp(log_weights[-1]) + floor
    return [*(weights[:, None, None] * grams), np.diag(noise * np.exp(log_multipliers))], noise


def weighed(model, log_weights, tokens, grams, y):
    n = len(y)
    log_multipliers = np.zeros(n)
    for depth in np.linspace(-1, 1, model.layers):
        terms, _ = terms_of(log_weights, log_multipliers, grams)
        covariance = 1 + sum(terms)
        alpha = np.linalg.solve(covariance, y)
        found = np.array([alpha @ term @ alpha for term in terms])
        expected = np.array([np.trace(np.linalg.solve(covariance, term)) for term in terms])
        mackay = np.log((found + 1e-3) / (expected + 1e-3))
        features = np.broadcast_arrays(
            mackay,
            np.log(expected + 1e-3) / 3,
            log_weights / 6,
            np.arcsinh((found - expected) / np.sqrt(2 * expected + 0.1)),
            softmax(log_weights),
            depth,
            np.log(1 + n) / 2 - 2,
        )
        summary = tokens.mean(axis=0)
        change = mlp(model.updater, np.column_stack(features), tokens, summary)
        errors, variances = left_out(covariance, y)
        points = [np.log(1 + errors**2), log_multipliers, np.diag(terms[-1]) / variances]
        more_noise = mlp(model.doubter, np.column_stack(points), summary)[:, 0]

        step = 4 * np.tanh((mackay * (1 + change[:, 0]) + change[:, 1]) / 4)
        log_weights = np.clip(log_weights + step, -25, 8)
        log_multipliers = np.clip(log_multipliers + more_noise, -1, 8)
        tokens = tokens + change[:, 2:]
    return log_weights, log_multipliers, tokens


def law(model, x, labels, periods=()):
    """The mean and covariance at the rows of `x` after those with `labels`, and the evidence.

    A season that the model takes and the series lacks has an infinite period.
    """
    n = len(labels)
    y = (labels - labels.mean()) / labels.std()
    distances = cdist(x, x[:n])
    to_others = distances[:n] + np.diag(np.full(n, np.inf))
    spacing = to_others.min(axis=1).mean()
    extent = np.ptp(x[:n], axis=0).max()

    def lengthscale(place):
        return spacing ** (1 - place) * (2 * extent) ** place

    rows, places, matrices = map(
        np.array, zip(*kernel_bank(x, periods, model.sharp, n, lengthscale), strict=True)
    )
    rows = np.append(rows, NOISE)
    steps = softmax(-4 * to_others / spacing, axis=1) * (y[:, None] - y) ** 2
    roughness = np.log(steps.sum(axis=1).mean() / 2 + 1e-6)
    first = np.asarray(model.first_weights[...], float)[rows] + np.append(1 - places, 1) * roughness
    tokens = np.asarray(model.tokens[...], float)[rows]
    log_weights, log_multipliers, tokens = weighed(model, first, tokens, matrices[:, :n, :n], y)

    terms, noise = terms_of(log_weights, log_multipliers, matrices[:, :n, :n])
    prior = 1 + np.einsum("k,kij->ij", np.exp(log_weights[:-1]), matrices)
    gain = np.linalg.solve(1 + sum(terms), prior[:n, n:]).T
    mean = gain @ y
    covariance = prior[n:, n:] - gain @ prior[:n, n:]
    total = np.diag(covariance) + noise
    errors, _ = left_out(1 + sum(terms), y)

    apart = distances[n:]
    in_phase = sum((np.cos(2 * np.pi * apart / period) for period in periods), 0 * apart)
    logits = [-apart / lengthscale(place) for place in (0.1, 0.35, 0.6)]
    logits += [0 * apart, 4 * in_phase, -3 * np.abs(mean[:, None] - y)]
    heads = softmax(logits, axis=-1)
    gap = apart.min(axis=1)
    features = [np.log(head @ np.abs(errors) ** p + 0.01) for head in heads for p in (2, 1)]
    features += [np.log(1 + gap / spacing), np.log(1 + 4 * gap / extent), np.arcsinh(mean)]
    features += [np.log(total) / 4, np.log(total / noise) / 4, heads[0] @ np.tanh(errors)]
    outputs = mlp(model.decoder, np.column_stack(features), tokens.mean(axis=0))
    shift, log_scale = 3 * np.tanh(outputs.T / 3)

    identity = np.eye(len(mean))
    covariance = (covariance + noise * identity) * np.exp(log_scale[:, None] + log_scale)
    return (
        labels.mean() + labels.std() * (mean + shift * np.sqrt(total)),
        labels.var() * (covariance + model.min_std**2 * identity),
        multivariate_normal.logpdf(labels - labels.mean(), cov=labels.var() * (1 + sum(terms))),
    )
