"""A trained model as its user holds it: one task at a time, of any size."""

import warnings
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from npbench._jax.workarounds import workarounds
from npbench.config.training import has_gaps
from npbench.errors import InputError
from npbench.evaluation import autoregressive
from npbench.evaluation.arrays import as_points, in_order_of, is_traced, padded
from npbench.evaluation.scaling import Scaling, stored_unit, warn_if_far
from npbench.models.base import fitted, predict
from npbench.training.checkpoints import Checkpoint
from npbench.training.loop import cast


class Prediction(NamedTuple):
    """The `mean` and `std` of each label, noise included. Both have the shape (m, d_y)."""

    mean: Any
    std: Any


class TrainedModel:
    """What `train` and `load` return.

    Its methods take one task, with a point in each row: `xc` is (n, d_x), `yc` is (n, d_y) and `xt`
    is (m, d_x). Each may be an array, a list or a pandas object. A single column or a single point
    may be a plain vector, and the context may be empty. A model that was trained with missing
    outputs reads NaN as a missing label.

    A model that was trained on a file takes and returns that file's units, with dates as days
    since 1970. Any model warns of a task that is far from those of its training.

    Results are NumPy arrays, or JAX arrays under `jax.grad`, `jax.vmap` and `jax.jit`. Points are
    padded to a power of two, so a growing context is compiled for only when it doubles.

    `config` holds the settings of the training, `step` the number of steps taken, and `module` the
    Flax module itself.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.config: dict[str, Any] = dict(checkpoint.config)
        self.step: int = checkpoint.step
        self.module: Any = checkpoint.model
        self._checkpoint = checkpoint

    def predict(self, xc: Any, yc: Any, xt: Any) -> Prediction:
        """The mean and standard deviation of the label at each target."""
        inputs, m, scaling = self._inputs(xc, yc, xt)
        mean, std = (moment[:m] for moment in self._call(_moments, *inputs))
        if scaling is None:
            return Prediction(mean, std)
        return Prediction(scaling.y_centre + scaling.y_unit * mean, scaling.y_unit * std)

    def log_density(self, xc: Any, yc: Any, xt: Any, yt: Any, autoregressive: bool = False) -> Any:
        """The joint log-density of the labels `yt`, as one number.

        With `autoregressive`, each label joins the context once it has been scored, which gives
        correlations to a model that has none.
        """
        inputs, m, scaling = self._inputs(xc, yc, xt)
        labels = self._labels("yt", in_order_of(yt, yc, "yt"), "xt", m)
        labels, real = self._padded(scaling.labels(labels) if scaling else labels)
        function = _chain_rule if autoregressive else _log_density
        density = self._call(function, *inputs, labels, real, fed_back=autoregressive)[()]
        return density - m * scaling.log_unit if scaling else density

    def sample(
        self, xc: Any, yc: Any, xt: Any, count: int = 1, seed: Any = 0, noise: bool = True
    ) -> Any:
        """Joint draws at the targets, of shape (count, m, d_y). `seed` may also be a JAX key.

        They are draws of the labels, or without `noise` of the function behind them. A model that
        treats its targets as independent draws them one by one, each given those before. It then
        removes the noise by predicting the mean given all of them (Bruinsma et al., 2023).
        """
        check_whole("count", count, 1)
        if not isinstance(seed, jax.Array):
            check_whole("seed", seed, 0)
            seed = np.uint32(seed)
        inputs, m, scaling = self._inputs(xc, yc, xt)
        real = padded(np.ones(m, bool))
        draw = partial(_sample, count=count, noise=bool(noise))
        draws = self._call(draw, *inputs, real, seed, fed_back=True)[:, :m]
        return scaling.y_centre + scaling.y_unit * draws if scaling else draws

    def _inputs(self, xc: Any, yc: Any, xt: Any) -> tuple[tuple[Any, ...], int, Scaling | None]:
        dim_x, scaling = self.config["tasks.dim_x"], None
        x = as_points("xc", xc, dim_x, self._read_as)
        targets = as_points("xt", in_order_of(xt, xc, "xt"), dim_x, self._read_as)
        y = self._labels("yc", yc, "xc", len(x))
        if not len(targets):
            raise InputError("xt has no points")
        if (unit := stored_unit(self.config)) is not None:
            scaling = Scaling.of(x, y, unit, self.config["tasks.y_unit"])
            x, y, targets = scaling.inputs(x), scaling.labels(y), scaling.inputs(targets)
        warn_if_far(self.config, self.module, x, y, targets)
        (y, mask), x, targets = self._padded(y), self._cast(x), self._cast(targets)
        return (padded(x), y, padded(targets, "edge"), mask), len(targets), scaling

    @property
    def _read_as(self) -> str:
        """A file's own numbers, such as dates, need every digit until they are scaled."""
        return self.config["training.precision"] if stored_unit(self.config) is None else "float64"

    def _cast(self, points: Any) -> Any:
        return points if is_traced(points) else points.astype(self.config["training.precision"])

    def _labels(self, name: str, values: Any, inputs: str, count: int) -> Any:
        y = as_points(
            name, values, self.config["tasks.dim_y"], self._read_as, has_gaps(self.config)
        )
        if len(y) != count:
            raise InputError(f"{inputs} has {count} points and {name} has {len(y)}")
        return y

    def _padded(self, y: Any) -> tuple[Any, Any]:
        """The labels, and their mask."""
        y = self._cast(y)
        if not has_gaps(self.config):
            return padded(y), padded(np.ones(len(y), bool))
        xp = jnp if is_traced(y) else np
        return padded(xp.where(xp.isnan(y), 0, y)), padded(~xp.isnan(y))

    def _call(
        self, function: Any, xc: Any, yc: Any, xt: Any, *others: Any, fed_back: bool = False
    ) -> Any:
        """With `fed_back`, the targets may join the context."""
        recipe, module = self._checkpoint.recipe, self.module
        context = xc, others[0]
        if fed_back:  # The padding of the targets repeats the last.
            context = autoregressive.widest_context(*context, xt, np.ones(len(xt), bool))
        if is_traced(context):
            _warn_of_overhang(module, *context)
        else:
            module = fitted(module, *context)
        if not is_traced(xc, yc, xt, others):
            with recipe.computing():
                found = function(module, xc, yc, xt, *others)
            # Inside `jit`, even a call on constants is traced.
            return found if is_traced(found) else jax.tree.map(np.array, found)
        # A gradient is finished later, outside this call, so the caller's precision has to do.
        dtype = jax.dtypes.canonicalize_dtype(self.config["training.precision"])
        with workarounds(), jax.default_matmul_precision("highest"):
            if dtype != self.config["training.precision"]:
                module = cast(module, dtype)
            return function(module, *(a.astype(dtype) for a in (xc, yc, xt)), *others)


