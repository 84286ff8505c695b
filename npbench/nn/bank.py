"""A fixed bank of kernels, whose lengthscales run from a context's spacing to its extent.

Every kernel is a linear function of a pair's features, times the exponential of another. As two
matrix products, the whole bank compiles and runs several times faster than kernel by kernel.
"""

from typing import Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

_OTHER_INPUTS_WEIGHT = 0.06
"""In the squared distance of a kernel that follows one input."""


class Kind(NamedTuple):
    """k = factor · exp(−rough · r − smooth · r² − detail · (1 − cos 2πc) − cusp · s − drift · c).

    r is the distance in lengthscales, and c the distance in cycles of a season. `place` sets the
    lengthscale on a logarithmic scale, from 0 at the spacing to 1 at twice the extent. s is
    |sin πc| times the root of the rows in a cycle, so that a cusp can tell one row from the next.

    The `factor` is one, Matérn's 1 + rough · r, cos 2πc, or for a line x · x′, with the context
    scaled to ±1.
    """

    place: float
    rough: float = 0
    smooth: float = 0
    detail: float = 0
    cusp: float = 0
    drift: float = 0
    factor: Literal["one", "matern", "cosine", "line"] = "one"


_ISOTROPIC = [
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
_SHARP = [Kind(0.4, cusp=0.7, drift=1 / cycles) for cycles in (2, 15, 300)]


def kinds_of(sharp: bool) -> list[Kind]:
    """Stored weights have a row for each, in this order."""
    return [*_ISOTROPIC, *_ALONG_AN_INPUT, *_SEASONAL, *(_SHARP if sharp else [])]


class Member(NamedTuple):
    """A kernel of a bank: the index of its kind, and each input's weight in its squared distance.

    A seasonal one has the index of its `season`.
    """

    kind: int
    input_weights: np.ndarray
    season: int | None = None


class Bank(NamedTuple):
    """The kernels for one context.

    Each of the last few inputs counts the cycles of a season, which is `cycles` long in all. Where
    such an input is constant, the context lacks that season, and its kernels are zero.
    """

    centre: Float[Array, " d"]
    spacing: Array
    extent: Array
    cycles: Float[Array, " seasons"]
    kinds: list[Kind]

    @classmethod
    def of(
        cls, x: Float[Array, "n dx"], mask: Bool[Array, " n"], seasons: int, sharp: bool
    ) -> "Bank":
        """The extent is the widest range, and the spacing the mean distance to a neighbour."""
        inputs = x.shape[-1] - seasons
        huge = float(jnp.finfo(x.dtype).max) / 4
        low = jnp.where(mask[:, None], x, huge).min(axis=0)
        high = jnp.where(mask[:, None], x, -huge).max(axis=0)
        ranges = jnp.maximum(high - low, 0)
        widest = ranges[:inputs].max()
        extent = jnp.where(widest > 0, widest, 1)
        return cls(
            centre=(low + high)[:inputs] / 2,
            spacing=_relative_spacing(x[:, :inputs], mask, extent) * extent,
            extent=extent,
            cycles=ranges[inputs:],
            kinds=kinds_of(sharp),
        )

    def members(self) -> list[Member]:
        inputs = len(self.centre)
        first_along = len(_ISOTROPIC)
        first_seasonal = first_along + len(_ALONG_AN_INPUT)
        members = [Member(kind, np.ones(inputs)) for kind in range(first_along)]
        if inputs > 1:
            for weights in np.maximum(np.eye(inputs), _OTHER_INPUTS_WEIGHT):
                members += [Member(kind, weights) for kind in range(first_along, first_seasonal)]
        for season in range(len(self.cycles)):
            seasonal = range(first_seasonal, len(self.kinds))
            members += [Member(kind, np.ones(inputs), season) for kind in seasonal]
        return members

    def lengthscales(self, places: np.ndarray) -> Array:
        return self.spacing * (2 * self.extent / self.spacing) ** places.astype(self.extent.dtype)

    def distances(self, x1: Array, x2: Array) -> Array:
        return _length((x1 - x2)[..., : len(self.centre)])

    def in_phase(self, x1: Array, x2: Array) -> Array:
        """The sum of cos 2πc over the seasons."""
        cosines = (self._cosine(x1, x2, season) for season in range(len(self.cycles)))
        return sum(cosines, jnp.zeros_like(self.distances(x1, x2)))

    def __call__(self, x1: Array, x2: Array) -> Float[Array, "kernels ..."]:
        """Each kernel, between the points of two arrays that broadcast."""
        inputs = len(self.centre)
        members = self.members()
        kinds = [self.kinds[member.kind] for member in members]
        input_weights = np.array([member.input_weights for member in members])
        place, rough, smooth, detail, cusp, drift, factor = map(np.array, zip(*kinds, strict=True))
        rates = 1 / self.lengthscales(place)

        differences = jnp.moveaxis(x1 - x2, -1, 0)
        distance = self.distances(x1, x2)
        centred = (x1[..., :inputs] - self.centre) * (x2[..., :inputs] - self.centre)
        of_squares = input_weights * (smooth * rates**2)[:, None]
        exponents = [
            (rough * rates, distance),
            *zip(of_squares.T, differences[:inputs] ** 2, strict=True),
        ]
        factors = [
            ((factor == "matern") * rough * rates, distance),
            ((factor == "line") / self.extent**2, 4 * centred.sum(axis=-1)),
        ]
        is_active = drift == 0
        for season, cycles in enumerate(self.cycles):
            is_own = np.array([member.season == season for member in members]) & (cycles > 0)
            is_active |= is_own
            apart = differences[inputs + season]
            cosine = self._cosine(x1, x2, season)
            rows = self.extent / self.spacing / jnp.where(cycles > 0, cycles, 1)
            exponents += [
                (is_own * detail, 1 - cosine),
                (is_own * cusp * rows**0.5, _absolute_sine(apart)),
                (is_own * drift, jnp.abs(apart)),
            ]
            factors.append((is_own & (factor == "cosine"), cosine))
        factors.append((is_active & np.isin(factor, ["one", "matern"]), jnp.ones_like(distance)))
        return jnp.exp(-self._weighted_sums(*exponents)) * self._weighted_sums(*factors)

    def _cosine(self, x1: Array, x2: Array, season: int) -> Array:
        """cos 2πc, as cos a cos b + sin a sin b, which spares a slow cosine for each pair."""
        a = 2 * jnp.pi * x1[..., len(self.centre) + season]
        b = 2 * jnp.pi * x2[..., len(self.centre) + season]
        return jnp.cos(a) * jnp.cos(b) + jnp.sin(a) * jnp.sin(b)

    def _weighted_sums(self, *terms: tuple[Array | np.ndarray, Array]) -> Array:
        """Σ coefficient · feature. A term has a coefficient a kernel, and a feature a pair."""
        coefficients = jnp.column_stack([coefficient for coefficient, _ in terms])
        features = jnp.stack([feature for _, feature in terms])
        return jnp.tensordot(coefficients.astype(self.extent.dtype), features, 1)


def _absolute_sine(cycles: Array) -> Array:
    """|sin πc|. As the root of (1 − cos 2πc)/2 it would lose half its digits at the cusp."""
    return jnp.sin(jnp.pi * jnp.abs(cycles - cycles.round()))


def _relative_spacing(x: Array, mask: Array, extent: Array) -> Array:
    """The mean distance to the nearest other place, as a share of the extent."""
    distances = _length(x[:, None] - x[None]) / extent
    nearest = jnp.where(mask[None] & (distances > 1e-6), distances, 1).min(axis=1)
    return jnp.where(mask.any(), (nearest * mask).sum() / jnp.maximum(mask.sum(), 1), 1)


def _length(vectors: Array) -> Array:
    if vectors.shape[-1] == 1:
        return jnp.abs(vectors[..., 0])
    squares = (vectors**2).sum(axis=-1)
    # The square root has an infinite slope at zero, so not even a dead branch may give it one.
    return jnp.where(squares > 0, jnp.sqrt(jnp.where(squares > 0, squares, 1)), 0)
