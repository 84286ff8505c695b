"""Theorem 24: each inclusion as an embedding of weights, and each separation as a task."""

from typing import Any, NamedTuple

import jax
import pandas as pd
from jaxtyping import PRNGKeyArray

from npbench.config.params import Seeds, Steps
from npbench.figures import Bars, Figure, Lines, Panel, Points
from npbench.paper.hierarchy.depths import printed_product_error
from npbench.paper.hierarchy.edges import (
    EQUAL,
    Hierarchy,
    HierarchyParams,
    measure_hierarchy,
    title,
)
from npbench.paper.hierarchy.exact_models import CONSTRUCTIONS, EXACT, constructed_error
from npbench.paper.hierarchy.learners import LAYERS, Learner
from npbench.paper.hierarchy.map_examples import MapParams, draw_examples
from npbench.paper.hierarchy.separations import LENGTHSCALE
from npbench.progress import track
from npbench.result import Check, Result, Table, control, printed, proof, worst
from npbench.training import in_parallel, side_by_side

TASKS = MapParams(n=8, lengthscale=LENGTHSCALE, noise=0.01)


class Params(HierarchyParams):
    seeds: Seeds
    steps: Steps


class Contest(NamedTuple):
    """A map that `upper` represents. For a step in depth, `lower` may come as close."""

    lower: str
    upper: str
    map: str
    relation: str = "⊊"

    @property
    def name(self) -> str:
        if self.lower == self.upper:
            return f"{title(self.lower)} alone"
        first, second = (self.lower, self.upper)[:: -1 if self.relation == "⊄" else 1]
        return f"{title(first)} {self.relation} {title(second)}"


SEPARATIONS = [
    Contest("cnp", "anp", "stationary smoother"),
    Contest("anp", "tnp1", "smoothed residual"),
    Contest("cnp", "convcnp0", "stationary smoother"),
    Contest("convcnp0", "convcnp1", "one-hop sum"),
    Contest(f"convcnp{LAYERS}", "anp", "non-stationary smoother", "⊄"),
    Contest("anp", f"convcnp{LAYERS}", "GP mean on a grid", "⊄"),
]
ALONE = Contest("cnp", "cnp", "mean statistic")
"""Every other loser wins some separation, which shows that its training works."""
LEARNT = 0.02


def run(params: Params, key: PRNGKeyArray) -> Result:
    deeper = [
        Contest(f"{branch}{layers}", f"{branch}{layers + 1}", f"GP mean {where} a grid")
        for branch, where in {"tnp": "off", "convcnp": "on"}.items()
        for layers in range(1, min(params.depth, LAYERS))
    ]
    hierarchy, table = in_parallel(
        lambda: measure_hierarchy(params, key),
        lambda: contests([*SEPARATIONS, ALONE, *deeper], params, key),
    )
    medians = table.groupby(["edge", "series"])["error"].median()
    gains = [medians[step.name, "upper"] / medians[step.name, "lower"] for step in deeper]
    return Result(
        checks=[
            *hierarchy.checks,
            *(c for pair in SEPARATIONS for c in judge(table, pair.name)),
            *losers_can_learn(table),
            *judge_proof(hierarchy, params),
        ],
        tables=[*hierarchy.tables, Table("tasks", ABOUT, table, keys=["edge", "series", "seed"])],
        figures=FIGURES,
        findings=[
            f"In trained networks one more layer multiplies the error by {min(gains):.2f} to "
            f"{max(gains):.2f}. They lie outside the classes in which depth is shown to be strict."
        ],
    )


def architecture(node: str) -> tuple[str, int]:
    name = node.rstrip("0123456789")
    layers = int(node.removeprefix(name) or LAYERS)
    return (name, layers) if layers else ("pure-convcnp", LAYERS)


