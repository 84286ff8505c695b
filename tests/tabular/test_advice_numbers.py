"""The numbers of `advise` on two inputs, against scikit-learn and NumPy in the data's units."""

import math
from itertools import product

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    ExpSineSquared,
    Matern,
    WhiteKernel,
)
from sklearn.linear_model import LinearRegression

from npbench.tabular.advice import adequacy, windows
from npbench.tabular.advice.advise import advise
from npbench.tabular.advice.overview import overview
from npbench.tabular.advice.settings import Settings
from npbench.tabular.advice.tables_and_figures import verification_summary
from npbench.tabular.fitted import likelihood
from npbench.tabular.fitted.fit import fit_gp
from npbench.tabular.reading.dataset import Dataset

ROWS, N, TOLERANCE = 80, 10, 0.2
RNG = np.random.default_rng(0)
X = np.column_stack([np.sort(RNG.uniform(100, 160, ROWS)), RNG.uniform(0, 2, ROWS)])
Y = 50 + np.linalg.cholesky(9 * RBF([10, 0.6])(X) + 0.25 * np.eye(ROWS)) @ RNG.normal(size=ROWS)
DATA = Dataset(X, Y, ("a", "b"), dated=(False, False))


def spying(patch, module, name):
    """A list that collects what a function returns."""
    function, results = getattr(module, name), []
    patch.setattr(module, name, lambda *given: results.append(function(*given)) or results[-1])
    return results


@pytest.fixture(scope="module")
def run():
    """The diagnosis, and the rows of its sampled tasks."""
    usual = {"window": 40, "verify": False, "steps": 1, "seed": 0}
    with jax.enable_x64(True), pytest.MonkeyPatch.context() as patch:
        sampled = spying(patch, windows, "sample_tasks")
        found = advise(
            DATA, Settings(kernel="rbf", context=N, tolerance=TOLERANCE, **usual), "data.csv", {}
        )
    return found, sampled[0].rows


@pytest.fixture(scope="module")
def advised(run):
    """The measurements, those rows, and the fitted kernel without its noise."""
    found = run[0].measurements
    return found, run[1], found["signal_std"] ** 2 * RBF(found["lengthscale"])


@pytest.fixture(scope="module")
def tasks(advised):
    """For each task its inputs, K + σ²I on its context, and k(X_C, X_T)."""
    found, rows, kernel = advised
    noise = found["noise_std"] ** 2 * np.eye(N)
    return [(x, kernel(x[:N]) + noise, kernel(x[:N], x[N:])) for x in X[rows]]


def least_rank(covariances):
    values = np.sum([np.linalg.eigvalsh(each)[::-1] for each in covariances], axis=0)
    return next(k for k in range(99) if values[k:].sum() <= TOLERANCE**2 * values.sum())


def regression(x, y):
    kernel = ConstantKernel(5) * RBF([8, 0.5]) + WhiteKernel(0.5)
    return GaussianProcessRegressor(kernel).fit(x, y - y.mean())


def test_the_fit_its_likelihood_and_its_bic(advised, float64):
    found, theirs = advised[0], regression(X, Y)
    ours = found["signal_std"] ** 2, *found["lengthscale"], found["noise_std"] ** 2
    assert ours == pytest.approx(np.exp(theirs.kernel_.theta), rel=0.01)
    fit = fit_gp(X, Y, "rbf", np.random.default_rng(0))
    # The candidates are compared on standardised labels.
    best = theirs.log_marginal_likelihood_value_ + ROWS * np.log(Y.std())
    bic, white = 4 * np.log(ROWS) - 2 * best, stats.norm.logpdf(stats.zscore(Y)).sum()
    assert [*fit.candidates.iloc[0, 1:]] == pytest.approx([best, 4, bic], abs=0.01)
    assert fit.bic_gain == pytest.approx(np.log(ROWS) - 2 * white - bic, abs=0.01)


