"""Drawing tasks from a Gaussian process."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.tree_util import register_dataclass
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from npbench.tasks.batch import Tasks
from npbench.tasks.designs import Design, place
from npbench.theory import gp
from npbench.theory.kernels import RBF, Kernel, OnCircle

Count = int | tuple[int, int]
"""A number of points, or the least and the most."""

_STATIC = {"static": True}


@register_dataclass
@dataclass(frozen=True)
class GPTasks:
    """y ~ N(0, K + (noise + jitter) · I) at inputs in [low, high]^dim_x. Nothing else is added.

    - `kernel_high`: each task draws its hyperparameters uniformly between `kernel`'s and these.
    - `kappa`: the noise is raised until each context's K + σ²I has this condition number.
    - `inputs` places the context; targets are uniform. `periodic` bends the kernel into a circle.
    - The tasks of a batch share their sizes, which add up to at most `most_points`.

    This is a pytree: other real numbers need no new compilation, while other sizes do.
    """

    kernel: Kernel = field(default_factory=RBF)
    noise: Any = 0.01
    jitter: Any = 0.0
    kappa: Any = None
    kernel_high: Kernel | None = None
    low: Any = -2.0
    high: Any = 2.0
    context: Count = field(default=16, metadata=_STATIC)
    targets: Count = field(default=16, metadata=_STATIC)
    most_points: int | None = field(default=None, metadata=_STATIC)
    inputs: Design = field(default="uniform", metadata=_STATIC)
    dim_x: int = field(default=1, metadata=_STATIC)
    dim_y: int = field(default=1, metadata=_STATIC)

    @partial(jax.jit, static_argnames="batch")
    def sample(self, key: Array, batch: int = 16) -> Tasks:
        """A batch of tasks, padded to the largest sizes."""
        size_key, key = jax.random.split(key)
        slots = bounds(self.context)[1], bounds(self.targets)[1]
        return self.draw(key, batch, self.sizes(size_key), slots)

    def sizes(self, key: Array) -> tuple[Array, Array]:
        """The numbers of context points and of targets in one batch."""
        context_key, target_key = jax.random.split(key)
        (least, most), (fewest, room) = bounds(self.context), bounds(self.targets)
        n = jax.random.randint(context_key, (), least, most + 1)
        if self.most_points is not None:
            room = jnp.minimum(room, self.most_points - n)
        return n, jax.random.randint(target_key, (), fewest, room + 1)

    def draw(
        self, key: Array, batch: int, sizes: tuple[ArrayLike, ArrayLike], slots: tuple[int, int]
    ) -> Tasks:
        """Tasks with these numbers of context points and targets, in these numbers of slots."""
        kernel_key, context_key, target_key, label_key = jax.random.split(key, 4)
        kernel = self._kernel(kernel_key, batch)
        context = place(self.inputs, context_key, (batch, slots[0], self.dim_x), sizes[0])
        targets = jax.random.uniform(target_key, (batch, slots[1], self.dim_x))
        x = self.low + (self.high - self.low) * jnp.concatenate([context, targets], axis=1)
        mask, target_mask = (
            jnp.broadcast_to(jnp.arange(room) < size, (batch, room))
            for size, room in zip(sizes, slots, strict=True)
        )
        xc, xt = jnp.split(x, slots[:1], axis=1)
        noise = self._noise(kernel, xc, mask)
        real = jnp.concatenate([mask, target_mask], axis=1)
        factor = jnp.linalg.cholesky(gp.gram(kernel, x, noise, real))
        y = factor @ jax.random.normal(label_key, (batch, sum(slots), self.dim_y))
        yc, yt = jnp.split(y, slots[:1], axis=1)
        return Tasks(xc, yc, xt, yt, mask, target_mask, kernel, noise)

    def _kernel(self, key: Array, batch: int) -> Kernel:
        kernel = self.kernel
        if self.kernel_high is not None:
            shares = iter(jax.random.uniform(key, (len(jax.tree.leaves(kernel)), batch)))
            kernel = jax.tree.map(lambda a, b: a + (b - a) * next(shares), kernel, self.kernel_high)
        return OnCircle(kernel, self.high - self.low) if self.inputs == "periodic" else kernel

    def _noise(self, kernel: Kernel, xc: Array, mask: Array) -> Float[Array, " batch"]:
        least = jnp.full(len(xc), self.noise + self.jitter, xc.dtype)
        if self.kappa is None or not xc.shape[1]:
            return least
        # A diagonal entry lies within the spectrum, so padding with it leaves κ as it is.
        unit = kernel.diagonal(xc)[:, :1, None]
        padded = jnp.where(
            mask[..., None], gp.gram(kernel, xc, 0.0, mask), unit * jnp.eye(xc.shape[1])[None]
        )
        return jnp.maximum(gp.noise_for_condition_number(padded, self.kappa), least)


def bounds(count: Count) -> tuple[int, int]:
    """The least and the most."""
    return count if isinstance(count, tuple) else (count, count)
