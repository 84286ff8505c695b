"""Products and sums, arranged so that they and their gradients are fast. The values are as usual.

The gradient of a @ b with respect to b is aᵀg. XLA's CPU backend gives a product with a transposed
left factor to a kernel of half the speed, so a barrier here makes it write a transpose out first.
The rule is a forward-mode one, so both modes of differentiation work.
"""

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero
from jax.lax import optimization_barrier as barrier
from jaxtyping import Array

_NARROW = 16
"""Below this width the transpose costs more than it saves."""


def matmul(a: Array, b: Array) -> Array:
    """a @ b."""
    if min(b.shape[-2:]) < _NARROW:
        return a @ b
    if b.ndim == 2:
        return _matmul(jax.lax.collapse(a, 0, -1), b).reshape(*a.shape[:-1], b.shape[-1])
    return _matmul(a, b)


def tiled_like(vector: Array, x: Array) -> Array:
    """`vector` in the shape of x. Its gradient sums over the batch first, which vectorises."""
    if x.ndim > 2:
        vector = barrier(jnp.broadcast_to(vector, x.shape[1:]))
    return jnp.broadcast_to(vector, x.shape)


def row_mean(x: Array) -> Array:
    """The mean over the last axis, which is kept. A product is faster than XLA's windowed sum."""
    return x @ jnp.full((x.shape[-1], 1), 1 / x.shape[-1], x.dtype)


@jax.custom_jvp
def _matmul(a: Array, b: Array) -> Array:
    return a @ b


def _matmul_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    (a, b), (da, db) = primals, tangents
    terms = [] if isinstance(da, SymbolicZero) else [da @ b]
    if not isinstance(db, SymbolicZero):
        terms.append(_times_tangent(a, db))
    return a @ b, sum(terms[1:], terms[0])


def _times_tangent(a: Array, db: Array) -> Array:
    """a @ db, in a form whose transpose is (aᵀ)g for two matrices and ((gᵀ)a)ᵀ for stacks."""
    if db.ndim == 2:
        return jnp.einsum("kn,km->nm", barrier(a.mT), db)
    return barrier(jnp.einsum("...mk,...nk->...mn", barrier(db.mT), a)).mT


_matmul.defjvp(_matmul_jvp, symbolic_zeros=True)