def test_the_residuals_are_errors_given_the_earlier_rows_of_a_quarter(advised):
    found, _, kernel = advised
    errors = []
    for x, y in zip(np.split(X, 4), np.split(Y - Y.mean(), 4), strict=True):
        covariance = kernel(x) + found["noise_std"] ** 2 * np.eye(len(x))
        errors.append(np.linalg.solve(np.linalg.cholesky(covariance), y))
    errors = np.array(errors) / np.mean(np.square(errors)) ** 0.5
    spreads = [abs(errors.ravel()[axis.argsort()]).reshape(4, -1).mean(axis=1) for axis in X.T]
    expected = {
        "rows": ROWS,
        "excess_kurtosis": stats.moment(errors.ravel(), 4, center=0) - 3,
        "autocorrelation": np.mean([q[i] * q[i + 1] for q in errors for i in range(len(q) - 1)]),
        "spread_ratio": max(each.max() / each.min() for each in spreads),
    }
    assert found["residuals"] == pytest.approx(expected, rel=1e-4)


def test_the_dimensions(advised, tasks):
    found, _, kernel = advised
    means = [cross.T @ np.linalg.solve(gram, cross) for _, gram, cross in tasks]
    assert found["summary_dimension"] == least_rank(means)
    assert found["latent_dimension"] == least_rank([kernel(x[N:]) for x, _, _ in tasks])


def test_kappa_and_the_depths(advised, tasks):
    found, values = advised[0], np.linalg.eigvalsh([gram for _, gram, _ in tasks])
    kappa = values.max() / values.min()
    assert found["kappa"] == pytest.approx(kappa)
    powers = ((kappa**0.5 - 1) / (kappa**0.5 + 1)) ** np.arange(999)
    assert found["depth"] == np.argmax(2 * powers <= TOLERANCE)
    assert found["depth_floor"] == np.argmax((1 - 1 / kappa) / 2 * powers <= TOLERANCE)


def test_the_receptive_field_is_the_least_box_that_suffices(advised, tasks):
    found = advised[0]

    def explained(box):
        total = 0
        for (x, gram, cross), target in product(tasks, range(16)):
            near = (abs(x[:N] - x[N + target]) <= box).all(axis=1)
            k = cross[near, target]
            total += k @ np.linalg.solve(gram[np.ix_(near, near)], k)
        return total

    box, enough = np.array(found["receptive_field"]), (1 - TOLERANCE**2) * explained(np.inf)
    assert explained(box * (1 - 1e-9)) < enough <= explained(box * (1 + 1e-9))
    # An RBF's correlation length is its lengthscale, and a layer of 5 taps adds 2 cells.
    assert found["convcnp_cell"] == pytest.approx(np.divide(found["lengthscale"], 4), rel=0.031)
    assert found["convcnp_layers"] == math.ceil(box[0] / found["convcnp_cell"][0] / 2)


def test_the_error_of_the_best_smoother(advised, tasks):
    grams, cross = np.array([t[1] for t in tasks]), np.array([t[2][:, :16] for t in tasks])
    exact = np.linalg.solve(grams, cross)

    def variance(weights):
        return np.einsum("tim,tij,tjm->", weights, grams, weights)

    def least(power, offset):
        similarity = (cross / cross.max()) ** power
        weights = similarity / (similarity.sum(axis=1, keepdims=True) + offset)
        return optimize.minimize_scalar(lambda gain: variance(gain * weights - exact)).fun

    best = min(least(2.0**i, 10.0**j) for i in range(-1, 7) for j in range(-4, 2))
    assert advised[0]["smoother_error"] == pytest.approx((best / variance(exact)) ** 0.5)


def test_the_band_of_the_figure_is_the_gps_prediction(run, advised):
    found, (rows, *_), kernel = advised
    exact = GaussianProcessRegressor(kernel + WhiteKernel(found["noise_std"] ** 2), optimizer=None)
    exact.fit(X[rows[:N]], Y[rows[:N]] - Y.mean())
    mean, std = exact.predict(X[rows[N:]], return_std=True)
    band = run[0].to_result("advise").table("fit").query("series == 'gp'")["y"]
    np.testing.assert_allclose(band, Y.mean() + np.r_[mean - 2 * std, mean, mean + 2 * std])


