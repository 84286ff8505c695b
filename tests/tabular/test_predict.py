import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import npbench
from npbench.runs import store
from npbench.tabular.prediction.own import Own
from npbench.tabular.prediction.stretches import Sampling

CO2 = Path(__file__).parents[2] / "examples" / "co2.csv"
T = np.arange(120)
TRUTH = 50 + 0.05 * T + 3 * np.sin(2 * np.pi * T / 12)
SERIES = pd.DataFrame({"t": T, "y": TRUTH + np.random.default_rng(0).normal(0, 0.2, 120)})


def test_two_years_of_co2_that_it_never_saw(cli, tmp_path):
    lines = CO2.read_text().splitlines()
    (tmp_path / "past.csv").write_text("\n".join(lines[:-104]))
    code, out, _ = cli("predict", "past.csv", "--ahead", 104, "--output", "run", "--json")
    found, true = pd.read_csv(tmp_path / "run" / "predictions.csv"), pd.read_csv(CO2)[-104:]
    assert code == 0 and found["date"].tolist() == true["date"].tolist()
    assert np.sqrt(np.mean((found["mean"].to_numpy() - true["co2"].to_numpy()) ** 2)) <= 0.7
    assert (
        (found["lower"] < true["co2"].to_numpy()) & (true["co2"].to_numpy() < found["upper"])
    ).mean() > 0.9
    report = json.loads(out)
    assert report["job"] == "forecast" and list(report["scores"]) == ["bank-np", "naive"]
    assert report["method"] == "bank-np" and report["seasons"] == {"": [365.25]}
    assert (tmp_path / "run" / "prediction.png").exists() and store.load(tmp_path / "run")


@pytest.mark.parametrize("model", ["bank-np", "gp", "naive"])
def test_units_do_not_matter(model):
    options = {"ahead": 12, "model": model, "allow_negative": True}
    usual = npbench.predict(SERIES[:108], **options)
    other = npbench.predict(SERIES[:108] * [3600, 1e-6] + [1e9, 0.02], **options)
    np.testing.assert_allclose((other.table["mean"] - 0.02) * 1e6, usual.table["mean"], atol=2e-3)
    np.testing.assert_allclose(other.table["std"] * 1e6, usual.table["std"], rtol=5e-3)
    np.testing.assert_allclose(
        usual.table["mean"], TRUTH[108:], atol=1.2 if model == "naive" else 0.3
    )
    assert usual.table["t"].tolist() == [*range(108, 120)]


def test_gaps_are_filled_at_a_frames_own_times_with_joint_samples():
    times = pd.date_range("2024-03-29", periods=120, freq="h", tz="Europe/Paris", name="when")
    series = (
        pd.Series(SERIES["y"].to_numpy(), times, name="y")
        .mask((T >= 40) & (T < 46))
        .drop(times[90])
    )
    found = npbench.predict(series, samples=1000, model="bank-np")
    rows = [*range(40, 46), 90]
    assert found.job == "gap" and found.table["when"].tolist() == times[rows].tolist()
    np.testing.assert_allclose(found.table["mean"], TRUTH[rows], atol=0.3)
    draws = found.samples.drop(columns="when")
    np.testing.assert_allclose(draws.std(axis=1), found.table["std"], rtol=0.1)
    np.testing.assert_allclose(draws.mean(axis=1), found.table["mean"], atol=0.03)


def test_the_command_and_the_function_give_one_answer(cli):
    SERIES.to_csv("data.csv", index=False)
    cli("predict", "data.csv", "--ahead", 3, "--samples", 2, "--seed", 5, "--output", "run")
    found = npbench.predict(SERIES, ahead=3, samples=2, seed=5)
    tables = {"predictions": found.table, "samples": found.samples, "scores": found.scores}
    for name, table in tables.items():
        pd.testing.assert_frame_equal(pd.read_csv(f"run/{name}.csv"), table, rtol=1e-9)


def test_numbers_and_times_held_as_objects_keep_their_types():
    times = pd.date_range("2024-03-29", periods=120, freq="h", tz="Europe/Paris")
    frame = SERIES.assign(t=times).astype(object)
    found = npbench.predict(frame, ahead=1, model="naive").table
    assert found["t"].item() == times[-1] + pd.Timedelta(hours=1)
    assert str(found["t"].dt.tz) == "Europe/Paris"


def test_samples_of_a_random_walk_go_on_as_one():
    walk = pd.DataFrame({"t": T, "y": np.random.default_rng(0).normal(size=120).cumsum()})
    draws = npbench.predict(walk, ahead=12, samples=500, model="bank-np").samples.iloc[:, 1:]
    assert np.corrcoef(draws.iloc[-2:])[0, 1] > 0.7


@pytest.mark.parametrize("model", [None, "bank-np", "gp", "naive"])
@pytest.mark.parametrize("dated", [True, False])
def test_the_season_of_four_years_of_months_is_not_lost_in_the_trial(model, dated):
    truth = 100 + 10 * np.sin(2 * np.pi * T[:53] / 12)
    when = pd.date_range("2019-12-31", periods=48, freq="ME") if dated else T[:48]
    months = pd.DataFrame(
        {"when": when, "y": truth[:48] + np.random.default_rng(0).normal(size=48)}
    )
    found = npbench.predict(months, ahead=5, model=model)
    np.testing.assert_allclose(found.table["mean"], truth[48:], atol=2.5)
    assert found.scores["rmse"].max() < 2.5


