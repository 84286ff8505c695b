"""Does a trained TNP's error follow √κ, log κ or neither?"""

from dataclasses import replace
from itertools import product
from typing import Annotated

import numpy as np
import pandas as pd
from annotated_types import Interval
from jaxtyping import PRNGKeyArray

from npbench.config.params import Parameters, Steps
from npbench.figures import Figure, Lines, Panel
from npbench.paper.studies.depth_baselines import baselines
from npbench.paper.studies.estimates import (
    INTERVALS,
    Compared,
    Estimate,
    Rows,
    StudySeeds,
    TestTasks,
    convergence,
    exponent,
    longest,
    slope,
    survives_doubling,
    unless_brief,
    where,
)
from npbench.paper.studies.held_out import MEASURES, scored
from npbench.paper.studies.networks import DIM, tnp, tnp_settings
from npbench.paper.studies.trainings import Training, seeds_of
from npbench.result import Check, Result, Table, control, printed, worst

POINT = ["series", "kappa", "depth", "dim", "inputs"]
SAMPLED = "sampled-tnp"
ROOT = 0.5
"""The exponent of the √κ law."""


class Params(Parameters):
    kappa: Annotated[list[Annotated[float, Interval(ge=3, le=1e4)]], Compared]
    depths: Annotated[list[Annotated[int, Interval(ge=1, le=64)]], Compared]
    seeds: StudySeeds
    steps: Steps
    squaring_steps: Annotated[int, Interval(ge=0, le=10_000_000)]
    tasks: TestTasks


def trainings(params: Params, key: PRNGKeyArray) -> list[Training]:
    kappas, depths, steps = params.kappa, params.depths, params.steps
    seeds, corners = seeds_of(key, params.seeds), [(0, -1), (-1, -1), (-1, 0)]
    usual = [tnp(k, depth, s, steps) for depth, k, s in product(depths, kappas, seeds)]
    return [
        *usual,
        *(tnp(k, 1, s, steps, inputs="grid") for k, s in product(kappas, seeds)),
        *(tnp(kappas[-1], 1, s, steps, inputs="grid").doubled() for s in seeds),
        *(on_samples(tnp(k, depths[-1], s), steps) for k, s in product(kappas, seeds)),
        *(tnp(kappas[-1], widened(params), s, steps, 2 * DIM) for s in seeds),
        *(tnp(kappas[i], depths[j], s, steps).doubled() for (i, j), s in product(corners, seeds)),
        *(squaring(training, params.squaring_steps) for training in usual if params.squaring_steps),
    ]


