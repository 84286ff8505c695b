"""On real small images, is the ANP's bias the right one?"""

from dataclasses import dataclass
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray
from sklearn.datasets import load_digits

from npbench.figures import Figure
from npbench.paper.common.trainings import Training
from npbench.paper.studies import contest, standings
from npbench.paper.studies.contest import FULL, Contest, Params
from npbench.paper.studies.estimates import Measurements, Rows, where
from npbench.paper.studies.patches import Layout, Patches
from npbench.result import Check, Result, control, worst
from npbench.tasks import Batch

TEST_IMAGES = 360
GREY_LEVELS = 17
LEAST_CONTEXT = 4


@dataclass(frozen=True)
class Digits(Patches):
    """Handwritten digits, moved by up to a pixel. The last images of the set are for the `test`."""

    test: bool = False
    side = 8
    spacing = 0.5
    slots = 32
    low = -2.0
    high = 1.5

    def squares(self, key: PRNGKeyArray, count: int) -> Array:
        training_images, test_images = np.split(_framed_digits(), [-TEST_IMAGES])
        images = test_images if self.test else training_images
        corner_key, dither_key, _ = jax.random.split(key, 3)

        def square_at(corner: Array) -> Array:
            return jax.lax.dynamic_slice(images, corner, (1, self.side, self.side)).ravel()

        # A corner is an image, and one of three rows and three columns in its frame.
        corners = jax.random.randint(corner_key, (count, 3), 0, jnp.array([[len(images), 3, 3]]))
        levels = jax.vmap(square_at)(corners)
        # Spread over its grey level, or a blank pixel would have an unbounded density.
        dithered = levels + jax.random.uniform(dither_key, levels.shape)
        return 3 * dithered / GREY_LEVELS - 1

    def layout(self, key: PRNGKeyArray, count: int) -> Layout:
        order_key, size_key = jax.random.split(key)
        order = self.shuffled(order_key, count)
        known = jax.random.randint(size_key, (count,), LEAST_CONTEXT, self.slots + 1)
        return Layout(order, known)


CONTEST = Contest(
    named="anp",
    source=Digits,
    milliseconds=3.0,
    sizes={
        "anp": {"model.frequencies": 4},
        "convcnp": {
            "model.points_per_unit": 2,
            "model.support": 3,
            "model.layers": 4,
            "model.follow_context": False,
        },
    },
)


def trainings(params: Params, key: PRNGKeyArray) -> list[Training]:
    return CONTEST.trainings(params, key)


def run(params: Params, key: PRNGKeyArray) -> Result:
    tasks = held_out(params)

    def scores(_: Training, module: object) -> list[dict]:
        return [contest.network_scores(module, tasks)]

    trained = contest.measured(trainings(params, key), scores)
    return conclude(params, {"trained": trained})


def held_out(params: Params) -> Batch:
    return jax.device_get(Digits(test=True).sample(jax.random.key(0), params.tasks))


def conclude(params: Params, measurements: Measurements) -> Result:
    rows = measurements["trained"]
    tasks = held_out(params)
    linear = contest.scores(tasks, Digits().linear_prediction(tasks))
    others = [name for name in params.rivals if name != "anp"]
    rival = standings.best(rows, others or ["anp"])
    compared = [name for name in params.rivals if name in (rival, "cnp")]
    findings = [
        f"The log-likelihoods are {standings.ranking(rows)}. "
        f"The images' own Gaussian has {linear['loglik']:.3f}.",
        f"The RMSEs are {standings.ranking(rows, 'rmse')}, "
        f"and the Gaussian's is {linear['rmse']:.3f}.",
        *(standings.describe_lead(rows, "anp", name) for name in compared),
        standings.describe_gains(rows),
    ]
    figure = Figure(
        name="images",
        caption=f"Completing digits that no model has seen, after {rows['steps'].max():,} steps. "
        "Bars are medians, and whiskers span the seeds.",
        panels=[contest.panel(linear["loglik"], "the images' own Gaussian")],
    )
    checks = contest.unless_brief(judge(rows, rival, linear["loglik"]), params)
    tables = standings.tables(rows, standings.lead_rows(rows, "anp"))
    return Result(checks, tables, [figure], findings)


def judge(rows: Rows, rival: str, linear_loglik: float) -> list[Check]:
    """The ANP's bias is its attention, which has to gain something over the CNP's plain mean."""
    anp_loglik = worst(where(rows, series="anp", effort=FULL)["loglik"], min)
    learnt = control(
        "the ANP's log-likelihood less that of the images' own Gaussian",
        anp_loglik - linear_loglik,
        ">=",
        0,
        seeded=True,
    ).or_inconclusive("the training falls short of a linear predictor")
    comparisons = [
        standings.beats_simpler(rows, "anp", ["cnp"]),
        standings.keeps_up(rows, "anp", rival),
    ]
    return standings.judged(comparisons, [*standings.can_rank(rows), learnt])


@cache
def _framed_digits() -> np.ndarray:
    """scikit-learn's images of 8 × 8 pixels, each in a blank frame of one pixel."""
    pixels, _ = load_digits(return_X_y=True)
    images = np.asarray(pixels, np.float32).reshape(-1, 8, 8)
    return np.pad(images, [(0, 0), (1, 1), (1, 1)])
