"""Table 1: every architecture trained on every target map, beside what the paper expects."""

from functools import partial
from itertools import chain
from typing import NamedTuple

import jax
import pandas as pd
from jaxtyping import PRNGKeyArray

from npbench.config.params import Seeds, Steps
from npbench.figures import Figure, Heatmap, Panel
from npbench.gp import RBF, spectrum
from npbench.paper.common.constructions.finite_rank import best_covariance, best_mean
from npbench.paper.common.fixed_tasks import ROUNDING, FixedTasks
from npbench.paper.common.inputs import midpoints
from npbench.paper.common.numerics.spectra import dimension_for
from npbench.paper.hierarchy.capability_table import (
    COVARIANCE,
    ENTRIES,
    MAPS,
    SMOOTHER,
    TILTED,
    evidence,
    latex,
    paper_entry,
)
from npbench.paper.hierarchy.exact_models import CONSTRUCTIONS, EXACT, constructed_error
from npbench.paper.hierarchy.learners import Learner
from npbench.paper.hierarchy.map_examples import (
    Examples,
    MapParams,
    draw_examples,
    equivariant_floor,
    factorised_floor,
)
from npbench.progress import track
from npbench.result import Check, Result, Table, control, printed, worst
from npbench.tasks import generator
from npbench.training import in_parallel, side_by_side

EPSILON = 0.01
"""What we take "ε-approximately" to allow: this share of the posterior variance."""


class Params(MapParams):
    seeds: Seeds
    steps: Steps


class LatentTNP(NamedTuple):
    """The checks of the table's last row, and the share of the variance that each rank loses."""

    checks: list[Check]
    witness: pd.DataFrame


def run(params: Params, key: PRNGKeyArray) -> Result:
    examples = {name: draw_examples(name, params, key) for name in MAPS}

    def without_training() -> tuple[pd.DataFrame, LatentTNP]:
        return exact_errors(params, examples), latent_tnp(key)

    (exact, latent), trained = in_parallel(
        without_training, partial(trained_errors, params, examples, key)
    )
    return Result(
        checks=[*judge_constructions(exact), *judge_floors(trained, exact), *latent.checks],
        tables=[
            Table("capabilities", ABOUT, trained, keys=["architecture", "map", "seed"]),
            Table("exact", ABOUT_EXACT, exact, keys=["architecture", "map"]),
            Table("evidence", ABOUT_EVIDENCE, evidence(), keys=["architecture", "map"]),
            Table("witness", ABOUT_WITNESS, latent.witness, keys=["k"], witness=True),
        ],
        figures=[FIGURE],
        findings=findings(trained),
        texts={"table1.tex": latex(trained, exact)},
    )


def trained_errors(
    params: Params, examples: dict[str, Examples], key: PRNGKeyArray
) -> pd.DataFrame:
    def train(architecture: str) -> list[tuple[object, ...]]:
        rows = []
        for seed, seed_key in enumerate(jax.random.split(key, params.seeds)):
            learner = Learner(architecture, seed_key)
            for name in MAPS:
                stage = f"Training {architecture} on the {name}"
                error = learner.error(examples[name], params.steps, stage)
                claim = paper_entry(architecture, name)
                rows.append((architecture, name, claim, seed, learner.parameters, error))
        return rows

    rows = chain.from_iterable(side_by_side(train, list(ENTRIES)))
    columns = ["architecture", "map", "paper", "seed", "parameters", "error"]
    return pd.DataFrame(rows, columns=columns)


def exact_errors(params: Params, examples: dict[str, Examples]) -> pd.DataFrame:
    """What needs no training: the constructions' errors, and the floors of a symmetry."""
    cells = [(architecture, name) for architecture, name in CONSTRUCTIONS if name in MAPS]
    rows = []
    for architecture, name in track(cells, "Constructing"):
        error = constructed_error(architecture, name, params, examples[name].held_out)
        rows.append((architecture, name, "constructed", error))

    equivariant = [architecture for architecture in ENTRIES if architecture.endswith("convcnp")]
    floor = equivariant_floor(examples[TILTED].held_out)
    rows += [(architecture, TILTED, "floor", floor) for architecture in equivariant]

    factorised = [architecture for architecture in ENTRIES if "latent" not in architecture]
    floor = factorised_floor(examples[COVARIANCE].held_out)
    rows += [(architecture, COVARIANCE, "floor", floor) for architecture in factorised]
    return pd.DataFrame(rows, columns=["architecture", "map", "series", "error"])


def judge_constructions(exact: pd.DataFrame) -> list[Check]:
    constructed = exact.loc[exact["series"] == "constructed"]
    return [
        printed(f"constructed {row['architecture']}: {row['map']}", row["error"], "<=", EXACT)
        for row in constructed.to_dict("records")
    ]


