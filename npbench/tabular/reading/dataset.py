"""From a table to sorted arrays of x and y. Every row is used, or counted and named."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from npbench.errors import InputError
from npbench.tabular.reading import oddities
from npbench.tabular.reading.columns import Columns, as_one_series, choose_columns, is_longitude
from npbench.tabular.reading.dates import NO_DATE
from npbench.tabular.reading.files import read_table
from npbench.tabular.reading.inputs import Input, Notation, NumberInput, TimeInput, read_input
from npbench.tabular.reading.numbers import MISSING
from npbench.tabular.reading.table import Table, is_marked, is_text, is_value, named_lines

LEAST_ROWS = 20


@dataclass(frozen=True)
class Dataset:
    """`x` is (rows, d) and `y` is (rows,), sorted. A column in `dated` counts days since 1970.

    With several series, `groups` names each row's, and they follow one another. `dropped` has the
    lines of the table that are not among these rows, by the reason for that.
    """

    x: np.ndarray
    y: np.ndarray
    x_names: Sequence[str] = ("x",)
    y_name: str = "y"
    dated: Sequence[bool] = (False,)
    groups: np.ndarray | None = None
    dropped: Sequence["Dropped"] = ()
    warnings: Sequence[str] = ()

    @property
    def rows_dropped(self) -> int:
        return sum(len(each.lines) for each in self.dropped)

    @property
    def day(self) -> float | None:
        """The length of a day along the first input, if that is a time."""
        return 1.0 if self.dated[0] else None

    def take(self, rows: Any) -> "Dataset":
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, x=self.x[rows], y=self.y[rows], groups=groups)

    def series(self) -> dict[str, "Dataset"]:
        return {name: self.take(rows) for name, rows in rows_by(self.groups, len(self.y)).items()}

    def constant_column(self) -> str | None:
        """The name of the first column that does not vary."""
        columns = zip([*self.x_names, self.y_name], [*self.x.T, self.y], strict=True)
        return next((name for name, values in columns if is_constant(values)), None)


class Dropped(NamedTuple):
    reason: str
    lines: Sequence[Any]

    def __str__(self) -> str:
        return f"{len(self.lines):,} {self.reason} ({named_lines(self.lines)})"


class Reading(NamedTuple):
    """The `table` of every row that has its inputs, and their values. A `y` that is NaN is a gap.

    `data` has the complete rows among them.
    """

    table: Table
    columns: Columns
    inputs: list[Input]
    y: np.ndarray
    groups: np.ndarray | None
    data: Dataset


def read_dataset(
    path: Path, x: Sequence[str] = (), y: str | None = None, **options: Any
) -> Dataset:
    """The complete rows of a file, to fit something to."""
    data = read(read_table(path), x, y, **options).data
    if name := data.constant_column():
        raise InputError(f"column '{name}' is constant, so there is nothing to fit")
    return data


def read(
    table: Table,
    x: Sequence[str] = (),
    y: str | None = None,
    *,
    group: str | None = None,
    missing: Sequence[str] = (),
    decimal: str | None = None,
    date_format: str | None = None,
    keep_extremes: bool = False,
    least_rows: int = LEAST_ROWS,
) -> Reading:
    """Read the columns `x` and `y`. A blank, an NA or a cell in `missing` is no value."""
    if y in (None, "value"):
        table = as_one_series(table)
    columns = choose_columns(table, x, y, group)
    notation = Notation.of(table, decimal, date_format)
    table, unplaced = _placed_rows(table, columns, missing)
    blank = lacks_value(table.column(columns.output), missing)
    gaps = Dropped("without a value", table.cells.index[blank])
    dropped = [each for each in (gaps, *unplaced) if len(each.lines)]
    _require_rows(int(np.sum(~blank)), least_rows, dropped)

    labels = np.full(len(blank), np.nan)
    labels[~blank] = notation.numbers(table.column(columns.output).loc[~blank])
    groups = None if columns.group is None else names_in(table.cells[columns.group])
    inputs = _inputs(table, columns, notation, groups)
    data = Dataset(
        np.column_stack([each.x for each in inputs]),
        labels,
        x_names=[each.name for each in inputs],
        y_name=table.name(columns.output),
        dated=[isinstance(each, TimeInput) for each in inputs],
        groups=groups,
        dropped=dropped,
    )

    keys = [labels, *data.x.T[::-1]]  # The last key sorts first.
    if groups is not None:
        keys.append(groups)
    order = np.lexsort(keys)
    complete = order[~blank[order]]
    data = data.take(complete)
    cells = table.cells.iloc[complete]
    if groups is None:
        _refuse_pooled_series(data, table, cells.drop(columns=[*columns.of_keys, columns.output]))
    warnings = [f"Rows left out: {each}." for each in unplaced if len(each.lines)]
    if not keep_extremes:
        warnings += _extremes(data, cells.index)
    return Reading(table, columns, inputs, labels, groups, replace(data, warnings=warnings))


def lacks_value(cells: pd.Series, missing: Sequence[str] = ()) -> np.ndarray:
    """Whether each cell is blank, NA or the like, or among the user's `missing` ones."""
    words = {word.strip().lower() for word in missing}
    codes = _numbers_or_nan(pd.Series([*words], dtype=object)).dropna()
    if is_numeric_dtype(cells):
        values = cells.to_numpy(np.float32 if cells.dtype == np.float32 else float, na_value=np.nan)
        return np.isnan(values) | np.isin(values, codes.to_numpy(values.dtype))
    if not is_text(cells):
        return cells.isna().to_numpy()
    lacking = cells.str.lower().isin(MISSING | words)
    if len(codes):  # A code such as -999 may be written -999.00 or -999,0 in the file.
        plain = cells.str.replace(r",(?=(\d\d?|\d{4,})$)", ".", regex=True)
        lacking |= _numbers_or_nan(plain).isin(codes)
    return lacking.to_numpy(bool)


