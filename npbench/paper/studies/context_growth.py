"""Does a fixed depth fail as the context grows, and is κ the reason?"""

from itertools import product
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from annotated_types import Interval
from jaxtyping import PRNGKeyArray

from npbench.config.params import Parameters, Steps
from npbench.figures import Figure, Lines, Panel
from npbench.paper.common.trainings import Training, rbf_tasks, seeds_of
from npbench.paper.studies import Compared, StudySeeds, TestTasks, doubling, rules
from npbench.paper.studies.estimates import (
    INTERVALS,
    Estimate,
    Measurements,
    Rows,
    exponent,
    where,
)
from npbench.paper.studies.held_out import MEASURES, YARDSTICKS, HeldOut
from npbench.paper.studies.standard_tnps import tnp_settings
from npbench.progress import track
from npbench.result import Check, Result, Table, control, printed, worst
from npbench.tasks import GPTasks

POINT = ["series", "growth", "n", "trained_at"]
"""The columns that tell one setting from another."""
GROWTHS = {"denser": "Denser: κ rises", "wider": "Wider: κ stays"}
TRANSFORMERS = ("tnp", "te-tnp")
"""The models that Section 10 speaks of."""
NOISE = 0.04
DENSITY = 4
"""The points to a unit in the smallest contexts, which the wider ones keep."""
POINTS_A_STEP = 512
"""The batch shrinks as the context grows, so that every training sees as many labels."""
LEARNT = 0.15
"""The relative error that shows, on the smallest contexts, that a training works."""
_SETTINGS: dict[str, dict[str, Any]] = {
    "tnp": tnp_settings(depth=4, steps=0),
    "te-tnp": {"model.layers": 4, "model.extent": 4.0, "training.learning_rate": 0.005},
    "convcnp": {
        "model.points_per_unit": 8,
        "model.channels": 24,
        "model.activation": "silu",
        "training.learning_rate": 0.004,
    },
    "squaring-np": {"model.extent": 4.0, "training.learning_rate": 0.01},
}


class Params(Parameters):
    models: list[Literal["tnp", "te-tnp", "convcnp", "squaring-np"]]
    n: Annotated[list[Annotated[int, Interval(ge=4, le=1024)]], Compared]
    seeds: StudySeeds
    steps: Steps
    squaring_steps: Steps
    tasks: TestTasks


