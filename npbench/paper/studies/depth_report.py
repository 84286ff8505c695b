"""The tables, figures and findings of `learnt-depth`."""

import math
from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import pandas as pd

from npbench.figures import Figure, Lines, Panel, Rule
from npbench.paper.common.ladder import RUNGS
from npbench.paper.studies.depth_baselines import NEIGHBOURS, RANK, SHORTCUTS
from npbench.paper.studies.depth_laws import LAWS, growth, needed, unseen_error
from npbench.paper.studies.estimates import INTERVALS, Estimate, Rows, where
from npbench.paper.studies.held_out import YARDSTICKS
from npbench.result import Table

LABELS = {
    "tnp": "standard TNP, trained",
    "attention": "+ attention on the tokens, trained",
    "polynomial": "polynomial class, trained",
    "floor": "best polynomial in $K$",
    "conjugate_gradients": "conjugate gradients",
    "low_rank": f"top {RANK} eigenvectors",
    "neighbours": f"{NEIGHBOURS} neighbours",
}
NAMES = {
    "polynomial": "the trained polynomial class",
    "attention": "the same with attention on the tokens",
    "tnp": "the standard TNP",
}
_ERRORS = (
    "error is the RMS distance from the GP mean in units of the GP's deviation without noise, and "
    "relative_error that distance over the RMS of the GP mean."
)


class Measured(NamedTuple):
    """The errors by depth, and the layers that are needed for the `errors`, by yardstick."""

    trained: Rows
    classical: Rows
    needs: Rows
    solver_needs: Rows
    errors: Mapping[str, float]

    @classmethod
    def of(cls, trained: Rows, classical: Rows, errors: Mapping[str, float]) -> "Measured":
        needs = needed(trained.loc[trained["series"].isin(RUNGS)], ["effort", "seed"], errors)
        solver_needs = needed(classical.loc[~classical["series"].isin(SHORTCUTS)], [], errors)
        return cls(trained, classical, needs, solver_needs, errors)

    def needs_of(self, rung: str, measure: str) -> Rows:
        return where(self.needs, series=rung, measure=measure, effort=2)

    def exponent(self, rung: str, measure: str) -> Estimate:
        return Estimate.of(self.needs_of(rung, measure), growth)

    def misfit(self, rung: str, measure: str, law: str) -> Estimate:
        return Estimate.of(self.needs_of(rung, measure), partial(unseen_error, LAWS[law]))


def tables(study: Measured) -> list[Table]:
    laws = []
    for rung, measure in product(RUNGS, study.errors):
        labels = {"series": rung, "measure": measure}
        laws += study.exponent(rung, measure).rows(**labels, quantity="exponent")
        for law in LAWS:
            laws += study.misfit(rung, measure, law).rows(**labels, quantity=law)
    formulas = ", ".join(f"{name} is {law.formula}" for name, law in LAWS.items())
    needs = pd.concat([study.needs, study.solver_needs.assign(effort=2)])
    return [
        Table(
            "trained",
            f"{_ERRORS} effort multiplies the training steps.",
            study.trained,
            ["series", "kappa", "effort", "depth", "seed"],
        ),
        Table(
            "baselines",
            "Methods that are told the kernel, on the same tasks. floor is the best polynomial.",
            study.classical,
            ["series", "kappa", "depth"],
            resolution=1e-3,  # Conjugate gradients amplify rounding errors.
        ),
        Table(
            "needed",
            "The layers that each method needs for the given error, interpolated between two.",
            needs.astype({"seed": "Int64"}),
            ["series", "kappa", "measure", "effort", "seed"],
            resolution=1e-2,
        ),
        Table(
            "laws",
            "The exponent of κ in those layers, and each law's RMS relative error at a κ that it "
            f"was not fitted to: {formulas}. {INTERVALS}",
            pd.DataFrame(laws),
            ["series", "measure", "quantity", "seed"],
        ),
    ]


def findings(study: Measured) -> list[str]:
    """Those at half the error decide nothing. They show how much the answer depends on it."""
    halved = Measured.of(study.trained, study.classical, {"error": study.errors["error"] / 2})
    found = []
    for each in (study, halved):
        for measure in each.errors:
            found += [_describe_needs(each, measure), _describe_laws(each, measure)]
    return [*found, _describe_tying(study)]


