"""Theorem 12: the GP mean couples context points, and an ANP's weights cannot."""

from functools import partial
from typing import Annotated

import jax.numpy as jnp
import numpy as np
import pandas as pd
from annotated_types import Interval
from jax.tree_util import Partial
from jaxtyping import Array, Float, PRNGKeyArray

from npbench.config.params import Parameters, Seeds, Steps
from npbench.figures import Figure
from npbench.gp import Floats, Kernel, KernelName, make_kernel, posterior_mean, posterior_weights
from npbench.models import ANP
from npbench.paper.common.collision_trials import (
    Arena,
    Spacings,
    Trial,
    collision_table,
    forced_error_checks,
    showcase,
    spaced_kernel,
)
from npbench.paper.common.collision_witness import pair_panel, witness_tables
from npbench.paper.common.constructions.power_sums import power_sum_cnp
from npbench.paper.common.constructions.reweighting import cnp_as_anp
from npbench.paper.common.examples import evaluate
from npbench.paper.common.inputs import Coordinates, spread_space
from npbench.paper.common.small_models import small_anp
from npbench.result import Check, Result, Table, control, printed, proof, worst
from npbench.tasks import generator

TRIPLE = [-1.0, 0.5, 2.0]
PAIRS = np.array([[0, 1], [1, 2], [2, 0]])
DROWNING_NOISE = 1e12
"""A noise variance beside which the Gram matrix is a multiple of I, and couples nothing."""
LEAST_WEIGHT = 1e-100
"""A training can end with attention so sharp that smaller weights, or their ratios, underflow."""


class Params(Parameters):
    kernel: KernelName
    dim_x: Coordinates
    dim: Annotated[int, Interval(ge=1, le=16)]
    lengthscale: Spacings
    instances: Annotated[int, Interval(ge=1, le=10_000)]
    seeds: Seeds
    steps: Steps


def run(params: Params, key: PRNGKeyArray) -> Result:
    rng = generator(key)
    n = params.dim + 2
    arena = arena_of(params, rng)
    build_anp = partial(small_anp, params.dim, dim_x=params.dim_x)
    trials = arena.trials(build_anp, [params.dim], params.seeds, params.steps, rng)
    shown = showcase(trials)

    positions, labels = draw_pairs(params.instances, rng)
    unit_kernel = make_kernel(params.kernel, lengthscale=1.0)
    first_axis = np.eye(1, params.dim_x)
    measured = first_resolved([shown, *trials], positions @ first_axis, labels)
    products, two_point_error = evaluate(
        Partial(on_pairs, measured.model, unit_kernel, first_axis), positions, labels
    )
    return Result(
        checks=[*forced_error_checks(trials, "ANP"), *judge(products, two_point_error)],
        tables=[
            collision_table(trials),
            ratio_table(products, measured.seed),
            *witness_tables(shown, arena.answer),
        ],
        figures=[FIGURE],
        findings=[
            f"Trained ANP with d = {params.dim}, on {n} points at x_t = 0: {shown.search}.",
            f"For x = −1, 0.5, 2 the GP's pair ratios multiply to {products['gp'][0]:.3f}.",
        ],
    )


def arena_of(params: Params, rng: np.random.Generator) -> Arena:
    n = params.dim + 2
    kernel = spaced_kernel(params.kernel, params.lengthscale, n, params.dim_x)
    return Arena.of(spread_space(n, params.dim_x), Partial(posterior_mean, kernel), rng)


