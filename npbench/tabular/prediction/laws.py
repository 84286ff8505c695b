"""The law of each predicted value, as a rising function of a standard normal score."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from npbench.gp import Floats
from npbench.models.bank import OFTEN, STRETCH, TAILS
from npbench.tabular.neighbours import stride_for

_FAR = 8.0
"""So many deviations above zero, a normal law has nothing below it that float64 could show."""
_LEAST_SPREAD = 4.0
_DECILES = np.arange(1, 10) / 10
_NODES = np.linspace(-6, 6, 241)
"""The scores over which the moments are summed."""
_MOST_SCORE = 40.0
_MOST_AT_ONCE = 2**21


class Law(ABC):
    @abstractmethod
    def at(self, scores: Floats) -> Floats:
        """The values at these scores, with a row for each target. One row of scores serves all."""

    def quantiles(self, levels: Sequence[float] | Floats) -> Floats:
        return self.at(ndtri(np.array([levels], float)))

    @property
    def mean(self) -> Floats:
        return self._moments[0]

    @property
    def std(self) -> Floats:
        return self._moments[1]

    @property
    def lower(self) -> Floats:
        return self.quantiles([0.025])[:, 0]

    @property
    def upper(self) -> Floats:
        # A value that is zero 99 times in 100 still has a mean, which the interval should hold.
        return np.maximum(self.quantiles([0.975])[:, 0], self.mean)

    def crps(self, y: Floats) -> Floats:
        """Twice the mean pinball loss at the nine deciles."""
        errors = y[:, None] - self.quantiles(_DECILES)
        return 2 * np.maximum(_DECILES * errors, (_DECILES - 1) * errors).mean(axis=1)

    def log_likelihood(self, y: Floats) -> Floats:
        """log φ(z) − log dy/dz at the score z of y. On a floor, it is the floor's probability."""
        scores = np.zeros((len(y), 1))
        for halvings in range(1, 45):
            scores += np.where(self.at(scores) > y[:, None], -1, 1) * _MOST_SCORE / 2**halvings
        step = 1e-4
        before, after = self.at(scores + np.array([-step, step])).T
        is_on_a_floor = before >= y
        slopes = np.maximum((after - before) / (2 * step), np.finfo(float).tiny)
        densities = _log_density(scores[:, 0]) - np.log(slopes)
        return np.where(is_on_a_floor, log_ndtr(scores[:, 0]), densities)

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        median = self.at(np.zeros((1, 1)))
        total = _density(_NODES).sum()
        first = second = np.zeros(len(median))
        for nodes in np.array_split(_NODES, stride_for(len(median) * len(_NODES), _MOST_AT_ONCE)):
            offsets = self.at(nodes[None]) - median
            first = first + offsets @ _density(nodes) / total
            second = second + offsets**2 @ _density(nodes) / total
        return median[:, 0] + first, np.sqrt(np.maximum(second - first**2, 0))


@dataclass(frozen=True)
class HeavyTailed(Law):
    """The `law` with the tails that the shipped model for series was trained for."""

    law: Law

    def at(self, scores: Floats) -> Floats:
        return self.law.at(np.sinh(TAILS * scores) / STRETCH)


@dataclass(frozen=True)
class Exponential(Law):
    """The law of max(0, exp(Y) − `offset`), where Y has the `law`.

    Above the `knee`, exp goes on as its tangent. Or a wide law, or a long trend, would explode.
    """

    law: Law
    offset: float
    knee: float

    def at(self, scores: Floats) -> Floats:
        logs = self.law.at(scores)
        grown = np.exp(np.minimum(logs, self.knee)) * (1 + np.maximum(logs - self.knee, 0))
        return np.maximum(grown - self.offset, 0)


@dataclass(frozen=True)
class Blend(Law):
    """Each quantile is an average of two laws', of which the second has this `share`."""

    first: Law
    second: Law
    share: float

    def at(self, scores: Floats) -> Floats:
        return (1 - self.share) * self.first.at(scores) + self.share * self.second.at(scores)


@dataclass(frozen=True)
class NormalLaw(Law):
    location: Floats
    scale: Floats

    @property
    def mean(self) -> Floats:
        return self.location

    @property
    def std(self) -> Floats:
        return self.scale

    def at(self, scores: Floats) -> Floats:
        return self.location[:, None] + self.scale[:, None] * scores

    def log_likelihood(self, y: Floats) -> Floats:
        return _log_density((y - self.location) / self.scale) - np.log(self.scale)


class CensoredLaw(NormalLaw):
    """The law of max(0, Y) for a normal Y."""

    @classmethod
    def matching(cls, mean: Floats, std: Floats, known: Floats) -> "CensoredLaw":
        """The one with this mean and deviation. To cut a normal law off would raise its mean.

        No such law has a mean at or below zero. So std/mean is at most 4, or twice that of the
        `known` values, and what a mean lacks of that moves the law further down.
        """
        if np.mean(known == 0) > OFTEN:
            # After a run of zeros a method may be sure of a small value that has never occurred.
            std = np.where(mean < known.std() / 4, np.maximum(std, mean), std)
        most_spread = max(_LEAST_SPREAD, 2 * known.std() / known.mean())
        reachable = np.maximum(mean, std / most_spread)
        heights, log_ratios = _ratios()
        height = np.interp(np.log(reachable / std), log_ratios, heights)
        scale = reachable / _unit_mean(height)
        location = height * scale - (reachable - mean)
        is_far = mean > _FAR * std
        return cls(np.where(is_far, mean, location), np.where(is_far, std, scale))

    @property
    def mean(self) -> Floats:
        return self.scale * _unit_mean(self.location / self.scale)

    @property
    def std(self) -> Floats:
        return self.scale * _unit_std(self.location / self.scale)

    def at(self, scores: Floats) -> Floats:
        return np.maximum(super().at(scores), 0)

    def log_likelihood(self, y: Floats) -> Floats:
        """Of a zero it is a probability, and of any other value a density."""
        return np.where(y > 0, super().log_likelihood(y), log_ndtr(-self.location / self.scale))


def _log_density(z: Floats) -> Floats:
    return -(z**2 + np.log(2 * np.pi)) / 2


def _density(z: Floats) -> Floats:
    return np.exp(_log_density(z))


def _unit_mean(z: Floats) -> Floats:
    """E max(0, N(z, 1)) = z Φ(z) + φ(z)."""
    return np.maximum(z * ndtr(z) + _density(z), 0)


def _unit_std(z: Floats) -> Floats:
    """From E max(0, N(z, 1))² = (z² + 1) Φ(z) + z φ(z)."""
    z = np.minimum(z, _FAR)
    square = (z**2 + 1) * ndtr(z) + z * _density(z)
    return np.sqrt(np.maximum(square - _unit_mean(z) ** 2, 0))


@cache
def _ratios() -> tuple[Floats, Floats]:
    """Heights z of the normal law above zero, and log(mean/std) of the censored one. Both rise."""
    heights = np.linspace(-_FAR, _FAR, 16_001)
    return heights, np.log(_unit_mean(heights) / _unit_std(heights))
