"""The picture of a prediction: a band along one input, or maps over two."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from npbench.figures import Figure, Lines, Map, Panel, Points, literal
from npbench.gp import Floats
from npbench.result import Table
from npbench.tabular.axes import Axis, OpeningHours
from npbench.tabular.neighbours import stride_for
from npbench.tabular.prediction.laws import Law
from npbench.tabular.prediction.problem import Answer
from npbench.tabular.prediction.targets import Request, SeriesToPredict

MOST_POINTS = 4000
MOST_PANELS = 6
MOST_BANDS = 40


class Drawing(NamedTuple):
    rows: pd.DataFrame
    panels: list[Panel]


def picture(request: Request, answers: dict[str, Answer]) -> tuple[list[Table], list[Figure]]:
    """Of the first few series. With over two inputs there is no picture."""
    data = request.reading.data
    inputs = len(data.x_names)
    if inputs > 2:
        return [], []
    axes = [*map(Axis.of, data.x_names, data.x.T, data.dated)]
    y_label = literal(data.y_name)
    predicted = [series for series in request.series if series.name in answers]
    if inputs == 1:
        drawings = [
            _bands(series, answers[series.name].law, axes[0], y_label, number)
            for number, series in enumerate(predicted[:MOST_PANELS])
        ]
    else:
        drawings = [_maps(predicted[0], answers[predicted[0].name].law, axes, y_label)]

    rows = pd.concat([each.rows for each in drawings], ignore_index=True).reset_index(names="point")
    figure = Figure(
        name="prediction",
        caption="The data and the prediction, with its 95% interval or its deviation.",
        panels=[panel for each in drawings for panel in each.panels],
        columns=1 if inputs == 1 else 3,
        panel_inches=(7.5, 3.2) if inputs == 1 else (3.9, 3.2),
    )
    return [Table("picture", "The points of the picture.", rows, ["point"])], [figure]


def _some(rows: np.ndarray) -> np.ndarray:
    return rows[:: stride_for(len(rows), MOST_POINTS)]


def _bands(
    series: SeriesToPredict, law: Law, usual_axis: Axis, y_label: str, number: int
) -> Drawing:
    """A band for each run of targets. A lone target is a point."""
    axis = _opening_hours(series) or usual_axis
    drawn = _some(np.argsort(series.targets[:, 0], kind="stable"))
    times = axis.shown(series.origin + series.x[:, 0])
    targets = axis.shown(series.origin + series.targets[drawn, 0])
    shown = _some(_rows_near(times, targets))
    # `Lines` draws three values at one x as the middle one in a band.
    triples = np.column_stack([law.lower, law.mean, law.upper])[drawn]

    run_of = _runs(times, targets, ends_overnight=isinstance(axis, OpeningHours))
    runs, sizes = np.unique(run_of, return_counts=True)
    longest_first = runs[np.argsort(-sizes, kind="stable")]
    banded = longest_first[: min((sizes > 1).sum(), MOST_BANDS)]
    alone = ~np.isin(run_of, banded)

    parts = [
        pd.DataFrame({"kind": "observed", "x": times[shown], "y": series.y[shown]}),
        pd.DataFrame({"kind": "predicted", "x": targets[alone], "y": law.mean[drawn[alone]]}),
    ]
    for run in banded:
        band = {"x": targets[run_of == run].repeat(3), "y": triples[run_of == run].ravel()}
        parts.append(pd.DataFrame({"kind": f"band {run}", **band}))

    def of(kind: str) -> dict[str, Any]:
        return {"table": "picture", "x": "x", "y": "y", "where": {"panel": number, "kind": kind}}

    named = {"name": "prediction", "labels": {"prediction": "prediction, 95% interval"}}
    marks = [Points(**of("observed"), name="observed"), Points(**of("predicted"), name="predicted")]
    marks += [Lines(**of(f"band {run}"), **named, markers=False) for run in banded]
    panel = Panel(
        marks=marks,
        title=literal(series.name),
        xlabel=axis.label,
        ylabel=y_label,
        xscale=axis.scale,
        xticks=axis.ticks(np.append(times[shown], targets)),
    )
    return Drawing(pd.concat(parts).assign(panel=number), [panel])


def _opening_hours(series: SeriesToPredict) -> OpeningHours | None:
    if series.calendar is None:
        return None
    return OpeningHours.of(series.origin + np.append(series.x, series.targets))


def _rows_near(times: Floats, targets: Floats) -> np.ndarray:
    """A forecast is shown with five times its length of past, and at least sixty rows."""
    length = max(np.ptp(targets), targets.max() - times[-1])
    reach = max(5 * length, 60 * np.ptp(times) / len(times))
    distances = np.abs(times - np.clip(times, targets.min(), targets.max()))
    return np.flatnonzero(distances <= reach)


def _runs(times: Floats, targets: Floats, ends_overnight: bool) -> np.ndarray:
    """A number for each sorted target's run, which ends at a known row or at a long rest."""
    is_after_a_rest = np.diff(targets, prepend=targets[0]) > 4 * np.ptp(targets) / len(targets)
    if ends_overnight:
        is_after_a_rest[1:] |= np.diff(np.floor(targets)) > 0
    return np.searchsorted(times, targets) + np.cumsum(is_after_a_rest)


def _maps(series: SeriesToPredict, law: Law, axes: list[Axis], y_label: str) -> Drawing:
    def points(kind: str, x: Floats, values: Floats) -> pd.DataFrame:
        rows = _some(np.arange(len(values)))
        across = axes[0].shown(x[rows, 0])
        up = axes[1].shown(x[rows, 1])
        return pd.DataFrame({"kind": kind, "x": across, "y": up, "value": values[rows]})

    rows = pd.concat(
        [
            points("observed", series.x, series.y),
            points("mean", series.targets, law.mean),
            points("deviation", series.targets, law.std),
        ]
    )

    def panel(kind: str) -> Panel:
        limits = (None, None) if kind == "deviation" else (series.y.min(), series.y.max())
        columns: dict[str, Any] = {"table": "picture", "x": "x", "y": "y", "value": "value"}
        return Panel(
            marks=[Map(**columns, where={"kind": kind}, label=y_label, limits=limits)],
            title=kind if kind == "observed" else f"predicted {kind}",
            xlabel=axes[0].label,
            ylabel=axes[1].label,
            xscale=axes[0].scale,
            yscale=axes[1].scale,
            xlim=_with_margins(rows["x"].to_numpy()),
            ylim=_with_margins(rows["y"].to_numpy()),
        )

    return Drawing(rows.assign(panel=0), [*map(panel, ("observed", "mean", "deviation"))])


def _with_margins(values: Floats) -> tuple[float, float]:
    margin = 0.03 * np.ptp(values)
    return values.min() - margin, values.max() + margin
