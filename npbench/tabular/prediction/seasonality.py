"""The seasons with which a series is predicted: the user's, or else those that it shows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from npbench.errors import InputError
from npbench.gp import Floats
from npbench.tabular.prediction.settings import Season
from npbench.tabular.prediction.targets import SeriesToPredict
from npbench.tabular.season import DAYS_IN, MONTH, month_clock, repeats_monthly, seasons, span_of


class Timed(NamedTuple):
    """The inputs and the targets, on a clock by which the `periods` are exact."""

    x: Floats
    targets: Floats
    periods: list[float]


def of(series: SeriesToPredict, asked: Sequence[Season] | None, real_time: bool) -> Timed:
    """If the one season is a month, the months are made equal, unless it has to be `real_time`."""
    if asked is not None:
        periods = [_period(season, series) for season in asked if season != "none"]
    elif series.calendar and repeats_monthly(series.origin + series.x[:, 0], series.y):
        periods = [MONTH]
    else:
        periods = seasons(series.x, series.y, day=1.0 if series.calendar else None)
    if real_time or not series.calendar or periods != [MONTH]:
        return Timed(series.x, series.targets, periods)
    clock = month_clock(series.origin + series.x[:, 0], series.y)
    return Timed(clock(series.origin + series.x), clock(series.origin + series.targets), periods)


def in_words(periods: Sequence[float], is_dated: bool) -> str:
    """As in "a day and a week"."""

    def one(period: float) -> str:
        if not is_dated:
            return f"{period:.4g}"
        for name, days in DAYS_IN.items():
            if np.isclose(period, days, rtol=1e-3):
                return f"a {name}"
        if period < 2:
            return f"{24 * period:.3g} hours"
        return f"{period:.3g} days" if period < 730 else f"{period / DAYS_IN['year']:.3g} years"

    return " and ".join(map(one, sorted(periods))) or "none"


def _period(season: Season, series: SeriesToPredict) -> float:
    """A number counts the rows of a dated series, and is otherwise in the input's own units."""
    if series.x.shape[1] > 1:
        raise InputError("--season needs a single input")
    times = series.x[:, 0]
    if isinstance(season, str):
        if not series.calendar:
            raise InputError(f"--season {season} needs dates; give its length in the input's units")
        period = DAYS_IN[season]
    elif not series.calendar:
        period = season
    elif season % 1 == 0:
        period = span_of(int(season), times)
    else:
        period = season * span_of(1, times)
    if period < 1.9 * np.median(np.diff(np.unique(times))):
        written = season if isinstance(season, str) else f"{season:g}"
        raise InputError(f"--season {written} is too short: a season needs two rows or more")
    return period
