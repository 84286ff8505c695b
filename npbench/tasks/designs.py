"""Where the context points lie in the unit cube."""

from typing import Literal

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float

Design = Literal["uniform", "grid", "jittered", "periodic"]


def place(
    design: Design, key: Array, shape: tuple[int, int, int], count: ArrayLike
) -> Float[Array, "batch slots dx"]:
    """Inputs whose first `count` slots follow the design, and whose others are uniform.

    `grid` has nodes at both ends of each axis, `periodic` leaves out the far end, and `jittered`
    has one point anywhere in each cell. They use the first nodes of the least grid with enough.
    """
    draws = jax.random.uniform(key, shape)
    if design == "uniform":
        return draws
    _, slots, dim_x = shape
    side = 1 + (jnp.arange(1, slots + 1, dtype=float) ** dim_x < count).sum()
    digits = [jnp.arange(slots) // side**axis % side for axis in reversed(range(dim_x))]
    index = jnp.broadcast_to(jnp.stack(digits, axis=-1), shape).astype(draws.dtype)
    side = side.astype(draws.dtype)
    if design == "grid":
        nodes = jnp.where(side > 1, index / jnp.maximum(side - 1, 1), 0.5)
    else:
        nodes = (index + draws if design == "jittered" else index) / side
    return jnp.where(jnp.arange(slots)[None, :, None] < count, nodes, draws)
