"""Is a TNP necessary for Bayesian optimisation?"""

from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from jaxtyping import PRNGKeyArray

from npbench.figures import Figure, Lines, Panel
from npbench.paper.common.trainings import Training, rbf_tasks
from npbench.paper.studies import contest, doubling, rules, standings
from npbench.paper.studies.contest import FULL, HALF, Contest, Params
from npbench.paper.studies.estimates import (
    INTERVALS,
    Estimate,
    Measurements,
    Rows,
    where,
)
from npbench.paper.studies.expected_improvement import (
    EVALUATIONS,
    HIGH,
    INITIAL,
    LOW,
    NOISE,
    Surrogate,
    exact_gp,
    regrets,
)
from npbench.result import Check, Result, Table, control, printed
from npbench.tasks import Batch

LEVEL = 0.1
"""A model that loses less than this share of the GP's gain over random search is level."""
IN_SCOPE = ("cnp", "anp")
"""The rivals that can decide the claim. On a stationary kernel and a grid, as here, the paper
itself credits the ConvCNP with a TNP's accuracy, and `squaring-np` is none of its architectures."""


class Functions:
    """Draws of a GP over sixteen lengthscales, seen at as many points as a search has."""

    dim_x = 1
    dim_y = 1
    low = LOW
    high = HIGH

    def sample(self, key: PRNGKeyArray, batch: int) -> Batch:
        source = rbf_tasks(NOISE**2, context=(INITIAL, EVALUATIONS), low=self.low, high=self.high)
        return source.sample(key, batch)


CONTEST = Contest(
    named="tnp",
    source=Functions,
    milliseconds=1.8,
    sizes={
        "convcnp": {"model.points_per_unit": 6, "model.follow_context": False},
        "cnp": {"model.frequencies": 8},
    },
)


class FinalRegrets(NamedTuple):
    """The mean regrets at the end of the searches."""

    trained: Rows
    gp: float
    random: float

    def share_lost(self, model: str, effort: int = FULL) -> Estimate:
        """The share of the GP's gain over random search that the model loses."""
        rows = where(self.trained, series=model, effort=effort)
        gain = self.random - self.gp
        return Estimate.of(rows, lambda row: (row["regret"].item() - self.gp) / gain)

    def with_share_kept(self) -> Rows:
        """As in the other contests, a higher score is better."""
        kept = (self.random - self.trained["regret"]) / (self.random - self.gp)
        return self.trained.assign(kept=kept)


def trainings(params: Params, key: PRNGKeyArray) -> list[Training]:
    return CONTEST.trainings(params, key)


def run(params: Params, key: PRNGKeyArray) -> Result:
    count = params.tasks
    trained = contest.measured(trainings(params, key), lambda _, each: network_curve(count, each))
    baselines = [{"series": "gp"} | row for row in regret_curve(count, exact_gp)]
    baselines += [{"series": "random"} | row for row in regret_curve(count, None)]
    return conclude(params, {"trained": trained, "baselines": pd.DataFrame(baselines)})


def regret_curve(functions: int, surrogate: Surrogate | None) -> list[dict]:
    mean_regrets = regrets(surrogate, functions).mean(axis=0)
    return [
        {"evaluations": count, "regret": mean_regrets[count - 1]}
        for count in range(INITIAL, EVALUATIONS + 1)
    ]


def network_curve(functions: int, module: Any) -> list[dict]:
    return regret_curve(functions, partial(contest.predict, module))


def conclude(params: Params, measurements: Measurements) -> Result:
    trained = measurements["trained"]
    baselines = measurements["baselines"]
    ends = where(baselines, evaluations=EVALUATIONS).set_index("series")["regret"]
    final = FinalRegrets(where(trained, evaluations=EVALUATIONS), ends["gp"], ends["random"])
    shares = {model: final.share_lost(model) for model in CONTEST.models(params)}
    losses = ", ".join(f"{model} {share}" for model, share in shares.items())
    findings = [
        f"After {EVALUATIONS} evaluations the mean regrets are "
        f"{standings.ranking(final.trained, 'regret')}. The exact GP has {final.gp:.3f}, "
        f"and random search {final.random:.3f}.",
        f"Of the GP's gain over random search, the models lose: {losses}.",
        "Only the CNP and the ANP enter the verdict. These tasks have one stationary input on a "
        "grid, where the paper itself expects a ConvCNP to match a TNP.",
    ]
    share_rows = [row for model, share in shares.items() for row in share.rows(series=model)]
    about = "The function's maximum less its best value so far, as a mean over the functions."
    tables = [
        Table(
            "trained",
            f"{about} Effort 1 has half the steps.",
            trained,
            ["series", "effort", "evaluations", "seed"],
        ),
        Table("baselines", about, baselines, ["series", "evaluations"], resolution=1e-3),
        Table(
            "shares",
            f"Of the GP's gain over random search, the part that is lost: {INTERVALS}",
            pd.DataFrame(share_rows),
            ["series", "seed"],
        ),
    ]
    checks = contest.unless_brief(judge(final, params), params)
    return Result(checks, tables, [FIGURE], findings)


def judge(final: FinalRegrets, params: Params) -> list[Check]:
    tnp = final.share_lost("tnp")
    controls = [
        control(
            "the exact GP's regret / that of random search", final.gp / final.random, "<=", 0.5
        ),
        control(
            "share of the GP's gain that the TNP loses", tnp.mean, "<=", 0.5, seeded=True
        ).or_inconclusive(rules.UNDERTRAINED),
        *standings.can_rank(final.with_share_kept(), ["kept"]),
    ]
    rivals = [name for name in params.rivals if name in IN_SCOPE]
    if not rivals:
        return [standings.needs(final.trained, IN_SCOPE), *controls]
    rival = standings.best(final.trained, rivals, "regret")
    lost = final.share_lost(rival)
    name = "share of the GP's gain that the better of the CNP and the ANP loses"
    claim = lost.check(printed, name, ">=", LEVEL)
    # A rival that succeeds refutes the claim however it was trained. One that fails may not.
    behind_at_least = lost.minus(tnp).interval.low
    claim = rules.confirms_only_if(claim, behind_at_least > 0, rules.TIE)
    in_scope = final.trained.loc[final.trained["series"].isin(rivals)]
    settled = doubling.converged("a rival's regret", in_scope, ["series"], "regret")
    claim = rules.confirms_only_if(claim, settled.outcome == "pass", rules.UNCONVERGED)
    at_half_time = final.share_lost(rival, HALF)
    steady = doubling.effect_survives("that share", at_half_time, lost, lost.mean - LEVEL)
    return [claim, steady, *controls]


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
