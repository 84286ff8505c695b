"""The scale of a model's training: how to bring a task to it, or tell that one is far from it."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from scipy.spatial import KDTree

from npbench.config.training import FILE_TASKS, LABELS
from npbench.errors import InputError
from npbench.evaluation.arrays import is_traced

EXTENT = 2.0
"""A usual context of a model that was trained on a file spans ±EXTENT."""
_FAR = 20.0


class Scaling(NamedTuple):
    """From the user's units to the model's. It depends on the context alone."""

    x_centre: Any
    x_unit: Any
    y_centre: Any
    y_unit: Any

    @classmethod
    def of(cls, xc: Any, yc: Any, x_unit: Any, y_unit: float) -> "Scaling":
        """The labels get the deviation one. `y_unit` serves if they are all the same."""
        if not len(xc):
            raise InputError("a model that was trained on a file needs at least one context point")
        xp = jnp if is_traced(xc, yc) else np
        varies = yc.max() > yc.min()
        spread = xp.sqrt(xp.where(varies, yc.var(), y_unit**2))
        return cls(
            (xc.min(axis=0) + xc.max(axis=0))[None] / 2, np.array([x_unit]), yc.mean(), spread
        )

    @property
    def log_unit(self) -> Any:
        return (jnp if is_traced(self.y_unit) else np).log(self.y_unit)

    def inputs(self, x: Any) -> Any:
        return (x - self.x_centre) / self.x_unit

    def labels(self, y: Any) -> Any:
        return (y - self.y_centre) / self.y_unit


def stored_unit(config: Mapping[str, Any]) -> np.ndarray | None:
    """The inputs' units, if the model was trained on a file."""
    return np.array(config["tasks.x_unit"]) if config["tasks"] == FILE_TASKS else None


def usual_labels(config: Mapping[str, Any]) -> tuple[float, float] | None:
    """The mean and deviation of the labels in training, if the config tells them."""
    if "tasks.missing_outputs" in config:  # A source of the user's own.
        return config.get(LABELS)
    if "kernel.scale" not in config and config["kernel"]:
        return None
    noise = config.get("tasks.noise", 0) ** 0.5
    return 0.0, float(np.hypot(np.max(config.get("kernel.scale", 1.0)), noise))


def warn_if_far(config: Mapping[str, Any], model: Any, xc: Any, yc: Any, xt: Any) -> None:
    """A model that is `unit_free` has no scale, and one that is `equivariant` has no origin."""
    model = getattr(model, "model", model)  # What takes missing outputs wraps another.
    if getattr(model, "unit_free", False) or is_traced(xc, yc, xt):
        return
    low, high = config["tasks.low"], config["tasks.high"]
    sites, width, faults = np.unique(xc, axis=0), high - low, []
    (centre, size), y = usual_labels(config) or (0, np.inf), yc[~np.isnan(yc)]
    if (np.abs(y - centre) > _FAR * size).any():
        furthest = y[np.abs(y - centre).argmax()]
        faults.append(f"the labels reach {furthest:.3g}, and it saw {centre:.3g} ± {2 * size:.2g}")
    x = np.vstack([xc, xt])
    if (
        not getattr(model, "equivariant", False)
        and np.abs(x - (low + high) / 2).max() > 1.5 * width
    ):
        faults.append(f"the inputs run from {x.min():.4g} to {x.max():.4g}")
    elif len(sites) > 3 and not (
        np.ptp(sites, axis=0).max() > width / _FAR**2
        and np.median(KDTree(sites).query(sites, 2)[0][:, 1]) < width * x.shape[1] ** 0.5
    ):
        faults.append("the context's points are far more, or far less, spread out than it saw")
    if faults:
        warnings.warn(
            f"this task is far from the model's training, so its prediction may be wrong: "
            f"{'; '.join(faults)}. Rescale the numbers, or let `npbench.predict` do so",
            stacklevel=4,
        )
