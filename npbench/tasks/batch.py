"""The one container for tasks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np


class Batch(NamedTuple):
    """Tasks padded to one size. A task is a context (`xc`, `yc`) and its targets (`xt`, `yt`).

    The four arrays have the shapes (tasks, n, d_x), (tasks, n, d_y), (tasks, m, d_x) and
    (tasks, m, d_y). `mask` is (tasks, n) and `target_mask` is (tasks, m). They are true at the real
    points, and None means that all are real. Where one output can be missing while another is
    known, give them a last axis of d_y.

    `truth` holds whatever the source's `oracle` needs, such as a kernel. No model sees it.
    """

    xc: Any
    yc: Any
    xt: Any
    yt: Any = None
    mask: Any = None
    target_mask: Any = None
    truth: Any = None

    @property
    def inputs(self) -> tuple[Any, Any, Any, Any]:
        """What a model may see: `model(*batch.inputs)`."""
        return self.xc, self.yc, self.xt, self.mask

    def take(self, rows: Any) -> "Batch":
        """The tasks that `rows` selects. An array with a single row is shared by all tasks."""
        return jax.tree.map(lambda array: array if len(array) == 1 else array[rows], self)


def real_points(mask: Any, labels: Any) -> Any:
    """Where a point has at least one label."""
    return mask.any(axis=-1) if mask.ndim == labels.ndim else mask


def cleared(batch: Batch) -> Batch:
    """With both masks, and zeros in the padding, which could otherwise give a label away."""

    def clear(x: Any, y: Any, mask: Any) -> tuple[Any, Any, Any]:
        xp = np if all(isinstance(a, np.ndarray | None) for a in (x, y, mask)) else jnp
        mask = xp.ones(y.shape[:-1], bool) if mask is None else mask.astype(bool)
        entries = mask if mask.ndim == y.ndim else mask[..., None]
        return xp.where(real_points(mask, y)[..., None], x, 0), xp.where(entries, y, 0), mask

    xc, yc, mask = clear(batch.xc, batch.yc, batch.mask)
    xt, yt, target_mask = clear(batch.xt, batch.yt, batch.target_mask)
    return Batch(xc, yc, xt, yt, mask, target_mask, batch.truth)


def per_target(batch: Batch, totals: Any) -> Any:
    """Sums over each task's targets, as means. A task with no target counts as zero."""
    if batch.target_mask is None:
        return totals / batch.yt.shape[-2]
    count = real_points(batch.target_mask, batch.yt).sum(axis=-1)
    return totals / jnp.maximum(count, 1).astype(totals.dtype)


def resized(batch: Batch, n: int, m: int) -> Batch:
    """Cut or padded to n context slots and m target slots. The batch must have its masks."""

    def resize(name: str, slots: int) -> Any:
        array = getattr(batch, name)
        if slots <= array.shape[1]:
            return array[:, :slots]
        rows = [(0, 0), (0, slots - array.shape[1]), *[(0, 0)] * (array.ndim - 2)]
        return (np if isinstance(array, np.ndarray) else jnp).pad(array, rows)

    context = {name: resize(name, n) for name in ("xc", "yc", "mask")}
    targets = {name: resize(name, m) for name in ("xt", "yt", "target_mask")}
    return batch._replace(**context, **targets)


def stacked(tasks: Sequence[Batch]) -> Batch:
    """One batch from single tasks of NumPy arrays, which may differ in size."""
    n, m = (max(len(task[part]) for task in tasks) for part in (0, 2))
    rows = [resized(cleared(Batch(*(part[None] for part in task[:4]))), n, m) for task in tasks]
    return jax.tree.map(lambda *arrays: np.concatenate(arrays), *rows)


def slots_for(points: int) -> int:
    """The next power of two, from 16. Padding to it leaves few sizes to compile for."""
    return 1 << max(points - 1, 15).bit_length()
