import jax
import numpy as np
import optax
import pytest

from npbench.tasks import GPTasks
from npbench.tasks.buckets import worthwhile_buckets
from npbench.tasks.compose import compose_tasks
from npbench.training.compose import compose_training
from npbench.training.optimisers import Adam, Muon
from npbench.training.orthogonal import orthogonalised

RNG = np.random.default_rng(0)
SHAPES = {"kernel": (2, 20, 16), "narrow kernel": (20, 2), "bias": (20, 16)}


def draw(size=1.0):
    return {name: size * RNG.standard_normal(s, "float32") for name, s in SHAPES.items()}


@pytest.mark.parametrize("shape", [(16, 48), (48, 16), (3, 20, 30)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_out_the_values(shape):
    matrices = RNG.standard_normal(shape, "float32")
    u, _, vt = np.linalg.svd(matrices, full_matrices=False)
    inner = u.mT @ np.asarray(orthogonalised([matrices])[0]) @ vt.mT
    values = np.diagonal(inner, axis1=-2, axis2=-1)
    assert values.min() > 0.65 and values.max() < 1.25
    np.testing.assert_allclose(inner, values[..., None] * np.eye(inner.shape[-1]), atol=1e-3)


@pytest.mark.parametrize("kind", [Adam, Muon])
def test_steps_are_those_of_optax_except_for_muon_s_matrices(kind):
    ours, theirs = kind(0.1, 1e9, 0), optax.chain(optax.clip_by_global_norm(1), optax.adam(0.1))
    weights = expected = draw()
    moments, state = ours.init(weights), theirs.init(weights)
    for done, size in enumerate([1, 0.001, 10]):
        gradient = draw(size)
        weights, moments = jax.jit(kind.step)(ours, weights, moments, gradient, np.int32(done))
        updates, state = jax.jit(theirs.update)(gradient, state)
        expected = optax.apply_updates(expected, updates)
    same = {name for name in SHAPES if np.allclose(weights[name], expected[name], atol=1e-5)}
    assert same == set(SHAPES) - ({"kernel"} if kind is Muon else set())


def test_muon_steps_down_the_polar_factor_of_nesterov_s_momentum():
    muon, zeros, step = Muon(1.0, 1e9, 0), draw(0), jax.jit(Muon.step)
    first, second = draw(0.01), draw(0.01)  # Too small to be clipped.
    _, moments = step(muon, zeros, muon.init(zeros), first, np.int32(0))
    moved = step(muon, zeros, moments, second, np.int32(1))[0]["kernel"]
    u, _, vt = np.linalg.svd(0.81 * first["kernel"] + 1.9 * second["kernel"], full_matrices=False)
    assert np.corrcoef(np.ravel(moved), np.ravel(u @ vt))[0, 1] < -0.97
    assert np.std(moved) == pytest.approx(0.4, rel=0.2)


@pytest.mark.parametrize(
    ("model", "optimiser", "kind"),
    [("tnp", None, Muon), ("cnp", None, Adam), ("tnp", "adam", Adam), ("cnp", "muon", Muon)],
)
def test_the_optimiser_is_the_one_asked_for(model, optimiser, kind):
    spec = compose_training(model, {"training.optimiser": optimiser})
    assert type(spec.optimiser.build(spec.steps)) is kind


def test_longer_trainings_compile_more_sizes():
    ranged = compose_tasks({}).source
    counts = [worthwhile_buckets(ranged, steps) for steps in (1, 1999, 2000, 18_000, 10**7)]
    assert counts == [1, 1, 2, 6, 6]
    assert worthwhile_buckets(GPTasks(), 10**7) == 1


def test_a_fresh_tnp_attends_to_neighbours_wherever_the_inputs_lie():
    def weights(low, high):
        model = compose_training("tnp", {"tasks.low": low, "tasks.high": high}).untrained_model()
        x = np.linspace(low, high, 20, dtype="float32")[:, None]
        return np.asarray(jax.jit(lambda model: model.attention_weights(x, 0 * x))(model))

    usual = weights(-2, 2)
    np.testing.assert_allclose(weights(100, 140), usual, atol=1e-3)
    near = abs(np.arange(20) - np.arange(20)[:, None]) <= 2
    assert usual[:, near].mean() > 3 * usual[:, ~near].mean()
