"""Write each case of `forecast_cases.py` into a folder, with its peers' quantiles and CPU times.

statsforecast needs an older pandas than npbench, so this runs in an environment of its own, which
`make benchmark` sets up from forecast_peers.txt. `predict.py` then reads the folder.
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from forecast_cases import JUDGED, TIMED, TUNED, Case
from pykrige.ok import OrdinaryKriging
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from statsforecast.models import MSTL, AutoETS, AutoTheta, SeasonalNaive

LEVELS = [0.025, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.975]
INTERVALS = [95, 80, 60, 40, 20]
"""Their ends, and the point forecast, are the `LEVELS`."""
PLACE = ["east", "north"]

Peer = Callable[[Any, Any], np.ndarray]
"""From a series' known rows and its held ones, to the held rows' quantiles."""


def statistical(model: Any, known: Any, held: Any) -> np.ndarray:
    found = model.forecast(known["value"].to_numpy(float), len(held), level=INTERVALS)
    lower = [found[f"lo-{width}"] for width in INTERVALS]
    upper = [found[f"hi-{width}"] for width in reversed(INTERVALS)]
    return np.column_stack([*lower, found["mean"], *upper])


def chronos(known: Any, held: Any) -> np.ndarray:
    values = known["value"].to_numpy(np.float32)
    [quantiles], _ = _chronos().predict_quantiles([values], len(held), quantile_levels=LEVELS)
    return quantiles[0].numpy()


def kriging(known: Any, held: Any) -> np.ndarray:
    """Ordinary kriging with a spherical variogram, weighted to its short lags."""
    model = OrdinaryKriging(
        *known[PLACE].to_numpy().T,
        known["value"],
        variogram_model="spherical",
        nlags=15,
        weight=True,
        pseudo_inv=True,
    )
    mean, variance = model.execute("points", *held[PLACE].to_numpy().T)
    return _normal_quantiles(np.asarray(mean), np.sqrt(np.asarray(variance).clip(0)))


def gaussian_process(known: Any, held: Any) -> np.ndarray:
    """scikit-learn's, with a Matérn kernel and noise that are fitted by their likelihood."""
    unit = known[PLACE].std().mean()
    kernel = ConstantKernel() * Matern(nu=1.5) + WhiteKernel(0.1)
    model = GaussianProcessRegressor(kernel, normalize_y=True)
    model.fit(known[PLACE] / unit, known["value"])
    return _normal_quantiles(*model.predict(held[PLACE] / unit, return_std=True))


def of_logarithm(peer: Peer, known: Any, held: Any) -> np.ndarray:
    return np.exp(peer(known.assign(value=np.log(known["value"])), held))


def peers_for(name: str, seasons: tuple[int, ...]) -> dict[str, Peer]:
    if name in TIMED:
        return {"AutoETS": partial(statistical, AutoETS(seasons[0]))}
    if not seasons:
        plain = {"kriging": kriging, "scikit-learn's GP": gaussian_process}
        logarithmic = {
            f"{name} of the logarithm": partial(of_logarithm, plain[name]) for name in plain
        }
        return plain | logarithmic
    models: dict[str, Any] = {"seasonal naive": SeasonalNaive(seasons[-1])}
    if len(seasons) > 1:
        models["MSTL"] = MSTL(list(seasons))
    else:
        models |= {"AutoETS": AutoETS(seasons[0]), "AutoTheta": AutoTheta(seasons[0])}
    peers: dict[str, Peer] = {name: partial(statistical, model) for name, model in models.items()}
    return peers | {"Chronos-2": chronos}


def write(name: str, case: Case, folder: Path) -> None:
    """A peer's quantiles are in the order of the case's held rows."""
    quantiles = {}
    seconds = {}
    series = [rows for _, rows in case.rows.groupby("series", sort=False)]
    for title, peer in peers_for(name, case.seasons).items():
        start = time.process_time()
        found = [peer(rows[~rows["held"]], rows[rows["held"]]) for rows in series]
        seconds[title] = time.process_time() - start
        quantiles[title] = np.vstack(found).tolist()
    case.rows.to_csv(folder / f"{name}.csv", index=False)
    record = {"seasons": case.seasons, "levels": LEVELS, "seconds": seconds, "quantiles": quantiles}
    (folder / f"{name}.json").write_text(json.dumps(record))


@cache
def _chronos() -> Any:
    from chronos import Chronos2Pipeline

    return Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")


def _normal_quantiles(mean: Any, std: Any) -> np.ndarray:
    return mean[:, None] + std[:, None] * norm.ppf(LEVELS)


if __name__ == "__main__":
    cases = JUDGED | TIMED | TUNED
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="CASE", help=f"some of: {', '.join(cases)}")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.names or JUDGED | TIMED:
        write(name, cases[name](), options.folder)
