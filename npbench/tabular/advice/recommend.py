"""From the measurements to an architecture, with what the studies saw behind each step."""

from collections.abc import Mapping
from typing import Any

from npbench.diagnostics.diagnosis import Reason

SUPPORT = 5
"""The filter size for which a ConvCNP's layers are counted."""
LARGEST_SOLVE = 256
"""The largest context on which `squaring-np` was studied. Its time grows with the cube."""
PREDICT = "predict"
"""Its name among the scores of `--verify`."""
Measured = Mapping[str, Any]


def recommend(found: Measured) -> tuple[str, list[Reason]]:
    """The model that did well after the least training on like tasks, by its name in `train`."""
    if not found["structured"]:
        text = "y is noise about a fixed mean, and a CNP's summary holds a mean and a variance."
        return "cnp", [Reason(text, ["theorem3"], "the fitted GP, which found no correlation.")]
    on_grid = found["regular_grid"] and found["stationary_after_trend"]
    if on_grid and len(found["x_columns"]) <= 2:
        network = "convcnp"
        why = _convcnp(found)
    else:
        network = "tnp"
        why = _tnp()
    rest = [why, _simpler(), _footnote(found)]
    if found["context"] <= LARGEST_SOLVE:
        return "squaring-np", [_squaring(network), *rest]
    large = (
        f"With {found['context']} context points, the solves of squaring-np cost too much. Up to "
        f"{LARGEST_SOLVE} it would be the first choice."
    )
    return network, [Reason(large, ["context-growth"]), *rest]


def amount(value: float | list[float], unit: str | None = None) -> str:
    """One number for each input, with the unit if they have one."""
    values = value if isinstance(value, list) else [value]
    return ", ".join(f"{each:.4g}" for each in values) + (f" {unit}" if unit else "")


def _squaring(runner_up: str) -> Reason:
    return Reason(
        "With a quarter of the others' steps, squaring-np came within 0.12 nats of the best of "
        "five small models on waves and on one real field, and matched it in optimisation. It "
        f"starts as a GP, so it needs few rows. The second choice is {runner_up}.",
        ["few-shot", "bayesian-optimisation", "spatial-field"],
        "data that is roughly Gaussian. With thousands of examples that are far from it, such as "
        "images, test the others with --verify (image-completion).",
    )


def _convcnp(found: Measured) -> Reason:
    return Reason(
        "The inputs lie on a grid and the process looks stationary. On one such field, a "
        "ConvCNP was level with a TNP of three times its size. It has to see "
        f"{amount(found['receptive_field'], found['x_unit'])} to either side.",
        ["spatial-field", "irregularity", "theorem56"],
        "a context that fills much of the grid; on sparse samples the TNP was ahead.",
    )


def _tnp() -> Reason:
    return Reason(
        "A ConvCNP wants a stationary process on a grid of one or two inputs, and this is none. A "
        "TNP assumes neither. With four inputs and 32 points, about three layers came within a "
        "tenth of the GP's mean, at condition numbers up to 1,000.",
        ["spatial-field", "learnt-depth"],
        "contexts of some dozens of points, and enough rows to learn from.",
    )


def _simpler() -> Reason:
    return Reason(
        "After the same steps, a CNP and an ANP were behind a TNP on sine waves and on a real "
        "field, and a little behind on small images. That shows what they learn, and not what they "
        "can represent.",
        ["few-shot", "image-completion", "spatial-field"],
        "a short training. A CNP does reach the ceiling on a family that is linear and known.",
    )


def _footnote(found: Measured) -> Reason:
    return Reason(
        f"A footnote on the theory, for an error of {100 * found['tolerance']:g}% in the GP's "
        f"mean: a linear CNP needs a summary of {found['summary_dimension']} numbers, a linear "
        f"decoder a latent of {found['latent_dimension']}, and one fixed polynomial in K "
        f"{found['depth_floor']} to {found['depth']} layers. None of these binds a nonlinear "
        "network.",
        ["theorem7", "theorem25", "theorem15", "learnt-depth"],
    )