def test_a_task_comes_from_a_box_of_neighbouring_rows(advised):
    found, rows, _ = advised
    x = X / found["lengthscale"]
    boxes = [set(abs(x - centre).max(axis=1).argsort()[:40]) for centre in x]
    for task in rows:
        assert set(task[N:]) in boxes and set(task[:N]) < set(task[N:]) and len({*task[:N]}) == N


def test_the_window_and_the_spacing_of_a_lattice():
    lattice = np.array([*product(range(99), repeat=2)], float)
    # Four correlation lengths along each of two inputs make sixteen cells.
    assert windows.default_window(lattice, 1.25, 2) == 5 * 5
    assert adequacy.grid_spacing(np.delete(lattice, [3, 500], 0) * [7, 0.5]) == pytest.approx(
        [7, 0.5]
    )


@pytest.mark.parametrize(("best_seed", "supported"), [(2.5, True), (1.5, False)])
def test_the_advice_stands_unless_a_rivals_worst_seed_beats_its_best(best_seed, supported):
    logliks = [9, 9, 0, 1, best_seed, 2, 3, 7]
    scores = pd.DataFrame(
        {"model": ["gp", "predict", *["cnp"] * 3, *["tnp"] * 3], "loglik": logliks}
    )
    found = verification_summary(scores.assign(rmse=10 - scores["loglik"]), "cnp")
    assert found["scores"]["tnp"] == {"loglik": 3, "loglik_range": [2, 7], "rmse": 7}
    assert (found["best"], found["supports_advice"]) == ("tnp", supported)


@pytest.mark.parametrize("gp", [0, 2])
def test_the_verification_says_when_the_gp_beats_every_network(advised, gp):
    scores = pd.DataFrame({"model": ["gp", "predict", "cnp"], "loglik": [gp, 0, 1], "rmse": 1})
    found = {"recommendation": "cnp", "verification": verification_summary(scores, "cnp")}
    assert ("GP did better" in overview(advised[0] | found)["Verification"]) == (gp > 1)


@pytest.mark.parametrize(("of_predict", "beaten"), [(0.5, True), (1.5, False)])
def test_training_is_advised_only_if_every_seed_beats_predict(advised, of_predict, beaten):
    logliks = [0, of_predict, 1, 2, 3]
    scores = pd.DataFrame({"model": ["gp", "predict", *["cnp"] * 3], "loglik": logliks, "rmse": 1})
    assert verification_summary(scores, "cnp")["beats_predict"] == beaten
    assert overview(advised[0])["Advice"].startswith("use predict")


def test_the_curves_of_the_sizes(run, advised, tasks):
    (found, _, kernel), rows = advised, run[0].to_result("advise").table("sizes")
    means = [cross.T @ np.linalg.solve(gram, cross) for _, gram, cross in tasks]
    for series, covariances in (("summary", means), ("latent", [kernel(x[N:]) for x, *_ in tasks])):
        values = np.sum([np.linalg.eigvalsh(each)[::-1] for each in covariances], axis=0)
        curve = rows.loc[rows["series"] == series]
        lost = [max(values[int(k) :].sum(), 0) / values.sum() for k in curve["size"]]
        np.testing.assert_allclose(curve["error"], np.sqrt(lost), atol=1e-6)
    curve, root = rows.loc[rows["series"] == "chebyshev"], found["kappa"] ** 0.5
    np.testing.assert_allclose(curve["error"], 2 * ((root - 1) / (root + 1)) ** curve["size"])


def test_a_trend_in_two_inputs_is_the_least_squares_plane(float64):
    y = X @ [0.7, -9.0] + np.random.default_rng(1).normal(size=ROWS)
    trend = fit_gp(X, y, "rbf", np.random.default_rng(0)).in_user_units()["trend"]
    assert trend == pytest.approx(LinearRegression().fit(X, y).coef_)


