"""A neural process that inverts its own kernel matrices by squaring layers."""

from typing import Annotated

import jax
import jax.numpy as jnp
import numpy as np
from annotated_types import Interval
from flax import nnx
from jaxtyping import Array, Float

from npbench.gp.joint import JointNormal, flat, real_entries
from npbench.models.base import (
    Activation,
    Extent,
    Few,
    HiddenLayers,
    LeastStd,
    Size,
    midpoint,
    with_a_slot,
)
from npbench.nn.layers import MLP, Linear, Module, parameter
from npbench.nn.spectral import Spectrum
from npbench.nn.squaring import Method, Solver

_MOST_SHIFT = 8.0
"""The most that a task changes the logarithm of a learnt number."""
_ROUNDING = 1e-5
"""This share of the prior variance joins the noise, so that float32 can factorise the sum."""


class SquaringNP(Module):
    """A neural process that chooses a kernel for each task, and predicts as that kernel's GP would.

    It first solves the context under `trials` learnt kernels. An MLP reads how well each explains
    the labels, and sets a sum of `components` waves and a noise level. A last solve with that
    kernel gives a mean and a full covariance, which a second MLP adjusts at each target.

    Each solve is `layers` layers of the `solver`. A kernel gets at least the noise under which they
    converge, so their number limits the condition number that the model can use. It is translation
    equivariant, and `extent`, by default `high` − `low`, only sets the first lengthscales.
    """

    equivariant = True

    def __init__(
        self,
        dim_x: int = 1,
        dim_y: int = 1,
        *,
        low: float = -2.0,
        high: float = 2.0,
        extent: Extent | None = None,
        layers: Annotated[int, Interval(ge=1, le=32)] = 10,
        solver: Method = "squaring",
        tolerance: Annotated[float, Interval(ge=1e-6, le=0.9)] = 0.02,
        components: Few = 6,
        trials: Few = 4,
        width: Size = 64,
        decoder_depth: HiddenLayers = 2,
        activation: Activation = "silu",
        min_std: LeastStd = 1e-3,
        rngs: nnx.Rngs,
    ) -> None:
        extent, half = extent or high - low or 1.0, max(width // 2, 1)
        self.solver, self.min_std = Solver(solver, layers, tolerance), min_std
        self.trial_spectrum = Spectrum(components, dim_x, extent, rngs=rngs)
        self.spectrum = Spectrum(components, dim_x, extent, rngs=rngs)
        # Each trial starts as a low-pass filter, with a higher cut-off than the one before.
        beyond = np.arange(components) - np.linspace(0, 0.6 * (components - 1), trials)[:, None]
        self.trial_weights = parameter(-1 - 1.5 * np.maximum(beyond, 0) ** 1.5)
        self.trial_noises = parameter(np.full(trials, -3.0))
        self.weights = parameter(-1 - 0.5 * np.arange(components)[:, None] + np.zeros(dim_y))
        self.mixing = parameter(np.tile(np.eye(dim_y), (components, 1, 1)))
        self.noise = parameter(np.full(dim_y, -1.5))

        self.sizes = (*(components * d for d in (dim_x, 1, dim_y)), dim_y)
        evidence = dim_y * (half + 3 * trials + 3)
        self.encoder = MLP(3 * trials + 1, half, half, 1, activation, rngs=rngs)
        self.chooser = MLP(evidence, half, width, decoder_depth, activation, rngs=rngs)
        self.shifts = Linear((half, evidence), sum(self.sizes) + 2, rngs=rngs)
        self.decoder = MLP((3 * dim_y, half), 3 * dim_y, half, decoder_depth, activation, rngs=rngs)
        for last in self.shifts, self.decoder.layers[-1]:
            nnx.update(last, jax.tree.map(lambda weight: 0.01 * weight, nnx.state(last)))

    def __call__(self, xc: Array, yc: Array, xt: Array, mask: Array | None = None) -> JointNormal:
        xc, yc, mask = with_a_slot(xc, yc, mask)
        known = real_entries(mask, yc)
        real = known.any(axis=-1)
        centre = jax.lax.stop_gradient(midpoint(xc, real))  # It changes nothing but the rounding.
        xc, yc = jnp.where(real[..., None], xc - centre, 0), jnp.where(known, yc, 0)
        return self._predict(xc, yc, xt - centre, known)

    def _predict(self, xc: Array, yc: Array, xt: Array, known: Array) -> JointNormal:
        evidence = self._evidence(xc, yc, known)
        task = self.chooser(evidence)
        shifts = _bounded(self.shifts(task, evidence))
        wider, faster, louder, noisier, overall = jnp.split(shifts, np.cumsum(self.sizes), axis=-1)
        stretch, gain = overall[..., :1], overall[..., 1:]
        rows = (*shifts.shape[:-1], len(self.weights), -1)
        waves = self.spectrum(*((part + stretch).reshape(rows) for part in (wider, faster / 4)))
        loadings = jnp.exp(self.weights[...] + (louder + gain).reshape(rows))[..., None]
        loadings *= self.mixing[...]
        noise = jnp.exp(2 * (self.noise[...] + noisier))[..., None, :]

        def kernel(x1: Array, x2: Array) -> Array:
            return waves(x1, x2, loadings).sum(axis=-3)

        cross = kernel(xt, xc) * flat(known)[..., None, :]
        a, top = self._system(kernel(xc, xc), flat(noise * known), flat(known))
        weights = self.solver(a, cross / top)
        mean = (weights @ flat(yc)[..., None]).reshape(*xt.shape[:-1], -1)
        # The covariance of these weights' error. Unlike K − W Kᵀ, it is positive for any weights.
        explained = 2 * cross - top * (weights @ a)
        prior = (loadings**2).sum(axis=(-3, -1))[..., None, :]
        variance = jax.nn.relu(prior - (explained * weights).sum(axis=-1).reshape(mean.shape))
        covariance = kernel(xt, xt) - explained @ weights.mT

        least = _ROUNDING * prior
        seen = jnp.log(variance / prior + 1e-4) / 4, jnp.log1p(variance / noise) / 4
        seen = jnp.concatenate([*seen, jnp.arcsinh(mean / prior**0.5)], axis=-1)
        move, scale, jitter = jnp.split(
            _bounded(self.decoder(seen, task[..., None, :])), 3, axis=-1
        )
        scale = jnp.exp(scale / 2)
        covariance *= flat(scale)[..., None] * flat(scale)[..., None, :]
        return JointNormal(
            mean + move * jnp.sqrt(variance + noise + least),
            variance * scale**2,
            (covariance + covariance.mT) / 2,
            jnp.sqrt(noise * jnp.exp(2 * jitter) + least * scale**2 + self.min_std**2),
        )

    def _evidence(self, xc: Array, yc: Array, known: Array) -> Float[Array, "... features"]:
        """How well each trial kernel explains each output, above all when a point is left out."""
        y, known = yc.mT[..., None, :], known.mT[..., None, :]  # (..., dy, 1, n)
        count = known.sum(axis=-1, keepdims=True).astype(y.dtype)

        def mean(values: Array) -> Array:
            return (values * known).sum(axis=-1, keepdims=True) / jnp.maximum(count, 1)

        size = jnp.sqrt(mean(y**2) + 1e-4 + (count == 0))
        y /= size
        waves = self.trial_spectrum()(xc, xc, jnp.ones((1, 1, 1), xc.dtype))
        weights = jnp.exp(2 * self.trial_weights[...])
        weights = jnp.broadcast_to(weights, (*xc.shape[:-2], *weights.shape))
        grams = weights @ jax.lax.collapse(waves, -2)
        grams = grams.reshape(*grams.shape[:-2], 1, -1, *waves.shape[-2:])
        a, top = self._system(grams, jnp.exp(2 * self.trial_noises[...])[:, None], known)
        inverse = self.solver(a, jnp.broadcast_to(jnp.eye(a.shape[-1], dtype=a.dtype), a.shape))
        solved = (inverse @ y[..., None])[..., 0] / top[..., 0]
        precision = (inverse * jnp.eye(a.shape[-1], dtype=a.dtype)).sum(axis=-1) / top[..., 0]
        surprise, sharpness = solved * jax.lax.rsqrt(precision), jnp.log(precision) / 4
        points = [jnp.arcsinh(surprise), jnp.log(surprise**2 + 1e-3) / 4, sharpness, y]
        encoded = self.encoder(jnp.concatenate(points, axis=-2).mT).mT
        fits = [jnp.log(jnp.abs(mean(fit)) + 1e-4) / 2 for fit in (solved * y, surprise**2)]
        sizes = jnp.log(size), jnp.log1p(count) / 2 - 1, 1 / (1 + count)
        return jax.lax.collapse(
            jnp.concatenate([mean(encoded), *fits, mean(sharpness), *sizes], axis=-2), -3
        )

    def _system(self, gram: Array, noise: Array, known: Array) -> tuple[Array, Array]:
        """(K + noise)/top and top, with the further noise that keeps it in the solver's range."""
        gram = jnp.where(known[..., :, None] & known[..., None, :], gram, 0)
        least, identity = self.solver.least_eigenvalue, jnp.eye(gram.shape[-1], dtype=gram.dtype)
        # No eigenvalue exceeds the largest sum of a row.
        bound = (jnp.abs(gram).sum(axis=-1) + noise * known).max(axis=-1, keepdims=True) + 1e-12
        top = bound / (1 - least)
        diagonal = jnp.where(known, noise + least * top, top)
        return (gram + diagonal[..., None] * identity) / top[..., None], top[..., None]


def _bounded(shifts: Array) -> Array:
    return _MOST_SHIFT * jnp.tanh(shifts / _MOST_SHIFT)
