"""The methods of one request, and their trial on known rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from npbench.errors import InputError, RunError
from npbench.evaluation.trained import TrainedModel
from npbench.progress import listening, track
from npbench.tabular.fitted.fit import fit_gp
from npbench.tabular.fitted.likelihood import EXACT_ROWS
from npbench.tabular.prediction import trials
from npbench.tabular.prediction.fitted_gp import FittedGP
from npbench.tabular.prediction.naive import Naive
from npbench.tabular.prediction.own import Own
from npbench.tabular.prediction.problem import Problem
from npbench.tabular.prediction.shipped import SHIPPED, Shipped, Slots, weights_for, work_for
from npbench.tabular.prediction.stretches import Method

GP = "gp"
NAIVE = "naive"
USERS_MODEL = "own"
BUILT_IN = SHIPPED, GP, NAIVE
FAILURES = InputError, RunError, np.linalg.LinAlgError
"""What may go wrong with one series, and leave the others unharmed."""
MOST_TRIED = 32
"""Of more series, so many are tried, at random."""
_MOST_FORECASTS = 64
"""In the whole trial."""
_PARTS = 8
"""The held-out gaps of a series count as so many separate results."""
_LEAST_PARTS = 4
_FAR_AHEAD = 0.8
"""The naive rule has to have this share of the neural process's CRPS, at most."""
_BY_CHANCE = 0.01


@dataclass(frozen=True)
class Methods:
    """What the series of a request share. Without `finds_seasons`, the user has given them."""

    slots: Slots
    own: TrainedModel | None
    seed: int
    finds_seasons: bool
    _kernels: dict[str, FittedGP] = field(default_factory=dict)

    def build(self, name: str, problem: Problem, rows: Any = slice(None)) -> Method:
        """Whatever it has to learn from the series, it learns from these `rows`."""
        if self.own and name == USERS_MODEL:
            return Own.of(self.own, problem.x, problem.scaling.x_unit, problem.targets)
        if name == SHIPPED:
            return Shipped(weights_for(problem.x.shape[1]), problem.seasons, self.slots)
        if name == NAIVE:
            return Naive(problem.seasons)
        return self._fitted_gp(problem, rows)

    def _fitted_gp(self, problem: Problem, rows: Any) -> FittedGP:
        """On a long series it keeps its trial's kernel, to save a search."""
        rng = np.random.default_rng(self.seed)
        x = problem.x[rows]
        y = problem.y[rows]
        tried = self._kernels.get(problem.series.name)
        if tried and len(y) > EXACT_ROWS:
            return FittedGP(tried.fit.refitted(x, y, rng))
        season = next(iter(problem.seasons), None)
        fit = fit_gp(
            x, y, None, rng, stationary=True, season=season, periodogram=self.finds_seasons
        )
        self._kernels[problem.series.name] = FittedGP(fit)
        return FittedGP(fit)


def slots_of(problems: Sequence[Problem]) -> Slots:
    """A trial holds out as many rows as a forecast has, and up to 128 in other jobs."""
    work = [work_for(each.x, each.targets, each.seasons) for each in problems]
    context = max((size for size, _ in work), default=1)
    targets = [
        min(len(each.targets), 128) if trials.direction_of(each.x, each.targets) else 128
        for each in problems
    ]
    return Slots.holding(context, max(targets, default=1), sum(count for _, count in work))


class Tried(NamedTuple):
    """The trials of one series, and by method the `outcomes` of each part of them."""

    plan: trials.Trials
    outcomes: dict[str, list[pd.DataFrame]]
    failure: str | None = None


def tried(
    problems: Mapping[str, Problem], names: Sequence[str], methods: Methods
) -> dict[str, Tried]:
    """By series."""
    every = list(problems)
    drawn = np.random.default_rng(methods.seed).permutation(len(every))[:MOST_TRIED]
    chosen = [every[index] for index in sorted(drawn)]
    results = {}
    for series in track(chosen, "Trying the methods on known rows"):
        with listening(lambda *_: None):
            most = _MOST_FORECASTS // len(chosen)
            results[series] = _tried(problems[series], names, methods, most)
    return results


def scores(results: Sequence[Tried], names: Sequence[str]) -> pd.DataFrame:
    """A row for each method, over all series. There are none if no series could be tried."""
    columns = ["method", "loglik", "rmse", "coverage", "rows", "crps"]
    if not any(each.outcomes for each in results):
        return pd.DataFrame(columns=columns)
    rows = [{"method": name} | trials.scores(pd.concat(_parts(results, name))) for name in names]
    return pd.DataFrame(rows, columns=columns)


def naive_is_far_ahead(results: Sequence[Tried]) -> bool:
    """By a one-sided t-test of the log ratio of the CRPS, over the parts of the trial."""
    pairs = zip(_parts(results, NAIVE), _parts(results, SHIPPED), strict=True)
    leads = [
        np.log(ours["crps"].sum() + 1e-300) - np.log(its["crps"].sum() + 1e-300)
        for its, ours in pairs
    ]
    if len(leads) < _LEAST_PARTS:
        return False
    standard_error = np.std(leads, ddof=1) / len(leads) ** 0.5
    by_chance = special.stdtrit(len(leads) - 1, 1 - _BY_CHANCE) * standard_error
    return bool(np.mean(leads) > max(-np.log(_FAR_AHEAD), by_chance))


def _parts(results: Sequence[Tried], name: str) -> list[pd.DataFrame]:
    return [part for each in results for part in each.outcomes.get(name, [])]


def _tried(problem: Problem, names: Sequence[str], methods: Methods, most: int) -> Tried:
    """A series on which a method cannot be tried counts for no method's score."""
    rng = np.random.default_rng(methods.seed)
    plan = trials.trials_like(problem.x, problem.y, problem.targets, rng)
    if not plan.each:
        return Tried(plan, {}, "without its held-out rows it is constant")

    def parts(name: str) -> list[pd.DataFrame]:
        method = methods.build(name, problem, plan.fitting)
        outcomes = [problem.outcomes(method, trial) for trial in plan.each[:most]]
        if plan.job == "forecast":
            return outcomes
        [rows] = outcomes
        runs = np.array_split(np.arange(len(rows)), min(len(rows), _PARTS))
        return [rows.iloc[run] for run in runs]

    try:
        return Tried(plan, {name: parts(name) for name in names})
    except FAILURES as error:
        return Tried(plan, {}, str(error))
