"""Proposition 19: shifting the context and the target together changes no prediction."""

from functools import partial
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from annotated_types import Interval
from flax import nnx
from jaxtyping import Array, PRNGKeyArray

from npbench.config.params import Parameters, Seeds, Steps
from npbench.figures import Figure, Lines, Panel
from npbench.gp import RBF, KernelName, make_kernel
from npbench.models import CNP, ConvCNP, PureConvCNP
from npbench.nn import MLP, Grid
from npbench.paper.common.constructions.stationary_smoother import stationary_smoother
from npbench.paper.common.single_precision import single_precision
from npbench.paper.convcnp import Instances
from npbench.result import Check, Result, Table, control, printed, worst
from npbench.tasks import Batch, GPTasks
from npbench.training import Objective, cast, fit, likelihood

TOLERANCE = 1e-10
GRID = Grid(-4.2, 0.3, 28, periodic=True)
CHANNELS = 16
SHIFTS_PER_CELL = 8
LEARNING_RATE = 1e-2


class Params(Parameters):
    kernel: KernelName
    n: Annotated[int, Interval(ge=1, le=64)]
    cells: Annotated[int, Interval(ge=1, le=16)]
    refinements: list[Annotated[int, Interval(ge=1, le=64)]]
    instances: Instances
    seeds: Seeds
    steps: Steps


class Companions(NamedTuple):
    """Random models that are shifted beside the ConvCNP."""

    pure: PureConvCNP
    cnp: CNP
    readout: MLP
    """Another decoder for the ConvCNP, which is also given x_t."""


class Replicate(NamedTuple):
    """The ConvCNP of one seed, with its weights "random" or "trained"."""

    weights: str
    seed: int
    model: ConvCNP
    companions: Companions


def run(params: Params, key: PRNGKeyArray) -> Result:
    source = GPTasks(make_kernel(params.kernel, lengthscale=0.5), context=params.n)
    test_key, key = jax.random.split(key)
    tasks = source.sample(test_key, params.instances)
    replicates = train_replicates(source, params, key)
    shifts = shift_table(replicates, tasks, params.cells)
    spacings = spacing_table(replicates, tasks, params.refinements)
    witness = readout_witness()
    before = median_loss(replicates, "random", tasks)
    after = median_loss(replicates, "trained", tasks)
    return Result(
        checks=[*judge(shifts, witness), judge_order(spacings)],
        tables=[
            Table(
                "shifts",
                "The largest change of a predicted mean or standard deviation under a shift.",
                shifts,
                keys=["series", "weights", "seed", "cells"],
            ),
            Table(
                "spacings",
                "The largest change under shifts of part of a cell, as the fixed grid is refined.",
                spacings,
                keys=["weights", "seed", "spacing"],
            ),
            Table(
                "witness",
                "One context point, and a pure ConvCNP whose readout is s/ρ + x_t, as Equation 12 "
                "allows. Its mean is y + xt, which a shift changes.",
                witness,
                keys=["shift"],
                witness=True,
            ),
        ],
        figures=FIGURES,
        findings=[f"Training took the median held-out loss from {before:.2f} to {after:.2f} nats."],
    )


def train_replicates(source: GPTasks, params: Params, key: PRNGKeyArray) -> list[Replicate]:
    """Train in float32, and return the models at the active precision."""
    replicates = []
    for seed in range(params.seeds):
        model_key, task_key = jax.random.split(jax.random.fold_in(key, seed))
        with single_precision():
            start, companions = random_models(model_key)
            learnt = fit(start, Objective(source), task_key, params.steps, LEARNING_RATE).model
        companions = cast(companions, float)
        replicates.append(Replicate("random", seed, cast(start, float), companions))
        replicates.append(Replicate("trained", seed, cast(learnt, float), companions))
    return replicates


def random_models(key: Array) -> tuple[ConvCNP, Companions]:
    shared: dict[str, Any] = {"width": 32, "activation": "gelu", "rngs": nnx.Rngs(key)}
    convcnp = ConvCNP(grid=GRID, channels=CHANNELS, layers=2, normalise=False, **shared)
    companions = Companions(
        pure=PureConvCNP(decoder_depth=1, **shared),
        cnp=CNP(dim=8, encoder_depth=1, decoder_depth=1, **shared),
        readout=MLP((CHANNELS, 1), 2, depth=1, **shared),
    )
    return convcnp, companions


