"""Theorem 23: an ANP can break translation symmetry, and a ConvCNP can count and couple."""

from collections.abc import Callable
from itertools import product
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from annotated_types import Interval
from flax import nnx
from jax.tree_util import Partial
from jaxtyping import Array, PRNGKeyArray

from npbench.config.params import Parameters, Seeds, Steps
from npbench.diagnostics.search import Search, Space, find_collision
from npbench.figures import Bars, Figure, Panel
from npbench.gp import RBF, posterior_mean
from npbench.models import ANP
from npbench.nn import Grid, count_parameters, identity
from npbench.paper.common.constructions.grid_gp import grid_gp_mean
from npbench.paper.common.constructions.reweighting import smoother_anp
from npbench.paper.common.constructions.stationary_smoother import kernel_sum
from npbench.paper.convcnp.symmetries import SUM_KERNEL, draw_orbits, train_on_orbits
from npbench.result import Check, Result, Table, control, printed, proof, worst
from npbench.tasks import Batch

TOLERANCE = 1e-9
HELD_OUT = 256
BLIND = {"tilted_smoother": "convcnp", "kernel_sum": "anp"}
"""The architecture that cannot tell a task's variants apart."""
ABLE = {"tilted_smoother": "anp", "kernel_sum": "convcnp"}
"""The one that can."""
LOG_SIGMAS: dict[str, Callable[[Array], Array]] = {
    "exp(x²/2)": lambda x: x**2 / 2,
    "1 + x²": lambda x: jnp.log1p(x**2),
    "exp(x)": identity,
    "constant": jnp.zeros_like,
}


class Params(Parameters):
    n: Annotated[int, Interval(ge=2, le=16)]
    dim: Annotated[int, Interval(ge=1, le=16)]
    seeds: Seeds
    steps: Steps


class ErrorRow(NamedTuple):
    task: str
    series: str
    seed: int | None
    relative_error: float
    variation: float


def run(params: Params, key: PRNGKeyArray) -> Result:
    test_key, search_key, key = jax.random.split(key, 3)
    errors, sizes = error_table(params, test_key, key)
    witness = shift_witness()
    search, convcnp_means = gp_collision(params.dim, search_key)
    pair = search.witness().assign(seed=0)
    pair["gp_mean"] = np.ravel(search.targets)[pair["context"]]
    pair["convcnp_mean"] = np.ravel(convcnp_means)[pair["context"]]
    return Result(
        checks=[
            *judge_shifts(witness),
            *judge_gp(search, convcnp_means),
            *judge_task(errors, "tilted_smoother"),
            *judge_task(errors, "kernel_sum"),
        ],
        tables=[
            Table(
                "errors",
                "The RMS error on held-out tasks, and the RMS variation of the prediction across a "
                "context's variants, over the target's RMS. floor is the best that cannot vary.",
                errors,
                keys=["task", "series", "seed"],
            ),
            Table(
                "witness",
                "An ANP's mean at x_t = shift for the context {(shift, 0), (shift + 1, 1)}. It is "
                "the smoother with the weights σ(x) exp(−(x_t − x)²/2).",
                witness,
                keys=["sigma", "shift"],
                witness=True,
            ),
            Table(
                "collision",
                "Two labellings of a grid that a random ANP confuses at x_t = 0.5. gp_mean is for "
                "the RBF kernel of lengthscale 1 with a noise variance of 0.1.",
                pair,
                keys=["seed", "context", "point"],
                witness=True,
            ),
        ],
        figures=[FIGURE],
        findings=[
            f"The trained ANP has {sizes['anp']} parameters and the ConvCNP {sizes['convcnp']}.",
            f"For an ANP with d = {params.dim} and the GP mean on a grid: {search}.",
        ],
    )


@jax.jit
def _mean(model: Any, *inputs: Array) -> Array:
    return model(*inputs).mean


