"""Complex weights, random keys of any generator, and the kernels of Flax's own layers."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

import npbench
from npbench.models import Normal
from npbench.tasks import Batch
from npbench.training import checkpoints, fit, resumable, steps, weights
from npbench.training.compose import compose_training
from npbench.training.optimisers import Muon
from npbench.training.orthogonal import orthogonalised
from npbench.training.parts import Parts

RNG = np.random.default_rng(0)
GENERATORS = ["threefry2x32", "rbg", "unsafe_rbg"]


class Threes:
    dim_x = dim_y = 1

    def sample(self, key, batch):
        x = jnp.zeros((batch, 2, 1))
        return Batch(x, x + 3, x, x + 3)


class Imaginary(nnx.Module):
    def __init__(self):
        self.level = nnx.Param(jnp.zeros((), complex))

    def __call__(self, xc, yc, xt, mask=None):
        return Normal(self.level[...].imag + 0 * xt, 1 + 0 * xt)


class Dropping(nnx.Module):
    def __init__(self, generator: str = "threefry2x32"):
        self.level = nnx.Param(jnp.zeros(()))
        self.dropout = nnx.Dropout(0.5, rngs=nnx.Rngs(jax.random.key(1, impl=generator)))

    def __call__(self, xc, yc, xt, mask=None):
        return Normal(self.dropout(self.level[...] + 0 * xt), 1 + 0 * xt)


@pytest.mark.parametrize(
    "options",
    [{"learning_rate": 0.1}, {"optimiser": optax.sgd(0.1)}, {"optimiser": optax.lbfgs()}],
    ids=["adam", "sgd", "lbfgs"],
)
def test_fit_descends_on_complex_weights(options):
    def loss(z, key):
        return jnp.sum(jnp.abs(z - jnp.array([1 + 2j, -1j])) ** 2)

    fitted = fit(jnp.full(2, 0.1j), loss, jax.random.key(0), 200, **options)
    np.testing.assert_allclose(fitted.model, [1 + 2j, -1j], atol=0.01)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_complex_model_is_trained_saved_and_scored(tmp_path, precision):
    settings = {"learning_rate": 0.2, "training.precision": precision, "tasks.held_out": 32}
    npbench.save(npbench.train(Imaginary, Threes(), steps=200, settings=settings), tmp_path)
    model = npbench.load(tmp_path, Imaginary)
    assert model.predict([0], [3], [0]).mean == pytest.approx(3, abs=0.01)
    loglik = npbench.evaluate(model, Threes())["loglik"]
    assert loglik == pytest.approx(-np.log(2 * np.pi) / 2, abs=1e-3)


def test_a_complex_matrix_is_orthogonalised_to_a_unitary_one():
    matrix = (RNG.normal(size=(16, 40)) + 1j * RNG.normal(size=(16, 40))).astype("complex64")
    u, _, vh = np.linalg.svd(matrix, full_matrices=False)
    inner = u.conj().T @ np.asarray(orthogonalised([matrix])[0]) @ vh.conj().T
    np.testing.assert_allclose(inner, np.eye(16), atol=0.35)
    np.testing.assert_allclose(inner, np.diag(np.diag(inner).real), atol=1e-3)


def keys_of(checkpoint):
    keys = checkpoint.state.key, checkpoint.model.dropout.rngs.key.get_value()
    return [(key.dtype, jax.random.key_data(key).tolist()) for key in keys]


def begun(in_state, in_model):
    with jax.default_prng_impl(in_state):
        settings = {"tasks": Threes(), "steps": 4, "model.generator": in_model}
        return resumable.begin(compose_training(Dropping, settings))


@pytest.mark.parametrize("in_state", GENERATORS)
@pytest.mark.parametrize("in_model", GENERATORS)
def test_keys_of_any_generator_survive_a_checkpoint(tmp_path, in_state, in_model):
    saved = begun(in_state, in_model)
    checkpoints.save(saved, tmp_path)
    assert keys_of(checkpoints.load(tmp_path, Dropping)) == keys_of(saved)


def test_format_1_with_rbg_keys_loads(tmp_path):
    """It is format 2 without the names of the generators."""
    saved = begun("rbg", "unsafe_rbg")
    checkpoints.save(saved, tmp_path)
    arrays, metadata = weights.read(tmp_path / checkpoints.FILE)
    assert set(json.loads(metadata.pop("key_implementations")).values()) == {"rbg", "unsafe_rbg"}
    weights.write(tmp_path / checkpoints.FILE, arrays, metadata | {"format_version": "1"})
    assert keys_of(checkpoints.load(tmp_path, Dropping)) == keys_of(saved)


def muon_step(layer):
    """The gradient of a linear loss, and the first step that the training loop makes of it."""
    parts = Parts.of(nnx.Sequential(layer))
    gradient = jax.tree.map(lambda w: RNG.standard_normal(w.shape, "float32"), parts.weights)

    def loss(model, key):
        return optax.tree.vdot(nnx.state(model, nnx.Param), gradient)

    muon = Muon(1.0, 1e9, 0)
    state = steps.start(parts, jax.random.key(0), muon)
    after = steps.program(1)(state, jax.tree_util.Partial(loss), muon, 1)[0].parts.weights
    step = jax.tree.map(np.subtract, parts.weights, after)
    return gradient["layers"][0], step["layers"][0]


def assert_is_muon_s(step, gradient):
    """A matrix's step has the gradient's singular vectors, and singular values near a constant."""
    u, _, vt = np.linalg.svd(gradient, full_matrices=False)
    inner = u.mT @ step @ vt.mT / (0.4 * max(gradient.shape[-2:]) ** 0.5)
    values = np.diagonal(inner, axis1=-2, axis2=-1)
    assert values.min() > 0.65 and values.max() < 1.25
    np.testing.assert_allclose(inner, values[..., None] * np.eye(inner.shape[-1]), atol=1e-3)


def test_muon_moves_each_projection_of_flax_s_attention_as_one_matrix():
    attention = nnx.MultiHeadAttention(4, 48, qkv_features=24, decode=False, rngs=nnx.Rngs(0))
    gradient, step = muon_step(attention)
    for name, shape in {"query": (48, 24), "value": (48, 24), "out": (24, 48)}.items():
        assert_is_muon_s(*(tree[name]["kernel"][...].reshape(shape) for tree in (step, gradient)))
    np.testing.assert_allclose(abs(step["out"]["bias"][...]), 1, atol=1e-2)  # Adam's first step.


LAYERS = {
    "convolution": (
        lambda rngs: nnx.Conv(4, 16, (3, 3), rngs=rngs),
        lambda kernel: kernel.reshape(36, 16),
    ),
    "transposed convolution": (
        lambda rngs: nnx.ConvTranspose(8, 16, 5, transpose_kernel=True, rngs=rngs),
        lambda kernel: kernel.transpose(0, 2, 1).reshape(40, 16),
    ),
    "einsum with a matrix for each head": (
        lambda rngs: nnx.Einsum("bhi,ohip->bhop", (4, 3, 40, 4), rngs=rngs),
        lambda kernel: kernel.transpose(1, 2, 0, 3).reshape(3, 40, 16),
    ),
    "stack of general layers": (
        lambda rngs: nnx.vmap(
            lambda key: nnx.LinearGeneral((8, 5), (4, 4), axis=(-2, -1), rngs=nnx.Rngs(key))
        )(jax.random.split(rngs(), 2)),
        lambda kernel: kernel.reshape(2, 40, 16),
    ),
}


@pytest.mark.parametrize("name", LAYERS)
def test_muon_finds_the_matrices_of_flax_s_layers(name):
    make, as_matrices = LAYERS[name]
    gradient, step = muon_step(make(nnx.Rngs(0)))
    assert_is_muon_s(as_matrices(step["kernel"][...]), as_matrices(gradient["kernel"][...]))
