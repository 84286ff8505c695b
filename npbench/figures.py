"""Descriptions of figures. They name tables and columns, so a figure needs only the CSVs."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Scale = Literal["linear", "log", "log2", "date"]
"""A `date` counts days since 1970."""
Limits = tuple[float | None, float | None]
Value = bool | int | float | str

YOUR_MODEL = "your_model"
"""The series, the table and the figure of the model that a user gave an experiment."""

_HIGHER_IS_BETTER = {"loglik", "lead", "share_reached"}
_LOWER_IS_BETTER = {"error", "relative_error", "rmse", "mean_rmse", "kl", "excess_kl", "dim"}


class Description(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Mark(Description):
    """Columns `x` and `y` of the rows of `table` that match `where` (a value or a list of them)."""

    table: str
    x: str
    y: str
    where: Mapping[str, Value | list[Value]] = {}


class Series(Mark):
    """One series for each value of the column `by`, or a single one called `name`.

    A series' name fixes its look (see `reporting.style`); `labels` rewords it for the legend.
    One whose name or label mentions a model has that model's colour.
    """

    by: str | None = None
    name: str = ""
    labels: dict[str, str] = {}


class Lines(Series):
    """The columns `x` and `y` of `table`, as one line for each value of the column `by`.

    `where` keeps the rows with given values, and `labels` rewords the series for the legend. Rows
    that share an `x`, such as seeds, are drawn as their median in a band from least to greatest.
    """

    kind: Literal["lines"] = "lines"
    markers: bool = True


class Points(Series):
    """A marker for each row. The arguments are those of `Lines`."""

    kind: Literal["points"] = "points"


class Bars(Series):
    """A group of bars for each category in `x`: the median, with a min-max whisker."""

    kind: Literal["bars"] = "bars"


class Heatmap(Mark):
    """The median of `value` in each (x, y) cell. Cells sit at 0, 1, 2, ... on both axes."""

    kind: Literal["heatmap"] = "heatmap"
    value: str
    label: str
    log: bool = False
    limits: Limits = (None, None)
    annotate: str = ""
    """A format such as `.2f`, to print each cell's value in it."""
    note: str | None = None
    """A column of text to print in each cell, under its value."""


class Map(Mark):
    """A marker for each row, coloured by `value`."""

    kind: Literal["map"] = "map"
    value: str
    label: str
    limits: Limits = (None, None)


class Picture(Mark):
    """An image of `size` (width, height), with a row for each pixel that is known.

    The three columns `channels` hold its red, green and blue, from 0 to 1.
    """

    kind: Literal["picture"] = "picture"
    channels: list[str]
    size: tuple[int, int]


class Rule(Description):
    """A vertical line at `x` or a horizontal line at `y`."""

    kind: Literal["rule"] = "rule"
    x: float | None = None
    y: float | None = None
    label: str = ""


class Diagram(Description):
    """Boxes joined by arrows, filling a panel without axes.

    The table `nodes` has the columns `node`, `label`, `x` and `y`. The table `edges` has `source`
    and `target` (two nodes), `relation`, `status` and `label`.
    """

    kind: Literal["diagram"] = "diagram"
    nodes: str
    edges: str


AnyMark = Annotated[
    Lines | Points | Bars | Heatmap | Map | Picture | Rule | Diagram, Field(discriminator="kind")
]


class Panel(Description):
    """One pair of axes. Text may hold Unicode and matplotlib's `$...$` mathematics."""

    marks: Sequence[AnyMark]
    xlabel: str = ""
    ylabel: str = ""
    title: str = ""
    xscale: Scale = "linear"
    yscale: Scale = "linear"
    xlim: Limits = (None, None)
    ylim: Limits = (None, None)
    xticks: dict[float, str] = {}
    """Places on the x axis with their labels, in place of the usual ones."""

    @property
    def direction(self) -> str:
        """Which way its bars are better, if they show a score. A longer bar may well be worse."""
        directions = {direction_of(mark.y) for mark in self.marks if isinstance(mark, Bars)}
        return directions.pop() if len(directions) == 1 else ""


class Figure(Description):
    """Stored as `<name>.png` and `<name>.pdf`. The panels share one legend."""

    name: str
    caption: str
    panels: list[Panel]
    columns: int = 3
    """The most panels in a row."""
    panel_inches: tuple[float, float] | None = None
    """The width and height of a panel that needs more room than the usual plot."""


def direction_of(column: str) -> str:
    """Which way a score is better, in words. It is empty for a column that is no known score."""
    if column in _HIGHER_IS_BETTER:
        return "higher is better"
    if column in _LOWER_IS_BETTER:
        return "lower is better"
    return ""


def literal(name: str) -> str:
    """A user's name as matplotlib must be given it, so that dollars do not start mathematics."""
    return name[:60].replace("$", r"\$")
