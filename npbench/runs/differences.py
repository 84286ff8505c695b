"""What differs between a run's tables or checks and those of its reference."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from npbench.result import Result, Table
from npbench.runs import tolerances
from npbench.runs.references import NUMBERS_OF_A_CHECK
from npbench.runs.tolerances import Interval

Row = dict[str, Any]
Key = tuple[Any, ...]
_ANY_FINITE = Interval(-np.finfo(float).max, np.finfo(float).max)


@dataclass(frozen=True)
class Difference:
    file: str
    what: str
    row: str = ""
    column: str = ""

    def __str__(self) -> str:
        row = f", row [{self.row}]" if self.row else ""
        column = f", column {self.column}" if self.column else ""
        return f"{self.file}{row}{column}: {self.what}"


def unmatched(found: Iterable[Any], expected: Iterable[Any]) -> Iterator[tuple[Any, str]]:
    """Each name that only one side has, and what is wrong with it."""
    found, expected = dict.fromkeys(found), dict.fromkeys(expected)
    yield from ((name, "missing") for name in expected if name not in found)
    yield from ((name, "not in the reference") for name in found if name not in expected)


def in_checks(run: Result, reference: Result, repeats: pd.DataFrame | None) -> Iterator[Difference]:
    found, expected = ({check.name: check for check in r.checks} for r in (run, reference))
    for name, what in unmatched(found, expected):
        yield Difference("checks.csv", what, name)
    if len(found) < len(run.checks):
        yield Difference("checks.csv", "a check stands twice")
    # Checks are computed from the tables, and inherit their rounding.
    resolution = max((t.resolution for t in reference.tables if not t.witness), default=0.0)
    others = [] if repeats is None else _records(repeats)
    for name, check in expected.items():
        if name not in found:
            continue
        for field in ("form", "relation", "outcome", *NUMBERS_OF_A_CHECK):
            value, allowed = getattr(check, field), None
            if _is_number(value):
                seen = _numbers(row[field] for row in others if row["check"] == name)
                allowed = tolerances.of_check(check, field, seen, resolution)
            if what := _moved(getattr(found[name], field), value, allowed):
                yield Difference("checks.csv", what, name, field)


def in_table(
    rows: pd.DataFrame, table: Table, repeats: pd.DataFrame | None
) -> Iterator[Difference]:
    """Where `rows` differ from the reference `table`. `repeats` are its rows for other seeds."""
    file, keys = f"{table.name}.csv", list(table.keys)
    for column, what in unmatched(rows.columns, table.rows.columns):
        yield Difference(file, what, column=column)
    if not set(keys) <= set(rows.columns) & set(table.rows.columns):
        return
    expected = _by_key(_records(table.rows), keys)
    found = _by_key(_records(_with_keys_of(table, rows)), keys)
    for key, what in unmatched(found, expected):
        yield Difference(file, what, _describe(keys, key))
    others = [] if repeats is None else _records(_with_keys_of(table, repeats))
    for column in table.rows.columns.intersection(rows.columns).difference(keys, sort=False):
        allowed = _allowed(table, column, expected, others)
        for key in (key for key in expected if key in found and key in allowed):
            if what := _moved(found[key][column], expected[key][column], allowed[key]):
                yield Difference(file, what, _describe(keys, key), column)


def _allowed(
    table: Table, column: str, rows: Mapping[Key, Row], others: Sequence[Row]
) -> dict[Key, Interval | None]:
    """For each row to compare, its interval in `column`, or None if it must not change at all."""
    seeded = {key: row for key, row in rows.items() if row.get("seed") is not None}
    allowed = {
        key: tolerances.exact(row[column], table.resolution) if _is_number(row[column]) else None
        for key, row in rows.items()
        if key not in seeded or column == "seed"
    }
    if column == "seed":
        return allowed
    if table.witness:
        # Another machine's search may well end at another witness, equally good.
        return allowed | {key: _ANY_FINITE for key, r in seeded.items() if _is_number(r[column])}
    return allowed | _allowed_by_spread(table, column, seeded, others)


def _allowed_by_spread(
    table: Table, column: str, rows: Mapping[Key, Row], others: Sequence[Row]
) -> dict[Key, Interval | None]:
    def setting(row: Row) -> Key:
        return tuple(row.get(key) for key in table.keys if key != "seed")

    samples: dict[Key, list[Any]] = defaultdict(list)
    for row in rows.values():
        samples[setting(row)].append(row[column])
    for row in others:
        if setting(row) in samples and column in row:
            samples[setting(row)].append(row[column])
    numbers = {key: found for key, values in samples.items() if (found := _numbers(values))}
    if not numbers:
        # Words and flags, such as "converged", must repeat unless they vary between seeds.
        varies = any(len(set(values)) > 1 for values in samples.values())
        return {} if varies else dict.fromkeys(rows)
    whole, tally = table.rows[column].dtype.kind == "i", column in tolerances.TALLIES
    intervals = tolerances.seeded(list(numbers.values()), table.resolution, whole, tally)
    by_setting = dict(zip(numbers, intervals, strict=True))
    return {key: by_setting.get(setting(row)) for key, row in rows.items()}


def _moved(found: Any, expected: Any, allowed: Interval | None) -> str:
    """What to say if `found` is not allowed."""
    if isinstance(found, str) and allowed:
        # One word in a column of numbers makes text of them all.
        with suppress(ValueError):
            found = float(found)
    if found == expected or (pd.isna(found) and pd.isna(expected)):
        return ""
    if allowed and _is_number(found) and float(found) in allowed:
        return ""
    limits = f" (allowed: {allowed})" if allowed and allowed is not _ANY_FINITE else ""
    return f"{_text(found)}, the reference has {_text(expected)}{limits}"


def _with_keys_of(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """`rows`, with keys that differ from the reference's only by rounding set equal to them."""
    for key in rows.columns.intersection(list(table.keys)):
        if rows[key].dtype.kind == table.rows[key].dtype.kind == "f":
            known, values = np.unique(table.rows[key].dropna()), rows[key].to_numpy()
            if known.size:
                nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, values)]
                same = np.isclose(values, nearest, rtol=1e-9, atol=1e-15)
                rows = rows.assign(**{key: np.where(same, nearest, values)})
    return rows


def _records(rows: pd.DataFrame) -> list[Row]:
    return rows.astype(object).where(rows.notna(), None).to_dict("records")  # type: ignore


def _by_key(rows: Iterable[Row], keys: Sequence[str]) -> dict[Key, Row]:
    """Rows by their key values and a count, so that a repeated row hides nothing."""
    indexed, seen = {}, Counter[Key]()
    for row in rows:
        key = tuple(row[column] for column in keys)
        seen[key] += 1
        indexed[*key, seen[key]] = row
    return indexed


def _describe(keys: Sequence[str], key: Key) -> str:
    parts = [f"{name}={_text(v)}" for name, v in zip(keys, key, strict=False) if v is not None]
    return ", ".join(parts + ([f"occurrence {key[-1]}"] if key[-1] > 1 or not parts else []))


def _is_number(value: Any) -> bool:
    is_real = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    return is_real and math.isfinite(value)


def _numbers(values: Iterable[Any]) -> list[float]:
    return [value for value in values if _is_number(value)]


def _text(value: Any) -> str:
    return "empty" if value is None else f"{value:.9g}" if _is_number(value) else str(value)
