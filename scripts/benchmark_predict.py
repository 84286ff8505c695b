"""Score the methods of `npbench predict` on public data, into results/benchmarks/predict.csv.

Every method learns afresh for each trial, from the known rows alone. A forecast covers a twentieth
of the series, and at most 48 rows. A gap is five rows long, or in a field about three points wide.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import public_data

from npbench._jax.cache import cache_compilations
from npbench.data.dataset import read_dataset
from npbench.prediction import trials
from npbench.prediction.methods import SHIPPED
from npbench.prediction.predict import BUILT_IN, Series
from npbench.runs.diagnose import computing_exactly

RESULTS = Path(__file__).parents[1] / "results" / "benchmarks" / "predict.csv"
SEEDS, REPEATS = (0, 1, 2), 3


def jobs(x: np.ndarray) -> dict[str, list[trials.Trial]]:
    rng, spacing = (
        np.random.default_rng(0),
        (np.prod(np.ptp(x, axis=0)) / len(x)) ** (1 / x.shape[1]),
    )

    def holes(radius: float) -> list[trials.Trial]:
        return [trials.gaps(x, radius * spacing, rng).each[0] for _ in range(REPEATS)]

    if x.shape[1] > 1:
        return {"points": holes(0.01), "gap": holes(1.5)}
    until = x[-1, 0] + min(len(x) // 20, 48) * spacing
    return {"forecast": trials.forecasts(x[:, 0], until, np.arange(len(x))).each, "gap": holes(2.5)}


def rows_of(name: str, methods: tuple[str, ...] = BUILT_IN, seeds: tuple = SEEDS) -> Iterator[dict]:
    with tempfile.TemporaryDirectory() as folder:
        data = read_dataset(*public_data.write(name, Path(folder)))
    series = Series.of(data, data.x)
    for job, each in jobs(series.x).items():
        for method in methods:
            for seed in seeds if method == SHIPPED else [None]:
                parts = []
                for trial in each:
                    learnt = series.method(method, trial.known, None, 0)
                    learnt = learnt if seed is None else replace(learnt, seed=seed)
                    parts.append(series.y_unit * trials.errors(learnt, series.x, series.y, [trial]))
                labels = {"data": name, "job": job, "method": method, "seed": seed}
                yield labels | trials.scores(pd.concat(parts))


if __name__ == "__main__":
    cache_compilations()
    with computing_exactly():
        rows = pd.DataFrame(row for name in public_data.JUDGED for row in rows_of(name))
    rows.astype({"seed": "Int64"}).to_csv(RESULTS, index=False, float_format="%.5g")
