"""The baseline that anyone tries first: copy a neighbour, or the same time in the last season."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from npbench.gp import Floats
from npbench.tabular.neighbours import stride_for
from npbench.tabular.prediction.stretches import Predicted, Sampling

_SAMPLE = 2000
_LAGS = 32
_NOISE = 1.5
"""To copy a neighbour in pure noise errs by twice its variance. From here on the mean is better."""


@dataclass(frozen=True)
class Naive:
    """Its deviation is the error that the same rule makes on the known rows. It has no joint law.

    A gap in a series gets a straight line, and noise gets its mean. A season is copied where that
    errs less.
    """

    seasons: Sequence[float]

    def __call__(self, x: Floats, y: Floats, targets: Floats, sampling: Sampling) -> Predicted:
        tree = KDTree(x)
        spacing = _spacing(tree)
        lags = np.geomspace(spacing, np.ptp(x, axis=0).max() / 2 + spacing, _LAGS)
        squares = _mean_squares(tree, y, lags, spacing)

        def variance_over(distance: np.ndarray) -> Floats:
            return np.interp(distance, lags, squares)

        distances, rows = map(np.asarray, tree.query(targets))
        site = np.unique(x, axis=0, return_inverse=True)[1]
        levels = (np.bincount(site, y) / np.bincount(site))[site]  # Repeats share their mean.
        mean = levels[rows]
        variance = variance_over(distances)
        if squares[0] > _NOISE * y.var():
            mean[:] = y.mean()
            variance[:] = y.var() * (1 + 1 / len(y))
        elif x.shape[1] == 1:
            times = x[:, 0]
            inside = (times[0] < targets[:, 0]) & (targets[:, 0] < times[-1])
            mean[inside], variance[inside] = _line(times, levels, targets[inside, 0], variance_over)
        for period in self.seasons:
            beyond = (targets[:, 0] - x[-1, 0]) / period
            back = period * np.ceil(beyond - 1e-6).clip(1)
            missed, rows = map(np.asarray, tree.query(targets - back[:, None]))
            multiples = period * np.arange(1, _LAGS + 1)
            seasonal = np.interp(back, multiples, _mean_squares(tree, y, multiples, spacing))
            better = (seasonal < variance) & (missed < 0.75 * spacing)
            mean[better] = levels[rows[better]]
            variance[better] = seasonal[better]
        std = np.sqrt(np.maximum(variance, 1e-12 * y.var() + 1e-300))
        return Predicted(mean, std, np.empty((len(targets), 0)))


def _line(
    times: Floats, y: Floats, targets: Floats, variance_over: Callable[[Floats], Floats]
) -> tuple[Floats, Floats]:
    """The straight line between a target's two neighbours, and the variance of its error.

    With v the mean square of a change, neighbours a before and b after, and s = a/(a + b), that is
    (1 − s) v(a) + s v(b) − s (1 − s) v(a + b).
    """
    after = np.searchsorted(times, targets)
    back = targets - times[after - 1]
    forth = times[after] - targets
    share = back / (back + forth)
    ends = (1 - share) * variance_over(back) + share * variance_over(forth)
    variance = np.maximum(ends - share * (1 - share) * variance_over(back + forth), ends / 8)
    return (1 - share) * y[after - 1] + share * y[after], variance


def _spacing(tree: KDTree) -> float:
    sites = np.unique(tree.data[:: stride_for(tree.n, 50_000)], axis=0)
    distances = np.asarray(KDTree(sites).query(sites[-_SAMPLE:], 2)[0])
    return float(np.median(distances[:, 1]))  # The nearest of all is the site itself.


def _mean_squares(tree: KDTree, y: Floats, lags: Floats, spacing: float) -> Floats:
    """Of the change in y over each distance. Without rows so far apart, the last holds."""
    starts = np.arange(0, tree.n, stride_for(tree.n, _SAMPLE))
    along = np.eye(tree.m)[np.arange(len(starts)) % tree.m]  # Each input in turn.
    mean_square = 2 * y.var()  # As between independent values.
    found = []
    for lag in lags:
        missed, ends = tree.query(tree.data[starts] + lag * along)
        near = missed < 0.99 * min(lag / 2, spacing)
        changes = (y[ends] - y[starts])[near]
        if len(changes) > 4:
            mean_square = np.mean(changes**2)
        found.append(mean_square)
    return np.array(found)
