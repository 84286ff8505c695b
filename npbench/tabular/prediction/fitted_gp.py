"""Predicting with the GP that was fitted to a table."""

import math
from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Array

from npbench.gp import Floats
from npbench.gp.kernels import Kernel
from npbench.gp.regression import condition
from npbench.tabular.fitted.fit import Fit
from npbench.tabular.neighbours import stretches
from npbench.tabular.prediction.stretches import (
    Normal,
    Predicted,
    Sampling,
    reach_for,
    solved_by_stretch,
)

CONTEXT = 1000
_TILE = 256


@dataclass(frozen=True)
class FittedGP:
    """The exact posterior under a `fit`, one stretch at a time."""

    fit: Fit

    def __call__(self, x: Floats, y: Floats, targets: Floats, sampling: Sampling) -> Predicted:
        tasks = stretches(x, targets, CONTEXT, reach_for(CONTEXT, x, targets))
        return solved_by_stretch(self.solve, tasks, x, y, targets, sampling)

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


def _tiles(x: Floats) -> Floats:
    """In pieces of one size, so that one program serves all."""
    return np.resize(x, (math.ceil(len(x) / _TILE), _TILE, x.shape[1]))


@jax.jit
def _tile(kernel: Kernel, x1: Floats, x2: Floats) -> Array:
    return kernel(x1, x2)
