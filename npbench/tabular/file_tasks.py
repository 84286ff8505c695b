"""Tasks for `train --data`: windows of a file's series, with validation and test rows apart."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from annotated_types import Interval
from numpy.random import Generator
from scipy.spatial import KDTree

from npbench.errors import InputError
from npbench.evaluation.scaling import EXTENT, Scaling
from npbench.gp import Floats
from npbench.tabular.file_split import split_rows
from npbench.tabular.neighbours import JOBS, Job, cut, distance_units, nearest
from npbench.tabular.reading.dataset import Dataset, read_dataset
from npbench.tabular.reading.files import content_of
from npbench.tabular.season import season
from npbench.tasks import Batch
from npbench.tasks.batch import stacked
from npbench.tasks.compose import compose_tasks
from npbench.tasks.spec import FILE

_MOST_CONTEXTS_IN_A_WINDOW = 8
_ATTEMPTS_PER_TASK = 200
Count = Annotated[int, Interval(ge=1, le=1024)]


class Part(NamedTuple):
    """A series, or its beginning. Targets come from row `first` on."""

    x: Floats
    y: Floats
    tree: KDTree
    first: int = 0


class FileTasks:
    """A task has up to `context` rows out of the `window` nearest to its up to `targets` rows.

    Training sees no validation or test row, and validation sees no test row, neither as a target
    nor in a context. With a `validation_share` of zero there are no validation tasks.
    """

    dim_y = 1

    def __init__(
        self,
        file: str,
        sha256: str,
        x: list[str] | None = None,
        y: str | None = None,
        group: str | None = None,
        missing: list[str] | None = None,
        decimal: Literal["point", "comma"] | None = None,
        date_format: str | None = None,
        keep_extremes: bool = False,
        hold_out: Literal["mixed", "scattered", "gap", "future"] = "mixed",
        context: Annotated[int, Interval(ge=2, le=1024)] = 64,
        targets: Count = 16,
        window: Annotated[int, Interval(ge=2)] | None = None,
        x_unit: list[Annotated[float, Interval(gt=0)]] | None = None,
        y_unit: Annotated[float, Interval(gt=0)] | None = None,
        validation_share: Annotated[float, Interval(ge=0, le=0.5)] = 0.2,
        keep_constant_series: bool = False,
    ) -> None:
        if digest(file) != sha256:
            raise InputError(f"{file} is not the file that this training read; train on it anew")
        self.data = _read(
            file,
            sha256,
            tuple(x or ()),
            y,
            group=group,
            missing=tuple(missing or ()),
            decimal=decimal,
            date_format=date_format,
            keep_extremes=keep_extremes,
        )
        self.dim_x = self.data.x.shape[1]
        self.context = context
        self.targets = targets
        self.jobs = _jobs(hold_out, self.dim_x)

        self.split = split_rows(self.data, validation_share, keep_constant_series)
        self.training: list[Part] = []
        self.validation: list[Part] = []
        self.test: list[Part] = []
        self.before_test: list[Part] = []
        self._cut_parts()
        if not keep_constant_series and not any(np.ptp(part.y) for part in self.training):
            raise InputError("the rows to train on are constant, so there is nothing to learn")

        longest = max(self.before_test, key=lambda part: len(part.y))
        self.window = max(window or _three_seasons(longest, context), context)
        self.x_unit = x_unit or [_rounded(unit) for unit in typical_unit(longest.x, self.window)]
        self.y_unit = y_unit or _rounded(longest.y.std() or 1)
        ahead = 2 * targets / min(self.window, len(longest.y)) if "future" in self.jobs else 0
        self.high = round(EXTENT * (1.1 + ahead), 1)
        self.low = -self.high

    def batches(self, rng: Generator, batch: int) -> Iterator[Batch]:
        while True:
            yield self._scaled_batch(self.drawn(self.training, batch, rng))

    def held_out(self, first: int, count: int) -> Batch:
        return self._scaled_batch(self.held_out_tasks(first, count))

    def held_out_tasks(self, first: int, count: int) -> list[Batch]:
        """The test tasks in the file's units. They are the same for every model and seed."""
        return self._numbered(self.test, first, count)

    @property
    def validation_batch(self) -> Any:
        """The method that gives validation tasks, or None if no rows were set aside for them."""
        return self._validation_batch if self.validation else None

    def drawn(self, parts: Sequence[Part], count: int, rng: Generator) -> list[Batch]:
        """`count` tasks in the file's units. A part is chosen in proportion to its targets."""
        sizes = np.array([len(part.y) - part.first for part in parts])
        tasks = []
        for _ in range(_ATTEMPTS_PER_TASK * count):
            part = parts[rng.choice(len(parts), p=sizes / sizes.sum())]
            if task := self._attempt(part, rng):
                tasks.append(task)
            if len(tasks) == count:
                return tasks
        raise InputError(f"the rows allow no task of the kind {', '.join(self.jobs)}")

    def _cut_parts(self) -> None:
        unit = distance_units(self.data.x)
        for series, validation_start, test_start, training_start in self.split.roles:
            if training_start < validation_start:
                self.training.append(_part(series, unit, 0, validation_start))
            if validation_start < test_start:
                self.validation.append(_part(series, unit, validation_start, test_start))
            if training_start < test_start:
                self.before_test.append(_part(series, unit, 0, test_start))
            if test_start < len(series.y):
                self.test.append(_part(series, unit, test_start, len(series.y)))

    def _validation_batch(self, first: int, count: int) -> Batch:
        return self._scaled_batch(self._numbered(self.validation, first, count))

    def _numbered(self, parts: Sequence[Part], first: int, count: int) -> list[Batch]:
        numbers = range(first, first + count)
        return [self.drawn(parts, 1, np.random.default_rng(number))[0] for number in numbers]

    def _attempt(self, part: Part, rng: Generator) -> Batch | None:
        rows = len(part.y)
        job = self.jobs[rng.integers(len(self.jobs))]
        earliest = min(self.context, rows // 2) if job == "future" else 0
        start = int(rng.integers(max(part.first, earliest), rows))
        most_targets = min(self.targets, rows // 4)
        held = int(rng.integers(most_targets // 2, most_targets)) + 1
        context, targets = cut(part.tree, job, start, held, self.context, self.window, rng)
        targets = targets[targets >= part.first]
        if len(context) < 2 or not len(targets):
            return None
        return Batch(part.x[context], part.y[context, None], part.x[targets], part.y[targets, None])

    def _scaled_batch(self, tasks: Sequence[Batch]) -> Batch:
        return stacked([self.scaled(task) for task in tasks])

    def scaled(self, task: Batch) -> Batch:
        to = Scaling.of(task.xc, task.yc, self.x_unit, self.y_unit)
        return Batch(to.inputs(task.xc), to.labels(task.yc), to.inputs(task.xt), to.labels(task.yt))


def settings_for(file: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of a training on `file`: those `given`, and what is measured on its rows."""
    settings = {"tasks": FILE, "tasks.file": str(file), "tasks.sha256": digest(str(file))}
    of_tasks = {key: value for key, value in given.items() if key.startswith("tasks.")}
    source = compose_tasks(of_tasks | settings, {FILE: FileTasks}).source
    measured = {f"tasks.{key}": getattr(source, key) for key in ("window", "x_unit", "y_unit")}
    return {"tasks.held_out": 256, **given, **settings, **measured}


def typical_unit(x: Floats, window: int) -> Floats:
    """For each input, the unit in which `window` neighbouring rows span ±`EXTENT`."""
    tree = KDTree((x - x[0]) / distance_units(x))
    centres = tree.data[np.linspace(0, len(x) - 1, 17).astype(int)]
    spans = np.median(
        [np.ptp(x[nearest(tree, centre, window)], axis=0) for centre in centres], axis=0
    )
    return np.where(spans > 0, spans, distance_units(x)) / (2 * EXTENT)


def digest(file: str) -> str:
    return hashlib.sha256(content_of(Path(file))).hexdigest()


@lru_cache(1)
def _read(file: str, sha256: str, x: tuple[str, ...], y: str | None, **options: Any) -> Dataset:
    """`sha256` keeps the cache from answering for a file that has changed."""
    return read_dataset(Path(file), x, y, **options)


def _jobs(hold_out: Job | Literal["mixed"], dim_x: int) -> tuple[Job, ...]:
    if hold_out != "mixed":
        return (hold_out,)
    return tuple(job for job in JOBS if dim_x == 1 or job != "future")


def _part(series: Dataset, unit: Floats, first: int, end: int) -> Part:
    places = ((series.x[:end] - series.x[0]) / unit).round(12)
    return Part(series.x[:end], series.y[:end], KDTree(places), first)


def _three_seasons(part: Part, context: int) -> int:
    """A window in which a model can see a season repeat, in rows."""
    period = season(part.x, part.y)
    if not period:
        return context
    rows = 3 * period / np.ptp(part.x) * len(part.y)
    return int(np.clip(rows, context, _MOST_CONTEXTS_IN_A_WINDOW * context))


def _rounded(unit: float) -> float:
    """So that the same command measures the same on another machine."""
    return float(f"{unit:.7g}")
