"""Tasks on small squares of real data, and the best linear prediction for them."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from npbench.gp import Floats
from npbench.tasks import Batch

TARGETS = 32
_FOR_COVARIANCE = 8192


class Patches:
    """A task's points are some cells of a square with this `side`, which lie `spacing` apart."""

    dim_x, dim_y = 2, 1
    side: int
    spacing: float
    slots: int

    def squares(self, key: PRNGKeyArray, count: int) -> Array:
        """The cells of `count` squares, a row for each."""
        raise NotImplementedError

    def context(self, key: PRNGKeyArray, count: int) -> tuple[Array, Array]:
        """For each task an order of the cells, and how many of the first are its context."""
        raise NotImplementedError

    def sample(self, key: PRNGKeyArray, batch: int) -> Batch:
        square_key, context_key = jax.random.split(key)
        order, known = self.context(context_key, batch)
        cells = jnp.concatenate([order[:, : self.slots], order[:, -TARGETS:]], axis=1)
        x = (jnp.stack(jnp.divmod(cells, self.side), axis=-1) - self.side // 2) * self.spacing
        y = jnp.take_along_axis(self.squares(square_key, batch), cells, axis=1)[..., None]
        mask, n = jnp.arange(self.slots)[None] < known[:, None], self.slots
        return Batch(x[:, :n], y[:, :n], x[:, n:], y[:, n:], mask)

    def shuffled(self, key: PRNGKeyArray, count: int, first: Any = False) -> Array:
        """The cells in a random order, with those that are marked `first` in front."""
        return jnp.argsort(jax.random.uniform(key, (count, self.side**2)) - first, axis=1)

    def linear(self, tasks: Batch, free_level: bool = False) -> tuple[Floats, Floats]:
        """The Gaussian with these squares' own mean and covariance, given each context."""
        squares = np.asarray(self.squares(jax.random.key(0), _FOR_COVARIANCE), float)
        mean, covariance = squares.mean(axis=0), np.cov(squares.T) + 100 * free_level
        cells = [
            (x / self.spacing + self.side // 2).round().astype(int) @ [self.side, 1]
            for x in tasks[:3:2]
        ]
        found = []
        for known, asked, y, real in zip(*cells, tasks.yc[..., 0], tasks.mask, strict=True):
            known, cross = known[real], covariance[np.ix_(known[real], asked)]
            weights = np.linalg.solve(covariance[np.ix_(known, known)], cross)
            variance = covariance[asked, asked] - (weights * cross).sum(axis=0)
            found.append((mean[asked] + (y[real] - mean[known]) @ weights, np.sqrt(variance)))
        means, stds = np.moveaxis(np.array(found), 1, 0)[..., None]
        return means, stds
