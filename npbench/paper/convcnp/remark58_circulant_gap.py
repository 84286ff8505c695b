"""Remark 58: how far K⁻¹ is from every circulant matrix once the inputs leave the grid."""

from collections.abc import Callable
from itertools import product
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from annotated_types import Interval
from jaxtyping import Array, PRNGKeyArray

from npbench import gp
from npbench.config.params import Parameters, Seeds, Steps
from npbench.figures import Figure, Lines, Panel
from npbench.gp import Kernel, KernelName, make_kernel
from npbench.models import GaussianFilter
from npbench.nn import Linear
from npbench.paper.common.constructions.grid_filters import grid_network, ring
from npbench.paper.convcnp import on_ring
from npbench.paper.convcnp.circulant_distance import (
    circulant_gap,
    nearest_circulant,
    spectral_gap_bounds,
)
from npbench.paper.convcnp.off_grid import (
    cnn_jacobian,
    fine_linear_solver,
    relative_error,
    solving,
    train_solver,
)
from npbench.progress import track
from npbench.result import Check, Result, Table, control, corrected, printed, worst
from npbench.tasks import Batch, generator

TOLERANCE = 1e-9
CONTEXTS = 1024
"""To train on, and as many again to test on."""
FINE_CONTEXTS = 128
"""The network on the finer grid is slow, and is tested on this many."""
NETWORKS = {"linear_cnn": "identity", "nonlinear_cnn": "gelu"}
Jitter = Annotated[float, Interval(ge=1e-3, le=0.49)]


class Params(Parameters):
    kernel: KernelName
    n: Annotated[int, Interval(ge=8, le=64)]
    kappa: list[Annotated[float, Interval(ge=2, le=1e4)]]
    lengthscale: Annotated[float, Interval(ge=1, le=4)]
    jitters: list[Jitter]
    trained_jitters: list[Jitter]
    instances: Annotated[int, Interval(ge=1, le=200)]
    seeds: Seeds
    steps: Steps


class NetworkRow(NamedTuple):
    series: str
    jitter: float
    seed: int | None
    relative_error: float
    off_circulant: float


def run(params: Params, key: PRNGKeyArray) -> Result:
    kernel = on_ring(make_kernel(params.kernel, lengthscale=params.lengthscale), params.n)
    gap_key, key = jax.random.split(key)
    gaps = gap_table(params, kernel, generator(gap_key))
    witness = jacobian_witness()
    jitters = [0.0, *params.trained_jitters]
    rows = [row for jitter in jitters for row in network_rows(jitter, params, kernel, key)]
    networks = pd.DataFrame(rows).astype({"seed": "Int64"})
    fine = pd.DataFrame([fine_grid_row(jitter, params, kernel, key) for jitter in jitters])
    return Result(
        checks=[
            *judge_gaps(gaps),
            *judge_jacobians(networks, witness),
            *judge_floor(networks),
            judge_fine(fine),
        ],
        tables=[
            Table(
                "gaps",
                "The distance from K⁻¹ to the nearest circulant matrix, over ‖K⁻¹‖: exactly in the "
                "Frobenius norm (gap), and bracketed in the spectral norm. Means over contexts.",
                gaps,
                keys=["geometry", "kappa", "jitter"],
            ),
            Table(
                "networks",
                "The relative RMS error to K⁻¹y on held-out contexts, and how far the CNN's "
                "Jacobian is from circulant. floor is the best circulant for each context. "
                "The networks aggregate each point to its nearest node.",
                networks,
                keys=["series", "jitter", "seed"],
            ),
            Table(
                "fine_grid",
                "The relative RMS error of a linear ConvCNP with Gaussian aggregation on a finer "
                "grid, and the circulant gap of the same held-out contexts.",
                fine,
                keys=["jitter"],
                resolution=1e-7,
            ),
            Table(
                "witness",
                "The layer r ← r + tanh(r) on r = ρ + s, with ρ = Σ exp(−2(node − x)²) on a circle "
                "of four cells. At y = 0 its Jacobian is diagonal, with the entries slope = "
                "2 − tanh²(ρ). Those of a circulant would be equal.",
                witness,
                keys=["node"],
                witness=True,
            ),
        ],
        figures=figures(params.kappa[0]),
        findings=findings(gaps, networks, fine, params),
    )


@jax.jit
def _inverses(x: Array, kernel: Kernel, kappa: float) -> Array:
    """(K + σ²I)⁻¹ at norm one, with the σ² that gives each context the condition number κ."""
    gram = kernel(x[..., None])
    gram = gp.add_diagonal(gram, gp.noise_for_condition_number(gram, kappa))
    inverse = jnp.linalg.inv(gram)
    lambda_min = jnp.linalg.eigvalsh(gram)[:, :1, None]
    return inverse * lambda_min


