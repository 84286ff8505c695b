"""What do irregular inputs cost a ConvCNP, at the same κ?"""

from itertools import product
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from annotated_types import Interval
from jaxtyping import PRNGKeyArray

from npbench.config.params import Parameters, Steps
from npbench.figures import Bars, Figure, Panel
from npbench.paper.common.trainings import Training, rbf_tasks, seeds_of
from npbench.paper.studies import Compared, StudySeeds, TestTasks, doubling, rules
from npbench.paper.studies.estimates import (
    INTERVALS,
    Estimate,
    Measurements,
    Rows,
    exponent,
    where,
)
from npbench.paper.studies.held_out import MEASURES, YARDSTICKS, scored
from npbench.paper.studies.standard_tnps import EXPECTED, tnp_settings
from npbench.result import Check, Result, Table, control, printed, worst

POINT = ["series", "inputs", "resolution"]
"""The columns that tell one setting from another."""
CONTEXT = 17
"""Four to a unit, so that on the grid every context point is a node at every resolution."""
CONVCNP_LAYERS = 8
TNP_LAYERS = 4
NO_GRID = 0
"""The resolution that stands for the TNP."""
NEARLY_REGULAR = "jittered"
"""It decides nothing, as the paper recommends the ConvCNP for approximately regular grids."""
NEGLIGIBLE = 0.01
"""An excess KL, in nats for each target, that counts as the GP's own prediction."""


class Params(Parameters):
    inputs: list[Literal["jittered", "uniform", "clustered"]]
    resolutions: Annotated[list[Annotated[int, Interval(ge=4, le=64)]], Compared]
    kappa: Annotated[float, Interval(ge=3, le=1e4)]
    seeds: StudySeeds
    steps: Steps
    tasks: TestTasks


def trainings(params: Params, key: PRNGKeyArray) -> list[Training]:
    def every_seed(resolution: int, inputs: str) -> list[Training]:
        return [training(params, resolution, inputs, seed) for seed in seeds_of(key, params.seeds)]

    usual = []
    for resolution, inputs in product([*params.resolutions, NO_GRID], ["grid", *params.inputs]):
        usual += every_seed(resolution, inputs)
    finest = params.resolutions[-1]
    repeated = [
        *every_seed(finest, "grid"),
        *every_seed(finest, hardest(params)),
        *every_seed(NO_GRID, hardest(params)),
    ]
    return usual + [each.doubled() for each in repeated]


def training(params: Params, resolution: int, inputs: str, seed: int) -> Training:
    tasks = rbf_tasks(kappa=params.kappa, context=CONTEXT, targets=32, inputs=inputs)
    labels = {"inputs": inputs, "resolution": resolution}
    if resolution == NO_GRID:
        settings = tnp_settings(TNP_LAYERS, params.steps) | EXPECTED
        return Training(labels, "tnp", tasks, settings, seed)
    settings = EXPECTED | {
        "model.points_per_unit": resolution,
        "model.support": 2 * round(resolution / 4) + 1,  # The same reach at every resolution.
        "model.layers": CONVCNP_LAYERS,
        "model.channels": 24,
        "model.follow_context": False,
        "model.activation": "silu",
        "training.learning_rate": 0.004,
        "training.steps": params.steps,
    }
    return Training(labels, "convcnp", tasks, settings, seed)


def hardest(params: Params) -> str:
    """The layout on which convergence is judged."""
    return "uniform" if "uniform" in params.inputs else params.inputs[-1]


def run(params: Params, key: PRNGKeyArray) -> Result:
    return conclude(params, {"trained": scored(trainings(params, key), params.tasks)})


def conclude(params: Params, measurements: Measurements) -> Result:
    rows = measurements["trained"]
    rows = rows.assign(network=rows["resolution"].map(network_name))
    usual = where(rows, effort=1)
    finest = params.resolutions[-1]
    fits = []
    findings = []
    for inputs in params.inputs:
        fits += fit_rows(usual, inputs, finest)
        findings.append(describe(usual, inputs, finest))
    findings.append(doubling.describe(rows, POINT, "excess_kl", point_name, "excess KL"))
    about = f"{MEASURES} resolution is the grid's nodes to a unit, and 0 for the TNP."
    tables = [
        Table("trained", about, rows, [*POINT, "effort", "seed"]),
        Table("fits", INTERVALS, pd.DataFrame(fits), ["inputs", "quantity", "seed"]),
    ]
    checks = rules.unless_brief(judge(rows, params), params.steps)
    return Result(checks, tables, [FIGURE], findings)


