"""The steps of `npbench advise`, in order."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from npbench.diagnostics.diagnosis import Diagnosis
from npbench.errors import InputError
from npbench.nn import layers_for_reach
from npbench.progress import report
from npbench.tabular.advice import adequacy, candidates, tables_and_figures, windows
from npbench.tabular.advice.overview import overview
from npbench.tabular.advice.recommend import SUPPORT, recommend
from npbench.tabular.advice.settings import Settings
from npbench.tabular.advice.sizes import Sizes, first_within, measure_sizes
from npbench.tabular.fitted.fit import Fit, fit_gp, per_input
from npbench.tabular.reading.dataset import LEAST_ROWS, Dataset
from npbench.tabular.season import season

USUAL_CONTEXT = 64


def advise(whole: Dataset, settings: Settings, file: str, options: Mapping[str, Any]) -> Diagnosis:
    """The `whole` data of the `file`, as read with the reader's `options`. This needs float64."""
    rng = np.random.default_rng(settings.seed)
    series = whole.series()
    name = _longest(series)
    data = series[name]
    context = _context_size(settings, len(data.y))
    period = season(data.x, data.y, data.day)
    fit = fit_gp(data.x, data.y, settings.kernel, rng, season=period)

    report("Sizing the architectures")
    errors = adequacy.residuals(fit, data.x, data.y, rng)
    misfits = adequacy.misfits(errors, data.y)
    stationary = adequacy.is_stationary(fit, errors)
    spacing = adequacy.grid_spacing(data.x)

    x = fit.scaling.inputs(data.x)
    length = windows.correlation_length(fit, x)
    window = min(settings.window or windows.default_window(x, length, context), len(x))
    tasks = windows.sample_tasks(fit.kernel, x, context, window, rng)
    sizes = measure_sizes(tasks, fit.noise)
    # Four cells to a correlation length resolve the kernel; finer than the data gains nothing.
    cell = length / 4
    if spacing is not None:
        cell = max(cell, (spacing / fit.scaling.x_unit).min())

    found = {
        **_rows(whole, fit),
        "series": len(series),
        "series_fitted": name or None,
        **_as_rows_show_it(fit.in_user_units(), data.x),
        "structured": adequacy.has_structure(fit),
        "fits_well": not misfits,
        "residuals": errors._asdict(),
        "regular_grid": spacing is not None,
        "grid_spacing": None if spacing is None else per_input(spacing),
        "stationary": stationary and not fit.has_trend,
        "stationary_after_trend": stationary,
        "context": context,
        "window": window,
        "targets": tasks.rows.shape[1] - context,
        **_sizes(sizes, settings.tolerance, fit, cell),
    }
    found["recommendation"], reasons = recommend(found)
    asked = {
        **options,
        "hold_out": settings.hold_out,
        "context": settings.context,
        "window": settings.window,
    }
    steps = settings.steps or candidates.usual_steps(len(whole.y))
    found["settings"] = candidates.settings_of(found["recommendation"], x.shape[1], steps)
    found["train_command"] = candidates.command(
        found["recommendation"], file, asked, found["settings"]
    )
    tables, figures = tables_and_figures.fit_and_sizes(data, fit, tasks, sizes, settings.tolerance)
    found["predict_command"] = candidates.predict_command(file, options)
    found["worth_training"] = False
    found["verification"] = None
    best = None
    if settings.verify:
        from npbench.tabular.advice.verify import verify  # Only this needs optax.

        scores, best = verify(file, asked, fit.name, steps, settings.seed)
        found["verification"] = tables_and_figures.verification_summary(
            scores, found["recommendation"]
        )
        found["worth_training"] = found["verification"]["beats_predict"]
        tables.append(tables_and_figures.scores_table(scores))
        figures.append(tables_and_figures.SCORES)
    warnings = [*whole.warnings, *misfits, *adequacy.caveats(fit, length, data.x)]
    return Diagnosis(found, overview(found), reasons, warnings, tables, figures, best)


def _longest(series: dict[str, Dataset]) -> str:
    """Among those that can be fitted."""
    lengths = {
        name: len(each.y)
        for name, each in series.items()
        if len(each.y) >= LEAST_ROWS and not each.constant_column()
    }
    if not lengths:
        raise InputError(
            f"too few rows: a fit needs a series of {LEAST_ROWS} in which x and y vary"
        )
    return max(lengths, key=lengths.__getitem__)


def _as_rows_show_it(fitted: dict[str, Any], x: np.ndarray) -> dict[str, Any]:
    """A term of a sum that forgets before the next row comes is noise, as far as the rows tell."""
    if x.shape[1] > 1 or len(fitted["terms"]) == 1:
        return fitted
    step = np.median(np.diff(np.unique(x)))
    terms = fitted["terms"]
    lasting = [term for term in terms if term["period"] or term["lengthscale"] > step] or terms
    brief = [term["signal_std"] for term in terms if term not in lasting]
    return fitted | {
        "lengthscale": lasting[0]["lengthscale"],
        "signal_std": math.hypot(*(term["signal_std"] for term in lasting)),
        "noise_std": math.hypot(fitted["noise_std"], *brief),
    }


def _context_size(settings: Settings, rows: int) -> int:
    window = min(settings.window or rows, rows)
    if settings.context and settings.context > window:
        limit = "the data" if window == rows else "the --window"
        raise InputError(f"--context {settings.context} exceeds the {window} rows of {limit}")
    return settings.context or min(USUAL_CONTEXT, max(window // 2, 2))


def _rows(data: Dataset, fit: Fit) -> dict[str, Any]:
    return {
        "x_columns": list(data.x_names),
        "y_column": data.y_name,
        "x_unit": "days" if all(data.dated) else None,
        "rows_used": len(data.y),
        "rows_dropped": data.rows_dropped,
        "why_dropped": [str(each) for each in data.dropped],
        "rows_fitted": fit.optimum.evidence.innovations.size,
        "blocks": len(fit.optimum.evidence.innovations),
    }


def _sizes(sizes: Sizes, tolerance: float, fit: Fit, cell: float) -> dict[str, Any]:
    radius = sizes.radii[first_within(sizes.field_errors, tolerance)]
    return {
        "tolerance": tolerance,
        "kappa": sizes.kappa,
        "summary_dimension": first_within(sizes.summary_errors, tolerance),
        "latent_dimension": first_within(sizes.latent_errors, tolerance),
        "smoother_error": sizes.smoother_error,
        "depth_floor": sizes.necessary_depth(tolerance),
        "depth": sizes.sufficient_depth(tolerance),
        "receptive_field": per_input(radius * fit.scaling.x_unit),
        "convcnp_cell": per_input(cell * fit.scaling.x_unit),
        "convcnp_layers": layers_for_reach(math.ceil(radius / cell - 1e-6), SUPPORT),
    }
