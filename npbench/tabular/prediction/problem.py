"""One series as the methods see it, and each method's law in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from npbench.errors import RunError
from npbench.evaluation.scaling import Scaling
from npbench.gp import Floats
from npbench.models.bank import is_intermittent
from npbench.tabular.neighbours import distance_units
from npbench.tabular.prediction import seasonality, trials
from npbench.tabular.prediction.laws import (
    Blend,
    CensoredLaw,
    Exponential,
    HeavyTailed,
    Law,
    NormalLaw,
)
from npbench.tabular.prediction.settings import Season
from npbench.tabular.prediction.shipped import Shipped
from npbench.tabular.prediction.stretches import Method, Predicted, Sampling
from npbench.tabular.prediction.targets import SeriesToPredict

_LEAST_RANGE = 1.2
"""Between values with a smaller ratio, the logarithm is as good as straight."""
_DOUBT = 10.0
"""In nats. The evidence overstates its case, as the kernel was fitted to the same rows."""
_KNEE = 3.0
"""Past so many times the largest known value, a logarithm's growth goes on as a straight line."""


class Answer(NamedTuple):
    """In the user's units. `samples` has a column for each joint sample."""

    law: Law
    samples: Floats
    log_share: float = 0.0
    """How much of the law comes from predicting the logarithm."""


@dataclass(frozen=True)
class Problem:
    """A `series` in standard units, rounded so that the user's units change no choice of rows.

    The `seasons` are periods in these units, the likeliest first.
    """

    series: SeriesToPredict
    x: Floats
    y: Floats
    targets: Floats
    scaling: Scaling
    seasons: list[float]
    non_negative: bool

    @classmethod
    def of(
        cls,
        series: SeriesToPredict,
        asked: Sequence[Season] | None = None,
        allow_negative: bool = False,
        real_time: bool = False,
    ) -> "Problem":
        """With the seasons that were `asked` for, or else with those that it shows.

        A model that was trained on a file needs `real_time`, in which months differ.
        """
        x, targets, periods = seasonality.of(series, asked, real_time)
        return cls.with_periods(replace(series, x=x, targets=targets), periods, allow_negative)

    @classmethod
    def with_periods(
        cls, series: SeriesToPredict, periods: Sequence[float], allow_negative: bool
    ) -> "Problem":
        x = series.x
        scaling = Scaling(x[0], distance_units(x), series.y.mean(), series.y.std() or 1.0)
        return cls(
            series,
            x=scaling.inputs(x).round(10),
            y=scaling.labels(series.y).round(10),
            targets=scaling.inputs(series.targets).round(10),
            scaling=scaling,
            seasons=[period / scaling.x_unit[0] for period in periods],
            non_negative=not allow_negative and bool(series.y.min() >= 0),
        )

    @property
    def periods(self) -> list[float]:
        """The `seasons` in the input's own units, or for a time in days."""
        return [float(f"{season * self.scaling.x_unit[0]:.12g}") for season in self.seasons]

    def answer(self, method: Method, known: Any, targets: Floats, sampling: Sampling) -> Answer:
        found = self._predicted(method, known, targets, sampling)
        mean = self.scaling.to_user_labels(found.mean)
        std = self.scaling.y_unit * found.std
        values = self.series.y[known]
        law = CensoredLaw.matching(mean, std, values) if self.non_negative else NormalLaw(mean, std)
        if not isinstance(method, Shipped) or is_intermittent(values, np.isfinite(values)):
            return Answer(law, law.at(found.scores()))

        law = self._with_tails(law)
        log_share = 0.0
        if self.non_negative and values.max() > _LEAST_RANGE * values.min():
            of_logs, evidence = self._through_logarithm(method, known, targets)
            log_share = round(float(expit((evidence - found.evidence) / _DOUBT)), 2)
            law = Blend(law, self._with_tails(of_logs), log_share)
        return Answer(law, law.at(found.scores()), log_share)

    def outcomes(self, method: Method, trial: trials.Trial) -> pd.DataFrame:
        law = self.answer(method, trial.known, self.x[trial.held], Sampling()).law
        return trials.outcomes(law, self.series.y[trial.held])

    def _through_logarithm(self, method: Shipped, known: Any, targets: Floats) -> tuple[Law, float]:
        """The law from predicting log y, and its evidence. Half the least value lifts any zero."""
        values = self.series.y[known]
        unit = self.scaling.y_unit
        offset = 0.0 if values.min() > 0 else values[values > 0].min() / 2
        offset = max(offset, 1e-8 * unit - values.min())  # The labels are rounded.
        zero = float(self.scaling.labels(np.array(-offset)))
        found = self._predicted(replace(method, zero=zero), known, targets, Sampling())
        logs = NormalLaw(found.mean + np.log(unit), found.std)
        return Exponential(logs, offset, knee=np.log(_KNEE * values.max())), found.evidence

    def _with_tails(self, law: Law) -> Law:
        """The model for fields was trained for a normal law."""
        return HeavyTailed(law) if self.x.shape[1] == 1 else law

    def _predicted(
        self, method: Method, known: Any, targets: Floats, sampling: Sampling
    ) -> Predicted:
        found = method(self.x[known], self.y[known], targets, sampling)
        if not all(np.isfinite(part).all() for part in found):
            raise RunError("a method predicted a value that is not finite")
        return found
