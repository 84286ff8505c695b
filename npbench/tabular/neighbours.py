"""Which rows of a table make a task.

A context has the rows nearest to the targets, and ever fewer of those further off. So the work
grows linearly with the rows, and training sees the contexts that prediction will.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

Job = Literal["scattered", "gap", "future"]
JOBS: tuple[Job, ...] = ("scattered", "gap", "future")
MOST_TARGETS = 1024
"""In one task."""
_MOST_ANCHORS = 64
"""So many of a task's targets stand for all, when distances to them are measured."""
_PHASES_A_GROUP = 4
_MOST_GROUPS = 24
_SEASONS_BACK = 10


class Rows(NamedTuple):
    """One task, as row numbers."""

    context: np.ndarray
    targets: np.ndarray


def distance_units(x: np.ndarray) -> np.ndarray:
    """A unit for each input under which distances make sense.

    It is the input's range. On a grid the units are such that all steps are equally long.
    """
    units = np.ptp(x, axis=0)
    levels = np.array([len(np.unique(values)) for values in x.T])
    is_on_a_grid = np.prod(levels, dtype=float) <= 4 * len(x)
    if is_on_a_grid:
        units = units * (levels.max() - 1) / np.maximum(levels - 1, 1)
    return np.where(units > 0, units, 1.0)


def stride_for(count: int, most: int) -> int:
    """The least step through `count` rows that takes at `most` so many."""
    return max(-(-count // most), 1)


def nearest(tree: KDTree, centre: np.ndarray, count: int) -> np.ndarray:
    """The `count` rows nearest to `centre`, the nearest first."""
    _, rows = tree.query(centre, min(count, tree.n))
    return np.atleast_1d(rows)


def sample_window(
    x: np.ndarray, centre: np.ndarray, window: int, count: int, rng: np.random.Generator
) -> np.ndarray:
    """`count` distinct rows at random, of the `window` rows in the least box around `centre`."""
    if window >= len(x):
        inside = np.arange(len(x))
    else:
        distances = np.abs(x - centre).max(axis=1)
        inside = np.sort(np.argpartition(distances, window)[:window])
    return rng.choice(inside, count, replace=False)


def cut(
    tree: KDTree, job: Job, start: int, held: int, size: int, reach: int, rng: np.random.Generator
) -> Rows:
    """A task that holds out `held` rows near row `start`, or from it on. The rows are sorted.

    Its context has at most `size` of the `reach` nearest other rows.
    """
    x = tree.data
    if job == "future":
        targets = np.arange(start, min(start + held, len(x)))
        # Rows that tie with `start` in the first input are no past of it.
        end = int(np.searchsorted(x[:, 0], x[start, 0]))
        others = np.arange(max(end - reach, 0), end)
    else:
        window = nearest(tree, x[start], reach + held)
        eligible = max(size // 2, 2 * held) if job == "scattered" else held
        chosen = rng.permutation(min(eligible, len(window)))[:held]
        targets = window[chosen]
        others = np.delete(window, chosen)
    return Rows(_context_among(x, others, x[targets], size), targets)


def stretches(x: np.ndarray, targets: np.ndarray, size: int, reach: int) -> Iterator[Rows]:
    """Tasks that between them cover the targets. A context has `size` of the `reach` nearest rows.

    A group of targets is split until at most half a context lies among them.
    """
    tree = KDTree(x)
    waiting = [np.arange(len(targets))]
    while waiting:
        group = waiting.pop()
        points = targets[group]
        low = points.min(axis=0)
        high = points.max(axis=0)
        centre = (low + high) / 2
        diameter = np.linalg.norm(high - low)
        rows_inside = tree.query_ball_point(centre, diameter / 2, return_length=True)
        along_widest = points[:, np.argmax(high - low)]
        order = np.argsort(along_widest, kind="stable")
        if len(x) > size and rows_inside > size // 2 and diameter > 1e-9:
            waiting += reversed(np.split(group[order], [_widest_break(along_widest[order])]))
        elif len(group) > MOST_TARGETS:
            waiting += reversed(np.array_split(group[order], 2))
        else:
            yield Rows(_context_among(x, nearest(tree, centre, reach), points, size), group)


def stretches_by_phase(
    x: np.ndarray, targets: np.ndarray, size: int, seasons: Sequence[float]
) -> Iterator[Rows]:
    """Tasks for a forecast whose seasons are too long for a context to hold several of them.

    The targets are grouped by their time in the shortest season, such as the hour of the day. A
    context has the rows at those times, and at the times of the latest rows, which show the level.
    """
    times = x[:, 0]
    season = min(seasons)
    step = np.median(np.diff(np.unique(times)))
    groups = min(round(season / step / _PHASES_A_GROUP), _MOST_GROUPS)

    def group_of(moments: np.ndarray) -> np.ndarray:
        return np.floor((moments - times[-1] - step / 2) / season * groups).astype(int) % groups

    since_last = (times[-1] - times + step / 2) % season
    is_like_the_latest = since_last < 2 * step
    is_recent = times > times[-1] - _SEASONS_BACK * max(seasons)
    of_targets = group_of(targets[:, 0])
    for group in np.unique(of_targets):
        rows = np.flatnonzero(is_recent & (is_like_the_latest | (group_of(times) == group)))
        alike = np.flatnonzero(of_targets == group)
        for chosen in np.array_split(alike, stride_for(len(alike), MOST_TARGETS)):
            yield Rows(_context_among(x, rows, targets[chosen], size), chosen)


def _context_among(x: np.ndarray, rows: np.ndarray, targets: np.ndarray, size: int) -> np.ndarray:
    """At most `size` of the `rows`: half are the nearest to a target, and the rest thin out."""
    if len(rows) <= size:
        return np.sort(rows)
    anchors = targets[:: stride_for(len(targets), _MOST_ANCHORS)]
    distances = cdist(x[rows], anchors).min(axis=1)
    nearest_first = rows[np.lexsort((rows, distances.round(9)))]
    skipped = (len(rows) - size) * np.linspace(-1, 1, size).clip(0) ** 2
    return np.sort(nearest_first[np.arange(size) + skipped.round().astype(int)])


def _widest_break(places: np.ndarray) -> int:
    """Where to split sorted targets: near their middle, and between gaps rather than within one."""
    shares = (places - places[0]) / np.ptp(places)
    off_centre = np.abs(shares[1:] + shares[:-1] - 1)
    merits = np.diff(shares) * (1.01 - off_centre)
    return 1 + int(np.argmax(merits.round(12)))
