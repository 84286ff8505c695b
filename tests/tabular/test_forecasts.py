"""Seasons, the trial, and many series at once."""

from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import npbench
from npbench.reporting import plots
from npbench.runs import store
from npbench.tabular.neighbours import stretches_by_phase
from npbench.tabular.prediction import methods, shipped, targets
from npbench.tabular.season import seasons, span_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


@pytest.mark.parametrize(
    ("step", "rows", "expected"),
    [
        (1 / 24, 24 * 21, [1, 7]),
        (1 / 24, 24 * 4, [1]),
        (1, 800, [7, 365.25]),
        (365.25 / 12, 30, [365.25]),
        (365.25 / 4, 10, [365.25]),
        (365.25, 60, []),
    ],
)
def test_the_calendar_gives_the_seasons_even_of_noise(step, rows, expected):
    days = step * np.arange(rows, dtype=float)[:, None]
    assert sorted(seasons(days, noise(rows), day=1.0)) == expected


def test_a_cycle_joins_the_calendars_season_and_an_overtone_does_not():
    months = np.arange(600.0)
    days = months[:, None] * 365.25 / 12
    cycle = np.sin(2 * np.pi * months / 31)
    year = np.sin(2 * np.pi * months / 4) + (months % 12 == 0)
    found = [seasons(days, y + 0.02 * noise(600), day=1.0) for y in (cycle, year)]
    assert found == [pytest.approx([31 * 365.25 / 12, 365.25], rel=0.01), [365.25]]


def test_numbered_months_show_their_season_sooner_than_a_periodogram():
    found = [
        seasons(np.arange(36.0)[:, None], np.tile(noise(12, seed), 3) + noise(36, seed + 99) / 3)
        for seed in range(20)
    ]
    assert sum(12 in each for each in found) >= 18


def test_a_number_of_rows_is_a_span_of_the_calendar():
    def days(frequency):
        return np.asarray(
            (pd.date_range("2020", periods=60, freq=frequency) - pd.Timestamp(0)).days
        )

    assert span_of(5, days("B")) == 7
    assert span_of(12, np.delete(days("MS"), 20)) == pytest.approx(365.25, abs=0.25)


def test_the_user_sets_and_removes_the_season_and_reads_it(cli):
    y = np.tile(5 * noise(10), 6) + 0.1 * noise(60, 1)
    pd.DataFrame({"day": pd.date_range("2024", periods=50), "y": y[:50]}).to_csv(
        "y.csv", index=False
    )
    errors = {}
    for season, words in {"10": "10 days", "none": "none", "week": "a week"}.items():
        _, out, _ = cli("predict", "y.csv", "--ahead", 10, "--season", season, "--output", season)
        assert f"Seasons     {words} (" in out
        errors[season] = np.std(pd.read_csv(f"{season}/predictions.csv")["mean"] - y[50:])
    assert errors["10"] < 0.3 and min(errors["none"], errors["week"]) > 2


def test_a_week_of_hours_has_its_day_and_its_weekend():
    hours = pd.date_range("2024-01-01", periods=24 * 7 * 6, freq="h")
    daily = np.exp(-(((hours.hour - 8) / 1.5) ** 2)) + np.exp(-(((hours.hour - 18) / 2) ** 2))
    truth = np.asarray(10 * daily * np.where(hours.day_of_week < 5, 1, 0.3) - 5)
    series = pd.Series(truth + 0.3 * noise(len(hours)), hours)
    found = npbench.predict(series[:-168], ahead=168, trial=False)
    assert sorted(found.seasons[""]) == [1, 7]
    # To copy the last week would err by the noise, 0.3.
    assert np.std(found.table["mean"] - truth[-168:]) < 0.3


