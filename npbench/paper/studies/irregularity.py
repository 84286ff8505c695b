"""What do irregular inputs cost a ConvCNP, at the same κ?"""

from itertools import product
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from annotated_types import Interval
from jaxtyping import PRNGKeyArray

from npbench.config.params import Parameters, Steps
from npbench.figures import Bars, Figure, Panel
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
    survives_doubling,
    unless_brief,
    where,
)
from npbench.paper.studies.held_out import MEASURES, scored
from npbench.paper.studies.networks import EXPECTED, tnp_settings
from npbench.paper.studies.trainings import Training, rbf_tasks, seeds_of
from npbench.result import Result, Table, control, printed, worst

POINT = ["series", "inputs", "resolution"]
POINTS = 17
"""Four to a unit, so that on the grid every context point is a node at every resolution."""
LAYERS, TNP_LAYERS = 8, 4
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
    def training(resolution: int, inputs: str, seed: int) -> Training:
        """Resolution 0 is the TNP, which has no grid."""
        tasks = rbf_tasks(kappa=params.kappa, context=POINTS, targets=32, inputs=inputs)
        labels = {"inputs": inputs, "resolution": resolution}
        if not resolution:
            settings = tnp_settings(TNP_LAYERS, params.steps) | EXPECTED
            return Training(labels, "tnp", tasks, settings, seed)
        settings = EXPECTED | {
            "model.points_per_unit": resolution,
            "model.support": 2 * round(resolution / 4) + 1,  # The same reach at every resolution.
            "model.layers": LAYERS,
            "model.channels": 24,
            "model.follow_context": False,
            "model.activation": "silu",
            "training.learning_rate": 0.004,
            "training.steps": params.steps,
        }
        return Training(labels, "convcnp", tasks, settings, seed)

    seeds, finest = seeds_of(key, params.seeds), params.resolutions[-1]
    usual = [training(*point) for point in product(params.resolutions, designs(params), seeds)]
    usual += [training(0, inputs, seed) for inputs, seed in product(designs(params), seeds)]
    ends = [(finest, "grid"), (finest, hardest(params)), (0, hardest(params))]
    return usual + [training(*end, seed).doubled() for end, seed in product(ends, seeds)]


def designs(params: Params) -> list[str]:
    return ["grid", *params.inputs]


def hardest(params: Params) -> str:
    return "uniform" if "uniform" in params.inputs else params.inputs[-1]


def run(params: Params, key: PRNGKeyArray) -> Result:
    rows = scored(trainings(params, key), params.tasks)
    usual, finest = where(rows, effort=1), params.resolutions[-1]

    def log_ratio(rows: Rows, top: tuple[str, int], bottom: tuple[str, int]) -> Estimate:
        def kl(rows: Rows, inputs: str, resolution: int) -> float:
            return where(rows, inputs=inputs, resolution=resolution)["excess_kl"].item()

        return Estimate.of(rows, lambda part: np.log2(kl(part, *top) / kl(part, *bottom)))

    def against_tnp(rows: Rows, inputs: str) -> Estimate:
        return log_ratio(rows, (inputs, finest), (inputs, 0))

    fits, checks, findings = [], [], []
    for inputs in params.inputs:
        cost, rival = (
            log_ratio(usual, (inputs, finest), ("grid", finest)),
            against_tnp(usual, inputs),
        )
        refining = Estimate.of(
            where(usual, series="convcnp", inputs=inputs),
            lambda part: exponent(part["resolution"], part["excess_kl"]),
        )
        fits += cost.rows(inputs=inputs, quantity="log2 of KL / KL on the grid")
        fits += rival.rows(inputs=inputs, quantity="log2 of KL / the TNP's KL")
        fits += refining.rows(inputs=inputs, quantity="exponent of KL in the resolution")
        checks.append(rival.check(printed, f"{inputs}: log₂ of ConvCNP's KL / TNP's", ">=", 0))
        findings.append(
            f"On {inputs} inputs the finest ConvCNP has {2**cost.mean:.2g} times its excess KL on "
            f"the grid, and {2**rival.mean:.2g} times the TNP's. Its KL goes as the resolution to "
            f"the power {refining}."
        )
    on_grid = worst(where(usual, inputs="grid", resolution=finest)["excess_kl"])
    effect, longer = (against_tnp(part, hardest(params)) for part in (usual, longest(rows, POINT)))
    checks += [
        control(
            "on the grid, where Theorem 22 holds: excess KL", on_grid, "<=", NEGLIGIBLE, seeded=True
        ).or_inconclusive("the training falls short of what the network can represent"),
        survives_doubling(f"that log₂ on {hardest(params)} inputs", effect, longer, effect.mean),
    ]
    findings.append(convergence(rows, POINT, "excess_kl", describe))
    rows["network"] = [network(resolution) for resolution in rows["resolution"]]
    about = f"{MEASURES} resolution is the grid's nodes to a unit, and 0 for the TNP."
    tables = [
        Table("trained", about, rows, [*POINT, "effort", "seed"]),
        Table("fits", INTERVALS, pd.DataFrame(fits), ["inputs", "quantity", "seed"]),
    ]
    return Result(unless_brief(checks, params.steps), tables, [FIGURE], findings)


def network(resolution: int) -> str:
    return f"ConvCNP, {resolution} nodes a unit" if resolution else "TNP"


def describe(_: str, inputs: str, resolution: int) -> str:
    return f"the {'finest ConvCNP' if resolution else 'TNP'} on {inputs} inputs"


FIGURE = Figure(
    name="irregularity",
    caption="The KL divergence from the GP's prediction to each network's, by the layout of the "
    "context. Every task has the same κ. Bars are medians, and whiskers span the seeds.",
    panels=[
        Panel(
            marks=[
                Bars(table="trained", x="inputs", y="excess_kl", by="network", where={"effort": 1})
            ],
            xlabel="context inputs",
            ylabel="excess KL, in nats for each target",
        )
    ],
    panel_inches=(5.0, 2.9),
)
