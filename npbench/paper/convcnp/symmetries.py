"""Two tasks, each of which breaks a symmetry that one of the ANP and the ConvCNP cannot break.

Each context comes in three variants. For `tilted_smoother` they are shifts, which a ConvCNP cannot
see, and the target has the weights exp(x_t xᵢ). For `kernel_sum` they hold each point once, twice
or three times, which an ANP cannot see, and the target is Σ exp(−2(x_t − xᵢ)²) yᵢ.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax.tree_util import Partial
from jaxtyping import Array, PRNGKeyArray

from npbench.gp import RBF
from npbench.models import ANP, ConvCNP
from npbench.nn import Grid
from npbench.paper.common.single_precision import single_precision
from npbench.tasks import Batch
from npbench.training import cast, fit

SUM_KERNEL = RBF(0.5)
VARIANTS = 3
TARGETS = 6
SHIFT = 2.0
BATCH = 6
LEARNING_RATE = 1e-2


@partial(jax.jit, static_argnames=("n", "batch"))
def draw_orbits(key: Array, repeated: Any, n: int, batch: int) -> Batch:
    """Contexts of n distinct points for `kernel_sum` if `repeated`, else for `tilted_smoother`.

    The variants lie along a first axis, before that of the tasks.
    """
    draws = jax.random.uniform(key, (1, batch, 2 * n + TARGETS, 1), minval=-1)
    x, y, xt = jnp.split(draws, [n, 2 * n], axis=2)
    variant = jnp.arange(VARIANTS).reshape(-1, 1, 1, 1)
    shift = jnp.where(repeated, 0, SHIFT * (variant - 1))
    copies = jnp.where(repeated, variant + 1, 1)

    # Every variant has room for the most copies, and its mask leaves out the rest.
    xc = jnp.tile(x + shift, (1, 1, VARIANTS, 1))
    yc = jnp.tile(y, (VARIANTS, 1, VARIANTS, 1))
    xt = xt + shift
    present = jnp.arange(VARIANTS * n).reshape(1, 1, 1, -1) < n * copies
    mask = jnp.broadcast_to(present[:, :, 0], xc.shape[:-1])

    sum_weights = present * SUM_KERNEL(xt, xc)
    tilted_weights = jax.nn.softmax(xt @ xc.mT, where=present)
    yt = jnp.where(repeated, sum_weights, tilted_weights) @ yc
    return Batch(xc, yc, xt, yt, mask)


def train_on_orbits(name: str, task: str, n: int, steps: int, key: PRNGKeyArray) -> ANP | ConvCNP:
    """Train an `anp` or a `convcnp` in float32, and return it at the active precision."""
    with single_precision():
        # The empty array carries n as a shape, which keeps it static without a new closure.
        loss = Partial(_loss, task == "kernel_sum", jnp.zeros((n, 0)))
        stage = f"Training the {name} on the {task.replace('_', ' ')}"
        learnt = fit(_model(key, name), loss, key, steps, LEARNING_RATE, stage=stage).model
    return cast(learnt, float)


def _model(key: Array, name: str) -> ANP | ConvCNP:
    """Their parameter counts agree to within 2%."""
    shared: dict[str, Any] = {"decoder_depth": 1, "activation": "gelu", "rngs": nnx.Rngs(key)}
    if name == "anp":
        return ANP(dim=16, width=16, encoder_depth=1, **shared)
    grid = Grid.covering(-2, 2, points_per_unit=3)
    return ConvCNP(grid=grid, follow_context=True, channels=12, layers=2, width=52, **shared)


def _loss(repeated: Array, points: Array, model: Any, key: Array) -> Array:
    orbits = draw_orbits(key, repeated, len(points), BATCH)
    return jnp.mean((model(*orbits.inputs).mean - orbits.yt) ** 2)
