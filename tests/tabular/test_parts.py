"""Each part of a prediction, against scikit-learn, pandas or a direct computation."""

import numpy as np
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from npbench.nn.bank import Bank
from npbench.tabular.fitted.fit import fit_gp
from npbench.tabular.neighbours import stretches
from npbench.tabular.prediction import trials
from npbench.tabular.prediction.fitted_gp import FittedGP
from npbench.tabular.prediction.laws import NormalLaw
from npbench.tabular.prediction.naive import Naive
from npbench.tabular.prediction.stretches import Normal, Sampling, solved_by_stretch
from npbench.tabular.season import periods, season

pytestmark = pytest.mark.usefixtures("float64")
T = np.arange(240.0)


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("seed", range(3))
def test_a_season_is_found_on_a_trend_and_under_its_overtone(seed):
    y = (
        1e-3 * T**2
        + np.sin(T * np.pi / 6)
        + 2 * np.sin(T * np.pi / 2)
        + rng(seed).normal(0, 0.3, 240)
    )
    assert periods(T, y)[0] == pytest.approx(12, rel=0.005)
    assert season(30.4375 * T[:, None], y, day=1.0) == 365.25
    assert periods(T, rng(seed).normal(size=240)) == []


def test_a_sum_of_kernels_finds_the_season_on_a_curved_trend():
    y = 1e-3 * T**2 + 3 * np.sin(T * np.pi / 6) + rng().normal(0, 0.3, 240)
    found = fit_gp(T[:, None], y, None, rng()).in_user_units()
    assert "+" in found["kernel"] and found["period"] == pytest.approx(12, rel=0.01)
    assert found["noise_std"] == pytest.approx(0.3, rel=0.15)


def test_a_sum_of_kernels_is_fitted_and_solved_as_scikit_learn_does():
    x, at = np.sort(rng().uniform(0, 100, (150, 1)), axis=0), np.array([[30.5], [104.0]])
    true = 4 * kernels.RBF(12) + 0.5 * kernels.Matern(1.5) + kernels.WhiteKernel(0.05)
    y = np.linalg.cholesky(true(x)) @ rng(1).normal(size=150)
    theirs = GaussianProcessRegressor(true).fit(x, y - y.mean())
    fit = fit_gp(x, y, "rbf+matern32", rng())
    ours = fit.in_user_units()
    found = [value for t in ours["terms"] for value in (t["signal_std"] ** 2, t["lengthscale"])]
    kernel = true.clone_with_theta(np.log([*found, ours["noise_std"] ** 2]))
    there = theirs.log_marginal_likelihood(kernel.theta)
    assert fit.optimum.evidence.log_likelihood == pytest.approx(there + 150 * np.log(y.std()))
    assert there > theirs.log_marginal_likelihood_value_ - 0.05

    with_level = GaussianProcessRegressor(kernel + y.var(), optimizer=None).fit(x, y - y.mean())
    mean, covariance = with_level.predict(at, return_cov=True)
    found = FittedGP(fit)(x, y, at, Sampling(4000, rng()))
    np.testing.assert_allclose(
        [found.mean, found.std], [mean + y.mean(), np.diag(covariance) ** 0.5], atol=0.03
    )
    np.testing.assert_allclose(np.cov(found.samples), covariance, atol=0.08 * covariance.max())


def test_the_bank_holds_the_kernels_that_it_names():
    x = np.column_stack([np.arange(9.0), np.arange(9.0) / 4])
    bank = np.asarray(Bank.of(x, np.ones(9, bool), 1, False)(x[:, None], x[None]))
    season = kernels.ExpSineSquared(1.2**-0.5, 4) * kernels.Matern(15 * 4, nu=0.5)
    expected = {
        0: kernels.Matern(16**0.15, nu=0.5),
        4: kernels.Matern(16),
        6: kernels.RBF(2),
        16: season,
    }
    for index, kernel in expected.items():
        np.testing.assert_allclose(bank[index], kernel(x[:, :1]), atol=1e-12)


def test_the_naive_rules_and_their_deviations():
    walk, x = np.cumsum(rng().normal(size=4000)), np.arange(4000.0)[:, None]
    known = np.delete(np.arange(4000), [100, 101, 102])
    found = Naive([])(x[known], walk[known], np.array([[101.0], [4008.0]]), Sampling())
    np.testing.assert_allclose(found.mean, [(walk[99] + walk[103]) / 2, walk[-1]])
    np.testing.assert_allclose(found.std, [1, 3], rtol=0.15)  # A Brownian bridge, and nine steps.
    y = 5 * np.sin(T * np.pi / 6) + rng().normal(0, 0.1, 240)
    seasonal = Naive([12.0])(T[:, None], y, np.array([[242.0], [254.0]]), Sampling())
    np.testing.assert_allclose([seasonal.mean, seasonal.std], [[y[230]] * 2, [0.14] * 2], atol=0.03)