def judge_floors(trained: pd.DataFrame, exact: pd.DataFrame) -> list[Check]:
    """No trained model gets below the floor that its symmetry sets.

    Poor training would keep it above too. The controls show that this is not the cause.
    """
    floors = exact.loc[exact["series"] == "floor"]
    paired = trained.merge(floors, on=["architecture", "map"], suffixes=("", "_floor"))
    least_ratios = {
        name: worst(rows["error"] / rows["error_floor"], min)
        for name, rows in paired.groupby("map", sort=False)
    }
    above_floors = [
        printed(f"{name}: trained / floor, least", ratio, ">=", 1, 1e-3, seeded=True)
        for name, ratio in least_ratios.items()
    ]

    representable = trained.loc[trained["paper"] == "yes"]
    convcnps = representable.loc[representable["architecture"].str.endswith("convcnp")]
    convcnp_error = convcnps.loc[convcnps["map"] == SMOOTHER, "error"].median(skipna=False)
    attention_error = worst(representable.loc[representable["map"] == TILTED, "error"], min)
    tenth_of_floor = worst(floors.loc[floors["map"] == TILTED, "error"]) / 10
    return [
        *above_floors,
        learns(f"ConvCNPs on the {SMOOTHER}", convcnp_error, tenth_of_floor),
        learns(f"attention on the {TILTED}, least", attention_error, tenth_of_floor),
        learns(f"{COVARIANCE}: training comes near the floor", least_ratios[COVARIANCE], 1.1),
    ]


def learns(name: str, measured: float, bound: float) -> Check:
    return control(name, measured, "<=", bound, seeded=True).or_inconclusive("training fell short")


def latent_tnp(key: PRNGKeyArray) -> LatentTNP:
    """The last row: k ≥ n is needed, and some such k is enough. The encoder is given the answer."""
    n = 2
    m = 64
    tasks = FixedTasks.of(RBF(0.1), midpoints(n), midpoints(m), noise=0.0)
    labels = tasks.held_out(generator(key))

    def mean_error(k: int) -> float:
        return tasks.mean_error(labels, best_mean(tasks, k, labels).mean)

    share_lost = {
        k: tasks.covariance_error(best_covariance(tasks, k).function_covariance)
        for k in range(1, m + 1)
    }
    enough = dimension_for(spectrum(tasks.covariance), EPSILON)
    checks = [
        printed(
            "linear decoder, k = n − 1: least error of the mean", mean_error(n - 1), ">=", EPSILON
        ),
        printed("k = n: error of the mean", mean_error(n), "<=", ROUNDING),
        printed("k from the spectral tail: share lost", share_lost[enough], "<=", EPSILON),
        printed("k = m: share lost", share_lost[m], "<=", ROUNDING),
        control("k no larger than n = 2: share of the variance lost", share_lost[n], ">=", EPSILON),
    ]
    witness = pd.DataFrame(share_lost.items(), columns=["k", "share_lost"]).head(16)
    return LatentTNP(checks, witness)


def findings(trained: pd.DataFrame) -> list[str]:
    """No one threshold tells the two kinds of cell apart, since the maps differ in difficulty."""
    medians = trained.groupby(["paper", "map", "architecture"])["error"].median()
    best_that_cannot = medians.loc["no"].groupby("map").min()
    worst_that_can = medians.loc["yes"].groupby("map").max()
    ratios = (best_that_cannot / worst_that_can).dropna()
    return [
        f"On {(ratios > 1).sum()} of the {len(ratios)} maps that divide the architectures, each "
        "one that can represent the map learns it better than each one that cannot. The best that "
        f"cannot has {ratios.min():.2g} to {ratios.max():.0f} times the error of the worst that "
        "can."
    ]


ABOUT = (
    "Relative squared error on held-out tasks, and whether the paper calls the map representable."
)
ABOUT_EXACT = (
    "Errors that need no training: of hand-set weights, and the least that a translation-"
    "equivariant or a factorised model can have on the held-out tasks."
)
ABOUT_EVIDENCE = "The experiments that each cell rests on, by our reading of the paper."
ABOUT_WITNESS = (
    "The least share of the posterior variance that rank k loses: the eigenvalues after the k-th, "
    "over the trace. RBF with ℓ = 0.1, no noise, context 0.25 and 0.75, targets (i + ½)/64."
)
FIGURE = Figure(
    name="capabilities",
    caption="Within each column, the architectures that can represent the map tend to learn it "
    "best. Each cell gives the median error of the trained models and, below it, whether the map "
    "lies in the architecture's class by our reading of the paper: yes, no, or left open. A small "
    "error above “no” is a good approximation on contexts of this size.",
    panels=[
        Panel(
            marks=[
                Heatmap(
                    table="capabilities",
                    x="map",
                    y="architecture",
                    value="error",
                    label="relative squared error",
                    log=True,
                    limits=(1e-4, 1),
                    annotate=".1e",
                    note="paper",
                )
            ],
            title="trained error, and whether the architecture can represent the map",
        )
    ],
    panel_inches=(7.2, 5.0),
)
