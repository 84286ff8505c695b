"""What the studies measure with, against independent methods."""

from typing import NamedTuple

import jax
import numpy as np
import pytest
from scipy import integrate, optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from npbench.models import Normal
from npbench.paper.common.trainings import rbf_tasks
from npbench.paper.studies import precision, solvers
from npbench.paper.studies.depth_baselines import best_polynomials
from npbench.paper.studies.held_out import HeldOut
from npbench.paper.studies.rate_distortion import best_linear, water_filling


@pytest.fixture(scope="module")
def tasks():
    with jax.enable_x64(True):
        return HeldOut.of(rbf_tasks(kappa=100.0), 64)


class Prior(NamedTuple):
    def __call__(self, xc, yc, xt):
        return Normal(0 * xt, 1 + 0 * xt)


def test_the_gp_and_the_excess_kl(tasks):
    gp = GaussianProcessRegressor(RBF(0.5), alpha=tasks.noise[0].item(), optimizer=None)
    mean, std = gp.fit(tasks.xc[0], tasks.yc[0]).predict(tasks.xt[0], return_std=True)
    np.testing.assert_allclose(tasks.mean[0, :, 0], mean, atol=1e-9)
    assert tasks.kappa() == pytest.approx(100)

    exact = stats.norm(mean, np.sqrt(std**2 + tasks.noise[0].item()))
    kl = integrate.quad_vec(
        lambda y: exact.pdf(y) * (exact.logpdf(y) - stats.norm.logpdf(y)), -9, 9
    )
    scores = HeldOut(*(part[:1] for part in tasks)).scores(Prior())
    error = np.mean((mean / std) ** 2) ** 0.5
    assert scores == pytest.approx({"excess_kl": kl[0].mean(), "error": error, "relative_error": 1})


def test_no_polynomial_beats_the_floor(tasks):
    top = np.linalg.norm(tasks.gram, 2, axis=(1, 2), keepdims=True)
    terms = [tasks.cross @ np.linalg.matrix_power(tasks.gram / top, k) @ tasks.yc for k in range(3)]
    found = optimize.minimize(
        lambda c: tasks.errors(np.tensordot(c, terms, 1) / top)["error"], [0] * 3
    )
    assert tasks.errors(best_polynomials(tasks, [2, 5])[0])["error"] == pytest.approx(
        found.fun, rel=1e-5
    )


def test_the_solvers_converge_at_their_rates(tasks):
    a, y = tasks.gram[0], tasks.yc[0]
    least, most = solvers.eigenvalue_range(a)

    def residual(iterates, steps):
        return np.linalg.norm(y - a @ solvers.first(steps, iterates)[-1]) / np.linalg.norm(y)

    assert 1e-5 < residual(solvers.chebyshev(a, y, least, most), 40) <= 2 * (9 / 11) ** 40
    assert 1e-2 < residual(solvers.richardson(a, y, least, most), 64) <= (99 / 101) ** 64
    plain = solvers.newton_schulz(a, y, least, most)
    fast = solvers.newton_schulz(a, y, least, most, accelerated=True)
    assert residual(plain, 7) == pytest.approx(residual(solvers.richardson(a, y, least, most), 64))
    assert residual(fast, 7) < 0.01


def test_only_a_low_precision_stops_the_solvers(float64):
    rows = precision.layers_needed([1e4], 0.05).set_index(["precision", "series"])["layers"]
    assert rows["float64", "squaring"] <= np.log2(1e4) < 100 < rows["float64", "chebyshev"]
    assert not rows["bfloat16"].any()


@pytest.mark.parametrize(("dim", "noise"), [(1, 0.1), (2, 1.0), (3, 3.0), (6, 0.3)])
def test_the_bounds_against_a_general_optimiser(dim, noise):
    variances = np.array([0.5, 0.3, 0.15, 0.05])

    def least(loss, count, total):
        budget = {"type": "eq", "fun": lambda shares: shares.sum() - total}
        start, bounds = np.full(count, total / count), [(0, None)] * count
        return optimize.minimize(loss, start, bounds=bounds, constraints=budget, tol=1e-13).fun

    coded = least(lambda rates: variances @ np.exp(-2 * rates), 4, dim * np.log1p(noise**-2) / 2)
    sent = variances[:dim]
    linear = least(lambda power: sent @ (1 / (1 + power / noise**2)), len(sent), dim)
    assert water_filling(variances, dim, noise) == pytest.approx(coded, rel=1e-5)
    assert best_linear(variances, dim, noise) == pytest.approx(linear + 1 - sent.sum(), rel=1e-5)


def test_clustered_inputs_lie_in_three_small_boxes(float64):
    xc = HeldOut.of(rbf_tasks(inputs="clustered", context=15), 64).xc.reshape(64, 5, 3)
    assert 0.55 < np.ptp(xc, axis=1).max() <= 0.15 * 4 and abs(xc).max() <= 2
    assert np.ptp(xc.mean(axis=1), axis=1).mean() > 1
