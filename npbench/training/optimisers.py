"""How a gradient becomes a step: by npbench's Adam or Muon, or by any optimiser of optax.

Muon is npbench's own, because `optax.contrib.muon` takes other steps and keeps another state. It
corrects the two terms of Nesterov's momentum for their bias by different factors, which changes the
early steps by up to a tenth. And it has no second moment for a matrix, which checkpoints hold. Its
Newton–Schulz iteration is the same as npbench's, but is private.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from npbench._jax.packing import pack
from npbench._jax.pytrees import STATIC, pytree
from npbench.errors import InputError
from npbench.training.matrices import layouts
from npbench.training.orthogonal import orthogonalised
from npbench.training.parts import Parts

_B1 = 0.9
"""The decay of the first moment, which is also Muon's momentum."""
_RMS = 0.4
"""The size of an entry of Muon's step, in units of the rate.

Liu et al. (2025, arXiv:2502.16982) use 0.2 in their Eq. 4, and find 0.2 and 0.4 about equally good
in their Appendix A. 0.4 is npbench's choice, with which its rates and shipped models were made.
"""


@pytree
@dataclass(frozen=True)
class Adam:
    """Adam on a gradient clipped to norm one. Other rates and steps need no new compilation.

    The rate is a linear rise over the share `warmup` of the steps, times a cosine from `peak` to 0.
    """

    peak: Any
    steps: Any
    warmup: Any = 0.05
    b2: float = field(default=0.999, metadata=STATIC)

    def rate(self, step: Array) -> Array:
        done = step.astype(float)
        rise = jnp.minimum((done + 1) / jnp.maximum(self.warmup * self.steps, 1), 1)
        return self.peak * rise * (1 + jnp.cos(jnp.pi * done / self.steps)) / 2

    def init(self, weights: Any) -> Any:
        return optax.scale_by_adam().init(weights)

    def step(
        self,
        weights: Any,
        moments: Any,
        gradient: Any,
        done: Array,
        *,
        parts: Parts | None = None,
        **_: Any,
    ) -> Any:
        """The weights and moments after step number `done`, counted from zero.

        `parts` is the model that has these weights, which tells which of them are matrices.
        """
        gradient = _clipped(gradient)
        rate = self.rate(done)
        adam: Any = optax.scale_by_adam(_B1, self.b2)
        direction, moments = adam.update(gradient, moments)
        direction = self._direction(direction, moments.mu, gradient, parts or Parts(weights))
        weights = jax.tree.map(lambda w, d: w - rate.astype(w.dtype) * d, weights, direction)
        return weights, moments

    def _direction(self, adam: Any, momentum: Any, gradient: Any, parts: Parts) -> Any:
        """What the rate multiplies, given Adam's direction."""
        return adam


@pytree
@dataclass(frozen=True)
class Muon(Adam):
    """Adam, except that a weight matrix moves equally far along each direction of its momentum.

        W ← W − rate · 0.4 √max(A, B) · orthogonalised(β m + (1 − β) g)

    W is an A × B matrix, g its gradient, and m Adam's first moment. This is the method of Jordan et
    al. (2024), scaled as in Liu et al. (2025) to share Adam's rate. It keeps Adam's moments, so a
    checkpoint looks the same.

    A matrix with fewer rows or columns than `narrowest` reads the data or writes the prediction,
    and Adam suits it.
    """

    narrowest: int = field(default=16, metadata=STATIC)

    def _direction(self, adam: Any, momentum: Any, gradient: Any, parts: Parts) -> Any:
        if parts.packing is not None:
            unpacked = map(parts.packing.unpack, (adam, momentum, gradient))
            return pack(self._direction(*unpacked, parts=parts.unpacked()))
        directions, structure = jax.tree.flatten(adam)
        momenta = jax.tree.leaves(momentum)
        gradients = jax.tree.leaves(gradient)
        kernels = {
            index: layout
            for index, layout in enumerate(layouts(adam, parts.joined()))
            if layout is not None and min(layout.sides(directions[index])) >= self.narrowest
        }
        nesterov = [
            layout.to_matrices(_B1 * momenta[index] + (1 - _B1) * gradients[index])
            for index, layout in kernels.items()
        ]
        for index, matrices in zip(kernels, orthogonalised(nesterov), strict=True):
            scale = _RMS * max(matrices.shape[-2:]) ** 0.5
            directions[index] = kernels[index].to_kernel(scale * matrices, like=directions[index])
        return jax.tree.unflatten(structure, directions)


def _clipped(gradient: Any) -> Any:
    """To norm one. XLA takes twice as long over the sums of `optax.clip_by_global_norm`."""

    def sum_of_squares(leaf: Array) -> Array:
        # A product is faster, but each is compiled anew, while sums of one shape share their code.
        return jnp.vdot(leaf, leaf) if leaf.size > 1024 else jnp.sum(leaf.conj() * leaf)

    squared_norm = sum(map(sum_of_squares, jax.tree.leaves(gradient))).real
    factor = jax.lax.rsqrt(jnp.maximum(squared_norm, 1))
    return jax.tree.map(lambda leaf: leaf * factor.astype(leaf.dtype), gradient)


@pytree
@dataclass(frozen=True)
class Optax:
    """An optimiser used as optax means it: its updates, learning rate included, are added."""

    optimiser: optax.GradientTransformation = field(metadata=STATIC)

    def __post_init__(self) -> None:
        if not (hasattr(self.optimiser, "init") and hasattr(self.optimiser, "update")):
            raise InputError("optimiser should be one of optax's, such as optax.adam(1e-3)")

    def init(self, weights: Any) -> Any:
        return self.optimiser.init(weights)

    def step(
        self,
        weights: Any,
        moments: Any,
        gradient: Any,
        done: Array,
        *,
        value: Array,
        value_fn: Callable[[Any], Array],
        **_: Any,
    ) -> Any:
        # A line search, as in L-BFGS, needs the loss itself.
        update = optax.with_extra_args_support(self.optimiser).update
        updates, moments = update(
            gradient, moments, weights, value=value, grad=gradient, value_fn=value_fn
        )
        return optax.apply_updates(weights, updates), moments


Optimiser = Adam | Optax
