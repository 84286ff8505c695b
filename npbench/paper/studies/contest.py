"""What the studies of the paper's recommendations share: five models, trained alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Annotated, Any, Literal

import jax
import numpy as np
import pandas as pd
from annotated_types import Interval
from flax import nnx
from jaxtyping import PRNGKeyArray

from npbench.config.params import Parameters
from npbench.config.sizes import SMALL, TRAINING
from npbench.figures import Bars, Panel, Rule
from npbench.gp import normal_log_density
from npbench.paper.common.trainings import Training, seeds_of
from npbench.paper.studies import StudySeeds, TestTasks
from npbench.paper.studies.estimates import Rows
from npbench.paper.studies.predictions import Moments, predict_in_chunks
from npbench.progress import track
from npbench.result import Check
from npbench.tasks import Batch
from npbench.training import cast

FULL = 2
"""The effort of the trainings that are compared."""
HALF = 1
"""The effort of those that get half the steps, to show whether the others have converged."""
LEAST_SECONDS = 10
"""A shorter training only exercises the code, and decides no check."""
_CHUNK = 64
Model = Literal["cnp", "anp", "convcnp", "tnp", "squaring-np"]
_CNP = {
    "model.dim": 64,
    "model.width": 64,
    "model.decoder_depth": 3,
    "training.batch": 16,
    "training.learning_rate": 0.004,
}
_SOFT_ATTENTION = {"model.heads": 4, "model.temperature": 32, "model.frequencies": 0}
"""With it an ANP starts as that CNP. With sharp attention it would settle for smoothing."""
_SETTINGS = SMALL | {
    "cnp": SMALL["cnp"] | _CNP,
    "anp": SMALL["anp"] | _CNP | _SOFT_ATTENTION,
}
SHARE_OF_STEPS = {"squaring-np": 0.25}
"""It starts as a GP, and has little to learn."""


class Params(Parameters):
    rivals: list[Model]
    seconds: Annotated[float, Interval(ge=0.01, le=1e5)]
    seeds: StudySeeds
    tasks: TestTasks


@dataclass(frozen=True)
class Contest:
    """The paper recommends the model `named` for the tasks of the class `source`.

    The models take the same steps. In the same time, a cheap one would get ahead of those that
    contain it. `milliseconds` is a step's mean time, from `scripts/benchmarks/step_times.py`. The
    steps follow from it and not from a clock, so that a run repeats on any machine.
    `sizes` holds, by model, the settings that differ from the usual ones.
    """

    named: str
    source: type
    milliseconds: float
    sizes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def training(self, model: str, seconds: float, seed: int, effort: int = FULL) -> Training:
        """The average model takes `seconds` at full effort."""
        steps = 1000 * seconds / FULL / self.milliseconds * SHARE_OF_STEPS.get(model, 1)
        settings = {
            **_SETTINGS[model],
            **TRAINING,
            **self.sizes.get(model, {}),
            "training.steps": max(round(steps), 1),
        }
        return Training({}, model, self.source, settings, seed, effort)

    def trainings(self, params: Params, key: PRNGKeyArray) -> list[Training]:
        points = product(self.models(params), seeds_of(key, params.seeds), (HALF, FULL))
        return [
            self.training(model, params.seconds, seed, effort) for model, seed, effort in points
        ]

    def models(self, params: Params) -> list[str]:
        """The recommended one first, and each once."""
        return list(dict.fromkeys([self.named, *params.rivals]))


def measured(trainings: Sequence[Training], measure: Callable[[Training, Any], list[dict]]) -> Rows:
    """The rows that `measure` gives for each training and its Flax module."""
    rows = []
    for training in track(trainings, "Scoring the networks"):
        module = training.module()
        weights = sum(leaf.size for leaf in jax.tree.leaves(nnx.state(module, nnx.Param)))
        size = {"steps": training.config["training.steps"], "weights": weights}
        rows += [training.row | size | row for row in measure(training, module)]
    return pd.DataFrame(rows)


def predict(module: Any, tasks: Batch) -> Moments:
    xc, yc, xt = cast((tasks.xc, tasks.yc, tasks.xt), np.float32)
    return predict_in_chunks(module, (xc, yc, xt, tasks.mask), _CHUNK)


def scores(tasks: Batch, prediction: Moments) -> dict[str, float]:
    """The mean log-likelihood of a target, and the RMSE."""
    loglik = np.asarray(normal_log_density(tasks.yt, prediction.mean, prediction.std)).mean()
    rmse = np.sqrt(np.mean((tasks.yt - prediction.mean) ** 2))
    return {"loglik": float(loglik), "rmse": float(rmse)}


def network_scores(module: Any, tasks: Batch) -> dict[str, float]:
    return scores(tasks, predict(module, tasks))


def panel(reference: float, label: str, title: str = "", **chosen: Any) -> Panel:
    """The log-likelihoods in the `chosen` rows, and a line at that of a `reference`."""
    bars = Bars(
        table="trained", x="series", y="loglik", by="series", where={"effort": FULL, **chosen}
    )
    marks = [bars, Rule(y=reference, label=label)]
    return Panel(marks=marks, ylabel="log-likelihood of a target", title=title)


def unless_brief(checks: Sequence[Check], params: Params) -> list[Check]:
    why = f"under {LEAST_SECONDS} seconds of training only exercise the code"
    return [check.unless(check.seeded and params.seconds < LEAST_SECONDS, why) for check in checks]
