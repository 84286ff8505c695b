"""ConvCNPs fitted to apply a matrix that depends on how far the inputs have left a periodic grid.

Point i lies within half a cell of node i. The trained networks aggregate it to that node alone and
read it from there, so the labels meet only in the CNN, and the density channel holds 1 + node − x.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.tree_util import Partial
from jaxtyping import Array, Float, PRNGKeyArray

from npbench.models import ConvCNP, GaussianFilter
from npbench.nn import Grid, identity
from npbench.paper.common.constructions.grid_filters import grid_network, ring
from npbench.paper.common.single_precision import single_precision
from npbench.tasks import Batch
from npbench.training import cast, fit

BATCH = 16
LEARNING_RATE = 0.02
NODES_PER_CELL = 16
FINE_TAPS = 161
FINE_LENGTHSCALE = 0.5 / NODES_PER_CELL


def solving(x: np.ndarray, matrices: np.ndarray) -> Batch:
    """Tasks whose answer at the inputs `x` is a matrix, their `truth`, times any labels."""
    return Batch(x[..., None], None, x[..., None], truth=matrices)


def train_solver(contexts: Batch, activation: str, steps: int, key: PRNGKeyArray) -> ConvCNP:
    """Train in float32 on fresh white labels, and return the model at the active precision."""
    with single_precision():
        start = _network(key, contexts.xc.shape[1], activation)
        loss = Partial(_loss, cast(contexts, np.float32))
        learnt = fit(start, loss, key, steps, LEARNING_RATE, stage=f"Training: {activation}").model
    return cast(learnt, float)


def fine_linear_solver(contexts: Batch, labels: Float[np.ndarray, "contexts n"]) -> ConvCNP:
    """One linear layer on a finer grid, with Gaussian aggregation and taps from least squares.

    The layer is circulant on its own grid. The map between the points is not, because aggregation
    and readout see where each point lies.
    """
    x = contexts.xc
    y = labels[..., None]
    grid = Grid(0.0, 1 / NODES_PER_CELL, NODES_PER_CELL * x.shape[1], periodic=True)
    design = np.asarray(_shifted_signals(x, y, grid)).reshape(y.size, -1)
    taps = np.linalg.lstsq(design, np.ravel(contexts.truth @ y))[0]
    taps[len(taps) // 2] -= 1  # The residual connection supplies it.
    model = grid_network(grid, taps.reshape(1, -1, 1, 1))
    model.filter = GaussianFilter(FINE_LENGTHSCALE)
    return model


@partial(jax.jit, static_argnames="grid")
def _shifted_signals(x: Array, y: Array, grid: Grid) -> Float[Array, "contexts n taps"]:
    """What each tap contributes at each point: the signal channel, shifted and interpolated."""
    taps = min(FINE_TAPS, grid.points - 1)
    sources = (np.arange(grid.points)[:, None] - np.arange(taps) + taps // 2) % grid.points

    def one_context(context: tuple[Array, Array]) -> Array:
        xc, yc = context
        offsets = grid.wrap(xc[:, None] - grid.nodes())
        signal = yc[:, 0] @ GaussianFilter(FINE_LENGTHSCALE)(offsets)
        return grid.hat(offsets) @ signal[sources]

    return jax.lax.map(one_context, (x, y))


@jax.jit
def relative_error(model: ConvCNP, contexts: Batch, labels: Float[Array, "contexts n"]) -> Array:
    """The RMS distance from the means at the context points to matrix · labels, relative."""
    x = contexts.xc
    y = labels[..., None]
    target = contexts.truth @ y
    return jnp.linalg.norm(model(x, y, x).mean - target) / jnp.linalg.norm(target)


@jax.jit
def cnn_jacobian(model: ConvCNP, x: Float[Array, " n"]) -> Float[Array, "n n"]:
    """∂(output at the nodes)/∂(signal at the nodes), at y = 0. It leaves out the aggregation."""
    density, signal = model.channels(x[:, None], jnp.zeros((len(x), 1)), model.grid.nodes())

    def output(signal: Array) -> Array:
        channels = jnp.concatenate([density, signal[:, None]], axis=-1)
        return model.decoder(model.cnn(model.lift(channels), model.grid))[:, 0]

    return jax.jacfwd(output)(signal[:, 0])


def _network(key: Array, n: int, activation: Any) -> ConvCNP:
    rngs = nnx.Rngs(key)
    model = ConvCNP(grid=ring(n), channels=12, decoder_depth=0, activation=activation, rngs=rngs)
    model.encoder = identity
    model.filter = _ramp
    model.interpolation = _nearest
    return model


def _nearest(offsets: Array) -> Array:
    return (jnp.abs(offsets[..., 0]) < 0.5).astype(offsets.dtype)


def _ramp(offsets: Array) -> Array:
    return _nearest(offsets) * (1 + offsets[..., 0])


def _loss(contexts: Batch, model: ConvCNP, key: Array) -> Array:
    pick_key, label_key = jax.random.split(key)
    picks = jax.random.randint(pick_key, (BATCH,), 0, len(contexts.xc))
    batch = contexts.take(picks)
    labels = jax.random.normal(label_key, batch.xc.shape[:2])
    return relative_error(model, batch, labels)
