"""A fixed bank of kernels, whose lengthscales run from a context's spacing to its extent.

Every kernel is a linear function of a pair's features, times the exponential of another. As two
matrix products, the whole bank compiles and runs several times faster than kernel by kernel.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

_ACROSS = 0.06
"""What the other inputs count in a kernel that follows one of them."""


class Kind(NamedTuple):
    """exp(−rough · r − smooth · r² − detail · (1 − cos) − drift · cycles), times a `factor`.

    r is the distance in lengthscales. `place` sets the lengthscale on a logarithmic scale, from 0
    at the spacing to 1 at twice the extent.
    """

    place: float
    rough: float = 0
    smooth: float = 0
    detail: float = 0
    drift: float = 0
    factor: str = "one"


_PLAIN = [
    *(Kind(place, rough=1) for place in (0.15, 0.55, 1.0)),
    *(Kind(place, rough=3**0.5, factor="matern") for place in (0.7, 1.0)),
    *(Kind(place, smooth=0.5) for place in (0.1, 0.25, 0.4, 0.55, 0.7, 0.88)),
    Kind(1.0, factor="line"),
]
_ALONG_AN_INPUT = [Kind(place, smooth=0.5) for place in (0.25, 0.5, 0.8)]
_SEASONAL = [
    Kind(0.4, detail=detail, drift=1 / cycles, factor="one" if detail else "cosine")
    for detail in (0, 1.2, 8)
    for cycles in (2, 15, 300)
]
KINDS = [*_PLAIN, *_ALONG_AN_INPUT, *_SEASONAL]


def members(inputs: int, seasonal: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each kernel's index in `KINDS`, and what each input counts in its squared distance."""
    plain, along, season = np.split(np.arange(len(KINDS)), [len(_PLAIN), -len(_SEASONAL)])
    alike, axes = np.ones(inputs), np.maximum(np.eye(inputs), _ACROSS) if inputs > 1 else []
    rows = [(kind, alike) for kind in plain] + [(kind, axis) for axis in axes for kind in along]
    kinds, counts = zip(*rows, *((kind, alike) for kind in season if seasonal), strict=True)
    return np.array(kinds), np.array(counts)


class Bank(NamedTuple):
    """The kernels for one context. If it is `seasonal`, a last input counts the season's cycles."""

    centre: Float[Array, " d"]
    spacing: Array
    extent: Array
    has_season: Array
    seasonal: bool

    @classmethod
    def of(cls, x: Float[Array, "n dx"], real: Bool[Array, " n"], seasonal: bool) -> "Bank":
        bound = float(jnp.finfo(x.dtype).max) / 4
        low = jnp.where(real[:, None], x, bound).min(axis=0)
        high = jnp.where(real[:, None], x, -bound).max(axis=0)
        places, ranges = x.shape[-1] - seasonal, jnp.maximum(high - low, 0)
        extent = jnp.where(ranges[:places].max() > 0, ranges[:places].max(), 1)
        apart = _length(x[:, None, :places] - x[None, :, :places]) / extent
        nearest = jnp.where(real[None] & (apart > 1e-6), apart, 1).min(axis=1)
        spacing = jnp.where(real.any(), (nearest * real).sum() / jnp.maximum(real.sum(), 1), 1)
        return cls((low + high)[:places] / 2, spacing * extent, extent, ranges[-1] > 0, seasonal)

    def lengthscales(self, places: np.ndarray) -> Array:
        return self.spacing * (2 * self.extent / self.spacing) ** places.astype(self.extent.dtype)

    def distances(self, x1: Array, x2: Array) -> Array:
        return _length((x1 - x2)[..., : len(self.centre)])

    def cosines(self, x1: Array, x2: Array) -> Array:
        """Of the angle between points in the season, without a slow cosine for each pair."""
        one, other = (2 * jnp.pi * x[..., -1] * self.seasonal for x in (x1, x2))
        return jnp.cos(one) * jnp.cos(other) + jnp.sin(one) * jnp.sin(other)

    def __call__(self, x1: Array, x2: Array) -> Float[Array, "kernels ..."]:
        """Between points in two arrays that broadcast."""
        inputs, dtype = len(self.centre), self.extent.dtype
        kinds, counts = members(inputs, self.seasonal)
        places, rough, smooth, detail, drift, factor = map(
            np.array, zip(*(KINDS[kind] for kind in kinds), strict=True)
        )
        rates, steps = 1 / self.lengthscales(places), jnp.moveaxis(x1 - x2, -1, 0)
        apart, cosine = self.distances(x1, x2), self.cosines(x1, x2)
        line = 4 * ((x1[..., :inputs] - self.centre) * (x2[..., :inputs] - self.centre)).sum(
            axis=-1
        )

        def combined(coefficients: list, features: list[Array]) -> Array:
            return jnp.tensordot(
                jnp.column_stack(coefficients).astype(dtype), jnp.stack(features), 1
            )

        exponent = combined(
            [rough * rates, detail, drift, counts * (smooth * rates**2)[:, None]],
            [apart, 1 - cosine, jnp.abs(steps[-1]), *steps[:inputs] ** 2],
        )
        on = (drift == 0) | self.has_season
        constant = on & np.isin(factor, ["one", "matern"])
        slope, straight = (factor == "matern") * rough * rates, (factor == "line") / self.extent**2
        return jnp.exp(-exponent) * combined(
            [constant, slope, straight, on & (factor == "cosine")],
            [jnp.ones_like(apart), apart, line, cosine],
        )


def _length(vectors: Array) -> Array:
    if vectors.shape[-1] == 1:
        return jnp.abs(vectors[..., 0])
    squares = (vectors**2).sum(axis=-1)
    # The square root has an infinite slope at zero, so not even a dead branch may give it one.
    return jnp.where(squares > 0, jnp.sqrt(jnp.where(squares > 0, squares, 1)), 0)
