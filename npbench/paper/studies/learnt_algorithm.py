"""Which method do the trained networks of `learnt-depth` run?"""

from dataclasses import replace
from itertools import product
from typing import Annotated, Any

import numpy as np
import pandas as pd
from annotated_types import Interval
from jaxtyping import PRNGKeyArray

from npbench.config.params import Parameters, Steps
from npbench.figures import Figure, Lines, Panel, Scale
from npbench.gp import Floats
from npbench.paper.common.ladder import RUNGS
from npbench.paper.common.ladder_trainings import shipped, tasks_at, training
from npbench.paper.common.trainings import Training, seeds_of
from npbench.paper.studies import StudySeeds, TestTasks, depth_report, layer_probe, rules
from npbench.paper.studies.candidates import FAMILIES, SOLVERS, Imitator, SolverName
from npbench.paper.studies.estimates import Estimate, Measurements, Rows, where
from npbench.paper.studies.held_out import HeldOut
from npbench.progress import track
from npbench.result import Check, Result, Table, control, printed, worst

SAME = 0.9
"""The cosine from which two methods count as making the same errors."""
TWIN = "another_seed"
LABELS = {
    "richardson": "Richardson",
    "scaled_richardson": "Richardson, rows scaled",
    "chebyshev": "Chebyshev",
    "conjugate_gradients": "conjugate gradients",
    "preconditioned": "conjugate gradients on fixed features",
    "low_rank": "top eigenvectors",
    "neighbours": "the GP on a few neighbours",
    TWIN: "the network of another seed",
}
UNTRUSTED = "the probe misreads a network whose method is known"


class Params(Parameters):
    kappa: list[Annotated[float, Interval(ge=3, le=1e4)]]
    depth: Annotated[int, Interval(ge=3, le=6)]
    solvers: list[SolverName]  # pyright: ignore[reportInvalidTypeForm]
    seeds: StudySeeds
    steps: Steps
    imitation_steps: Steps
    tasks: TestTasks


def real(params: Params, kappa: float) -> list[list[Training]]:
    """By rung and seed. The seeds are those that come with npbench."""
    return [
        [training(rung, kappa, seed, params.steps).doubled() for seed in range(params.seeds)]
        for rung in RUNGS
    ]


def imitators(params: Params, kappa: float, key: PRNGKeyArray) -> list[list[Training]]:
    """By solver and seed."""

    def imitator(solver: str, seed: int) -> Training:
        like = training("tnp", kappa, seed, params.imitation_steps)
        settings = {name: value for name, value in like.settings.items() if "model." not in name}
        settings |= {"model.solver": solver, "model.layers": params.depth}
        model = f"{Imitator.__module__}:{Imitator.__name__}"
        return replace(like, model=model, settings=settings, called=solver)

    seeds = seeds_of(key, params.seeds)
    return [[imitator(solver, seed) for seed in seeds] for solver in params.solvers]


def trainings(params: Params, key: PRNGKeyArray) -> list[Training]:
    """Those that do not come with npbench."""
    needed = []
    for kappa in params.kappa:
        for seeds in [*imitators(params, kappa, key), *real(params, kappa)]:
            needed += [each for each in seeds if shipped(each) is None]
    return needed


