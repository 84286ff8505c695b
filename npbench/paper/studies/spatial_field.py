"""On a real field, sampled regularly and then sparsely, is the ConvCNP the middle ground?"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, PRNGKeyArray
from matplotlib.cbook import get_sample_data

from npbench.figures import Figure
from npbench.paper.common.trainings import Training
from npbench.paper.studies import contest, standings
from npbench.paper.studies.contest import FULL, Contest, Params
from npbench.paper.studies.estimates import Measurements, Rows, where
from npbench.paper.studies.patches import Layout, Patches
from npbench.result import Check, Result, control, worst
from npbench.tasks import Batch

SPARSE_POINTS = 16
TEST_ROWS = 80
METRES = 50.0
"""The unit of the heights."""
REACHED = 0.1
"""So close to the best linear prediction, in nats for each target, a training has worked."""
SAMPLINGS = {"regular": 1.0, "sparse": 0.0}
"""The share of regular contexts in each set of test tasks."""


@dataclass(frozen=True)
class Terrain(Patches):
    """Heights above the context's mean. The map's last rows are for the `test`.

    A share `regular` of the tasks know every second node both ways, and the others a few at random.
    """

    test: bool = False
    regular: float = 0.5
    side = 11
    spacing = 0.4
    slots = 36
    low = -2.0
    high = 2.0

    def squares(self, key: PRNGKeyArray, count: int) -> Array:
        training_rows, test_rows = np.split(_heights(), [-TEST_ROWS])
        heights = test_rows if self.test else training_rows

        def square_at(corner: Array) -> Array:
            return jax.lax.dynamic_slice(heights, corner, (self.side, self.side)).ravel()

        corners = jax.random.randint(key, (count, 2), 0, jnp.array([heights.shape]) - self.side + 1)
        return jax.vmap(square_at)(corners)

    def layout(self, key: PRNGKeyArray, count: int) -> Layout:
        order_key, kind_key = jax.random.split(key)
        is_regular = jax.random.uniform(kind_key, (count,)) < self.regular
        on_lattice = (np.indices((self.side, self.side)) % 2 == 0).all(axis=0).reshape(1, -1)
        order = self.shuffled(order_key, count, first=is_regular[:, None] & on_lattice)
        known = jnp.where(is_regular, self.slots, SPARSE_POINTS)
        return Layout(order, known)

    def sample(self, key: PRNGKeyArray, batch: int) -> Batch:
        tasks = super().sample(key, batch)
        level = tasks.yc.mean(axis=1, keepdims=True, where=tasks.mask[..., None])
        return tasks._replace(yc=tasks.yc - level, yt=tasks.yt - level)


CONTEST = Contest(
    named="convcnp",
    source=Terrain,
    milliseconds=3.6,
    sizes={
        "convcnp": {
            "model.points_per_unit": 2.5,
            "model.margin": 0.4,
            "model.follow_context": False,
            "model.support": 3,
            "model.layers": 4,
            "model.channels": 16,
        }
    },
)


def trainings(params: Params, key: PRNGKeyArray) -> list[Training]:
    return CONTEST.trainings(params, key)


def run(params: Params, key: PRNGKeyArray) -> Result:
    tests = held_out(params)

    rows = contest.measured(trainings(params, key), lambda _, each: scores_by_sampling(tests, each))
    return conclude(params, {"trained": rows})


def scores_by_sampling(tests: dict[str, Batch], module: Any) -> list[dict]:
    return [
        {"sampling": sampling} | contest.network_scores(module, tasks)
        for sampling, tasks in tests.items()
    ]


def held_out(params: Params) -> dict[str, Batch]:
    tests = {}
    for sampling, share in SAMPLINGS.items():
        source = Terrain(test=True, regular=share)
        tests[sampling] = jax.device_get(source.sample(jax.random.key(0), params.tasks))
    return tests


def linear_loglik(tasks: Batch) -> float:
    """Heights are given above the context's mean, so their level is unknown."""
    prediction = Terrain().linear_prediction(tasks, free_level=True)
    return contest.scores(tasks, prediction)["loglik"]


def conclude(params: Params, measurements: Measurements) -> Result:
    rows = measurements["trained"]
    linear = {sampling: linear_loglik(tasks) for sampling, tasks in held_out(params).items()}
    parts = {sampling: where(rows, sampling=sampling) for sampling in SAMPLINGS}
    # The paper sets it against its own architectures, and `squaring-np` is none of them.
    rivals = [name for name in params.rivals if name in standings.HIERARCHY] or params.rivals
    rival = standings.best(parts["regular"], rivals)
    findings = [
        f"On {sampling} samples the log-likelihoods are {standings.ranking(part)}. "
        f"The best linear prediction has {linear[sampling]:.3f}. "
        f"{standings.describe_lead(part, 'convcnp', rival)} {standings.describe_gains(part)}"
        for sampling, part in parts.items()
    ]
    weights = rows.groupby("series")["weights"].first()
    findings.append(
        f"The ConvCNP has {weights['convcnp']:,} weights, and {rival} has {weights[rival]:,}."
    )
    figure = Figure(
        name="field",
        caption=f"Heights in a part of the map that no model has seen, after "
        f"{rows['steps'].max():,} steps. Bars are medians, and whiskers span the seeds.",
        panels=[
            contest.panel(loglik, "best linear prediction", f"{name} samples", sampling=name)
            for name, loglik in linear.items()
        ],
    )
    leads = [standings.lead_rows(part, "convcnp", sampling=name) for name, part in parts.items()]
    checks = contest.unless_brief(judge(parts["regular"], rival, linear["regular"]), params)
    tables = standings.tables(rows, pd.concat(leads), ["sampling"])
    return Result(checks, tables, [figure], findings)


def judge(regular: Rows, rival: str, best_linear: float) -> list[Check]:
    """The middle ground is above the CNP and the ANP, and level with the TNP."""
    convcnp_loglik = worst(where(regular, series="convcnp", effort=FULL)["loglik"], min)
    learnt = control(
        "regular: the best linear prediction's log-likelihood less the ConvCNP's",
        best_linear - convcnp_loglik,
        "<=",
        REACHED,
        seeded=True,
    ).or_inconclusive("the training falls short of a linear predictor")
    comparisons = [
        standings.beats_simpler(regular, "convcnp", ["cnp", "anp"]),
        standings.keeps_up(regular, "convcnp", rival),
    ]
    controls = [standings.needs(regular, ["tnp"]), *standings.can_rank(regular), learnt]
    return standings.judged(comparisons, controls)


@cache
def _heights() -> np.ndarray:
    stored: Any = get_sample_data("jacksboro_fault_dem.npz")
    return (stored["elevation"] / METRES).astype(np.float32)
