"""Estimates of the GP mean that solve no full system. The arrays may be JAX's or NumPy's.

Each takes K + σ²I, k(X_T, X_C) and the labels, and gives an estimate for each of the `sizes`.
"""

from collections.abc import Sequence
from typing import Any


def low_rank(gram: Any, cross: Any, y: Any, sizes: Sequence[int]) -> list[Any]:
    """The exact solve within so many of the top eigenvectors."""
    values, vectors = gram.__array_namespace__().linalg.eigh(gram)
    coefficients = vectors.mT @ y / values[..., None]
    features = cross @ vectors
    return [features[..., -rank:] @ coefficients[..., -rank:, :] for rank in sizes]


def neighbours(gram: Any, cross: Any, y: Any, sizes: Sequence[int]) -> list[Any]:
    """The GP on so many of the points that covary most with each target."""
    xp = gram.__array_namespace__()
    nearest_first = xp.argsort(-cross, axis=-1)
    task = xp.arange(len(gram))[:, None, None]
    means = []
    for size in sizes:
        near = nearest_first[..., :size]
        local_gram = gram[task[..., None], near[..., :, None], near[..., None, :]]
        solution = xp.linalg.solve(local_gram, y[task, near])
        means.append((xp.take_along_axis(cross, near, axis=-1)[..., None] * solution).sum(axis=-2))
    return means
