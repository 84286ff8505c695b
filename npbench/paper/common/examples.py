"""Training a model's mean on any predictive map, from contexts with their exact answers."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, PRNGKeyArray

from npbench.paper.common.single_precision import single_precision
from npbench.tasks import Batch
from npbench.training import Adam, Muon, cast, fit

Model = TypeVar("Model")
TRAINING = 8192
"""How many contexts to train on."""
HELD_OUT = 1024
"""How many contexts to score on."""
_BATCH_SIZE = 32


def split(examples: Batch) -> tuple[Batch, Batch]:
    """The examples to train on, and the last `HELD_OUT`."""
    training = examples.take(slice(-HELD_OUT))
    held_out = examples.take(slice(-HELD_OUT, None))
    return training, held_out


def with_answers(answer: Partial, xc: np.ndarray, yc: np.ndarray, xt: np.ndarray) -> Batch:
    """These contexts and targets, with answer(xc, yc, xt)."""
    return Batch(xc, yc, xt, evaluate(answer, xc, yc, xt))


def evaluate(function: Partial, *inputs: Any) -> Any:
    """function(*inputs), compiled as one program, in NumPy arrays."""
    return jax.tree.map(np.asarray, _call(function, *inputs))


@jax.jit
def _call(function: Callable[..., Any], *inputs: Any) -> Any:
    return function(*inputs)


def mean_of(model: Any, xc: Array, yc: Array, xt: Array, mask: Array | None = None) -> Array:
    return model(xc, yc, xt, mask).mean


def predict(model: Any, examples: Batch) -> np.ndarray:
    return evaluate(Partial(mean_of, model), *examples.inputs)


def relative_error(means: np.ndarray, examples: Batch) -> float:
    """The mean squared error over the answers' mean square: predicting zero scores one."""
    return float(np.mean((means - examples.yt) ** 2) / np.mean(examples.yt**2))


def score(model: Any, examples: Batch) -> float:
    return relative_error(predict(model, examples), examples)


def muon(learning_rate: float, steps: int) -> Muon:
    """It needs a third of Adam's steps on these models, whose tokens may have a dozen entries."""
    return Muon(learning_rate, steps, narrowest=8)


def learn(
    model: Model,
    examples: Batch,
    key: PRNGKeyArray,
    steps: int,
    *,
    learning_rate: float = 1e-2,
    optimiser: Callable[[float, int], Adam] = Adam,
    stage: str = "Training",
) -> Model:
    """The model after training in float32 on its relative error, at the caller's precision."""
    mean_square = np.mean(examples.yt**2)
    rule = optimiser(float(learning_rate), steps)
    with single_precision():
        loss = Partial(_minibatch_error, cast(examples, np.float32), cast(mean_square, np.float32))
        start = cast(model, np.float32)
        fitted = fit(start, loss, key, steps, optimiser=rule, stage=stage)
    return cast(fitted.model, float)


def _minibatch_error(examples: Batch, mean_square: Array, model: Any, key: PRNGKeyArray) -> Array:
    # `randint` draws thrice, to remove a bias that is below 10⁻⁵ here.
    rows = jax.random.bits(key, (_BATCH_SIZE,), np.uint32) % len(examples.yc)
    batch = examples.take(rows)
    errors = mean_of(model, *batch.inputs) - batch.yt
    return (errors**2).mean() / mean_square
