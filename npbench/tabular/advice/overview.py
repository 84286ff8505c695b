"""The measurements of `advise` in words."""

from npbench.diagnostics.diagnosis import MODEL
from npbench.tabular.advice.recommend import PREDICT, Measured, amount


def overview(found: Measured) -> dict[str, str]:
    lines = {
        "Data": _data(found),
        "Fit": _fit(found),
        "Geometry": f"{_grid(found)}; {_stationarity(found)}",
        "Tasks": f"{found['context']} context points from {found['window']:,} neighbouring rows; "
        f"κ = {found['kappa']:.3g}",
        "Advice": _advice(found),
        "Predict": found["predict_command"],
        "To train": found["recommendation"],
        "Train it": found["train_command"],
    }
    if found["verification"]:
        lines |= _verification(found)
    return lines


def _advice(found: Measured) -> str:
    if found["worth_training"]:
        return f"train a model: {found['verification']['best']} beat predict on every seed"
    if found["verification"]:
        return (
            "use predict, which needs no training: the best network did not beat it on every seed"
        )
    return (
        "use predict, which needs no training. A short training beat it on three of ten public "
        "data sets, and narrowly. --verify tests that on your file"
    )


def _data(found: Measured) -> str:
    inputs = ", ".join(f"'{name}'" for name in found["x_columns"])
    parts = [
        f"'{found['y_column']}' against {inputs}",
        ", ".join([f"{found['rows_used']:,} rows used", *found["why_dropped"]]),
    ]
    if found["series"] > 1:
        fitted = f"{found['series_fitted']!r}, the longest that varies"
        parts.append(f"of {found['series']:,} series, the GP is fitted to {fitted}")
    if found["blocks"] > 1:
        rows = f"{found['rows_fitted']:,} rows in {found['blocks']} blocks"
        parts.append(f"the GP is fitted to a subsample of {rows}")
    return "; ".join(parts)


def _fit(found: Measured) -> str:
    unit = found["x_unit"]
    parts = [f"{found['kernel']} kernel", f"lengthscale {amount(found['lengthscale'], unit)}"]
    if found["period"]:
        parts.append(f"period {amount(found['period'], unit)}")
    parts += [f"signal std {found['signal_std']:.3g}", f"noise std {found['noise_std']:.3g}"]
    if found["trend"]:
        parts.append(f"trend {amount(found['trend'])} {'a day' if unit else 'per unit of x'}")
    return "; ".join(parts)


def _grid(found: Measured) -> str:
    if not found["regular_grid"]:
        return "not on a grid"
    return f"on a grid of spacing {amount(found['grid_spacing'], found['x_unit'])}"


def _stationarity(found: Measured) -> str:
    if not found["stationary_after_trend"]:
        return "not stationary"
    return "stationary" if found["stationary"] else "stationary apart from its trend"


def _verification(found: Measured) -> dict[str, str]:
    checked = found["verification"]
    lines = {}
    for name, score in checked["scores"].items():
        low, high = score["loglik_range"]
        seeds = "" if name in ("gp", PREDICT) else f" (seeds {low:.3f} to {high:.3f})"
        lines[f"Held out, {name}"] = (
            f"log-likelihood {score['loglik']:.3f}{seeds}, RMSE {score['rmse']:.3g}"
        )
    best = checked["best"]
    advised = found["recommendation"]
    if best == advised:
        verdict = f"{advised} scored best of the networks"
    elif checked["supports_advice"]:
        verdict = f"{best} led the networks, but its seeds overlap with those of {advised}"
    else:
        verdict = f"{best} beat {advised} on every seed, against the advice"
    if checked["scores"]["gp"]["loglik"] > checked["scores"][best]["loglik"]:
        verdict += ". The fitted GP did better still"
    caveat = "Small models and short training also measure how fast each learns"
    kept = f"the best {best} is in the subfolder {MODEL}, for `npbench predict --model`"
    return lines | {"Verification": f"{verdict}. {caveat} (see --steps).", "Kept": kept}
