"""Practical TNPs, with MLPs and learned attention, against the GP mean at a set κ."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from flax import nnx
from jax.tree_util import Partial
from jaxtyping import Array, PRNGKeyArray

from npbench import gp
from npbench.gp import Floats
from npbench.models import TNP
from npbench.paper.common import ladder_trainings
from npbench.paper.common.examples import mean_of
from npbench.paper.common.idle_layers import with_idle_layers
from npbench.paper.common.ladder import Ladder
from npbench.paper.common.numerics.baselines import (
    conjugate_gradients,
    polynomial_fits,
    smoother,
    tune_smoother,
)
from npbench.paper.common.single_precision import single_precision
from npbench.paper.common.trainings import Training
from npbench.progress import report
from npbench.tasks import Batch, GPTasks
from npbench.training import RUN_ONCE, cast, fit, side_by_side

LARGEST_KAPPA = 1e12
"""Beyond it the noise is too small for float64 to factorise the Gram matrix."""
HELD_OUT = 512
"""How many tasks each method is scored on."""
TUNING = 128
"""How many other tasks the smoother is tuned on."""
FALLBACK_STEPS = 800
"""How long a TNP trains if its tasks or its depth are not the standard ones."""
LEARNING_RATE = 3e-3
STANDARD_KAPPA = 100
"""One κ at which npbench comes with the standard TNPs."""
LEAST_LAYERS = 8
"""A new TNP is scored with idle layers up to this many, which compile once, as a loop."""

_mean = jax.jit(mean_of)
_means = jax.jit(Ladder.means, static_argnames="depth")
_sample = jax.jit(GPTasks.sample, static_argnums=2, compiler_options=RUN_ONCE)


class Score(NamedTuple):
    """Only a TNP has a seed."""

    kappa: float | None
    series: str
    depth: int
    seed: int | None
    relative_error: float


class _Exact(NamedTuple):
    """The GP mean, K + σ²I and k(x_t, X), with the kernel and the noise that drew the tasks."""

    mean: Array
    gram: Array
    cross_covariance: Array


class Source(NamedTuple):
    """The `tasks` whose noise was set for this `kappa`."""

    kappa: float
    tasks: GPTasks


class _Keys(NamedTuple):
    scoring: PRNGKeyArray
    tuning: PRNGKeyArray
    training: PRNGKeyArray


@partial(jax.jit, compiler_options=RUN_ONCE)
def _split(key: PRNGKeyArray) -> _Keys:
    scoring, training = jax.random.split(key)
    return _Keys(scoring, jax.random.fold_in(scoring, 1), training)


def scored_tasks(source: Source, key: PRNGKeyArray) -> Batch:
    """The held-out tasks of `practical_rows` with this `key`."""
    return _sample(source.tasks, _split(key).scoring, HELD_OUT)


def is_shipped(source: Source, depths: Sequence[int], seeds: int) -> bool:
    """Whether `learnt-depth` has trained these networks, on these very tasks."""
    trainings = _of_the_study(source, seeds)
    first = trainings[0]
    is_alike = source.tasks == first.tasks and max(depths) <= first.settings["model.layers"]
    return is_alike and all(ladder_trainings.file_of(each).is_file() for each in trainings)


def practical_rows(
    source: Source, depths: Sequence[int], seeds: int, steps: int | None, key: PRNGKeyArray
) -> pd.DataFrame:
    """RMS distance to the GP mean over the GP mean's own RMS, on held-out tasks.

    Beside each `tnp` stand `conjugate_gradients` and the best polynomial, the `floor`, with as many
    products with the true kernel as it has layers. The last product is that with k(x_t, X). The
    `smoother` is tuned on other tasks, and has depth 0. With no `steps`, the TNPs are the shipped
    ones.
    """
    report(f"Scoring practical TNPs: κ = {source.kappa:g}")
    keys = _split(key)
    tasks = scored_tasks(source, key)
    gp_mean, gram, cross = jax.device_get(_exact(tasks))
    labels = np.asarray(tasks.yc)
    inputs = [np.asarray(part, np.float32) for part in (tasks.xc, tasks.yc, tasks.xt)]

    def score(mean: Any, series: str, depth: int, seed: int | None = None) -> Score:
        error = _relative_distance(np.asarray(mean), gp_mean)
        return Score(source.kappa, series, depth, seed, error)

    def train_and_score(depth: int) -> list[Score]:
        scores = []
        for seed in range(seeds):
            model = _trained_tnp(source, depth, seed, steps or 0, keys.training)
            mean = _mean(with_idle_layers(model, max(*depths, LEAST_LAYERS)), *inputs)
            scores.append(score(mean, "tnp", depth, seed))
        return scores

    bandwidth, prior = _tune_smoother_on(source.tasks, keys.tuning)
    rows = [score(smoother(tasks, bandwidth, prior), "smoother", depth=0)]
    solutions = [0 * labels, *islice(conjugate_gradients(gram, labels), max(depths) - 1)]
    best = polynomial_fits(gram, cross, labels, gp_mean, [depth - 1 for depth in depths])
    for depth, mean in zip(depths, best, strict=True):
        rows.append(score(cross @ solutions[depth - 1], "conjugate_gradients", depth))
        rows.append(score(mean, "floor", depth))

    if steps is None:
        for training in _of_the_study(source, seeds):
            means = np.asarray(_means(ladder_trainings.shipped(training), *inputs, max(depths)))
            rows += [score(means[depth - 1], "tnp", depth, training.seed) for depth in depths]
    else:
        for scores in side_by_side(train_and_score, depths):
            rows += scores
    return pd.DataFrame(rows).astype({"seed": "Int64"})


def relative_error(model: Any, source: Source, key: PRNGKeyArray) -> float:
    """The same for any model."""
    tasks = scored_tasks(source, key)
    inputs = [np.asarray(part, np.float32) for part in (tasks.xc, tasks.yc, tasks.xt)]
    with single_precision():
        mean = np.asarray(_mean(model, *inputs))
    return _relative_distance(mean, np.asarray(_exact(tasks).mean))


def fitted_to_gp_mean(
    untrained: Any,
    source: Source,
    key: PRNGKeyArray,
    steps: int,
    stage: str,
    learning_rate: float = LEARNING_RATE,
) -> Any:
    draw = Partial(_with_gp_mean, source.tasks)
    return fit(untrained, _squared_error, key, steps, learning_rate, draw=draw, stage=stage).model


def _relative_distance(mean: Floats, gp_mean: Floats) -> float:
    return float(np.linalg.norm(mean - gp_mean) / np.linalg.norm(gp_mean))


def _tune_smoother_on(source: GPTasks, key: PRNGKeyArray) -> tuple[float, float]:
    # A batch as large as the held-out one shares its compilation.
    tasks = _sample(source, key, HELD_OUT)
    gp_mean = jax.device_get(_exact(tasks)).mean
    xc, yc, xt = (np.asarray(part)[:TUNING] for part in (tasks.xc, tasks.yc, tasks.xt))
    return tune_smoother(Batch(xc, yc, xt), gp_mean[:TUNING])


def _of_the_study(source: Source, seeds: int) -> list[Training]:
    return [ladder_trainings.training("tnp", source.kappa, seed).doubled() for seed in range(seeds)]


def _trained_tnp(source: Source, depth: int, seed: int, steps: int, key: PRNGKeyArray) -> TNP:
    model_key, task_key = jax.random.split(jax.random.fold_in(key, seed))
    untrained = _transformer(model_key, source.tasks.dim_x, depth)
    stage = f"Training practical TNPs: κ = {source.kappa:g}, depth {depth}"
    return fitted_to_gp_mean(untrained, source, task_key, steps, stage)


def _transformer(key: Array, dim_x: int, depth: int) -> TNP:
    model = TNP(
        dim_x,
        dim=32,
        layers=depth,
        heads=4,
        cross_attend="every-layer",
        norm=True,
        feed_forward="mlp",
        rngs=nnx.Rngs(key),
    )
    return cast(model, np.float32)


def _with_gp_mean(source: GPTasks, key: Array) -> tuple[Array, ...]:
    """The GP needs float64 at a large κ. The model does not, and is twice as fast without."""
    tasks = source.sample(jax.random.split(key)[0])
    parts = tasks.xc, tasks.yc, tasks.xt, source.oracle(tasks).mean
    return tuple(part.astype("float32") for part in parts)


def _squared_error(model: TNP, batch: tuple[Array, ...]) -> Array:
    xc, yc, xt, gp_mean = batch
    return ((model(xc, yc, xt).mean - gp_mean) ** 2).mean()


@partial(jax.jit, compiler_options=RUN_ONCE)
def _exact(tasks: Batch) -> _Exact:
    kernel, noise = tasks.truth
    return _Exact(
        mean=GPTasks.oracle(tasks).mean,
        gram=gp.gram(kernel, tasks.xc, noise),
        cross_covariance=kernel(tasks.xt, tasks.xc),
    )
