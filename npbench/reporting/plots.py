"""From a figure's description and its tables to PNG and PDF."""

import io
import math
import re
from pathlib import Path
from typing import NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as Canvas
from matplotlib.transforms import Bbox

from npbench.figures import Figure, Heatmap, Lines, Map, Panel, Picture, Points, Rule, Series
from npbench.reporting import images, marks, style, ticks
from npbench.reporting.diagram import draw_diagram
from npbench.reporting.images import fingerprint
from npbench.reporting.marks import Tables

_PANEL_INCHES = {1: (5.6, 3.6), 2: (4.2, 3.3)}
"""The width and height of a panel, by the number of columns."""
_NARROW_PANEL_INCHES = (3.5, 3.0)
_LOGARITHMIC = ("log", "log2")
_MARKUP = re.compile(r"[${}^_]|(?<=\\)[a-zA-Z]+")


class Drawing(NamedTuple):
    png: bytes
    pdf: bytes
    places: list[tuple[str, tuple[float, ...]]]
    """Each edge and cell by its `evidence.part`: left, bottom, width and height, from 0 to 1."""


def save(figure: Figure, tables: Tables, folder: Path, dpi: int) -> None:
    drawing = render(figure, tables, dpi)
    (folder / f"{figure.name}.png").write_bytes(drawing.png)
    (folder / f"{figure.name}.pdf").write_bytes(drawing.pdf)


def render(figure: Figure, tables: Tables, dpi: int) -> Drawing:
    with mpl.rc_context(style.RC):
        canvas = draw(figure, tables)
        png = _png(canvas, dpi, fingerprint(figure, tables))
        places = _places(canvas)
        pdf = io.BytesIO()
        canvas.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Drawing(png, pdf.getvalue(), places)


def _places(canvas: Canvas) -> list[tuple[str, tuple[float, ...]]]:
    to_shares = canvas.transFigure.inverted()
    places = []
    for axes in canvas.axes:
        extents: dict[str, list[Bbox]] = {}
        for artist in axes.get_children():
            if name := artist.get_gid():
                extents.setdefault(name, []).append(artist.get_window_extent())
        for name, boxes in extents.items():
            places.append((name, Bbox.union(boxes).transformed(to_shares).bounds))
    return places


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
    width, height = figure.panel_inches or _PANEL_INCHES.get(columns, _NARROW_PANEL_INCHES)
    canvas = Canvas(figsize=(width * columns, height * rows), layout="constrained")
    looks = style.looks(_labels(figure, tables))
    for index, panel in enumerate(figure.panels, start=1):
        _draw_panel(canvas.add_subplot(rows, columns, index), panel, tables, looks)
    _add_legend(canvas)
    return canvas


def _labels(figure: Figure, tables: Tables) -> dict[str, str]:
    """By the name of each series, its label in the legend."""
    series = [mark for panel in figure.panels for mark in panel.marks if isinstance(mark, Series)]
    return {
        name: mark.labels.get(name, name) for mark in series for name in marks.split(mark, tables)
    }


def _draw_panel(axes: Axes, panel: Panel, tables: Tables, looks: dict[str, style.Look]) -> None:
    ylabel = f"{panel.ylabel}\n({panel.direction})" if panel.direction else panel.ylabel
    axes.set(xlabel=panel.xlabel, ylabel=ylabel, title=panel.title)
    zeros = {name: _place_of_zero(panel, name, tables) for name in "xy"}
    for mark in panel.marks:
        if isinstance(mark, Series):
            marks.draw_series(axes, mark, tables, looks, zeros)
        elif isinstance(mark, Heatmap):
            marks.draw_heatmap(axes, mark, tables)
        elif isinstance(mark, Map):
            marks.draw_map(axes, mark, tables)
        elif isinstance(mark, Picture):
            marks.draw_picture(axes, mark, tables)
        elif isinstance(mark, Rule):
            marks.draw_rule(axes, mark)
        else:
            draw_diagram(axes, mark, tables)
    curves = [mark for mark in panel.marks if isinstance(mark, Lines | Points)]
    if panel.xticks:
        axes.set_xticks(list(panel.xticks), list(panel.xticks.values()))
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        _set_scale(axes, name, panel, zeros[name])
        columns = [tables[mark.table][getattr(mark, name)] for mark in curves]
        only_integers = {column.dtype.kind for column in columns} == {"i"}
        ticks.thin_linear_axis(axis, whole=only_integers)


def _place_of_zero(panel: Panel, name: str, tables: Tables) -> float:
    """An exact zero, such as a perfect residual, would vanish from a log axis."""
    if getattr(panel, f"{name}scale") not in _LOGARITHMIC:
        return 0.0
    series = [mark for mark in panel.marks if isinstance(mark, Series)]
    columns = [marks.select(mark, tables)[getattr(mark, name)] for mark in series]
    numeric = [column.to_numpy(float) for column in columns if marks.is_numeric(column)]
    values = np.concatenate([[], *numeric])
    rules = [getattr(mark, name) for mark in panel.marks if isinstance(mark, Rule)]
    lowest, highest = getattr(panel, f"{name}lim")
    if lowest and ((values > 0) & (values < lowest)).any():
        return 0.0  # The axis is cut off on purpose, and zero lies beyond the cut.
    also_in_view = [value for value in (*rules, lowest, highest) if value]
    return ticks.place_of_zero(np.append(values, also_in_view))


def _set_scale(axes: Axes, name: str, panel: Panel, zero: float) -> None:
    """Of the axis `name`, which is x or y. One with nothing positive to show stays linear."""
    scale = getattr(panel, f"{name}scale")
    lowest, highest = getattr(panel, f"{name}lim")
    largest = getattr(axes.dataLim, f"{name}max")
    logarithmic = scale in _LOGARITHMIC and np.isfinite(largest) and largest > 0
    if logarithmic:
        getattr(axes, f"set_{name}scale")("log")
    if (lowest, highest) != (None, None):
        getattr(axes, f"set_{name}lim")(None if zero else lowest, highest)
    if logarithmic:
        base = 2 if scale == "log2" else 10
        ticks.label_log_axis(getattr(axes, f"{name}axis"), base, zero)
    if scale == "date":
        ticks.label_dates(getattr(axes, f"{name}axis"))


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
    # In inches: the handle with its margins, and each letter that is shown.
    widths = [0.55 + 0.064 * len(_MARKUP.sub("", label)) for label in labels]
    for rows in range(1, len(labels)):
        columns = math.ceil(len(labels) / rows)
        if sum(max(column) for column in np.array_split(widths, columns)) <= inches:
            return columns
    return 1
