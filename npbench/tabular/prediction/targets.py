"""Where to predict: at the rows of another table, ahead of the last row, or in the gaps."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from npbench.errors import InputError
from npbench.tabular import steps
from npbench.tabular.calendars.calendar import Calendar
from npbench.tabular.reading.columns import find
from npbench.tabular.reading.dataset import (
    Reading,
    is_constant,
    lacks_name,
    lacks_value,
    names_in,
    rows_by,
)
from npbench.tabular.reading.inputs import Input, NumberInput, TimeInput
from npbench.tabular.reading.table import Table
from npbench.tabular.reading.times import DAY, Stamps, days_since_1970

LEAST_ROWS = 8
"""Of a series."""
MOST_TARGETS = 1_000_000
MOST_SERIES = 10_000
_MOST_NAMED = 20


@dataclass(frozen=True)
class SeriesToPredict:
    """The known rows of one series in order, and its `targets`, in the user's units.

    The inputs count from `origin`, so that a time keeps its microseconds. `cells` are the targets
    in the table's own columns. `calendar` says in words when a series of times has its rows.
    """

    name: str
    x: np.ndarray
    y: np.ndarray
    targets: np.ndarray
    cells: pd.DataFrame
    origin: float = 0.0
    calendar: str | None = None


class Request(NamedTuple):
    """The `series` that have targets, and for each that was `skipped`, the reason."""

    reading: Reading
    series: list[SeriesToPredict]
    skipped: dict[str, str]
    is_listed: bool
    """The targets came from another table, and are to keep its order."""


def request_for(reading: Reading, at: Table | None, ahead: int | None) -> Request:
    if ahead and len(reading.inputs) > 1:
        raise InputError("--ahead needs a single input; for several, list the rows with --at")
    own_rows = rows_by(reading.groups, len(reading.y))
    listed = None if at is None else _listed(reading, at)
    names = own_rows if listed is None else listed
    if len(names) > MOST_SERIES:
        raise InputError(f"{len(names):,} series are past the limit of {MOST_SERIES:,}")
    _check_count((ahead or 0) * len(names))

    cut = partial(_of_times, calendars={}) if _is_time_series(reading) else _of_numbers
    series = []
    skipped = {}
    for name in names:
        rows = own_rows.get(name, np.zeros(0, int))
        if fault := _fault_of(reading, rows):
            skipped[name] = fault
            continue
        found = cut(name, reading, rows, None if listed is None else listed[name], ahead)
        if len(found.targets):
            series.append(found)
    if len(skipped) == len(names):
        raise InputError(f"there is nothing to predict: {why_skipped(skipped)}")
    if not series:
        raise InputError("the table has no gaps to fill; pass --ahead N, or --at FILE")
    _check_count(sum(len(each.targets) for each in series))
    return Request(reading, series, skipped, listed is not None)


def why_skipped(skipped: dict[str, str]) -> str:
    reasons = [
        f"the series {name!r} {fault}" if name else f"the series {fault}"
        for name, fault in skipped.items()
    ]
    if len(reasons) > _MOST_NAMED:
        reasons[_MOST_NAMED:] = [f"and {len(reasons) - _MOST_NAMED:,} more"]
    return "; ".join(reasons)


def _check_count(targets: int) -> None:
    if targets > MOST_TARGETS:
        raise InputError(f"{targets:,} rows to predict are past the limit of {MOST_TARGETS:,}")


def _is_time_series(reading: Reading) -> bool:
    return len(reading.inputs) == 1 and isinstance(reading.inputs[0], TimeInput)


def _fault_of(reading: Reading, rows: np.ndarray) -> str | None:
    known = rows[~np.isnan(reading.y[rows])]
    if len(known) < LEAST_ROWS:
        return f"has {len(known)} row{'' if len(known) == 1 else 's'}, and needs {LEAST_ROWS}"
    for each in reading.inputs:
        values = each.times.take(known).utc.asi8 if isinstance(each, TimeInput) else each.x[known]
        if is_constant(values):
            return f"has the same '{each.name}' in every row"
    return None


class Listed(NamedTuple):
    """Rows of `at`, by their places in it and the data's columns, and each input's values."""

    cells: pd.DataFrame
    values: list[Any]


def _listed(reading: Reading, at: Table) -> dict[str, Listed]:
    """By series. `at` has the data's inputs by their names or, if it has just so many, in order."""
    columns = reading.columns
    keys = [*columns.of_inputs, *([] if columns.group is None else [columns.group])]
    try:
        found = [find(at, reading.table.name(column)) for column in keys]
    except InputError as error:
        if at.cells.shape[1] != len(keys) or (at.headers and len(keys) > 1):
            raise InputError(f"--at needs the columns of the data's inputs: {error}") from None
        found = list(at.cells)
    cells = at.cells[found].set_axis(keys, axis=1).rename(index="{} of --at".format)
    _check_count(len(cells))
    for column in keys:
        lacking = (lacks_name if column == columns.group else lacks_value)(cells[column])
        if lacking.any():
            raise InputError(f"line {cells.index[lacking][0]} lacks an input")

    table = Table(cells, reading.table.headers, at.separator)
    values = [each.read_more(table) for each in reading.inputs]
    groups = None if columns.group is None else names_in(cells[columns.group])
    cells = cells[columns.of_keys].reset_index(drop=True)
    return {
        name: Listed(cells.iloc[rows], [each.take(rows) for each in values])
        for name, rows in rows_by(groups, len(cells)).items()
    }


