"""Finding the table in a text file: its encoding, its separator, its header and its first row."""

import codecs
import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from npbench.diagnostics.data.dates import looks_like_date
from npbench.diagnostics.data.numbers import MISSING, decimal_marks
from npbench.errors import InputError

MOST_BYTES = 256 * 2**20
SEPARATORS = ("\t", ";", "|", ",", " ")
"""In order of preference: a comma or a space may also stand inside a number."""

_SAMPLE_LINES = 2000
_MARKED = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", b"\xfe\xff": "utf-16"}
_BINARY = {b"PK\x03\x04": "an Excel or zip", b"\xd0\xcf\x11\xe0": "an Excel", b"\x1f\x8b": "a gzip"}
_BINARY |= {b"PAR1": "a Parquet", b"\x93NUMPY": "a NumPy", b"\x89HDF": "an HDF5", b"%PDF": "a PDF"}
_UNIT = re.compile(r"[(\[].*[)\]]|[-%]?|°.|units?|pp[mb]v?|[kcmµ]?[mgs]|days?|[ymd]{2,4}\W.*", re.I)

Row = list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    skipped: int
    """The number of lines above the first row of data."""
    headers: list[Row]
    """The rows that could name the columns, the likeliest first."""
    sample: list[Row]
    """The first rows of data, all of one width."""

    @property
    def width(self) -> int:
        return len(self.sample[0])

    def name(self, column: int) -> str:
        return (self.headers[0][column] if self.headers else "") or f"column {column + 1}"

    def cells(self, column: int) -> list[str]:
        """The sample's cells in this column, without the missing ones."""
        return [row[column] for row in self.sample if row[column].lower() not in MISSING]


def open_text(path: Path) -> io.TextIOWrapper:
    """The file's text, in memory, whatever its encoding and line ends."""
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MOST_BYTES:
        raise InputError(f"{path} is past the limit of {MOST_BYTES >> 20} MiB; save a part of it")
    for start, kind in _BINARY.items():
        if content.startswith(start):
            raise InputError(f"{path} is {kind} file; save the table as CSV text")
    return io.TextIOWrapper(io.BytesIO(content), _encoding(content[: 2**20]), errors="replace")


def _encoding(start: bytes) -> str:
    for mark, encoding in _MARKED.items():
        if start.startswith(mark):
            return encoding
    if start.count(0) > len(start) / 3:
        return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(start)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


def is_value(cell: str) -> bool:
    return bool(decimal_marks(cell)) or looks_like_date(cell)


def is_remark(cell: str) -> bool:
    """Whether a line that starts with this cell is a comment or a code fence."""
    return cell.startswith(("#", "```")) and cell.lower() not in MISSING


def find_layout(text: io.TextIOWrapper) -> Layout:
    lines = list(islice(text, _SAMPLE_LINES))
    if not "".join(lines).strip():
        raise InputError("the file is empty")
    splits = {separator: _split(lines, separator) for separator in SEPARATORS}
    for least in (2, 1):
        found = {s: [r for r in rows.values() if _is_data(r, least)] for s, rows in splits.items()}
        if most := max(map(len, found.values())):
            separator = next(s for s in SEPARATORS if 2 * len(found[s]) >= most)
            return _layout(separator, splits[separator], found[separator])
    raise InputError(
        "the file has no rows of data: it needs two columns of numbers or dates, x and y, "
        "separated by commas, semicolons, tabs or spaces"
    )


def _split(lines: list[str], separator: str) -> dict[int, Row]:
    """The rows that hold something, by the number of lines above them."""
    lines = [line.strip() + "\n" for line in lines] if separator == " " else lines
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, above = {}, 0
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows[above] = cells
            above = reader.line_num
    except csv.Error:
        pass  # An endless field: this separator reads no further.
    return rows


def _is_data(row: Row, values: int) -> bool:
    return len(row) > 1 and not is_remark(row[0]) and sum(map(is_value, row)) >= values


def _layout(separator: str, rows: dict[int, Row], data: list[Row]) -> Layout:
    width = Counter(map(len, data)).most_common(1)[0][0]
    counts = Counter(c for row in data for c, cell in enumerate(row[:width]) if is_value(cell))
    numeric = [column for column, count in counts.items() if 2 * count > len(data)] or list(counts)

    def fits(row: Row) -> bool:
        cells = [_padded(row, width)[column] for column in numeric]
        return _is_data(row, 1) and all(is_value(c) or c.lower() in MISSING for c in cells)

    start = next((above for above, row in rows.items() if fits(row)), min(rows))
    before = {above: _names(row) for above, row in rows.items() if above < start}
    headers = {above: row for above, row in before.items() if len(row) > max(numeric)}
    if worded := {a: row for a, row in headers.items() if not any(map(is_value, row))}:
        # A damaged first row of data is to be reported, not skipped as a title.
        damaged = [a for a in headers if a > max(worded) and _is_data(rows[a], 1)]
        start, headers = min(damaged, default=start), worded
    elif before and (last := before[max(before)]) and 1 < len(last) < width and separator == ",":
        raise InputError(
            f"line {max(before) + 1} names {len(last)} columns but the rows have {width}; "
            "if commas also mark decimals, save the file with semicolons between the columns"
        )
    nearest_first = [*headers.values()][::-1]
    ranked = sorted(nearest_first, key=lambda row: all(map(_UNIT.fullmatch, row)))
    width = max(width, len(ranked[0])) if ranked and separator != " " else width
    sample = [
        _padded(row, width) for a, row in rows.items() if a >= start and not is_remark(row[0])
    ]
    return Layout(separator, start, [_padded(row, width) for row in ranked], sample)


def _names(row: Row) -> Row:
    """A header may be written as a comment, as `numpy.savetxt` does."""
    row = row[1:] if row[0] == "#" else [row[0].removeprefix("#").strip(), *row[1:]]
    return [" ".join("".join(c if c.isprintable() else " " for c in name).split()) for name in row]


def _padded(row: Row, width: int) -> Row:
    return (row + [""] * width)[:width]
