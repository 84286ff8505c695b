"""The tables of a training run, for a model that cannot learn, so that its losses are known."""

from itertools import count

import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

import npbench
from npbench import gp
from npbench.evaluation.summary import summarise
from npbench.models import Normal
from npbench.tasks import GPTasks

STEPS, STD = 203, 0.5
X = np.random.default_rng(0).normal(size=(16, 3, 2))
LINE = GPTasks(gp.RBF(0.7), noise=0.1, context=3, targets=1)


class Frozen(nnx.Module):
    def __init__(self):
        self.unused = nnx.Param(jnp.zeros(()))

    def __call__(self, xc, yc, xt, mask=None):
        return Normal(xt, STD + 0 * xt)


class Drifting:
    """The labels of batch number i lie i/100 above the model's mean."""

    dim_x = dim_y = 2

    def batches(self, rng, batch):
        for number in count():
            yield X, X, X, X + number / 100


def loss(number):
    return -2 * stats.norm.logpdf(number / 100, 0, STD)


@pytest.fixture(scope="module")
def result():
    model = npbench.train(Frozen, Drifting(), steps=STEPS, settings={"tasks.held_out": 64})
    return summarise(model._checkpoint)


def test_the_learning_curve_holds_the_mean_loss_of_each_interval(result):
    curve, ends = result.table("learning_curve"), [*range(2, STEPS, 2), STEPS]
    assert list(curve["step"]) == ends
    means = [loss(steps).mean() for steps in np.split(np.arange(STEPS), ends[:-1])]
    np.testing.assert_allclose(curve["loss"], means, rtol=1e-5)


def test_the_scores_are_those_of_the_first_batches(result):
    found, expected = result.table("scores").set_index("score").loc["loglik"], -loss(np.arange(4))
    assert found["value"] == pytest.approx(expected.mean(), rel=1e-5)
    assert found["standard_error"] == pytest.approx(stats.sem(expected), rel=1e-3)


def test_a_band_spans_two_standard_deviations(result):
    rows = result.table("predictions")
    labels = X[rows["task"], rows["point"], 0]
    assert len(rows) == 27 and set(rows["deviations"]) == {-2, 0, 2}
    np.testing.assert_allclose(rows["x"], labels)
    np.testing.assert_allclose(rows["y"], labels + STD * rows["deviations"], atol=1e-6)


class SharedKernel:
    """Its truth has a scalar, and an array that is not one row for each task."""

    dim_x = dim_y = 1

    def sample(self, key, batch):
        tasks = LINE.sample(key, batch)
        return tasks._replace(truth=(tasks.truth.kernel, jnp.full(5, 0.02)))

    def oracle(self, batch):
        kernel, noises = batch.truth
        return LINE.oracle(batch._replace(truth=(kernel, jnp.full(len(batch.xc), noises.sum()))))


@pytest.mark.parametrize("tasks", [LINE, SharedKernel()])
def test_the_gps_band_along_a_line_is_scikit_learns(tasks):
    model = npbench.train(Frozen, tasks, steps=1, settings={"tasks.held_out": 32})
    rows = summarise(model._checkpoint).table("predictions").query("task == 1")
    context, band = (rows.loc[rows["source"] == name] for name in ("context", "gp"))
    exact = GaussianProcessRegressor(RBF(0.7) + WhiteKernel(0.1), optimizer=None)
    mean, std = exact.fit(context[["x"]], context["y"]).predict(band[["x"]], return_std=True)
    np.testing.assert_allclose(band["y"], mean + band["deviations"] * std, atol=1e-7)