def _of_times(
    name: str,
    reading: Reading,
    rows: np.ndarray,
    listed: Listed | None,
    ahead: int | None,
    calendars: dict[Any, Calendar],
) -> SeriesToPredict:
    """A series whose one input is a time, in its own calendar and time zone.

    Series often have the same times, and then share one of the `calendars`, which are slow to find.
    """
    time: Any = reading.inputs[0]
    times = time.times.take(rows)
    zone = times.own_zone()
    stamps = times.in_zone(zone)
    order = stamps.argsort(kind="stable")
    rows = rows[order]
    stamps = stamps[order]
    blank = np.isnan(reading.y[rows])
    kept = stamps[~blank] if ahead else stamps
    same_times = kept.asi8.tobytes(), zone
    if same_times not in calendars:
        calendars[same_times] = Calendar.of(kept)
    calendar = calendars[same_times]

    if listed:
        targets = listed.values[0].in_zone(zone)
        cells = listed.cells
    elif ahead:
        targets = calendar.ahead(ahead)
        cells = _new_cells(reading, rows, time, targets)
    else:
        absent = calendar.absent()
        targets = stamps[blank].append(absent)
        cells = _gap_cells(reading, rows, time, absent)

    first = calendar.clock(stamps[:1])

    def days(each: Stamps) -> np.ndarray:
        return np.asarray((calendar.clock(each) - first[0]) / DAY)[:, None]

    x, y = _sorted(days(stamps[~blank]), reading.y[rows[~blank]])
    origin = days_since_1970(first)[0]
    return SeriesToPredict(name, x, y, days(targets), cells, origin, calendar.words)


def _of_numbers(
    name: str, reading: Reading, rows: np.ndarray, listed: Listed | None, ahead: int | None
) -> SeriesToPredict:
    """A series of one number, or a field over several inputs, of which some may be times."""
    x = np.column_stack([each.x[rows] for each in reading.inputs])
    blank = np.isnan(reading.y[rows])
    first: Any = reading.inputs[0]
    if listed:
        targets = np.column_stack([*map(_as_numbers, reading.inputs, listed.values)])
        cells = listed.cells
    elif x.shape[1] > 1:
        targets = x[blank]
        cells = reading.table.cells.iloc[rows[blank]][reading.columns.of_keys]
    elif ahead:
        sites = np.unique(x[~blank])
        new = sites[-1] + steps.usual_step(sites) * np.arange(1, ahead + 1)
        if (sites % 1 == 0).all():  # They will be written as whole numbers.
            new = new.round()
        targets = new[:, None]
        cells = _new_cells(reading, rows, first, new)
    else:
        sites = np.unique(x)
        step = steps.usual_step(sites)
        before, counts = steps.skipped(sites, step)
        absent = sites[before] + step * counts
        targets = np.vstack([x[blank], absent[:, None]])
        cells = _gap_cells(reading, rows, first, absent)
    return SeriesToPredict(name, *_sorted(x[~blank], reading.y[rows[~blank]]), targets, cells)


def _as_numbers(source: Input, values: Any) -> np.ndarray:
    if isinstance(source, NumberInput):
        return values
    stamps = values.in_zone(source.times.own_zone())
    return days_since_1970(stamps if stamps.tz is None else stamps.tz_convert(None))


def _sorted(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.lexsort([y, *x.T[::-1]])
    return x[order], y[order]


def _new_cells(reading: Reading, rows: np.ndarray, source: Input, values: Any) -> pd.DataFrame:
    """The cells of new rows of a series, like those of its `rows`."""
    _check_count(len(values))
    own = reading.table.cells.iloc[rows][reading.columns.of_keys]
    cells = own.iloc[np.zeros(len(values), int)].reset_index(drop=True)
    if len(values):
        written = source.written(values, Table(own, reading.table.headers))
        for column in written:
            cells[column] = written[column]
    return cells


def _gap_cells(reading: Reading, rows: np.ndarray, source: Input, absent: Any) -> pd.DataFrame:
    """The cells of the rows without a y, and then those of the `absent` rows."""
    blank = rows[np.isnan(reading.y[rows])]
    own = reading.table.cells.iloc[blank][reading.columns.of_keys]
    return pd.concat([own, _new_cells(reading, rows, source, absent)], ignore_index=True)
