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
from npbench.paper.studies import contest
from npbench.paper.studies.contest import FULL, Contest, Params
from npbench.paper.studies.estimates import where
from npbench.paper.studies.patches import Patches
from npbench.paper.studies.trainings import Training
from npbench.result import Result, control, worst
from npbench.tasks import Batch

SPARSE_POINTS, TEST_ROWS, METRES = 16, 80, 50.0
REACHED = 0.1
"""So close to the best linear prediction, in nats for each target, a training has worked."""
SAMPLINGS = {"regular": 1.0, "sparse": 0.0}


@dataclass(frozen=True)
class Terrain(Patches):
    """Heights above the context's mean. The map's last rows are for the `test`.

    A share `regular` of the tasks know every second node both ways, and the others a few at random.
    """

    test: bool = False
    regular: float = 0.5
    side, spacing, slots, low, high = 11, 0.4, 36, -2.0, 2.0

    def squares(self, key: PRNGKeyArray, count: int) -> Array:
        heights, cut = np.split(_heights(), [-TEST_ROWS])[self.test], (self.side, self.side)
        corners = jax.random.randint(key, (count, 2), 0, jnp.array([heights.shape]) - self.side + 1)
        return jax.vmap(lambda at: jax.lax.dynamic_slice(heights, at, cut).ravel())(corners)

    def context(self, key: PRNGKeyArray, count: int) -> tuple[Array, Array]:
        order_key, kind_key = jax.random.split(key)
        regular = jax.random.uniform(kind_key, (count,)) < self.regular
        lattice = (np.indices((self.side, self.side)) % 2 == 0).all(axis=0).reshape(1, -1)
        order = self.shuffled(order_key, count, regular[:, None] & lattice)
        return order, jnp.where(regular, self.slots, SPARSE_POINTS)

    def sample(self, key: PRNGKeyArray, batch: int) -> Batch:
        tasks = super().sample(key, batch)
        level = tasks.yc.mean(axis=1, keepdims=True, where=tasks.mask[..., None])
        return tasks._replace(yc=tasks.yc - level, yt=tasks.yt - level)


_GRID = {"model.points_per_unit": 2.5, "model.margin": 0.4, "model.follow_context": False}
_NETWORK = {"model.support": 3, "model.layers": 4, "model.channels": 16}
MILLISECONDS = {"cnp": 12.3, "anp": 6.9, "convcnp": 9.6, "tnp": 7.4, "squaring-np": 10.5}
CONTEST = Contest("convcnp", Terrain, MILLISECONDS, {"convcnp": _GRID | _NETWORK})


def trainings(params: Params, key: PRNGKeyArray) -> list[Training]:
    return CONTEST.trainings(params, key)


def run(params: Params, key: PRNGKeyArray) -> Result:
    tests = {
        name: jax.device_get(Terrain(True, share).sample(jax.random.key(0), params.tasks))
        for name, share in SAMPLINGS.items()
    }
    linear = {
        name: contest.scores(tasks, *Terrain().linear(tasks, free_level=True))["loglik"]
        for name, tasks in tests.items()
    }

    def measure(_: Training, module: Any) -> list[dict]:
        return [
            {"sampling": name} | contest.scores(t, *contest.moments(module, t))
            for name, t in tests.items()
        ]

    rows = contest.measured(trainings(params, key), measure)
    parts = {name: where(rows, sampling=name) for name in SAMPLINGS}
    # The paper sets it against its own architectures, and `squaring-np` is none of them.
    rivals = [
        name for name in params.rivals if name not in ("convcnp", "squaring-np")
    ] or params.rivals
    rival, full = contest.best(parts["regular"], rivals), where(parts["regular"], effort=FULL)
    learnt = control(
        "regular: the best linear prediction's log-likelihood less the ConvCNP's",
        linear["regular"] - worst(where(full, series="convcnp")["loglik"], min),
        "<=",
        REACHED,
        seeded=True,
    ).or_inconclusive("the training falls short of a linear predictor")
    findings = [
        f"On {name} samples the log-likelihoods are {contest.ranking(part)}. "
        f"The best linear prediction has {linear[name]:.3f}. "
        f"The ConvCNP's lead over {rival} is {contest.lead(part, 'convcnp', rival)}."
        for name, part in parts.items()
    ]
    weights = full.groupby("series")["weights"].first()
    findings.append(
        f"The ConvCNP has {weights['convcnp']:,} weights, and {rival} has {weights[rival]:,}."
    )
    figure = Figure(
        name="field",
        caption="Heights in a part of the map that no model has seen. Bars are medians, and "
        "whiskers span the seeds.",
        panels=[
            contest.panel(linear[n], "best linear prediction", f"{n} samples", sampling=n)
            for n in SAMPLINGS
        ],
    )
    leads = pd.concat(
        [contest.leads_table(part, "convcnp", sampling=name) for name, part in parts.items()]
    )
    checks = contest.unless_brief(
        [*contest.keeps_up(parts["regular"], "convcnp", rival), learnt], params
    )
    return Result(checks, contest.tables(rows, leads, ["sampling"]), [figure], findings)


@cache
def _heights() -> np.ndarray:
    stored: Any = get_sample_data("jacksboro_fault_dem.npz")
    return (stored["elevation"] / METRES).astype(np.float32)
