"""The layers that a method needs for a given error, and rival laws for their growth with κ."""

import math
from collections.abc import Callable, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from npbench.gp import Floats
from npbench.paper.studies.estimates import Rows, exponent


def needed(rows: Rows, keys: list[str], errors: Mapping[str, float]) -> Rows:
    """The layers that each curve needs for the `errors`, which are by yardstick."""
    keys = ["series", "kappa", *keys]
    found = []
    for (point, curve), (measure, error) in product(rows.groupby(keys), errors.items()):
        layers = layers_needed(curve, measure, error)
        found.append(dict(zip(keys, point, strict=True)) | {"measure": measure, "layers": layers})
    return pd.DataFrame(found)


def layers_needed(curve: Rows, measure: str, error: float) -> float:
    """The depth at which one curve first reaches `error`, or NaN if it never does.

    Between two layers the error is taken to fall exponentially.
    """
    rows = crossing(curve, measure, error)
    if rows.empty:
        return math.nan
    by_rising_error = rows.iloc[::-1]
    log_errors = np.log(by_rising_error[measure])
    return float(np.interp(math.log(error), log_errors, by_rising_error["depth"]))


def crossing(curve: Rows, measure: str, error: float) -> Rows:
    """The first row that reaches `error`, and the one before: all that `layers_needed` rests on."""
    curve = curve.sort_values("depth")
    reached = np.flatnonzero(curve[measure] <= error)
    if not reached.size:
        return curve.iloc[:0]
    return curve.iloc[max(reached[0] - 1, 0) : reached[0] + 1]


def growth(needs: Rows) -> float:
    """The exponent of κ in the layers that are needed."""
    return exponent(needs["kappa"], needs["layers"])


def _affine_in(term: Callable[[Floats], Floats]) -> Callable[[Floats, Floats, Floats], Floats]:
    def fitted(kappa: Floats, layers: Floats, at: Floats) -> Floats:
        return np.polyval(np.polyfit(term(kappa), layers, 1, w=1 / layers), term(at))

    return fitted


def _power(kappa: Floats, layers: Floats, at: Floats) -> Floats:
    return np.exp(np.polyval(np.polyfit(np.log(kappa), np.log(layers), 1), np.log(at)))


class Law(NamedTuple):
    """`fitted(kappa, layers, at)` is the depth `at` some κ, by least relative squares."""

    formula: str
    fitted: Callable[[Floats, Floats, Floats], Floats]


LAWS = {
    "root": Law("a + b √κ", _affine_in(np.sqrt)),
    "power": Law("a κ^b", _power),
    "logarithm": Law("a + b log κ", _affine_in(np.log)),
}
"""Each has two parameters."""


def unseen_error(law: Law, needs: Rows) -> float:
    """The RMS relative error of the law's depth at each κ, when it is fitted to all the others."""
    kappa = needs["kappa"].to_numpy(float)
    layers = needs["layers"].to_numpy(float)
    if len(kappa) < 3 or np.isnan(layers).any():
        return math.nan
    predicted = [
        law.fitted(kappa[~is_unseen], layers[~is_unseen], kappa[is_unseen]).item()
        for is_unseen in np.eye(len(kappa), dtype=bool)
    ]
    return float(np.sqrt(np.mean((predicted / layers - 1) ** 2)))