def displacements(n: int, instances: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Ways to leave the grid, a context in each row, with displacements of at most one."""
    index = np.arange(n)[None]
    return {
        "random": rng.uniform(-1, 1, (instances, n)),
        "alternating": (-1.0) ** index,
        "wave": np.sin(2 * np.pi * index / n),
        "one_point": 1.0 * (index == 0),
        "rigid": np.ones((1, n)),
    }


def gap_table(params: Params, kernel: Kernel, rng: np.random.Generator) -> pd.DataFrame:
    geometries = displacements(params.n, params.instances, rng)
    names = [name for name, contexts in geometries.items() for _ in contexts]
    directions = np.concatenate(list(geometries.values()))
    rows = []
    for kappa, jitter in track(list(product(params.kappa, params.jitters)), "Measuring the gap"):
        x = np.arange(params.n) + jitter * directions
        inverses = np.asarray(_inverses(x, kernel, kappa))
        for name, inverse in zip(names, inverses, strict=True):
            spectral = spectral_gap_bounds(inverse)
            gap = circulant_gap(inverse)
            rows.append((name, kappa, jitter, gap, spectral.lower, spectral.upper))
    keys = ["geometry", "kappa", "jitter"]
    table = pd.DataFrame(rows, columns=[*keys, "gap", "spectral_lower", "spectral_upper"])
    return pd.DataFrame(table.groupby(keys, sort=False).mean(skipna=False)).reset_index()


def jittered(
    jitter: float, params: Params, kernel: Kernel, rng: np.random.Generator
) -> list[Batch]:
    """Contexts to fit to, and held-out ones."""
    inputs = np.arange(params.n) + jitter * rng.uniform(-1, 1, (2, CONTEXTS, params.n))
    return [solving(x, np.asarray(_inverses(x, kernel, params.kappa[0]))) for x in inputs]


def pooled_gap(contexts: Batch) -> float:
    """The relative RMS error on white labels, if each context had its own best circulant."""
    exact = contexts.truth
    return float(np.linalg.norm(exact - nearest_circulant(exact)) / np.linalg.norm(exact))


def network_rows(
    jitter: float, params: Params, kernel: Kernel, key: PRNGKeyArray
) -> list[NetworkRow]:
    rng = generator(key)
    train, test = jittered(jitter, params, kernel, rng)
    labels = rng.normal(size=test.xc.shape[:2])
    rows = [NetworkRow("floor", jitter, None, pooled_gap(test), off_circulant=0.0)]
    for (series, activation), seed in product(NETWORKS.items(), range(params.seeds)):
        model = train_solver(train, activation, params.steps, jax.random.fold_in(key, seed))
        error = float(relative_error(model, test, labels))
        jacobian = np.asarray(cnn_jacobian(model, test.xc[0, :, 0]))
        rows.append(NetworkRow(series, jitter, seed, error, float(circulant_gap(jacobian))))
    return rows


# A filter this wide takes longer to optimise than to run.
_wide_error = jax.jit(relative_error)


def fine_grid_row(
    jitter: float, params: Params, kernel: Kernel, key: PRNGKeyArray
) -> dict[str, float]:
    rng = generator(key)
    train, test = jittered(jitter, params, kernel, rng)
    model = fine_linear_solver(train, rng.normal(size=train.xc.shape[:2]))
    test = test.take(slice(FINE_CONTEXTS))
    error = float(_wide_error(model, test, rng.normal(size=test.xc.shape[:2])))
    return {"jitter": jitter, "relative_error": error, "gap": pooled_gap(test)}


def jacobian_witness() -> pd.DataFrame:
    @jax.jit
    def slopes(x: Array) -> Array:
        model = grid_network(ring(len(x)), np.ones((1, 1, 1, 1)), "tanh")
        model.filter = GaussianFilter(0.5)
        model.lift = Linear.of(np.ones((2, 1)))
        return jnp.diag(cnn_jacobian(model, x))

    x = np.array([0.0, 1.4, 2.0, 3.0])
    return pd.DataFrame({"node": range(len(x)), "x": x, "slope": np.asarray(slopes(x))})


def judge_gaps(gaps: pd.DataFrame) -> list[Check]:
    rigid = gaps.loc[gaps["geometry"] == "rigid"]
    irregular = gaps.loc[gaps["geometry"] != "rigid"]
    least = worst(irregular["spectral_lower"], min)
    across_geometries = irregular.groupby(["kappa", "jitter"])["gap"]
    spread = worst(across_geometries.max() / across_geometries.min())
    return [
        printed("off the grid: least gap, spectral norm", least, ">=", TOLERANCE),
        printed("same κ and jitter: largest gap / least", spread, ">=", 1.2),
        control("grid moved rigidly: gap", worst(rigid["spectral_upper"]), "<=", TOLERANCE),
    ]


def judge_jacobians(networks: pd.DataFrame, witness: pd.DataFrame) -> list[Check]:
    def is_circulant(form: Callable[..., Check], name: str, rows: pd.DataFrame) -> Check:
        distance = worst(rows["off_circulant"])
        return form(f"{name}: Jacobian off circulant", distance, "<=", TOLERANCE, seeded=True)

    linear = networks.loc[networks["series"] == "linear_cnn"]
    nonlinear = networks.loc[networks["series"] == "nonlinear_cnn"]
    on_grid = nonlinear["jitter"] == 0
    spread = np.ptp(witness["slope"])
    return [
        printed("one tanh layer: spread of its diagonal", spread, "<=", TOLERANCE),
        is_circulant(printed, "nonlinear CNN off the grid", nonlinear.loc[~on_grid]),
        is_circulant(corrected, "linear CNN", linear),
        is_circulant(control, "nonlinear CNN on the grid", nonlinear.loc[on_grid]),
    ]


def judge_floor(networks: pd.DataFrame) -> list[Check]:
    floor = networks.loc[networks["series"] == "floor"].set_index("jitter")["relative_error"]
    linear = networks.loc[(networks["series"] == "linear_cnn") & (networks["jitter"] > 0)]
    ratios = linear["relative_error"] / linear["jitter"].map(floor)
    name = "linear CNN, nearest node"
    # The tolerance is for the sampling error of the held-out labels.
    above = corrected(f"{name}: least error / gap", worst(ratios, min), ">=", 1, 0.05, seeded=True)
    near = corrected(f"{name}: largest error / gap", worst(ratios), "<=", 1.1, seeded=True)
    return [above, near.or_inconclusive("training fell short")]


def judge_fine(fine: pd.DataFrame) -> Check:
    moved = fine.loc[fine["jitter"] > 0]
    least = worst(moved["relative_error"] / moved["gap"], min)
    check = control("linear CNN, finer grid: least error / gap", least, "<=", 0.9)
    return check.or_inconclusive("the finer grid gains too little here")


def findings(
    gaps: pd.DataFrame, networks: pd.DataFrame, fine: pd.DataFrame, params: Params
) -> list[str]:
    small_jitter = min(params.jitters)
    random = gaps.loc[(gaps["geometry"] == "random") & (gaps["jitter"] == small_jitter)]
    rates = ", ".join(
        f"{gap / small_jitter:.2g} at κ = {kappa:g}"
        for kappa, gap in zip(random["kappa"], random["gap"], strict=True)
    )

    large_jitter = max(params.trained_jitters)
    errors = networks.loc[networks["jitter"] == large_jitter].groupby("series")["relative_error"]
    low = errors.min()
    high = errors.max()
    reached = " and ".join(
        f"{low[name]:.4f} to {high[name]:.4f} for {name.removesuffix('_cnn')} CNNs"
        for name in NETWORKS
    )
    fine_error = fine.set_index("jitter")["relative_error"][large_jitter]
    return [
        f"Under a random jitter of {small_jitter:g} cells, the gap per cell of jitter is {rates}.",
        f"At jitter {large_jitter:g} and κ = {params.kappa[0]:g} the gap is {low['floor']:.4f}. "
        f"With each point at its nearest node, training leaves an error of {reached}.",
        "With Gaussian aggregation on a finer grid, a linear CNN has an error of "
        f"{fine_error:.3f}.",
    ]


def figures(kappa: float) -> list[Figure]:
    moved = ["random", "alternating", "wave", "one_point"]
    names = {
        "floor": "circulant gap",
        "linear_cnn": "linear CNN, nearest node",
        "nonlinear_cnn": "nonlinear CNN, nearest node",
        "fine": "linear CNN, finer grid",
    }
    where: dict[str, Any] = {"kappa": kappa, "geometry": moved}
    gap = Panel(
        marks=[Lines(table="gaps", x="jitter", y="gap", by="geometry", where=where)],
        xlabel="jitter, in cells",
        ylabel="circulant gap, relative",
        xscale="log",
        yscale="log",
    )
    networks = Panel(
        marks=[
            Lines(table="networks", x="jitter", y="relative_error", by="series", labels=names),
            Lines(table="fine_grid", x="jitter", y="relative_error", name="fine", labels=names),
        ],
        xlabel="jitter, in cells",
        ylabel="relative RMS error",
        ylim=(0, None),
    )
    return [
        Figure(
            name="gap",
            caption=f"At one condition number, κ = {kappa:g}, the gap grows in proportion to the "
            "jitter, at a rate that depends on how the points leave the grid.",
            panels=[gap],
        ),
        Figure(
            name="networks",
            caption="The gap is a floor for a linear CNN that puts each point on its nearest node. "
            "A ConvCNP that can tell where a point lies gets below it, through an activation or "
            f"through a finer grid (random jitter, κ = {kappa:g}).",
            panels=[networks],
        ),
    ]
