"""Each method of `predict`, from the table to the answer, against a reference of its own."""

from pathlib import Path
from runpy import run_path

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, WhiteKernel
from sklearn.linear_model import LinearRegression

import npbench

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
bank_in_numpy = run_path(str(Path(__file__).with_name("bank_in_numpy.py")))["law"]
SAMPLES = 1000
T = np.arange(56.0)
DAYS = pd.date_range("2024-01-01", periods=len(T))
WHITE = np.random.default_rng(0).normal(size=len(T))


def predict(data, *columns, **options):
    return npbench.predict(data, *columns, allow_negative=True, **options)


def assert_marginals(found, mean, std, tolerance):
    """The `tolerance` is a share of the deviation."""
    lower, upper = stats.norm.interval(0.95, mean, std)
    for column, expected in {"mean": mean, "std": std, "lower": lower, "upper": upper}.items():
        errors = (found.table[column].to_numpy() - expected) / std
        np.testing.assert_allclose(errors, 0, atol=tolerance, err_msg=column)


def assert_law(found, mean, covariance, tolerance):
    """Whitened by the right law, the samples are white, to four standard errors."""
    assert_marginals(found, mean, np.sqrt(np.diag(covariance)), tolerance)
    samples = found.samples.filter(like="sample_").to_numpy()
    white = np.linalg.solve(np.linalg.cholesky(covariance), samples - mean[:, None])
    np.testing.assert_allclose(white.mean(axis=1), 0, atol=4 / SAMPLES**0.5)
    np.testing.assert_allclose(np.cov(white), np.eye(len(mean)), atol=4 * (2 / SAMPLES) ** 0.5)


def heavy_tailed(mean, std):
    """SciPy's Johnson SU law, with this mean and deviation."""
    return stats.johnsonsu(0, 1 / 0.6, mean, std / stats.johnsonsu.std(0, 1 / 0.6))


@pytest.mark.parametrize(("season", "periods"), [(None, [7, np.inf]), ([7, 10], [7, 10])])
def test_the_neural_process_on_a_series_with_a_week_and_an_outlier(season, periods):
    y = 20 + 3 * np.sin(2 * np.pi * T / 7) + WHITE.cumsum() + 9 * (T == 30)
    found = predict(pd.Series(y, DAYS), ahead=6, season=season, quantiles=[0.1], samples=SAMPLES)
    model = npbench.load("pretrained:bank-np-series").module
    mean, covariance, _ = bank_in_numpy(model, np.arange(len(T) + 6.0)[:, None], y, periods)
    std = np.sqrt(np.diag(covariance))
    law = heavy_tailed(mean, std)
    expected = np.column_stack([mean, std, *law.interval(0.95), law.ppf(0.1)])
    np.testing.assert_allclose(found.table.iloc[:, 1:], expected, rtol=1e-5)

    scores = stats.norm.ppf(law.cdf(found.samples.filter(like="sample_").T))
    correlation = covariance / np.outer(std, std)
    np.testing.assert_allclose(np.cov(scores.T), correlation, atol=4 * (2 / SAMPLES) ** 0.5)


def test_a_positive_series_blends_the_quantiles_of_its_two_scales_by_their_evidence():
    y = np.exp(5 + 0.02 * T + 0.05 * WHITE)
    levels = np.array([[0.1], [0.5], [0.9]])
    found = npbench.predict(y, ahead=3, season="none", quantiles=levels.ravel())
    model = npbench.load("pretrained:bank-np-series").module
    x = np.arange(len(T) + 3.0)[:, None]
    quantiles = []
    evidences = []
    for labels in (y, np.log(y)):
        mean, covariance, evidence = bank_in_numpy(model, x, labels, [np.inf, np.inf])
        quantiles.append(heavy_tailed(mean, np.sqrt(np.diag(covariance))).ppf(levels).T)
        evidences.append(evidence)
    share = round(1 / (1 + np.exp((evidences[0] - evidences[1] + np.log(y).sum()) / 10)), 2)
    assert 0.5 < share < 0.9
    expected = (1 - share) * quantiles[0] + share * np.exp(quantiles[1])
    np.testing.assert_allclose(found.table[["q0.1", "q0.5", "q0.9"]], expected, rtol=1e-5)


def test_a_checkpoint_with_one_season_and_no_sharp_kernels_predicts_as_it_did():
    model = npbench.load(Path(__file__).parents[1] / "training/samples/v2/one-season.safetensors")
    y = np.sin(2 * np.pi * T[:50] / 7) + 0.3 * WHITE[:50]
    x = np.column_stack([T, T / 7])
    mean, covariance, _ = bank_in_numpy(model.module, T[:, None], y, [7])
    found = model.predict(x[:50], y, x[50:])
    expected = [mean, np.sqrt(np.diag(covariance))]
    np.testing.assert_allclose([found.mean.ravel(), found.std.ravel()], expected, atol=2e-3)


def test_the_neural_process_on_a_field():
    x = np.random.default_rng(0).uniform(size=(len(T), 2)) * [300, 2]
    y = np.sin(x[:, 0] / 50) * x[:, 1] + 0.05 * WHITE
    at = np.array([[320, 1.0], [100, 0.5], [330, 1.1]])
    found = predict(
        pd.DataFrame({"u": x[:, 0], "v": x[:, 1], "y": y}),
        ["u", "v"],
        at=pd.DataFrame({"u": at[:, 0], "v": at[:, 1]}),
        model="bank-np",
        samples=SAMPLES,
    )
    model = npbench.load("pretrained:bank-np-fields").module
    mean, covariance, _ = bank_in_numpy(model, np.vstack([x, at]) / np.ptp(x, axis=0), y)
    assert_law(found, mean, covariance, 1e-5)