def error_table(
    params: Params, test_key: PRNGKeyArray, train_key: PRNGKeyArray
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The errors on both tasks, and each trained architecture's number of parameters."""
    constructions = {
        "tilted_smoother": smoother_anp(identity, identity),
        "kernel_sum": kernel_sum(SUM_KERNEL),
    }
    rows = []
    sizes = {}
    for task, construction in constructions.items():
        orbits = jax.device_get(draw_orbits(test_key, task == "kernel_sum", params.n, HELD_OUT))
        # The best prediction that cannot vary is the target's mean over the variants.
        invariant = np.broadcast_to(orbits.yt.mean(axis=0), orbits.yt.shape)
        rows.append(ErrorRow(task, "floor", None, *scores(invariant, orbits)))
        exact = _mean(construction, *orbits.inputs)
        rows.append(ErrorRow(task, "constructed", None, *scores(exact, orbits)))
        for name, seed in product(("anp", "convcnp"), range(params.seeds)):
            seed_key = jax.random.fold_in(train_key, seed)
            model = train_on_orbits(name, task, params.n, params.steps, seed_key)
            learnt = _mean(model, *orbits.inputs)
            rows.append(ErrorRow(task, name, seed, *scores(learnt, orbits)))
            sizes[name] = count_parameters(model)
    return pd.DataFrame(rows).astype({"seed": "Int64"}), sizes


def scores(mean: np.ndarray | Array, orbits: Batch) -> tuple[float, float]:
    """The RMS error, and the RMS variation across the variants, both over the target's RMS."""
    mean = np.asarray(mean)
    error = np.linalg.norm(mean - orbits.yt)
    variation = np.linalg.norm(mean - mean.mean(axis=0))
    scale = np.linalg.norm(orbits.yt)
    return float(error / scale), float(variation / scale)


def weighted_smoother(log_sigma: Callable[[Array], Array]) -> ANP:
    """The proof's weights σ(x_t)σ(x)K(x_t − x). The softmax cancels the factors in x_t alone."""
    return smoother_anp(
        lambda xt: jnp.concatenate([xt, jnp.ones_like(xt)], axis=-1),
        lambda x: jnp.concatenate([x, log_sigma(x) - x**2 / 2], axis=-1),
    )


def shift_witness() -> pd.DataFrame:
    shifts = np.array([-1.0, 0.0, 1.0])
    points = np.array([[[0.0], [1.0]]])
    xt = shifts[:, None, None]
    xc = points + xt
    yc = np.broadcast_to(points, xc.shape)
    frames = []
    for name, log_sigma in LOG_SIGMAS.items():
        mean = _mean(weighted_smoother(log_sigma), xc, yc, xt)
        frames.append(pd.DataFrame({"sigma": name, "shift": shifts, "mean": np.ravel(mean)}))
    return pd.concat(frames)


def _random_anp(key: Array, dim: int) -> ANP:
    rngs = nnx.Rngs(key)
    return ANP(dim=dim, width=16, encoder_depth=1, decoder_depth=0, activation="tanh", rngs=rngs)


def gp_collision(dim: int, key: PRNGKeyArray) -> tuple[Search, np.ndarray]:
    """Labels on a grid that an ANP confuses, and a ConvCNP's means for the two."""
    n = dim + 2
    xt = np.array([[0.5]])
    noise = 0.1
    grid = Grid(-float(n // 2 - 1), 1.0, n)
    space = Space.box(n, x=grid.start + np.arange(n)[:, None])
    summary = Partial(ANP.summary, _random_anp(key, dim), xt=xt)
    gp_mean = Partial(posterior_mean, RBF(), xt=xt, noise=noise)
    search = find_collision(summary, gp_mean, space, key)
    convcnp = grid_gp_mean(RBF(), grid, layers=64, noise=noise)
    return search, np.asarray(_mean(convcnp, search.xc, search.yc, np.stack([xt, xt])))


def judge_shifts(witness: pd.DataFrame) -> list[Check]:
    """A model with one answer for all shifts errs by half the range of the smoother's means."""
    forced = witness.groupby("sigma")["mean"].agg(np.ptp) / 2
    generic = worst(forced.drop(["exp(x)", "constant"]), min)
    exponential = worst(forced["exp(x)"])
    constant = worst(forced["constant"])
    name = "error forced on an equivariant model"
    return [
        printed(f"σ = exp(x²/2) and 1 + x²: {name}", generic, ">=", 0.01),
        proof(f"σ = exp(x), which is not constant: {name}", exponential, ">=", TOLERANCE),
        control(f"constant σ: {name}", constant, "<=", TOLERANCE),
    ]


def judge_gp(search: Search, convcnp_means: np.ndarray) -> list[Check]:
    error = worst(abs(convcnp_means.ravel() - search.targets.ravel()))
    forced = printed(
        "GP mean: error forced on the ANP", search.forced_error, ">=", 1e-3, seeded=True
    )
    return [
        forced.or_inconclusive("the search found no collision"),
        printed("GP mean: the ConvCNP's error on that pair", error, "<=", TOLERANCE, seeded=True),
    ]


def judge_task(errors: pd.DataFrame, task: str) -> list[Check]:
    rows = errors.loc[errors["task"] == task]

    def largest(column: str, series: str) -> float:
        return worst(rows.loc[rows["series"] == series, column])

    blind = BLIND[task]
    able = ABLE[task]
    floor = largest("relative_error", "floor")
    constructed = largest("relative_error", "constructed")
    variation = largest("variation", blind)
    over_floor = largest("relative_error", able) / floor
    name = task.replace("_", " ")
    learns = control(f"{name}: trained {able}'s error / floor", over_floor, "<=", 0.9, seeded=True)
    return [
        printed(f"{name}: constructed {able}'s error", constructed, "<=", TOLERANCE),
        printed(f"{name}: error of any model that cannot vary", floor, ">=", 0.05),
        printed(f"{name}: trained {blind}'s variation", variation, "<=", TOLERANCE, seeded=True),
        learns.or_inconclusive("training fell short"),
    ]


FIGURE = Figure(
    name="incomparable",
    caption="A ConvCNP cannot see a shift, and stays at its floor on the tilted smoother. An ANP "
    "cannot see a repeated context, and stays at its floor on the kernel sum. On each task the "
    "other architecture, trained alike, goes far below the floor.",
    panels=[
        Panel(
            marks=[
                Bars(
                    table="errors",
                    x="task",
                    y="relative_error",
                    by="series",
                    where={"series": ["floor", "anp", "convcnp"]},
                    labels={
                        "floor": "floor of the symmetry",
                        "anp": "ANP, trained",
                        "convcnp": "ConvCNP, trained",
                    },
                )
            ],
            xlabel="target",
            ylabel="relative RMS error",
        ),
    ],
)