def test_the_midday_peak_stays_at_noon_when_the_clocks_change():
    hours = pd.date_range("2023-10-16", periods=24 * 16, freq="h")
    times = hours[(hours.hour >= 9) & (hours.hour <= 17)].tz_localize("Europe/Berlin")
    truth = 50 - 3 * np.abs(times.hour - 12)
    visitors = pd.Series(truth + np.random.default_rng(0).normal(0, 0.3, len(times)), times)
    found = npbench.predict(visitors[:-27], ahead=27).table
    assert found.iloc[:, 0].tolist() == times[-27:].tolist()
    np.testing.assert_allclose(found["mean"], truth[-27:], atol=1)


def test_the_picture_of_opening_hours_leaves_out_the_nights_and_the_weekend(cli):
    hours = pd.date_range("2024-03-04", "2024-03-15 13:00", freq="h")
    times = hours[(hours.day_of_week < 5) & (hours.hour >= 9) & (hours.hour <= 17)]
    visitors = 50 - 3 * abs(times.hour - 12) + np.random.default_rng(0).normal(size=len(times))
    pd.DataFrame({"time": times, "visitors": visitors}).to_csv("shop.csv", index=False)
    cli("predict", "shop.csv", "--ahead", 20, "--output", "run")
    rows = pd.read_csv("run/picture.csv")
    # Nine hours make a day, and a row stands in the middle of its hour.
    hours_open = np.unique(rows["x"]) * 9 - 0.5
    np.testing.assert_allclose(hours_open, np.arange(len(times) + 20), atol=1e-6)
    bands = rows[rows["kind"].str.startswith("band")].groupby("kind")["x"]
    assert bands.nunique().tolist() == [4, 9, 7]  # Friday afternoon, Monday and Tuesday.


def test_a_field_at_the_rows_of_another_file(cli, tmp_path):
    x = np.random.default_rng(0).uniform(0, 4, (100, 2)).round(3)
    pd.DataFrame({"u": x[:, 0], "=v": x[:, 1], "z": np.sin(x[:, 0]) * x[:, 1]}).to_csv(
        "f.csv", index=False
    )
    (tmp_path / "at.csv").write_text("=v,u\n3.00,1.50\n1,2.0\n")
    code, *_ = cli("predict", "f.csv", "--x", "u", "--x", "=v", "--at", "at.csv", "--output", "run")
    found = pd.read_csv(tmp_path / "run" / "predictions.csv", dtype=str)
    assert code == 0 and found[["u", "'=v"]].to_numpy().tolist() == [["1.50", "3.00"], ["2.0", "1"]]
    np.testing.assert_allclose(found["mean"].astype(float), np.sin([1.5, 2]) * [3, 1], atol=0.05)


def test_each_series_is_predicted_apart():
    both = pd.concat(
        [SERIES[:108].assign(site="b"), SERIES[:108].assign(site="a", y=lambda f: -f["y"])]
    )
    found = npbench.predict(both, group="site", ahead=2).table
    assert found[["site", "t"]].to_numpy().tolist() == [
        ["a", 108],
        ["a", 109],
        ["b", 108],
        ["b", 109],
    ]
    np.testing.assert_allclose(found["mean"], np.r_[-TRUTH[108:110], TRUTH[108:110]], atol=0.3)


def test_a_model_of_a_preset_is_given_the_scale_that_it_knows():
    model = npbench.load("pretrained:squaring-np-bruinsma-eq")
    found = npbench.predict(SERIES.drop(index=[50]), model=model)
    assert found.method == "own" and found.table["mean"].item() == pytest.approx(TRUTH[50], abs=0.5)


class Warm:
    """Levels of 300 ± 0.1."""

    dim_x = dim_y = 1

    def batches(self, rng, batch):
        x, y = rng.random((batch, 8, 1)), rng.normal(300, 0.1, (batch, 1, 1)).repeat(8, axis=1)
        yield x[:, :4], y[:, :4], x[:, 4:], y[:, 4:]


def test_a_model_of_an_own_source_knows_the_scale_of_its_labels(monkeypatch):
    model, x = npbench.train("cnp", Warm, steps=1), np.linspace(0, 1, 4)
    assert model.config["tasks.measured_labels"] == pytest.approx([300, 0.1], abs=0.03)

    # A model that repeats its context's mean shows what it is given, and what becomes of that.
    given = []

    def level(xc, yc, xt):
        given.append(yc)
        return np.full((len(xt), 1), yc.mean()), np.full((len(xt), 1), yc.std())

    monkeypatch.setattr(model, "predict", level)
    y = np.array([5.0, 7, 9, 11])
    found = Own(model, None, [])(x[:, None], y, x[:1, None], Sampling())
    assert [given[0].mean(), given[0].std()] == pytest.approx([300, 0.1], abs=0.03)
    assert [found.mean.item(), found.std.item()] == pytest.approx([y.mean(), y.std()])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no gaps to fill"),
        (["--ahead", 0], "ahead should be"),
        (["--ahead", 2, "--at", "at.csv"], "either --at or --ahead"),
        (["--at", "at.csv"], "line 3 of --at: 'soon'"),
        (["--ahead", 2, "--model", "pg"], "also takes bank-np, gp, naive"),
        (["--ahead", 2000, "--samples", 2], "at most 1024 rows"),
        (["--ahead", 2, "--quantiles", "10,90"], "quantiles should be less than 1"),
        (["--ahead", 2, "--season", "weekly"], "one of day, week, month, year, none"),
        (["--ahead", 2, "--season", "week"], "needs dates"),
        (["--ahead", 2, "--season", 1], "two rows or more"),
        (["--ahead", 2, "--season", "4,7,12"], "up to 2 seasons"),
    ],
)
def test_bad_requests_write_nothing(cli, tmp_path, arguments, message):
    SERIES.to_csv("data.csv", index=False)
    (tmp_path / "at.csv").write_text("t\n3.5\nsoon\n4\n")
    code, out, errors = cli("predict", "data.csv", *arguments)
    assert (code, out) == (2, "") and message in errors and not (tmp_path / "results").exists()
