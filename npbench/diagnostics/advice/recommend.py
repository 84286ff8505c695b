"""From the measurements to an architecture, with the statement behind each step."""

import math
from collections.abc import Mapping
from typing import Any

from npbench.diagnostics.diagnosis import Reason

SUPPORT = 5
"""The filter size for which a ConvCNP's layers are counted."""
Measured = Mapping[str, Any]


def recommend(found: Measured) -> tuple[str, list[Reason]]:
    if not found["structured"]:
        return "cnp", []
    return "squaring-np", []


def amount(value: float | list[float], unit: str | None = None) -> str:
    """One number for each input, with the unit if they have one."""
    values = value if isinstance(value, list) else [value]
    return ", ".join(f"{each:.4g}" for each in values) + (f" {unit}" if unit else "")


def _finite_rank(found: Measured) -> Reason:
    k = math.comb(len(found["x_columns"]) + 2, 2)
    return Reason(
        f"A quadratic fits best. It has {k} features, so a CNP with a summary of "
        f"{k * (k + 3) // 2} numbers holds its posterior, and a latent of {k} its covariance.",
        ["example8", "corollary65"],
        "the decoder knows the size of the context, which a mean hides.",
    )


def _summary(found: Measured) -> Reason:
    return Reason(
        f"A CNP needs a summary of at least {found['summary_dimension']} numbers for these "
        f"contexts of {found['context']} points, and is never exact once they outnumber it.",
        ["theorem7", "theorem6"],
        "the number is for encoders that are linear in y and tuned to each context's inputs; "
        "inputs that vary can need more, and a nonlinear encoder fewer.",
    )


def _coupling(found: Measured) -> Reason:
    missed = "The best kernel smoother that was tried misses the GP's mean by "
    missed += f"{found['smoother_error']:.1%}"
    if found["smoother_error"] <= found["tolerance"]:
        return Reason(
            f"{missed}, so the context points need not interact. An ANP represents such a "
            "smoother, and for a stationary kernel so does a pure ConvCNP.",
            ["theorem9", "proposition21"],
            "contexts no denser than these, and a positive kernel on a bounded domain.",
        )
    return Reason(
        f"{missed}. The GP's weights depend on how the context points lie to one another, which "
        "an ANP's attention and a pure ConvCNP's filter do not see.",
        ["theorem12", "proposition51"],
        "a summary of fixed size; one that grows with the context, with a decoder that undoes "
        "it, can escape (theorem18).",
    )


def _stationarity(found: Measured) -> Reason:
    if not found["stationary_after_trend"]:
        return Reason(
            "The process does not look stationary, and a ConvCNP treats every place alike.",
            ["theorem23", "proposition19"],
            "the model is to learn from position; a ConvCNP can still adapt to the labels nearby.",
        )
    looks = "Once its trend is subtracted, the" if found["trend"] else "The"
    if (dim := len(found["x_columns"])) > 2:
        return Reason(f"{looks} process looks stationary, but a grid in {dim} inputs is too large.")
    return Reason(
        f"{looks} process looks stationary, so a ConvCNP's translation equivariance loses nothing.",
        ["proposition19"],
        "a readout that ignores the target's position, and shifts by whole cells of the grid.",
    )


def _field(found: Measured) -> Reason:
    unit = found["x_unit"]
    return Reason(
        f"A ConvCNP must see {amount(found['receptive_field'], unit)} to either side. With cells "
        f"of {amount(found['convcnp_cell'], unit)} that is {found['convcnp_layers']} layers of "
        f"{SUPPORT} taps, each of which adds {SUPPORT // 2} cells.",
        ["theorem56"],
        "the radius is necessary for any model; the layers assume a narrow filter and no dilation.",
    )


def _grid(found: Measured) -> Reason:
    if found["regular_grid"]:
        return Reason(
            "The inputs lie on a grid, where CNN layers can apply K⁻¹ as fast as a TNP's.",
            ["theorem22", "proposition52"],
            "two channels, filters as wide as the kernel, and a periodic grid or a mask on the "
            "nodes without a context point.",
        )
    return Reason(
        "The inputs do not lie on a grid. No depth is then known to suffice for a ConvCNP, so "
        "test it against a TNP with --verify.",
        ["remark58"],
        "the paper leaves this case open.",
    )


def _depth(found: Measured) -> Reason:
    return Reason(
        f"At κ = {found['kappa']:.3g}, a TNP that is one fixed polynomial in K needs "
        f"{found['depth_floor']} layers to apply K⁻¹, and {found['depth']} suffice for the mean.",
        ["theorem15", "proposition14", "corollary16"],
        "the polynomial class, with κ of K itself (a softmax changes it: lemma48). Attention that "
        "adapts to the tokens can manage with a depth that grows as log κ.",
    )


def _latent(found: Measured) -> Reason:
    return Reason(
        f"For joint samples at {found['targets']} targets, a latent variable needs at least "
        f"{found['latent_dimension']} dimensions.",
        ["theorem25", "corollary66"],
        "a linear decoder, and an empty context; a nonlinear decoder can exceed that rank.",
    )
