"""Propositions 21 and 51: without a CNN, kernel smoothers are exact and GP means out of reach."""

from itertools import product
from typing import Annotated

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from annotated_types import Interval
from flax import nnx
from jax.tree_util import Partial
from jaxtyping import Array, PRNGKeyArray

from npbench.config.params import Parameters, Seeds
from npbench.diagnostics.search import Search, Space, find_collision
from npbench.figures import Bars, Figure, Lines, Panel
from npbench.gp import Gibbs, Kernel, make_kernel, posterior_mean
from npbench.models import PureConvCNP
from npbench.paper.common.constructions.stationary_smoother import stationary_smoother
from npbench.paper.convcnp import Instances, StationaryKernel
from npbench.progress import track
from npbench.result import Check, Result, Table, control, printed, worst
from npbench.tasks import generator

TOLERANCE = 1e-12
TARGET = np.zeros((1, 1))
MIRRORED = np.array([[1.0, 2.0], [-1.0, 2.0], [-1.0, -2.0]])
"""In lengthscales: a context, one of its points mirrored in the target, and both mirrored."""

Scale = Annotated[float, Interval(ge=0.05, le=20)]


class SmootherParams(Parameters):
    kernels: list[StationaryKernel]
    lengthscale: Scale
    n: Annotated[int, Interval(ge=2, le=256)]
    dim_x: Annotated[int, Interval(ge=1, le=8)]
    instances: Instances


class BarrierParams(Parameters):
    kernels: list[StationaryKernel]
    lengthscale: Scale
    dims: list[Annotated[int, Interval(ge=1, le=16)]]
    seeds: Seeds


def smoothers(params: SmootherParams, key: PRNGKeyArray) -> Result:
    """Proposition 21."""
    kernels = named_kernels(params)
    residuals = smoother_residuals(kernels, params, generator(key))
    mirror = mirror_table(kernels, params.lengthscale, key)
    is_control = residuals["kernel"] == "control"
    stationary = worst(residuals.loc[~is_control, "residual"])
    non_stationary = worst(residuals.loc[is_control, "residual"])
    about = "The largest distance from the model's mean to the smoother. control is Gibbs's kernel."
    return Result(
        checks=[
            printed("distance to the smoother", stationary, "<=", 1e-10),
            control("non-stationary kernel: distance to the smoother", non_stationary, ">=", 1e-4),
            *judge_mirror(mirror.rows),
        ],
        tables=[Table("residuals", about, residuals, keys=["kernel", "instance"]), mirror],
        figures=[MIRROR_FIGURE],
    )


def gp_barrier(params: BarrierParams, key: PRNGKeyArray) -> Result:
    """Proposition 51."""
    kernels = named_kernels(params)
    first_kernel = kernels[params.kernels[0]]
    rows = []
    pairs = []
    for dim, seed in track(list(product(params.dims, range(params.seeds))), "Searching"):
        search = gp_collision(first_kernel, dim, params, jax.random.fold_in(key, seed))
        rows.append({"dim": dim, "n": dim + 2, "seed": seed} | search.row())
        if search.found:
            pairs.append(search.witness().assign(dim=dim, seed=seed))
    searches = pd.DataFrame(rows)
    mirror = mirror_table(kernels, params.lengthscale, key)

    about = "Searches for d + 2 points that a random pure ConvCNP with an uneven filter confuses."
    tables = [mirror, Table("searches", about, searches, keys=["dim", "seed"])]
    if pairs:
        about = "The pairs that the searches found, with x in lengthscales and the target at 0."
        keys = ["dim", "seed", "context", "point"]
        tables.append(Table("pairs", about, pd.concat(pairs), keys, witness=True))
    return Result(
        checks=[*judge_mirror(mirror.rows), judge_searches(searches)],
        tables=tables,
        figures=[MIRROR_FIGURE, COLLISION_FIGURE],
    )


def named_kernels(params: SmootherParams | BarrierParams) -> dict[str, Kernel]:
    return {name: make_kernel(name, lengthscale=params.lengthscale) for name in params.kernels}


def smoother_residuals(
    kernels: dict[str, Kernel], params: SmootherParams, rng: np.random.Generator
) -> pd.DataFrame:
    """The distance from the model's mean to Σ k(x_t, xᵢ) yᵢ / Σ k(x_t, xᵢ), on random tasks."""
    xc, xt = params.lengthscale * rng.uniform(-2, 2, (2, params.instances, params.n, params.dim_x))
    yc = rng.normal(size=(params.instances, params.n, 2))
    non_stationary = Gibbs(params.lengthscale, growth=0.25 / params.lengthscale)
    rows = []
    for name, kernel in (kernels | {"control": non_stationary}).items():
        mean, weights = map(np.asarray, _smoother_and_weights(kernel, xc, yc, xt))
        exact = weights @ yc / weights.sum(axis=-1, keepdims=True)
        residuals = abs(mean - exact).max(axis=(1, 2))
        rows += [(name, instance, residual) for instance, residual in enumerate(residuals)]
    return pd.DataFrame(rows, columns=["kernel", "instance", "residual"])


@jax.jit
def _smoother_and_weights(kernel: Kernel, xc: Array, yc: Array, xt: Array) -> tuple[Array, Array]:
    model = stationary_smoother(kernel, dim_x=xc.shape[-1], dim_y=yc.shape[-1])
    return model(xc, yc, xt).mean, kernel(xt, xc)


