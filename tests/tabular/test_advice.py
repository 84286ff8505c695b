import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

import npbench
from npbench.config import catalogue
from npbench.runs import store
from npbench.tabular.advice import adequacy, candidates
from npbench.tabular.advice.advise import advise
from npbench.tabular.advice.settings import Settings
from npbench.tabular.advice.sizes import measure_sizes
from npbench.tabular.advice.windows import SampledTasks
from npbench.tabular.file_tasks import FileTasks, digest
from npbench.tabular.fitted.fit import fit_gp
from npbench.tabular.reading.dataset import Dataset

CO2 = Path(__file__).parents[2] / "examples" / "co2.csv"
pytestmark = pytest.mark.usefixtures("float64")


def draw(seed=0, rows=400):
    """An RBF GP with lengthscale 30, signal 5 and noise 0.5, far from the origin."""
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(1000, 2000, rows))[:, None]
    covariance = 25 * RBF(30)(x) + 0.25 * np.eye(rows)
    return x, 300 + np.linalg.cholesky(covariance) @ rng.normal(size=rows)


def advice(x, y, **changes):
    usual = {"kernel": "rbf", "context": None, "window": None, "tolerance": 0.05}
    settings = Settings(**usual | {"verify": False, "steps": 1, "seed": 0} | changes)
    return advise(Dataset(x, y), settings, "data.csv", {})


@pytest.mark.parametrize("seed", range(3))
def test_a_known_gp_comes_back_in_the_users_units(seed):
    diagnosis = advice(*draw(seed))
    found = diagnosis.measurements
    assert found["lengthscale"] == pytest.approx(30, rel=0.25)
    assert found["noise_std"] == pytest.approx(0.5, rel=0.25)
    assert (found["regular_grid"], found["stationary"], diagnosis.warnings) == (False, True, [])
    assert {name for r in diagnosis.reasons for name in r.experiments} <= set(catalogue.names())


@pytest.mark.parametrize(("name", "shape"), [("rbf", RBF(20)), ("matern32", Matern(20, nu=1.5))])
def test_the_fit_is_scikit_learns(name, shape):
    x, y = draw(rows=150)
    theirs = GaussianProcessRegressor(ConstantKernel(10) * shape + WhiteKernel(1))
    fitted = theirs.fit(x, y - y.mean()).kernel_
    ours = fit_gp(x, y, name, np.random.default_rng(0)).in_user_units()
    expected = fitted.k1.k2.length_scale, fitted.k1.k1.constant_value, fitted.k2.noise_level
    found = ours["lengthscale"], ours["signal_std"] ** 2, ours["noise_std"] ** 2
    assert found == pytest.approx(expected, rel=0.01)


def test_the_sizes_match_a_direct_computation():
    rng, n, noise = np.random.default_rng(0), 10, 0.05
    x = rng.uniform(0, 6, (1, n + 5, 1))
    prior = RBF(1)(x[0])
    sizes = measure_sizes(SampledTasks(np.arange(n + 5)[None], n, x, prior[None]), noise)
    gram, cross = prior[:n, :n] + noise * np.eye(n), prior[:n, n:]
    assert sizes.kappa == pytest.approx(np.linalg.cond(gram))

    explained = cross.T @ np.linalg.solve(gram, cross)
    lost = np.linalg.eigvalsh(explained)[:-2].sum() / np.trace(explained)
    assert sizes.summary_errors[2] == pytest.approx(lost**0.5)

    radius, kept = sizes.radii[20], 0.0
    for target, at in enumerate(x[0, n:, 0]):
        near = np.abs(x[0, :n, 0] - at) <= radius
        k = cross[near, target]
        kept += k @ np.linalg.solve(gram[np.ix_(near, near)], k)
    assert sizes.field_errors[20] == pytest.approx((1 - kept / np.trace(explained)) ** 0.5)


def test_a_bad_fit_is_reported():
    x, y = draw()
    y[::40] += 30
    assert any("heavy tails" in warning for warning in advice(x, y).warnings)
    noise = advice(x, np.random.default_rng(0).normal(size=400))
    assert "no better than independent noise" in noise.warnings[0]
    assert noise.measurements["recommendation"] == "cnp"


def test_a_process_that_changes_with_position_gets_no_convcnp():
    x = np.linspace(1000, 2000, 400)[:, None]
    calm_then_rough = np.where(x[:, 0] < 1500, 0.05, 0.6) * np.random.default_rng(0).normal(
        size=400
    )
    wave, even = 3 * np.sin(x[:, 0] / 30), np.random.default_rng(0).normal(0, 0.3, 400)
    assert advice(x, wave + even).measurements["recommendation"] == "squaring-np"
    assert advice(x, wave + even, context=257).measurements["recommendation"] == "convcnp"
    found = advice(x, wave + calm_then_rough, context=257).measurements
    assert not found["stationary"] and found["recommendation"] == "tnp"