def source(params: Params, growth: str, n: int) -> GPTasks:
    """The smallest context is the same in both kinds of growth."""
    width = (n if growth == "wider" else params.n[0]) / DENSITY
    return rbf_tasks(noise=NOISE, context=n, targets=max(n // 2, 1), low=-width / 2, high=width / 2)


def training(params: Params, model: str, growth: str, n: int, seed: int) -> Training:
    if n == params.n[0]:
        growth = "denser"  # Both kinds start from the same tasks, so one network serves both.
    settings = _SETTINGS[model] | {
        "training.batch": max(POINTS_A_STEP // n, 1),
        "training.steps": params.squaring_steps if model == "squaring-np" else params.steps,
    }
    return Training({"growth": growth, "n": n}, model, source(params, growth, n), settings, seed)


def trainings(params: Params, key: PRNGKeyArray) -> list[Training]:
    seeds = seeds_of(key, params.seeds)
    usual = [
        training(params, model, growth, n, seed)
        for model, growth, n, seed in product(params.models, GROWTHS, params.n, seeds)
    ]
    ends = params.n[0], params.n[-1]
    longer = [
        training(params, model, "denser", n, seed).doubled()
        for model, n, seed in product(params.models, ends, seeds)
    ]
    distinct = {each.name: each for each in usual + longer}
    return list(distinct.values())


def measure(params: Params, key: PRNGKeyArray) -> pd.DataFrame:
    """Each network on its own tasks, and those of the smallest context on all the tasks."""
    sources = {(growth, n): source(params, growth, n) for growth, n in product(GROWTHS, params.n)}
    held_out = {point: HeldOut.of(tasks, params.tasks) for point, tasks in sources.items()}
    kappas = {point: tasks.kappa() for point, tasks in held_out.items()}
    rows = []
    for network in track(trainings(params, key), "Scoring the networks"):
        module = network.module()
        trained_at = network.labels["n"]
        tested_everywhere = trained_at == params.n[0] and network.effort == 1
        for (growth, n), tasks in held_out.items():
            if tested_everywhere or sources[growth, n] == network.tasks:
                tested = {"growth": growth, "n": n, "trained_at": trained_at}
                scores = {"measured_kappa": kappas[growth, n]} | tasks.scores(module)
                rows.append(network.row | tested | scores)
    return pd.DataFrame(rows)


def run(params: Params, key: PRNGKeyArray) -> Result:
    return conclude(params, {"trained": measure(params, key)})


def conclude(params: Params, measurements: Measurements) -> Result:
    rows = measurements["trained"]
    rows = rows.assign(sizes=np.where(rows["trained_at"] == rows["n"], "seen", "unseen"))
    least = params.n[0]
    seen = where(rows, sizes="seen")
    fits = []
    checks = []
    findings = []
    for model in params.models:
        networks = {
            "seen": where(seen, series=model, effort=1),
            "unseen": where(rows, series=model, effort=1, trained_at=least),
        }
        for sizes, growth, name in product(networks, GROWTHS, YARDSTICKS):
            power = exponent_in_n(networks[sizes], growth, name)
            fits += power.rows(series=model, growth=growth, sizes=sizes, measure=name)
        checks += judge(model, where(seen, series=model), least)
        findings.append(describe(model, networks["seen"], networks["unseen"], least))
    checks.append(only_density_raises_kappa(seen, params))
    denser = where(seen, growth="denser")
    findings.append(
        doubling.describe(
            denser, ["series", "n"], "relative_error", "{} at n = {}".format, "relative error"
        )
    )
    keys = ["series", "growth", "sizes", "measure", "seed"]
    tables = [
        Table("trained", MEASURES, rows, [*POINT, "effort", "seed"]),
        Table("fits", f"Exponents in n: {INTERVALS}", pd.DataFrame(fits), keys),
    ]
    figures = [growth_figure(), unseen_figure(least)]
    return Result(rules.unless_brief(checks, params.steps), tables, figures, findings)


def exponent_in_n(rows: Rows, growth: str, measure: str = "relative_error") -> Estimate:
    return Estimate.of(where(rows, growth=growth), lambda part: exponent(part["n"], part[measure]))


def judge(model: str, seen: Rows, least: int) -> list[Check]:
    usual = where(seen, effort=1)
    smallest = worst(where(usual, n=least)["relative_error"])
    learnt = control(
        f"{model}: relative error at n = {least}", smallest, "<=", LEARNT, seeded=True
    ).or_inconclusive("the training fails even on the smallest contexts")
    if model not in TRANSFORMERS:
        return [learnt]
    rises = []
    rises_faster = []
    for name, label in YARDSTICKS.items():
        denser = exponent_in_n(usual, "denser", name)
        lead = denser.minus(exponent_in_n(usual, "wider", name))
        rises.append(denser.check(printed, f"{model}, {label}: exponent in n, denser", ">=", 0))
        rises_faster.append(lead.check(printed, f"{model}, {label}: denser − wider", ">=", 0))
    claims = [*rules.in_every_yardstick(rises), *rules.in_every_yardstick(rises_faster)]
    power = exponent_in_n(usual, "denser")
    longer = exponent_in_n(doubling.longest(seen, POINT), "denser")
    controls = [
        learnt,
        doubling.converged(f"{model}'s error", seen, POINT, "relative_error"),
        doubling.effect_survives(f"{model}'s denser exponent", power, longer, power.mean),
    ]
    return [*rules.resting_on(controls, claims), *controls]


def only_density_raises_kappa(seen: Rows, params: Params) -> Check:
    least = params.n[0]
    most = params.n[-1]
    kappas = seen.groupby(["growth", "n"])["measured_kappa"].first()
    rises = {growth: kappas[growth, most] / kappas[growth, least] for growth in GROWTHS}
    apart = rises["denser"] / rises["wider"]
    return control("rise of κ: denser / wider", apart, ">=", (most / least) ** 0.5)


def describe(model: str, seen: Rows, unseen: Rows, least: int) -> str:
    powers = ", ".join(
        f"{exponent_in_n(seen, 'denser', name)} for the {label}"
        for name, label in YARDSTICKS.items()
    )
    return (
        f"On denser contexts, {model}'s exponents in n are {powers}. On wider ones its relative "
        f"error has {exponent_in_n(seen, 'wider')}. Trained at n = {least} alone, that error has "
        f"{exponent_in_n(unseen, 'denser').mean:.2f} on denser contexts and "
        f"{exponent_in_n(unseen, 'wider').mean:.2f} on wider ones."
    )


def growth_figure() -> Figure:
    return Figure(
        name="growth",
        caption="The distance to the GP at a fixed depth, in three yardsticks, as the context "
        "grows denser (above) or wider (below). Each size has its own network, and bands span "
        "the seeds.",
        panels=[panel(growth, name, sizes="seen") for growth, name in product(GROWTHS, YARDSTICKS)],
    )


def unseen_figure(least: int) -> Figure:
    return Figure(
        name="unseen",
        caption=f"The same for the networks that were trained at n = {least}, on sizes that they "
        "never saw.",
        panels=[
            panel(growth, name, trained_at=least) for growth, name in product(GROWTHS, YARDSTICKS)
        ],
    )


def panel(growth: str, measure: str, **chosen: Any) -> Panel:
    rows = {"growth": growth, "effort": 1, **chosen}
    return Panel(
        marks=[Lines(table="trained", x="n", y=measure, by="series", where=rows)],
        title=GROWTHS[growth],
        xlabel="context size $n$",
        ylabel=YARDSTICKS[measure],
        xscale="log2",
        yscale="log",
    )
