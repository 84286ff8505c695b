"""The table in a file: text, which may be compressed, a spreadsheet, or Parquet."""

import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import chardet
import pandas as pd
from pandas.io.common import get_handle, infer_compression

from npbench.errors import InputError
from npbench.tabular.reading.frames import as_table
from npbench.tabular.reading.table import MOST_ROWS, SAMPLE, Table
from npbench.tabular.reading.text_file import table_in

MOST_BYTES = 256 * 2**20
STANDARD_INPUT = Path("-")
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_SPREADSHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = b"PAR1"
_OTHERS = {
    b"\x1f\x8b": "compressed, but its name does not end in .gz",
    b"\x93NUMPY": "a NumPy file; save the table as CSV",
    b"\x89HDF": "an HDF5 file; save the table as CSV",
    b"%PDF": "a PDF file; save the table as CSV",
}
"""These three know a kind of file by its first bytes."""


def read_table(path: Path) -> Table:
    content = content_of(path)
    if content.startswith(_PARQUET):
        with _reading(path, "Parquet"):
            rows = pd.read_parquet(io.BytesIO(content))
        return as_table(rows, str(path))
    text = _sheet(path, content) if content.startswith(_SPREADSHEETS) else _text(path, content)
    if max(text.count("\n"), text.count("\r")) > MOST_ROWS + SAMPLE:
        raise _too_large(path)
    return table_in(text)


def content_of(path: Path) -> bytes:
    """Unpacked, if the name ends as that of a compressed file does."""
    if path == STANDARD_INPUT:
        content = _all_of(sys.stdin)
    else:
        packing = infer_compression(path, "infer")
        with (
            _reading(path, packing),
            path.open("rb") as file,
            get_handle(file, "rb", compression=packing, is_text=False) as unpacked,  # pyright: ignore
        ):
            content = unpacked.handle.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise _too_large(path)
    return content


@cache
def _all_of(stream: Any) -> bytes:
    """A stream can be read only once."""
    return stream.buffer.read(MOST_BYTES + 1)


def _sheet(path: Path, content: bytes) -> str:
    """As CSV, so that titles, units and notes around the table are understood as in any file."""
    with _reading(path, "a spreadsheet"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*load_merged_cells")  # It is meant for pandas.
        sheets = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    longest = max(sheets.values(), key=len)
    tables = [name for name, sheet in sheets.items() if 10 * len(sheet) > len(longest) > 0]
    if len(tables) != 1:
        names = ", ".join(map(repr, tables)) or "none"
        raise InputError(f"{path} should have one sheet with a table, and has {names}")
    return longest.apply(_without_midnights).to_csv(header=False, index=False)


def _without_midnights(cells: pd.Series) -> pd.Series:
    """A spreadsheet holds a date as a time. A column of them is written as the dates it showed."""
    times = [cell for cell in cells if isinstance(cell, datetime)]
    if any(time.time() != datetime.min.time() for time in times):
        return cells
    return cells.map(lambda cell: cell.date() if isinstance(cell, datetime) else cell)


def _text(path: Path, content: bytes) -> str:
    for start, problem in _OTHERS.items():
        if content.startswith(start):
            raise InputError(f"{path} is {problem}")
    found = chardet.detect(content, max_bytes=MOST_BYTES, include_encodings=_ENCODINGS)
    try:
        text = content.decode(found["encoding"]) if found["encoding"] else ""
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not text.strip():
        raise InputError(f"{path} is empty, or holds no text")
    return text


def _too_large(path: Path) -> InputError:
    limits = f"{MOST_ROWS:,} rows and {MOST_BYTES >> 20} MiB"
    return InputError(f"{path} is past the limit of {limits}; save a part of it")


@contextmanager
def _reading(path: Path, kind: str | None) -> Iterator[None]:
    """Each library has errors of its own for a damaged file."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        raise InputError(f"cannot read {path} as {kind or 'text'}: {error}") from None
