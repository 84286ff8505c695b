"""Choosing a kernel for a data set, and translating the fit back into the user's units."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from npbench.errors import InputError, unknown
from npbench.evaluation.scaling import Scaling
from npbench.gp import Floats
from npbench.gp.kernels import KERNELS, Kernel
from npbench.progress import report, track
from npbench.tabular.fitted.likelihood import (
    Blocks,
    Term,
    choose_blocks,
    is_stationary,
    kernel_of,
    terms,
    white_noise_evidence,
)
from npbench.tabular.fitted.optimise import Optimum, extend, optimise, refine
from npbench.tabular.season import periods

STRONG = 10.0
"""A difference in BIC that counts as very strong evidence (Kass and Raftery, 1995)."""
HANDICAPS = {"rbf": 0, "matern52": 2, "matern32": 2, "matern12": 2}
"""How far a kernel's BIC must beat the RBF's. Any other needs `STRONG` evidence."""
_FLEXIBLE = "matern32"


@dataclass(frozen=True)
class Fit:
    """A GP of the data in standard units, about the mean y_centre + (x − x_centre) · `slope`.

    The `scaling` gives the inputs one lengthscale in common. The slope is zero unless the data has
    a trend. `bic_gain` is over white noise, and `candidates` has a row for each kernel tried.
    """

    optimum: Optimum
    scaling: Scaling
    slope: Floats
    bic_gain: float
    candidates: pd.DataFrame

    @property
    def name(self) -> str:
        return self.optimum.name

    @property
    def kernel(self) -> Kernel:
        return kernel_of(self.name, self.optimum.shape, self.optimum.evidence.scale)

    @property
    def noise(self) -> float:
        """The variance, in standard units."""
        return float(self.optimum.shape["ratio"]) * self.optimum.evidence.scale**2

    @property
    def has_trend(self) -> bool:
        return bool(self.slope.any())

    @property
    def terms(self) -> list[Term]:
        return terms(self.name, self.optimum.shape)

    def mean(self, x: Floats) -> Floats:
        """The prior mean, in the user's units."""
        return self.scaling.y_centre + (x - self.scaling.x_centre) @ self.slope

    def labels(self, x: Floats, y: Floats) -> Floats:
        """What the GP is left to explain, in standard units."""
        return (y - self.mean(x)) / self.scaling.y_unit

    def in_user_units(self) -> dict[str, Any]:
        """With several inputs a value is a list. The lengthscale is the first term's."""
        described = [self._in_user_units(term) for term in self.terms]
        return {
            "kernel": self.name,
            "lengthscale": described[0]["lengthscale"],
            "period": next((term["period"] for term in described if term["period"]), None),
            "signal_std": float(np.linalg.norm([term["signal_std"] for term in described])),
            "noise_std": self.noise**0.5 * self.scaling.y_unit,
            "trend": per_input(self.slope) if self.has_trend else None,
            "terms": described,
        }

    def refitted(self, x: Floats, y: Floats, rng: np.random.Generator) -> "Fit":
        """The same kind of GP on other rows. Its search starts from this one."""
        inputs = self.scaling.inputs(x)
        regressors = inputs if self.has_trend else np.zeros_like(inputs)
        level, *slope = np.linalg.lstsq(np.column_stack([np.ones(len(x)), regressors]), y)[0]
        moved = replace(
            self,
            scaling=self.scaling._replace(y_centre=level),
            slope=np.array(slope) / self.scaling.x_unit,
        )
        stretches = self.optimum.input_stretches
        blocks = choose_blocks(inputs / stretches, moved.labels(x, y), rng)
        best = refine(self.name, blocks, [self.optimum.shape])
        x_unit = self.scaling.x_unit * stretches / best.input_stretches
        return replace(moved, optimum=best, scaling=moved.scaling._replace(x_unit=x_unit))

    def _in_user_units(self, term: Term) -> dict[str, Any]:
        x_unit = self.scaling.x_unit
        lengthscale = term.hyperparameters["lengthscale"]
        period: Any = term.hyperparameters.get("period")
        if term.name == "periodic":  # The RBF lengthscale that it has at short distances.
            lengthscale = lengthscale * period / (2 * np.pi)
        first_std = self.optimum.evidence.scale * self.scaling.y_unit
        return {
            "kernel": term.name,
            "lengthscale": per_input(lengthscale * x_unit),
            "period": None if period is None else per_input(period * x_unit),
            "signal_std": float(first_std * term.relative_scale),
        }


class _Detrended(NamedTuple):
    """The `blocks` less a line of this `slope`, and one kernel's `optimum` on them."""

    blocks: Blocks
    slope: Floats
    optimum: Optimum


