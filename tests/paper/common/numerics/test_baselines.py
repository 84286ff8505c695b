from itertools import islice

import numpy as np
import pytest
from scipy.sparse.linalg import cg
from sklearn.neighbors import KNeighborsRegressor

from npbench.paper.common.numerics.baselines import (
    BANDWIDTHS,
    conjugate_gradients,
    smoother,
    tune_smoother,
)
from npbench.paper.common.numerics.families import HadamardFamily
from npbench.tasks import Batch


def after(steps, gram, y):
    return list(islice(conjugate_gradients(gram, y), steps))[-1]


def tasks(dim_x):
    rng = np.random.default_rng(0)
    return Batch(*(rng.normal(size=(3, 6, size)) for size in (dim_x, 1, dim_x, 1)))


@pytest.mark.parametrize("steps", [1, 2, 4])
def test_conjugate_gradients_agrees_with_scipy(steps):
    rng = np.random.default_rng(0)
    root, y = rng.normal(size=(8, 8)), rng.normal(size=(8, 1))
    gram = root @ root.T + np.eye(8)
    expected, _ = cg(gram, y, maxiter=steps)
    np.testing.assert_allclose(after(steps, gram, y)[:, 0], expected)


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("steps", [3, 64])
def test_three_products_with_the_kernel_solve_the_hadamard_family(steps):
    grams = np.asarray(HadamardFamily.on_grid(100, 16).power(1))
    y = np.random.default_rng(0).normal(size=(16, 4, 1))
    solution = after(steps, grams, y)
    np.testing.assert_allclose(solution, np.linalg.solve(grams, y), atol=1e-7)


@pytest.mark.parametrize("dim_x", [1, 3])
def test_the_smoother_agrees_with_scikit_learn(dim_x):
    batch = tasks(dim_x)
    reference = KNeighborsRegressor(6, weights=lambda d: np.exp(-(d**2) / (2 * 0.7**2)))
    expected = reference.fit(batch.xc[0], batch.yc[0]).predict(batch.xt[0])
    np.testing.assert_allclose(smoother(batch, 0.7, 0)[0], expected)


def test_tuning_finds_the_smoother_that_made_the_answers():
    batch, settings = tasks(2), (BANDWIDTHS[12], 0.1)
    assert tune_smoother(batch, smoother(batch, *settings)) == settings
