"""The tasks and trainings of `learnt-depth`. `learnt-algorithm` and `theorem15` read them too."""

from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np

from npbench.gp import make_kernel, spectrum
from npbench.paper.common.ladder import LENGTHSCALE, Ladder, Rung
from npbench.paper.common.trainings import Training
from npbench.tasks import GPTasks
from npbench.training import RUN_ONCE

SHIPPED = Path(__file__).parents[1] / "studies" / "trained"
"""`scripts/results/ship_study.py` copies them here from the study's folder."""
STEPS = 16000
"""At an effort of 1. The results, and the networks that ship, are those of twice as many."""
INPUTS = 4
POINTS = 32
LEAST_NOISE = 1e-12
"""Without it, float64 cannot draw the targets of a task whose context needs no noise."""
_CONTEXTS = 256
"""So many set the noise."""
_SETTINGS: dict[Rung, dict[str, Any]] = {
    # It needs the most layers, and they are cheap.
    "polynomial": {"model.layers": 20, "training.learning_rate": 0.002},
    "attention": {"model.layers": 16, "model.full_layers": 8, "training.learning_rate": 0.004},
    "tnp": {"model.layers": 16, "model.full_layers": 6, "training.learning_rate": 0.01},
}


def tasks_at(kappa: float, kernel: Any = "rbf", dim_x: int = INPUTS, n: int = POINTS) -> GPTasks:
    """Uniform inputs on [−2, 2], and one noise, which gives the median context this κ.

    The lengthscale keeps its ratio to the spacing of the points.
    """
    lengthscale = LENGTHSCALE * POINTS ** (1 / INPUTS) / n ** (1 / dim_x)
    covariance = make_kernel(kernel, lengthscale=round(lengthscale, 6))
    largest, least = _ends_of_spectra(covariance, dim_x, n)
    noise = np.median((largest - kappa * least) / (kappa - 1))
    rounded = float(f"{max(noise, LEAST_NOISE):.3g}")  # So that every machine finds the same.
    return GPTasks(covariance, rounded, context=n, dim_x=dim_x)


def training(rung: Rung, kappa: float, seed: int, steps: int = STEPS) -> Training:
    settings = {
        "model.rung": rung,
        **_SETTINGS[rung],
        "training.objective": "own",
        "training.batch": 8,
        "training.steps": steps if rung == "tnp" else steps // 2,
    }
    model = f"{Ladder.__module__}:{Ladder.__name__}"
    return Training({"kappa": float(kappa)}, model, tasks_at(kappa), settings, seed, called=rung)


def file_of(training: Training) -> Path:
    return SHIPPED / f"{training.name}.safetensors"


def shipped(training: Training) -> Any:
    """The Flax module, or None if this training does not come with npbench."""
    return training.stored_at(file_of(training))


@cache
def _ends_of_spectra(kernel: Any, dim_x: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    x = np.random.default_rng(0).uniform(-2, 2, (_CONTEXTS, n, dim_x))
    with jax.enable_x64(True):
        eigenvalues = spectrum(jax.jit(kernel.__call__, compiler_options=RUN_ONCE)(x))
    return eigenvalues[:, 0], eigenvalues[:, -1]