def check_whole(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) < 2**32:
        raise InputError(f"{name} should be a whole number of at least {least} (got {value!r})")


def _warn_of_overhang(model: Any, xc: Array, mask: Array) -> None:
    """A grid cannot follow a context whose values are not known yet."""

    def warn(distance: Any) -> None:
        if distance > 0:
            warnings.warn(
                f"the context reaches {distance:.3g} beyond the model's grid, which cannot grow "
                "while JAX traces xc; the points out there are ignored",
                stacklevel=1,
            )

    if hasattr(model, "overhang"):
        jax.debug.callback(warn, jax.lax.stop_gradient(model.overhang(xc, mask)))


def _predictive(model: Any, *inputs: Array, key: Array | None = None) -> Any:
    """For a batch of one task: training never asks a model for less than a batch."""
    return predict(model, *(array[None] for array in inputs), key=key)


@jax.jit
def _moments(model: Any, *inputs: Array) -> tuple[Array, Array]:
    predictive = _predictive(model, *inputs)
    return predictive.mean[0], predictive.std[0]


@jax.jit
def _log_density(model: Any, *task: Array) -> Array:
    *inputs, yt, real = task
    predictive = _predictive(model, *inputs)
    return predictive.log_density(yt[None].astype(inputs[1].dtype), real[None])[0]


@jax.jit
def _chain_rule(model: Any, *task: Array) -> Array:
    xc, yc, xt, mask, yt, real = (array[None] for array in task)
    return autoregressive.log_density(model, xc, yc, xt, yt.astype(yc.dtype), mask, real)[0]


@partial(jax.jit, static_argnames=("count", "noise"))
def _sample(model: Any, *task: Array, count: int, noise: bool) -> Array:
    *inputs, real, seed = task
    is_key = jnp.ndim(seed) or jnp.issubdtype(seed.dtype, jax.dtypes.prng_key)

    def draw(key: Array) -> Array:
        z_key, label_key = jax.random.split(key)
        predictive = _predictive(model, *inputs, key=z_key)
        if hasattr(predictive, "sample_function"):
            return (predictive.sample if noise else predictive.sample_function)(label_key)[0]
        xc, yc, xt, mask = (array[None] for array in inputs)
        return autoregressive.sample(model, key, xc, yc, xt, mask, real[None], noise)[0]

    return jax.lax.map(draw, jax.random.split(seed if is_key else jax.random.key(seed), count))
