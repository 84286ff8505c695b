"""Choosing a series' calendar: the rule that best foretells each row's time from the one before."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from npbench.errors import InputError
from npbench.tabular import steps
from npbench.tabular.calendars.rules import Rule, Steps, Timetable, every
from npbench.tabular.calendars.timetables import median_gap, monthly, timetables
from npbench.tabular.reading.times import DAY, Stamps, localised

_GRAINS = ("1h", "30min", "15min", "10min", "5min", "1min", "10s", "1s")
"""The round times that a logger may aim at."""
_LAST_YEARS = {"us": 9998, "ns": 2260}
"""By the unit in which pandas holds the times."""


@dataclass(frozen=True)
class Calendar:
    """`rows` are the series' distinct times in order, rounded if they scatter about the rule's."""

    rule: Rule
    rows: Stamps
    is_regular: bool = True

    @classmethod
    def of(cls, stamps: Stamps) -> "Calendar":
        """`stamps` need two distinct times, and may be in a time zone."""
        exact = stamps.unique().sort_values().as_unit("ns" if stamps.unit == "ns" else "us")
        found = []
        for calendar in _candidates(exact):
            cost = _cost(calendar)
            if cost == 0:  # None can do better, and each takes milliseconds to try.
                return calendar
            found.append((cost, calendar))
        _, best = min(found, key=lambda pair: pair[0])
        if best.rule.misses(best.rows) <= 0.6 * (len(best.rows) - 1):
            return best
        return _irregular(_rounded(exact) if _one_a_day(exact) else exact)

    @property
    def words(self) -> str:
        return self.rule.words if self.is_regular else f"uneven, and about {self.rule.words}"

    def ahead(self, count: int) -> Stamps:
        """The next times after the last row."""
        typical = (self.rows[1:] - self.rows[:-1]).median()
        last = self.rows[-1]
        after = last if self.is_regular else last + typical / 2
        last_year = _LAST_YEARS[last.unit]
        days_left = max(last_year - last.year, 0) * 365
        reach = count + 1
        while True:
            is_capped = reach * (typical / DAY) >= days_left
            until = last + (np.timedelta64(days_left, "D") if is_capped else reach * typical)
            nodes = self.rule.between(last, until)
            nodes = nodes[nodes > after]
            if len(nodes) >= count:
                return nodes[:count]
            if is_capped:
                raise InputError(f"--ahead {count} goes beyond the year {last_year}")
            reach *= 2

    def absent(self) -> Stamps:
        """The times without a row, if the rows keep to the rule and fill at least half of it."""
        if isinstance(self.rule, Steps):
            in_steps = np.asarray((self.rows - self.rows[0]) / self.rule.step)
            before, counts = steps.skipped(in_steps, 1)
            return self.rows[before] + counts * self.rule.step.to_timedelta64()
        margin = steps.TOLERANCE * (self.rows[1:] - self.rows[:-1]).median()
        nodes = self.rule.between(self.rows[0] - margin, self.rows[-1] + margin)
        if not 0 < len(nodes) <= 2 * len(self.rows):
            return nodes[:0]
        nearest = nodes.get_indexer(self.rows, method="nearest")
        on_time = np.mean(abs(nodes[nearest] - self.rows) <= margin) > steps.NEARLY_ALL
        return nodes.delete(nearest) if on_time or self.is_regular else nodes[:0]

    def clock(self, stamps: Stamps) -> Stamps:
        """The times without their zone. A timetable keeps to the wall clock, and steps to UTC."""
        if stamps.tz is None or isinstance(self.rule, Timetable):
            return stamps.tz_localize(None)
        return stamps.tz_convert(None)


def _candidates(exact: Stamps) -> Iterator[Calendar]:
    yield from (Calendar(rule, exact) for rule in _rules(exact))
    rounded = _rounded(exact)
    if len(rounded) > 1 and not rounded.equals(exact):
        yield from (Calendar(rule, rounded) for rule in _rules(rounded))


def _rules(stamps: Stamps) -> list[Rule]:
    """Of rules that do equally well the first is taken, and whole days go by the wall clock."""
    gaps = stamps[1:] - stamps[:-1]
    step = pd.Series(gaps).mode()[0]
    elapsed = Steps(stamps[1:][gaps == step][-1], step)
    by_the_wall = timetables(stamps.tz_localize(None).unique().sort_values())
    return [elapsed, *by_the_wall] if step % DAY else [*by_the_wall, elapsed]


def _cost(calendar: Calendar) -> float:
    """Rows that are missing at random form patterns by chance, so an exception must save more."""
    misses = calendar.rule.misses(calendar.rows)
    return misses + calendar.rule.exceptions * (1 + misses**0.5)


def _one_a_day(stamps: Stamps) -> bool:
    return len(stamps.tz_localize(None).normalize().unique()) >= 0.95 * len(stamps)


def _rounded(stamps: Stamps) -> Stamps:
    """At their usual time of day, or on the round times that they all lie close to."""
    wall = stamps.tz_localize(None)
    if _one_a_day(stamps):
        usual = pd.Series(wall - wall.normalize()).quantile(0.5, interpolation="lower")
        return localised(wall.normalize().unique() + usual, stamps.tz).sort_values()
    typical = (stamps[1:] - stamps[:-1]).median()
    for grain in map(pd.Timedelta, _GRAINS):
        shifts = wall.round(grain) - wall
        if grain < 1.2 * typical and np.mean(abs(shifts) <= steps.TOLERANCE * grain) >= 0.95:
            return (stamps + shifts).unique()
    return stamps


def _irregular(stamps: Stamps) -> Calendar:
    """Rows that keep no rule go on at their usual pace, and off weekends if they always were."""
    wall = stamps.tz_localize(None)
    if not _one_a_day(stamps):
        ticks = (stamps - stamps[0]).asi8
        resolution = np.gcd.reduce(ticks)
        step = round(steps.usual_step(ticks) / resolution) * resolution
        return Calendar(Steps(stamps[-1], pd.Timedelta(step, stamps.unit)), stamps, False)

    days = wall.normalize()
    hours = (wall - days)[:1]
    rules = list(monthly(days, hours)) if days.to_period("M").is_unique else []
    if days.day_of_week.max() < 5:
        dates = days.to_numpy("datetime64[D]")
        gap = int(np.median(np.busday_count(dates[:-1], dates[1:])))
        paced = Timetable(every(gap, "working day"), days[-1], pd.offsets.BDay(gap), [hours] * 7)
        rules = [rule for rule in rules if rule.rolled]
    else:
        gap = median_gap(days)
        paced = Timetable(every(gap, "day"), days[-1], pd.offsets.Day(gap), [hours] * 7)
    return min((Calendar(rule, stamps, False) for rule in rules or [paced]), key=_cost)
