"""Simulated fields over two inputs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import fft

from npbench.tabular.neighbours import JOBS
from npbench.tabular.priors.draws import (
    batches_of,
    chance,
    heavy_tailed,
    log_uniform,
    some_rows,
    task_of,
    warped,
)
from npbench.tasks import Batch

_SIDE = 64
"""Of a field's lattice."""


class Fields:
    """Random fields of any smoothness, stretched and uneven, on a lattice or part of one."""

    dim_x = 2
    dim_y = 1

    def batches(self, rng: Generator, batch: int) -> Iterator[Batch]:
        return batches_of(self._task, rng, batch)

    def _task(self, rng: Generator) -> Batch:
        x = np.indices((_SIDE, _SIDE), float).reshape(2, -1).T
        amplitude = np.exp(chance(rng, 0.6) * rng.uniform(0, 0.9) * _matern_field(rng, 5, 20))
        main = _matern_field(rng, 1.5, 30)
        if chance(rng, 0.15):
            main = np.abs(main)  # Sharp valleys.
        y = main * amplitude
        y += chance(rng, 0.5) * log_uniform(rng, 0.3, 3) * _matern_field(rng, 8, 40)
        y += chance(rng, 0.3) * x @ rng.normal(0, 0.05, 2)

        shocks = heavy_tailed(rng, len(y))
        noise = log_uniform(rng, 0.005, 0.8) * shocks
        y += noise * amplitude if chance(rng, 0.5) else noise

        kept = rng.random(len(y)) < (1 if chance(rng, 0.4) else log_uniform(rng, 0.06, 0.8))
        y = warped(rng, y / y.std())
        job = JOBS[rng.choice(2, p=[0.6, 0.4])]
        return task_of(rng, x[kept], y[kept], some_rows(rng, x[kept], job))


def _matern_field(rng: Generator, least: float, most: float) -> np.ndarray:
    """A standardised draw on the lattice, with a lengthscale ℓ between `least` and `most` cells.

    Its spectrum is (1 + (2πℓ|f|)²/2ν)^−(ν + 1), with the frequencies f turned and stretched.
    """
    angle = rng.uniform(0, np.pi) * chance(rng, 0.5)
    stretch = np.exp(rng.normal(0, 0.4))
    nu = log_uniform(rng, 0.3, 6)
    lengthscale = log_uniform(rng, least, most)

    u, v = np.meshgrid(fft.fftfreq(_SIDE), fft.rfftfreq(_SIDE), indexing="ij")
    along = u * np.cos(angle) + v * np.sin(angle)
    across = v * np.cos(angle) - u * np.sin(angle)
    squares = (along * stretch) ** 2 + (across / stretch) ** 2
    squares *= (2 * np.pi * lengthscale) ** 2 / (2 * nu)
    white = fft.rfft2(rng.normal(size=(_SIDE, _SIDE)))
    values: Any = fft.irfft2(white * (1 + squares) ** (-(nu + 1) / 2))
    return (values - values.mean()).ravel() / values.std()
