"""The tables and figures of `advise`."""

from typing import Any

import numpy as np
import pandas as pd

from npbench.figures import Bars, Figure, Lines, Panel, Points, Rule, literal
from npbench.gp import Floats
from npbench.gp.regression import condition
from npbench.result import Table
from npbench.tabular.advice.recommend import PREDICT
from npbench.tabular.advice.sizes import Sizes
from npbench.tabular.advice.windows import SampledTasks
from npbench.tabular.axes import Axis
from npbench.tabular.fitted.fit import Fit
from npbench.tabular.reading.dataset import Dataset

MOST_POINTS = 2500


def fit_and_sizes(
    data: Dataset, fit: Fit, tasks: SampledTasks, sizes: Sizes, tolerance: float
) -> tuple[list[Table], list[Figure]]:
    tables = [
        Table("kernels", "Each kernel's fit, in standard units.", fit.candidates, ["kernel"]),
        Table(
            "fit",
            "A sample of the data, and one task with the GP's mean and ±2σ. x is the first input.",
            _fit_rows(data, fit, tasks),
            ["series", "point"],
        ),
        Table(
            "sizes",
            "The relative error that each size leaves.",
            _size_rows(sizes, fit, tolerance),
            ["series", "size"],
        ),
    ]
    return tables, [_fit_figure(data), _size_figure(tolerance, data.dated[0])]


def _axis(data: Dataset) -> Axis:
    return Axis.of(data.x_names[0], data.x[:, 0], data.dated[0])


def _fit_rows(data: Dataset, fit: Fit, tasks: SampledTasks) -> pd.DataFrame:
    """The task that is shown is the first."""
    context, targets = np.split(tasks.rows[0], [tasks.n])
    gp = condition(
        tasks.context_covariance(fit.noise)[0],
        tasks.cross_covariance[0],
        fit.labels(data.x[context], data.y[context]),
    )
    variance = gp.variance(np.diag(tasks.target_covariance[0])) + fit.noise
    mean = fit.mean(data.x[targets]) + fit.scaling.y_unit * gp.mean()
    std = fit.scaling.y_unit * np.sqrt(np.maximum(variance, 0))
    band = np.concatenate([mean - 2 * std, mean, mean + 2 * std])

    sample = np.unique(np.linspace(0, len(data.y) - 1, MOST_POINTS).astype(int))
    x = _axis(data).shown(data.x[:, 0])
    series = {
        "data": (x[sample], data.y[sample]),
        "targets": (x[targets], data.y[targets]),
        "context": (x[context], data.y[context]),
        "gp": (np.tile(x[targets], 3), band),
    }
    return _stacked(series, "x", "y").reset_index(names="point")


def _size_rows(sizes: Sizes, fit: Fit, tolerance: float) -> pd.DataFrame:
    depths = np.unique(np.linspace(0, sizes.sufficient_depth(tolerance / 10), 100).round())
    radii = np.unique(np.linspace(0, sizes.radii[-1], 200))
    field_errors = sizes.field_errors[np.searchsorted(sizes.radii, radii, side="right") - 1]
    series = {
        "summary": (np.arange(len(sizes.summary_errors)), sizes.summary_errors),
        "latent": (np.arange(len(sizes.latent_errors)), sizes.latent_errors),
        "floor": (depths, sizes.floor_error(depths)),
        "chebyshev": (depths, sizes.chebyshev_error(depths)),
        "convcnp": (radii * fit.scaling.x_unit[0], field_errors),
    }
    rows = _stacked(series, "size", "error")
    # Each curve ends at its first point below the figure.
    before = rows.groupby("series")["error"].shift(fill_value=1)
    return rows.loc[before.to_numpy() > tolerance / 10]


def _stacked(series: dict[str, tuple[Any, Floats]], x: str, y: str) -> pd.DataFrame:
    return pd.concat(pd.DataFrame({"series": name, x: a, y: b}) for name, (a, b) in series.items())


def _fit_figure(data: Dataset) -> Figure:
    axis = _axis(data)
    axes: dict[str, Any] = {"xlabel": axis.label, "xscale": axis.scale}
    axes["ylabel"] = literal(data.y_name)

    def points(name: str) -> Points:
        return Points(table="fit", x="x", y="y", where={"series": name}, name=name)

    def line(name: str, label: str) -> Lines:
        where: dict[str, Any] = {"series": name}
        return Lines(
            table="fit", x="x", y="y", where=where, name=name, labels={name: label}, markers=False
        )

    if data.x.shape[1] > 1:
        panel = Panel(marks=[points("data")], **axes)
        return Figure(name="fit", caption="The data against its first input.", panels=[panel])
    task = [points("targets"), points("context"), line("gp", "GP mean ± 2σ")]
    return Figure(
        name="fit",
        caption="Left: the data. Right: one of the tasks that the sizes are measured on, with the "
        "fitted GP's prediction from its context.",
        panels=[
            Panel(marks=[line("data", "data")], **axes),
            Panel(marks=list(task), **axes),
        ],
    )


def _size_figure(tolerance: float, dated: bool) -> Figure:
    def panel(xlabel: str, **labels: str) -> Panel:
        where: dict[str, Any] = {"series": list(labels)}
        curves = Lines(
            table="sizes",
            x="size",
            y="error",
            where=where,
            by="series",
            labels=labels,
            markers=False,
        )
        return Panel(
            marks=[curves, Rule(y=tolerance, label="tolerance")],
            xlabel=xlabel,
            ylabel="relative error",
            yscale="log",
            ylim=(tolerance / 10, 2),
        )

    return Figure(
        name="sizes",
        caption="The error that each size leaves on the sampled tasks, under the fitted GP.",
        panels=[
            panel("dimension", summary="CNP summary", latent="latent variable"),
            panel("TNP depth", floor="polynomial floor", chebyshev="Chebyshev bound"),
            panel("receptive field" + (" (days)" if dated else ""), convcnp="best local model"),
        ],
    )


def verification_summary(scores: pd.DataFrame, recommendation: str) -> dict[str, Any]:
    """Medians over seeds. The advice stands unless a rival's worst seed beats its best."""
    summary = {
        str(name): {
            "loglik": float(np.median(rows["loglik"])),
            "loglik_range": [float(min(rows["loglik"])), float(max(rows["loglik"]))],
            "rmse": float(np.median(rows["rmse"])),
        }
        for name, rows in scores.groupby("model", sort=False)
    }
    networks = [name for name in summary if name not in ("gp", PREDICT)]
    best = max(networks, key=lambda name: summary[name]["loglik"])
    supported = max(summary[recommendation]["loglik_range"]) >= min(summary[best]["loglik_range"])
    beats_predict = min(summary[best]["loglik_range"]) > summary[PREDICT]["loglik"]
    return {
        "scores": summary,
        "best": best,
        "supports_advice": supported,
        "beats_predict": beats_predict,
    }


def scores_table(scores: pd.DataFrame) -> Table:
    about = "Log-likelihood per point, its lead over the GP's, and RMSE on the test rows."
    lead = scores["loglik"] - scores.loc[scores["model"] == "gp", "loglik"].item()
    return Table("verification", about, scores.assign(lead=lead), ["model", "seed"])


SCORES = Figure(
    name="verification",
    caption="Models trained on the file, and scored on its test rows: the median and "
    "the range of their seeds.",
    panels=[
        Panel(
            marks=[Bars(table="verification", x="model", y=score, by="model")],
            xlabel="",
            ylabel=label,
        )
        for score, label in (("lead", "log-likelihood minus the GP's"), ("rmse", "RMSE"))
    ],
)