def run(params: Params, key: PRNGKeyArray) -> Result:
    matches = []
    filters = []
    for kappa in params.kappa:
        tasks = HeldOut.of(tasks_at(kappa), params.tasks // 2 * 2)  # The probe takes halves.
        candidates = layer_probe.candidate_residuals(tasks)
        for seeds in track([*imitators(params, kappa, key), *real(params, kappa)], "Probing"):
            modules = [shipped(each) or each.module() for each in seeds]
            errors = [
                layer_probe.residuals(tasks, tasks.by_layer(module, params.depth))
                for module in modules
            ]
            for index, each in enumerate(seeds):
                labels = {"kappa": kappa, "network": each.series, "seed": each.seed}
                matches.append(match_rows(errors[index], errors[index - 1], candidates, labels))
                found = layer_probe.filters(modules[index], tasks, params.depth)
                filters.append(pd.DataFrame(found).assign(layer=_layers(params.depth), **labels))
    return conclude(params, {"matches": pd.concat(matches), "filters": pd.concat(filters)})


def match_rows(
    errors: Floats, of_twin: Floats, candidates: dict[str, Floats], labels: dict[str, Any]
) -> Rows:
    found = {name: layer_probe.match(errors, family) for name, family in candidates.items()}
    layers = _layers(len(errors))
    found[TWIN] = layer_probe.Match(layers, layer_probe.cosines(errors, of_twin)[:, 1])
    return pd.concat(
        pd.DataFrame({**labels, "series": name, "layer": layers, "size": sizes, "cosine": cosines})
        for name, (sizes, cosines) in found.items()
    )


def conclude(params: Params, measurements: Measurements) -> Result:
    matches = measurements["matches"]
    filters = measurements["filters"]
    checks = []
    for kappa in params.kappa:
        checks += judge(where(matches, kappa=kappa), where(filters, kappa=kappa), kappa, params)
    findings = [
        describe(where(matches, kappa=kappa), where(filters, kappa=kappa), kappa, rung)
        for kappa, rung in product(params.kappa, reversed(RUNGS))
    ]
    tables = [
        Table(
            "matches",
            "The cosine between a layer's errors and those of a method, at the size that suits it "
            "best: its steps, rank or neighbours. Imitators have their solvers' names.",
            matches,
            ["kappa", "network", "series", "layer", "seed"],
        ),
        Table(
            "filters",
            "The share of a layer's squared error that is a function of K's eigenvalue, and the "
            f"degree of that function, up to {layer_probe.MOST_DEGREE}.",
            filters,
            ["kappa", "network", "layer", "seed"],
        ),
    ]
    steps = min(params.steps, params.imitation_steps)
    return Result(
        rules.unless_brief(checks, steps),
        tables,
        [cosine_figure(params), filter_figure(params)],
        findings,
    )


def likeness(matches: Rows, network: str, family: str) -> Estimate:
    """The cosine with the part of the errors that another seed repeats, from the second layer on.

    If that part has the share r of the squared error, it is the plain cosine over √r.
    """

    def of_seed(rows: Rows) -> float:
        cosines = rows.loc[rows["layer"] > 1].groupby("series")["cosine"].mean()
        return cosines[family] / np.sqrt(max(cosines[TWIN], 1e-6))

    return Estimate.of(where(matches, network=network), of_seed)


def judge(matches: Rows, filters: Rows, kappa: float, params: Params) -> list[Check]:
    at = f"κ = {kappa:g}"
    claim = likeness(matches, "tnp", "chebyshev").check(
        printed, f"{at}: cosine with Chebyshev's iteration", ">=", SAME
    )

    leads = []
    for solver in params.solvers:
        own = likeness(matches, solver, SOLVERS[solver].family)
        for rival in FAMILIES.keys() - {SOLVERS[solver].family}:
            leads += own.minus(likeness(matches, solver, rival)).by_seed.values()
    name = f"{at}: imitators: least lead of their own method over another"
    controls = [control(name, worst(leads, min), ">=", 0, seeded=True)]

    for solver in (each for each in ("chebyshev", "squaring") if each in params.solvers):
        cosine = worst([*likeness(matches, solver, "chebyshev").by_seed.values()], min)
        controls.append(
            control(f"{at}: imitator of {solver}: cosine", cosine, ">=", SAME, seeded=True)
        )
        degrees = where(filters, network=solver, layer=params.depth)["degree"]
        miss = worst(abs(degrees / SOLVERS[solver].size(params.depth) - 1))
        name = f"{at}: imitator of {solver}: relative error of the last layer's degree"
        controls.append(control(name, miss, "<=", 0.25, seeded=True))
    controls = [check.or_inconclusive(UNTRUSTED) for check in controls]
    return [*rules.resting_on(controls, [claim]), *controls]


def describe(matches: Rows, filters: Rows, kappa: float, rung: str) -> str:
    scores = {family: likeness(matches, rung, family) for family in FAMILIES}
    best, second, *_ = sorted(scores, key=lambda family: -scores[family].mean)
    by_layer = where(filters, network=rung).groupby("layer")[["share", "degree"]].median()
    shares = ", ".join(f"{share:.0%}" for share in by_layer["share"])
    degrees = ", ".join(f"{degree:g}" for degree in by_layer["degree"])
    return (
        f"At κ = {kappa:g}, {depth_report.NAMES[rung]} is nearest to {LABELS[best]}, with a cosine "
        f"of {scores[best]}, and then to {LABELS[second]} with {scores[second].mean:.2f}. Layer by "
        f"layer, {shares} of its squared error is a function of the eigenvalue. That function has "
        f"the degrees {degrees}."
    )


def cosine_figure(params: Params) -> Figure:
    def panel(kappa: float) -> Panel:
        rows = {"kappa": kappa, "network": "tnp"}
        marks = [
            Lines(table="matches", x="layer", y="cosine", by="series", where=rows, labels=LABELS)
        ]
        ylabel = "cosine with the TNP's errors"
        return Panel(
            marks=marks, title=f"κ = {kappa:g}", xlabel="layer", ylabel=ylabel, ylim=(0, 1)
        )

    return Figure(
        name="algorithm",
        caption="How much the errors of the standard TNP resemble those of each method, at the "
        "size that suits them best. Bands span the seeds.",
        panels=[panel(kappa) for kappa in params.kappa],
    )


def filter_figure(params: Params) -> Figure:
    imitated = {"chebyshev": "imitator of Chebyshev", "squaring": "imitator of squaring"}
    shown = [*RUNGS, *(solver for solver in imitated if solver in params.solvers)]
    labels = depth_report.LABELS | imitated

    def panel(kappa: float, y: str, ylabel: str, yscale: Scale) -> Panel:
        rows = {"kappa": kappa, "network": shown}
        marks = [Lines(table="filters", x="layer", y=y, by="network", where=rows, labels=labels)]
        return Panel(
            marks=marks, title=f"κ = {kappa:g}", xlabel="layer", ylabel=ylabel, yscale=yscale
        )

    panels = []
    for kappa in params.kappa:
        panels.append(panel(kappa, "share", "share of the squared error", "linear"))
        panels.append(panel(kappa, "degree", "degree", "log2"))
    return Figure(
        name="filters",
        caption="Left: how much of a network's squared error is a function of K's eigenvalue. "
        f"Right: its degree, up to {layer_probe.MOST_DEGREE}. Bands span the seeds.",
        panels=panels,
        columns=2,
    )


def _layers(depth: int) -> list[int]:
    return list(range(1, depth + 1))
