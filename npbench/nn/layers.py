"""Linear maps, MLPs and stacks of layers. Parameters take the precision active when made."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.core import Tracer
from jax.typing import ArrayLike
from jaxtyping import Array

from npbench.nn.products import add_up, for_each_task, project, row_mean, tiled_like

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": jax.nn.relu,
    "gelu": jax.nn.gelu,
    "silu": jax.nn.silu,
    "softplus": jax.nn.softplus,
    "tanh": jnp.tanh,
    "identity": lambda x: x,
}

Map = Callable[..., Array]
"""A part of a model: a module, or any function with the same arguments."""

Layer = TypeVar("Layer")


class Module(nnx.Module):
    """A module whose parts can be replaced by plain functions, and those by modules again."""

    def __setattr__(self, name: str, value: Any) -> None:
        # Flax would keep the old part's status, and hand a function to `jit` as an array.
        if isinstance(value, nnx.Module | nnx.Variable):
            value = nnx.data(value)
        elif callable(value):
            value = nnx.static(value)
        super().__setattr__(name, value)


def parameter(value: ArrayLike) -> nnx.Param:
    """A trainable array at the active precision."""
    return nnx.Param(jnp.asarray(value, dtype=float))


def uniform(rngs: nnx.Rngs, shape: Sequence[int], std: float | np.ndarray) -> nnx.Param:
    """A parameter drawn from the centred uniform distribution with this standard deviation."""
    # Every new shape costs a compilation. So a power of 16 is drawn, and NumPy cuts it to shape.
    size = math.prod(shape)
    exponent = max(math.ceil(math.log(size + 17, 16)), 3)
    draws = jax.random.uniform(rngs.params(), (16**exponent,), float)
    if not isinstance(draws, Tracer):
        draws = np.asarray(draws)
    standardised = (draws[:size].reshape(shape) - 0.5) * 12**0.5
    return nnx.Param(jax.device_put(standardised * np.asarray(std, draws.dtype)))


class Linear(Module):
    """[x₁, x₂, …] @ kernel + bias. The inputs broadcast, so a shared one is projected only once."""

    def __init__(
        self, inputs: int | Sequence[int], outputs: int, *, bias: bool = True, rngs: nnx.Rngs
    ) -> None:
        sizes = np.atleast_1d(inputs)
        # Each input gets an equal share of the variance, or a wide summary would drown out x.
        std = np.repeat((len(sizes) * sizes) ** -0.5, sizes)[:, None]
        self.kernel = uniform(rngs, (len(std), outputs), std)
        self.bias = uniform(rngs, (outputs,), float(std.max())) if bias else None

    @classmethod
    def of(cls, kernel: ArrayLike, bias: ArrayLike | None = None) -> Self:
        """The map with these weights. In a stack of layers they have a leading axis."""
        linear = nnx.clone(_outline(cls, bias is not None))
        linear.kernel = parameter(kernel)
        linear.bias = None if bias is None else parameter(bias)
        return linear

    def __call__(self, *inputs: Array) -> Array:
        boundaries = np.cumsum([x.shape[-1] for x in inputs])[:-1]
        blocks = jnp.split(self.kernel[...], boundaries)
        terms = [project(x, block) for x, block in zip(inputs, blocks, strict=True)]
        total = add_up(for_each_task(terms))
        return total if self.bias is None else total + tiled_like(self.bias[...], total)


@cache
def _outline(linear: type[Linear], bias: bool) -> Any:
    return nnx.eval_shape(lambda: linear(1, 1, bias=bias, rngs=nnx.Rngs(0)))


class MLP(Module):
    """`depth` hidden layers of `width` units. With none, it is one linear map."""

    def __init__(
        self,
        inputs: int | Sequence[int],
        outputs: int,
        width: int = 64,
        depth: int = 2,
        activation: str = "relu",
        *,
        rngs: nnx.Rngs,
    ) -> None:
        layers = []
        for size in [width] * depth + [outputs]:
            layers.append(Linear(inputs, size, rngs=rngs))
            inputs = size
        self.layers = nnx.List(layers)
        self.activation = ACTIVATIONS[activation]

    def __call__(self, *inputs: Array) -> Array:
        return self.layers[-1](*self.hidden(*inputs))

    def hidden(self, *inputs: Array) -> tuple[Array, ...]:
        """What the last linear map is given."""
        for layer in list(self.layers)[:-1]:
            inputs = (self.activation(layer(*inputs)),)
        return inputs


class Parallel(Module):
    """Maps side by side, their outputs joined. With `split` each reads a share of the input."""

    def __init__(self, parts: Sequence[MLP], split: bool = False) -> None:
        self.parts = nnx.List(parts)
        self.split = split

    def __call__(self, *inputs: Array) -> Array:
        count = len(self.parts)
        if self.split:
            shares = zip(*(jnp.split(x, count, axis=-1) for x in inputs), strict=True)
        else:
            shares = [inputs] * count
        outputs = [part(*share) for part, share in zip(self.parts, shares, strict=True)]
        return jnp.concatenate(outputs, axis=-1)


class LayerNorm(Module):
    """Each token shifted to mean 0 and scaled to variance 1, then given a learnt scale and bias."""

    def __init__(self, dim: int) -> None:
        self.scale = parameter(np.ones(dim))
        self.bias = parameter(np.zeros(dim))

    def __call__(self, x: Array) -> Array:
        centred = x - row_mean(x)
        standard = centred * jax.lax.rsqrt(row_mean(centred**2) + 1e-5)
        return standard * tiled_like(self.scale[...], x) + tiled_like(self.bias[...], x)


def identity(x: Array) -> Array:
    return x


def stack(make_layer: Callable[[nnx.Rngs], Layer], count: int, rngs: nnx.Rngs) -> Layer:
    """One module that holds `count` layers: each parameter has a leading axis of that length."""
    keys = jax.random.split(rngs.params(), count)
    if isinstance(keys, Tracer) or not count:
        return jax.vmap(lambda key: make_layer(nnx.Rngs(key)))(keys)
    # The same weights, with nothing to compile.
    layers = [make_layer(nnx.Rngs(key)) for key in keys]
    return jax.tree.map(lambda *leaves: jax.device_put(np.stack(leaves)), *layers)


def unstack(layers: Layer, index: int | slice) -> Layer:
    """One layer of a stack, as a module that can be called; or for a slice, a shorter stack."""
    return jax.tree.map(lambda stacked: stacked[index], layers)


def stack_depth(layers: nnx.Module) -> int:
    """How many layers a stack holds."""
    return len(jax.tree.leaves(layers)[0])


def count_parameters(module: nnx.Module) -> int:
    return sum(leaf.size for leaf in jax.tree.leaves(nnx.state(module, nnx.Param)))