@pytest.mark.parametrize("kernel", ["periodic", "weakly-periodic"])
def test_ten_periods_of_a_sine_are_enough_and_a_cell_resolves_them(kernel):
    x = np.arange(240.0)[:, None]
    y = np.sin(2 * np.pi * x[:, 0] / 24) + np.random.default_rng(0).normal(0, 0.1, 240)
    found = advice(x, y, kernel=kernel)
    assert not found.warnings and found.measurements["convcnp_cell"] < 24 / 7


def test_monthly_co2_has_its_season_and_a_noise_of_some_tenths():
    weeks = pd.read_csv(CO2).dropna()
    months = weeks.groupby(weeks["date"] // 100)["co2"].mean()
    years = (months.index // 100 + months.index % 100 / 12).to_numpy()[:, None]
    found = advice(years, months.to_numpy(), kernel=None).measurements
    assert found["period"] == pytest.approx(1, rel=0.01) and 0.1 < found["noise_std"] < 0.5


def test_a_grid_may_have_gaps_but_no_jitter():
    grid = np.delete(np.arange(100) * 7.0, [5, 6, 40])[:, None]
    assert adequacy.grid_spacing(grid) == pytest.approx([7])
    assert adequacy.grid_spacing(grid + np.random.default_rng(0).uniform(0, 5, grid.shape)) is None


@pytest.mark.usefixtures("optimised")
def test_verification_scores_the_test_rows_and_keeps_the_model_of_the_command(cli, monkeypatch):
    x, y = draw(rows=200)
    pd.DataFrame({"depth $m": x[:, 0], "y": y}).to_csv("my data.csv", index=False)
    monkeypatch.setattr(candidates, "names", lambda _: ["squaring-np"])
    asked = (
        "--x",
        "depth $m",
        "--kernel",
        "rbf",
        "--context",
        16,
        "--steps",
        200,
        "--hold-out",
        "gap",
    )
    found = json.loads(
        cli("advise", "my data.csv", *asked, "--verify", "--json", "--output", "run")[1]
    )
    scores, kept = found["verification"]["scores"], npbench.load("run/model")
    assert list(scores) == ["gp", "predict", "squaring-np"]
    assert found["verification"]["supports_advice"]

    rows = pd.read_csv("run/verification.csv")
    np.testing.assert_allclose(rows["lead"], rows["loglik"] - scores["gp"]["loglik"], atol=1e-12)

    source = FileTasks("my data.csv", digest("my data.csv"), context=16, hold_out="gap")
    tasks, seen = source.held_out_tasks(0, 128), slice(160)
    kernel = (
        GaussianProcessRegressor(25 * RBF(30) + WhiteKernel())
        .fit(x[seen], y[seen] - y[seen].mean())
        .kernel_
    )
    exact = GaussianProcessRegressor(kernel + ConstantKernel(y[seen].var()), optimizer=None)

    def by_sklearn(xc, yc, xt):
        mean, std = exact.fit(xc, yc[:, 0] - y[seen].mean()).predict(xt, return_std=True)
        return mean[:, None] + y[seen].mean(), std[:, None]

    def loglik(predict):
        return np.concatenate([stats.norm.logpdf(t.yt, *predict(*t[:3])) for t in tasks]).mean()

    assert scores["gp"]["loglik"] == pytest.approx(loglik(by_sklearn), abs=0.01)
    assert scores["squaring-np"]["loglik_range"][1] == pytest.approx(loglik(kept.predict), abs=1e-4)

    assert (
        cli(
            *shlex.split(found["train_command"])[1:],
            "--seed",
            kept.config["seed"],
            "--output",
            "again",
        )[0]
        == 0
    )
    np.testing.assert_allclose(
        npbench.load("again").predict(*tasks[0][:3]), kept.predict(*tasks[0][:3]), rtol=1e-4
    )


@pytest.mark.usefixtures("optimised")
def test_the_co2_record(cli, tmp_path):
    code, out, _ = cli("advise", CO2, "--json", "--output", "run")
    found = json.loads(out)
    assert (code, found["rows_used"], found["rows_dropped"]) == (0, 2225, 59)
    assert (found["regular_grid"], found["grid_spacing"]) == (True, pytest.approx(7))
    assert found["period"] == pytest.approx(365.25, rel=0.01)
    assert found["trend"] * 365.25 == pytest.approx(1.34, abs=0.05)
    assert found["convcnp_cell"] < 365 / 8
    # It has to reach last year's season, which is of use from some weeks short of a year away.
    assert 300 < found["receptive_field"] < 3 * 365
    assert found["rows_fitted"] < found["rows_used"] and found["kappa"] > 1
    assert json.loads(store.load(tmp_path / "run").result.texts["advise.json"]) == found


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.csv"], "cannot read"),
        ([CO2, "--y", "co3"], "no column 'co3'"),
        ([CO2, "--kernel", "matern"], "unknown kernel"),
        ([CO2, "--tolerance", "2"], "tolerance should be"),
        ([CO2, "--context", "100", "--window", "50"], "exceeds the 50 rows"),
    ],
)
def test_bad_input_writes_nothing(cli, tmp_path, arguments, message):
    code, out, errors = cli("advise", *arguments)
    assert (code, out) == (2, "") and message in errors
    assert not any(tmp_path.iterdir())
