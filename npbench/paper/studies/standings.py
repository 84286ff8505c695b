"""What the scores of a contest say about the model that the paper recommends."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from npbench.paper.studies import rules
from npbench.paper.studies.contest import FULL, HALF
from npbench.paper.studies.estimates import (
    INTERVALS,
    Estimate,
    Rows,
    where,
)
from npbench.result import Check, Table, control, printed, worst

MARGIN = 0.05
"""Scores this close, in nats for each target, count as level."""
YARDSTICKS = {"loglik": "log-likelihood", "rmse": "−ln RMSE"}
"""A calibrated Gaussian loses a nat when its RMSE grows by e, so both have the same margin."""
LOWER_IS_BETTER = ("rmse", "regret")
HIERARCHY = ("cnp", "anp", "tnp")
"""Each architecture contains those before it (Theorem 24)."""
NO_DIFFERENCE = "no difference is shown"


class Comparison(NamedTuple):
    """A claim about two models in each yardstick, and the controls that it rests on."""

    claims: list[Check]
    controls: list[Check]


def score(rows: Rows, model: str, measure: str, effort: int = FULL) -> Estimate:
    """In nats for each target. Higher is better."""

    def nats(row: Rows) -> float:
        value = row[measure].item()
        return -np.log(value) if measure == "rmse" else value

    return Estimate.of(where(rows, series=model, effort=effort), nats)


def lead(
    rows: Rows, first: str, second: str, measure: str = "loglik", effort: int = FULL
) -> Estimate:
    return score(rows, first, measure, effort).minus(score(rows, second, measure, effort))


def gain(rows: Rows, model: str, measure: str = "loglik") -> float:
    """What twice the steps were worth."""
    return score(rows, model, measure).mean - score(rows, model, measure, HALF).mean


def best(rows: Rows, among: Sequence[str], measure: str = "loglik") -> str:
    means = where(rows, effort=FULL).groupby("series")[measure].mean()[list(among)]
    return str(means.idxmin() if measure in LOWER_IS_BETTER else means.idxmax())


def keeps_up(rows: Rows, named: str, rival: str) -> Comparison:
    """That `named` is level with the rival or ahead. By itself this may be a tie."""
    name = f"lead of {named} over its strongest rival"
    claims = [
        lead(rows, named, rival, measure).check(printed, f"{label}: {name}", ">=", -MARGIN)
        for measure, label in YARDSTICKS.items()
    ]
    return _with_controls(rows, named, rival, claims)


def beats_simpler(rows: Rows, named: str, simpler: Sequence[str]) -> Comparison:
    """That `named` is clearly ahead of the `simpler` models. A tie decides nothing."""
    trained = [model for model in simpler if model in set(rows["series"])]
    if not trained:
        return Comparison([], [needs(rows, simpler)])
    rival = best(rows, trained)
    claims = []
    for measure, label in YARDSTICKS.items():
        ahead = lead(rows, named, rival, measure)
        low, high = ahead.interval
        name = f"{label}: lead of {named} over the simpler models"
        claim = ahead.check(printed, name, ">=", MARGIN)
        may_be_level = low <= MARGIN and high >= -MARGIN
        claims.append(claim.unless(may_be_level, rules.TIE))
    return _with_controls(rows, named, rival, claims)


def needs(rows: Rows, models: Sequence[str]) -> Check:
    """That the contest has one of the `models` with which the paper compares."""
    count = len(set(models) & set(rows["series"]))
    check = control(f"the paper's rivals that took part ({', '.join(models)})", count, ">=", 1)
    return check.or_inconclusive("the contest lacks the rival that the paper's claim is about")


def can_rank(rows: Rows, measures: Sequence[str] = tuple(YARDSTICKS)) -> list[Check]:
    """The controls without which the scores show the training, and not the architectures."""
    return [*_keeps_the_hierarchy(rows, measures), _ranking_stands(rows, measures)]


def _keeps_the_hierarchy(rows: Rows, measures: Sequence[str]) -> list[Check]:
    """An architecture that trails one which it contains was held back by its training or size."""
    nested = [model for model in HIERARCHY if model in set(rows["series"])]
    pairs = product(combinations(nested, 2), measures)
    leads = [lead(rows, inner, outer, measure).mean for (inner, outer), measure in pairs]
    if not leads:
        return []
    name = "largest lead of a model over one whose architecture contains it"
    check = control(name, worst(leads), "<=", MARGIN, seeded=True)
    return [check.or_inconclusive(f"{NO_DIFFERENCE}: a model trails one that it contains")]


def _ranking_stands(rows: Rows, measures: Sequence[str]) -> Check:
    """A lead may move as it likes while it stays beyond the margin, on the same side."""
    moves = [0.0]
    for pair, measure in product(combinations(rows["series"].unique(), 2), measures):
        before, after = (lead(rows, *pair, measure, effort).mean for effort in (HALF, FULL))
        stays_clear = min(before, after) > MARGIN or max(before, after) < -MARGIN
        if not stays_clear:
            moves.append(abs(after - before))
    name = "twice the steps: largest change of a lead between two close models"
    check = control(name, worst(moves), "<=", MARGIN, seeded=True)
    return check.or_inconclusive(f"{NO_DIFFERENCE}: the ranking still moves with the training")


def judged(comparisons: Sequence[Comparison], controls: Sequence[Check]) -> list[Check]:
    """The claims and then the controls. `controls` are those that every claim rests on."""
    claims = []
    own_controls = []
    for comparison in comparisons:
        claims += rules.resting_on([*controls, *comparison.controls], comparison.claims)
        own_controls += comparison.controls
    return [*claims, *own_controls, *controls]


def _with_controls(rows: Rows, named: str, rival: str, claims: Sequence[Check]) -> Comparison:
    """The model that an outcome goes against has to have stopped improving.

    Its shorter training has to be level with it, and the same gain once more must not turn the
    outcome.
    """
    controls = []
    for measure, claim in zip(YARDSTICKS, claims, strict=True):
        # Either kind of claim fails only if `named` is behind by more than the margin.
        turning_point = claim.bound if claim.measured >= 0 else -MARGIN
        loser = rival if claim.measured >= turning_point else named
        name = f"{claim.name}: the loser's gain from twice the steps"
        allowed = min(MARGIN, abs(claim.measured - turning_point))
        check = control(name, gain(rows, loser, measure), "<=", allowed, seeded=True)
        controls.append(check.or_inconclusive(rules.UNCONVERGED))
    return Comparison(rules.in_every_yardstick(claims), controls)


def ranking(rows: Rows, measure: str = "loglik") -> str:
    """The models from the best to the worst, each with its mean and the range of its seeds."""
    summary = where(rows, effort=FULL).groupby("series")[measure].agg(["mean", "min", "max"])
    best_first = summary.sort_values("mean", ascending=measure in LOWER_IS_BETTER)
    return ", ".join(
        f"{model} {mean:.3f} (seeds {least:.3f} to {most:.3f})"
        for model, mean, least, most in best_first.itertuples()
    )


def describe_lead(rows: Rows, named: str, rival: str) -> str:
    return (
        f"The lead of {named} over {rival} is {lead(rows, named, rival)} in log-likelihood, and "
        f"{lead(rows, named, rival, 'rmse')} in −ln RMSE."
    )


def describe_gains(rows: Rows) -> str:
    gains = (f"{model} {gain(rows, model):.3f}" for model in rows["series"].unique())
    return f"Twice the steps gain, in log-likelihood: {', '.join(gains)}."


def lead_rows(rows: Rows, named: str, **labels: str) -> Rows:
    """The lead of `named` over every rival, in every yardstick."""
    found = []
    for rival in rows["series"].unique():
        if rival == named:
            continue
        for measure in YARDSTICKS:
            found += lead(rows, named, rival, measure).rows(rival=rival, measure=measure, **labels)
    return pd.DataFrame(found)


def tables(trained: Rows, leads: Rows, keys: Sequence[str] = ()) -> list[Table]:
    about = "On fresh tasks, for each target alone. Effort 1 has half the steps."
    return [
        Table("trained", about, trained, ["series", *keys, "effort", "seed"]),
        Table(
            "leads",
            "The recommended model's lead over each rival, in log-likelihood or in −ln RMSE: "
            f"{INTERVALS}",
            leads,
            [*keys, "rival", "measure", "seed"],
        ),
    ]