def widened(params: Params) -> int:
    """The depth whose width is doubled, to be held against the next depth."""
    return params.depths[len(params.depths) // 2 - 1]


def on_samples(like: Training, steps: int) -> Training:
    """As people train: on drawn labels. Its batches are twice as large, so it sees more tasks."""
    settings = tnp_settings(like.labels["depth"], 2 * steps // 3 or 1)
    return replace(like, settings=settings, called=SAMPLED)


def squaring(like: Training, steps: int) -> Training:
    settings = {
        "model.layers": like.labels["depth"],
        "training.learning_rate": 0.01,
        "training.steps": steps,
    }
    return replace(like, model="squaring-np", settings=settings)


def run(params: Params, key: PRNGKeyArray) -> Result:
    rows = scored(trainings(params, key), params.tasks)
    sources = [tnp(kappa, 1, 0).tasks for kappa in params.kappa]
    classical = pd.concat([baselines(each, params.depths, params.tasks) for each in sources])
    main = where(rows, series="tnp", dim=DIM, inputs="uniform")
    usual = where(main, effort=1)
    law, longer = Estimate.of(usual, depth_law), Estimate.of(longest(main, POINT), depth_law)
    growth = {
        depth: Estimate.of(part, lambda rows: exponent(rows["measured_kappa"], rows["error"]))
        for depth, part in usual.groupby("depth")
    }
    gains = {kappa: Estimate.of(part, gain) for kappa, part in usual.groupby("kappa")}
    fits = law.rows(quantity="exponent of the layers for each factor e")
    for kappa, estimate in gains.items():
        fits += estimate.rows(quantity=f"fall of ln error a layer at κ = {kappa:g}")
    for depth, estimate in growth.items():
        fits += estimate.rows(quantity=f"exponent of the error at depth {depth}")

    by_series = classical.assign(measured_kappa=classical["kappa"]).groupby("series")
    laws_of = {series: depth_law(part) for series, part in by_series}
    on_grid, width = controls(where(rows, series="tnp", effort=1), params)
    checks = [
        law.check(printed, "exponent in κ of the layers for each factor e", ">=", ROOT).unless(
            on_grid.outcome != "pass", "the errors may be those of the training, not of the depth"
        ),
        *against_floor(usual, classical, params, "error"),
        *against_floor(where(rows, series=SAMPLED), classical, params, "error on sampled labels"),
        control("the same exponent for Chebyshev", laws_of["chebyshev"], ">=", 0.8 * ROOT),
        on_grid,
        width,
        survives_doubling("the exponent", law, longer, ROOT - law.mean),
    ]
    logarithmic = exponent(params.kappa, np.log(params.kappa))
    laws = {"√κ": ROOT, "log κ": logarithmic}
    allowed = [name for name, value in laws.items() if law.allows(value)]
    falls = ", ".join(f"{np.exp(e.mean):.2f} at κ = {kappa:g}" for kappa, e in gains.items())
    findings = [
        f"The layers that divide a TNP's error by e grow as κ to the power {law}, or {longer} with "
        f"the longer trainings. √κ predicts {ROOT} and log κ {logarithmic:.2f}, so the first "
        f"interval allows {' and '.join(allowed) or 'neither'}.",
        f"On these tasks and depths the same fit gives {laws_of['chebyshev']:.2f} for Chebyshev's "
        f"iteration, {laws_of['conjugate_gradients']:.2f} for conjugate gradients and "
        f"{laws_of['floor']:.2f} for the best polynomial, so an exponent below {ROOT} does not by "
        "itself put a network outside the polynomial class.",
        f"A layer divides the error by {falls}.",
        f"At depth {params.depths[-1]} the error itself grows as κ to the power "
        f"{growth[params.depths[-1]]}.",
        convergence(
            where(rows, series="tnp", dim=DIM),
            ["kappa", "depth", "inputs"],
            "error",
            "κ = {:g} at depth {} on {} inputs".format,
        ),
    ]
    about = "Methods that are not trained, on the same tasks. floor is the best polynomial."
    tables = [
        Table("trained", MEASURES, rows, [*POINT, "effort", "seed"]),
        Table("baselines", about, classical, ["series", "kappa", "depth"], 1e-6),
        Table("fits", f"The TNPs' fits: {INTERVALS}", pd.DataFrame(fits), ["quantity", "seed"]),
    ]
    return Result(unless_brief(checks, params.steps), tables, [figure(params)], findings)


def gain(rows: Rows) -> float:
    """How far the logarithm of the error falls with each layer."""
    return -slope(rows["depth"], np.log(rows["error"]))


def depth_law(rows: Rows) -> float:
    """The exponent in κ of 1/`gain`. A gain below a thousandth counts as that."""
    parts = [part for _, part in rows.groupby("kappa")]
    kappas = [part["measured_kappa"].median() for part in parts]
    return exponent(kappas, [1 / max(gain(part), 1e-3) for part in parts])


def against_floor(usual: Rows, classical: Rows, params: Params, error: str) -> list[Check]:
    """Poor training could only lift these ratios, so one below 1 needs no convergence."""
    checks, depth = [], params.depths[-1]
    for kappa in params.kappa:
        floor = where(classical, series="floor", kappa=kappa, depth=depth)["error"].item()
        deepest = where(usual, kappa=kappa, depth=depth)
        ratio = Estimate.of(deepest, lambda rows, floor=floor: rows["error"].item() / floor)
        name = f"κ = {kappa:g}: {error} / the best polynomial's, at depth {depth}"
        checks.append(ratio.check(printed, name, ">=", 1))
    return checks


def controls(rows: Rows, params: Params) -> list[Check]:
    hardest, depth = where(rows, kappa=params.kappa[-1]), widened(params)
    deeper = params.depths[params.depths.index(depth) + 1]

    def errors(depth: int, dim: int = DIM, inputs: str = "uniform") -> np.ndarray:
        return where(hardest, depth=depth, dim=dim, inputs=inputs)["error"].to_numpy()

    on_grid = worst(errors(1, inputs="grid") / errors(params.depths[0]))
    width = worst(errors(depth, 2 * DIM) / errors(deeper), min)
    return [
        control(
            "one layer on a grid, where it suffices: error / that on uniform inputs",
            on_grid,
            "<=",
            1 / 3,
            seeded=True,
        ).or_inconclusive("the training falls short of what the network can represent"),
        control(
            f"twice the width at depth {depth}: error / that of depth {deeper}",
            width,
            ">=",
            1,
            seeded=True,
        ),
    ]


def figure(params: Params) -> Figure:
    labels = {
        "tnp": "trained TNP",
        SAMPLED: "TNP on sampled labels",
        "squaring-np": "trained squaring-np",
        "floor": "best polynomial in $K$",
        "smoother": "tuned kernel smoother",
        "conjugate_gradients": "conjugate gradients",
    }

    def panel(kappa: float) -> Panel:
        def lines(table: str, **chosen: float | str) -> Lines:
            rows = {"kappa": kappa, **chosen}
            return Lines(table=table, x="depth", y="error", by="series", where=rows, labels=labels)

        return Panel(
            marks=[lines("trained", dim=DIM, inputs="uniform", effort=1), lines("baselines")],
            title=f"κ = {kappa:g}",
            xlabel="layers, or products with $K$",
            ylabel="error in the mean / GP's deviation",
            yscale="log",
        )

    return Figure(
        name="depth",
        caption="The distance to the GP mean by depth. The solvers and the polynomial are told the "
        "kernel, and the networks learn it from the tasks. Bands span the seeds.",
        panels=[panel(kappa) for kappa in params.kappa],
    )