def test_a_periodic_kernels_lengthscale_is_that_of_the_rbf_that_it_resembles_up_close(float64):
    x = X[:, :1]
    y = np.sin(x[:, 0]) + np.sin(2 * x[:, 0]) + 0.1 * np.random.default_rng(1).normal(size=ROWS)
    fit = fit_gp(x, y, "periodic", np.random.default_rng(0))
    found, close = fit.in_user_units(), np.array([[0.0], [1e-3]])
    gram = windows.gram(fit.kernel, fit.scaling.inputs(close))
    assert found["period"] == pytest.approx(2 * np.pi, rel=0.01)
    assert 1 - gram[0, 1] / gram[0, 0] == pytest.approx(
        1 - RBF(found["lengthscale"])(close)[0, 1], rel=1e-4
    )


def test_the_likelihood_of_many_rows_is_that_of_independent_blocks(float64):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(size=(501, 2)), rng.normal(size=501)
    blocks = likelihood.choose_blocks(x, y, rng)
    assert len(blocks.y) > 1 and len(np.unique(blocks.y)) == blocks.y.size
    shape = {"lengthscale": 0.3, "ratio": 0.5, "stretch": np.array([2.0])}
    found = likelihood.evidence("rbf", shape, blocks)
    kernel = found.scale**2 * (RBF([0.3, 0.15]) + WhiteKernel(0.5))
    parts = [
        stats.multivariate_normal(cov=kernel(x)).logpdf(y)
        for x, y in zip(blocks.x, blocks.y, strict=True)
    ]
    assert found.log_likelihood == pytest.approx(sum(parts))


def test_a_smooth_kernel_finds_the_noise_that_a_rough_one_passes_through(float64):
    t = np.arange(56.0)[:, None]
    truth = 4 * RBF(2) + WhiteKernel(0.04)
    y = np.linalg.cholesky(truth(t)) @ np.random.default_rng(0).normal(size=len(t))
    found = fit_gp(t, y, None, np.random.default_rng(0)).in_user_units()
    reference = GaussianProcessRegressor(truth).fit(t, y - y.mean()).kernel_
    assert found["kernel"] == "rbf"
    assert found["noise_std"] ** 2 == pytest.approx(reference.k2.noise_level, rel=0.01)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(3))
def test_the_search_for_a_season_ends_as_high_as_one_that_starts_at_the_truth(float64, seed):
    # The first kernel can pass through these points, and so take them to have no noise.
    rng, t = np.random.default_rng(seed), np.arange(150.0)[:, None]
    season = 9 * RBF(200) * ExpSineSquared(1.5, 12)
    truth = 4 * Matern(40) + season + WhiteKernel(0.01)
    y = np.linalg.cholesky(truth(t)) @ rng.normal(size=len(t))
    fit = fit_gp(t, y, "matern32+weakly-periodic", rng)
    reference = GaussianProcessRegressor(truth).fit(t, y - fit.mean(t))
    found = fit.optimum.evidence.log_likelihood - len(t) * np.log(fit.scaling.y_unit)
    assert found == pytest.approx(reference.log_marginal_likelihood_value_, abs=0.5)


def test_a_kernel_that_stood_in_for_the_season_does_not_decide_the_rest(float64):
    t = np.arange(240.0)[:, None]
    rough = 2 * Matern(6, nu=1.5) + WhiteKernel(0.02)
    y = np.linalg.cholesky(rough(t)) @ np.random.default_rng(0).normal(size=len(t))
    y += 3 * np.sin(2 * np.pi * t[:, 0] / 12)

    def best_bic(kernel):
        return fit_gp(t, y, kernel, np.random.default_rng(0), season=12.0).candidates["bic"].min()

    assert best_bic(None) <= best_bic("matern32+weakly-periodic") + 0.1
