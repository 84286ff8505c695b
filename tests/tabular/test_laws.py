"""What has never been negative stays so."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from sklearn.metrics import mean_pinball_loss

import npbench
from npbench.tabular.prediction.laws import Blend, CensoredLaw, Exponential, HeavyTailed, NormalLaw

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KNOWN = np.array([1.0, 2.0, 3.0])
RESULTS = ["mean", "lower", "upper"]


@pytest.mark.parametrize("mean", [0.6, 1.0, 3.0, 15.9, 1e6])
def test_the_censored_law_keeps_the_mean_and_the_deviation(mean):
    law = CensoredLaw.matching(np.array([mean]), np.array([2.0]), KNOWN)
    normal = stats.norm(law.location.item(), law.scale.item())
    ends = max(normal.ppf(1e-15), 0), normal.isf(1e-15)
    first = integrate.quad(lambda y: y * normal.pdf(y), *ends)[0]
    spread = integrate.quad(lambda y: (y - mean) ** 2 * normal.pdf(y), *ends)[0]
    deviation = np.sqrt(spread + mean**2 * normal.cdf(0))
    assert [first, deviation] == pytest.approx([mean, 2], rel=1e-5)
    assert [law.mean.item(), law.std.item()] == pytest.approx([mean, 2], rel=1e-5)
    assert [law.lower.item(), law.upper.item()] == pytest.approx(normal.ppf([0.025, 0.975]).clip(0))
    logliks = [law.log_likelihood(np.array([y])).item() for y in (0.0, mean)]
    assert logliks == pytest.approx([normal.logcdf(0), normal.logpdf(mean)])


def test_a_falling_mean_falls_towards_zero_without_a_jump():
    means = np.linspace(-60, 20, 8001)
    law = CensoredLaw.matching(means, np.full(8001, 2.0), KNOWN)
    assert law.mean[0] < 1e-6 and 0 <= np.diff(law.mean).min() <= np.diff(law.mean).max() < 0.011
    assert (
        (law.lower >= 0).all() and (law.lower <= law.mean).all() and (law.mean <= law.upper).all()
    )


@pytest.mark.parametrize("model", ["bank-np", "gp"])
def test_a_decline_stops_at_zero_unless_that_is_lifted(model):
    t = np.arange(100)
    cases = pd.DataFrame({"t": t, "y": 305 - 3 * t + np.random.default_rng(0).normal(0, 2, 100)})
    found = npbench.predict(cases, ahead=15, samples=50, model=model)
    assert found.non_negative and found.table[RESULTS].min(axis=None) == 0
    assert found.samples.iloc[:, 1:].min(axis=None) == 0 and found.table["mean"].iloc[-1] < 1
    lifted = npbench.predict(cases, ahead=15, model=model, allow_negative=True)
    assert not lifted.non_negative and lifted.table["mean"].iloc[-1] == pytest.approx(-37, abs=5)


def test_sampled_rain_is_never_negative_and_adds_up_to_what_falls():
    rng = np.random.default_rng(0)
    rain = (rng.random(100) < 0.35) * rng.exponential(6, 100)
    found = npbench.predict(pd.DataFrame({"t": range(100), "y": rain}), ahead=20, samples=1000)
    samples = found.samples.iloc[:, 1:].to_numpy()
    assert samples.min() == 0 and samples.mean() == pytest.approx(rain.mean(), rel=0.15)
    assert np.mean(samples == 0) == pytest.approx(np.mean(rain == 0), abs=0.15)


@pytest.mark.parametrize("model", ["bank-np", "gp", "naive"])
def test_after_a_long_quiet_the_interval_holds_zero(model):
    sold = np.zeros(100)
    sold[[4, 19, 33, 41, 56]] = 3, 8, 2, 6, 5
    found = npbench.predict(pd.DataFrame({"t": range(100), "y": sold}), ahead=7, model=model)
    assert (found.table["lower"] == 0).all()


def test_the_command_says_what_it_assumed_and_how_to_lift_it(cli):
    pd.DataFrame({"t": range(30), "y": np.arange(30) % 7}).to_csv("data.csv", index=False)
    said = [
        cli("predict", "data.csv", "--ahead", 1, *flag)[1] for flag in ([], ["--allow-negative"])
    ]
    assert ["--allow-negative" in each for each in said] == [True, False]


def test_the_moments_and_the_density_of_any_law_are_scipys():
    normal = NormalLaw(np.array([0.5, 1.0]), np.array([0.3, 0.6]))
    unit = stats.johnsonsu.std(0, 1 / 0.6)
    pairs = [
        (Exponential(normal, 0, np.inf), stats.lognorm(normal.scale, 0, np.exp(normal.location))),
        (HeavyTailed(normal), stats.johnsonsu(0, 1 / 0.6, normal.location, normal.scale / unit)),
        (
            Blend(normal, NormalLaw(2 * normal.location, 3 * normal.scale), 0.25),
            stats.norm(1.25 * normal.location, 1.5 * normal.scale),
        ),
    ]
    y = np.array([0.7, 4.0])
    for law, expected in pairs:
        found = [law.mean, law.std, law.lower, law.log_likelihood(y)]
        wanted = [expected.mean(), expected.std(), expected.ppf(0.025), expected.logpdf(y)]
        np.testing.assert_allclose(found, wanted, rtol=1e-5)


def test_a_zero_counts_with_its_probability_and_a_wide_logarithm_does_not_explode():
    law = Exponential(NormalLaw(np.array([0.0, 50.0]), np.ones(2)), offset=0.5, knee=2.0)
    assert law.log_likelihood(np.array([0.0, 300.0]))[0] == pytest.approx(
        stats.norm.logcdf(np.log(0.5))
    )
    assert law.mean[1] == pytest.approx(np.exp(2) * 49 - 0.5)


def test_the_crps_is_scikit_learns_pinball_loss():
    law = NormalLaw(np.array([1.0]), np.array([2.0]))
    levels = np.arange(1, 10) / 10
    losses = [mean_pinball_loss([2.5], [stats.norm.ppf(p, 1, 2)], alpha=p) for p in levels]
    assert law.crps(np.array([2.5])).item() == pytest.approx(2 * np.mean(losses))


def test_skewed_noise_gets_skewed_quantiles():
    y = np.random.default_rng(0).lognormal(2, 0.8, 120)
    found = npbench.predict(y, ahead=1, quantiles=[0.1, 0.5, 0.9], trial=False).table
    ratios = found[["q0.5", "q0.9"]].to_numpy() / found[["q0.1", "q0.5"]].to_numpy()
    np.testing.assert_allclose(ratios, np.exp(0.8 * stats.norm.ppf(0.9)), rtol=0.15)


@pytest.mark.parametrize("wet", [0.1, 0.35, 0.7])
def test_the_spikes_of_intermittent_series_stay_in_their_mean(wet):
    rng = np.random.default_rng(1)
    rain = (rng.random(2000) < wet) * rng.exponential(6, 2000)
    table = pd.DataFrame({"place": np.arange(2000) // 100, "t": range(2000), "y": rain})
    found = npbench.predict(table, "t", "y", group="place", ahead=20, trial=False).table
    assert found["mean"].mean() == pytest.approx(rain.mean(), rel=0.15)
