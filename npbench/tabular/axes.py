"""How a figure shows an input, which may be a time in days since 1970."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from npbench.figures import Scale, literal
from npbench.gp import Floats
from npbench.tabular.neighbours import stride_for

_SECONDS_A_DAY = 86_400
_MOST_TICKS = 7
_MOST_OPEN = 2 / 3
"""If the rows fill more of each day, the rest is not worth leaving out."""


class Axis(NamedTuple):
    """It shows (x − `zero`)/`unit`."""

    label: str
    scale: Scale = "linear"
    zero: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, name: str, x: Floats, dated: bool) -> "Axis":
        """A time is shown with its dates, unless it has none or spans only moments."""
        if not dated:
            return cls(literal(name))
        if np.ptp(x) < 10 / _SECONDS_A_DAY:
            return cls("seconds from the first row", zero=x.min(), unit=1 / _SECONDS_A_DAY)
        if 0 <= x.min() < 1 and x.max() < 7:  # A bare time of day is on day 0.
            return cls("hours from midnight", unit=1 / 24)
        return cls(literal(name), "date")

    def shown(self, x: Floats) -> Floats:
        return (x - self.zero) / self.unit

    def ticks(self, shown: Floats) -> dict[float, str]:
        """Matplotlib places them."""
        return {}


class OpeningHours(NamedTuple):
    """An axis that leaves out nights and closed weekdays. Each open day is one unit long.

    A day's rows lie in the `length` after `opening`, both as shares of a day.
    """

    first_day: np.datetime64
    weekmask: list[bool]
    opening: float
    length: float

    @classmethod
    def of(cls, x: Floats) -> "OpeningHours | None":
        """None unless there are several days, each with several rows in the same part of it."""
        dates, times = _dates_and_times(x)
        step = np.median(np.diff(np.unique(x)))
        length = float(np.ptp(times) + step)
        if len(np.unique(dates)) < 3 or not 3 * step < length <= _MOST_OPEN:
            return None
        weekmask = np.isin(range(7), pd.Series(dates).dt.day_of_week).tolist()
        return cls(dates.min(), weekmask, times.min() - step / 2, length)

    @property
    def label(self) -> str:
        return "open days, without the closed hours"

    @property
    def scale(self) -> Scale:
        return "linear"

    def ticks(self, shown: Floats) -> dict[float, str]:
        """The dates of some of the days, each at its opening."""
        days = np.unique(np.floor(shown).astype(int))
        days = days[:: stride_for(len(days), _MOST_TICKS)]
        dates = np.busday_offset(self.first_day, days, weekmask=self.weekmask)
        return dict(zip(days.tolist(), map(str, dates), strict=True))

    def shown(self, x: Floats) -> Floats:
        dates, times = _dates_and_times(x)
        days = np.busday_count(self.first_day, dates, self.weekmask)
        return days + (times - self.opening) / self.length


def _dates_and_times(x: Floats) -> tuple[np.ndarray, Floats]:
    """Half a second's margin keeps a rounded midnight in its own day."""
    days = np.floor(x + 0.5 / _SECONDS_A_DAY)
    return days.astype(int).astype("datetime64[D]"), x - days
