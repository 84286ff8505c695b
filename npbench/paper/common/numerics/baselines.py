"""Classical estimates of the GP mean, to hold trained TNPs against. All in NumPy."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from npbench.gp import Floats
from npbench.tasks import Batch

BANDWIDTHS = np.geomspace(0.05, 5, 21)
PRIORS = (1e-6, 1e-3, 0.01, 0.03, 0.1, 0.3, 1.0)


def smoother(tasks: Batch, bandwidth: float, prior: float) -> Floats:
    """Σwᵢyᵢ/(Σwᵢ + prior) with Gaussian weights, which returns to 0 away from the context."""
    return _smoothed(_squared_distances(tasks), tasks.yc, bandwidth, [prior])[0]


def tune_smoother(tasks: Batch, wanted: Floats) -> tuple[float, float]:
    """The bandwidth and the prior that come nearest to the `wanted` means on these tasks."""
    squared_distances = _squared_distances(tasks)
    misses = {}
    for bandwidth in BANDWIDTHS:
        means = _smoothed(squared_distances, tasks.yc, bandwidth, PRIORS)
        for prior, mean in zip(PRIORS, means, strict=True):
            misses[bandwidth, prior] = np.linalg.norm(mean - wanted)
    return min(misses, key=lambda setting: misses[setting])


def _squared_distances(tasks: Batch) -> Floats:
    xc, xt = map(np.asarray, (tasks.xc, tasks.xt))
    return ((xt[:, :, None] - xc[:, None]) ** 2).sum(axis=-1)


def _smoothed(
    squared_distances: Floats, labels: Any, bandwidth: float, priors: Sequence[float]
) -> list[Floats]:
    weights = np.exp(-squared_distances / (2 * bandwidth**2))
    weighted_sum = weights @ np.asarray(labels)
    total = weights.sum(axis=-1, keepdims=True)
    return [weighted_sum / (total + prior) for prior in priors]


def conjugate_gradients(gram: Any, y: Any) -> Iterator[Any]:
    """The estimates of K⁻¹y after one product with K, two, and so on. JAX's arrays will do too.

    The last axes are (n, n) and (n, 1).
    """
    solution = 0 * y
    residual = y
    direction = y
    tiny = np.finfo(y.dtype).tiny  # Once it has converged, both sides of each quotient are 0.
    while True:
        image = gram @ direction
        squared_norm = residual.mT @ residual
        alpha = squared_norm / (direction.mT @ image + tiny)
        solution = solution + alpha * direction
        yield solution
        residual = residual - alpha * image
        beta = residual.mT @ residual / (squared_norm + tiny)
        direction = residual + beta * direction


def polynomial_fits(
    gram: Floats,
    cross: Floats,
    y: Floats,
    wanted: Floats,
    degrees: Sequence[int],
    unit: Floats | float = 1.0,
) -> list[Floats]:
    """For each degree, the means kᵀ p(K/b) y/b nearest to the `wanted`, with b K's top eigenvalue.

    One p serves all the tasks and is fitted to these very ones, so no such p does better on them.
    Distances are measured in `unit`.
    """
    values, vectors = np.linalg.eigh(gram)
    largest = values[:, -1:]
    basis = chebvander(2 * values / largest - 1, max(degrees)) / largest[..., None]
    terms = cross @ vectors @ (basis * (vectors.mT @ y))
    design = (terms / unit).reshape(-1, max(degrees) + 1)
    means = []
    for degree in degrees:
        coefficients, *_ = np.linalg.lstsq(design[:, : degree + 1], (wanted / unit).ravel())
        means.append(terms[..., : degree + 1] @ coefficients[:, None])
    return means
