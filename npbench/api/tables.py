"""`npbench.predict`."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from npbench.config.params import validate
from npbench.errors import InputError
from npbench.runs.execute import computing_exactly
from npbench.tabular.prediction import predict as predicting
from npbench.tabular.prediction.predict import TablePrediction
from npbench.tabular.prediction.settings import Settings
from npbench.tabular.prediction.targets import LEAST_ROWS, request_for
from npbench.tabular.reading.dataset import read
from npbench.tabular.reading.frames import as_table, is_array, numbered, paired


def predict(
    data: Any,
    x: Any = (),
    y: str | None = None,
    *,
    group: str | None = None,
    model: Any = None,
    at: Any = None,
    ahead: int | None = None,
    season: str | float | Sequence[str | float] | None = None,
    quantiles: Sequence[float] = (),
    samples: int = 0,
    trial: bool = True,
    allow_negative: bool = False,
    missing: Sequence[Any] = (),
    date_format: str | None = None,
    keep_extremes: bool = False,
    seed: int = 0,
) -> TablePrediction:
    """Fill the gaps of a table, as `npbench predict` does, and write nothing.

    `data` is a DataFrame, a Series or an array, and `x` and `y` name its columns. Values alone are
    numbered from 0, and `predict(inputs, values)` takes two arrays. It predicts `ahead` steps after
    the last value instead, or at the rows of `at`.

    `season` is "day", "week", "month", "year", "none", a length, or a list of two. Each of the
    `quantiles` adds a column. `model` is "bank-np", "gp", "naive", a `TrainedModel` or its folder.
    By default it is the first, unless the naive rule is far better in the `trial` on known rows. A
    series that has never been negative is assumed to stay so, unless you `allow_negative`.
    """
    asked = {"ahead": ahead, "season": season, "quantiles": quantiles, "samples": samples}
    how = {"trial": trial, "seed": seed, "allow_negative": allow_negative}
    settings = validate(Settings, asked | how)
    if is_array(data) and is_array(x) and len(x) >= LEAST_ROWS:
        data = paired(data, x)
        x = list(data)[:-1]
    if at is not None and ahead:
        raise InputError("give either `at` or `ahead`")
    reading = read(
        as_table(numbered(data), "data"),
        [x] if isinstance(x, str) else [*map(str, x)],
        None if y is None else str(y),
        group=None if group is None else str(group),
        missing=[*map(str, np.atleast_1d(missing))],
        date_format=date_format,
        keep_extremes=keep_extremes,
        least_rows=LEAST_ROWS,
    )
    request = request_for(reading, None if at is None else as_table(at, "at"), ahead)
    with computing_exactly():
        result = predicting.predict(request, model, settings).result
    for warning in result.warnings:
        warnings.warn(warning, stacklevel=2)
    return result
