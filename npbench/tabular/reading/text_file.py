"""Finding the table in a text: its separator, its header and its first row."""

import csv
import io
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from npbench.errors import InputError
from npbench.tabular.reading.numbers import MISSING
from npbench.tabular.reading.table import SAMPLE, Row, Table, is_marked, is_value

SEPARATORS = ("\t", ";", "|", ",", " ")
"""In order of preference: a comma or a space may also stand inside a number."""

_UNIT = re.compile(r"[(\[].*[)\]]|[-%]?|°.|units?|pp[mb]v?|[kcmµ]?[mgs]|days?|[ymd]{2,4}\W.*", re.I)
_SPARE_COLUMNS = 16
"""Room for a comment's words, and for cells too many."""

Rows = dict[int, Row]
"""The rows that hold something, by the number of lines above them."""


class _Layout(NamedTuple):
    """`start` is the number of lines above the data. The likeliest of the `headers` is first."""

    separator: str
    start: int
    width: int
    headers: list[Row]


def table_in(content: str) -> Table:
    text = io.StringIO(content, newline=None)
    lines = [text.readline() for _ in range(SAMPLE)]
    separator, start, width, headers = _layout(lines)
    text.seek(sum(map(len, lines[:start])))
    try:
        cells = pd.read_csv(
            text,
            sep=r"\s+" if separator == " " else separator,
            names=range(width + _SPARE_COLUMNS),
            index_col=False,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
    except pd.errors.ParserError as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise InputError(f"cannot read the table below line {start}: {cause}") from None
    cells.index += start + 1

    filled = cells.to_numpy() != ""
    filled[_remarks(cells, width)] = False
    too_wide = cells.index[filled[:, width:].any(axis=1)]
    if len(too_wide):
        raise InputError(
            f"line {too_wide[0]} has more than the table's {width} cells; "
            "put a cell that holds the separator in quotes"
        )
    return Table(cells.iloc[filled.any(axis=1), :width].map(str.strip), headers, separator)


def _remarks(cells: Any, width: int) -> np.ndarray:
    """The lines that are comments or code fences.

    A line such as `#3,0.5,1.2` is shaped like a row, so it stays: `#3` may be a name.
    """

    def is_like_a_row(rest: Any) -> bool:
        is_too_wide = any(rest[width - 1 :])
        return not is_too_wide and any(is_value(cell.strip()) for cell in rest)

    marked = cells[0].map(is_marked).to_numpy(bool, copy=True)
    after_the_mark = cells.loc[marked].iloc[:, 1:].to_numpy()
    marked[marked] = [not is_like_a_row(rest) for rest in after_the_mark]
    return marked


def _layout(lines: list[str]) -> _Layout:
    """The separator is the first that finds at least half as many rows of data as the best.

    A row of data has two values. Only if there is no such row does one value do.
    """
    rows = {separator: _split(lines, separator) for separator in SEPARATORS}
    for least_values in (2, 1):
        data = {
            separator: [row for row in rows[separator].values() if _is_data(row, least_values)]
            for separator in SEPARATORS
        }
        most = max(len(found) for found in data.values())
        if most:
            separator = next(each for each in SEPARATORS if 2 * len(data[each]) >= most)
            return _layout_with(separator, rows[separator], data[separator])
    raise InputError(
        "the file has no rows of data: it needs two columns of numbers or dates, x and y, "
        "separated by commas, semicolons, tabs or spaces"
    )


def _split(lines: list[str], separator: str) -> Rows:
    if separator == " ":
        lines = [line.strip() + "\n" for line in lines]
    reader = csv.reader(_without_open_quote(lines), delimiter=separator, skipinitialspace=True)
    rows = {}
    above = 0
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                rows[above] = cells
            above = reader.line_num
    except csv.Error:
        pass  # An endless field: this separator reads no further.
    return rows


def _without_open_quote(lines: list[str]) -> list[str]:
    """A quote in a title that never closes would swallow the table."""
    odd = [number for number, line in enumerate(lines) if line.count('"') % 2]
    if len(odd) % 2 == 0:
        return lines
    mended = list(lines)
    mended[odd[0]] = lines[odd[0]].replace('"', "")
    return mended


def _is_data(row: Row, values: int) -> bool:
    """Whether the row has so many values. A # before a word or a number may start a name."""
    is_remark = is_marked(row[0]) and not re.match(r"#\w+$", row[0])
    return not is_remark and sum(map(is_value, row)) >= values


def _layout_with(separator: str, rows: Rows, data: list[Row]) -> _Layout:
    """`data` are those of the `rows` that look like data."""
    width, _ = Counter(map(len, data)).most_common(1)[0]
    numeric = _numeric_columns(data, width)
    whole_rows = (above for above, row in rows.items() if _is_whole(row, numeric))
    start = next(whole_rows, min(rows))

    preamble = {above: _names(row) for above, row in rows.items() if above < start}
    wide_enough = [above for above, row in preamble.items() if len(row) > max(numeric)]
    in_words = [above for above in wide_enough if not any(map(is_value, preamble[above]))]
    if in_words:
        # A damaged first row of data is to be reported, not skipped as a title.
        damaged = [
            above for above in wide_enough if above > max(in_words) and _is_data(rows[above], 1)
        ]
        start = min(damaged, default=start)
    elif preamble and separator == ",":
        _refuse_decimal_commas(preamble, width)

    nearest_first = [preamble[above] for above in reversed(in_words or wide_enough)]
    headers = sorted(nearest_first, key=_holds_units)
    if headers and separator != " ":
        width = max(width, len(headers[0]))
    return _Layout(separator, start, width, [_padded(row, width) for row in headers])


def _numeric_columns(data: list[Row], width: int) -> list[int]:
    """Those with a value in most rows, or failing that in any."""
    counts = Counter(
        column for row in data for column, cell in enumerate(row[:width]) if is_value(cell)
    )
    return [column for column, count in counts.items() if 2 * count > len(data)] or list(counts)


def _is_whole(row: Row, numeric: list[int]) -> bool:
    """Whether at least half of the `numeric` columns have a value, and the others are missing."""
    cells = [row[column] for column in numeric if column < len(row)]
    known = [cell for cell in cells if cell.lower() not in MISSING]
    return _is_data(row, 1) and all(map(is_value, known)) and 2 * len(known) >= len(numeric)


def _refuse_decimal_commas(preamble: Rows, width: int) -> None:
    """They show as rows with more cells than the line above them has names."""
    above = max(preamble)
    names = len(preamble[above])
    if 1 < names < width:
        raise InputError(
            f"line {above + 1} names {names} columns but the rows have {width}; "
            "if commas also mark decimals, save the file with semicolons between the columns"
        )


def _holds_units(header: Row) -> bool:
    return all(_UNIT.fullmatch(cell) for cell in header)


def _names(row: Row) -> Row:
    """A header may be written as a comment, as `numpy.savetxt` does."""
    first, *others = row
    names = others if first == "#" else [first.removeprefix("#").strip(), *others]
    return [_on_one_line(name) for name in names]


def _on_one_line(name: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in name)
    return " ".join(printable.split())


def _padded(row: Row, width: int) -> Row:
    return (row + [""] * width)[:width]