@pytest.mark.parametrize("inputs", [1, 2])
def test_stretches_cover_the_targets_with_their_nearest_rows_in_linear_work(inputs):
    counts = []
    for rows in (2000, 20_000):
        x, targets = rng().random((rows, inputs)), rng(1).random((rows // 10, inputs))
        tasks = list(stretches(x, targets, 128, 256))
        assert sorted(np.concatenate([task.targets for task in tasks])) == [*range(len(targets))]
        for context, chosen in tasks[:10]:
            closest = np.linalg.norm(targets[chosen, None] - x, axis=-1).argmin(axis=1)
            assert len(set(context)) == 128 and set(closest) <= set(context)
        counts.append(len(tasks))
    assert 5 < counts[1] / counts[0] < 15


def test_trials_resemble_the_job_and_leak_nothing():
    x = T[:, None]
    for targets, sign in ((x[-1] + 1 + x[:10], 1), (-1 - x[:10], -1)):
        plan = trials.trials_like(x, T, targets, rng())
        assert plan.job == "forecast" and len(plan.each) > 3 and not plan.was_shortened
        for known, held in plan.each:
            assert sorted(sign * held - (sign * known).max()) == [*range(1, 11)]
            assert not set(held) & set(plan.fitting)
    assert trials.trials_like(x, T, x + 240, rng()).was_shortened
    plan = trials.trials_like(np.delete(x, range(50, 55), 0), T[5:], x[50:55], rng())
    known, held = plan.each[0]
    runs = [len(run) for run in np.split(held, np.flatnonzero(np.diff(held) > 1) + 1)]
    assert (plan.job, np.median(runs)) == ("gap", 5) and not set(held) & {*known, *plan.fitting}


def test_the_scores():
    errors = np.array([0.5, -3.0, 1.0])
    law = NormalLaw(np.full(3, 7.0), np.array([1.0, 1.5, 2.0]))
    loglik = stats.norm.logpdf(errors, 0, law.scale).mean()
    expected = {"loglik": loglik, "rmse": (10.25 / 3) ** 0.5, "coverage": 2 / 3, "rows": 3}
    expected["crps"] = law.crps(7 + errors).mean()
    assert trials.scores(trials.outcomes(law, 7 + errors)) == pytest.approx(expected)


@pytest.mark.parametrize("inputs", [1, 2])
def test_samples_across_stretches_have_the_covariance_of_one_exact_gp(inputs):
    x = rng().uniform(0, 1, (150, inputs))
    targets = rng(1).uniform(0, 1, (60, inputs))
    gp = GaussianProcessRegressor(kernels.Matern(0.3, nu=0.5), alpha=0.5, optimizer=None)

    def solve(x, y, targets, joint):
        mean, covariance = gp.fit(x, y).predict(targets, return_cov=True)
        return Normal(mean, np.sqrt(np.diag(covariance)), covariance)

    tasks = list(stretches(x, targets, 100, 100))
    assert len(tasks) > 2
    found = solved_by_stretch(solve, tasks, x, np.zeros(150), targets, Sampling(40_000, rng()))
    exact = solve(x, np.zeros(150), targets, True)
    correlation = exact.covariance / np.outer(exact.std, exact.std)
    np.testing.assert_allclose(np.corrcoef(found.samples), correlation, atol=0.05)
    np.testing.assert_allclose(found.samples.std(axis=1), found.std, rtol=0.02)


def test_a_gap_is_not_split_between_stretches():
    gap = np.arange(470.0, 530)
    x = np.delete(np.arange(1000.0), gap.astype(int))[:, None]
    targets = np.concatenate([[30], gap, [970]])[:, None]
    assert 60 in [len(task.targets) for task in stretches(x, targets, 384, 384)]


@pytest.mark.parametrize(("step", "period"), [(1 / 24, 1), (1, 7), (7, 365.25), (91.3125, 365.25)])
@pytest.mark.parametrize("cycles", [2, 4, 12])
def test_a_season_of_the_calendar_is_found_whatever_its_shape(step, period, cycles):
    days = np.arange(0, max(cycles * period, 20 * step), step)
    phase = days / period % 1
    slow = np.sin(2 * np.pi * days / (3.3 * period))
    two_peaks = np.cos(4 * np.pi * phase) + 0.4 * np.cos(2 * np.pi * phase)
    for shape in (np.sin(2 * np.pi * phase), two_peaks, 1.0 * (phase < 0.12)):
        y = 5 * shape + slow + rng().normal(0, 0.2, len(days))
        assert season(days[:, None], y, day=1.0) == period


def test_a_cycle_of_its_own_is_not_bent_to_the_calendar():
    months = np.arange(300) * 365.25 / 12
    for cycle in (11, 40):
        y = np.sin(2 * np.pi * np.arange(300) / cycle) + rng().normal(0, 0.1, 300)
        assert season(months[:, None], y, day=1.0) == pytest.approx(cycle * 365.25 / 12, rel=0.01)


def test_a_faint_ripple_is_not_the_season_of_a_clean_series():
    hours = np.arange(4000.0)
    y = np.sin(hours * np.pi / 12) + 0.01 * np.sin(hours * np.pi / 72) + rng().normal(0, 0.01, 4000)
    assert periods(hours, y)[0] == pytest.approx(24, rel=1e-3)