def log2_of(rows: Rows, inputs: str, resolution: int, measure: str) -> Estimate:
    chosen = where(rows, inputs=inputs, resolution=resolution)
    return Estimate.of(chosen, lambda row: np.log2(row[measure].item()))


def against_tnp(rows: Rows, inputs: str, resolution: int, measure: str = "excess_kl") -> Estimate:
    """log₂ of the ConvCNP's measure over the TNP's."""
    tnp = log2_of(rows, inputs, NO_GRID, measure)
    return log2_of(rows, inputs, resolution, measure).minus(tnp)


def against_grid(rows: Rows, inputs: str, resolution: int) -> Estimate:
    """log₂ of the ConvCNP's excess KL over its excess KL on a grid."""
    on_grid = log2_of(rows, "grid", resolution, "excess_kl")
    return log2_of(rows, inputs, resolution, "excess_kl").minus(on_grid)


def fit_rows(usual: Rows, inputs: str, finest: int) -> list[dict[str, Any]]:
    convcnps = where(usual, series="convcnp", inputs=inputs)
    refining = Estimate.of(convcnps, lambda rows: exponent(rows["resolution"], rows["excess_kl"]))
    estimates = {
        "log2 of KL / KL on the grid": against_grid(usual, inputs, finest),
        "exponent of KL in the resolution": refining,
    }
    for measure in YARDSTICKS:
        estimates[f"log2 of {measure} / the TNP's"] = against_tnp(usual, inputs, finest, measure)
    rows = []
    for quantity, estimate in estimates.items():
        rows += estimate.rows(inputs=inputs, quantity=quantity)
    return rows


def judge(rows: Rows, params: Params) -> list[Check]:
    usual = where(rows, effort=1)
    finest = params.resolutions[-1]
    claims = []
    for inputs in params.inputs:
        if inputs == NEARLY_REGULAR:
            continue
        behind = [
            against_tnp(usual, inputs, finest, name).check(
                printed, f"{inputs}, {label}: log₂ of the ConvCNP's / the TNP's", ">=", 0
            )
            for name, label in YARDSTICKS.items()
        ]
        claims += rules.in_every_yardstick(behind)
    on_grid = worst(where(usual, inputs="grid", resolution=finest)["excess_kl"])
    layout = hardest(params)
    effect = against_tnp(usual, layout, finest)
    longer = against_tnp(doubling.longest(rows, POINT), layout, finest)
    on_layout = where(rows, inputs=layout)
    controls = [
        control(
            "on the grid, where Theorem 22 holds: excess KL", on_grid, "<=", NEGLIGIBLE, seeded=True
        ).or_inconclusive(rules.UNDERTRAINED),
        doubling.converged(f"a KL on {layout} inputs", on_layout, POINT, "excess_kl"),
        doubling.effect_survives(
            f"the KLs' log₂ ratio on {layout} inputs", effect, longer, effect.mean
        ),
    ]
    return [*rules.resting_on(controls, claims), *controls]


def describe(usual: Rows, inputs: str, finest: int) -> str:
    cost = 2 ** against_grid(usual, inputs, finest).mean
    ratios = ", ".join(
        f"{2 ** against_tnp(usual, inputs, finest, measure).mean:.2f} for the {label}"
        for measure, label in YARDSTICKS.items()
    )
    kls = where(usual, series="convcnp", inputs=inputs).groupby("resolution")["excess_kl"].mean()
    by_resolution = ", ".join(f"{kl:.2g} at {nodes}" for nodes, kl in kls.items())
    return (
        f"On {inputs} inputs the finest ConvCNP has {cost:.2g} times its excess KL on the grid. "
        f"Its ratio to the TNP is {ratios}. The ConvCNPs' excess KL is {by_resolution} nodes a "
        "unit."
    )


def network_name(resolution: int) -> str:
    return "TNP" if resolution == NO_GRID else f"ConvCNP, {resolution} nodes a unit"


def point_name(series: str, inputs: str, resolution: int) -> str:
    network = "TNP" if resolution == NO_GRID else "finest ConvCNP"
    return f"the {network} on {inputs} inputs"


def panel(measure: str) -> Panel:
    bars = Bars(table="trained", x="inputs", y=measure, by="network", where={"effort": 1})
    return Panel(marks=[bars], xlabel="context inputs", ylabel=YARDSTICKS[measure])


FIGURE = Figure(
    name="irregularity",
    caption="Each network's distance to the GP in three yardsticks, by the layout of the context. "
    "Every task has the same κ. Bars are medians, and whiskers span the seeds.",
    panels=[panel(measure) for measure in YARDSTICKS],
)
