"""Theorem 15: how deep a TNP must be to apply K⁻¹.

The paper claims that any TNP needs L ≥ (√κ/4) log(c/ε) layers to give K⁻¹y within ε, on some family
of contexts with condition number κ. Three kinds of network are measured on the Hadamard family:

- One layer whose decoder solves (`one_layer`) is exact. It is the witness against the theorem.
- Squaring (`squaring`) needs O(log κ) layers, and falls below the barrier in the paper's proof.
- The polynomial class (`polynomial`) does obey a √κ law. Its least error at depth L, the floor, is
  (κ − 1)ρ^L/2 with ρ = (√κ − 1)/(√κ + 1). Neither constructed nor trained weights get below it.

Beside them, and with no check, ordinary trained TNPs (`practical`) are scored on GP tasks.
"""

from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd
from annotated_types import Interval
from jaxtyping import PRNGKeyArray

from npbench.config.params import Depth, Kappa, Members, Parameters, Seeds, Steps, TrainedDepth
from npbench.gp import Floats, KernelName, kernel_title, least_depth
from npbench.paper.common.constructions.iterations import ITERATIONS
from npbench.paper.common.inputs import Coordinates
from npbench.paper.common.ladder_trainings import INPUTS, POINTS, tasks_at
from npbench.paper.common.numerics.families import HadamardFamily
from npbench.paper.tnp import depth_errors, one_layer
from npbench.paper.tnp.depth_errors import KEYS, TOLERANCE, over_floor, squaring_rounding
from npbench.paper.tnp.depth_figure import depth_figure
from npbench.paper.tnp.practical import (
    FALLBACK_STEPS,
    LARGEST_KAPPA,
    STANDARD_KAPPA,
    Source,
    is_shipped,
    practical_rows,
)
from npbench.paper.tnp.practical_report import practical_figure, practical_findings, practical_table
from npbench.paper.tnp.squaring import squaring_jacobians
from npbench.paper.tnp.two_points import two_point_errors
from npbench.result import Check, Result, Table, control, instead, printed, proof, worst
from npbench.tasks import generator
from npbench.training import in_parallel

FLOOR_UNRESOLVED = "float64 cannot resolve the floor at any of these depths"
SQUARING_STOPS_SHORT = "squaring stops short, for want of layers or of float64's digits"


class Params(Parameters):
    kappa: list[Kappa]
    depths: list[Depth]
    constant: Annotated[float, Interval(ge=1e-300, le=1e6)]
    members: Members
    squaring_depth: Annotated[int, Interval(ge=1, le=64)]
    trained_depths: list[TrainedDepth]
    seeds: Seeds
    steps: Steps
    practical_depths: list[Annotated[int, Interval(ge=1, le=64)]]
    practical_steps: Steps | None
    n: Annotated[int, Interval(ge=4, le=256)] | None
    kernel: KernelName
    dim_x: Coordinates | None


class Errors(NamedTuple):
    """The rows of the tables `depth`, `one_layer` and `practical`, for every κ."""

    by_depth: pd.DataFrame
    one_layer: pd.DataFrame
    practical: pd.DataFrame | None
    squaring_jacobians: dict[float, Floats]
    """By κ, then by depth and member."""

    def rows(self, family: HadamardFamily, *series: str) -> pd.DataFrame:
        """Those of `by_depth` that belong to this family and to one of these series."""
        rows = self.by_depth
        return rows.loc[(rows["kappa"] == family.kappa) & rows["series"].isin(series)]

    def of_one_layer(self, family: HadamardFamily) -> float:
        """The largest error of the one-layer networks at this family's κ."""
        rows = self.one_layer
        return worst(rows.loc[rows["kappa"] == family.kappa, "error"])


