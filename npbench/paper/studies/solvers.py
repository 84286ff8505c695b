"""Iterations for A⁻¹y. Each yields its estimates without end, the first from no product.

The eigenvalues of A lie between `least` and `largest`. `rounded` follows every operation whose
result a network would store, so that it can stand for a lower precision.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from npbench.gp import Floats

Rounding = Callable[[Floats], Floats]

HEADROOM = 1.05
"""A bound on an eigenvalue that would be at most one, but for rounding."""
_NEARLY_ONE = 0.9
"""Once the least eigenvalue of AX is this large, the headroom would only slow the iteration."""


class EigenvalueRange(NamedTuple):
    """Each field has the shape (..., 1, 1)."""

    least: Floats
    largest: Floats


def eigenvalue_range(a: Floats) -> EigenvalueRange:
    """For each matrix, which need not be symmetric but has real eigenvalues."""
    values = np.linalg.eigvals(a).real[..., None]
    return EigenvalueRange(values.min(axis=-2, keepdims=True), values.max(axis=-2, keepdims=True))


def first(steps: int, iterates: Iterator[Floats]) -> list[Floats]:
    return list(islice(iterates, steps))


def richardson(a: Floats, y: Floats, least: Any, largest: Any) -> Iterator[Floats]:
    """z ← z + α(y − Az), with the best constant step α."""
    alpha = 2 / (largest + least)
    z = alpha * y
    while True:
        yield z
        z = z + alpha * (y - a @ z)


def chebyshev(
    a: Floats, y: Floats, least: Any, largest: Any, rounded: Rounding = np.asarray
) -> Iterator[Floats]:
    """Richardson's step, extrapolated from the estimate before: z ← z₋ + ω(z + α(y − Az) − z₋).

    The weights follow ω ← 1/(1 − ρ²ω/4), where ρ is the rate of Richardson's iteration.
    """
    alpha = 2 / (largest + least)
    rho = (largest - least) / (largest + least)
    omega = 2.0
    previous = 0 * y
    z = rounded(alpha * y)
    while True:
        yield z
        omega = 1 / (1 - rho**2 * omega / 4)
        stepped = z + alpha * (y - rounded(a @ z))
        previous, z = z, rounded(previous + omega * (stepped - previous))


def newton_schulz(
    a: Floats,
    y: Floats,
    least: Any,
    largest: Any,
    rounded: Rounding = np.asarray,
    accelerated: bool = False,
) -> Iterator[Floats]:
    """Xy, where X ← cX(2I − cAX) tends to A⁻¹.

    c is 1, unless it is `accelerated` after Pan and Schreiber (1991), as in `squaring-np`.
    """
    identity = np.eye(a.shape[-1])
    alpha = 2 / (largest + least)
    x = alpha * identity
    least_of_ax = alpha * least
    c = 1.0
    while True:
        yield rounded(x @ y)
        x = rounded(x @ rounded(2 * c * identity - c**2 * rounded(a @ x)))
        least_of_ax = c * least_of_ax * (2 - c * least_of_ax)
        accelerate = accelerated and least_of_ax < _NEARLY_ONE
        c = 2 / (least_of_ax + HEADROOM) if accelerate else 1.0
