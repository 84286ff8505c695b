"""A user's model in the studies: it is trained as one of ours is, and scored beside them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import pandas as pd
from jaxtyping import PRNGKeyArray

from npbench.diagnostics.entrant import Entrant
from npbench.figures import YOUR_MODEL, Bars, Figure, Lines, Panel
from npbench.paper.common import entering
from npbench.paper.common.ladder_trainings import tasks_at
from npbench.paper.common.trainings import Training, seeds_of
from npbench.paper.studies import (
    bayesian_optimisation,
    contest,
    context_growth,
    few_shot,
    image_completion,
    irregularity,
    learnt_depth,
    spatial_field,
)
from npbench.paper.studies.contest import FULL, Contest
from npbench.paper.studies.estimates import Rows, where
from npbench.paper.studies.held_out import scored
from npbench.paper.studies.standard_tnps import EXPECTED, tnp_settings
from npbench.result import Result, Table

Trainings = Sequence[Training]
_NAMES = {"floor": "best polynomial in K", "conjugate_gradients": "conjugate gradients"}


@dataclass(frozen=True)
class StudyEntry:
    """The entrant takes the place of the model in each training that it is `like`.

    `measure` gives its rows, and `rivals` the study's own to set beside them. The figure shows `y`
    against `x`, with a panel for each value of the column `panels`.
    """

    like: Callable[[Any, PRNGKeyArray], Trainings]
    measure: Callable[[Any, Trainings], Rows]
    rivals: Callable[[Result], Rows]
    x: str
    y: str
    meaning: str
    panels: str = ""
    xscale: Any = "linear"
    yscale: Any = "linear"

    def trainings(self, params: Any, key: PRNGKeyArray, entrant: Entrant) -> list[Training]:
        ours = self.like(params, key)
        if entrant.varies:
            usable = entrant.sizes(training.labels["depth"] for training in ours).usable
            ours = [training for training in ours if training.labels["depth"] in usable]
        distinct = {training.name: _with_entrant(training, entrant) for training in ours}
        return list(distinct.values())

    def __call__(self, params: Any, key: PRNGKeyArray, entrant: Entrant, result: Result) -> Result:
        trainings = self.trainings(params, key, entrant)
        yours = self.measure(params, trainings).assign(series=YOUR_MODEL)
        keys = list(dict.fromkeys(filter(None, ["series", self.panels, self.x])))
        rows: Rows = pd.concat([self.rivals(result), yours])[[*keys, "seed", self.y]]
        rows = rows.astype({"seed": "Int64"})
        steps = trainings[0].config["training.steps"]
        figure = Figure(
            name=YOUR_MODEL,
            caption=f"Your model after {steps:,} steps, beside the study's own. Bands and "
            "whiskers span the seeds.",
            panels=[self._panel(rows, entrant, **part) for part in self._parts(rows)],
        )
        findings = [self._describe(rows, entrant, steps, **part) for part in self._parts(rows)]
        about = f"The {self.meaning} of {entrant.name}, and of those that it is drawn beside."
        table = Table(YOUR_MODEL, about, rows, [*keys, "seed"])
        findings += entering.caveats(entrant, self.like(params, key)[0].config["training.steps"])
        return Result([], [table], [figure], findings)

    def _parts(self, rows: Rows) -> list[dict[str, Any]]:
        if not self.panels:
            return [{}]
        return [{self.panels: value} for value in rows[self.panels].drop_duplicates().tolist()]

    def _panel(self, rows: Rows, entrant: Entrant, **part: Any) -> Panel:
        kind = Lines if rows[self.x].dtype.kind in "if" else Bars
        mark = kind(
            table=YOUR_MODEL,
            x=self.x,
            y=self.y,
            by="series",
            where=part,
            labels=entering.labels(entrant) | _NAMES,
        )
        return Panel(
            marks=[mark],
            title=_in_words(part),
            xlabel="" if self.x == "series" else self.x,
            ylabel=self.meaning,
            xscale=self.xscale,
            yscale=self.yscale,
        )

    def _describe(self, rows: Rows, entrant: Entrant, steps: int, **part: Any) -> str:
        """At the last value of x."""
        if self.x != "series":
            part[self.x] = where(rows, series=YOUR_MODEL, **part)[self.x].iloc[-1]
        chosen = where(rows, **part) if part else rows
        values = {name: entering.spread(each) for name, each in chosen.groupby("series")[self.y]}
        yours = values.pop(YOUR_MODEL)
        others = "; ".join(f"{_NAMES.get(name, name)}, {value}" for name, value in values.items())
        place = f" with {_in_words(part)}" if part else ""
        return (
            f"Your model, {entrant.name}: after {steps:,} steps, its {self.meaning}{place} is "
            f"{yours}. Beside it: {others}."
        )


def _in_words(part: dict[str, Any]) -> str:
    return ", ".join(
        f"{'κ' if name == 'kappa' else name} = {value if isinstance(value, str) else f'{value:g}'}"
        for name, value in part.items()
    )


def _with_entrant(like: Training, entrant: Entrant) -> Training:
    settings = {key: value for key, value in like.settings.items() if not key.startswith("model.")}
    if not entrant.is_gaussian and settings.get("training.objective") == "expected-likelihood":
        del settings["training.objective"]  # That expectation is exact only for a Gaussian.
    settings |= entrant.keys_at(like.labels.get("depth"))
    settings["training.learning_rate"] = entrant.learning_rate(
        settings.get("training.learning_rate", 0.003)
    )
    # An effort multiplies the steps, and the user's number is the whole.
    steps = entrant.steps(like.config["training.steps"])
    labels = {key: value for key, value in like.labels.items() if key != "dim"}
    return replace(
        like,
        model=entrant.model,
        settings=settings | {"training.steps": steps},
        labels=labels,
        effort=1,
        called=f"your-{entrant.name}",
    )


def _on_gp_tasks(params: Any, trainings: Trainings) -> Rows:
    return scored(trainings, params.tasks)


def _tnps_by_depth(params: learnt_depth.Params, key: PRNGKeyArray) -> Trainings:
    """By likelihood, one depth at a time: the ladder's loss would not suit any other model."""

    def tnp(kappa: float, depth: int, seed: int) -> Training:
        settings = tnp_settings(depth, params.steps) | EXPECTED | {"training.learning_rate": 0.003}
        return Training({"kappa": kappa, "depth": depth}, "tnp", tasks_at(kappa), settings, seed, 2)

    points = product(params.kappa, params.depths, seeds_of(key, params.seeds))
    return [tnp(*point) for point in points]


