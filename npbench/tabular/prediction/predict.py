"""The steps of `npbench predict`: score the methods on known rows, and predict every series."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from npbench.errors import InputError, RunError
from npbench.evaluation.trained import TrainedModel
from npbench.progress import listening, track
from npbench.tabular.neighbours import MOST_TARGETS
from npbench.tabular.prediction import methods, trials
from npbench.tabular.prediction.laws import NormalLaw
from npbench.tabular.prediction.methods import BUILT_IN, FAILURES, NAIVE, USERS_MODEL, Tried
from npbench.tabular.prediction.own import Own, load_own
from npbench.tabular.prediction.problem import Answer, Problem
from npbench.tabular.prediction.settings import Settings
from npbench.tabular.prediction.shipped import SHIPPED
from npbench.tabular.prediction.stretches import Sampling
from npbench.tabular.prediction.targets import Request, SeriesToPredict, why_skipped
from npbench.tabular.reading.dataset import is_constant

RESULTS = "mean", "std", "lower", "upper"
_SHORTENED = {
    "forecast": "The series is too short to try a forecast of this length, so the scores are for a "
    "shorter one, and the far end is untested.",
    "gap": "The rows are too few to try gaps of this size, so the scores are for smaller ones.",
}


@dataclass(frozen=True)
class TablePrediction:
    """What `predict` returns.

    `table` has the inputs as they were given, then `mean`, `std`, the `lower` and `upper` ends of a
    95% interval, and any quantiles, such as `q0.9`. `samples` has the same inputs and a column for
    each joint sample. `scores` has each method's `loglik`, `rmse`, `coverage` and `crps` on known
    rows, which were held out as for the `job`: a `forecast` or a `gap`. `method` names the one that
    predicted.

    `seasons` has each series' periods, in the input's units or for dates in days.
    `non_negative` says that a series was assumed to stay at or above zero, as it always has.
    `skipped` has the series that could not be predicted, each with the reason.
    """

    table: pd.DataFrame
    samples: pd.DataFrame
    scores: pd.DataFrame
    method: str
    job: str
    warnings: list[str]
    non_negative: bool
    skipped: dict[str, str]
    seasons: dict[str, list[float]]


class Prediction(NamedTuple):
    """The `result` for the user, and the `answers` that it was put together from, by series."""

    result: TablePrediction
    answers: dict[str, Answer]
    series_tried: int


def predict(request: Request, model: Any, settings: Settings) -> Prediction:
    """`model` is a built-in method, a trained model, its folder, or None. This needs float64."""
    own = None if model is None or model in BUILT_IN else _own(model, request)
    asked_for = USERS_MODEL if own else model
    count = sum(len(series.targets) for series in request.series)
    if settings.samples and (asked_for == NAIVE or count > MOST_TARGETS):
        raise InputError(
            f"joint samples need at most {MOST_TARGETS} rows, and another model than naive"
        )

    constant = [series for series in request.series if is_constant(series.y)]
    varying = [series for series in request.series if not is_constant(series.y)]
    problems = {
        series.name: Problem.of(series, settings.season, settings.allow_negative, bool(own))
        for series in varying
    }
    slots = methods.slots_of(list(problems.values()))
    available = methods.Methods(slots, own, settings.seed, finds_seasons=settings.season is None)
    names = list(dict.fromkeys([SHIPPED, NAIVE, asked_for or SHIPPED]))
    tried = methods.tried(problems, names, available) if settings.trial else {}
    scores = methods.scores(list(tried.values()), names)
    prefers_naive = not settings.samples and methods.naive_is_far_ahead(list(tried.values()))
    method = asked_for or (NAIVE if prefers_naive else SHIPPED)

    answers = {series.name: _unchanged(series, settings.samples) for series in constant}
    skipped = dict(request.skipped)
    warnings = list(request.reading.data.warnings)
    sampling = Sampling(settings.samples, np.random.default_rng(settings.seed))
    for name, problem in track(list(problems.items()), "Predicting"):
        try:
            # Of many series, the progress counts the series and not their stretches.
            with listening(lambda *_: None) if len(problems) > 1 else nullcontext():
                final = available.build(method, problem)
                answers[name] = problem.answer(final, slice(None), problem.targets, sampling)
        except FAILURES as error:
            if len(request.series) == 1 and not skipped:
                raise
            skipped[name] = f"failed: {error}"
        else:
            if isinstance(final, Own):
                warnings += final.warnings
    if not answers:
        raise RunError(f"nothing was predicted: {why_skipped(skipped)}")

    floored = [name for name in answers if name in problems and problems[name].non_negative]
    if skipped:
        warnings.append(f"Not predicted: {why_skipped(skipped)}.")
    warnings += _constancy(constant) + _untested(tried) + _held_at_zero(answers, floored)
    warnings += _miscalibration(scores, method)
    table, samples = _tables(request, answers, settings.quantiles or [])
    jobs = {_job_of(series) for series in request.series}
    result = TablePrediction(
        table,
        samples,
        scores,
        method,
        job=" and ".join(sorted(jobs)),
        warnings=list(dict.fromkeys(warnings)),
        non_negative=bool(floored),
        skipped=skipped,
        seasons={name: problem.periods for name, problem in problems.items()},
    )
    return Prediction(result, answers, sum(bool(each.outcomes) for each in tried.values()))


def _own(model: Any, request: Request) -> TrainedModel:
    try:
        return load_own(model, len(request.reading.inputs))
    except InputError as error:
        raise InputError(f"{error}. --model also takes {', '.join(BUILT_IN)}") from None


def _job_of(series: SeriesToPredict) -> str:
    return "forecast" if trials.direction_of(series.x, series.targets) else "gap"


def _unchanged(series: SeriesToPredict, samples: int) -> Answer:
    """A constant series shows nothing that a method could learn a deviation from."""
    count = len(series.targets)
    law = NormalLaw(np.full(count, series.y[0]), np.zeros(count))
    return Answer(law, law.at(np.zeros((count, samples))))


def _tables(
    request: Request, answers: dict[str, Answer], levels: Sequence[float]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The results and the samples, by series and input or else as the user listed them."""
    names = [*RESULTS, *(f"q{level!r}" for level in levels)]
    inputs = []
    values = []
    for series in request.series:
        if series.name in answers:
            law, samples, _ = answers[series.name]
            order = np.lexsort(series.targets.T[::-1])
            columns = [law.mean, law.std, law.lower, law.upper, law.quantiles(levels), samples]
            inputs.append(series.cells.iloc[order])
            values.append(np.column_stack(columns)[order])
    cells = pd.concat(inputs)
    order = cells.index.argsort() if request.is_listed else np.arange(len(cells))
    cells = cells.iloc[order].reset_index(drop=True)
    results, samples = np.hsplit(np.vstack(values)[order], [len(names)])

    labels = map(request.reading.table.name, cells)
    cells.columns = [f"{label} (input)" if label in names else label for label in labels]
    sample_names = [f"sample_{number + 1}" for number in range(samples.shape[1])]
    return (
        pd.concat([cells, pd.DataFrame(results, columns=names)], axis=1),
        pd.concat([cells, pd.DataFrame(samples, columns=sample_names)], axis=1),
    )


