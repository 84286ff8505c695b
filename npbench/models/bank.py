"""A neural process for data in any units, which learns how to weigh a bank of kernels."""

from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from annotated_types import Interval
from flax import nnx
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float

from npbench.errors import InputError
from npbench.gp.joint import JointNormal, real_entries
from npbench.models.base import Activation, LeastStd, Size, with_a_slot
from npbench.nn.bank import KINDS, Bank, members
from npbench.nn.layers import MLP, Module, parameter, uniform

_NEARNESS = np.array([0.1, 0.35, 0.6])
"""The lengthscales over which a target averages the context's errors, as places in the bank."""


class Choice(NamedTuple):
    """The logarithms of each kernel's weight, the noise last, and of each point's extra noise."""

    weights: Float[Array, " kernels"]
    doubts: Float[Array, " n"]
    tokens: Float[Array, "kernels width"]


class BankNP(Module):
    """A neural process with one token for each kernel of a fixed bank. Units do not matter to it.

    In each of its `layers` it solves the context under the weighted sum of the kernels. An MLP
    reads how much each kernel explained and changes its weight, and another gives more noise to
    points that look wrong. A last solve predicts, and a decoder adjusts each target by the errors
    that were made nearby. Untrained, the layers are MacKay's (1992) updates of the weights.

    With `seasonal`, the last input is the time divided by a period, or zero where there is none.
    The weights serve any number of inputs. Each output is predicted apart.
    """

    unit_free = True

    def __init__(
        self,
        dim_x: int = 1,
        dim_y: int = 1,
        *,
        seasonal: bool = False,
        layers: Annotated[int, Interval(ge=1, le=32)] = 5,
        width: Size = 32,
        activation: Activation = "silu",
        min_std: LeastStd = 1e-3,
        rngs: nnx.Rngs,
    ) -> None:
        if dim_x <= seasonal:
            raise InputError("model.seasonal needs a further input, which counts the cycles")
        self.seasonal, self.layers, self.min_std = seasonal, layers, min_std
        self.tokens = uniform(rngs, (len(KINDS) + 1, width), 0.5)
        self.first_weights = parameter(np.append(np.full(len(KINDS), -2.0), -1.0))
        self.updater = MLP((7, width, width), width + 2, 2 * width, 1, activation, rngs=rngs)
        self.doubter = MLP((3, width), 1, width // 2 + 1, 1, activation, rngs=rngs)
        features = 2 * (len(_NEARNESS) + 3) + 6
        self.decoder = MLP((features, width), 2, width, 2, activation, rngs=rngs)
        for last in (mlp.layers[-1] for mlp in (self.updater, self.doubter, self.decoder)):
            nnx.update(last, jax.tree.map(lambda weight: 0.03 * weight, nnx.state(last)))

    def __call__(self, xc: Array, yc: Array, xt: Array, mask: Array | None = None) -> JointNormal:
        xc, yc, mask = with_a_slot(xc, yc, mask)
        each = jnp.vectorize(self._predict, signature="(n,d),(n),(n),(m,d)->(m),(m),(m,m),(m)")
        found = each(xc[..., None, :, :], yc.mT, real_entries(mask, yc).mT, xt[..., None, :, :])
        mean, variance, blocks, noise = found
        covariance = jnp.einsum("...aij,ab->...iajb", blocks, jnp.eye(yc.shape[-1], dtype=yc.dtype))
        size = xt.shape[-2] * yc.shape[-1]
        covariance = covariance.reshape(*covariance.shape[:-4], size, size)
        return JointNormal(mean.mT, variance.mT, covariance, noise.mT)

    def _predict(self, xc: Array, y: Array, real: Array, xt: Array) -> tuple[Array, ...]:
        xc, y = jnp.where(real[:, None], xc, 0), jnp.where(real, y, 0)
        centre = _mean(y, real)
        spread = _mean((y - centre) ** 2, real)
        unit = jnp.sqrt(jnp.where(spread > 0, spread, 1))
        y, bank = real * (y - centre) / unit, Bank.of(xc, real, self.seasonal)
        grams = bank(xc[:, None], xc[None]) * (real[:, None] & real[None])[None]

        def layer(choice: Choice, number: Array) -> tuple[Choice, None]:
            return self._layer(choice, grams, y, real, number), None

        first = self._first_choice(bank, xc, y, real)
        choice = jax.lax.scan(layer, first, jnp.linspace(-1, 1, self.layers, dtype=y.dtype))[0]
        weights, noise, matrix = _system(choice, grams, real)

        def kernel(x1: Array, x2: Array) -> Array:
            return 1 + jnp.tensordot(weights, bank(x1, x2), 1)  # The level is uncertain too.

        whiten, pairs = _whitening(matrix), (xt[:, None], xc[None])
        explained, white = whiten @ (kernel(*pairs) * real[None]).T, whiten @ y
        mean, variance = white @ explained, jax.nn.relu(kernel(xt, xt) - (explained**2).sum(axis=0))
        errors = (white @ whiten) * jax.lax.rsqrt((whiten**2).sum(axis=0))

        apart = bank.distances(*pairs)
        likeness = [*(-apart[None] / bank.lengthscales(_NEARNESS)[:, None, None]), 0 * apart]
        likeness += [4 * bank.cosines(*pairs), -3 * jnp.abs(mean[:, None] - y[None])]
        attention = jax.nn.softmax(jnp.where(real[None, None], jnp.stack(likeness), -1e30))
        sizes = jnp.log(attention @ jnp.stack([errors**2, jnp.abs(errors)], axis=-1) + 0.01)
        gap, total = jnp.where(real[None], apart, 100 * bank.extent).min(axis=1), variance + noise
        own = jnp.log1p(gap / bank.spacing), jnp.log1p(4 * gap / bank.extent), jnp.arcsinh(mean)
        own += jnp.log(total) / 4, jnp.log(total / noise) / 4, attention[0] @ jnp.tanh(errors)
        features = jnp.concatenate([*sizes, jnp.stack(own, axis=-1)], axis=-1)
        move, wider = _bounded(self.decoder(features, choice.tokens.mean(axis=0)[None]), 3).T
        scale = unit * jnp.exp(wider)
        return (
            centre + unit * (mean + move * jnp.sqrt(total)),
            variance * scale**2,
            _positive(kernel(xt[:, None], xt[None]) - explained.T @ explained)
            * jnp.outer(scale, scale),
            jnp.sqrt(noise * scale**2 + (self.min_std * unit) ** 2),
        )

    def _first_choice(self, bank: Bank, xc: Array, y: Array, real: Array) -> Choice:
        """Weights that fall with the lengthscale, as far as neighbouring labels agree."""
        others = real[None] & ~jnp.eye(len(y), dtype=bool)
        apart = jnp.where(others, bank.distances(xc[:, None], xc[None]) / bank.spacing, 1e4)
        # A softmax, so that neither order nor rounding chooses between equally near points.
        steps = (jax.nn.softmax(-4 * apart) * (y[:, None] - y[None]) ** 2).sum(axis=1)
        roughness = jnp.log(jnp.where(real.sum() > 1, _mean(steps, real), 1) / 2 + 1e-6)
        kind = np.append(members(len(bank.centre), self.seasonal)[0], len(KINDS))
        shortness = np.array([*(1 - each.place for each in KINDS), 1], y.dtype)[kind]
        return Choice(self.first_weights[kind] + shortness * roughness, 0 * y, self.tokens[kind])

    def _layer(self, choice: Choice, grams: Array, y: Array, real: Array, number: Array) -> Choice:
        weights, noise, matrix = _system(choice, grams, real)
        inverse = _inverse(matrix)
        solved, precision = inverse @ y, jnp.diagonal(inverse)

        # What each kernel explains, and what it would if its weight were right.
        both = jnp.stack([jnp.outer(solved, solved), inverse], axis=-1)
        on_noise = (
            noise * real * jnp.exp(choice.doubts) @ jnp.stack([solved**2, precision], axis=-1)
        )
        shares = jnp.vstack([weights[:, None] * jnp.tensordot(grams, both), on_noise])
        found, expected = jax.nn.relu(shares).T
        ratio = jnp.log((found + 1e-3) / (expected + 1e-3))
        features = ratio, jnp.log(expected + 1e-3) / 3, choice.weights / 6
        features += (jnp.arcsinh((found - expected) * jax.lax.rsqrt(2 * expected + 0.1)),)
        features += (jax.nn.softmax(choice.weights), number + 0 * ratio)
        features += (jnp.log1p(real.sum().astype(y.dtype)) / 2 - 2 + 0 * ratio,)
        summary = choice.tokens.mean(axis=0)[None]
        change = self.updater(jnp.stack(features, axis=-1), choice.tokens, summary)
        step = _bounded(ratio * (1 + change[:, 0]) + change[:, 1], 4)

        errors = solved * jax.lax.rsqrt(precision)  # Each point's, when it is left out.
        points = jnp.log1p(errors**2), choice.doubts, noise * jnp.exp(choice.doubts) * precision
        doubts = choice.doubts + self.doubter(jnp.stack(points, axis=-1), summary)[:, 0]
        return Choice(
            jnp.clip(choice.weights + step, -25, 8),
            real * jnp.clip(doubts, -1, 8),
            choice.tokens + change[:, 2:],
        )


def _system(choice: Choice, grams: Array, real: Array) -> tuple[Array, Array, Array]:
    """The kernels' weights, the noise, and the covariance that they add up to."""
    weights, noise = jnp.exp(choice.weights[:-1]), jnp.exp(choice.weights[-1])
    # With less noise than this, rounding could make the matrix singular.
    noise += (1 + weights.sum()) * (1e-9 + 2 * jnp.finfo(grams.dtype).eps * real.sum())
    diagonal = jnp.diag(jnp.where(real, noise * jnp.exp(choice.doubts), 1))
    level = real[:, None] & real[None]
    return weights, noise, jnp.tensordot(weights, grams, 1) + level + diagonal


def _whitening(matrix: Array) -> Array:
    root = jnp.linalg.cholesky(matrix, symmetrize_input=False)
    return solve_triangular(root, jnp.eye(len(root), dtype=root.dtype), lower=True)


@jax.custom_jvp
def _inverse(matrix: Array) -> Array:
    """Its derivative is two products, and that of the factorisation costs several times as much."""
    whiten = _whitening(matrix)
    return whiten.T @ whiten


_inverse.defjvps(lambda change, inverse, _: -inverse @ change @ inverse)


def _positive(covariance: Array) -> Array:
    """In float32, rounding can leave a smooth field's covariance an eigenvalue below zero."""
    least = jnp.linalg.eigvalsh(jax.lax.stop_gradient(covariance))[0]
    return covariance + 2 * jax.nn.relu(-least) * jnp.eye(len(covariance), dtype=least.dtype)


def _mean(values: Array, real: Array) -> Array:
    return (values * real).sum() / jnp.maximum(real.sum(), 1).astype(values.dtype)


def _bounded(values: Array, most: float) -> Array:
    return most * jnp.tanh(values / most)
