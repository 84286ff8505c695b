"""A few padded sizes that between them fit every batch, so that little work goes to padding."""

import numpy as np

from npbench.tasks.gp import GPTasks, bounds

_LEVELS = 48
"""The most sizes considered along each axis."""
_ROUNDS = 6
_UNFIT = 1e15


def size_buckets(tasks: GPTasks, count: int) -> list[tuple[int, int]]:
    """At most `count` pairs (context slots, target slots), smallest first, that fit every batch.

    Each pair in turn is replaced by the one that gives the fewest slots on average.
    """
    n, m, chance = size_distribution(tasks)
    fits = (n[:, None] >= n[None]) & (m[:, None] >= m[None])
    slots = np.where(fits, (n + m)[:, None], _UNFIT)[:, chance > 0]
    chosen = np.full(count, len(n) - 1)
    for place in [*range(count)] * _ROUNDS:
        others = np.delete(slots[chosen], place, axis=0).min(axis=0, initial=_UNFIT)
        chosen[place] = np.argmin(np.minimum(slots, others[None]) @ chance[chance > 0])
    return sorted({(int(n[i]), int(m[i])) for i in chosen}, key=lambda pair: (sum(pair), pair))


def size_distribution(tasks: GPTasks) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of sizes, and weights in proportion to how often each is drawn."""
    levels = [
        np.unique(np.linspace(*bounds(count), _LEVELS).round().astype(int))
        for count in (tasks.context, tasks.targets)
    ]
    n, m = np.meshgrid(*levels, indexing="ij")
    # A pair stands for every size down to the levels below it, and is drawn if any of those is.
    least_n, least_m = np.meshgrid(*(np.r_[v[0], v[:-1] + 1] for v in levels), indexing="ij")
    drawn = least_m <= tasks.most_targets(least_n)
    return n.ravel(), m.ravel(), (drawn / drawn.sum(axis=1, keepdims=True)).ravel()
