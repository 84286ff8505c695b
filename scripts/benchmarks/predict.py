"""Score `npbench predict` beside its peers, into results/benchmarks/predict.csv.

The argument is the folder that `forecast_peers.py` wrote. npbench gets each case's known rows, and
is told nothing else. It is also scored with the dates replaced by row numbers, and with the
weights of its other seeds.
"""

import argparse
import json
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import jax
import numpy as np
import pandas as pd
from markdown_table import print_table
from scipy import stats

import npbench
from npbench.tabular.prediction import methods

RESULTS = Path(__file__).parents[2] / "results" / "benchmarks" / "predict.csv"
OURS = "npbench"
TIMED = "thousand"
OTHER_SEEDS = (1, 2)
POOLED = ("m3-monthly", "m3-quarterly", "tourism-monthly", "tourism-quarterly")


class Forecast(NamedTuple):
    """The `quantiles` have a row for each held row, and a column for each level."""

    quantiles: np.ndarray
    seconds: float


class Case(NamedTuple):
    rows: Any
    seasons: list[int]
    levels: list[float]
    peers: dict[str, Forecast]

    @classmethod
    def read(cls, record_file: Path) -> "Case":
        record = json.loads(record_file.read_bytes())
        rows = pd.read_csv(record_file.with_suffix(".csv"))
        if record["seasons"]:
            rows["date"] = pd.to_datetime(rows["date"])
        peers = {
            name: Forecast(np.array(quantiles), record["seconds"][name])
            for name, quantiles in record["quantiles"].items()
        }
        return cls(rows, record["seasons"], record["levels"], peers)

    @property
    def held(self) -> Any:
        return self.rows[self.rows["held"]]

    @property
    def known(self) -> Any:
        return self.rows[~self.rows["held"]]

    def numbered(self) -> "Case":
        return self._replace(rows=self.rows.assign(date=self.rows.groupby("series").cumcount()))

    def ours(self) -> Forecast:
        inputs = ["date"] if self.seasons else ["east", "north"]
        at = self.held[["series", *inputs]]
        start = time.process_time()
        found = npbench.predict(
            self.known, inputs, "value", group="series", at=at, quantiles=self.levels
        )
        seconds = time.process_time() - start
        return Forecast(found.table[[f"q{level}" for level in self.levels]].to_numpy(), seconds)

    def scores(self, forecast: Forecast) -> pd.DataFrame:
        """The CRPS, and whether the 95% interval held, for each series or each point of a field.

        A series' CRPS is over the error that the seasonal naive rule makes on its known rows.
        """
        deciles = np.array(self.levels[1:-1])
        errors = self.held["value"].to_numpy()[:, None] - forecast.quantiles
        pinball = np.maximum(deciles * errors[:, 1:-1], (deciles - 1) * errors[:, 1:-1])
        inside = (errors[:, 0] >= 0) & (errors[:, -1] <= 0)
        rows = pd.DataFrame({"crps": 2 * pinball.mean(axis=1), "inside": inside})
        if not self.seasons:
            return rows
        by_series: Any = rows.groupby(self.held["series"].to_numpy()).mean()
        changes = self.known.groupby("series")["value"].diff(self.seasons[-1]).abs()
        units = changes.groupby(self.known["series"]).mean()
        return by_series.assign(crps=by_series["crps"] / units)


def forecasts(name: str, case: Case, seeds: bool) -> dict[str, Forecast]:
    if name == TIMED:
        jax.clear_caches()  # Its time includes the compilation.
    found = {OURS: case.ours(), **case.peers}
    if name == TIMED:
        return found
    if case.seasons:
        found[f"{OURS}, without dates"] = case.numbered().ours()
    for seed in OTHER_SEEDS if seeds else ():
        with mock.patch.object(methods, "weights_for", partial(methods.weights_for, seed=seed)):
            found[f"{OURS}, seed {seed}"] = case.ours()
    return found


def ratio(pairs: list[tuple[Any, Any]]) -> dict[str, float]:
    """Our mean CRPS over a method's, with its paired bootstrap interval.

    Of several cases it is the geometric mean, and each is resampled apart.
    """
    rng = np.random.default_rng(0)
    logs = []
    resampled = []
    for ours, theirs in pairs:

        def log_ratio(a: Any, b: Any, axis: int = -1) -> Any:
            return np.log(a.mean(axis) / b.mean(axis))

        both = ours.to_numpy(), theirs.to_numpy()
        logs.append(log_ratio(*both))
        drawn = stats.bootstrap(both, log_ratio, paired=True, method="percentile", rng=rng)
        resampled.append(drawn.bootstrap_distribution)
    low, high = np.exp(np.quantile(np.mean(resampled, axis=0), [0.025, 0.975]))
    return {"ratio": float(np.exp(np.mean(logs))), "low": low, "high": high}


def rows_of(folder: Path, seeds: bool) -> Iterator[dict[str, Any]]:
    scores = {}
    for file in sorted(folder.glob("*.json")):
        case = Case.read(file)
        found = forecasts(file.stem, case, seeds)
        own = scores[file.stem] = {name: case.scores(each) for name, each in found.items()}
        for method, its in own.items():
            yield {
                "case": file.stem,
                "method": method,
                "crps": its["crps"].mean(),
                **ratio([(own[OURS]["crps"], its["crps"])]),
                "coverage": its["inside"].mean(),
                "cpu_seconds": found[method].seconds,
            }
    if set(POOLED) <= set(scores):
        yield from pooled([scores[name] for name in POOLED])


def pooled(cases: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for case in cases:
        rivals = case["AutoETS"], case["AutoTheta"]
        case["the better of AutoETS and AutoTheta"] = min(
            rivals, key=lambda its: its["crps"].mean()
        )
    for method in cases[0]:
        yield {
            "case": "competitions",
            "method": method,
            "crps": stats.gmean([case[method]["crps"].mean() for case in cases]),
            **ratio([(case[OURS]["crps"], case[method]["crps"]) for case in cases]),
            "coverage": np.mean([case[method]["inside"].mean() for case in cases]),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--output", type=Path, default=RESULTS)
    parser.add_argument("--one-seed", action="store_true", help="skip the other seeds' weights")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    results = pd.DataFrame(rows_of(options.folder, not options.one_seed))
    results.to_csv(options.output, index=False, float_format="%.4g")
    print_table([list(results), *results.round(3).astype(str).fillna("").to_numpy().tolist()])
