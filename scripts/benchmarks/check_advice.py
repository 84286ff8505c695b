"""Test the advice on public data, into results/benchmarks/advice.csv.

For each set, `advise --verify` advises a model, and then trains every candidate from three seeds.
Arguments name some sets, whose rows are then replaced. With --predict, only `predict` is scored
again, and nothing is trained.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
import public_data
from filelock import FileLock

from npbench._jax.cache import cache_compilations
from npbench.runs.execute import computing_exactly
from npbench.tabular.advice import verify
from npbench.tabular.advice.advise import advise
from npbench.tabular.advice.recommend import PREDICT
from npbench.tabular.advice.settings import Settings
from npbench.tabular.reading.dataset import read_dataset
from npbench.tabular.sources import SOURCES
from npbench.tasks.compose import compose_tasks

RESULTS = Path(__file__).parents[2] / "results" / "benchmarks" / "advice.csv"
USUAL = Settings(
    kernel=None, context=None, window=None, tolerance=0.05, verify=True, steps=None, seed=0
)


def rows_of(name: str) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder, computing_exactly():
        file, x, y = public_data.write(name, Path(folder))
        advice = advise(read_dataset(file, x, y), USUAL, str(file), {"x": x, "y": y})
    scores = advice.to_result("advise").table("verification").drop(columns="lead")
    return scores.assign(data=name, advised=advice.measurements["recommendation"])


def with_predict_again(name: str) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder, computing_exactly():
        file, x, y = public_data.write(name, Path(folder))
        source = compose_tasks(verify.task_settings(str(file), {"x": x, "y": y}), SOURCES).source
        scores = verify.scores_of_predict(source, source.held_out_tasks(0, verify.TASKS))
    stored = pd.read_csv(RESULTS)
    others = stored[(stored["data"] == name) & (stored["model"] != PREDICT)]
    row = {"model": PREDICT, **scores, "data": name, "advised": others["advised"].iloc[0]}
    return pd.concat([others, pd.DataFrame([row])])


def store(name: str, rows: pd.DataFrame) -> None:
    """Replace one set's rows. The lock lets several processes each take some of the sets."""
    with FileLock(Path(tempfile.gettempdir(), "npbench-advice.lock")):
        if RESULTS.exists():
            stored = pd.read_csv(RESULTS)
            rows = pd.concat([stored[stored["data"] != name], rows])
        rows.astype({"seed": "Int64"}).to_csv(RESULTS, index=False, float_format="%.5g")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SET")
    parser.add_argument("--predict", action="store_true")
    options = parser.parse_args()
    cache_compilations()
    for name in options.names or public_data.JUDGED:
        store(name, with_predict_again(name) if options.predict else rows_of(name))
