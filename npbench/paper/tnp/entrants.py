"""A user's model in Theorems 15 and 18."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from jaxtyping import PRNGKeyArray

from npbench.diagnostics.entrant import Entrant
from npbench.errors import InputError
from npbench.figures import YOUR_MODEL, Figure, Lines, Panel, Rule
from npbench.paper.common import ladder_trainings
from npbench.paper.common.entering import Attempt, Sweep, spelt_out, sweep, trained_on
from npbench.paper.common.examples import score, split
from npbench.paper.tnp import practical
from npbench.paper.tnp import theorem15_depth_lower_bound as depth_bound
from npbench.paper.tnp import theorem18_dimension_scaling as dimension_scaling
from npbench.paper.tnp.depth_errors import KEYS
from npbench.result import Result, Table, worst
from npbench.tasks import generator

STEPS = {"paper": 3000, "quick": 100}
"""By profile, for the entrant and the TNP beside it in Theorem 15."""
_RIVALS = {
    "floor": "best polynomial in K",
    "conjugate_gradients": "conjugate gradients",
    "tnp": "our TNP",
    "shipped_tnp": f"our TNP after {2 * ladder_trainings.STEPS:,} steps",
}


def theorem15(params: depth_bound.Params, key: PRNGKeyArray, entrant: Entrant, _: Result) -> Result:
    steps = entrant.steps(params.practical_steps or STEPS[entrant.profile])
    sources = depth_bound.practical_sources(params, steps)
    if not sources:
        raise InputError(f"a model is trained only at κ ≤ {practical.LARGEST_KAPPA:g}")

    def measure(attempt: Attempt) -> list[Mapping[str, Any]]:
        rows = []
        for source in sources:
            tasks = source.tasks
            untrained = entrant.build(attempt.size, tasks.low, tasks.high, attempt.key)
            rate = entrant.learning_rate(practical.LEARNING_RATE)
            model = practical.fitted_to_gp_mean(
                untrained, source, attempt.key, attempt.steps, attempt.stage, rate
            )
            error = practical.relative_error(model, source, key)
            rows.append({"kappa": source.kappa, "relative_error": error})
        return rows

    swept = sweep(entrant, "depth", params.practical_depths, params.seeds, steps, key, measure)
    rivals = pd.concat([_rivals(source, params, steps, key) for source in sources])
    kappas = [source.kappa for source in sources]
    about = "RMS distance to the GP mean over its RMS, on held-out tasks."
    figure = Figure(
        name=YOUR_MODEL,
        caption=f"Your model and our TNP after {steps:,} steps each, beside classical methods. "
        "Conjugate gradients and the best polynomial know the kernel, and multiply by it once for "
        "each layer. The polynomial is fitted to these very tasks. Bands span the seeds.",
        panels=[_depth_panel(swept, rivals, kappa) for kappa in kappas],
    )
    findings = []
    for kappa in kappas:
        meaning = f"its relative distance from the GP mean at κ = {kappa:g}"
        findings.append(swept.describe("relative_error", meaning, kappa=kappa))
        findings.append(_describe_rivals(rivals, kappa))
    tables = [swept.table(about, "kappa"), Table("rivals", about, rivals, KEYS)]
    return Result([], tables, [figure], [*findings, *swept.caveats()])


def _rivals(
    source: practical.Source, params: depth_bound.Params, steps: int, key: PRNGKeyArray
) -> pd.DataFrame:
    """Our TNP with as many steps is the fair rival, and the shipped one the strong one."""
    depths = params.practical_depths
    rows = [practical.practical_rows(source, depths, params.seeds, steps, key)]
    if practical.is_shipped(source, depths, params.seeds):
        shipped = practical.practical_rows(source, depths, params.seeds, None, key)
        rows.append(shipped.query("series == 'tnp'").assign(series="shipped_tnp"))
    return pd.concat(rows)


def _depth_panel(swept: Sweep, rivals: pd.DataFrame, kappa: float) -> Panel:
    where = {"kappa": kappa, "series": list(_RIVALS)}
    smoother = rivals.query(f"kappa == {kappa!r} and series == 'smoother'")["relative_error"]
    return Panel(
        marks=[
            Lines(
                table="rivals",
                x="depth",
                y="relative_error",
                by="series",
                where=where,
                labels=_RIVALS,
            ),
            swept.lines("relative_error", kappa=kappa),
            Rule(y=worst(smoother), label="tuned kernel smoother"),
        ],
        title=f"κ = {kappa:g}",
        xlabel="layers, or products with K",
        ylabel="relative RMS error to the GP mean",
        yscale="log",
    )


def _describe_rivals(rivals: pd.DataFrame, kappa: float) -> str:
    depth = rivals["depth"].max()
    deepest = rivals.loc[(rivals["kappa"] == kappa) & (rivals["depth"] == depth)]
    medians = deepest.groupby("series")["relative_error"].median()
    listed = [
        f"{name}, {medians[series]:.2g}" for series, name in _RIVALS.items() if series in medians
    ]
    return f"Beside it, at depth {depth}: {'; '.join(listed)}."


def theorem18(
    params: dimension_scaling.Params, key: PRNGKeyArray, entrant: Entrant, _: Result
) -> Result:
    rng = generator(key)
    sizes = sorted(params.n)
    tasks = {n: dimension_scaling.draw(rng, n, params) for n in sizes}
    padded = {n: split(dimension_scaling.padded(tasks[n], sizes[-1])) for n in sizes}

    def measure(attempt: Attempt) -> list[Mapping[str, Any]]:
        rows = []
        for n, (training, held_out) in padded.items():
            model = trained_on(training, entrant, attempt, reach=sizes[-1] / 2)
            rows.append({"n": n, "error": score(model, spelt_out(held_out))})
        return rows

    swept = sweep(entrant, "dim", params.dims, params.seeds, params.steps, key, measure)

    def panel(n: int) -> Panel:
        return Panel(
            marks=[
                Lines(table="trained", x="dim", y="error", by="series", where={"n": n}),
                swept.lines("error", n=n),
                Rule(x=2 * n, label="$d = 2n$, where a CNP can be exact"),
            ],
            title=f"$n$ = {n}",
            xlabel="dimension $d$",
            ylabel="relative squared error",
            xscale="log2",
            yscale="log",
        )

    figure = Figure(
        name=YOUR_MODEL,
        caption=f"Your model beside ours, which have {params.parameters:,} parameters each at the "
        "largest d. Bands span the seeds.",
        panels=[panel(n) for n in sizes],
    )
    findings = [
        swept.describe("error", f"its relative squared error at n = {n}", n=n) for n in sizes
    ]
    table = swept.table("Held-out squared error over the GP mean's own square.", "n")
    return Result([], [table], [figure], [*findings, *swept.caveats()])
