"""Regression tasks drawn from Gaussian processes."""

from npbench.tasks.batch import Tasks
from npbench.tasks.gp import GPTasks

__all__ = ["GPTasks", "Tasks"]
