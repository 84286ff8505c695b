"""Choosing the columns that hold x and y."""

import re
import unicodedata
from collections.abc import Sequence

from npbench.diagnostics.data.dates import looks_like_date
from npbench.diagnostics.data.layout import Layout, is_value
from npbench.errors import InputError

MOST_INPUTS = 8


def choose_columns(layout: Layout, x: Sequence[str], y: str | None) -> tuple[list[int], int]:
    """The positions of the inputs and of the output. What is not named must be the only choice."""
    inputs = list(dict.fromkeys(_find(layout, name) for name in x))
    outputs = [] if y is None else [_find(layout, y)]
    if len(inputs) > MOST_INPUTS:
        raise InputError(f"{len(inputs)} --x columns are past the limit of {MOST_INPUTS}")
    if outputs and outputs[0] in inputs:
        raise InputError(f"column '{layout.name(outputs[0])}' cannot be both --x and --y")
    needed = [flag for flag, given in (("--x", inputs), ("--y", outputs)) if not given]
    spare = [column for column in _numeric(layout) if column not in inputs + outputs]
    if len(spare) < len(needed) == 2 == layout.width:
        spare = [0, 1]  # Reading them will tell what is wrong with their cells.
    if len(spare) < len(needed):
        raise InputError(
            f"x and y need two columns of numbers or dates, and the file has too few "
            f"among {_listed(layout, range(layout.width))}; name them with --x and --y"
        )
    if needed and len(spare) > len(needed):
        raise InputError(
            f"which columns? Choose {' and '.join(needed)} from {_listed(layout, spare)}"
        )
    spare.sort(key=lambda column: not _is_input(layout, column))
    return inputs or spare[:1], outputs[0] if outputs else spare[-1]


def holds_dates(layout: Layout, column: int) -> bool:
    cells = layout.cells(column)
    return 2 * sum(map(looks_like_date, cells)) > len(cells)


def _numeric(layout: Layout) -> list[int]:
    columns = [
        column
        for column in range(layout.width)
        if 4 * sum(map(is_value, cells := layout.cells(column))) > len(cells)
    ]
    # pandas and R write their row numbers first, under no name.
    numbered = len(columns) > 2 and layout.headers and not layout.headers[0][0]
    return [column for column in columns if column or not numbered]


def _is_input(layout: Layout, column: int) -> bool:
    named = _plain(layout.name(column)) in ("x", "date", "time")
    return named or holds_dates(layout, column)


def _find(layout: Layout, name: str) -> int:
    """By its exact name, then in any case and spacing, then by its number from 1."""
    for same in (str, _plain):
        for header in layout.headers:
            found = [column for column, cell in enumerate(header) if same(cell) == same(name)]
            if len(found) > 1:
                numbers = " or ".join(str(column + 1) for column in found)
                raise InputError(f"several columns are called '{name}'; give its number, {numbers}")
            if found:
                return found[0]
    number = re.fullmatch(r"(?:column)?([0-9]{1,6})", _plain(name))
    if number and 1 <= int(number[1]) <= layout.width:
        return int(number[1]) - 1
    raise InputError(
        f"there is no column '{name}'; the file has {_listed(layout, range(layout.width))}"
    )


def _plain(name: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


def _listed(layout: Layout, columns: Sequence[int]) -> str:
    names = ", ".join(f"'{layout.name(column)}'" for column in columns[:20])
    return names + (", ..." if len(columns) > 20 else "")
