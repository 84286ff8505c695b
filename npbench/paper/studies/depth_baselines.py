"""What classical methods, which know the kernel and the noise, make of the GP mean."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd

from npbench.gp import Floats
from npbench.paper.common.numerics.baselines import conjugate_gradients, polynomial_fits
from npbench.paper.studies import shortcuts
from npbench.paper.studies.held_out import HeldOut

DEEPEST = 32
RANK = 12
NEIGHBOURS = 6
SHORTCUTS = ("low_rank", "neighbours")
"""They have no depth, and get the same error at each."""


def baselines(tasks: HeldOut) -> pd.DataFrame:
    """A depth counts the products with the kernel, of which the last is that with k(x_t, X)."""
    descent = conjugate_gradients(tasks.gram, tasks.yc)
    solutions = [0 * tasks.yc, *islice(descent, DEEPEST - 1)]
    low_rank = shortcuts.low_rank(tasks.gram, tasks.cross, tasks.yc, [RANK])[0]
    neighbours = shortcuts.neighbours(tasks.gram, tasks.cross, tasks.yc, [NEIGHBOURS])[0]
    polynomials = best_polynomials(tasks, range(DEEPEST))
    rows = []
    for depth, solution in enumerate(solutions, start=1):
        means = {
            "floor": polynomials[depth - 1],
            "conjugate_gradients": tasks.cross @ solution,
            "low_rank": np.asarray(low_rank),
            "neighbours": np.asarray(neighbours),
        }
        for series, mean in means.items():
            rows.append({"series": series, "depth": depth} | tasks.errors(mean))
    return pd.DataFrame(rows)


def best_polynomials(tasks: HeldOut, degrees: Sequence[int]) -> list[Floats]:
    """The means of least `error` among the polynomials in K."""
    unit = np.sqrt(tasks.noiseless_variance)
    return polynomial_fits(tasks.gram, tasks.cross, tasks.yc, tasks.mean, degrees, unit)
