"""A few padded sizes that between them fit every batch, so that little work goes to padding."""

import numpy as np

from npbench.tasks.gp import GPTasks, bounds

_LEVELS = 48
"""The most sizes considered along each axis."""


def size_buckets(tasks: GPTasks, count: int) -> list[tuple[int, int]]:
    """At most `count` pairs (context slots, target slots), the smallest first. The last fits all.

    Each pair added is the one that most lowers the expected number of slots.
    """
    n, m, chance = _distribution(tasks)
    fits = (n[:, None] >= n[None]) & (m[:, None] >= m[None])
    slots_if_added = np.where(fits, (n + m)[:, None], np.inf)
    buckets = [(int(n.max()), int(m.max()))]
    slots = np.full(len(n), sum(buckets[0]))
    for _ in range(count - 1):
        best = np.argmin(np.minimum(slots_if_added, slots[None]) @ chance)
        buckets.append((int(n[best]), int(m[best])))
        slots = np.minimum(slots_if_added[best], slots)
    return sorted(set(buckets), key=lambda bucket: (sum(bucket), bucket))


def _distribution(tasks: GPTasks) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of sizes, and weights in proportion to how often each is drawn."""
    levels = [
        np.unique(np.linspace(*bounds(count), _LEVELS).round().astype(int))
        for count in (tasks.context, tasks.targets)
    ]
    n, m = np.meshgrid(*levels, indexing="ij")
    drawn = m <= tasks.most_targets(n)
    return n.ravel(), m.ravel(), (drawn / drawn.sum(axis=1, keepdims=True)).ravel()
