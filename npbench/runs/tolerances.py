"""How far a number may move between machines before that counts as drift.

Exact numbers differ by rounding. Training and searches amplify rounding, at worst until a rerun is
as different as another seed, so their intervals come from the measured spread over seeds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from npbench.result import Check

RELATIVE = 1e-6
"""How far an exact number may move, beside its table's resolution."""
RANGES = 4
"""A seeded number may leave the seeds' range by this many ranges: about 7σ for three seeds."""
LEAST_FACTOR, UNMEASURED_FACTOR, MOST_FACTOR = 1.1, 2.0, 100.0
NEGLIGIBLE = 1e-4
"""Seeded numbers this far below their column's largest show only where an optimiser stopped."""
TALLIES = {"hits"}
"""Columns that count a search's successful starts. Every seed may reach the same count by luck."""
LARGEST_RESIDUAL = 1e-3
"""A check that a number stays below so small a bound measures rounding."""


@dataclass(frozen=True)
class Interval:
    low: float
    high: float

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high

    def __str__(self) -> str:
        digits = 8 if math.isclose(self.low, self.high, rel_tol=1e-2) else 3
        return f"{self.low:.{digits}g} to {self.high:.{digits}g}"

    def widened(self, by: float) -> "Interval":
        return Interval(self.low - by, self.high + by)


def exact(value: float, resolution: float) -> Interval:
    return Interval(value, value).widened(RELATIVE * abs(value) + resolution)


def seeded(
    samples: Sequence[Sequence[float]], resolution: float, whole: bool, tally: bool = False
) -> list[Interval]:
    """An interval for each setting of one quantity, from its finite values over seeds.

    Three seeds can agree by luck, so no setting counts as steadier than the average of all.
    Positive quantities, such as errors, vary by factors and are treated on a log scale.
    A quantity that no seed changes is exact, unless it is one of the `TALLIES`.
    """
    low, high = (np.array([pick(values) for values in samples], float) for pick in (min, max))
    repeated = np.array([len(values) > 1 for values in samples])
    largest = np.maximum(abs(low), abs(high))
    if not tally and repeated.any() and (high - low <= 1e-12 * largest).all():
        # A bound or a count that stands beside the seeded numbers.
        return [exact(value, resolution) for value in low]
    if (low > 0).all():
        reach = _reach(np.log(high) - np.log(low), repeated, math.log(UNMEASURED_FACTOR))
        factor = np.exp(reach.clip(math.log(LEAST_FACTOR), math.log(MOST_FACTOR)))
        low, high = low / factor, high * factor
    else:
        reach = _reach(high - low, repeated, largest.max() * (UNMEASURED_FACTOR - 1))
        reach = np.maximum(reach, largest * (LEAST_FACTOR - 1))
        low, high = low - reach, high + reach
    slack = max(resolution + NEGLIGIBLE * largest.max(), 1.0 if whole else 0.0)
    return [Interval(a, b).widened(slack) for a, b in zip(low, high, strict=True)]


def _reach(ranges: np.ndarray, repeated: np.ndarray, unmeasured: float) -> np.ndarray:
    if not repeated.any():
        return np.full(len(ranges), unmeasured)
    return RANGES * np.maximum(ranges, ranges[repeated].mean())


def of_check(check: Check, field: str, repeats: Sequence[float], resolution: float) -> Interval:
    """The interval for a reference check's `measured`, `bound` or `tolerance`."""
    value, slack = getattr(check, field), resolution
    if field == "measured":
        is_residual = check.relation == "<=" and 0 < check.bound <= LARGEST_RESIDUAL
        slack += check.tolerance + (check.bound if is_residual else 0.0)
    if not check.seeded:
        return exact(value, slack)
    (spread,) = seeded([[value, *repeats]], slack, whole=False)
    if field != "measured":
        return spread
    # One number has no other settings to borrow a spread from, so its margin stands in for them.
    margin = exact(value, abs(check.margin) / 2)
    return Interval(min(spread.low, margin.low), max(spread.high, margin.high))
