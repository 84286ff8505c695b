"""Whether the trainings have converged, judged from some that are repeated with twice the steps.

A point is a setting that is trained once for each seed, and `keys` are the columns that tell the
points apart. The column `effort` is 1 for the usual steps, and 2 for twice as many.
"""

from collections.abc import Callable, Sequence

from npbench.paper.studies.estimates import Estimate, Rows
from npbench.paper.studies.rules import UNCONVERGED
from npbench.result import Check, control, worst

SETTLED = 0.1
"""A point counts as converged if twice the steps change its result by less than this share."""


def longest(rows: Rows, keys: Sequence[str]) -> Rows:
    """Each point's longest training."""
    by_effort = rows.sort_values("effort", kind="stable")
    return by_effort.drop_duplicates([*keys, "seed"], keep="last")


def converged(name: str, rows: Rows, keys: Sequence[str], measure: str) -> Check:
    """That twice the steps leave the `measure` as it is, at each point that got them.

    A difference or an exponent can stand still while every error in it is falling.
    """
    change = worst(abs(_relative_changes(rows, keys, measure)))
    title = f"twice the steps: largest relative change of {name}"
    return control(title, change, "<=", SETTLED, seeded=True).or_inconclusive(UNCONVERGED)


def effect_survives(name: str, usual: Estimate, doubled: Estimate, effect: float) -> Check:
    """The `effect` that is claimed has to exceed what twice the steps do to the estimate."""
    shift = abs(doubled.mean - usual.mean)
    check = control(f"twice the steps: shift of {name}", shift, "<=", abs(effect), seeded=True)
    return check.or_inconclusive(UNCONVERGED)


def describe(
    rows: Rows, keys: Sequence[str], measure: str, name: Callable[..., str], label: str = "error"
) -> str:
    """What twice the steps did at each point that got them. `name` words a point's `keys`."""
    clauses = []
    for point, change in _relative_changes(rows, keys, measure).items():
        note = " (not converged)" if abs(change) > SETTLED else ""
        clauses.append(f"{change:+.0%} for {name(*point)}{note}")
    return f"Twice the steps change the {label} by {'; '.join(clauses)}."


def _relative_changes(rows: Rows, keys: Sequence[str], measure: str) -> Rows:
    """The relative change of the seeds' mean, at each point that also got twice the steps."""
    by_effort = rows.groupby([*keys, "effort"])[measure].mean().unstack("effort")
    by_effort = by_effort.reindex(columns=[1, 2])
    return (by_effort[2] / by_effort[1] - 1).dropna()
