"""One look for every figure: colour-blind-safe, and the same for a series wherever it appears."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

from npbench.figures import YOUR_MODEL

# Okabe and Ito's palette, without its faint yellow, and with some of Paul Tol's muted colours.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PINK = "#CC79A7"
SKY = "#56B4E9"
INDIGO = "#332288"
OLIVE = "#999933"
TEAL = "#44AA99"
PINE = "#117733"
WINE = "#882255"
PURPLE = "#AA4499"
SAND = "#DDCC77"
BLACK = "#000000"
GREY = "#777777"

RC: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E8E8E8",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.8,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    "legend.columnspacing": 1.4,
    "legend.handletextpad": 0.5,
    "figure.constrained_layout.wspace": 0.05,
    "figure.constrained_layout.hspace": 0.05,
}


@dataclass(frozen=True)
class Look:
    color: str
    marker: str = ""
    linestyle: str = "-"


MODELS = {
    "cnp": Look(ORANGE, "o"),
    "anp": Look(GREEN, "s"),
    "tnp": Look(BLUE, "^"),
    "pure-convcnp": Look(PINK, "v"),
    "convcnp": Look(RED, "D"),
    "te-tnp": Look(INDIGO, "v"),
    "pt-tnp": Look(TEAL, "<"),
    "squaring-np": Look(PINK, "P"),
    "bank-np": Look(PURPLE, "X"),
    "gnp": Look(SAND, "o"),
    "agnp": Look(PINE, "s"),
    "convgnp": Look(WINE, "D"),
    "latent-cnp": Look(OLIVE, "o", "--"),
    "latent-anp": Look(SKY, "s", "--"),
    "latent-tnp": Look(INDIGO, "^", "--"),
}
LOOKS = {
    # What theory says: no markers.
    "floor": Look(BLACK),
    "exact": Look(BLACK),
    "gp": Look(BLACK),
    "bound": Look(BLACK, linestyle="--"),
    "printed_bound": Look(BLACK, linestyle="--"),
    "corrected_bound": Look(BLACK, linestyle="-."),
    "reference": Look(GREY, linestyle="--"),
    **MODELS,
    "another_seed": Look(GREY, linestyle="--"),
    "validation": Look(BLACK, linestyle="--"),
    # A table and its prediction.
    "observed": Look(GREY, "."),
    "predicted": Look(RED, "."),
    "prediction": Look(RED, "."),
    # Two contexts that a model cannot tell apart, in colours that leave the CNP and the ANP theirs.
    "C": Look(BLUE, "o"),
    "C′": Look(PINK, "s"),
    # Kinds of weights.
    "optimal": Look(BLUE, "o"),
    "constructed": Look(BLUE, "o"),
    "chebyshev": Look(SKY, "s"),
    "neumann": Look(ORANGE, "v"),
    "conjugate_gradients": Look(OLIVE, "*"),
    "trained": Look(GREEN, "D"),
    "trained_linear": Look(GREEN, "D"),
    "polynomial": Look(GREEN, "D"),
    "attention": Look(ORANGE, "s"),
    "squaring": Look(RED, "^"),
    "printed": Look(PINK, "X"),
    "control": Look(GREY, "x"),
    # Even a built-in model keeps this look, to stand out from the experiment's own.
    YOUR_MODEL: Look(WINE, "o"),
}
NAMES = {
    "gp": "GP",
    "cnp": "CNP",
    "anp": "ANP",
    "tnp": "TNP",
    "te-tnp": "TE-TNP",
    "pure-convcnp": "pure ConvCNP",
    "convcnp": "ConvCNP",
    "latent-cnp": "latent CNP",
    "latent-anp": "latent ANP",
    "latent-tnp": "latent TNP",
    "chebyshev": "Chebyshev",
    "neumann": "Neumann",
    "gaussian": "Gaussian",
    "rbf": "RBF",
    "matern12": "Matérn 1/2",
    "matern32": "Matérn 3/2",
    "matern52": "Matérn 5/2",
}
"""How legends and ticks spell the names that tables write in lower case."""
_SPARE = [
    Look(BLUE, "o"),
    Look(ORANGE, "s"),
    Look(GREEN, "D"),
    Look(RED, "^"),
    Look(PINK, "v"),
    Look(SKY, "P"),
    Look(INDIGO, "X"),
    Look(OLIVE, "*"),
]
_SHADES = (0.0, -0.45, 0.45, -0.7, 0.7)
"""For the series of one model in a figure: how far each is from its colour, to black or white."""
_MODEL_BY_SPELLING = {name: name for name in MODELS} | {
    NAMES[name].lower(): name for name in MODELS if name in NAMES
}
_MODEL = re.compile(rf"(?<![a-z])({'|'.join(_MODEL_BY_SPELLING)})(?![a-z])")


def looks(labels: Mapping[str, str]) -> dict[str, Look]:
    """The look of each series of a figure, given its name and its label in the legend.

    A series that shows a model has that model's colour, and a shade of it if it is not the first.
    Any other has its name's own look, or else a colour that the figure does not use.
    """
    chosen = {name: LOOKS[name] for name in labels if name in LOOKS}
    shown = Counter(name for name in labels if name in MODELS)
    for name, label in labels.items():
        model = _model_in(name) or _model_in(label)
        if model and name not in (*MODELS, YOUR_MODEL):
            chosen[name] = _variant(name, model, earlier=shown[model])
            shown[model] += 1

    taken = {look.color for look in chosen.values()}
    free = [look for look in _SPARE if look.color not in taken]
    spare = cycle(free + [replace(look, linestyle=":") for look in _SPARE])
    return {name: chosen.get(name) or next(spare) for name in labels}


def _model_in(text: str) -> str | None:
    """The model that a text such as "trained_cnp" or "ConvCNP, 8 nodes a unit" names first."""
    match = _MODEL.search(text.lower())
    return _MODEL_BY_SPELLING[match[1]] if match else None


def _variant(name: str, model: str, earlier: int) -> Look:
    """The look of a series that shows a model, after `earlier` series of the same model."""
    usual = MODELS[model]
    color = _shade(usual.color, _SHADES[earlier % len(_SHADES)])
    if name in LOOKS:
        return replace(LOOKS[name], color=color)
    markers = [usual.marker, *(look.marker for look in _SPARE if look.marker != usual.marker)]
    return replace(usual, color=color, marker=markers[earlier % len(markers)])


def _shade(color: str, amount: float) -> str:
    """`color` mixed with white, or for a negative `amount` with black."""
    goal = 255 if amount > 0 else 0
    channels = bytes.fromhex(color.removeprefix("#"))
    mixed = bytes(round(channel + abs(amount) * (goal - channel)) for channel in channels)
    return f"#{mixed.hex().upper()}"