def fit_gp(
    x: Floats,
    y: Floats,
    kernel: str | None,
    rng: np.random.Generator,
    stationary: bool = False,
    season: float | None = None,
    periodogram: bool = True,
) -> Fit:
    """Maximise the marginal likelihood of `kernel`, or of each and some sums, and choose by BIC.

    `season` is a period to try, in the units of x, beside any of the `periodogram`.
    """
    names = kernel.split("+") if kernel else [_FLEXIBLE]
    unknown_names = [name for name in names if name not in KERNELS]
    if unknown_names:
        raise unknown("kernel", unknown_names[0], KERNELS)
    report("Fitting a GP")
    scaling = Scaling(x.mean(axis=0), x.std(axis=0), float(y.mean()), float(y.std()))
    if not (scaling.y_unit > 0 and scaling.x_unit.all()):
        raise InputError("x or y is constant in the rows that are left to fit")
    inputs = scaling.inputs(x)
    labels = scaling.labels(y)

    seasons = periods(inputs[:, 0], labels) if periodogram else []
    # A periodic kernel that was asked for needs periods to start from, even if none shows.
    guesses = seasons or _spread_of_periods(inputs[:, 0])
    if season:
        given = season / scaling.x_unit[0]
        if not np.isclose(seasons, given, rtol=0.002).any():
            seasons = [given, *seasons]
            guesses = [given, *guesses]

    line = np.linalg.lstsq(inputs, labels)[0]
    blocks, slope, first = _detrended(names[0], choose_blocks(inputs, labels, rng), line, guesses)
    if kernel:
        optimum = first
        for name in names[1:]:
            optimum = extend(optimum, name, blocks, guesses)
        optima = [optimum]
    else:
        optima = _search(first, blocks, seasons if x.shape[1] == 1 else [], stationary)
    best = min(optima, key=_handicapped_bic)
    return Fit(
        best,
        scaling._replace(x_unit=scaling.x_unit / best.input_stretches),
        slope=slope * scaling.y_unit / scaling.x_unit,
        bic_gain=float(_bic_of_white_noise(blocks) - _bic(best)),
        candidates=_table_of(optima),
    )


def per_input(values: Floats) -> float | list[float]:
    return float(values[0]) if len(values) == 1 else values.tolist()


def _spread_of_periods(times: Floats) -> list[float]:
    """From three cycles over all the rows to three rows a cycle."""
    cycles = np.geomspace(3, max(len(times) / 3, 4), 12)
    return (np.ptp(times) / cycles).tolist()


def _detrended(name: str, blocks: Blocks, line: Floats, seasons: list[float]) -> _Detrended:
    """Take the least-squares line off y if the evidence for it is strong."""
    level = optimise(name, blocks, periods=seasons)
    residuals = Blocks(blocks.x, blocks.y - blocks.x @ line)
    if residuals.y.var() < 0.9 * blocks.y.var():
        sloped = optimise(name, residuals, periods=seasons)
        cost_of_slopes = len(line) * np.log(blocks.y.size)
        if _bic(sloped) + cost_of_slopes + STRONG < _bic(level):
            return _Detrended(residuals, line, sloped)
    return _Detrended(blocks, np.zeros_like(line), level)


def _search(
    first: Optimum, blocks: Blocks, seasons: list[float], stationary: bool
) -> list[Optimum]:
    """Each kernel alone. Then the best plain one gets a season, and a second lengthscale."""
    names = [name for name in KERNELS if seasons or "periodic" not in name]
    if stationary:
        names = [name for name in names if is_stationary(name)]
    optima = [
        first if name == first.name else optimise(name, blocks, first.shape, seasons)
        for name in track(names, "Comparing kernels")
    ]
    report("Adding kernels up")
    base = min((optimum for optimum in optima if optimum.name in HANDICAPS), key=_handicapped_bic)
    if seasons:
        # Alone, a smooth kernel may win by following the season, although the rest is rough.
        plain = [base] if base is first else [base, first]
        seasonal = [extend(each, "weakly-periodic", blocks, seasons) for each in plain]
        optima += seasonal
        base = min(base, *seasonal, key=_handicapped_bic)
    return [*optima, extend(base, _FLEXIBLE, blocks)]


def _bic(optimum: Optimum) -> float:
    """k log n − 2 log L, for k parameters and n rows. Lower is better."""
    rows = optimum.evidence.innovations.size
    return float(optimum.parameters * np.log(rows) - 2 * optimum.evidence.log_likelihood)


def _handicapped_bic(optimum: Optimum) -> float:
    return _bic(optimum) + HANDICAPS.get(optimum.name, STRONG)


def _bic_of_white_noise(blocks: Blocks) -> float:
    std = max(float(np.sqrt(np.mean(blocks.y**2))), 1e-12)
    return np.log(blocks.y.size) - 2 * white_noise_evidence(std, blocks.y.size)


def _table_of(optima: list[Optimum]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "kernel": optimum.name,
            "log_likelihood": optimum.evidence.log_likelihood,
            "parameters": optimum.parameters,
            "bic": _bic(optimum),
        }
        for optimum in optima
    )