def contests(pairs: list[Contest], params: Params, key: PRNGKeyArray) -> pd.DataFrame:
    examples = {name: draw_examples(name, TASKS, key) for name in {pair.map for pair in pairs}}
    keys, rows = jax.random.split(key, params.seeds), []

    def train(case: tuple[str, str]) -> list[tuple[int, float]]:
        node, task = case
        name, layers = architecture(node)
        stage = f"Training {title(node)} on the {task}"
        learners = [Learner(name, seed_key, layers) for seed_key in keys]
        return [(x.parameters, x.error(*examples[task], params.steps, stage)) for x in learners]

    cases = list({(node, pair.map): None for pair in pairs for node in (pair.lower, pair.upper)})
    trained = dict(zip(cases, side_by_side(train, cases), strict=True))
    for pair in track(pairs, "Constructing"):
        for series, node in {"lower": pair.lower, "upper": pair.upper}.items():
            for seed, measured in enumerate(trained[node, pair.map]):
                rows.append((pair.name, pair.map, series, architecture(node)[0], seed, *measured))
        name = architecture(pair.upper)[0]
        if pair in SEPARATIONS and (name, pair.map) in CONSTRUCTIONS:
            error = constructed_error(name, pair.map, TASKS, examples[pair.map][1])
            rows.append((pair.name, pair.map, "constructed", name, None, 0, error))
    columns = ["edge", "map", "series", "architecture", "seed", "trained_parameters", "error"]
    return pd.DataFrame(rows, columns=columns)


def judge(table: pd.DataFrame, edge: str) -> list[Check]:
    errors = table.loc[table["edge"] == edge].set_index("series")["error"]
    lower, upper, built = (errors.loc[[series]] for series in ("lower", "upper", "constructed"))
    ratio = upper.median(skipna=False) / lower.median(skipna=False)
    return [
        printed(f"{edge}: constructed, on the task", worst(built), "<=", EXACT),
        printed(f"{edge}: ratio of trained errors", ratio, "<=", 0.9, seeded=True).or_inconclusive(
            "training did not bring out the difference"
        ),
    ]


def losers_can_learn(table: pd.DataFrame) -> list[Check]:
    checks = []
    for loser in dict.fromkeys(pair.lower for pair in SEPARATIONS):
        won = next(pair for pair in (*SEPARATIONS, ALONE) if pair.upper == loser)
        errors = table.loc[(table["edge"] == won.name) & (table["series"] == "upper"), "error"]
        name = f"{title(loser)} trained on the {won.map}, which it represents: error"
        check = control(name, worst(errors), "<=", LEARNT, seeded=True)
        checks.append(check.or_inconclusive("its losses may be those of the training"))
    return checks


def judge_proof(hierarchy: Hierarchy, params: Params) -> list[Check]:
    product = printed_product_error(params.kappa, params.depth)
    return [
        proof("strictness in L: error of ∏(I + αK) / its bound", product, "<=", 1),
        proof(
            "the filter w = 1, for a CNP that reads x: error",
            hierarchy.gaps["cnp that reads x"],
            "<=",
            EQUAL,
        ),
    ]


ABOUT = (
    "Relative squared error on held-out tasks, for the architecture that lacks the map (lower) and "
    "the one that has it (upper, and constructed)."
)


def _contest_panel(pair: Contest) -> Panel:
    where: dict[str, Any] = {"edge": pair.name, "series": ["lower", "upper"]}
    bars = Bars(table="tasks", x="architecture", y="error", by="architecture", where=where)
    layers = ", one layer" if pair.upper.endswith("1") else ""
    return Panel(
        marks=[bars],
        title=pair.map + layers,
        ylabel="relative squared error",
        yscale="log",
        ylim=(1e-7, 2),
    )


def _depth_panel(branch: str, title: str) -> Panel:
    rows: dict[str, Any] = {"table": "depths", "x": "layers", "where": {"branch": branch}}
    return Panel(
        marks=[
            Lines(**rows, y="floor", name="floor", labels={"floor": "least error in the class"}),
            Points(**rows, y="constructed", name="constructed"),
        ],
        title=title,
        xlabel="layers $L$",
        ylabel=r"$\| J - K^{-1} \|_2$",
        ylim=(0, None),
    )


FIGURES = [
    Figure(
        name="separations",
        caption="On each map that separates two architectures, the one that can represent it "
        "(right bar) also learns it better than the one that cannot (left bar). Bars are medians "
        "over seeds, and whiskers the range. Hand-set weights of the right one are exact.",
        panels=[_contest_panel(pair) for pair in SEPARATIONS],
        panel_inches=(2.9, 2.4),
    ),
    Figure(
        name="depth",
        caption="Within the two restricted classes, a network of L + 1 layers gets below the "
        "least error that any network of L layers can have.",
        panels=[
            _depth_panel("tnp", "TNPs of the polynomial class"),
            _depth_panel("convcnp", "ConvCNPs with three taps"),
        ],
    ),
]
