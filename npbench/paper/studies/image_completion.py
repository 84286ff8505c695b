"""On real small images, is the ANP's bias the right one?"""

from dataclasses import dataclass
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray
from sklearn.datasets import load_digits

from npbench.figures import Figure
from npbench.paper.studies import contest
from npbench.paper.studies.contest import FULL, Contest, Params
from npbench.paper.studies.estimates import where
from npbench.paper.studies.patches import Patches
from npbench.paper.studies.trainings import Training
from npbench.result import Result, control, worst

TEST_IMAGES, LEVELS, FEWEST = 360, 17, 4


@dataclass(frozen=True)
class Digits(Patches):
    """Handwritten digits, moved by up to a pixel. The last images of the set are for the `test`."""

    test: bool = False
    side, spacing, slots, low, high = 8, 0.5, 32, -2.0, 1.5

    def squares(self, key: PRNGKeyArray, count: int) -> Array:
        images = np.split(_framed(), [-TEST_IMAGES])[self.test]
        keys, cut = jax.random.split(key, 3), (1, self.side, self.side)
        ends = jnp.array([[len(images), 3, 3]])
        corners = jax.random.randint(keys[0], (count, 3), 0, ends)
        cells = jax.vmap(lambda at: jax.lax.dynamic_slice(images, at, cut).ravel())(corners)
        # Spread over its grey level, or a blank pixel would have an unbounded density.
        return 3 * (cells + jax.random.uniform(keys[1], cells.shape)) / LEVELS - 1

    def context(self, key: PRNGKeyArray, count: int) -> tuple[Array, Array]:
        order_key, size_key = jax.random.split(key)
        return self.shuffled(order_key, count), jax.random.randint(
            size_key, (count,), FEWEST, self.slots + 1
        )


_GRID = {
    "model.points_per_unit": 2,
    "model.support": 3,
    "model.layers": 4,
    "model.follow_context": False,
}
MILLISECONDS = {"cnp": 12.2, "anp": 4.8, "convcnp": 12.5, "tnp": 10.2, "squaring-np": 8.1}
CONTEST = Contest("anp", Digits, MILLISECONDS, {"convcnp": _GRID})


def trainings(params: Params, key: PRNGKeyArray) -> list[Training]:
    return CONTEST.trainings(params, key)


def run(params: Params, key: PRNGKeyArray) -> Result:
    tasks = jax.device_get(Digits(test=True).sample(jax.random.key(0), params.tasks))
    linear = contest.scores(tasks, *Digits().linear(tasks))
    rows = contest.measured(
        trainings(params, key),
        lambda _, module: [contest.scores(tasks, *contest.moments(module, tasks))],
    )
    rival = contest.best(rows, [name for name in params.rivals if name != "anp"] or ["anp"])
    learnt = control(
        "the ANP's log-likelihood less that of the images' own Gaussian",
        worst(where(rows, series="anp", effort=FULL)["loglik"], min) - linear["loglik"],
        ">=",
        0,
        seeded=True,
    ).or_inconclusive("the training falls short of a linear predictor")
    findings = [
        f"The log-likelihoods are {contest.ranking(rows)}. "
        f"The images' own Gaussian has {linear['loglik']:.3f}.",
        f"The RMSEs are {contest.ranking(rows, 'rmse', -1)}, "
        f"and the Gaussian's is {linear['rmse']:.3f}.",
        f"The ANP's lead over {rival}, its strongest rival, is {contest.lead(rows, 'anp', rival)}.",
    ]
    figure = Figure(
        name="images",
        caption="Completing digits that no model has seen. Bars are medians, and "
        "whiskers span the seeds.",
        panels=[contest.panel(linear["loglik"], "the images' own Gaussian")],
    )
    checks = contest.unless_brief([*contest.keeps_up(rows, "anp", rival), learnt], params)
    return Result(
        checks, contest.tables(rows, contest.leads_table(rows, "anp")), [figure], findings
    )


@cache
def _framed() -> np.ndarray:
    images = np.asarray(load_digits(return_X_y=True)[0], np.float32).reshape(-1, 8, 8)
    return np.pad(images, [(0, 0), (1, 1), (1, 1)])
