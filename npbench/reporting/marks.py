"""Drawing one mark of a figure's description on a pair of axes."""

from collections.abc import Mapping
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.patches import Rectangle

from npbench.figures import Bars, Heatmap, Lines, Map, Mark, Points, Rule, Series
from npbench.reporting.evidence import part
from npbench.reporting.style import GREY, NAMES, Look

Tables = Mapping[str, pd.DataFrame]
_LETTERS_ACROSS = 42
_SYMBOLS = {"kappa": "κ", "epsilon": "ε", "delta": "δ", "nu": "ν", "lengthscale": "ℓ"}


def select(mark: Mark, tables: Tables) -> pd.DataFrame:
    rows = tables[mark.table]
    for column, wanted in mark.where.items():
        rows = rows.loc[rows[column].isin(wanted if isinstance(wanted, list) else [wanted])]
    return rows


def split(mark: Series, tables: Tables) -> dict[str, pd.DataFrame]:
    """The rows of each series, by its name, in the table's order."""
    rows = select(mark, tables)
    if mark.by is None:
        return {mark.name: rows}
    prefix = f"{_SYMBOLS.get(mark.by, mark.by)} = "
    return {
        value if isinstance(value, str) else prefix + _text(value): group
        for value, group in rows.groupby(mark.by, sort=False)
    }


def draw_series(
    axes: Axes, mark: Series, tables: Tables, looks: Mapping[str, Look], zeros: Mapping[str, float]
) -> None:
    """`zeros` says where on each axis to draw a value of exactly 0."""
    series = split(mark, tables)
    categories = list(select(mark, tables)[mark.x].unique())
    for index, (name, rows) in enumerate(series.items()):
        look, label = looks[name], mark.labels.get(name, _text(name))
        if rows.empty:
            continue
        if isinstance(mark, Points):
            x, y = _placed(rows[mark.x], zeros["x"]), _placed(rows[mark.y], zeros["y"])
            axes.plot(x, y, look.marker or ".", color=look.color, label=label, alpha=0.8)
            continue
        seeds = rows.groupby(mark.x, sort=isinstance(mark, Lines))[mark.y]
        spread = seeds.agg(["median", "min", "max"])
        mid, low, high = _placed(spread.to_numpy(dtype=float).T, zeros["y"])
        if isinstance(mark, Lines):
            x = _placed(spread.index, zeros["x"])
            _line(axes, x, (mid, low, high), look, label, mark.markers)
        else:
            # A series that is also the category stands alone there, and its tick names it.
            place, group, label = (0, 1, "") if mark.by == mark.x else (index, len(series), label)
            width = 0.8 / group
            at = np.array([categories.index(c) for c in spread.index]) - 0.4 + (place + 0.5) * width
            whisker = [mid - low, high - mid] if (high > low).any() else None
            axes.bar(at, mid, width, yerr=whisker, color=look.color, label=label, capsize=2)
    if isinstance(mark, Bars):
        _name_ticks(axes.xaxis, categories, slant=True)
        axes.set_xlim(-0.7, len(categories) - 0.3)
        axes.grid(False, axis="x")


def _placed(values: Any, zero: float) -> np.ndarray:
    values = np.asarray(values)
    if values.dtype.kind not in "if":
        return values
    return np.select([values == 0, np.isinf(values)], [zero, np.nan], values.astype(float))


def _line(
    axes: Axes, x: np.ndarray, spread: tuple[Any, Any, Any], look: Look, label: str, markers: bool
) -> None:
    median, low, high = spread
    axes.plot(
        x,
        median,
        color=look.color,
        linestyle=look.linestyle,
        marker=look.marker if markers else "",
        markevery=max(1, len(x) // 24),
        # Theory's lines stay visible on top of the measurements that match them.
        linewidth=1.5 if look.marker else 1.0,
        zorder=2 if look.marker else 3,
        label=label,
    )
    if (high > low).any():
        axes.fill_between(x, low, high, color=look.color, alpha=0.25, linewidth=0)


def draw_heatmap(axes: Axes, mark: Heatmap, tables: Tables) -> None:
    rows = select(mark, tables)
    if not np.isfinite(rows[mark.value].to_numpy(dtype=float)).any():
        return
    cells = rows.groupby([mark.y, mark.x])[mark.value].median().unstack()
    xs, ys = _categories(rows, mark.x), _categories(rows, mark.y)
    values = pd.DataFrame(cells).reindex(index=ys, columns=xs).to_numpy(dtype=float)
    norm = (LogNorm if mark.log else Normalize)(*mark.limits, clip=True)
    # An exact zero takes the lowest colour of a log scale instead of leaving a hole.
    lowest = mark.limits[0] or np.min(values, where=values > 0, initial=1.0)
    shown = np.maximum(values, lowest) if mark.log else values
    origin = "upper" if isinstance(ys[0], str) else "lower"
    image = axes.imshow(shown, cmap="viridis", norm=norm, aspect="auto", origin=origin)
    axes.figure.colorbar(image, ax=axes, label=mark.label)
    _name_ticks(axes.xaxis, xs, slant=True)
    _name_ticks(axes.yaxis, ys)
    axes.grid(False)
    notes = rows.groupby([mark.y, mark.x])[mark.note].first().dropna() if mark.note else {}
    for (row, column), value in np.ndenumerate(values):
        if isinstance(ys[row], str) and isinstance(xs[column], str):
            # The report lays a link over a named cell, and finds its place by this outline.
            name = part(ys[row], xs[column])
            axes.add_artist(Rectangle((column - 0.5, row - 0.5), 1, 1, visible=False, gid=name))
        lines = [mark.annotate and format(value, mark.annotate), notes.get((ys[row], xs[column]))]
        if np.isfinite(value) and (text := "\n".join(str(line) for line in lines if line)):
            color = "black" if norm(shown[row, column]) > 0.6 else "white"
            axes.text(column, row, text, ha="center", va="center", color=color, fontsize=7)


def draw_map(axes: Axes, mark: Map, tables: Tables) -> None:
    x, y, values = select(mark, tables)[[mark.x, mark.y, mark.value]].to_numpy(dtype=float).T
    size = np.clip(36_000 / max(len(x), 1), 3, 30)
    points = axes.scatter(
        x, y, size, values, marker="s", norm=Normalize(*mark.limits), linewidths=0
    )
    axes.figure.colorbar(points, ax=axes, label=mark.label)
    axes.grid(False)


def draw_rule(axes: Axes, mark: Rule) -> None:
    style: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1.1, "label": mark.label}
    if mark.x is not None:
        axes.axvline(mark.x, **style)
    if mark.y is not None:
        axes.axhline(mark.y, **style)


def _categories(rows: pd.DataFrame, column: str) -> list[Any]:
    """Numbers in ascending order; names in the table's order."""
    values = list(rows[column].unique())
    return values if isinstance(values[0], str) else sorted(values)


def _name_ticks(axis: Any, values: list[Any], slant: bool = False) -> None:
    names = [_text(value) for value in values]
    room, crowded = max(_LETTERS_ACROSS // max(len(names), 1), 1), False
    if slant and any(len(name) > room and "$" not in name for name in names):
        wrapped = [n if "$" in n else fill(n, room, break_long_words=False) for n in names]
        crowded = any(len(line) > room + 1 for name in wrapped for line in name.splitlines())
        names = names if crowded else wrapped
    style = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(range(len(names)), names, **style)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return NAMES.get(value) or (value if "$" in value else value.replace("_", " "))
    return ("yes" if value else "no") if isinstance(value, bool | np.bool_) else f"{value:.5g}"
