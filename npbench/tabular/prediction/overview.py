"""What `npbench predict` prints and stores."""

import re
from collections import Counter

import pandas as pd

from npbench.diagnostics.diagnosis import Diagnosis
from npbench.result import Table
from npbench.tabular.prediction import seasonality
from npbench.tabular.prediction.methods import GP, NAIVE, USERS_MODEL
from npbench.tabular.prediction.picture import picture
from npbench.tabular.prediction.predict import Prediction, TablePrediction
from npbench.tabular.prediction.shipped import SHIPPED
from npbench.tabular.prediction.targets import Request
from npbench.tabular.reading.table import is_value

_TITLES = {
    SHIPPED: "the shipped neural process",
    GP: "the fitted Gaussian process",
    NAIVE: "the naive baseline",
    USERS_MODEL: "your model",
}


def described(request: Request, prediction: Prediction, is_named: bool) -> Diagnosis:
    """`is_named` says that the user chose the method."""
    data = request.reading.data
    result = prediction.result
    skipped_rows = sum(
        len(each.y) for name, each in data.series().items() if name in result.skipped
    )
    rows_used = len(data.y) - skipped_rows

    counts = [f"{rows_used:,} rows used", *map(str, data.dropped)]
    if skipped_rows:
        counts.append(f"{skipped_rows:,} in a series that was skipped")
    inputs = ", ".join(map(repr, data.x_names))
    overview = {"Data": f"'{data.y_name}' against {inputs}; {', '.join(counts)}"}
    overview |= _assumptions(request, prediction) | _trial(prediction)
    overview["Prediction"] = _choice(result, is_named)

    measurements = {
        "x_columns": list(data.x_names),
        "y_column": data.y_name,
        "rows_used": rows_used,
        "rows_dropped": data.rows_dropped,
        "rows_predicted": len(result.table),
        "series_skipped": result.skipped,
        "non_negative": result.non_negative,
        "seasons": result.seasons,
        "job": result.job,
        "method": result.method,
        "scores": result.scores.set_index("method").to_dict("index"),
    }
    drawn, figures = picture(request, prediction.answers)
    return Diagnosis(measurements, overview, [], result.warnings, _tables(result) + drawn, figures)


def _assumptions(request: Request, prediction: Prediction) -> dict[str, str]:
    result = prediction.result
    lines = {}
    if calendars := [series.calendar for series in request.series if series.calendar]:
        lines["Calendar"] = _commonest(calendars)
    if len(request.reading.inputs) == 1 and result.seasons:
        seasons = [seasonality.in_words(each, bool(calendars)) for each in result.seasons.values()]
        lines["Seasons"] = f"{_commonest(seasons)} (--season sets them)"
    if result.non_negative:
        lines["Assumed"] = "what has never been negative stays so (--allow-negative lifts this)"
    shares = [answer.log_share for answer in prediction.answers.values()]
    share = sum(shares) / len(shares)
    if share >= 0.01:
        average = " on average" if len(shares) > 1 else ""
        lines["Scale"] = f"the logarithm's prediction weighs {share:.0%}{average}, by its evidence"
    return lines


def _commonest(phrases: list[str]) -> str:
    """Each series has a phrase."""
    counts = Counter(phrases)
    if len(counts) == 1:
        return phrases[0]
    return "; ".join(f"{words} ({count:,} series)" for words, count in counts.most_common(4))


def _trial(prediction: Prediction) -> dict[str, str]:
    result = prediction.result
    if result.scores.empty:
        return {}
    held = f"{result.scores['rows'].iloc[0]:,} known rows"
    if len(prediction.answers) > 1:
        held += f" of {prediction.series_tried} series"
    lines = {"Trial": f"{held} were held out as for a {result.job}"}
    for score in result.scores.to_dict("records"):
        lines[f"  {score['method']}"] = (
            f"CRPS {score['crps']:.3g}, RMSE {score['rmse']:.3g}, log-likelihood "
            f"{score['loglik']:.3f}, {score['coverage']:.0%} inside the 95% interval"
        )
    return lines


def _choice(result: TablePrediction, is_named: bool) -> str:
    rows = f"{len(result.table):,} row{'' if len(result.table) == 1 else 's'}"
    if not result.table["std"].to_numpy().any():
        return f"{rows} at the known value"
    by = f"{rows} by {result.method}, {_TITLES[result.method]}"
    if result.scores.empty:
        return by
    best = result.scores.set_index("method")["crps"].idxmin()
    if result.method == best:
        return f"{by}, which scored best"
    if is_named:
        return f"{by}, as you asked; {best} scored better"
    if result.method == NAIVE:
        return f"{by}, which led on most series"
    if "sample_1" in result.samples:
        return f"{by}; {best} scored better, but draws no joint samples"
    return f"{by}; {best} scored better, but not clearly enough to be trusted"


def _tables(result: TablePrediction) -> list[Table]:
    predictions = _as_text(result.table)
    keys = list(predictions.columns[: list(result.table).index("mean")])
    tables = [
        Table("predictions", "The mean, deviation, 95% interval and quantiles.", predictions, keys),
        Table("scores", "On held-out rows, in the file's units.", result.scores, ["method"]),
    ]
    if result.samples.shape[1] > len(keys):
        samples = _as_text(result.samples)
        tables.append(Table("samples", "Each column is a joint sample.", samples, keys))
    return tables


def _as_text(rows: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet would run a name that starts like a formula. An apostrophe keeps it text."""

    def safe(cell: object) -> object:
        formula = isinstance(cell, str) and re.match("[-+=@]", cell) and not is_value(cell)
        return f"'{cell}" if formula else cell

    texts = {name: rows[name].map(safe) for name in rows.select_dtypes(exclude="number")}
    return rows.assign(**texts).rename(columns=safe)
