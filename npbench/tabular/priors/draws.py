"""What the simulations share: random sizes and shocks, and how a task is cut from one."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from npbench.tabular.neighbours import Job, Rows, cut
from npbench.tasks import Batch
from npbench.tasks.batch import stacked

CONTEXT = 128
TARGETS = 32


def batches_of(task: Callable[[Generator], Batch], rng: Generator, batch: int) -> Iterator[Batch]:
    while True:
        yield stacked([task(rng) for _ in range(batch)])


def some_rows(rng: Generator, x: np.ndarray, job: Job) -> Rows:
    """A task of a random size among these sorted places."""
    size = CONTEXT if chance(rng, 0.7) else int(rng.integers(16, CONTEXT))
    reach = size if chance(rng, 0.7) else int(size * rng.uniform(1, 3))
    held = round(log_uniform(rng, 3, size / (2.5 if job == "future" else 4)))
    start = len(x) - held if job == "future" else int(rng.integers(len(x)))
    return cut(KDTree(x), job, start, held, size, reach, rng)


def task_of(rng: Generator, x: np.ndarray, y: np.ndarray, rows: Rows) -> Batch:
    """With standardised labels, of which a few in the context may be wrong."""
    context = rows.context
    targets = rng.permutation(rows.targets)[:TARGETS]
    y = (y - y[context].mean()) / y[context].std()
    has_outliers = chance(rng, 0.06)
    is_outlier = has_outliers & (rng.random(len(context)) < 0.02)
    yc = y[context] + is_outlier * rng.normal(0, 2, len(context))
    return Batch(x[context], yc[:, None], x[targets], y[targets, None])


def log_uniform(rng: Generator, least: float, most: float) -> float:
    return float(np.exp(rng.uniform(np.log(least), np.log(most))))


def chance(rng: Generator, probability: float) -> bool:
    """As a factor it switches a term off whose numbers are still drawn, so that seeds hold."""
    return rng.random() < probability


def heavy_tailed(rng: Generator, count: int) -> np.ndarray:
    """Student's t, from tails without a finite kurtosis to nearly normal ones."""
    return rng.standard_t(log_uniform(rng, 3.5, 100), count)


def warped(rng: Generator, y: np.ndarray) -> np.ndarray:
    """Some quantities are skewed, or vary more where they are large."""
    if chance(rng, 0.75):
        return y
    softplus = np.logaddexp(0, rng.uniform(0.3, 2) * (y - np.median(y[-256:])))
    return rng.choice([-1, 1], p=[0.2, 0.8]) * (softplus + 0.05 * y)
