"""What classical methods, which know the kernel and the noise, make of the GP mean."""

from itertools import islice

import numpy as np
import pandas as pd

from npbench.gp import Floats
from npbench.paper.common.numerics.baselines import polynomial_fit
from npbench.paper.studies import shortcuts, solvers
from npbench.paper.studies.held_out import HeldOut

DEEPEST = 32
RANK = 12
NEIGHBOURS = 6
SHORTCUTS = ("low_rank", "neighbours")
"""They have no depth, and get the same error at each."""


def baselines(tasks: HeldOut) -> pd.DataFrame:
    """A depth counts the products with the kernel, of which the last is that with k(x_t, X)."""
    descent = solvers.conjugate_gradients(tasks.gram, tasks.yc)
    solutions = [0 * tasks.yc, *islice(descent, DEEPEST - 1)]
    low_rank = shortcuts.low_rank(tasks.gram, tasks.cross, tasks.yc, [RANK])[0]
    neighbours = shortcuts.neighbours(tasks.gram, tasks.cross, tasks.yc, [NEIGHBOURS])[0]
    rows = []
    for depth, solution in enumerate(solutions, start=1):
        means = {
            "floor": best_polynomial(tasks, depth - 1),
            "conjugate_gradients": tasks.cross @ solution,
            "low_rank": np.asarray(low_rank),
            "neighbours": np.asarray(neighbours),
        }
        for series, mean in means.items():
            rows.append({"series": series, "depth": depth} | tasks.errors(mean))
    return pd.DataFrame(rows)


def best_polynomial(tasks: HeldOut, degree: int) -> Floats:
    """The means of least `error` among the polynomials in K."""
    unit = np.sqrt(tasks.noiseless_variance)
    return polynomial_fit(tasks.gram, tasks.cross, tasks.yc, tasks.mean, degree, unit)
