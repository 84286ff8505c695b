"""Muon beside the one of optax."""

import jax
import numpy as np
import optax
import pytest

from npbench.training.optimisers import Muon
from npbench.training.orthogonal import orthogonalised

pytestmark = pytest.mark.usefixtures("float64")


@pytest.mark.parametrize("shape", [(16, 24), (24, 16)])
def test_steps_are_optax_s_orthogonalisation_of_optax_s_nesterov_momentum(shape):
    ours = Muon(peak=1.0, steps=1e12, warmup=0)
    theirs = optax.chain(
        optax.clip_by_global_norm(1),
        optax.trace(0.9, nesterov=True),  # Muon's own would be corrected for its bias.
        optax.contrib.scale_by_muon(beta=0, nesterov=False, eps=1e-12),
        optax.scale(-0.4 * 24**0.5),
    )
    expected = np.zeros(shape)
    weights = {"kernel": expected}
    moments = ours.init(weights)
    state = theirs.init(expected)
    rng = np.random.default_rng(0)
    for done, size in enumerate([1, 0.01, 10]):
        gradient = size * rng.standard_normal(shape)
        weights, moments = jax.jit(Muon.step)(ours, weights, moments, {"kernel": gradient}, done)
        update, state = jax.jit(theirs.update)(gradient, state)
        expected = expected + update
        np.testing.assert_allclose(weights["kernel"], expected, atol=1e-8)


def test_matrices_that_are_iterated_together_come_out_as_optax_gives_each_alone():
    rng = np.random.default_rng(0)
    shapes = [(8, 12), (2, 20, 9), (16, 16), (40, 70), (2, 3, 5, 7)]
    arrays = [10.0**size * rng.standard_normal(shape) for size, shape in enumerate(shapes)]
    theirs = optax.contrib.scale_by_muon(beta=0, nesterov=False, eps=1e-12)
    alone = jax.jit(jax.vmap(lambda matrix: theirs.update(matrix, theirs.init(matrix))[0]))
    for array, found in zip(arrays, jax.jit(orthogonalised)(arrays), strict=True):
        expected = alone(array.reshape(-1, *array.shape[-2:])).reshape(array.shape)
        np.testing.assert_allclose(found, expected, atol=1e-8)
