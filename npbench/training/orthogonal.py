"""Muon's orthogonalisation of weight matrices, by Newton–Schulz iteration."""

import math
from collections import defaultdict
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array

_ROWS, _COLUMNS = 16, 64
"""Matrices are stacked if their sides round up to the same multiples of these."""


def orthogonalised(arrays: Sequence[Array]) -> list[Array]:
    """The same singular vectors, with all but tiny singular values between 0.65 and 1.25.

    Each array is a matrix, or a stack of them. Those of like size are iterated as one stack, since
    a small product takes longer to compile and to start than to compute.
    """
    wide = [array.mT if _is_tall(array) else array for array in arrays]  # XXᵀ is then smaller.
    groups = defaultdict(list)
    for index, array in enumerate(wide):
        rows, columns = array.shape[-2:]
        groups[array.dtype, math.ceil(rows / _ROWS), math.ceil(columns / _COLUMNS)].append(index)

    results: dict[int, Array] = {}
    for indices in groups.values():
        together = _as_one_stack([wide[index] for index in indices])
        results.update(zip(indices, together, strict=True))
    return [
        results[index].mT if _is_tall(array) else results[index]
        for index, array in enumerate(arrays)
    ]


def _is_tall(array: Array) -> bool:
    rows, columns = array.shape[-2:]
    return rows > columns


def _as_one_stack(arrays: Sequence[Array]) -> list[Array]:
    """Rows and columns of zeros bring them to one size, and stay zero throughout."""
    rows = max(array.shape[-2] for array in arrays)
    columns = max(array.shape[-1] for array in arrays)
    stacks = [array.reshape(-1, *array.shape[-2:]) for array in arrays]
    padded = [
        jnp.pad(stack, [(0, 0), (0, rows - stack.shape[1]), (0, columns - stack.shape[2])])
        for stack in stacks
    ]
    parts = jax.lax.split(_newton_schulz(jnp.concatenate(padded)), [len(each) for each in stacks])
    return [
        part[:, : array.shape[-2], : array.shape[-1]].reshape(array.shape)
        for part, array in zip(parts, arrays, strict=True)
    ]


def _newton_schulz(matrices: Array) -> Array:
    """Five steps, each of which maps a singular value s ≤ 1 to 3.4445 s − 4.775 s³ + 2.0315 s⁵."""

    def step(_: Array, x: Array) -> Array:
        gram = x @ x.mT.conj()
        return 3.4445 * x + (2.0315 * (gram @ gram) - 4.775 * gram) @ x

    norm = jnp.linalg.norm(matrices, axis=(-2, -1), keepdims=True)
    return jax.lax.fori_loop(0, 5, step, matrices / (norm + 1e-12))
