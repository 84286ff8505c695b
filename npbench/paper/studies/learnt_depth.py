"""How many layers does a trained network need for the GP mean, as κ grows?"""

from dataclasses import replace
from itertools import product
from typing import Annotated

import pandas as pd
from annotated_types import Interval
from jaxtyping import PRNGKeyArray

from npbench.config.params import Parameters, Steps
from npbench.paper.common.ladder import RUNGS
from npbench.paper.common.ladder_trainings import tasks_at, training
from npbench.paper.common.trainings import Training, seeds_of
from npbench.paper.studies import (
    Compared,
    StudySeeds,
    TestTasks,
    depth_laws,
    depth_report,
    doubling,
    rules,
)
from npbench.paper.studies.depth_baselines import SHORTCUTS, baselines
from npbench.paper.studies.depth_laws import growth
from npbench.paper.studies.estimates import Estimate, Measurements, Rows, where
from npbench.paper.studies.held_out import TUNING, YARDSTICKS, HeldOut
from npbench.progress import track
from npbench.result import Check, Result, control, printed, worst

AS_FAST = 0.8
"""A depth follows the polynomial's law if its exponent is this share of the polynomial's."""
REACHES = 1.15
"""The first rung may need so many times the layers of the best polynomial."""
NEVER = "a network never reaches the error"
_Error = Annotated[float, Interval(ge=1e-3, le=10)]


class Params(Parameters):
    kappa: Annotated[list[Annotated[float, Interval(ge=3, le=1e4)]], Compared]
    error: _Error
    relative_error: _Error
    depths: list[Annotated[int, Interval(ge=1, le=16)]]
    seeds: StudySeeds
    steps: Steps
    tasks: TestTasks

    @property
    def errors(self) -> dict[str, float]:
        """What has to be reached, by yardstick."""
        return {"error": self.error, "relative_error": self.relative_error}


def trainings(params: Params, key: PRNGKeyArray) -> list[Training]:
    seeds = seeds_of(key, params.seeds)
    usual = [
        training(rung, kappa, seed, params.steps)
        for rung, kappa, seed in product(reversed(RUNGS), params.kappa, seeds)
    ]
    doubled = [each.doubled() for each in usual]
    return [*doubled, *usual, *(untied(params, seed) for seed in seeds)]


def untied(params: Params, seed: int) -> Training:
    """A TNP as people train it: with weights of its own in each layer, and one read-out."""
    like = training("tnp", params.kappa[-1], seed, params.steps).doubled()
    depth = max(params.depths)
    changes = {"model.tied": False, "model.layers": depth, "model.full_layers": depth}
    return replace(like, settings={**like.settings, **changes}, called="untied")


def run(params: Params, key: PRNGKeyArray) -> Result:
    held_out = {kappa: HeldOut.of(tasks_at(kappa), params.tasks) for kappa in params.kappa}
    tuning = {kappa: HeldOut.of(tasks_at(kappa), params.tasks, TUNING) for kappa in params.kappa}
    rows = []
    for each in track(trainings(params, key), "Scoring the networks"):
        kappa = each.labels["kappa"]
        module = each.module()
        if each.series == "polynomial":
            # Powers of K are nearly parallel, so gradient steps are slow to weigh them.
            module = tuning[kappa].with_best_read_outs(module)
        tasks = held_out[kappa]
        means = tasks.by_layer(module)
        first = len(means) if each.series == "untied" else 1
        for depth in range(first, len(means) + 1):
            rows.append(each.row | {"depth": depth} | tasks.errors(means[depth - 1]))
    classical = [baselines(tasks).assign(kappa=kappa) for kappa, tasks in held_out.items()]
    return conclude(params, {"trained": pd.DataFrame(rows), "baselines": pd.concat(classical)})


def conclude(params: Params, measurements: Measurements) -> Result:
    trained = measurements["trained"]
    classical = measurements["baselines"]
    study = depth_report.Measured.of(trained, classical, params.errors)
    floor = where(study.solver_needs, series="floor")
    checks = judge(trained, classical, study.needs, floor, params)
    return Result(
        rules.unless_brief(checks, params.steps),
        depth_report.tables(study),
        depth_report.figures(study),
        depth_report.findings(study),
    )


def judge(trained: Rows, classical: Rows, needs: Rows, floor: Rows, params: Params) -> list[Check]:
    claims = []
    for measure in params.errors:
        polynomials = growth(where(floor, measure=measure))
        tnps = Estimate.of(where(needs, series="tnp", effort=2, measure=measure), growth)
        name = f"{YARDSTICKS[measure]}: exponent of κ in a trained TNP's depth"
        claims.append(_if_reached(tnps.check(printed, name, ">=", AS_FAST * polynomials)))
    controls = [
        *tasks_are_hard(classical, floor, params),
        reaches_the_polynomial(needs, floor),
        *(check for rung in RUNGS for check in has_converged(rung, trained, needs, params)),
    ]
    return [*rules.resting_on(controls, rules.in_every_yardstick(claims)), *controls]


def tasks_are_hard(classical: Rows, floor: Rows, params: Params) -> list[Check]:
    """A polynomial needs about √κ layers, and no shortcut will do."""
    name = "exponent of κ in the best polynomial's depth"
    root = control(name, growth(where(floor, measure="error")), ">=", AS_FAST / 2)
    hardest = where(classical, kappa=params.kappa[-1])
    least = worst(hardest.loc[hardest["series"].isin(SHORTCUTS), "error"], min)
    name = "at the largest κ: least error of a low rank or a few neighbours"
    shortcuts = control(name, least, ">=", params.error)
    why = "these tasks are too easy to show the law"
    return [_if_reached(root).or_inconclusive(why), shortcuts.or_inconclusive(why)]


def reaches_the_polynomial(needs: Rows, floor: Rows) -> Check:
    first_rung = where(needs, series="polynomial", effort=2)
    both = first_rung.merge(floor, on=["kappa", "measure"], suffixes=("", "_at_best"))
    ratio = worst(both["layers"] / both["layers_at_best"])
    name = "the polynomial class, trained: most layers / the best polynomial's"
    check = control(name, ratio, "<=", REACHES, seeded=True)
    return _if_reached(check).or_inconclusive(rules.UNDERTRAINED)


def has_converged(rung: str, trained: Rows, needs: Rows, params: Params) -> list[Check]:
    """Twice the steps move neither the exponent nor the errors from which it is read."""
    checks = []
    networks = where(trained, series=rung)
    for measure, error in params.errors.items():
        label = f"{rung}, {YARDSTICKS[measure]}"
        curves = where(networks, effort=2).groupby(["kappa", "seed"])
        crossings = pd.concat(depth_laws.crossing(curve, measure, error) for _, curve in curves)
        decisive = networks.merge(crossings[["kappa", "depth"]].drop_duplicates())
        checks.append(
            doubling.converged(f"an error ({label})", decisive, ["kappa", "depth"], measure)
        )

        shorter, longer = (
            Estimate.of(where(needs, series=rung, measure=measure, effort=effort), growth)
            for effort in (1, 2)
        )
        low, high = longer.interval
        checks.append(
            doubling.effect_survives(f"the exponent ({label})", shorter, longer, high - low)
        )
    return [*map(_if_reached, checks)]


def _if_reached(check: Check) -> Check:
    return check.unless(not check.finite, NEVER)
