"""Objectives, the training loop, scores and checkpoints."""

from npbench.training.loop import Fitted, cast, fit
from npbench.training.objectives import (
    Objective,
    elbo,
    importance_weighted,
    likelihood,
    squared_error,
)

__all__ = [
    "Fitted",
    "Objective",
    "cast",
    "elbo",
    "fit",
    "importance_weighted",
    "likelihood",
    "squared_error",
]