def gp_collision(kernel: Kernel, dim: int, params: BarrierParams, key: PRNGKeyArray) -> Search:
    """Search for two contexts of d + 2 points with the same channels and different GP means."""
    model_key, search_key = jax.random.split(key)
    # Every d is padded to the largest, so that the search compiles once.
    max_dim = max(params.dims)
    kept = np.arange(max_dim + 1) <= dim
    space = Space.box(dim + 2, x=(-2, 2), y=(-2, 2), pad_to=max_dim + 2)
    summary = Partial(_uneven_summary, _random_model(model_key, max_dim), kept)
    target = Partial(_gp_mean, kernel, params.lengthscale)
    return find_collision(summary, target, space, search_key)


def _random_model(key: Array, dim: int) -> PureConvCNP:
    return PureConvCNP(
        dim=dim,
        width=16,
        encoder_depth=1,
        decoder_depth=1,
        lengthscale=1.0,
        normalise=False,
        activation="tanh",
        rngs=nnx.Rngs(key),
    )


def _uneven_summary(model: PureConvCNP, kept: Array, xc: Array, yc: Array, mask: Array) -> Array:
    """The density and the first d signals, under a filter that can tell left from right."""
    model = nnx.clone(model)
    model.filter = lambda offsets: jax.nn.sigmoid(offsets[..., 0])
    return kept * model.summary(xc, yc, jnp.asarray(TARGET), mask)[0]


def _gp_mean(kernel: Kernel, scale: Array, xc: Array, yc: Array, mask: Array) -> Array:
    # Noise keeps the search from making the mean large by moving two inputs together.
    return posterior_mean(kernel, scale * xc, yc, TARGET, 0.1, mask)


@jax.jit
def _mirror_means(kernel: Kernel, model: PureConvCNP, xc: Array) -> tuple[Array, Array, Array]:
    """The GP's, the smoother's and the model's means at the target 0, for labels of 1."""
    yc = jnp.ones_like(xc)
    xt = jnp.zeros((len(xc), 1, 1))
    return (
        posterior_mean(kernel, xc, yc, xt),
        stationary_smoother(kernel)(xc, yc, xt).mean,
        model(xc, yc, xt).mean,
    )


def mirror_table(kernels: dict[str, Kernel], lengthscale: float, key: PRNGKeyArray) -> Table:
    model = _random_model(key, dim=8)
    x = lengthscale * MIRRORED
    frames = []
    for name, kernel in kernels.items():
        gp_mean, smoother_mean, model_mean = _mirror_means(kernel, model, x[..., None])
        columns = {
            "kernel": name,
            "mirrored": ["neither", "one", "both"],
            "x1": x[:, 0],
            "x2": x[:, 1],
            "gp_mean": np.ravel(gp_mean),
            "smoother": np.ravel(smoother_mean),
            "random_model": np.ravel(model_mean),
        }
        frames.append(pd.DataFrame(columns))
    about = (
        "Contexts {(x1, 1), (x2, 1)} at the same distances from the target 0, so that an even "
        "filter gives them the same channels there. gp_mean is (k(x1) + k(x2))/(1 + k(x1 − x2))."
    )
    return Table("witness", about, pd.concat(frames), keys=["kernel", "mirrored"], witness=True)


def judge_mirror(rows: pd.DataFrame) -> list[Check]:
    """A model with one answer for two contexts errs by half the gap between their GP means."""
    gp_mean = rows.pivot(index="kernel", columns="mirrored", values="gp_mean")
    forced_by_one = abs(gp_mean["one"] - gp_mean["neither"]) / 2
    forced_by_both = abs(gp_mean["both"] - gp_mean["neither"]) / 2
    change = worst(rows.groupby("kernel")[["smoother", "random_model"]].agg(np.ptp))
    separates = printed("one point mirrored: error forced", worst(forced_by_one, min), ">=", 1e-4)
    return [
        printed("one point mirrored: change of the models' means", change, "<=", TOLERANCE),
        separates.or_inconclusive("this pair does not separate every kernel"),
        control("both points mirrored: error forced", worst(forced_by_both), "<=", TOLERANCE),
    ]


def judge_searches(searches: pd.DataFrame) -> Check:
    best_at_each_dim = searches.groupby("dim")["forced_error"].max()
    forced = worst(best_at_each_dim, min)
    check = printed("uneven filter: error forced at every d", forced, ">=", 1e-3, seeded=True)
    return check.or_inconclusive("a search found no collision")


MIRROR_LABELS = {"neither": "{1, 2}ℓ", "one": "{−1, 2}ℓ", "both": "{−1, −2}ℓ"}
MIRROR_FIGURE = Figure(
    name="mirror",
    caption="Three contexts with labels of 1 give every even filter the same channels at the "
    "target 0. Mirroring one point changes the GP mean, which no such pure ConvCNP can follow.",
    panels=[
        Panel(
            marks=[
                Bars(table="witness", x="kernel", y="gp_mean", by="mirrored", labels=MIRROR_LABELS)
            ],
            xlabel="kernel",
            ylabel="GP mean at the target",
        )
    ],
)
COLLISION_FIGURE = Figure(
    name="collisions",
    caption="An uneven filter and more channels do not help: at each d, the search finds contexts "
    "of d + 2 points with the same channels and different GP means.",
    panels=[
        Panel(
            marks=[Lines(table="searches", x="dim", y="forced_error", name="pure-convcnp")],
            xlabel="signal channels $d$",
            ylabel="error forced on every decoder",
            ylim=(0, None),
        )
    ],
)
