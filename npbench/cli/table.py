"""The options with which `advise`, `predict` and `train --data` read a table."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from npbench.errors import InputError

File = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="A table: CSV, Excel or Parquet, or - for standard input."),
]
X = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="An input column, by name or number; repeat for more."),
]
Y = Annotated[list[str] | None, typer.Option(metavar="COL", help="The output column.")]
Group = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="The column that tells several series apart."),
]
Missing = Annotated[
    list[str] | None,
    typer.Option(metavar="TEXT", help="A cell that means no value, as NA does; repeat for more."),
]
Decimal = Annotated[
    Literal["point", "comma"] | None, typer.Option(help="The decimal mark, if it is unclear.")
]
DateFormat = Annotated[
    str | None, typer.Option(metavar="FORMAT", help="How dates are written, as in %d/%m/%Y.")
]
KeepExtremes = Annotated[
    bool, typer.Option("--keep-extremes", help="Take values far from all others as real.")
]
HoldOut = Annotated[
    Literal["mixed", "scattered", "gap", "future"] | None,
    typer.Option(help="Which rows a training task has to predict; mixed by default."),
]


def options(
    x: X, y: Y, group: Group, missing: Missing, decimal: Decimal, dates: DateFormat, keep: bool
) -> dict[str, Any]:
    """The reader's arguments."""
    return {
        "x": x or [],
        "y": _only_one("--y", y),
        "group": _only_one("--group", group),
        "missing": missing or [],
        "decimal": decimal,
        "date_format": dates,
        "keep_extremes": keep,
    }


def _only_one(flag: str, columns: list[str] | None) -> str | None:
    """The flag is parsed as a list, or a second use would silently replace the first."""
    if not columns:
        return None
    if len(set(columns)) > 1:
        raise InputError(f"{flag} is given more than once, and takes one column at a time")
    return columns[0]