def _describe_needs(study: Measured, measure: str) -> str:
    floor = where(study.solver_needs, series="floor", measure=measure)

    def from_first_to_last(needs: Rows) -> str:
        layers = needs.groupby("kappa")["layers"].mean(skipna=False)
        ends = layers.iloc[[0, -1]]
        return " to ".join("more than it has" if math.isnan(end) else f"{end:.1f}" for end in ends)

    def clause(name: str, needs: Rows, exponent: str) -> str:
        law = "" if needs["layers"].hasnans else f", with the exponent {exponent}"
        return f"{name} needs {from_first_to_last(needs)}{law}"

    clauses = [clause("the best polynomial", floor, f"{growth(floor):.2f}")]
    for rung, name in NAMES.items():
        clauses.append(
            clause(name, study.needs_of(rung, measure), str(study.exponent(rung, measure)))
        )
    return (
        f"The layers that bring the {YARDSTICKS[measure]} down to {study.errors[measure]:g}, from "
        f"κ = {floor['kappa'].min():g} to {floor['kappa'].max():g}: {'; '.join(clauses)}."
    )


def _describe_laws(study: Measured, measure: str) -> str:
    misfits = {law: study.misfit("tnp", measure, law) for law in LAWS}
    if any(math.isnan(misfit.mean) for misfit in misfits.values()):
        return (
            "No law is chosen: that takes three values of κ, at which every TNP reaches the error."
        )
    best, *rivals = sorted(LAWS, key=lambda law: misfits[law].mean)
    is_clear = all(misfits[rival].minus(misfits[best]).interval.low > 0 for rival in rivals)
    listed = ", ".join(f"{LAWS[law].formula} by {misfits[law].mean:.1%}" for law in (best, *rivals))
    choice = "The first leads by its whole 95% interval" if is_clear else "None is clearly best"
    return (
        f"At a κ that they were not fitted to, the laws miss that depth of the TNP: {listed}. "
        f"{choice}."
    )


def _describe_tying(study: Measured) -> str:
    untied = where(study.trained, series="untied")
    point = untied.iloc[0][["kappa", "depth", "effort"]]
    tied = where(study.trained, series="tnp", **point)
    errors = [Estimate.of(rows, lambda row: row["error"].item()) for rows in (tied, untied)]
    return (
        f"At κ = {point['kappa']:g} and {point['depth']} layers, the TNP's error is {errors[0]} GP "
        f"deviations. With weights of its own in each layer, and one read-out, it is {errors[1]}."
    )


def figures(study: Measured) -> list[Figure]:
    kappas = sorted(study.trained["kappa"].unique().tolist())
    conditions = (
        "The classical methods and the two lower rungs are told the kernel, and the standard TNP "
        "learns it. Bands span the seeds."
    )
    depth = Figure(
        name="depth",
        caption="Left: the distance from the GP mean after each layer, at the largest κ. Middle "
        f"and right: the layers that a given error takes, in each yardstick. {conditions}",
        panels=[
            _errors_panel(kappas[-1], study.errors["error"]),
            *(_needs_panel(measure, error) for measure, error in study.errors.items()),
        ],
    )
    errors = Figure(
        name="errors",
        caption=f"The distance from the GP mean after each layer, at each κ. {conditions}",
        panels=[_errors_panel(kappa, study.errors["error"]) for kappa in kappas],
    )
    return [depth, errors]


def _errors_panel(kappa: float, error: float) -> Panel:
    axes: dict[str, Any] = {"x": "depth", "y": "error", "by": "series", "labels": LABELS}
    networks = {"kappa": kappa, "effort": 2, "series": list(RUNGS)}
    return Panel(
        marks=[
            Lines(table="trained", where=networks, **axes),
            Lines(table="baselines", where={"kappa": kappa}, markers=False, **axes),
            Rule(y=error, label="the error to reach"),
        ],
        title=f"κ = {kappa:g}",
        xlabel="layers, or products with the kernel",
        ylabel="error in the mean / GP's deviation",
        xscale="log2",
        yscale="log",
        ylim=(error / 10, 10),
    )


def _needs_panel(measure: str, error: float) -> Panel:
    axes: dict[str, Any] = {"table": "needed", "x": "kappa", "y": "layers", "by": "series"}
    networks: dict[str, Any] = {"measure": measure, "effort": 2, "series": list(RUNGS)}
    solvers: dict[str, Any] = {**networks, "series": ["floor", "conjugate_gradients"]}
    return Panel(
        marks=[
            Lines(where=networks, labels=LABELS, **axes),
            Lines(where=solvers, labels=LABELS, markers=False, **axes),
        ],
        title=f"{YARDSTICKS[measure]} ≤ {error:g}",
        xlabel="condition number κ",
        ylabel="layers needed",
        xscale="log",
        yscale="log2",
    )
