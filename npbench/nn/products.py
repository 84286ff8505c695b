"""Products and sums, arranged so that they and their gradients are fast. The values are as usual.

On a CPU, XLA has fast kernels for products of two matrices, and slow ones for sums over rows.
"""

import math
from collections.abc import Iterable, Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array

from npbench._jax.product import transposed


def project(x: Array, matrix: Array) -> Array:
    """x @ matrix, with the leading axes of x as the rows of one product."""
    if matrix.ndim > 2:
        return x @ matrix
    inputs, outputs = matrix.shape
    if inputs >= 2 * outputs > 2:
        # The gradient xᵀG is then taken as (Gᵀx)ᵀ, and XLA has the narrower side to turn over.
        matrix = transposed(matrix).mT
    return (jax.lax.collapse(x, 0, -1) @ matrix).reshape(*x.shape[:-1], outputs)


def tiled_like(vector: Array, x: Array) -> Array:
    """`vector` in the shape of x, as a product with ones, so that its gradient is a product too."""
    if vector.ndim > 1:
        return jnp.broadcast_to(vector, x.shape)
    return _repeated(vector[None], math.prod(x.shape[:-1])).reshape(*x.shape[:-1], len(vector))


def for_each_task(terms: Sequence[Array]) -> list[Array]:
    """The terms of a sum, with any that all the tasks share repeated, again as a product."""
    shape = jnp.broadcast_shapes(*(term.shape for term in terms))

    def is_shared(term: Array) -> bool:
        return term.ndim == len(shape) > 2 and len(term) < shape[0]

    return [_repeated(term, shape[0]) if is_shared(term) else term for term in terms]


def _repeated(single: Array, count: int) -> Array:
    """Along the first axis, whose length is one."""
    # Without the barrier, XLA would turn the gradient back into a sum.
    ones = jax.lax.optimization_barrier(jnp.ones((count, 1), single.dtype))
    return (ones @ single.reshape(1, single.size)).reshape(count, *single.shape[1:])


def add_up(terms: Iterable[Array]) -> Array:
    """The sum of at least one term. Python's `sum` would first add a zero."""
    first, *others = terms
    return sum(others, first)


def row_mean(x: Array) -> Array:
    """The mean over the last axis, which is kept."""
    return x @ jnp.full((x.shape[-1], 1), 1 / x.shape[-1], x.dtype)
