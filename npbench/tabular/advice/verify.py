"""Testing the advice: each candidate is trained and scored as `train --data` would."""

from collections.abc import Callable, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from npbench.evaluation.trained import TrainedModel
from npbench.progress import listening, report
from npbench.tabular.advice import candidates
from npbench.tabular.advice.recommend import PREDICT
from npbench.tabular.file_tasks import FileTasks, settings_for
from npbench.tabular.fitted.fit import fit_gp
from npbench.tabular.prediction import trials
from npbench.tabular.prediction.fitted_gp import FittedGP
from npbench.tabular.prediction.laws import NormalLaw
from npbench.tabular.prediction.methods import Methods, slots_of
from npbench.tabular.prediction.problem import Problem
from npbench.tabular.prediction.shipped import SHIPPED
from npbench.tabular.prediction.stretches import Sampling
from npbench.tabular.prediction.targets import SeriesToPredict
from npbench.tabular.season import season, seasons
from npbench.tabular.sources import SOURCES
from npbench.tasks import Batch
from npbench.tasks.compose import compose_tasks
from npbench.training import resumable
from npbench.training.checkpoints import Checkpoint
from npbench.training.compose import compose_training

SEEDS = 3
TASKS = 128


def verify(
    file: str, tasks: Mapping[str, Any], kernel: str, steps: int, seed: int
) -> tuple[pd.DataFrame, Checkpoint]:
    """The scores of the GP, of `predict` and of each training, and the best trained model."""
    shared = task_settings(file, tasks)
    source: FileTasks = compose_tasks(shared, SOURCES).source
    held_out = source.held_out_tasks(0, TASKS)
    gp = _fitted_gp(source, kernel, seed)
    rows = [
        {"model": "gp", "seed": None} | _scores(held_out, gp),
        {"model": PREDICT, "seed": None} | scores_of_predict(source, held_out),
    ]

    trained = {}
    trainings = list(product(candidates.names(source.dim_x), range(SEEDS)))
    for done, (name, number) in enumerate(trainings):
        report(f"Training {name}, seed {number + 1} of {SEEDS}", done, len(trainings))
        settings = shared | candidates.settings_of(name, source.dim_x, steps)
        settings["seed"] = (SEEDS * seed + number) % 2**32
        spec = compose_training(name, settings, SOURCES)
        with listening(lambda *_: None):
            checkpoint = resumable.finish(resumable.begin(spec))
        trained[name, number] = checkpoint
        scores = _scores(held_out, TrainedModel(checkpoint).raw.predict)
        rows.append({"model": name, "seed": number} | scores)

    table = pd.DataFrame(rows).astype({"seed": "Int64"})
    # The best seed of the best model, which one lucky seed does not decide.
    networks = table[table["seed"].notna()]
    networks = networks.assign(median=table.groupby("model")["loglik"].transform("median"))
    best = networks.sort_values(["median", "loglik"]).iloc[-1]
    return table, trained[best["model"], best["seed"]]


def task_settings(file: str, tasks: Mapping[str, Any]) -> dict[str, Any]:
    given = {f"tasks.{key}": value for key, value in tasks.items() if value}
    return settings_for(Path(file), given)


def scores_of_predict(source: FileTasks, tasks: list[Batch]) -> dict[str, Any]:
    """Its neural process gets each task's context, and the seasons of the rows before the test."""
    longest = max(source.before_test, key=lambda part: len(part.y))
    periods = seasons(longest.x, longest.y, source.data.day)
    # At zero it would give a probability, which does not compare with the others' densities.
    allow_negative = bool(source.data.y.min() <= 0)
    problems = []
    for task in tasks:
        order = np.lexsort(task.xc.T[::-1])
        series = SeriesToPredict("", task.xc[order], task.yc[order, 0], task.xt, pd.DataFrame())
        problems.append(Problem.with_periods(series, periods, allow_negative))
    methods = Methods(slots_of(problems), None, seed=0, finds_seasons=False)
    outcomes = []
    for problem, task in zip(problems, tasks, strict=True):
        with listening(lambda *_: None):
            method = methods.build(SHIPPED, problem)
            law = problem.answer(method, slice(None), problem.targets, Sampling()).law
        outcomes.append(trials.outcomes(law, task.yt[:, 0]))
    return _loglik_and_rmse(pd.concat(outcomes))


def _fitted_gp(source: FileTasks, kernel: str, seed: int) -> Callable[..., Any]:
    """On the rows that the networks train and choose their step on."""
    longest = max(source.before_test, key=lambda part: len(part.y))
    period = season(longest.x, longest.y, source.data.day)
    gp = FittedGP(fit_gp(longest.x, longest.y, kernel, np.random.default_rng(seed), season=period))
    return lambda xc, yc, xt: gp.solve(xc, yc[:, 0], xt)


def _scores(tasks: list[Batch], predict: Callable[..., Any]) -> dict[str, Any]:
    predictions = [predict(task.xc, task.yc, task.xt) for task in tasks]
    means = np.concatenate([each.mean for each in predictions], axis=None)
    stds = np.concatenate([each.std for each in predictions], axis=None)
    labels = np.concatenate([task.yt for task in tasks], axis=None)
    return _loglik_and_rmse(trials.outcomes(NormalLaw(means, stds), labels))


def _loglik_and_rmse(outcomes: pd.DataFrame) -> dict[str, Any]:
    scores = trials.scores(outcomes)
    return {"loglik": scores["loglik"], "rmse": scores["rmse"]}
