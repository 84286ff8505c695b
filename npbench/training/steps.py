"""The compiled program that takes up to `CHUNK` steps of gradient descent."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array

from npbench._jax.compiler import LONG_LIVED, PLAIN_SUMS
from npbench._jax.packing import pack
from npbench.errors import InputError
from npbench.training.optimisers import Optimiser
from npbench.training.parts import Parts

Loss = Callable[[Any, Any], Array]
"""loss(model, key). The arrays of a pytree, such as an `Objective` or a `Partial`, are traced.

It may offer `cases(model, key)`: an index, and the losses of the model among which that chooses.
"""
CHUNK = 100
"""The most steps between two returns to Python."""
SHORT = 1000
"""Up to this many steps, a training spends longer compiling than stepping."""


class State(NamedTuple):
    """All that the next step depends on. Its random numbers come from `key` and `step`."""

    parts: Parts
    moments: Any
    key: Array
    step: Array


def start(parts: Parts, key: Array, optimiser: Optimiser) -> State:
    if not jax.tree.leaves(parts.weights):
        raise InputError("the model has nothing to train: it holds no nnx.Param")
    weights, moments, step = _start(parts.weights, optimiser)
    return State(parts._replace(weights=weights), moments, key, step)


def program(steps: int) -> Any:
    """`_steps`, compiled as suits a training of this length."""
    return _for_short if steps <= SHORT else _for_long


def value_and_grad(loss: Any, parts: Parts, batch: Any) -> tuple[tuple[Array, Any], Any]:
    """(The loss, what became of the untrained variables), and the direction of steepest ascent."""
    whole = parts.unpacked()

    def with_others(case: Callable[[Any], Array], weights: Any) -> tuple[Array, Any]:
        model = whole._replace(weights=weights).joined()
        value = case(model)
        others = None if whole.graph is None else nnx.state(model, nnx.Not(nnx.Param))
        return value, others

    if hasattr(loss, "cases"):
        chosen, cases = loss.cases(whole.joined(), batch)
    else:
        chosen = 0
        cases = [lambda model: loss(model, batch)]
    # Differentiating through the switch would keep the intermediates of every branch.
    branches = [jax.value_and_grad(partial(with_others, case), has_aux=True) for case in cases]
    value_and_others, gradient = jax.lax.switch(chosen, branches, whole.weights)
    # For a complex weight, JAX's gradient is the conjugate of that direction.
    gradient = jax.tree.map(jnp.conj, gradient)
    if parts.packing is not None:
        gradient = pack(gradient)
    return value_and_others, gradient


@jax.jit
def _start(weights: Any, optimiser: Optimiser) -> tuple[Any, Any, Array]:
    # A weakly typed weight would change type in the first step, and be compiled for twice.
    weights = jax.tree.map(lambda leaf: leaf.astype(leaf.dtype), weights)
    return weights, optimiser.init(weights), jnp.zeros((), jnp.int32)


def _steps(
    state: State, loss: Loss, optimiser: Optimiser, count: int, batches: Any = None
) -> tuple[State, Array]:
    """Take `count` ≤ `CHUNK` steps. It is traced, so every length shares one program.

    The loss gets a fresh key at each step, or else the next of the stacked `batches`.
    """

    def step(index: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
        (parts, moments, key, done), losses = carry
        if batches is None:
            batch = jax.random.fold_in(key, done)
        else:
            batch = jax.tree.map(lambda stacked: stacked[index], batches)
        (value, others), gradient = value_and_grad(loss, parts, batch)

        def value_fn(weights: Any) -> Array:
            return loss(parts._replace(weights=weights).joined(), batch)

        weights, moments = optimiser.step(
            parts.weights,
            moments,
            gradient,
            done,
            value=value,
            value_fn=value_fn,
            parts=parts,
        )
        parts = parts._replace(weights=weights, others=others)
        return State(parts, moments, key, done + 1), losses.at[index].set(value)

    return jax.lax.fori_loop(0, count, step, (state, jnp.zeros(CHUNK)))


_for_long = jax.jit(_steps, compiler_options=PLAIN_SUMS | LONG_LIVED)
_for_short = jax.jit(_steps, compiler_options=PLAIN_SUMS)
