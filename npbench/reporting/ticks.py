"""Few, round ticks. Matplotlib's locators place them, and two things are done here.

On a log axis, its defaults leave one or two labels where the axis spans a few decades, and labels
that overlap where it spans less than one. So the multiples of each power are chosen by the span.

Its formatters choose a notation tick by tick (0.001 beside 10⁻⁶), and write in mathtext, which
nearly doubles the time to draw. So the labels are plain text, in one notation for the whole axis.
"""

import math
from datetime import date

import numpy as np
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import AutoLocator, LogLocator, MaxNLocator, NullLocator

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_ROUND_STEPS = [1, 2, 5, 10]
_MOST_POWERS = 8
_MULTIPLES = {10: [(1,), (1, 3), (1, 2, 5)], 2: [(1,)]}
"""For each base, the multiples of its powers that may have a tick, the roundest first."""
_LEAST_TICKS = {10: 3, 2: 2}
_LARGEST_DECIMAL = {10: 1e4, 2: 1e5}


def thin_linear_axis(axis: Axis, whole: bool) -> None:
    """With `whole`, the ticks are integers. An axis that has ticks of its own keeps them."""
    if isinstance(axis.get_major_locator(), AutoLocator):
        locator = MaxNLocator(7, integer=whole, steps=_ROUND_STEPS, min_n_ticks=1 if whole else 3)
        axis.set_major_locator(locator)


def label_dates(axis: Axis) -> None:
    """The axis counts days since 1970, as matplotlib's dates do."""
    least, most = date2num([date(2, 1, 1), date(9999, 1, 1)])
    axis.set_view_interval(*np.clip(axis.get_view_interval(), least, most), ignore=True)
    locator = AutoDateLocator(minticks=3, maxticks=8)
    axis.set_major_locator(locator)
    axis.set_major_formatter(ConciseDateFormatter(locator))


def place_of_zero(values: np.ndarray) -> float:
    """Where a log axis shows the exact zeros among `values`: well below everything else.

    It is 0 if there is nothing to show.
    """
    positive = values[np.isfinite(values) & (values > 0)]
    if positive.size == 0 or not (values == 0).any():
        return 0.0
    low, high = np.log10([positive.min(), positive.max()])
    return 10 ** (low - max(0.3, (high - low) / 7))


def label_log_axis(axis: Axis, base: int, zero: float) -> None:
    """`zero` is the `place_of_zero`."""
    low, high = np.sort(axis.get_view_interval()).clip(1e-300, 1e300)
    if zero:
        low = zero**0.93 * high**0.07  # Leave room for the tick that stands for zero.
    ticks = _log_ticks(low, high, base)
    labels = _log_labels(ticks, base)
    if zero:
        ticks.append(zero)
        labels.append("0")
    axis.set_ticks(ticks, labels)
    axis.set_minor_locator(NullLocator())


def _log_ticks(low: float, high: float, base: int) -> list[float]:
    """The roundest numbers that give the axis enough ticks, or else evenly spaced ones."""

    def in_view(locator: LogLocator | MaxNLocator) -> list[float]:
        with np.errstate(over="ignore"):  # A locator also proposes a tick beyond each end.
            return [float(tick) for tick in locator.tick_values(low, high) if low <= tick <= high]

    for multiples in _MULTIPLES[base]:
        ticks = in_view(LogLocator(base, multiples, numticks=_MOST_POWERS))
        if len(ticks) >= _LEAST_TICKS[base]:
            return ticks
    return in_view(MaxNLocator(5, steps=_ROUND_STEPS))


def _log_labels(ticks: list[float], base: int) -> list[str]:
    exponents = [math.log2(tick) for tick in ticks]
    are_powers_of_two = base == 2 and all(exponent.is_integer() for exponent in exponents)
    # As decimals, 0.0625 and its halves would run into each other.
    if are_powers_of_two and any(tick < 0.1 for tick in ticks):
        return [_power(2, int(exponent)) for exponent in exponents]
    if all(1e-3 <= tick <= _LARGEST_DECIMAL[base] for tick in ticks):
        return [f"{tick:.10g}" for tick in ticks]
    return [_scientific(tick) for tick in ticks]


def _scientific(value: float) -> str:
    mantissa, exponent = f"{value:.3e}".split("e")
    power = _power(10, int(exponent))
    return power if float(mantissa) == 1 else f"{float(mantissa):g}×{power}"


def _power(base: int, exponent: int) -> str:
    return f"{base}{str(exponent).translate(_SUPERSCRIPTS)}"