def lacks_name(cells: pd.Series) -> np.ndarray:
    """Only a blank names no series. NA may be North America."""
    return (cells.isna() | (cells == "")).to_numpy(bool)


def names_in(cells: pd.Series) -> np.ndarray:
    """A whole number names the same series whether its column holds integers or floats."""
    names = cells.astype(str)
    return (names.str.removesuffix(".0") if is_numeric_dtype(cells) else names).to_numpy(str)


def rows_by(groups: np.ndarray | None, count: int) -> dict[str, np.ndarray]:
    """The rows of each series."""
    if groups is None:
        return {"": np.arange(count)}
    return {str(name): rows for name, rows in pd.Series(groups).groupby(groups).indices.items()}


def is_constant(values: np.ndarray) -> bool:
    return bool(np.ptp(values) < 1e-100)


def _numbers_or_nan(texts: pd.Series) -> Any:
    return pd.to_numeric(texts, errors="coerce")


def _placed_rows(
    table: Table, columns: Columns, missing: Sequence[str]
) -> tuple[Table, list[Dropped]]:
    """The rows that have their inputs and their series, and the lines of the others."""
    lacking = [lacks_value(table.column(column), missing) for column in columns.of_inputs]
    no_input = np.any(lacking, axis=0)
    # A note below the table has text for its x, and no y.
    blank = np.flatnonzero(lacks_value(table.column(columns.output), missing))
    first = table.column(columns.of_inputs[0])
    if is_text(first):
        no_input[blank] |= ~first.iloc[blank].map(is_value).to_numpy(bool)

    faults = {"commented out": _commented_out(table, columns), "without an input": no_input}
    if columns.group is not None:
        reason = f"without a name in column '{table.name(columns.group)}'"
        faults[reason] = lacks_name(table.column(columns.group))
    placed = np.ones(len(no_input), bool)
    dropped = []
    for reason, rows in faults.items():
        dropped.append(Dropped(reason, table.cells.index[rows & placed]))
        placed &= ~rows
    return table.take(placed), dropped


def _commented_out(table: Table, columns: Columns) -> np.ndarray:
    """Rows that start with #, unless that is part of a name such as #3."""
    first = table.column(0)
    if not is_text(first):
        return np.zeros(len(first), bool)
    marked = first.map(is_marked).to_numpy(bool)
    if 0 in (*columns.of_inputs, columns.output) or not marked.any():
        return marked
    if columns.group == 0:
        return marked & first.str.startswith("# ").to_numpy(bool)
    return marked & (marked.mean() < 1 / 2)


def _require_rows(count: int, least: int, dropped: list[Dropped]) -> None:
    if count < least:
        also = f", after dropping {' and '.join(map(str, dropped))}" if dropped else ""
        raise InputError(f"too few rows: {count}{also}; a fit needs at least {least}")


def _inputs(
    table: Table, columns: Columns, notation: Notation, groups: np.ndarray | None
) -> list[Input]:
    inputs = []
    for axis in columns.inputs:
        found = read_input(table, axis, notation)
        if isinstance(found, TimeInput) and found.spelling == NO_DATE:
            found = found.across_midnight(list(rows_by(groups, len(table.cells)).values()))
        is_on_a_map = len(columns.inputs) > 1 and is_longitude(found.name)
        if isinstance(found, NumberInput) and is_on_a_map and _are_degrees(found.x):
            found = found.as_longitude()
        inputs.append(found)
    return inputs


def _are_degrees(values: np.ndarray) -> bool:
    return bool(np.abs(values).max() <= 360 and np.ptp(values) <= 360)


def _refuse_pooled_series(data: Dataset, table: Table, others: Any) -> None:
    """`others` are the cells of its rows that are no x or y."""
    few = len(data.y) / 4
    labels = {table.name(c): others[c] for c in others if 1 < others[c].nunique() < few}
    oddities.refuse_pooled_series(data.x, data.y, labels)


def _extremes(data: Dataset, lines: Any) -> list[str]:
    """Refuse what looks like a code for no value, and point out what looks like a slip."""
    varying = [
        rows for rows in rows_by(data.groups, len(data.y)).values() if not is_constant(data.y[rows])
    ]
    if not varying:
        return []
    oddities.refuse_codes(data.y[np.concatenate(varying)], data.y_name)
    slips = np.concatenate([rows[oddities.slips(data.y[rows])] for rows in varying])
    if not len(slips):
        return []
    value = f"{data.y[slips[0]]:.12g}"
    return [
        f"Far from all other values, and used as they stand: {named_lines(lines[slips])}. "
        f"If {value} is a slip, correct it or pass --missing {value}."
    ]