def run(params: Params, key: PRNGKeyArray) -> Result:
    families = [HadamardFamily.on_grid(kappa, params.members) for kappa in params.kappa]
    practical_steps = choose_practical_steps(params)
    sources = practical_sources(params, practical_steps)
    errors = measure(families, sources, practical_steps, params, key)

    checks: list[Check] = []
    findings: list[str] = []
    for family in families:
        checks += judge(family, errors, params.constant)
        findings += describe(family, errors)
    tables = [*error_tables(errors, params), witness_table(families, errors)]
    figures = [depth_figure(errors.by_depth, errors.one_layer, params.kappa, params.constant)]

    if errors.practical is not None:
        tasks = sources[0].tasks
        kind = f"{kernel_title(params.kernel)} tasks of {tasks.context} points in {tasks.dim_x}-D"
        tables.append(practical_table(errors.practical, kind))
        figures.append(practical_figure(errors.practical, kind, practical_steps))
        findings += practical_findings(errors.practical, sources, practical_steps)
    findings += describe_left_out(params.kappa, sources)
    return Result(checks, tables, figures, findings)


def choose_practical_steps(params: Params) -> int | None:
    """How long to train the practical TNPs, or None to use only those that come with npbench.

    Training them takes far longer than all the rest, so a κ alone does not ask for it. Other tasks,
    depths or seeds do.
    """
    if params.practical_steps is not None:
        return params.practical_steps
    source = practical_source(STANDARD_KAPPA, params, steps=None)
    return None if is_shipped(source, params.practical_depths, params.seeds) else FALLBACK_STEPS


def practical_sources(params: Params, steps: int | None) -> list[Source]:
    """The practical TNPs' tasks, for each κ at which float64 can draw them and there are TNPs."""
    drawable = [kappa for kappa in params.kappa if kappa <= LARGEST_KAPPA]
    sources = [practical_source(kappa, params, steps) for kappa in drawable]
    if steps is not None:
        return sources
    return [each for each in sources if is_shipped(each, params.practical_depths, params.seeds)]


def practical_source(kappa: float, params: Params, steps: int | None) -> Source:
    """New networks get smaller tasks by default, which a short training and any model can take."""
    dim_x, n = (INPUTS, POINTS) if steps is None else (1, 16)
    return Source(kappa, tasks_at(kappa, params.kernel, params.dim_x or dim_x, params.n or n))


def describe_left_out(kappas: list[float], sources: list[Source]) -> list[str]:
    """Why a κ has no practical TNPs."""
    findings = []
    scored = [source.kappa for source in sources]
    untrained = [f"{kappa:g}" for kappa in kappas if kappa not in scored and kappa <= LARGEST_KAPPA]
    if untrained:
        findings.append(
            f"Practical TNPs, on which no check depends, are left out at κ = {', '.join(untrained)}"
            ": trained ones come with npbench only at κ = 10, 30, 100, 300 and 1000. "
            "--practical-steps N trains new ones."
        )
    if max(kappas) > LARGEST_KAPPA:
        findings.append(f"Float64 cannot draw tasks for practical TNPs at κ > {LARGEST_KAPPA:g}.")
    return findings


def measure(
    families: list[HadamardFamily],
    sources: list[Source],
    practical_steps: int | None,
    params: Params,
    key: PRNGKeyArray,
) -> Errors:
    """The errors of every network, in two jobs that run side by side."""

    def score_practical() -> list[pd.DataFrame]:
        return [
            practical_rows(source, params.practical_depths, params.seeds, practical_steps, key)
            for source in sources
        ]

    def measure_on_families() -> Errors:
        squaring = {
            family.kappa: np.asarray(squaring_jacobians(params.squaring_depth, family.inputs))
            for family in families
        }
        by_depth = [errors_by_depth(each, squaring[each.kappa], params, key) for each in families]
        single_layer = [one_layer.error_rows(family, generator(key)) for family in families]
        return Errors(
            by_depth=pd.concat(by_depth, ignore_index=True),
            one_layer=pd.concat(single_layer),
            practical=None,
            squaring_jacobians=squaring,
        )

    practical, errors = in_parallel(score_practical, measure_on_families)
    if not practical:
        return errors
    return errors._replace(practical=pd.concat(practical, ignore_index=True))


