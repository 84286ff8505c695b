"""Print the docs' tables from what `predict.py` and `check_advice.py` of ../benchmarks stored."""

from pathlib import Path

import numpy as np
import pandas as pd

STORED = Path(__file__).parents[2] / "results" / "benchmarks"
OURS = "npbench"
FORECASTS = {
    "m3-monthly": "M3, monthly",
    "m3-quarterly": "M3, quarterly",
    "tourism-monthly": "Tourism, monthly",
    "tourism-quarterly": "Tourism, quarterly",
    "competitions": "**These four**",
    "demand": "Half-hourly demand",
}
FORECASTERS = ("AutoETS", "AutoTheta", "Chronos-2", "MSTL", "seasonal naive")
FIELDS = {"meuse": "Meuse zinc", "quakes": "Earthquakes' depths", "terrain": "Terrain"}
INTERPOLATORS = (
    "kriging",
    "kriging of the logarithm",
    "scikit-learn's GP",
    "scikit-learn's GP of the logarithm",
)


def forecasts() -> str:
    return _ratios(FORECASTS, FORECASTERS)


def fields() -> str:
    return _ratios(FIELDS, INTERPOLATORS)


def _ratios(cases: dict[str, str], peers: tuple[str, ...]) -> str:
    """For each case, our CRPS over each peer's with its interval, and our coverage."""
    scores = pd.read_csv(STORED / "predict.csv")
    rows = []
    for case, title in cases.items():
        methods = scores[scores["case"] == case].set_index("method")
        cells = [
            "{ratio:.2f} [{low:.2f}, {high:.2f}]".format(**methods.loc[peer])
            if peer in methods.index
            else ""
            for peer in peers
        ]
        rows.append([title, *cells, f"{methods.loc[OURS, 'coverage']:.1%}"])
    return _markdown(["Our CRPS over that of", *peers, "Inside our 95% interval"], rows)


def advice() -> str:
    """For each data set, the advised model beside the best other one, the GP and `predict`."""
    scores = pd.read_csv(STORED / "advice.csv")
    rows = [
        [data, *_advice_cells(advised, trainings)]
        for (data, advised), trainings in scores.groupby(["data", "advised"], sort=False)
    ]
    return _markdown(
        ["Data", "Advised", "Best other", "The choice is", "Fitted GP", "`predict`"], rows
    )


def _advice_cells(advised: str, trainings: pd.DataFrame) -> list[str]:
    loglik = trainings.groupby("model")["loglik"]
    mean = loglik.mean()
    error = loglik.sem()
    rival = mean.drop(["gp", "predict", advised]).idxmax()
    lead = mean[advised] - mean[rival]
    if lead >= 0:
        verdict = "best"
    elif -lead <= np.hypot(error[advised], error[rival]):
        verdict = "within an error"
    else:
        verdict = "**behind**"

    def score(model: str) -> str:
        return f"`{model}` {_number(mean[model])} ± {error[model]:.2f}"

    return [score(advised), score(rival), verdict, _number(mean["gp"]), _number(mean["predict"])]


def _number(value: float) -> str:
    return f"{value:.2f}".replace("-", "−")


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines)


if __name__ == "__main__":
    print(forecasts(), fields(), advice(), sep="\n\n")