def median_loss(replicates: list[Replicate], weights: str, tasks: Batch) -> float:
    losses = [_loss(each.model, tasks) for each in replicates if each.weights == weights]
    return float(np.median(losses))


@jax.jit
def _loss(model: ConvCNP, tasks: Batch) -> Array:
    return likelihood(model, tasks).mean()


def shift_table(replicates: list[Replicate], tasks: Batch, max_cells: int) -> pd.DataFrame:
    cells = np.arange(1, max_cells * SHIFTS_PER_CELL + 1) / SHIFTS_PER_CELL
    rows = []
    for weights, seed, model, companions in replicates:
        deviations = jax.device_get(_deviations(model, companions, tasks, cells * GRID.spacing))
        for series, changes in deviations.items():
            for shift, change in zip(cells, changes, strict=True):
                rows.append((series, weights, seed, shift, change))
    table = pd.DataFrame(rows, columns=["series", "weights", "seed", "cells", "deviation"])
    # These two are never trained, so their other rows are copies.
    return table.query("weights == 'random' or series not in ('pure-convcnp', 'cnp')")


def deviation(model: Any, tasks: Batch, shifts: Array) -> Array:
    """For each shift τ, the largest |F(C + τ, x_t + τ) − F(C, x_t)|."""

    def predict(shift: Array) -> Array:
        return jnp.stack(model(tasks.xc + shift, tasks.yc, tasks.xt + shift))

    predictions = jax.lax.map(predict, jnp.append(0.0, shifts))
    changes = abs(predictions[1:] - predictions[:1])
    return changes.reshape(len(shifts), -1).max(axis=1)


@jax.jit
def _deviations(
    model: ConvCNP, companions: Companions, tasks: Batch, shifts: Array
) -> dict[str, Array]:
    following = nnx.clone(model)
    following.follow_context = True

    def reading_target(xc: Array, yc: Array, xt: Array) -> Any:
        return model.head(companions.readout(following.summary(xc, yc, xt), xt))

    models = {
        "fixed_grid": model,
        "grid_follows_context": following,
        "readout_sees_target": reading_target,
        "pure-convcnp": companions.pure,
        "cnp": companions.cnp,
    }
    return {name: deviation(each, tasks, shifts) for name, each in models.items()}


def spacing_table(
    replicates: list[Replicate], tasks: Batch, refinements: list[int]
) -> pd.DataFrame:
    rows = []
    for replicate in replicates:
        for factor in refinements:
            change = float(_grid_error(replicate.model, tasks, factor))
            rows.append((replicate.weights, replicate.seed, GRID.spacing / factor, change))
    return pd.DataFrame(rows, columns=["weights", "seed", "spacing", "deviation"])


def refined(model: ConvCNP, factor: int) -> ConvCNP:
    """The same continuous network on a grid `factor` times as fine.

    Its taps stay a whole cell apart, so the CNN acts on each of `factor` interleaved grids alone.
    """

    def on_each_grid(r: Array, _: Grid) -> Array:
        interleaved = r.reshape(*r.shape[:-2], GRID.points, factor, CHANNELS).swapaxes(-2, -3)
        return model.cnn(interleaved, GRID).swapaxes(-2, -3).reshape(r.shape)

    fine = nnx.clone(model)
    fine.grid = Grid(GRID.start, GRID.spacing / factor, GRID.points * factor, periodic=True)
    fine.cnn = on_each_grid
    return fine


@partial(jax.jit, static_argnames="factor")
def _grid_error(model: ConvCNP, tasks: Batch, factor: int) -> Array:
    """The largest change of a prediction under shifts within one cell of the refined grid."""
    fine = refined(model, factor)
    shifts = jnp.arange(SHIFTS_PER_CELL) / SHIFTS_PER_CELL * fine.grid.spacing

    def largest_change(task: tuple[Array, Array, Array]) -> Array:
        """Between any two shifts, so that it hardly matters where in its cell a target starts."""
        xc, yc, xt = task
        predictions = jax.lax.map(lambda by: jnp.stack(fine(xc + by, yc, xt + by)), shifts)
        return jnp.ptp(predictions, axis=0).max()

    # One task at a time, since the memory that it needs grows with `factor`.
    return jax.lax.map(largest_change, (tasks.xc, tasks.yc, tasks.xt)).max()


