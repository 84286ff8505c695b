"""The Nadaraya–Watson kernel smoother."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from npbench.theory.kernels import Inputs, Kernel


def kernel_smoother(kernel: Kernel, xc: Inputs, yc: Inputs, xt: Inputs) -> Float[Array, "... m dy"]:
    """Σ k(x_t, xᵢ) yᵢ / Σ k(x_t, xᵢ)."""
    weights = kernel(xt, xc)
    return weights @ jnp.asarray(yc) / weights.sum(axis=-1, keepdims=True)
