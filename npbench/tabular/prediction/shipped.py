"""Predicting with the neural process that comes with npbench."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array

from npbench._jax.compiler import LONG_LIVED, RUN_ONCE
from npbench.gp import Floats
from npbench.tabular.neighbours import Rows, stretches, stretches_by_phase, stride_for
from npbench.tabular.prediction.stretches import (
    Normal,
    Predicted,
    Sampling,
    reach_for,
    solved_by_stretch,
)
from npbench.tasks.batch import slots_for
from npbench.training import checkpoints
from npbench.training.parts import cast

SHIPPED = "bank-np"
CONTEXT = 384
_CONTEXT_BY_PHASE = 256
_SMALL_CONTEXT = 128
"""That of the training. A row costs a third of what it does in the largest."""
_MOST_LARGE_TASKS = 50
_LONG_SEASON = 20
"""In rows. A forecast may be cut by its time in such a season."""
_GRAIN = 32
_MANY_PAIRS = 10**6


class Slots(NamedTuple):
    """What the tasks of a whole request are padded to, so that they share one compilation.

    If the tasks are `many`, that is worth three times as long, for a program twice as fast.
    """

    context: int
    targets: int
    many: bool

    @classmethod
    def holding(cls, context: int, targets: int, tasks: int) -> "Slots":
        context = _GRAIN * stride_for(context, _GRAIN)
        targets = _GRAIN * stride_for(targets, _GRAIN)
        return cls(context, targets, many=tasks * context**2 > _MANY_PAIRS)


@dataclass(frozen=True)
class Shipped:
    """A `bank-np`, which is told the `seasons` of a series.

    With `zero`, it predicts log(y − zero). Its evidence is still for y, so that the two compare.
    """

    model: Any
    seasons: Sequence[float]
    slots: Slots
    zero: float | None = None

    def __call__(self, x: Floats, y: Floats, targets: Floats, sampling: Sampling) -> Predicted:
        return solved_by_stretch(self.solve, self._tasks(x, targets), x, y, targets, sampling)

    def solve(self, x: Floats, y: Floats, targets: Floats, joint: bool) -> Normal:
        log_jacobian = 0.0
        if self.zero is not None:
            y = np.log(y - self.zero)
            log_jacobian = -y.sum()
        count = len(targets)
        target_slots = self.slots.targets if count <= self.slots.targets else slots_for(count)
        program = _for_many if self.slots.many else _for_few
        mean, std, covariance, evidence = program(
            self.model,
            self._padded(x, self.slots.context),
            np.resize(y, (self.slots.context, 1)),
            self._padded(targets, target_slots),
            np.arange(self.slots.context) < len(x),
            joint=joint,
        )
        return Normal(
            np.asarray(mean)[:count],
            np.asarray(std)[:count],
            np.asarray(covariance)[:count, :count] if joint else None,
            float(evidence) + log_jacobian,
        )

    def _tasks(self, x: Floats, targets: Floats) -> Iterator[Rows]:
        size = self.slots.context
        if goes_by_phase(x, targets, self.seasons):
            return stretches_by_phase(x, targets, size, self.seasons)
        return stretches(x, targets, size, reach_for(size, x, targets, self.seasons))

    def _padded(self, x: Floats, slots: int) -> Floats:
        """With an input for each season that the model takes, which is zero if there is none."""
        periods = [*self.seasons, *[np.inf] * self.model.seasons][: self.model.seasons]
        inputs = np.hstack([x, *(x / period for period in periods)])
        return np.resize(inputs, (slots, inputs.shape[1]))


def goes_by_phase(x: Floats, targets: Floats, seasons: Sequence[float]) -> bool:
    """Whether this is a forecast with long seasons, of which a context could not hold four."""
    if not seasons or len(x) <= CONTEXT or targets.min() <= x.max():
        return False
    step = float(np.median(np.diff(np.unique(x))))
    return min(seasons) > _LONG_SEASON * step and 4 * max(seasons) > CONTEXT * step


def work_for(x: Floats, targets: Floats, seasons: Sequence[float]) -> tuple[int, int]:
    """The size of a series' contexts, and roughly how many of them it takes."""
    if goes_by_phase(x, targets, seasons):
        return _CONTEXT_BY_PHASE, min(len(targets), 24)
    if x.shape[1] == 1 and targets.min() > x.max():
        return min(len(x), CONTEXT), 1
    size = CONTEXT if min(len(targets), len(x) // CONTEXT) < _MOST_LARGE_TASKS else _SMALL_CONTEXT
    return min(len(x), size), min(len(targets), stride_for(len(x), size))


@cache
def weights_for(inputs: int, seed: int = 0) -> Any:
    """The model for series or that for fields. Only float64 resolves a smooth series' noise."""
    name = f"pretrained:{SHIPPED}-{'series' if inputs == 1 else 'fields'}/{seed}"
    return cast(checkpoints.load(Path(name)).model, np.float64)


def _law(model: Any, *task: Floats, joint: bool) -> tuple[Array, Array, Array | None, Array]:
    law, evidence = model.with_evidence(*task)
    return law.mean[:, 0], law.std[:, 0], law.covariance if joint else None, evidence[0]


_for_few = jax.jit(_law, static_argnames="joint", compiler_options=RUN_ONCE)
_for_many = jax.jit(_law, static_argnames="joint", compiler_options=LONG_LIVED)
