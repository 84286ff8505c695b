"""Two readings of a network's layers, which are told nothing of how it was trained.

One holds its errors against those of the candidate methods. The other takes its Jacobian in the
labels into K's eigenbasis.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.polynomial.chebyshev import chebvander

from npbench.gp import Floats
from npbench.paper.common.ladder import Ladder
from npbench.paper.studies.candidates import FAMILIES, SIZES, System
from npbench.paper.studies.held_out import HeldOut
from npbench.training import cast

MOST_DEGREE = 40
_LEFT_OVER = 0.02
"""Of a layer's squared error, what a polynomial may leave beyond what any function does."""
_JACOBIAN_TASKS = 64


class Match(NamedTuple):
    """For each layer: the `sizes` of a family that suit it best, and the `cosines` with them."""

    sizes: list[int]
    cosines: Floats


class Filter(NamedTuple):
    """How much of a layer's squared error is a function of the eigenvalue, and of what `degree`."""

    share: float
    degree: int


def residuals(tasks: HeldOut, means: Floats) -> Floats:
    """The errors in GP deviations, as (estimates, halves of the tasks, targets)."""
    errors = (means - tasks.mean) / np.sqrt(tasks.noiseless_variance)
    return errors.reshape(len(means), 2, -1)


def candidate_residuals(tasks: HeldOut) -> dict[str, Floats]:
    system = System(tasks.xc, tasks.xt, tasks.gram, tasks.cross, tasks.yc, tasks.noise.flat[0])
    return {
        name: residuals(tasks, np.stack(family(system, SIZES))) for name, family in FAMILIES.items()
    }


def cosines(one: Floats, other: Floats) -> Floats:
    sizes = np.linalg.norm(one, axis=-1) * np.linalg.norm(other, axis=-1)
    return (one * other).sum(axis=-1) / (sizes + 1e-300)


def match(layers: Floats, family: Floats) -> Match:
    """The first half of the tasks chooses each layer's size, and the second gives the cosine."""
    choosing, testing = np.moveaxis(cosines(layers[:, None], family[None]), -1, 0)
    best = choosing.argmax(axis=1)
    return Match([SIZES[index] for index in best], testing[np.arange(len(best)), best])


def filters(ladder: Ladder, tasks: HeldOut, depth: int) -> list[Filter]:
    """Of the first layers. The targets are the context's own inputs, so the Jacobian is square."""
    some = slice(_JACOBIAN_TASKS)
    jacobians = _jacobians(ladder, *cast((tasks.xc[some], tasks.yc[some]), np.float32), depth)
    return [
        as_filter(jacobian, tasks.gram[some], tasks.noise[some, 0])
        for jacobian in np.asarray(jacobians, float)
    ]


def as_filter(jacobians: Floats, gram: Floats, noise: Floats) -> Filter:
    """The GP's own Jacobian is λ/(λ + σ²) along each eigenvector of K.

    A column weighs by the labels' deviation along its eigenvector, so squares add up to the error.
    """
    values, vectors = np.linalg.eigh(gram)
    deviations = np.sqrt(values)
    rotated = vectors.mT @ jacobians @ vectors * deviations[:, None, :]
    diagonal = np.diagonal(rotated, axis1=1, axis2=2).ravel()
    exact = ((1 - noise / values) * deviations).ravel()
    off_diagonal = np.sum(rotated**2) - np.sum(diagonal**2)
    error = off_diagonal + np.sum((diagonal - exact) ** 2)

    def unexplained(basis: Floats) -> float:
        fitted = basis @ np.linalg.lstsq(basis, diagonal)[0]
        return float((off_diagonal + np.sum((diagonal - fitted) ** 2)) / error)

    def in_units_of(largest: Floats) -> Filter:
        places = 2 * (values / largest).ravel() - 1
        polynomials = chebvander(places, MOST_DEGREE) * deviations.reshape(-1, 1)
        least = unexplained(np.column_stack([polynomials, exact]))
        enough = (
            degree
            for degree in range(MOST_DEGREE)
            if unexplained(polynomials[:, : degree + 1]) <= least + _LEFT_OVER
        )
        return Filter(1 - least, next(enough, MOST_DEGREE))

    # A method may use the eigenvalue itself, or its share of the task's largest.
    return max(in_units_of(values.max()), in_units_of(values[:, -1:]))


@partial(jax.jit, static_argnames="depth")
def _jacobians(ladder: Ladder, x: Array, y: Array, depth: int) -> Array:
    """As (layers, tasks, n, n). The tasks are apart, so one derivative serves a label of each."""

    def along(label: Array) -> Array:
        direction = jnp.broadcast_to(label[None, :, None], y.shape)
        return jax.jvp(lambda y: ladder.means(x, y, x, depth), (y,), (direction,))[1][..., 0]

    return jnp.moveaxis(jax.lax.map(along, jnp.eye(y.shape[1], dtype=y.dtype)), 0, -1)
