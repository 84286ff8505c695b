"""Spectra of covariances and kernels: what is lost when only k directions are kept."""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from npbench.theory.polynomials import Floats


def spectrum(matrix: ArrayLike) -> Floats:
    """The eigenvalues of a symmetric matrix, or of each in a batch, largest first."""
    return np.linalg.eigvalsh(np.asarray(matrix, float))[..., ::-1]


def principal_axes(covariance: ArrayLike) -> tuple[Floats, Floats]:
    """The variances, largest first and none below zero, and their directions as columns."""
    variances, directions = np.linalg.eigh(np.asarray(covariance, float))
    return np.maximum(variances[..., ::-1], 0), directions[..., ::-1]


def tails(eigenvalues: ArrayLike) -> Floats:
    """Σ_{j>k} λ_j for k = 0, …, n, given λ_1 ≥ … ≥ λ_n.

    This is the least variance that k directions miss. The tails of λ² are the least squared
    Frobenius errors of a matrix of rank k (Eckart and Young, 1936).
    """
    values = np.asarray(eigenvalues, float)
    # Summed from the small end: the total minus the head would cancel.
    sums = np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]
    return np.concatenate([sums, np.zeros((*values.shape[:-1], 1))], axis=-1)


def relative_tails(eigenvalues: ArrayLike) -> Floats:
    """`tails` as shares of the total: from 1 at k = 0 down to 0 at k = n."""
    sums = tails(eigenvalues)
    return sums / sums[..., :1]


def dimension_for(eigenvalues: ArrayLike, share: float) -> int:
    """The least k that misses at most this share of the total."""
    return int(np.argmax(relative_tails(eigenvalues) <= share))


def numerical_rank(eigenvalues: ArrayLike, threshold: float | None = None) -> Any:
    """How many eigenvalues exceed `threshold` times the largest; by default, n roundings."""
    sizes = np.abs(np.asarray(eigenvalues, float))
    threshold = sizes.shape[-1] * np.finfo(float).eps if threshold is None else threshold
    return (sizes > threshold * sizes.max(axis=-1, keepdims=True)).sum(axis=-1)


def decay_exponent(values: ArrayLike, first: int, last: int) -> float:
    """The slope of log value_j against log j over first ≤ j ≤ last, counting from 1."""
    j = np.arange(first, last + 1)
    return float(np.polyfit(np.log(j), np.log(np.asarray(values, float)[j - 1]), 1)[0])


class Quadrature(NamedTuple):
    """Nodes (n, d) and weights (n,) that stand for a distribution of inputs."""

    nodes: Floats
    weights: Floats


def unit_cube(points: int, dim: int = 1) -> Quadrature:
    """The Gauss–Legendre rule with `points` nodes along each axis of [0, 1]^dim."""
    nodes, weights = np.polynomial.legendre.leggauss(points)
    cells = np.array(list(product(range(points), repeat=dim)))
    return Quadrature((nodes[cells] + 1) / 2, (weights[cells] / 2).prod(axis=-1))


def mercer_eigenvalues(kernel: Callable[[Any], Any], rule: Quadrature) -> Floats:
    """The eigenvalues of f ↦ ∫ k(·, x) f(x) dx, by Nyström's method.

    Trust those well above 1e-16 λ_1 and, for a rough kernel, only about the first tenth.
    """
    roots = np.sqrt(rule.weights)
    return spectrum(roots[:, None] * np.asarray(kernel(rule.nodes)) * roots)