def errors_by_depth(
    family: HadamardFamily, squaring: Floats, params: Params, key: PRNGKeyArray
) -> pd.DataFrame:
    """The polynomial class and squaring, with the floor at every depth that either has."""

    def set_by_hand() -> pd.DataFrame:
        iterations = [
            depth_errors.constructed_rows(family, name, params.depths) for name in ITERATIONS
        ]
        return pd.concat(iterations)

    def train() -> pd.DataFrame:
        return depth_errors.trained_rows(
            family, params.trained_depths, params.seeds, params.steps, key
        )

    constructed, trained = in_parallel(set_by_hand, train)
    measured = pd.concat([constructed, trained, depth_errors.squaring_rows(family, squaring)])
    floor = depth_errors.floor_rows(family, measured["depth"])
    return pd.concat([floor, measured])


def judge(family: HadamardFamily, errors: Errors, constant: float) -> list[Check]:
    checks = [
        check_printed_bound(family, errors, constant),
        check_barrier_of_proof(family, errors),
        *check_floor(family, errors),
        control_by_adaptive_heads(family, errors),
        control_by_encoder(family),
    ]
    return [replace(check, name=f"κ = {family.kappa:.12g}: {check.name}") for check in checks]


def check_printed_bound(family: HadamardFamily, errors: Errors, constant: float) -> Check:
    """Theorem 15 at L = 1: (√κ/4) log(c/ε) ≤ 1, where ε is the error that one layer reaches."""
    # An error below rounding is claimed only down to rounding.
    epsilon = np.maximum(errors.of_one_layer(family), one_layer.rounding(family.kappa))
    demanded_depth = np.sqrt(family.kappa) / 4 * np.maximum(np.log(constant / epsilon), 0)
    check = printed("printed least depth at the error of one layer", demanded_depth, "<=", 1)
    # One network can refute a lower bound, but never confirm it.
    return check.unless(check.outcome == "pass", "float64 cannot show an error far enough below c")


def check_barrier_of_proof(family: HadamardFamily, errors: Errors) -> Check:
    """The proof's claim that L layers do no better than the best polynomial of degree 2L."""
    squaring = errors.rows(family, "squaring")
    error = np.maximum(squaring["error"], squaring_rounding(family.kappa))
    barrier = family.floor(2 * squaring["depth"].to_numpy())
    name = "steps 2 to 6: floor of degree 2L / error of squaring"
    check = proof(name, worst(barrier / error), "<=", 1)
    return check.unless(check.outcome == "pass", SQUARING_STOPS_SHORT)


def check_floor(family: HadamardFamily, errors: Errors) -> list[Check]:
    """What holds instead: the polynomial class reaches (κ − 1)ρ^L/2, and nothing below it."""
    constructed = over_floor(family, errors.rows(family, *ITERATIONS))
    optimal = over_floor(family, errors.rows(family, "optimal"))
    trained = over_floor(family, errors.rows(family, "trained"))

    above = instead("least constructed error / floor", worst(constructed, min), ">=", 1, TOLERANCE)
    deviation = worst(abs(optimal - 1))
    attained = instead("optimal error off the floor, relative", deviation, "<=", TOLERANCE)
    checks = [
        above.unless(not constructed.size, FLOOR_UNRESOLVED),
        attained.unless(not optimal.size, FLOOR_UNRESOLVED),
    ]
    for check in depth_errors.judge_trained(trained):
        checks.append(check.unless(not trained.size, FLOOR_UNRESOLVED))
    return checks


def control_by_adaptive_heads(family: HadamardFamily, errors: Errors) -> Check:
    """The floor must give way once attention may depend on the tokens."""
    squaring = errors.rows(family, "squaring")
    error = np.maximum(squaring["error"], squaring_rounding(family.kappa))
    least_ratio = worst(error / family.floor(squaring["depth"].to_numpy()), min)
    check = control("error / floor with adaptive heads", least_ratio, "<=", 0.5)
    return check.or_inconclusive(SQUARING_STOPS_SHORT)