def draw_pairs(instances: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Positions and labels of the contexts (a, b), (b, c) and (c, a), for each triple of points.

    The first triple is the worked one, and the others lie around it.
    """
    shifts = rng.uniform(-0.4, 0.4, (instances, 3))
    shifts[0] = 0
    positions = TRIPLE + shifts
    labels = rng.uniform(-1, 1, (instances, 3))
    return positions[:, PAIRS, None], labels[:, PAIRS, None]


def first_resolved(trials: list[Trial], xc: Floats, yc: Floats) -> Trial:
    """The first ANP whose weights on these contexts do not underflow, or else the first of all."""
    origin = np.zeros_like(xc[..., :1, :])

    def is_resolved(trial: Trial) -> bool:
        weights = evaluate(Partial(ANP.attention_weights, trial.model), xc, yc, origin)
        return not (weights < LEAST_WEIGHT).any()

    return next(filter(is_resolved, trials), trials[0])


def on_pairs(
    model: ANP, kernel: Kernel, axis: Array, positions: Array, yc: Array
) -> tuple[dict[str, Array], Array]:
    """The products of the pair ratios, and the error of an ANP with d = 4, at x_t = 0.

    The points lie at these `positions` along the `axis`.
    """
    origin = jnp.zeros_like(positions[..., :1, :])
    xc = positions @ axis
    xt = origin @ axis
    weights = {
        "gp": posterior_weights(kernel, xc, xt)[..., 0, :],
        "uncoupled": posterior_weights(kernel, xc, xt, DROWNING_NOISE)[..., 0, :],
        "anp": model.attention_weights(xc, yc, xt)[..., 0, 0, :],
    }

    def gp_along_axis(x: Array, y: Array, target: Array) -> Array:
        return posterior_mean(kernel, x @ axis, y, target @ axis)

    lossless_anp = cnp_as_anp(power_sum_cnp(2, gp_along_axis))
    anp_mean = lossless_anp(positions, yc, origin).mean
    gp_mean = weights["gp"][..., None, :] @ yc
    error = jnp.abs(anp_mean - gp_mean).max()
    products = {series: product_of_ratios(on_pair) for series, on_pair in weights.items()}
    return products, error


def product_of_ratios(weights: Float[Array, "... 3 2"]) -> Array:
    """(w_a/w_b)(w_b/w_c)(w_c/w_a), which is 1 if each point's score ignores its partner."""
    return (weights[..., 0] / weights[..., 1]).prod(axis=-1)


def ratio_table(products: dict[str, np.ndarray], anp_seed: int) -> Table:
    seeds = {"gp": None, "uncoupled": None, "anp": anp_seed}
    records = [
        (series, instance, seed, product, abs(product - 1))
        for series, seed in seeds.items()
        for instance, product in enumerate(products[series])
    ]
    rows = pd.DataFrame(
        records, columns=["series", "instance", "seed", "product", "distance_from_one"]
    )
    return Table(
        "ratios",
        "(w_a/w_b)(w_b/w_c)(w_c/w_a), each ratio from a context of those two points, at x_t = 0. "
        "Instance 0 has x = −1, 0.5, 2. The GP has ℓ = 1; uncoupled is that GP with noise 1e12.",
        rows.astype({"seed": "Int64"}),
        keys=["series", "instance", "seed"],
    )


def judge(products: dict[str, np.ndarray], two_point_error: float) -> list[Check]:
    anp_gap = worst(abs(products["anp"] - 1))
    worked_gap = abs(products["gp"][0] - 1)
    uncoupled_gap = worst(abs(products["uncoupled"] - 1))
    return [
        printed("ANP: product of pair ratios, off 1", anp_gap, "<=", 1e-9, seeded=True),
        printed("GP at x = −1, 0.5, 2: product, off 1", worked_gap, ">=", 0.1).or_inconclusive(
            "this kernel couples these three points too weakly"
        ),
        control("GP without coupling: product, off 1", uncoupled_gap, "<=", 1e-8),
        proof("two points defeat every ANP: error of one with d = 4", two_point_error, ">=", 1e-9),
    ]


FIGURE = Figure(
    name="coupling",
    caption="Two contexts of d + 2 points that a trained ANP summarises alike at x_t = 0. Its two "
    "predictions agree there, while the GP means are far apart.",
    panels=[pair_panel("GP mean", "ANP", xt=0.0)],
)
