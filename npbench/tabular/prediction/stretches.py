"""Predicting a table one stretch at a time, with samples that hang together across stretches."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from scipy.spatial.distance import cdist

from npbench.gp import Floats
from npbench.progress import track
from npbench.tabular.neighbours import Rows, stretches

_LINKS = 64
"""A stretch's samples are drawn given those at so many of the nearest earlier targets."""
_NUGGET = 1e-6


class Predicted(NamedTuple):
    """Each has a row for each target. `samples` has a column for each joint sample.

    `evidence` is the mean log-density of a stretch's context, from a method that has one.
    """

    mean: Floats
    std: Floats
    samples: Floats
    evidence: float = 0.0

    def scores(self) -> Floats:
        """The samples, standardised."""
        return (self.samples - self.mean[:, None]) / self.std[:, None]


class Sampling(NamedTuple):
    """How many joint samples to draw, and with what."""

    samples: int = 0
    rng: np.random.Generator = np.random.default_rng(0)


class Method(Protocol):
    def __call__(self, x: Floats, y: Floats, targets: Floats, sampling: Sampling) -> Predicted: ...


class Normal(NamedTuple):
    """The `covariance` is None unless a joint law was asked for."""

    mean: Floats
    std: Floats
    covariance: Floats | None
    evidence: float = 0.0


Solver = Callable[[Floats, Floats, Floats, bool], Normal]
"""From a context's x and y, some targets, and whether their joint law is needed."""


def reach_for(size: int, x: Floats, targets: Floats, seasons: Sequence[float] = ()) -> int:
    """The rows to take a context from: six times a forecast's length, and four seasons."""
    if x.shape[1] > 1:
        return size
    beyond = max(targets.max() - x.max(), x.min() - targets.min())
    span = max(6 * beyond, 4 * max(seasons, default=0))
    return int(np.clip(span * len(x) / np.ptp(x), size, 8 * size))


def solved_by_stretch(
    solve: Solver, tasks: Iterable[Rows], x: Floats, y: Floats, targets: Floats, sampling: Sampling
) -> Predicted:
    """A sample is mean + std · F ε for white noise ε, and each stretch adds its rows to F."""
    is_joint = sampling.samples > 0
    mean = np.empty(len(targets))
    std = np.empty(len(targets))
    factor = np.zeros((len(targets), len(targets) if is_joint else 0))
    done = np.zeros(0, int)
    evidences = []
    for context, chosen in track(list(tasks), "Predicting"):
        links = _nearest(targets, done, chosen) if is_joint else done[:0]
        found = solve(x[context], y[context], targets[np.concatenate([chosen, links])], is_joint)
        mean[chosen] = found.mean[: len(chosen)]
        std[chosen] = found.std[: len(chosen)]
        if found.covariance is not None:
            factor[chosen] = _continued(factor, found.covariance, chosen, links)
        done = np.concatenate([done, chosen])
        evidences.append(found.evidence)
    scores = factor @ sampling.rng.standard_normal((factor.shape[1], sampling.samples))
    return Predicted(mean, std, mean[:, None] + std[:, None] * scores, float(np.mean(evidences)))


def drawn_by_stretch(
    method: Method, size: int, reach: int, x: Floats, y: Floats, targets: Floats, sampling: Sampling
) -> Predicted:
    """For a method that has no covariance to give, and so draws each stretch's samples itself."""
    mean = np.empty(len(targets))
    std = np.empty(len(targets))
    samples = np.empty((len(targets), sampling.samples))
    for context, chosen in track(list(stretches(x, targets, size, reach)), "Predicting"):
        found = method(x[context], y[context], targets[chosen], sampling)
        mean[chosen], std[chosen], samples[chosen], _ = found
    return Predicted(mean, std, samples)


def _nearest(targets: Floats, done: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    distances = cdist(targets[done], targets[chosen]).min(axis=1)
    return done[np.argsort(distances, kind="stable")[:_LINKS]]


def _continued(factor: Floats, covariance: Floats, chosen: np.ndarray, links: np.ndarray) -> Floats:
    """The factor's rows for the chosen targets, from their normal law given the linked ones.

    With correlations R, they are R₁₂ R₂₂⁻¹ F₂ + (R₁₁ − R₁₂ R₂₂⁻¹ R₂₁)^½.
    """
    deviations = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(deviations, deviations)
    count = len(chosen)
    across = correlation[count:, :count]
    linked = correlation[count:, count:] + _NUGGET * np.eye(len(links))
    weights = np.linalg.solve(linked, across).T
    variances, directions = np.linalg.eigh(correlation[:count, :count] - weights @ across)

    rows = weights @ factor[links]
    rows[:, chosen] = directions * np.sqrt(variances.clip(0))
    # Two stretches may disagree a little about the links, which must not change a variance.
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
