"""The eight architectures at one size, trained on any target map with one compilation each."""

from typing import Any
from zlib import crc32

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.tree_util import Partial
from jaxtyping import Array, PRNGKeyArray

from npbench.models import ANP, CNP, TNP, ConvCNP, LatentNP, Normal, PureConvCNP, diagonal_matrix
from npbench.paper.common.examples import TRAINING, evaluate, relative_error
from npbench.paper.common.single_precision import single_precision
from npbench.paper.hierarchy import GRID
from npbench.paper.hierarchy.map_examples import TARGETS, Examples
from npbench.tasks import Batch
from npbench.training import Packing, cast, fit, pack, train_once

DIM = 12
LAYERS = 3
BATCH = 16
LEARNING_RATE = 1e-2
"""Of Adam. Muon needs a third of its steps on the easy maps, but not for TNPs on the GP's."""
MEAN_COLUMN = slice(0, 1)
COVARIANCE_COLUMNS = slice(1, None)
"""Every answer is padded to [mean | covariance], so that the map is only data."""
WIDTHS = {
    "cnp": 51,
    "anp": 29,
    "pure-convcnp": 75,
    "convcnp": 80,
    "tnp": 20,
    "latent-cnp": 39,
    "latent-anp": 25,
    "latent-tnp": 18,
}
"""Hidden widths that give every architecture about 7,000 parameters."""


def build(name: str, rngs: nnx.Rngs) -> Any:
    """Summaries and tokens have `DIM` entries. A latent has one for each target."""
    shared: dict[str, Any] = {"width": WIDTHS[name], "activation": "silu", "rngs": rngs}
    base = _deterministic(name.removeprefix("latent-"), shared)
    if not name.startswith("latent-"):
        return base
    return LatentNP(
        base,
        latent_dim=TARGETS,
        decoder="linear",
        deterministic_path=True,
        latent_depth=0,
        **shared,
    )


def _deterministic(name: str, shared: dict[str, Any]) -> Any:
    match name:
        case "cnp":
            return CNP(dim=DIM, **shared)
        case "anp":
            return ANP(dim=DIM, key_size=8, **shared)
        case "pure-convcnp":
            return PureConvCNP(dim=DIM, lengthscale=GRID.spacing * 2, **shared)
        case "convcnp":
            return ConvCNP(
                layers=LAYERS, grid=GRID, follow_context=True, channels=16, support=7, **shared
            )
        case "tnp":
            return TNP(
                dim=DIM, layers=LAYERS, heads=2, scores="positions", feed_forward="mlp", **shared
            )


class Learner:
    """An architecture with the initial weights that `key` gives, cut to its first `layers`."""

    def __init__(self, name: str, key: PRNGKeyArray, layers: int = LAYERS) -> None:
        with single_precision():
            model = build(name, nnx.Rngs(key))
        self.key = key
        self.packing = Packing.of(model)
        self.weights = pack(model)
        self.weight_mask = pack(_first_layers_mask(model, layers))

    @property
    def parameters(self) -> int:
        return int(self.weight_mask.sum())

    def error(self, examples: Examples, steps: int, stage: str) -> float:
        """Train afresh, and return the relative squared error on the held-out examples."""
        is_mean = examples.training.yt.shape[-1] == 1
        columns = MEAN_COLUMN if is_mean else COVARIANCE_COLUMNS
        predict = Partial(_outputs, self.packing, self.weight_mask)
        with single_precision():
            weights = self._train(examples.training, columns, steps, stage)
            outputs = evaluate(predict, weights, examples.held_out)
        return relative_error(outputs[..., columns], examples.held_out)

    def _train(self, training: Batch, columns: slice, steps: int, stage: str) -> Array:
        answers = np.zeros((TRAINING, TARGETS, 1 + TARGETS))
        answers[..., columns] = training.yt
        # With these, a batch's loss estimates the relative squared error.
        column_scales = np.zeros(1 + TARGETS)
        column_scales[columns] = TRAINING / BATCH / np.sum(training.yt**2)
        padded, column_scales = cast((training._replace(yt=answers), column_scales), np.float32)
        loss = Partial(_loss, self.packing, self.weight_mask, padded, column_scales)

        def train(weights: Any) -> Any:
            return fit(weights, loss, self.key, steps, LEARNING_RATE, stage=stage).model

        recipe = ("target map", self.parameters, steps, crc32(answers.tobytes()))
        return train_once(recipe, self.key, self.weights, train)


def _first_layers_mask(model: Any, layers: int) -> Any:
    """1 for each weight, but 0 past the first `layers`: a residual layer of zeros does nothing."""

    def mask(path: Any, weight: Array) -> np.ndarray:
        ones = np.ones(weight.shape, np.float32)
        name = jax.tree_util.keystr(path, simple=True, separator=".")
        if name.startswith(("layers.", "cnn.")):
            ones[layers:] = 0
        return ones

    return jax.tree.map_with_path(mask, model)


def _outputs(packing: Packing, weight_mask: Array, weights: Array, examples: Batch) -> Array:
    """[mean | covariance] at the targets."""
    model = packing.unpack(weights * weight_mask)
    predictive = model(examples.xc, examples.yc, examples.xt)
    if isinstance(predictive, Normal):
        covariance = diagonal_matrix(predictive.std[..., 0] ** 2)
    else:
        covariance = predictive.covariance
    return jnp.concatenate([predictive.mean, covariance], axis=-1)


def _loss(
    packing: Packing,
    weight_mask: Array,
    examples: Batch,
    column_scales: Array,
    weights: Array,
    key: Array,
) -> Array:
    # The key is already random bits, and the examples are in random order.
    start = jax.random.key_data(key)[0] % (TRAINING - BATCH + 1)
    batch = jax.tree.map(lambda array: jax.lax.dynamic_slice_in_dim(array, start, BATCH), examples)
    errors = _outputs(packing, weight_mask, weights, batch) - batch.yt
    return jnp.sum(column_scales * errors**2)
