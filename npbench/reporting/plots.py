"""From a figure's description and its tables to PNG and PDF."""

import math
import re
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import AutoLocator, MaxNLocator

from npbench.figures import Figure, Heatmap, Limits, Lines, Panel, Points, Rule, Scale, Series
from npbench.reporting import images, marks, style, ticks
from npbench.reporting.images import fingerprint
from npbench.reporting.marks import Tables

_PANEL_INCHES = {1: (5.6, 3.6), 2: (4.2, 3.3)}
_MARKUP = re.compile(r"[${}^_]|(?<=\\)[a-zA-Z]+")


def save(figure: Figure, tables: Tables, folder: Path, dpi: int) -> None:
    with mpl.rc_context(style.RC):
        canvas = draw(figure, tables)
        (folder / f"{figure.name}.png").write_bytes(_png(canvas, dpi, fingerprint(figure, tables)))
        canvas.savefig(folder / f"{figure.name}.pdf", metadata={"CreationDate": None})


def png(figure: Figure, tables: Tables, dpi: int) -> bytes:
    with mpl.rc_context(style.RC):
        return _png(draw(figure, tables), dpi, fingerprint(figure, tables))


def _png(canvas: Canvas, dpi: int, source: str) -> bytes:
    canvas.set_dpi(dpi)
    renderer = FigureCanvasAgg(canvas)
    renderer.draw()
    canvas.set_layout_engine("none")  # The layout is the slow part, and it is settled.
    return images.encode(np.asarray(renderer.buffer_rgba()), dpi, source)


def draw(figure: Figure, tables: Tables) -> Canvas:
    """Lay out the panels. Call this, and save its result, under `style.RC`."""
    columns = min(figure.columns, len(figure.panels))
    rows = math.ceil(len(figure.panels) / columns)
    width, height = figure.panel_inches or _PANEL_INCHES.get(columns, (3.5, 3.0))
    canvas = Canvas(figsize=(width * columns, height * rows), layout="constrained")
    series = [m for panel in figure.panels for m in panel.marks if isinstance(m, Series)]
    looks = style.looks(name for mark in series for name in marks.split(mark, tables))
    for index, panel in enumerate(figure.panels, start=1):
        _draw_panel(canvas.add_subplot(rows, columns, index), panel, tables, looks)
    _add_legend(canvas)
    return canvas


def _draw_panel(axes: Axes, panel: Panel, tables: Tables, looks: dict[str, style.Look]) -> None:
    axes.set(xlabel=panel.xlabel, ylabel=panel.ylabel, title=panel.title)
    zero = _place_of_zero(panel, tables)
    for mark in panel.marks:
        if isinstance(mark, Series):
            marks.draw_series(axes, mark, tables, looks, zero)
        elif isinstance(mark, Heatmap):
            marks.draw_heatmap(axes, mark, tables)
        elif isinstance(mark, Rule):
            marks.draw_rule(axes, mark)
        else:
            from npbench.reporting.diagram import draw_diagram

            draw_diagram(axes, mark, tables)
    _set_scale(axes, "x", panel.xscale, panel.xlim)
    _set_scale(axes, "y", panel.yscale, panel.ylim, zero)
    curves = [mark for mark in panel.marks if isinstance(mark, Lines | Points)]
    for name in "xy" if curves else "":
        if all(tables[mark.table][getattr(mark, name)].dtype.kind == "i" for mark in curves):
            _count_in_whole_numbers(getattr(axes, f"{name}axis"))


def _place_of_zero(panel: Panel, tables: Tables) -> float | None:
    """An exact zero, such as a perfect residual, would vanish from a log axis."""
    series = [mark for mark in panel.marks if isinstance(mark, Series)]
    if panel.yscale == "linear" or panel.ylim[0] is not None or not series:
        return None
    values = [marks.select(mark, tables)[mark.y].to_numpy(dtype=float) for mark in series]
    rules = [mark.y for mark in panel.marks if isinstance(mark, Rule) and mark.y]
    return ticks.place_of_zero(np.concatenate([*values, rules]))


def _set_scale(
    axes: Axes, name: str, scale: Scale, limits: Limits, zero: float | None = None
) -> None:
    highest = axes.dataLim.xmax if name == "x" else axes.dataLim.ymax
    logarithmic = scale != "linear" and np.isfinite(highest) and highest > 0
    if logarithmic:
        getattr(axes, f"set_{name}scale")("log")
    if limits != (None, None):
        getattr(axes, f"set_{name}lim")(*limits)
    if logarithmic:
        ticks.label_log_axis(getattr(axes, f"{name}axis"), 2 if scale == "log2" else 10, zero)


def _count_in_whole_numbers(axis: Axis) -> None:
    if isinstance(axis.get_major_locator(), AutoLocator):
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _add_legend(canvas: Canvas) -> None:
    """One legend below the panels, where it hides no data."""
    entries = {}
    for axes in canvas.axes:
        handles, labels = axes.get_legend_handles_labels()
        for label, handle in zip(labels, handles, strict=True):
            entries.setdefault(label, handle)
    if not entries:
        return
    columns = _legend_columns(list(entries), canvas.get_figwidth())
    canvas.set_figheight(canvas.get_figheight() + 0.2 * math.ceil(len(entries) / columns))
    canvas.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)


def _legend_columns(labels: list[str], inches: float) -> int:
    """The columns of the legend with the fewest rows that fits."""
    widths = [0.55 + 0.064 * len(_MARKUP.sub("", label)) for label in labels]
    for rows in range(1, len(labels)):
        columns = math.ceil(len(labels) / rows)
        if sum(max(column) for column in np.array_split(widths, columns)) <= inches:
            return columns
    return 1
