"""The trainings of a study, each of which is one call of `npbench train`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jax
from jaxtyping import PRNGKeyArray

import npbench
from npbench.errors import InputError
from npbench.gp import RBF
from npbench.tasks import GPTasks

LENGTHSCALE = 0.5
_TASK_KEYS = ("noise", "kappa", "low", "high", "context", "targets", "inputs", "dim_x")
_finished: ContextVar[Path | None] = ContextVar("finished", default=None)


@dataclass(frozen=True)
class Training:
    """A `model` on RBF `tasks`, or those of a class. `labels` tell it from the others.

    `effort` multiplies the steps: twice the usual shows whether a result has converged. The series
    has the model's name, unless it is `called` something else.
    """

    labels: Mapping[str, Any]
    model: str
    tasks: Any
    settings: Mapping[str, Any]
    seed: int
    effort: int = 1
    called: str = ""

    @property
    def series(self) -> str:
        return self.called or self.model.rpartition(":")[2]

    @property
    def row(self) -> dict[str, Any]:
        return {"series": self.series, **self.labels, "effort": self.effort, "seed": self.seed}

    @property
    def name(self) -> str:
        """Of its folder, and of its file if it is shipped."""
        rest = [f"{key}={_short(value)}" for key, value in self.row.items() if key != "series"]
        return ",".join([self.series, *rest])

    @property
    def config(self) -> dict[str, Any]:
        """The keys and values for `npbench train`."""
        return {
            "model": self.model,
            **_task_settings(self.tasks),
            "tasks.held_out": 128,  # The study scores it on more.
            "training.optimiser": "muon",
            **self.settings,
            "training.steps": self.settings["training.steps"] * self.effort,
            "seed": self.seed,
        }

    def doubled(self) -> "Training":
        return replace(self, effort=2)

    def stored_at(self, path: Path) -> Any:
        """The Flax module at `path`, if that is this very training and it is complete."""
        if not path.exists():
            return None
        stored = npbench.load(path, self.model)
        has_these_settings = self.config.items() <= stored.config.items()
        is_complete = stored.step == self.config["training.steps"]
        return stored.module if has_these_settings and is_complete else None

    def module(self) -> Any:
        """The trained Flax module. Within `finished_in` it is read, and otherwise trained now."""
        folder = _finished.get()
        if folder is None:
            return npbench.train(self.model, settings=self.config).module
        module = self.stored_at(folder / self.name)
        if module is None:
            raise InputError(f"{folder} lacks the complete training {self.name}")
        return module


@contextmanager
def finished_in(folder: Path) -> Iterator[None]:
    """Read each training from the subfolder that has its name."""
    token = _finished.set(folder)
    try:
        yield
    finally:
        _finished.reset(token)


def rbf_tasks(noise: float = 1e-4, **settings: Any) -> GPTasks:
    """Every study has this kernel. By default, 16 points lie two to a lengthscale."""
    return GPTasks(RBF(LENGTHSCALE), noise, **settings)


def seeds_of(key: PRNGKeyArray, count: int) -> list[int]:
    """The run with `--seed 0` trains the seeds from 0 on, and each later run the next `count`."""
    first = int(jax.random.key_data(key)[-1]) * count
    return [(first + index) % 2**32 for index in range(count)]


def _task_settings(tasks: Any) -> dict[str, Any]:
    if isinstance(tasks, type):
        return {"tasks": f"{tasks.__module__}:{tasks.__name__}"}
    own = {f"tasks.{key}": getattr(tasks, key) for key in _TASK_KEYS}
    return {"tasks": "bruinsma-eq", "kernel.lengthscale": float(tasks.kernel.lengthscale), **own}


def _short(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)
