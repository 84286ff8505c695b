"""The periods of a series, from its calendar and the peaks that stand out of its periodogram."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from npbench.tabular import steps

MONTH = 365.25 / 12
DAYS_IN = {"day": 1.0, "week": 7.0, "month": MONTH, "year": 365.25}
MOST_SEASONS = 2
_MOST_NODES = 2**17
_OVERSAMPLING = 8
"""The periodogram has so many frequencies to each whole number of cycles."""
_OVERTONES = 6
_SIGNIFICANT = 5.0
"""A season that repeats by so many standard errors is beyond doubt."""
_LEAST_CYCLES = 2.5
_CALENDAR_DAYS = np.array([DAYS_IN["day"], DAYS_IN["week"], DAYS_IN["year"]])
_USUAL_ROWS = (4, 7, 12, 24, 48, 52, 168, 336)
"""The calendar's seasons, for rows from quarters to half hours that are numbered and not dated."""
_HINT = 2.0
"""One of those counts if it repeats by so many standard errors."""


class _Repetition(NamedTuple):
    """The correlation of each change in y with that a period before, as Fisher's z."""

    strength: float
    standard_error: float

    @property
    def significance(self) -> float:
        return self.strength / self.standard_error

    @property
    def is_significant(self) -> bool:
        return self.significance > _SIGNIFICANT

    def beats(self, other: "_Repetition") -> bool:
        is_stronger = self.strength - other.strength > 2 * self.standard_error
        return is_stronger and self.is_significant


def periods(x: np.ndarray, y: np.ndarray) -> list[float]:
    """The likeliest first, or none."""
    sites, levels = _site_means(x, y)
    if len(sites) < 12:
        return []
    gaps = np.diff(sites)
    step = gaps[gaps <= 1.5 * np.median(gaps)].mean()
    nodes = np.arange(min(round(np.ptp(sites) / step) + 1, _MOST_NODES))
    values = np.interp(sites[-1] - step * nodes, sites, levels)
    values -= np.polynomial.Polynomial.fit(nodes, values, 1)(nodes)
    peaks = _peaks(values)
    if not len(peaks):
        return []
    # The tallest may be an overtone, and it then tells the period more exactly.
    fundamentals = peaks[0] / np.arange(1, _OVERTONES + 1)
    lowest = min(cycles for cycles in fundamentals if np.abs(peaks - cycles).min() < 0.3)
    cycle_counts = dict.fromkeys([lowest, *peaks[:3]])
    return [float(step * len(nodes) / count) for count in cycle_counts]


def season(x: np.ndarray, y: np.ndarray, day: float | None = None) -> float | None:
    """The likeliest period of a series. If x is a time, `day` is the length of one.

    A season of the calendar needs less evidence than any other. The shortest is the answer even
    without evidence, as a method may find what this search cannot. A longer one would mislead.
    """
    if x.shape[1] > 1:
        return None
    times = x[:, 0]
    peaks = periods(times, y)
    tallest = peaks[0] if peaks else None
    candidates = _calendar_seasons(times, day) if day else []
    if not candidates:
        return tallest
    repetitions = {period: _repetition(times, y, period) for period in candidates}
    likeliest = max(candidates, key=lambda period: repetitions[period].significance)
    is_significant = repetitions[likeliest].is_significant
    if tallest is None:
        return likeliest if is_significant else candidates[0]

    # A slower cycle can make the season look like its own overtone, so shorter peaks count too.
    for peak, period in product(peaks, candidates):
        resolution = max(0.5 / np.ptp(times), 0.002 / peak)
        if peak <= tallest and abs(1 / peak - 1 / period) < resolution:
            return period
    if not is_significant:
        return tallest
    # Whatever repeats in a period repeats in its multiples, so the longer has to repeat better.
    repetitions[tallest] = _repetition(times, y, tallest)
    shorter, longer = sorted([likeliest, tallest])
    return longer if repetitions[longer].beats(repetitions[shorter]) else shorter


def seasons(x: np.ndarray, y: np.ndarray, day: float | None = None) -> list[float]:
    """The periods to predict a series with, the likeliest first.

    Those of the calendar need no evidence, since the model weighs each itself. A peak of the
    periodogram joins them only if it repeats beyond doubt.
    """
    if x.shape[1] > 1:
        return []
    times = x[:, 0]
    usual = _calendar_seasons(times, day) if day else _numbered_seasons(times, y)
    likeliest = season(x, y, day)
    if likeliest is None:
        return usual[:MOST_SEASONS]
    if usual and likeliest not in usual and not _repetition(times, y, likeliest).is_significant:
        return usual[:MOST_SEASONS]
    # A usual period is exact, and the periodogram's is only near it.
    alike = [each for each in usual if abs(1 / each - 1 / likeliest) < 0.5 / np.ptp(times)]
    return list(dict.fromkeys([*(alike or [likeliest]), *usual]))[:MOST_SEASONS]