def readout_witness() -> pd.DataFrame:
    """One context point and one target, before and after a shift by 1."""

    @jax.jit
    def predict(xc: Array, yc: Array, xt: Array) -> Array:
        return stationary_smoother(RBF())(xc, yc, xt).mean + xt

    shift = np.array([0.0, 1.0])
    x = shift
    y = np.ones(2)
    xt = shift + 0.5
    mean = predict(x[:, None, None], y[:, None, None], xt[:, None, None])
    return pd.DataFrame({"shift": shift, "x": x, "y": y, "xt": xt, "mean": np.ravel(mean)})


def judge(shifts: pd.DataFrame, witness: pd.DataFrame) -> list[Check]:
    def largest(series: str, rows: pd.DataFrame = shifts) -> float:
        return worst(rows.loc[rows["series"] == series, "deviation"])

    def unchanged(name: str, change: float) -> Check:
        return printed(f"{name}: change", change, "<=", TOLERANCE, seeded=True)

    whole_cells = shifts.query("cells % 1 == 0")
    reading_target = largest("readout_sees_target")
    return [
        unchanged("pure ConvCNP, any shift", largest("pure-convcnp")),
        unchanged("grid that follows the context, any shift", largest("grid_follows_context")),
        unchanged("fixed periodic grid, whole cells", largest("fixed_grid", whole_cells)),
        control("readout s/ρ + x_t: change", np.ptp(witness["mean"]), ">=", 1e-6),
        control("random readout of x_t: change", reading_target, ">=", 1e-6, seeded=True),
        control("a CNP: change", largest("cnp"), ">=", 1e-6, seeded=True),
    ]


def judge_order(spacings: pd.DataFrame) -> Check:
    """Linear interpolation is of second order, once the grid resolves the network's features.

    Training can make those sharp, so only the finest grids count. The bound lies halfway between
    first and second order.
    """
    finest = sorted(set(spacings["spacing"]))[:3]
    fine = spacings.loc[spacings["spacing"] <= max(finest)]
    orders = [order_in_spacing(rows) for _, rows in fine.groupby(["weights", "seed"])]
    name = "fixed grid, part of a cell: order of the change in δ"
    check = printed(name, worst(orders, min), ">=", 1.5, seeded=True)
    check = check.or_inconclusive("the grids are too coarse")
    return check.unless(len(finest) < 2, "it takes two grids")


def order_in_spacing(rows: pd.DataFrame) -> float:
    """The least-squares slope of log deviation against log δ."""
    if len(set(rows["spacing"])) < 2:
        return np.nan
    slope, _ = np.polyfit(np.log(rows["spacing"]), np.log(rows["deviation"]), 1)
    return slope


GRIDS = {"fixed_grid": "fixed grid", "grid_follows_context": "grid that follows the context"}
FIGURES = [
    Figure(
        name="shifts",
        caption="On a fixed grid, a trained ConvCNP is equivariant only for shifts of whole cells. "
        "On a grid that follows the context it is equivariant for every shift.",
        panels=[
            Panel(
                marks=[
                    Lines(
                        table="shifts",
                        x="cells",
                        y="deviation",
                        by="series",
                        where={"weights": "trained", "series": list(GRIDS)},
                        labels=GRIDS,
                    )
                ],
                xlabel="shift, in cells",
                ylabel="largest change of a prediction",
            )
        ],
    ),
    Figure(
        name="spacing",
        caption="The change under a shift of part of a cell falls as δ² when a fixed grid is "
        "refined, with random weights as with trained ones.",
        panels=[
            Panel(
                marks=[Lines(table="spacings", x="spacing", y="deviation", by="weights")],
                xlabel=r"spacing $\delta$",
                ylabel="largest change of a prediction",
                xscale="log",
                yscale="log",
            )
        ],
    ),
]
