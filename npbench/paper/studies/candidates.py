"""The methods that a trained network might run, and networks that are trained to imitate them.

A family of methods gives an estimate of the GP mean for each size: a number of steps, a rank, or a
number of neighbours. The arrays may be JAX's or NumPy's.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array

from npbench import gp
from npbench.paper.common.ladder import LENGTHSCALE, Ladder
from npbench.paper.common.numerics.baselines import conjugate_gradients
from npbench.paper.studies import shortcuts, solvers
from npbench.tasks import Batch

SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24)
"""Those that the probe tries."""
_LARGEST = 0.6
"""Nearly every K has its eigenvalues below this, for each point of the context."""
_LANDMARKS = 256
_FEATURES = 70


class System(NamedTuple):
    """`gram` is K + σ²I, `cross` is k(X_T, X_C), and the `noise` σ² is that of every task."""

    xc: Any
    xt: Any
    gram: Any
    cross: Any
    y: Any
    noise: Any

    @property
    def largest(self) -> float:
        return _LARGEST * self.gram.shape[-1] + self.noise


Family = Callable[[System, Sequence[int]], list[Any]]


def _richardson(system: System, steps: Sequence[int]) -> list[Any]:
    iterates = solvers.richardson(system.gram, system.y, system.noise, system.largest)
    return _after(steps, iterates, system.cross)


def _scaled_richardson(system: System, steps: Sequence[int]) -> list[Any]:
    """With each row divided by its sum, as a softmax does. The eigenvalues then end at one."""
    sums = system.gram.sum(axis=-1, keepdims=True)
    return _after(
        steps, solvers.richardson(system.gram / sums, system.y / sums, 1, 1), system.cross
    )


def _chebyshev(system: System, steps: Sequence[int]) -> list[Any]:
    iterates = solvers.chebyshev(system.gram, system.y, system.noise, system.largest, lambda z: z)
    return _after(steps, iterates, system.cross)


def _conjugate_gradients(system: System, steps: Sequence[int]) -> list[Any]:
    return _after(steps, conjugate_gradients(system.gram, system.y), system.cross)


def _preconditioned(system: System, steps: Sequence[int]) -> list[Any]:
    """Conjugate gradients on the weights of fixed features: the kernel's eigenfunctions.

    They are scaled so that the normal equations of the average context have the identity matrix.
    """
    landmarks, directions, variances = _eigenfunctions(system.xc.shape[-1])
    precisions = system.gram.shape[-1] * variances + system.noise

    def features(x: Any) -> Any:
        return _rbf(x, landmarks.astype(x.dtype)) @ (directions / precisions**0.5).astype(x.dtype)

    context = features(system.xc)
    prior = (system.noise / precisions * np.eye(_FEATURES)).astype(context.dtype)
    iterates = conjugate_gradients(context.mT @ context + prior, context.mT @ system.y)
    return _after(steps, iterates, features(system.xt))


FAMILIES: dict[str, Family] = {
    "richardson": _richardson,
    "scaled_richardson": _scaled_richardson,
    "chebyshev": _chebyshev,
    "conjugate_gradients": _conjugate_gradients,
    "preconditioned": _preconditioned,
    "low_rank": lambda system, ranks: shortcuts.low_rank(*system[2:5], ranks),
    "neighbours": lambda system, counts: shortcuts.neighbours(*system[2:5], counts),
}


class Solver(NamedTuple):
    """A member of a `family` for each layer, counted from one."""

    family: str
    size: Callable[[int], int]


SOLVERS = {
    "richardson": Solver("richardson", lambda layer: layer),
    "scaled_richardson": Solver("scaled_richardson", lambda layer: layer),
    "chebyshev": Solver("chebyshev", lambda layer: layer),
    # Accelerated Newton–Schulz makes Chebyshev's polynomials of twice the degree with each step.
    "squaring": Solver("chebyshev", lambda layer: 2 ** (layer - 1)),
    "conjugate_gradients": Solver("conjugate_gradients", lambda layer: layer),
    "preconditioned": Solver("preconditioned", lambda layer: layer),
    "low_rank": Solver("low_rank", lambda layer: 4 * layer),
    "neighbours": Solver("neighbours", lambda layer: 2 * layer),
}
SolverName: Any = Literal[*SOLVERS]  # pyright: ignore[reportInvalidTypeForm]


class Imitator(Ladder):
    """A standard TNP whose layers are trained to give the estimates of a `solver`."""

    def __init__(self, dim_x: int, *, solver: str, layers: int, rngs: nnx.Rngs) -> None:
        super().__init__(dim_x, layers=layers, rngs=rngs)
        self.solver = solver

    def wanted(self, tasks: Batch, gp_mean: Array) -> Array:
        kernel, noise = tasks.truth
        gram = gp.gram(kernel, tasks.xc, noise)
        system = System(tasks.xc, tasks.xt, gram, kernel(tasks.xt, tasks.xc), tasks.yc, noise[0])
        family, size = SOLVERS[self.solver]
        sizes = [size(layer) for layer in range(1, self.depth + 1)]
        return jnp.stack(FAMILIES[family](system, sizes))


def _after(steps: Sequence[int], iterates: Iterator[Any], read_out: Any) -> list[Any]:
    solutions = list(islice(iterates, max(steps)))
    return [read_out @ solutions[step - 1] for step in steps]


@cache
def _eigenfunctions(dim_x: int) -> tuple[gp.Floats, gp.Floats, gp.Floats]:
    """By Nyström's method: landmarks Z, the map from k(x, Z) to features, and their variances."""
    landmarks = np.random.default_rng(0).uniform(-2, 2, (_LANDMARKS, dim_x))
    values, vectors = np.linalg.eigh(_rbf(landmarks, landmarks))
    values = values[-_FEATURES:]
    return landmarks, vectors[:, -_FEATURES:] / values**0.5, values / _LANDMARKS


def _rbf(x: Any, landmarks: gp.Floats) -> Any:
    squares = ((x[..., None, :] - landmarks) ** 2).sum(axis=-1)
    return x.__array_namespace__().exp(-squares / (2 * LENGTHSCALE**2))
