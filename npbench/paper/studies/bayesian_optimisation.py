"""Is a TNP necessary for Bayesian optimisation?"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import PRNGKeyArray
from scipy import stats

from npbench.figures import Figure, Lines, Panel
from npbench.gp import Floats
from npbench.paper.studies import contest
from npbench.paper.studies.contest import FULL, Contest, Params
from npbench.paper.studies.estimates import INTERVALS, Estimate, Rows, survives_doubling, where
from npbench.paper.studies.trainings import LENGTHSCALE, Training, rbf_tasks
from npbench.result import Result, Table, control, printed
from npbench.tasks import Batch

EVALUATIONS, FIRST, NODES, NOISE = 14, 2, 96, 0.05
LEVEL = 0.1
"""A model that loses less than this share of the GP's gain over random search is level."""
Surrogate = Callable[[Batch], tuple[Floats, Floats]]


class Functions:
    """Draws of a GP over sixteen lengthscales, seen at as many points as a search has."""

    dim_x, dim_y, low, high = 1, 1, -4.0, 4.0

    def sample(self, key: PRNGKeyArray, batch: int) -> Batch:
        sizes = {"context": (FIRST, EVALUATIONS), "low": self.low, "high": self.high}
        return rbf_tasks(NOISE**2, **sizes).sample(key, batch)


_SIZES = {"convcnp": {"model.points_per_unit": 6, "model.follow_context": False}}
MILLISECONDS = {"cnp": 5.8, "anp": 4.0, "convcnp": 6.6, "tnp": 6.4, "squaring-np": 4.8}
CONTEST = Contest("tnp", Functions, MILLISECONDS, _SIZES | {"cnp": {"model.frequencies": 8}})
GRID = np.linspace(Functions.low, Functions.high, NODES)[:, None]


def trainings(params: Params, key: PRNGKeyArray) -> list[Training]:
    return CONTEST.trainings(params, key)


def run(params: Params, key: PRNGKeyArray) -> Result:
    def curve(surrogate: Surrogate | None) -> list[dict]:
        found = regrets(surrogate, params.tasks).mean(axis=0)
        return [{"evaluations": n, "regret": found[n - 1]} for n in range(FIRST, EVALUATIONS + 1)]

    curves = contest.measured(
        trainings(params, key), lambda _, module: curve(partial(contest.moments, module))
    )
    known = pd.DataFrame(
        {"series": name} | row for name, s in (("gp", exact), ("random", None)) for row in curve(s)
    )
    rows, ends = (where(each, evaluations=EVALUATIONS) for each in (curves, known))
    exactly, blindly = ends["regret"]

    def lost(model: str, effort: int = FULL) -> Estimate:
        part = where(rows, series=model, effort=effort)
        return Estimate.of(part, lambda row: (row["regret"].item() - exactly) / (blindly - exactly))

    # The paper sets the TNP against its own architectures, and `squaring-np` is none of them.
    others = [name for name in params.rivals if name not in ("tnp", "squaring-np")] or params.rivals
    rival = contest.best(rows, others, "regret", -1)
    checks = [
        lost(rival).check(
            printed, "share of the GP's gain that the best other model loses", ">=", LEVEL
        ),
        survives_doubling("that share", lost(rival, 1), lost(rival), lost(rival).mean - LEVEL),
        control("the exact GP's regret / that of random search", exactly / blindly, "<=", 0.5),
        control(
            "share of the GP's gain that the TNP loses", lost("tnp").mean, "<=", 0.5, seeded=True
        ).or_inconclusive("the training falls short of what the network can represent"),
    ]
    findings = [
        f"After {EVALUATIONS} evaluations the mean regrets are "
        f"{contest.ranking(rows, 'regret', -1)}. The exact GP has {exactly:.3f}, "
        f"and random search {blindly:.3f}.",
        f"Of the GP's gain over random search, the TNP loses {lost('tnp')} "
        f"and {rival} {lost(rival)}.",
    ]
    shares: Rows = pd.DataFrame(
        row for name in CONTEST.models(params) for row in lost(name).rows(series=name)
    )
    about = "The function's maximum less its best value so far, as a mean over the functions."
    tables = [
        Table(
            "trained",
            f"{about} Effort 1 has half the training time.",
            curves,
            ["series", "effort", "evaluations", "seed"],
        ),
        Table("baselines", about, known, ["series", "evaluations"], 1e-3),
        Table(
            "shares",
            f"Of the GP's gain over random search, the part that is lost: {INTERVALS}",
            shares,
            ["series", "seed"],
        ),
    ]
    return Result(contest.unless_brief(checks, params), tables, [FIGURE], findings)


def regrets(surrogate: Surrogate | None, count: int) -> Floats:
    """For each function and number of evaluations. With no surrogate the search is random."""
    rng, tasks = np.random.default_rng(0), np.arange(count)[:, None]
    root = np.linalg.cholesky(_kernel(GRID, GRID) + 1e-8 * np.eye(NODES))
    functions = rng.normal(size=(count, NODES)) @ root.T
    labels = functions + NOISE * rng.normal(size=functions.shape)
    tried = rng.random(functions.shape).argsort(axis=1)[:, :EVALUATIONS]
    for n in range(FIRST, EVALUATIONS) if surrogate else ():
        mask = np.tile(np.arange(EVALUATIONS) < n, (count, 1))
        seen = Batch(
            GRID[tried], labels[tasks, tried, None], np.tile(GRID, (count, 1, 1)), None, mask
        )
        mean, std = (moment[..., 0] for moment in surrogate(seen))  # type: ignore
        z = (mean - labels[tasks, tried[:, :n]].max(axis=1, keepdims=True)) / std
        improvement = std * (z * stats.norm.cdf(z) + stats.norm.pdf(z))
        improvement[tasks, tried[:, :n]] = -1
        # A lone point's two sides tie, and each processor's rounding would pick its own.
        tied = np.isclose(improvement, improvement.max(axis=1, keepdims=True), rtol=1e-8, atol=0)
        tried[:, n] = tied.argmax(axis=1)
    return functions.max(axis=1, keepdims=True) - np.maximum.accumulate(
        functions[tasks, tried], axis=1
    )


def exact(tasks: Batch) -> tuple[Floats, Floats]:
    x, y = (part[:, tasks.mask[0]] for part in tasks[:2])
    cross = _kernel(x, tasks.xt)
    weights = np.linalg.solve(_kernel(x, x) + NOISE**2 * np.eye(x.shape[1]), cross)
    return weights.mT @ y, np.sqrt(1 + NOISE**2 - (weights * cross).sum(axis=1))[..., None]


def _kernel(x1: Floats, x2: Floats) -> Floats:
    return np.exp(-((x1 - x2.mT) ** 2) / (2 * LENGTHSCALE**2))


def _lines(table: str, **chosen: Any) -> Lines:
    labels = {"gp": "exact GP", "random": "random search"}
    return Lines(table=table, x="evaluations", y="regret", by="series", where=chosen, labels=labels)


FIGURE = Figure(
    name="regret",
    caption="Maximising draws of a GP by expected improvement. Bands span the seeds.",
    panels=[
        Panel(
            marks=[_lines("trained", effort=FULL), _lines("baselines")],
            xlabel="evaluations",
            ylabel="mean regret",
            yscale="log",
        )
    ],
)