@pytest.mark.parametrize("slope", [0, 2])
def test_the_gp_is_scikit_learns_with_an_uncertain_level_and_trend(slope):
    t = T[:, None]
    y = 40 + slope * T + np.linalg.cholesky(4 * RBF(2)(t) + 0.04 * np.eye(len(T))) @ WHITE
    found = predict(pd.DataFrame({"t": T, "y": y}), ahead=8, model="gp", samples=SAMPLES)

    x = (np.arange(len(T) + 8.0)[:, None] - T.mean()) / T.std()
    known, ahead = np.split(x, [len(T)])
    line = LinearRegression().fit(known * bool(slope), y)
    residuals = y - line.predict(known)
    start = ConstantKernel(4) * RBF(2 / T.std()) + WhiteKernel(0.04)
    kernel = GaussianProcessRegressor(start).fit(known, residuals).kernel_
    kernel += y.var() * (DotProduct(1) if slope else ConstantKernel(1))
    exact = GaussianProcessRegressor(kernel, optimizer=None).fit(known, residuals)
    mean, covariance = exact.predict(ahead, return_cov=True)
    # The two optimisers stop at slightly different hyperparameters.
    assert_law(found, line.predict(ahead) + mean, covariance, 0.01)


def root_mean_square_change(y, lag):
    return np.sqrt(np.nanmean((y[lag:] - y[:-lag]) ** 2))


def test_the_naive_forecast_of_a_walk_is_its_last_value():
    y = WHITE.cumsum()
    found = predict(pd.DataFrame({"t": T, "y": y}), ahead=1, model="naive")
    assert_marginals(found, y[-1], root_mean_square_change(y, 1), 1e-6)


def test_the_naive_forecast_of_a_season_is_the_last_season():
    y = 5 * np.sin(2 * np.pi * T / 7) + 0.1 * WHITE
    found = predict(pd.Series(y, DAYS), ahead=14, model="naive")
    std = np.repeat([root_mean_square_change(y, lag) for lag in (7, 14)], 7)
    assert_marginals(found, np.tile(y[-7:], 2), std, 1e-6)


def test_the_naive_forecast_of_noise_is_its_mean():
    y = np.random.default_rng(1).normal(size=len(T))
    found = predict(pd.DataFrame({"t": T, "y": y}), ahead=1, model="naive")
    assert_marginals(found, y.mean(), y.std() * np.sqrt(1 + 1 / len(y)), 1e-6)


def test_the_naive_filling_of_a_walk_is_a_brownian_bridge():
    changes = np.random.default_rng(0).choice([-1.0, 1.0], 2000)
    changes[101:105] = 1  # Or the line might be level.
    y = changes.cumsum()
    steps = np.arange(1, 4)
    line = y[100] + steps / 4 * (y[104] - y[100])
    walk = pd.DataFrame({"t": range(2000), "y": y}).drop(index=100 + steps)
    found = predict(walk, model="naive")
    np.testing.assert_allclose(found.table["mean"], line, atol=1e-8)
    # The rule measures the walk's variance on the rows, to some hundredths.
    assert_marginals(found, line, np.sqrt(steps * (4 - steps) / 4), 0.1)


def test_the_naive_rules_draw_no_samples():
    with pytest.raises(npbench.InputError, match="another model than naive"):
        predict(pd.Series(WHITE, DAYS), ahead=1, model="naive", samples=1)


def networks_law(model, x, y):
    """Straight from the Flax module, at the entries of `x` that come after those with a `y`."""
    xc, xt = np.split(x[:, None].astype(np.float32), [len(y)])

    def moments(module):
        law = module(xc, y[:, None].astype(np.float32), xt)
        return law.mean[:, 0], law.covariance

    return [np.asarray(each, float) for each in jax.jit(moments)(model.module)]


def test_a_model_of_a_preset_sees_the_table_in_the_range_of_its_training():
    model = npbench.load("pretrained:squaring-np-bruinsma-eq")
    y = 300 + 5 * T + 20 * np.sin(T / 2) + WHITE
    found = predict(pd.DataFrame({"t": T, "y": y}), ahead=4, model=model, samples=SAMPLES)
    # It learnt from up to 30 points in [−2, 2], with a signal of variance 1 and noise of 0.05.
    yc = y[-30:]
    unit = yc.std() / 1.05**0.5
    mean, covariance = networks_law(model, np.linspace(-2, 2, 34), (yc - yc.mean()) / unit)
    assert_law(found, yc.mean() + unit * mean, unit**2 * covariance, 2e-3)


def test_a_model_of_a_file_sees_the_table_in_the_units_of_that_file(cli):
    table = pd.DataFrame({"t": 500 + 10 * T, "y": 300 + 20 * np.sin(T / 2) + WHITE})
    table.to_csv("data.csv", index=False)
    settings = "model.rank=2", "model.dim=8", "tasks.held_out=8"
    assert (
        cli("train", "cnp", "--data", "data.csv", "--steps", 1, *settings, "--output", "m")[0] == 0
    )
    found = predict(table, ahead=4, model="m", samples=SAMPLES)

    # The 44 rows before the last fifth span ±2, and a context is centred.
    x = (np.arange(len(T) + 4) - T.mean()) * 4 / 43
    y = table["y"].to_numpy()
    mean, covariance = networks_law(npbench.load("m"), x, stats.zscore(y))
    assert_law(found, y.mean() + y.std() * mean, y.var() * covariance, 1e-4)
