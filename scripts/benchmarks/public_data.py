"""Public data sets on which `advise` is judged. They need the extra `real-data`.

`JUDGED` was fixed before any tuning, and `TUNED` are the sets that were looked at meanwhile.
docs/diagnostics.md credits their makers. Each has its inputs first and its output last.
"""

import gzip
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.cbook import get_sample_data
from statsmodels import datasets
from statsmodels.datasets import elec_equip
from vega_datasets import local_data

FIELD_POINTS = 1500


def economy(column: str) -> pd.DataFrame:
    rows = datasets.macrodata.load_pandas().data
    quarters = [f"{year:.0f}Q{quarter:.0f}" for year, quarter in rows[["year", "quarter"]].values]
    return pd.DataFrame({"period": quarters, column: rows[column]})


def el_nino() -> pd.DataFrame:
    values = datasets.elnino.load_pandas().data.drop(columns="YEAR").to_numpy().ravel()
    months = pd.period_range("1950-01", periods=len(values), freq="M")
    return pd.DataFrame({"date": months, "temperature": values})


def share_price() -> pd.DataFrame:
    return pd.DataFrame(get_sample_data("goog.npz")["price_data"])[["date", "close"]]


def sampled(field: np.ndarray) -> pd.DataFrame:
    """Some random nodes of a grid."""
    chosen = np.random.default_rng(0).choice(field.size, FIELD_POINTS, replace=False)
    row, column = np.unravel_index(chosen, field.shape)
    return pd.DataFrame({"column": column, "row": row, "value": field.ravel()[chosen]})


def recording(name: str, dtype: type, every: int) -> pd.DataFrame:
    values = np.fromfile(get_sample_data(name, asfileobj=False), dtype)[::every][:800]
    return pd.DataFrame({"x": np.arange(len(values)), "value": values})


def scan() -> np.ndarray:
    content = gzip.decompress(Path(get_sample_data("s1045.ima.gz", asfileobj=False)).read_bytes())
    return np.frombuffer(content, ">u2").reshape(256, 256)[70:170, 70:170].astype(float)


JUDGED: dict[str, Callable[[], pd.DataFrame]] = {
    "sunspots": lambda: datasets.sunspots.load_pandas().data,
    "nile": lambda: datasets.nile.load_pandas().data,
    "el-nino": el_nino,
    "electrical-equipment": lambda: elec_equip.load_pandas().data.reset_index(),
    "us-gdp": lambda: economy("realgdp"),
    "seattle-hourly": lambda: local_data.seattle_temps(),
    "seattle-daily": lambda: local_data.seattle_weather()[["date", "temp_max"]],
    "share-price": share_price,
    "jacksboro": lambda: sampled(get_sample_data("jacksboro_fault_dem.npz")["elevation"]),
    "salish-sea": lambda: sampled(get_sample_data("topobathy.npz")["topo"]),
}
TUNED: dict[str, Callable[[], pd.DataFrame]] = {
    "co2": lambda: datasets.co2.load_pandas().data.reset_index(),
    "us-unemployment": lambda: economy("unemp"),
    "us-inflation": lambda: economy("infl"),
    "us-prices": lambda: economy("cpi"),
    "us-employment": lambda: local_data.us_employment()[["month", "construction"]],
    "san-francisco-hourly": lambda: local_data.sf_temps()[["date", "temp"]],
    "seattle-wind": lambda: local_data.seattle_weather()[["date", "wind"]],
    "eeg": lambda: recording("eeg.dat", float, 4),
    "brain-scan": lambda: sampled(scan()),
}


def write(name: str, folder: Path) -> tuple[Path, list[str], str]:
    """The set as a CSV file, with the names of its inputs and of its output."""
    frame = (JUDGED | TUNED)[name]()
    file = folder / f"{name}.csv"
    frame.to_csv(file, index=False)
    *inputs, output = frame.columns
    return file, inputs, output
