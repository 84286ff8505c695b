"""Few, round ticks in plain text. matplotlib labels a log axis in mathtext, which is slow."""

import math

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import AutoLocator, MaxNLocator, NullLocator

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_TICKS = 8


def thin_linear_axis(axis: Axis, whole: bool) -> None:
    if isinstance(axis.get_major_locator(), AutoLocator):
        steps = [1, 2, 5, 10]
        axis.set_major_locator(
            MaxNLocator(7, integer=whole, steps=steps, min_n_ticks=1 if whole else 3)
        )


def place_of_zero(values: np.ndarray) -> float:
    """Where a log axis shows the exact zeros among `values`: well below everything else."""
    positive = values[np.isfinite(values) & (values > 0)]
    if not (positive.size and (values == 0).any()):
        return 0.0
    low, high = np.log10([positive.min(), positive.max()])
    return 10 ** (low - max(0.3, (high - low) / 7))


def label_log_axis(axis: Axis, base: int, zero: float) -> None:
    low, high = np.sort(axis.get_view_interval()).clip(1e-300, 1e300)
    if zero:
        low = zero**0.93 * high**0.07  # Leave room for the tick that stands for zero.
    ticks = _log_ticks(low, high, base)
    labels = dict(zip(ticks, _log_labels(ticks, base), strict=True))
    labels |= {zero: "0"} if zero else {}
    axis.set_ticks(list(labels), list(labels.values()))
    axis.set_minor_locator(NullLocator())


def _log_ticks(low: float, high: float, base: int) -> list[float]:
    """The roundest numbers that give the axis at least three ticks."""
    exponents = range(math.floor(math.log(low, base)), math.ceil(math.log(high, base)) + 1)
    stride = max(1, math.ceil((len(exponents) - 2) / _MOST_TICKS))
    for multiples in [(1,), (1, 3), (1, 2, 5)] if base == 10 else [(1,)]:
        ticks = [m * float(base) ** e for e in exponents if e % stride == 0 for m in multiples]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) >= (3 if base == 10 else 2):
            return ticks
    even = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [float(tick) for tick in even if low <= tick <= high]


def _log_labels(ticks: list[float], base: int) -> list[str]:
    exponents = [math.log2(tick) for tick in ticks]
    # As decimals, 0.0625 and its halves would run into each other.
    if base == 2 and min(ticks, default=1) < 0.1 and all(e.is_integer() for e in exponents):
        return ["2" + str(int(e)).translate(_SUPERSCRIPTS) for e in exponents]
    plain = all(1e-3 <= tick <= (1e4 if base == 10 else 1e5) for tick in ticks)
    return [f"{tick:.10g}" if plain else _power(tick) for tick in ticks]


def _power(value: float) -> str:
    mantissa, exponent = f"{value:.3e}".split("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return power if float(mantissa) == 1 else f"{float(mantissa):g}×{power}"