def _which(names: list[str]) -> str:
    if names == [""]:
        return "the series"
    more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
    return f"the series {', '.join(map(repr, names[:20]))}{more}"


def _constancy(constant: list[SeriesToPredict]) -> list[str]:
    if not constant:
        return []
    which = _which([series.name for series in constant])
    return [f"Every value of {which} is the same, so it goes on unchanged, with no interval."]


def _untested(tried: dict[str, Tried]) -> list[str]:
    plans = [each.plan for each in tried.values() if each.outcomes]
    warnings = [_SHORTENED[plan.job] for plan in plans if plan.was_shortened]
    return warnings + [
        f"The prediction of {_which([name])} is untested: {each.failure}."
        for name, each in tried.items()
        if each.failure
    ]


def _held_at_zero(answers: dict[str, Answer], floored: list[str]) -> list[str]:
    rows = sum(np.count_nonzero(answers[name].law.lower == 0) for name in floored)
    if not rows:
        return []
    return [
        f"The interval stops at zero in {rows:,} row{'' if rows == 1 else 's'}, as no known value "
        "is negative. If one could be, pass --allow-negative."
    ]


def _miscalibration(scores: pd.DataFrame, method: str) -> list[str]:
    coverages = scores.loc[scores["method"] == method, "coverage"]
    return [
        f"The 95% interval held only {coverage:.0%} of the held-out rows. Widen it."
        for coverage in coverages
        if coverage < 0.8
    ]
