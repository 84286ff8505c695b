"""The methods that give a normal law on a stretch: the shipped neural process, and a GP."""

import math
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Array

from npbench._jax.compiler import RUN_ONCE
from npbench.gp import Floats
from npbench.gp.kernels import Kernel
from npbench.gp.regression import condition
from npbench.tabular.fitted.fit import Fit
from npbench.tabular.prediction.stretches import Normal, Predicted, Sampling, solved_by_stretch
from npbench.tasks.batch import slots_for
from npbench.training import checkpoints
from npbench.training.parts import cast

SHIPPED = "bank-np"
NP_CONTEXT = 384
GP_CONTEXT = 1000
_TILE = 256


def reach_for(size: int, x: Floats, targets: Floats, period: float | None) -> int:
    """The rows to take a context from: six times a forecast's length, and four seasons."""
    if x.shape[1] > 1:
        return size
    beyond = max(targets.max() - x.max(), x.min() - targets.min())
    span = max(6 * beyond, 4 * (period or 0))
    return int(np.clip(span * len(x) / np.ptp(x), size, 8 * size))


@dataclass(frozen=True)
class Shipped:
    """A `bank-np`, which is told the `period` of a series."""

    model: Any
    period: float | None

    def __call__(self, x: Floats, y: Floats, targets: Floats, sampling: Sampling) -> Predicted:
        reach = reach_for(NP_CONTEXT, x, targets, self.period)
        return solved_by_stretch(self.solve, NP_CONTEXT, reach, x, y, targets, sampling)

    def solve(self, x: Floats, y: Floats, targets: Floats, joint: bool) -> Normal:
        if self.model.seasonal:
            x = self._with_cycles(x)
            targets = self._with_cycles(targets)
        # Few sizes compile, and up to 128 targets cost next to nothing beside the context.
        context_slots = min(slots_for(len(x)), NP_CONTEXT)
        target_slots = max(slots_for(len(targets)), 128)
        mean, std, covariance = _law(
            self.model,
            np.resize(x, (context_slots, x.shape[1])),
            np.resize(y, (context_slots, 1)),
            np.resize(targets, (target_slots, x.shape[1])),
            np.arange(context_slots) < len(x),
            joint=joint,
        )
        real = slice(len(targets))
        return Normal(
            np.asarray(mean)[real],
            np.asarray(std)[real],
            np.asarray(covariance)[real, real] if joint else None,
        )

    def _with_cycles(self, x: Floats) -> Floats:
        """The second input counts the season's cycles, and is zero if there is none."""
        return np.hstack([x, x / (self.period or np.inf)])


@dataclass(frozen=True)
class FittedGP:
    """The exact posterior under a `fit`, one stretch at a time."""

    fit: Fit

    def __call__(self, x: Floats, y: Floats, targets: Floats, sampling: Sampling) -> Predicted:
        reach = reach_for(GP_CONTEXT, x, targets, None)
        return solved_by_stretch(self.solve, GP_CONTEXT, reach, x, y, targets, sampling)

    def solve(self, x: Floats, y: Floats, targets: Floats, joint: bool = False) -> Normal:
        fit = self.fit
        y_unit = fit.scaling.y_unit
        gram = self._prior(x, x)
        noise = fit.noise + 1e-13 * np.trace(gram)  # Or rounding could make the matrix singular.
        gp = condition(gram + noise * np.eye(len(x)), self._prior(x, targets), fit.labels(x, y))
        prior = self._prior(targets, targets)

        mean = fit.mean(targets) + y_unit * gp.mean()
        std = y_unit * np.sqrt(np.maximum(gp.variance(np.diag(prior)), 0) + noise)
        if not joint:
            return Normal(mean, std, None)
        covariance = y_unit**2 * gp.covariance(prior)
        np.fill_diagonal(covariance, std**2)
        return Normal(mean, std, covariance)

    def _prior(self, x1: Floats, x2: Floats) -> Floats:
        """k + 1 + x · x′. The level and any trend were estimated, so they stay uncertain."""
        x1 = self.fit.scaling.inputs(x1)
        x2 = self.fit.scaling.inputs(x2)
        kernel = self.fit.kernel
        tiles = [[np.asarray(_tile(kernel, a, b)) for b in _tiles(x2)] for a in _tiles(x1)]
        prior = np.block(tiles)[: len(x1), : len(x2)] + 1
        return prior + x1 @ x2.T if self.fit.has_trend else prior


@cache
def shipped(inputs: int, seed: int = 0) -> Any:
    """The one for series or for fields. Only float64 resolves a smooth series' noise."""
    name = f"pretrained:{SHIPPED}-{'series' if inputs == 1 else 'fields'}/{seed}"
    return cast(checkpoints.load(Path(name)).model, np.float64)


@partial(jax.jit, static_argnames="joint", compiler_options=RUN_ONCE)
def _law(model: Any, *task: Floats, joint: bool) -> tuple[Array, Array, Array | None]:
    law = model(*task)
    return law.mean[:, 0], law.std[:, 0], law.covariance if joint else None


def _tiles(x: Floats) -> Floats:
    """In pieces of one size, so that one program serves all."""
    return np.resize(x, (math.ceil(len(x) / _TILE), _TILE, x.shape[1]))


@jax.jit
def _tile(kernel: Kernel, x1: Floats, x2: Floats) -> Array:
    return kernel(x1, x2)
