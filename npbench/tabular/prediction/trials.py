"""Holding out known rows in the way that the targets are missing, to score a method on them."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from npbench.gp import Floats
from npbench.tabular.neighbours import nearest, stride_for
from npbench.tabular.prediction.laws import Law

_MOST_HELD = 128
_MOST_HELD_IN_GAPS = 1024
_MOST_KNOWN = 20_000
_REGIONS = 10
_REGION_ROWS = 128
_HELD_SHARE = 0.15


class Trial(NamedTuple):
    known: np.ndarray
    held: np.ndarray


class Trials(NamedTuple):
    """`fitting` are rows that no trial holds out."""

    job: Literal["forecast", "gap"]
    each: list[Trial]
    fitting: np.ndarray
    was_shortened: bool


def direction_of(x: Floats, targets: Floats) -> int:
    """1 if most targets lie after a series, −1 if they lie before it, and otherwise 0."""
    if x.shape[1] > 1:
        return 0
    if np.mean(targets > x.max()) >= 0.5:
        return 1
    return -1 if np.mean(targets < x.min()) >= 0.5 else 0


def trials_like(x: Floats, y: Floats, targets: Floats, rng: np.random.Generator) -> Trials:
    """There are none if, without the held-out rows, x or y would be constant."""
    if direction := direction_of(x, targets):
        rows = np.arange(len(x))[::direction]
        return forecasts(direction * x[rows, 0], y[rows], (direction * targets).max(), rows)
    radius = float(np.quantile(KDTree(x).query(targets)[0], 0.9))
    trials = gaps(x, radius, rng)
    return trials if _vary(x[trials.fitting], y[trials.fitting]) else trials._replace(each=[])


def forecasts(times: Floats, y: Floats, until: float, rows: np.ndarray) -> Trials:
    """As far ahead as `until`, from several origins in the last two fifths of the rows.

    A series that begins with a constant run, as before a launch, is counted from that run's end.
    """
    begins = max(int(np.argmax(y != y[0])) - 1, 0)
    earliest = times[begins + int(0.6 * (len(times) - begins))]
    typical = np.median(np.diff(np.unique(times)))
    horizon = max(min(until - times[-1], (times[-1] - earliest) / 2), typical)
    most = 6 if horizon > 12 * typical else 16

    each = []
    end = len(times)
    while len(each) < most:
        start = int(np.searchsorted(times, times[end - 1] - horizon + typical / 4, "right"))
        is_too_early = bool(each) and times[start] < earliest
        if is_too_early or not _vary(times[:start], y[:start]):
            break
        stride = stride_for(end - start, _MOST_HELD)
        held = np.arange(end - 1, start - 1, -stride)
        each.append(Trial(np.sort(rows[max(start - _MOST_KNOWN, 0) : start]), rows[held]))
        end = start
    was_shortened = until - times[-1] > 1.1 * horizon
    return Trials("forecast", each, np.sort(rows[:end]), was_shortened)


def gaps(x: Floats, radius: float, rng: np.random.Generator) -> Trials:
    """Holes of this radius, in some regions of the rows. None has over a sixteenth of them."""
    tree = KDTree(x)
    centres = np.unique([nearest(tree, centre, _REGION_ROWS) for centre in rng.choice(x, _REGIONS)])
    largest = len(x) // 16
    held = np.zeros(len(x), bool)
    too_near = np.zeros(len(x), bool)  # Holes that touch would be larger than the job's.
    was_shortened = False
    for number, row in enumerate(rng.permutation(centres)):
        if number >= 4 and held.sum() >= _HELD_SHARE * len(centres):
            break
        if too_near[row]:
            continue
        wanted = max(tree.query_ball_point(x[row], 0.99 * radius, return_length=True), 1)
        size = min(wanted, largest)
        was_shortened |= wanted > largest
        held[nearest(tree, x[row], size)] = True
        too_near[nearest(tree, x[row], size * 2 ** x.shape[1] + 1)] = True
    known = np.flatnonzero(~held)
    rows = np.flatnonzero(held)
    stride = stride_for(len(rows), _MOST_HELD_IN_GAPS)
    return Trials("gap", [Trial(known, rows[::stride])], known, was_shortened)


def outcomes(law: Law, y: Floats) -> pd.DataFrame:
    """For each held-out value: its scores, the mean's `error`, and whether it lay `inside`."""
    return pd.DataFrame(
        {
            "loglik": law.log_likelihood(y),
            "crps": law.crps(y),
            "error": y - law.mean,
            "inside": (law.lower <= y) & (y <= law.upper),
        }
    )


def scores(rows: pd.DataFrame) -> dict[str, float]:
    """Of some `outcomes`."""
    return {
        "loglik": float(np.mean(rows["loglik"].to_numpy())),
        "rmse": float(np.sqrt(np.mean(rows["error"].to_numpy() ** 2))),
        "coverage": float(np.mean(rows["inside"].to_numpy())),
        "rows": len(rows),
        "crps": float(np.mean(rows["crps"].to_numpy())),
    }


def _vary(x: Floats, y: Floats) -> bool:
    return len(y) > 1 and bool(np.ptp(y) > 0 and np.ptp(x, axis=0).all())
