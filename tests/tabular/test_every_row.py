"""Every row is used, or counted and named. One bad series does not stop the others."""

import json

import numpy as np
import pandas as pd
import pytest

import npbench
from npbench.tabular.reading.dataset import read_dataset
from npbench.tabular.reading.files import read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
T = np.arange(100)


def noise(count=100, seed=0):
    return np.random.default_rng(seed).normal(size=count)


@pytest.fixture
def file(tmp_path):
    def write(lines, encoding="utf-8"):
        (tmp_path / "data.csv").write_text("\n".join(lines) + "\n", encoding)
        return tmp_path / "data.csv"

    return write


def test_equal_rows_are_data():
    faulty = np.random.default_rng(0).random(500) < 0.04
    parts = pd.DataFrame({"day": np.arange(500) // 10, "faulty": faulty.astype(int)})
    found = npbench.predict(parts, ahead=1)
    assert found.table["mean"].item() == pytest.approx(faulty.mean(), abs=0.01)


def test_the_scores_are_on_the_rows_as_given():
    y = 100 + noise()
    y[[82, 91, 97]] += 300
    scores = npbench.predict(pd.DataFrame({"t": T, "y": y}), ahead=10).scores
    expected = np.sqrt(3 * 300**2 / scores["rows"])
    np.testing.assert_allclose(scores["rmse"], expected, rtol=0.05)


def test_a_last_value_far_from_the_others_is_used_and_pointed_out():
    jumped = pd.DataFrame({"t": T, "y": np.append(10 + noise(99) / 10, 15)})
    found = npbench.predict(jumped, ahead=1, model="naive")
    assert found.table[["t", "mean"]].to_numpy().tolist() == [[100, pytest.approx(15)]]
    assert "line 99" in found.warnings[0]


@pytest.mark.parametrize("is_peak", ["is_month_start", "is_month_end"])
def test_a_peak_in_every_month_is_forecast_on_its_day(is_peak):
    days = pd.date_range("2021-06-01", "2022-03-06")
    truth = np.where(getattr(days, is_peak), 500, 100)
    sales = pd.Series(truth + 3 * noise(len(days)), days, name="sales")
    found = npbench.predict(sales[:-10], ahead=10)
    np.testing.assert_allclose(found.table["mean"], truth[-10:], atol=15)


def test_every_name_is_a_series_and_the_bad_ones_are_named(cli, file, tmp_path):
    levels = {"#3": 30, "NA": 10, "null": 20}
    lines = ["region,t,y", "# a remark, with a comma"]
    lines += [f"{k},{t},{v + y:.2f}" for k, v in levels.items() for t, y in enumerate(noise(30))]
    lines += [f"unsold,{t},5" for t in range(30)] + ["new,0,1", ",3,4"]
    code, out, _ = cli("predict", file(lines), "--group", "region", "--ahead", 1, "--output", "run")
    found = pd.read_csv(tmp_path / "run" / "predictions.csv", keep_default_na=False)
    assert code == 0 and found["region"].tolist() == [*levels, "unsold"]
    np.testing.assert_allclose(found["mean"], [*levels.values(), 5], atol=1.5)
    assert found.iloc[-1, 2:].tolist() == [5, 0, 5, 5]
    report = json.loads((tmp_path / "run" / "predict.json").read_text("utf-8"))
    assert (report["rows_used"], report["rows_dropped"]) == (120, 1)
    assert list(report["series_skipped"]) == ["new"]
    assert "'new' has 1 row" in out and "line 124" in out


def test_advice_is_for_the_longest_series_that_varies(cli, file):
    lines = ["shop,t,y", *(f"unsold,{t},0" for t in T)]
    lines += [f"open,{t},{y:.2f}" for t, y in enumerate(noise(40))]
    code, out, _ = cli("advise", file(lines), "--group", "shop", "--kernel", "rbf", "--json")
    assert code == 0 and json.loads(out)["series_fitted"] == "open"


@pytest.mark.parametrize("zeros", [70, 99])
def test_a_series_that_was_constant_for_long_is_forecast(zeros):
    launch = pd.DataFrame({"t": T, "y": np.maximum(T + 1 - zeros, 0)})
    found = npbench.predict(launch, ahead=2, model="naive")
    np.testing.assert_allclose(found.table["mean"], 100 - zeros)
    assert found.scores.empty == (zeros == 99) == any("untested:" in w for w in found.warnings)


def test_a_constant_file_goes_on(cli, file, tmp_path):
    code, *_ = cli("predict", file(["t,y", *(f"{t},3" for t in T)]), "--ahead", 2, "--output", "a")
    assert code == 0 and pd.read_csv(tmp_path / "a" / "predictions.csv")["mean"].tolist() == [3, 3]


def test_rows_that_are_left_out_are_named_by_their_lines(file):
    lines = ["t,y", *(f"{t},{y:.2f}" for t, y in enumerate(noise(30))), "#30,1", ",2", "31,NA"]
    data = read_dataset(file(lines))
    assert {each.reason: list(each.lines) for each in data.dropped} == {
        "commented out": [32],
        "without an input": [33],
        "without a value": [34],
    }


def test_rows_whose_ids_start_with_a_hash_are_rows(file):
    lines = ["order,t,y", *(f"#{1000 + t},{t},{y:.2f}" for t, y in enumerate(noise(30)))]
    assert len(read_dataset(file(lines)).y) == 30


@pytest.mark.parametrize("name", ["CO₂", "m³", "Größe", "µg", "温度", "Ω", "€", "Ã"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_name_comes_back_as_it_was_saved(file, name, encoding):
    lines = [f"t,{name}", *(f"{t},1.5" for t in range(24))]
    assert read_table(file(lines, encoding)).headers[0] == ["t", name]


@pytest.mark.parametrize("west", [175, -5, 355, 20])
def test_a_longitude_is_the_same_place_however_it_is_counted(west):
    east, north = np.random.default_rng(0).uniform(0, 10, (2, 60))
    field = pd.DataFrame({"lon": west + east, "lat": north, "y": np.sin(east / 2) * north - 20})
    field["lon"] = field["lon"] % 360 if west > 180 else (field["lon"] + 180) % 360 - 180
    at = pd.DataFrame({"lon": west + np.array([5.0, 7, 5 - 360, 7 - 360]), "lat": 5.0})
    found = npbench.predict(field, ["lon", "lat"], "y", at=at, model="gp").table
    assert found["lon"].tolist() == at["lon"].tolist()
    np.testing.assert_allclose(found["mean"], 5 * np.sin([2.5, 3.5] * 2) - 20, atol=0.05)