def control_by_encoder(family: HadamardFamily) -> Check:
    """The floor must give way once the encoder may depend on x."""
    floor = family.floor(1)
    error = worst(two_point_errors(family.mu))
    check = control("error / floor of one layer whose encoder sees x", error / floor, "<=", 0.5)
    return check.unless(family.rounding(1) > floor / 2, FLOOR_UNRESOLVED)


def describe(family: HadamardFamily, errors: Errors) -> list[str]:
    kappa = family.kappa
    findings = []

    one_layer_error = errors.of_one_layer(family)
    if one_layer_error < 1:
        findings.append(
            f"At κ = {kappa:g}, one layer with one head gives K⁻¹y to {one_layer_error:.2g}. Its "
            "decoder does the solving."
        )

    depth, error = converged_squaring(family, errors)
    if 0 < error < family.floor(depth):
        findings.append(
            f"At κ = {kappa:g}, squaring reaches {error:.2g} in {depth} layers. One network "
            f"of the polynomial class needs {least_depth(error, 1 / kappa, 1)} to do so on the "
            "whole family. Weights that are made for a single n × n matrix need at most n − 1."
        )

    trained = over_floor(family, errors.rows(family, "trained"))
    if trained.size:
        findings.append(
            f"At κ = {kappa:g}, the trained polynomial class ends between "
            f"{worst(trained, min):.3g} and {worst(trained):.3g} times the floor."
        )
    return findings


def converged_squaring(family: HadamardFamily, errors: Errors) -> tuple[int, float]:
    """The first depth whose error is down to rounding, or else the last, and its error."""
    rows = errors.rows(family, "squaring")
    converged = rows.loc[rows["error"] <= min(squaring_rounding(family.kappa), 1)]
    row = rows.iloc[-1] if converged.empty else converged.iloc[0]
    return int(row["depth"]), float(row["error"])


def error_tables(errors: Errors, params: Params) -> list[Table]:
    depths = errors.by_depth.loc[errors.by_depth["series"] == "floor", ["kappa", "depth"]]
    # Theorem 15, solved for the error: ε ≥ c exp(−4L/√κ).
    least_error = params.constant * np.exp(-4 * depths["depth"] / np.sqrt(depths["kappa"]))
    return [
        Table(
            "depth",
            "The largest ‖∂output/∂y − K⁻¹‖₂ over the family.",
            errors.by_depth,
            keys=KEYS,
            resolution=squaring_rounding(max(params.kappa)),
        ),
        Table(
            "bound",
            "The least error that the printed bound allows.",
            depths.assign(error=least_error),
            keys=["kappa", "depth"],
        ),
        Table(
            "one_layer",
            "The largest ‖output − K⁻¹y‖ of a TNP with one layer and one head, over the contexts "
            "and over random labels of norm 1. `indexed` says whether points carry their index.",
            errors.one_layer,
            keys=["kappa", "matrices", "indexed"],
            resolution=100 * one_layer.rounding(max(params.kappa)),
        ),
    ]


def witness_table(families: list[HadamardFamily], errors: Errors) -> Table:
    """The squaring network's Jacobian at μ = 1/κ, the family's first member, once converged."""
    rows = []
    for family in families:
        depth, _ = converged_squaring(family, errors)
        gram = family.power(1)[0]
        jacobian = errors.squaring_jacobians[family.kappa][depth, 0]
        for i, j in np.ndindex(gram.shape):
            rows.append((family.kappa, depth, i, j, gram[i, j], jacobian[i, j]))
    return Table(
        "witness",
        "K and the squaring network's Jacobian, entry by entry. These are outputs only. The "
        "weights and forward passes are in proofs/certificates: theorem15.py has the network of "
        "one layer, which settles the theorem, and theorem15_squaring.py has this one.",
        pd.DataFrame(rows, columns=["kappa", "depth", "row", "column", "gram", "jacobian"]),
        keys=["kappa", "row", "column"],
        resolution=squaring_rounding(max(family.kappa for family in families)),
        witness=True,
    )
