"""The test tasks of a study, and how far a prediction on them is from the exact GP's."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from flax import nnx

from npbench import gp
from npbench.gp import Floats
from npbench.paper.common.ladder import Ladder
from npbench.paper.common.trainings import Training
from npbench.paper.studies.predictions import predict_in_chunks
from npbench.progress import track
from npbench.tasks import Batch, GPTasks
from npbench.training import RUN_ONCE, cast

TUNING = 2**20
"""The number of the first task to tune a baseline or a probe on. Test tasks count from zero."""
MEASURES = (
    "excess_kl is the KL divergence from the GP's prediction to the model's, for each target "
    "alone. error is the RMS distance between their means, in units of the GP's standard deviation "
    "without noise. relative_error is that distance over the RMS of the GP's mean. effort "
    "multiplies the training steps, and measured_kappa is the tasks' median condition number."
)
YARDSTICKS = {
    "relative_error": "relative error",
    "error": "error in GP deviations",
    "excess_kl": "excess KL",
}
"""How checks and figures name the `MEASURES` of a prediction."""
_CHUNK = 64
"""How many tasks are solved, or predicted, at once."""
_CONTEXT_POINTS_AT_ONCE = 2048
"""Larger contexts are predicted in smaller chunks, since attention's memory grows as n²."""
_means = jax.jit(Ladder.means, static_argnames="depth")
_features = jax.jit(Ladder.features)


class HeldOut(NamedTuple):
    """Tasks in NumPy, with their kernel matrices and the GP's moments."""

    xc: Floats
    yc: Floats
    xt: Floats
    gram: Floats
    """K + σ²I."""
    cross: Floats
    """k(x_t, X)."""
    noise: Floats
    """σ², as (tasks, 1, 1)."""
    mean: Floats
    std: Floats
    """It includes the noise."""

    @classmethod
    def of(cls, source: GPTasks, count: int, first: int = 0) -> "HeldOut":
        chunks = [_solved_chunk(source, start) for start in range(first, first + count, _CHUNK)]
        return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *chunks)

    @property
    def noiseless_variance(self) -> Floats:
        return self.std**2 - self.noise

    def kappa(self) -> float:
        """The median condition number of the contexts."""
        return float(np.median(np.linalg.cond(self.gram)))

    def errors(self, mean: Floats) -> dict[str, float]:
        """The two `MEASURES` of a mean alone."""
        squares = (mean - self.mean) ** 2
        return {
            "error": float(np.mean(squares / self.noiseless_variance) ** 0.5),
            "relative_error": float((squares.sum() / np.sum(self.mean**2)) ** 0.5),
        }

    def by_layer(self, ladder: Ladder, depth: int | None = None) -> Floats:
        """The network's estimates of the GP mean, as (layers, tasks, targets, 1)."""
        return self._in_chunks(partial(_means, ladder, depth=depth))

    def with_best_read_outs(self, ladder: Ladder) -> Ladder:
        """A copy of the network, whose read-outs have the least `error` on these tasks."""
        unit = np.sqrt(self.noiseless_variance)
        read_outs = [
            np.linalg.lstsq((features / unit).reshape(unit.size, -1), (self.mean / unit).ravel())[0]
            for features in self._in_chunks(partial(_features, ladder))
        ]
        solved = nnx.clone(ladder)
        solved.read_outs = nnx.Param(np.array(read_outs, np.float32))
        return solved

    def _in_chunks(self, by_layer: Callable[..., Any]) -> Floats:
        inputs = cast((self.xc, self.yc, self.xt), np.float32)
        chunks = [
            by_layer(*(part[start : start + _CHUNK] for part in inputs))
            for start in range(0, len(self.xc), _CHUNK)
        ]
        return np.concatenate(chunks, axis=1, dtype=float)

    def scores(self, module: Any) -> dict[str, float]:
        """The `MEASURES` of a trained model."""
        if hasattr(module, "fitted_to"):
            module = module.fitted_to(self.xc)
        context_size = self.xc.shape[1]
        chunk_size = int(np.clip(_CONTEXT_POINTS_AT_ONCE // context_size, 1, _CHUNK))
        inputs = cast((self.xc, self.yc, self.xt), np.float32)
        mean, std = predict_in_chunks(module, inputs, chunk_size)
        kl = np.log(std / self.std) + (self.std**2 + (mean - self.mean) ** 2) / (2 * std**2) - 0.5
        return {"excess_kl": float(kl.mean()), **self.errors(mean)}


def scored(trainings: Sequence[Training], count: int) -> pd.DataFrame:
    """A row for each training, with its `MEASURES` on `count` tasks of the kind it learnt from."""
    sources = {training.tasks for training in trainings}
    held_out = {source: HeldOut.of(source, count) for source in sources}
    kappas = {source: tasks.kappa() for source, tasks in held_out.items()}
    rows = []
    for training in track(trainings, "Scoring the networks"):
        scores = held_out[training.tasks].scores(training.module())
        rows.append(training.row | {"measured_kappa": kappas[training.tasks]} | scores)
    return pd.DataFrame(rows)


@partial(jax.jit, compiler_options=RUN_ONCE)
def _solved_chunk(source: GPTasks, first: int) -> HeldOut:
    tasks: Batch = source.held_out(first, _CHUNK)
    kernel, noise = tasks.truth
    gram: Any = gp.gram(kernel, tasks.xc, noise)  # It is in NumPy once `of` has joined the chunks.
    posterior: Any = source.oracle(tasks)
    return HeldOut(
        xc=tasks.xc,
        yc=tasks.yc,
        xt=tasks.xt,
        gram=gram,
        cross=kernel(tasks.xt, tasks.xc),
        noise=noise[:, None, None],
        mean=posterior.mean,
        std=posterior.std,
    )