def span_of(rows: int, times: np.ndarray) -> float:
    """The usual time from a row to that so many later: a week for five working days."""
    sites = np.unique(times)
    if rows >= len(sites):
        return rows * float(np.median(np.diff(sites)))
    spans = sites[rows:] - sites[:-rows]
    usual = np.quantile(spans, 0.25, method="lower")  # A gap lengthens each span across it.
    return float(spans[np.isclose(spans, usual, rtol=0.2 / rows)].mean())


def month_clock(days: np.ndarray, y: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A clock that makes all months equal. It takes and gives days since 1970.

    The days count from the month's start or from its end, whichever the series repeats by.
    """
    clocks = [partial(_in_equal_months, from_end=from_end) for from_end in (False, True)]
    return max(clocks, key=lambda clock: _repetition(clock(days), y, MONTH).significance)


def repeats_monthly(days: np.ndarray, y: np.ndarray) -> bool:
    """Whether a series plainly repeats by the day of the month."""
    step = np.median(np.diff(np.unique(days)))
    if not (0.04 < step < 3 and np.ptp(days) > 2 * MONTH):
        return False
    monthly = _repetition(month_clock(days, y)(days), y, MONTH)
    rival_periods = 7, season(days[:, None], y, day=1) or 7
    return all(monthly.beats(_repetition(days, y, period)) for period in rival_periods)


def _numbered_seasons(times: np.ndarray, y: np.ndarray) -> list[float]:
    """For rows at equal steps, the usual numbers of rows after which the series seems to repeat."""
    sites = np.unique(times)
    step = steps.usual_step(sites)
    if np.mean(np.abs(np.diff(sites) / step - 1) < steps.TOLERANCE) < 0.9:
        return []
    found: dict[int, _Repetition] = {}
    for rows in (each for each in _USUAL_ROWS if 2 * each <= len(sites)):
        repetition = _repetition(times, y, step * rows)
        # Whatever repeats in a period repeats in its multiples, so the longer has to repeat better.
        of_divisors = [found[shorter].strength for shorter in found if rows % shorter == 0]
        to_beat = max(of_divisors, default=-np.inf) + repetition.standard_error
        if repetition.significance > _HINT and repetition.strength > to_beat:
            found[rows] = repetition
    return [step * rows for rows in sorted(found, key=lambda rows: -found[rows].significance)]


def _in_equal_months(days: np.ndarray, from_end: bool) -> np.ndarray:
    """Each month has 31 places for its days, and a short one leaves some of them out."""
    months = np.floor(days + 1e-6).astype(int).astype("datetime64[D]").astype("datetime64[M]")
    edges = months + 1 if from_end else months
    days_from_edge = days - edges.astype("datetime64[D]").astype(int)
    return MONTH * (edges.astype(int) + days_from_edge / 31)


def _calendar_seasons(times: np.ndarray, day: float) -> list[float]:
    """A day, a week or a year, if it holds two rows or more and the series has begun to repeat."""
    step = np.median(np.diff(np.unique(times)))
    lengths = day * _CALENDAR_DAYS
    return lengths[(lengths > 1.9 * step) & (1.4 * lengths < np.ptp(times))].tolist()


def _repetition(times: np.ndarray, y: np.ndarray, period: float) -> _Repetition:
    sites, levels = _site_means(times, y)
    later = sites >= sites[0] + period
    now = np.diff(levels[later])
    before = np.diff(np.interp(sites[later] - period, sites, levels))
    if len(now) < 3 or not (now.std() > 0 and before.std() > 0):
        return _Repetition(0.0, 1.0)
    correlation = np.clip(np.corrcoef(now, before)[0, 1], -0.999, 0.999)
    return _Repetition(float(np.arctanh(correlation)), len(now) ** -0.5)


def _site_means(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct x, and the mean of y at each."""
    sites, site = np.unique(x, return_inverse=True)
    return sites, np.bincount(site, y) / np.bincount(site)


def _peaks(values: np.ndarray) -> np.ndarray:
    """The periodogram's peaks, in cycles over all the evenly spaced values, the tallest first.

    A peak's height is relative to the frequencies around it. So a trend, which raises all low
    frequencies, makes none.
    """
    count = len(values)
    power = np.abs(np.fft.rfft(values * np.hanning(count), _OVERSAMPLING * count)) ** 2
    cycles = np.arange(len(power)) / _OVERSAMPLING
    knots = np.geomspace(2, count / 2, 40)
    background = [np.median(power[(cycles > knot / 2) & (cycles < 2 * knot + 8)]) for knot in knots]
    heights = power / (np.interp(cycles, knots, background) + 1e-9 * power.max() + 1e-300)

    is_top = (power >= np.roll(power, 1)) & (power > np.append(power[1:], 0))
    # Noise exceeds h times its median once in 2^h frequencies.
    stands_out = (cycles > _LEAST_CYCLES) & (heights > np.log2(count) + 6)
    tops = np.flatnonzero(is_top & stands_out)
    tops = tops[np.argsort(-heights[tops])]
    # On a very clean series even a faint ripple stands out, and is no season of it.
    is_strong = power[tops] > power[tops[:1]] / 100
    return cycles[tops[is_strong]]
