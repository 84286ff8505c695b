import jax
import numpy as np
import pandas as pd
import pytest
from flax import nnx

from npbench.gp.kernels import RBF
from npbench.models.convcnp import GaussianFilter
from npbench.paper.convcnp import proposition19_equivariance as equivariance
from npbench.tasks import GPTasks
from npbench.training import cast


def nearest_node(offsets):
    distances = abs(offsets[..., 0])
    return jax.nn.one_hot(distances.argmin(axis=-1), distances.shape[-1])


@pytest.mark.parametrize(
    ("interpolation", "order", "outcome"), [(None, 2, "pass"), (nearest_node, 1, "inconclusive")]
)
@pytest.mark.usefixtures("optimised")
def test_a_sharp_network_shows_the_order_of_its_interpolation(
    float64, interpolation, order, outcome
):
    model, _ = equivariance.random_models(jax.random.key(0))
    model.filter, model.interpolation = GaussianFilter(0.05), interpolation
    model = cast(model, float)
    tasks = GPTasks(RBF(0.5), context=8).sample(jax.random.key(1), 4)
    rows = [
        ("sharp", 0, 1 / factor, float(equivariance._grid_error(model, tasks, factor)))
        for factor in (1, 2, 8, 16, 32)
    ]
    spacings = pd.DataFrame(rows, columns=["weights", "seed", "spacing", "deviation"])
    check = equivariance.judge_order(spacings)
    assert check.measured == pytest.approx(order, abs=0.25)
    assert check.outcome == outcome


def test_the_refined_network_is_the_convcnp_with_zeros_between_its_taps(float64):
    model, _ = equivariance.random_models(jax.random.key(0))
    fine = equivariance.refined(model, 3)
    dense = nnx.clone(model)
    dense.grid = fine.grid
    taps = np.zeros((2, 13, 16, 16))
    taps[:, ::3] = model.cnn.kernel[...]
    dense.cnn.kernel = nnx.Param(taps)
    task = np.random.default_rng(0).uniform(-2, 2, (3, 2, 5, 1))
    found, expected = jax.jit(lambda: (fine(*task).mean, dense(*task).mean))()
    np.testing.assert_allclose(found, expected, atol=1e-12)
