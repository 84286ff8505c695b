"""The options with which `advise`, `predict` and `train --data` read a table."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from npbench.errors import InputError

File = Annotated[Path, typer.Argument(metavar="FILE", help="A table of observations, as CSV.")]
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
    for flag, given in (("--y", y), ("--group", group)):
        if len({*(given or ())}) > 1:
            raise InputError(f"{flag} is given more than once, and takes one column at a time")
    return {
        "x": x or [],
        "y": y[0] if y else None,
        "group": group[0] if group else None,
        "missing": missing or [],
        "decimal": decimal,
        "date_format": dates,
        "keep_extremes": keep,
    }
