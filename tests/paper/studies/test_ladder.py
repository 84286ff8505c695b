"""The networks of the depth studies, and the two readings of their layers."""

import jax
import numpy as np
import pytest
from flax import nnx
from scipy.sparse.linalg import cg
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.neighbors import NearestNeighbors

from npbench.models import TNP
from npbench.nn import Linear
from npbench.paper.common.ladder import DIM, Ladder
from npbench.paper.common.ladder_trainings import shipped, tasks_at, training
from npbench.paper.studies import layer_probe
from npbench.paper.studies.candidates import FAMILIES, System
from npbench.paper.studies.depth_baselines import best_polynomials
from npbench.paper.studies.held_out import HeldOut

KERNEL = RBF(2.5)


@pytest.fixture(scope="module")
def tasks():
    with jax.enable_x64(True):
        return HeldOut.of(tasks_at(100), 64)


@pytest.fixture(scope="module")
def system(tasks):
    return System(tasks.xc, tasks.xt, tasks.gram, tasks.cross, tasks.yc, tasks.noise.flat[0])


def trained(rung):
    return shipped(training(rung, 100, 0).doubled())


@pytest.mark.parametrize("kappa", [10, 1000])
def test_the_noise_gives_the_median_context_its_kappa(kappa):
    noise = tasks_at(kappa).noise * np.eye(32)
    contexts = np.random.default_rng(1).uniform(-2, 2, (200, 32, 4))
    found = np.median([np.linalg.cond(KERNEL(x) + noise) for x in contexts])
    assert found == pytest.approx(kappa, rel=0.03)


def test_the_top_rung_is_the_standard_tnp_with_equal_layers(tasks):
    ladder = trained("tnp")
    standard = {"heads": 4, "norm": True, "feed_forward": "mlp", "cross_attend": "every-layer"}
    model = TNP(4, dim=DIM, layers=3, activation="silu", rngs=nnx.Rngs(0), **standard)
    model.encoder = ladder.encoder
    model.layers = jax.tree.map(lambda weight: weight.repeat(3, axis=0), ladder.layers.layer)
    model.norm = ladder.norm
    read_out = Linear.of(ladder.read_outs[2][:, None])
    summary = jax.jit(TNP.summary)(model, *(part.astype("float32") for part in tasks[:3]))
    np.testing.assert_allclose(tasks.by_layer(ladder, 3)[2], read_out(summary), atol=1e-4)


def test_the_first_rung_is_a_polynomial_in_k_whose_degree_is_its_depth(tasks):
    kernel = tasks.gram - tasks.noise * np.eye(32)
    top = np.linalg.norm(kernel, 2, axis=(1, 2), keepdims=True)
    terms = [
        tasks.cross / top @ np.linalg.matrix_power(kernel / top, k) @ tasks.yc for k in range(4)
    ]
    design = np.column_stack([term.ravel() for term in terms])
    mean = tasks.by_layer(trained("polynomial"), 4)[3].ravel()
    misses = [
        np.linalg.lstsq(design[:, :count], mean)[1].item() / (mean @ mean) for count in (3, 4)
    ]
    assert misses[1] < 1e-8 and misses[0] > 1e-3


def test_solved_read_outs_make_the_first_rung_the_best_polynomial(float64):
    # On a few tasks, the 32 weights of a read-out would fit the features' rounding too.
    tasks = HeldOut.of(tasks_at(100), 1024)
    ladder = trained("polynomial")
    before = tasks.by_layer(ladder, 6)
    solved = tasks.by_layer(tasks.with_best_read_outs(ladder), 6)
    errors = [tasks.errors(mean)["error"] for mean in solved]
    least = [tasks.errors(mean)["error"] for mean in best_polynomials(tasks, range(6))]
    assert errors == pytest.approx(least, rel=0.01)
    np.testing.assert_array_equal(tasks.by_layer(ladder, 6), before)


def test_the_loss_weighs_each_layer_by_the_tasks_that_reach_it(float64):
    batch = tasks_at(100).sample(jax.random.key(0), 4)
    ladder = Ladder(4, rung="polynomial", layers=3, full_layers=2, rngs=nnx.Rngs(0))
    squares = []
    for xc, yc, xt in zip(batch.xc, batch.yc, batch.xt, strict=True):
        gp = GaussianProcessRegressor(KERNEL, alpha=tasks_at(100).noise, optimizer=None)
        mean, std = gp.fit(xc, yc).predict(xt, return_std=True)
        squares.append(np.mean((mean / std) ** 2))  # Untrained, it predicts zero.
    expected = (2 * np.log(np.mean(squares) + 0.01) + np.log(squares[0] + 0.01) / 4) / 3
    assert jax.jit(Ladder.loss)(ladder, batch) == pytest.approx(expected)


def test_the_candidates_are_the_methods_that_they_name(tasks, system):
    gram, cross, y, noise = tasks.gram[0], tasks.cross[0], tasks.yc[0], system.noise
    [near] = NearestNeighbors(n_neighbors=5).fit(tasks.xc[0]).kneighbors(tasks.xt[0, :1])[1]
    local = GaussianProcessRegressor(KERNEL, alpha=noise, optimizer=None)
    smallest_kept = np.linalg.svd(gram)[1][4:6].mean() / np.linalg.norm(gram, 2)
    expected = {
        "neighbours": local.fit(tasks.xc[0, near], y[near]).predict(tasks.xt[0, :1]),
        "low_rank": cross @ np.linalg.pinv(gram, smallest_kept) @ y,
        "conjugate_gradients": cross @ cg(gram, y, maxiter=5)[0],
    }
    for name, means in expected.items():
        assert FAMILIES[name](system, [5])[0][0, 0].item() == pytest.approx(means.flat[0]), name
    for name in ("richardson", "scaled_richardson", "chebyshev", "preconditioned"):
        [converged] = FAMILIES[name](system, [30 if name == "preconditioned" else 800])
        assert tasks.errors(converged)["error"] < 0.01, name


def test_the_probe_finds_a_method_and_its_size_through_noise(tasks, system):
    candidates = layer_probe.candidate_residuals(tasks)
    means = np.stack(FAMILIES["low_rank"](system, [4, 8]))
    noise = 0.02 * np.random.default_rng(0).normal(size=means.shape)
    errors = layer_probe.residuals(tasks, means + noise)
    found = {name: layer_probe.match(errors, family) for name, family in candidates.items()}
    assert max(found, key=lambda name: found[name].cosines.min()) == "low_rank"
    assert found["low_rank"].sizes == [4, 8]


def test_a_planted_filter_has_its_degree_and_a_jacobian_that_is_none_has_no_share(tasks):
    noise = tasks.noise[:, 0]
    identity = np.eye(32)
    kernel = tasks.gram - noise[..., None] * identity
    values, vectors = np.linalg.eigh(tasks.gram)
    residual = np.cos(6 * np.arccos(2 * values / values.max() - 1))
    filtered = vectors * (1 - residual / 2)[:, None] @ vectors.mT
    assert layer_probe.as_filter(filtered, tasks.gram, noise) == (pytest.approx(1), 6)
    scattered = np.linalg.solve(tasks.gram, kernel) + np.random.default_rng(0).normal(
        size=(64, 32, 32)
    )
    assert layer_probe.as_filter(scattered, tasks.gram, noise).share < 0.01


def test_the_jacobian_of_the_first_rung_is_a_polynomial_of_its_depth(tasks):
    found = layer_probe.filters(trained("polynomial"), tasks, 3)
    assert found == [(pytest.approx(1, abs=1e-3), degree) for degree in (1, 2, 3)]