def test_a_context_by_phase_has_the_targets_hours_and_the_latest():
    x = np.arange(24 * 60.0)[:, None]
    ahead = x[-1] + np.arange(1, 49)[:, None]
    tasks = list(stretches_by_phase(x, ahead, 256, [24, 168]))
    assert sorted(np.concatenate([task.targets for task in tasks])) == [*range(48)]
    for context, chosen in tasks:
        assert set(x[context, 0] % 24) == {*ahead[chosen, 0] % 24, 22, 23}
        assert len(context) <= 256 and context[-1] == len(x) - 1


def trial(ratios):
    """The naive rule's CRPS is these shares of the neural process's, part by part."""
    parts = {"bank-np": np.ones(len(ratios)), "naive": ratios}
    outcomes = {name: [pd.DataFrame({"crps": [v]}) for v in each] for name, each in parts.items()}
    return [methods.Tried(None, outcomes)]


@pytest.mark.parametrize(
    ("ratios", "is_ahead"),
    [
        ([0.5, 0.6, 0.4, 0.55], True),
        ([0.5, 0.6, 0.4], False),
        ([0.9, 0.91, 0.89, 0.9], False),
        ([0.05, 1.1, 0.9, 1.0], False),
    ],
)
def test_the_naive_rule_predicts_only_on_strong_evidence(ratios, is_ahead):
    assert methods.naive_is_far_ahead(trial(ratios)) == is_ahead


def test_the_trial_can_be_skipped_and_takes_the_gp_only_by_name():
    y = noise(30).cumsum()
    tried, skipped = (npbench.predict(y, ahead=2, trial=trial) for trial in (True, False))
    assert skipped.scores.empty and skipped.table.equals(tried.table)
    assert tried.scores["method"].tolist() == ["bank-np", "naive"]
    assert "gp" in npbench.predict(y, ahead=2, model="gp").scores["method"].tolist()


def test_many_short_series_share_one_program_and_each_gets_its_own_answer(monkeypatch):
    traced = []

    def counted(*arguments, joint):
        traced.append(arguments[1].shape)
        return shipped._law(*arguments, joint=joint)

    monkeypatch.setattr(shipped, "_for_few", jax.jit(counted, static_argnames="joint"))
    series = [
        pd.DataFrame({"t": range(8 + n // 4), "y": n + noise(8 + n // 4, n)}) for n in range(120)
    ]
    table = pd.concat(each.assign(name=f"{n:03}") for n, each in enumerate(series))
    found = npbench.predict(table, group="name", ahead=2)
    assert len(traced) == 1 and not found.skipped
    alone = npbench.predict(series[3], ahead=2, trial=False).table
    np.testing.assert_allclose(found.table.query("name == '003'")["mean"], alone["mean"], rtol=1e-6)


def test_too_many_series_are_refused_at_once():
    count = targets.MOST_SERIES + 1
    table = pd.DataFrame({"name": range(count), "t": 0, "y": 1.0})
    with pytest.raises(npbench.InputError, match="10,001 series are past the limit"):
        npbench.predict(table, "t", "y", group="name", ahead=1)


def test_the_picture_shows_dates(cli):
    months = pd.date_range("2019-01-01", periods=24, freq="MS")
    pd.DataFrame({"month": months, "y": noise(24)}).to_csv("y.csv", index=False)
    cli("predict", "y.csv", "--ahead", 3, "--no-trial", "--output", "run")
    result = store.load(Path("run")).result
    canvas = plots.draw(result.figures[0], {table.name: table.rows for table in result.tables})
    canvas.draw_without_rendering()
    assert {"2020", "May"} <= {label.get_text() for label in canvas.axes[0].get_xticklabels()}


@pytest.mark.parametrize("day", [24, 48])
def test_numbered_hours_show_their_day_and_their_week(day):
    rows = np.arange(day * 7 * 6)
    shape = np.exp(2 * np.cos(2 * np.pi * rows / day))
    y = shape * np.where(rows // day % 7 < 5, 1, 0.3) + 0.05 * noise(len(rows))
    assert sorted(seasons(rows[:, None].astype(float), y)) == [day, 7 * day]
