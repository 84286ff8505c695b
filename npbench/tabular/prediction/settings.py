"""What a user can ask of `predict`. No JAX, so that a bad value is refused at once."""

import math
from typing import Annotated, Any, Literal, get_args

import numpy as np
from annotated_types import Interval
from pydantic import BeforeValidator

from npbench.config.params import Parameters, Seed
from npbench.tabular.season import MOST_SEASONS

_Word = Literal["day", "week", "month", "year", "none"]
Season = _Word | float


def _listed(given: Any) -> list[Any]:
    """One value, a sequence of them, or text with commas between them."""
    values = np.atleast_1d(np.array(given, dtype=object)).tolist()
    return [part.strip().lower() for value in values for part in str(value).split(",")]


def _seasons(given: Any) -> list[Any] | None:
    if given is None:
        return None
    seasons = [text if text in get_args(_Word) else _length(text) for text in _listed(given)]
    if len(set(seasons)) > (1 if "none" in seasons else MOST_SEASONS):
        raise ValueError(f"should be none, or up to {MOST_SEASONS} seasons")
    return seasons or ["none"]


def _length(text: str) -> float:
    try:
        length = float(text)
    except ValueError:
        length = math.nan
    if not 0 < length < math.inf:
        raise ValueError(f"should be a positive number, or one of {', '.join(get_args(_Word))}")
    return length


def _levels(given: Any) -> list[Any] | None:
    return None if given is None else _listed(given) or None


class Settings(Parameters):
    ahead: Annotated[int, Interval(ge=1, le=100_000)] | None
    season: Annotated[list[Season] | None, BeforeValidator(_seasons)]
    quantiles: Annotated[
        list[Annotated[float, Interval(gt=0, lt=1)]] | None, BeforeValidator(_levels)
    ]
    samples: Annotated[int, Interval(ge=0, le=1000)]
    trial: bool
    seed: Seed
    allow_negative: bool
