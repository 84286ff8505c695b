"""A product of stacks of matrices whose gradient never reads the largest of them sideways.

On a CPU, XLA takes two or three times as long when it has to, and JAX's own gradient of a product
gives it no choice. `jax.custom_vjp` would rule out forward derivatives, so this is a primitive.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array

_product = Primitive("product")
_FEW_TERMS = 8
_FEW_ENTRIES = 128


def product(a: Array, b: Array) -> Array:
    """a @ b, where `a` is small beside `b` or beside the result."""
    stack = jnp.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    dtype = jnp.result_type(a, b)
    a = jnp.broadcast_to(a.astype(dtype), (*stack, *a.shape[-2:]))
    b = jnp.broadcast_to(b.astype(dtype), (*stack, *b.shape[-2:]))
    return _product.bind(a, b, precision=jax.config.values["jax_default_matmul_precision"])


def transposed(x: Array) -> Array:
    """x.mT, as a copy. XLA would fold it into the next product, and take a slower kernel."""
    return jax.lax.optimization_barrier(x.mT)


def _transpose(gradient: Any, a: Any, b: Any, **precision: Any) -> tuple[Any, Any]:
    """The gradient of whichever operand is undefined: AᵀG for B, and GBᵀ for A."""
    gradient = ad.instantiate_zeros(gradient)
    if ad.is_undefined_primal(b):
        return None, jnp.matmul(transposed(a), gradient, **precision)
    if b.size > gradient.size:  # As (BGᵀ)ᵀ, which reads the large B as it lies.
        flipped = jnp.matmul(b, transposed(gradient), **precision)
        return jax.lax.optimization_barrier(flipped).mT, None
    return jnp.matmul(gradient, transposed(b), **precision), None


def _batch(operands: Any, axes: Any, **precision: Any) -> tuple[Array, int]:
    """Under `vmap`, the mapped axis becomes the first axis of the stack."""
    pairs = list(zip(operands, axes, strict=True))
    size = next(x.shape[axis] for x, axis in pairs if axis is not None)
    a, b = (batching.bdim_at_front(x, axis, size) for x, axis in pairs)
    return _product.bind(a, b, **precision), 0


def _on_a_cpu(a: Array, b: Array, **precision: Any) -> Array:
    """Tiny matrices as a sum of outer products, which is one loop and not a call for each."""
    rows, terms = a.shape[-2:]
    is_tiny = 1 < terms <= _FEW_TERMS and rows * b.shape[-1] <= _FEW_ENTRIES
    if not is_tiny:
        return jnp.matmul(a, b, **precision)
    first, *others = (a[..., :, term, None] * b[..., term, None, :] for term in range(terms))
    return sum(others, first)


_product.def_impl(jnp.matmul)
_product.def_abstract_eval(lambda a, b, **_: a.update(shape=(*a.shape[:-1], b.shape[-1])))
mlir.register_lowering(_product, mlir.lower_fun(jnp.matmul, multiple_results=False))
mlir.register_lowering(_product, mlir.lower_fun(_on_a_cpu, multiple_results=False), "cpu")
ad.defjvp(
    _product,
    lambda da, a, b, **precision: _product.bind(da, b, **precision),
    lambda db, a, b, **precision: _product.bind(a, db, **precision),
)
ad.primitive_transposes[_product] = _transpose
batching.primitive_batchers[_product] = _batch
