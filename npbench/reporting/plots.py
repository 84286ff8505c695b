"""From a figure's description and its tables to PNG and PDF."""

import math
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import AutoLocator, FuncFormatter, MaxNLocator

from npbench.figures import Diagram, Figure, Heatmap, Lines, Panel, Points, Rule, Scale, Series
from npbench.reporting import images, marks, style
from npbench.reporting.images import fingerprint
from npbench.reporting.marks import Tables

_PANEL_INCHES = {1: (5.6, 3.6), 2: (4.2, 3.3)}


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
    for mark in panel.marks:
        if isinstance(mark, Series):
            marks.draw_series(axes, mark, tables, looks)
        elif isinstance(mark, Heatmap):
            marks.draw_heatmap(axes, mark, tables)
        elif isinstance(mark, Rule):
            marks.draw_rule(axes, mark)
        elif isinstance(mark, Diagram):
            from npbench.reporting.diagram import draw_diagram

            draw_diagram(axes, mark, tables)
    _set_scale(axes, "x", panel.xscale)
    _set_scale(axes, "y", panel.yscale)
    if panel.xlim != (None, None):
        axes.set_xlim(*panel.xlim)
    if panel.ylim != (None, None):
        axes.set_ylim(*panel.ylim)
    curves = [mark for mark in panel.marks if isinstance(mark, Lines | Points)]
    if curves and all(tables[mark.table][mark.x].dtype.kind == "i" for mark in curves):
        _count_in_whole_numbers(axes.xaxis)


def _set_scale(axes: Axes, name: str, scale: Scale) -> None:
    highest = axes.dataLim.xmax if name == "x" else axes.dataLim.ymax
    if scale == "linear" or not np.isfinite(highest) or highest <= 0:
        return
    getattr(axes, f"set_{name}scale")("log", base=2 if scale == "log2" else 10)
    if scale == "log2":
        getattr(axes, f"{name}axis").set_major_formatter(FuncFormatter(lambda v, _: f"{v:g}"))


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
    entry_inches = 0.65 + 0.062 * max(map(len, entries))
    most_columns = max(1, int(canvas.get_figwidth() / entry_inches))
    rows = math.ceil(len(entries) / most_columns)
    canvas.set_figheight(canvas.get_figheight() + 0.2 * rows)
    columns = math.ceil(len(entries) / rows)
    canvas.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)