def _tnps_and_solvers(result: Result) -> Rows:
    classical = result.table("baselines")
    tnps = where(result.table("trained"), series="tnp", effort=2)
    return pd.concat([classical.loc[classical["series"].isin(_NAMES)], tnps])


LEARNT_DEPTH = StudyEntry(
    like=_tnps_by_depth,
    measure=_on_gp_tasks,
    rivals=_tnps_and_solvers,
    x="depth",
    y="relative_error",
    meaning="relative error",
    panels="kappa",
    xscale="log2",
    yscale="log",
)


def _tnps_by_context(params: context_growth.Params, key: PRNGKeyArray) -> Trainings:
    points = product(context_growth.GROWTHS, params.n, seeds_of(key, params.seeds))
    return [context_growth.training(params, "tnp", *point) for point in points]


def _in_both_growths(params: context_growth.Params, trainings: Trainings) -> Rows:
    """One network serves the smallest context of both."""
    rows = scored(trainings, params.tasks)
    shared = where(rows, n=params.n[0]).assign(growth="wider")
    return pd.concat([shared, rows])


CONTEXT_GROWTH = StudyEntry(
    like=_tnps_by_context,
    measure=_in_both_growths,
    rivals=lambda result: where(result.table("trained"), sizes="seen", effort=1),
    x="n",
    y="excess_kl",
    meaning="excess KL",
    panels="growth",
    xscale="log2",
    yscale="log",
)


def _tnps_by_layout(params: irregularity.Params, key: PRNGKeyArray) -> Trainings:
    points = product(["grid", *params.inputs], seeds_of(key, params.seeds))
    return [irregularity.training(params, irregularity.NO_GRID, *point) for point in points]


def _by_network(result: Result) -> Rows:
    rows = where(result.table("trained"), effort=1)
    return rows.assign(series=rows["network"])


IRREGULARITY = StudyEntry(
    like=_tnps_by_layout,
    measure=_on_gp_tasks,
    rivals=_by_network,
    x="inputs",
    y="excess_kl",
    meaning="excess KL",
    yscale="log",
)


def _in_contest(
    held: Contest, scorer: Callable[[Any], Callable[[Any], list[dict]]], **figure: Any
) -> StudyEntry:
    """`scorer(params)` gives the function that scores a module."""

    def recommended(params: contest.Params, key: PRNGKeyArray) -> Trainings:
        seeds = seeds_of(key, params.seeds)
        return [held.training(held.named, params.seconds, seed) for seed in seeds]

    def measure(params: contest.Params, trainings: Trainings) -> Rows:
        score = scorer(params)
        return contest.measured(trainings, lambda _, module: score(module))

    def rivals(result: Result) -> Rows:
        rows = where(result.table("trained"), effort=FULL)
        return rows.loc[rows["series"] != "control"]

    usual = {"x": "series", "y": "loglik", "meaning": "log-likelihood of a target"}
    return StudyEntry(recommended, measure, rivals, **(usual | figure))


def _on_waves(params: contest.Params) -> Callable[[Any], list[dict]]:
    score = few_shot.scorer(few_shot.Waves(), params.tasks)
    return lambda module: [score(module)]


def _on_digits(params: contest.Params) -> Callable[[Any], list[dict]]:
    tasks = image_completion.held_out(params)
    return lambda module: [contest.network_scores(module, tasks)]


def _on_terrain(params: contest.Params) -> Callable[[Any], list[dict]]:
    return partial(spatial_field.scores_by_sampling, spatial_field.held_out(params))


def _in_searches(params: contest.Params) -> Callable[[Any], list[dict]]:
    return partial(bayesian_optimisation.network_curve, params.tasks)


FEW_SHOT = _in_contest(few_shot.CONTEST, _on_waves)
IMAGE_COMPLETION = _in_contest(image_completion.CONTEST, _on_digits)
SPATIAL_FIELD = _in_contest(spatial_field.CONTEST, _on_terrain, panels="sampling")
BAYESIAN_OPTIMISATION = _in_contest(
    bayesian_optimisation.CONTEST, _in_searches, x="evaluations", y="regret", meaning="regret"
)
