"""The table, the figure and the findings that Theorem 15 gives for practical TNPs.

`rows` are those of `practical_rows`. `steps` is None for the TNPs that come with npbench.
"""

import numpy as np
import pandas as pd

from npbench.figures import Figure, Lines, Panel, Rule
from npbench.paper.common.ladder_trainings import LEAST_NOISE, STEPS
from npbench.paper.tnp.depth_errors import KEYS
from npbench.paper.tnp.practical import Source
from npbench.result import Table, worst

LABELS = {
    "floor": "best polynomial in $K$",
    "conjugate_gradients": "conjugate gradients",
    "tnp": "trained TNP",
}


def practical_table(rows: pd.DataFrame, tasks: str) -> Table:
    about = f"RMS distance to the GP mean over its RMS, on held-out {tasks}."
    return Table("practical", about, rows, KEYS)


def practical_figure(rows: pd.DataFrame, tasks: str, steps: int | None) -> Figure:
    if steps is None:
        training = f"The TNPs are those of the study learnt-depth, after {2 * STEPS:,} steps."
    else:
        training = f"The TNPs' {steps:,} steps are too few to show a limit of a TNP."
    return Figure(
        name="practical",
        caption=f"TNPs with MLPs and learned attention on {tasks}, beside classical "
        f"methods that are told the kernel. {training} Bands span the seeds.",
        panels=[_panel(rows, float(kappa)) for kappa in rows["kappa"].unique()],
    )


def practical_findings(rows: pd.DataFrame, sources: list[Source], steps: int | None) -> list[str]:
    findings = []
    for source in sources:
        at_kappa = rows.loc[rows["kappa"] == source.kappa]
        findings.append(
            f"At κ = {source.kappa:g}, practical TNPs miss the GP mean by a relative "
            f"{_medians_by_depth(at_kappa, 'tnp')} (medians over seeds). The best polynomial in K "
            f"with as many products misses it by {_medians_by_depth(at_kappa, 'floor')}."
        )
        if source.tasks.noise <= LEAST_NOISE:
            findings.append(f"Most practical tasks stay below κ = {source.kappa:g} without noise.")

    if steps is None:
        findings.append(
            "Those TNPs come with npbench. `npbench study learnt-depth` trained them, and measures "
            "how their depth grows with κ. --practical-steps N trains new ones."
        )
    else:
        findings.append(
            f"Those TNPs had only {steps:,} steps and no control, so they show no limit."
        )
    return findings


def _panel(rows: pd.DataFrame, kappa: float) -> Panel:
    at_kappa = rows.loc[rows["kappa"] == kappa]
    return Panel(
        marks=[
            Lines(
                table="practical",
                x="depth",
                y="relative_error",
                by="series",
                where={"kappa": kappa, "series": list(LABELS)},
                labels=LABELS,
            ),
            Rule(y=_smoother_error(at_kappa), label="tuned kernel smoother"),
        ],
        title=f"κ = {kappa:g}",
        xlabel="layers, or products with the kernel",
        ylabel="relative RMS error to the GP mean",
        yscale="log",
    )


def _medians_by_depth(rows: pd.DataFrame, series: str) -> str:
    by_depth = rows.loc[rows["series"] == series].groupby("depth")["relative_error"]
    return ", ".join(f"{np.median(errors):.2g} at depth {depth}" for depth, errors in by_depth)


def _smoother_error(rows: pd.DataFrame) -> float:
    return worst(rows.loc[rows["series"] == "smoother", "relative_error"])
