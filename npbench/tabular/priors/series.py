"""Simulated series of three kinds: long recordings, short business series, and loads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
import scipy  # `scipy.signal` is slow to import, and loading the shipped model never uses it.
from annotated_types import Interval
from numpy.random import Generator
from scipy import ndimage

from npbench.tabular.neighbours import JOBS, Rows, stretches_by_phase
from npbench.tabular.priors.draws import (
    CONTEXT,
    batches_of,
    chance,
    heavy_tailed,
    log_uniform,
    some_rows,
    task_of,
    warped,
)
from npbench.tasks import Batch

_STEPS = 1024
"""Of a recording."""


class _Simulation(NamedTuple):
    """The `periods` are those that the model is told, which may be nearly right or wrong."""

    time: np.ndarray
    y: np.ndarray
    periods: list[float]
    rows: Rows


@dataclass(frozen=True)
class Series:
    """The inputs are the time, and the time over the period of each of so many `seasons`.

    Where a series is told fewer periods, the other inputs are zero.
    """

    seasons: Annotated[int, Interval(ge=1, le=2)] = 1
    dim_y = 1

    @property
    def dim_x(self) -> int:
        return 1 + self.seasons

    def batches(self, rng: Generator, batch: int) -> Iterator[Batch]:
        return batches_of(self._task, rng, batch)

    def _task(self, rng: Generator) -> Batch:
        simulate = (_recording, _business, _load)[rng.choice(3, p=[0.33, 0.52, 0.15])]
        time, y, periods, rows = simulate(rng)
        if chance(rng, 0.06):
            y = _intermittent(rng, y, rows)
        told = [*periods, np.inf, np.inf][: self.seasons]
        x = (time - time[rows.context[-1]])[:, None] / np.array([1, *told])
        return task_of(rng, x, y, rows)


def _recording(rng: Generator) -> _Simulation:
    """Trends, random walks, cycles and seasons, with heavy tails and a changing volatility."""
    # With two steps to a unit of time, half of them are dropped, which leaves uneven gaps.
    steps_per_unit = 1 if chance(rng, 0.75) else 2
    time = np.arange(_STEPS) / steps_per_unit
    period = log_uniform(rng, 4, 60)
    if chance(rng, 0.6):
        period = round(period)
    longer = period * log_uniform(rng, 2.5, 20)
    is_seasonal = chance(rng, 0.55)
    has_longer = chance(rng, 0.15)

    log_volatility = chance(rng, 0.5) * rng.uniform(0, 0.6) * _autoregression(rng, 10, 200)
    varies_with_season = chance(rng, 0.3) and is_seasonal
    angles = 2 * np.pi * (time / period + rng.random())
    log_volatility += varies_with_season * rng.uniform(0, 0.5) * np.sin(angles)

    def shocks() -> np.ndarray:
        return heavy_tailed(rng, _STEPS) * np.exp(log_volatility)

    def component(values: Any, odds: float, size: tuple[float, float]) -> np.ndarray:
        return chance(rng, odds) * log_uniform(rng, *size) * _locally_standardised(values)

    damping = 1 - 1 / log_uniform(rng, 3, 60)
    cycle = _damped_cycle(shocks(), period * steps_per_unit, damping)
    jumps = shocks() * (1e-3 + (rng.random(_STEPS) < 0.01))

    walk = _autoregression(rng, 1, 1000, shocks())
    y = component(walk, odds=0.65, size=(0.2, 2))
    wandering_slope = np.cumsum(_autoregression(rng, 1, 100, shocks()))
    y += component(wandering_slope, odds=0.3, size=(0.3, 3))
    smooth = ndimage.gaussian_filter1d(shocks(), log_uniform(rng, 1, 60))
    y += component(smooth, odds=0.4, size=(0.2, 2))
    line = rng.choice([-1, 1]) * time
    y += component(line, odds=0.35, size=(0.2, 4))
    steps_or_kinks = jumps.cumsum() if chance(rng, 0.5) else jumps.cumsum().cumsum()
    y += component(steps_or_kinks, odds=0.12, size=(0.2, 2))
    y += component(cycle, odds=0.15, size=(0.3, 2))
    y += component(_season(rng, time / period), odds=is_seasonal, size=(0.2, 3))
    y += component(_season(rng, time / longer), odds=has_longer, size=(0.2, 3))
    most_noise = 1.5 if chance(rng, 0.5) else 0.2
    y += component(shocks(), odds=1, size=(0.01, most_noise))
    y = warped(rng, y / y[-256:].std())

    error = chance(rng, 0.5) * rng.normal() * log_uniform(rng, 1e-4, 5e-3)
    periods = [period * (1 + error)] if chance(rng, 0.95 if is_seasonal else 0.4) else []
    periods += [longer] if chance(rng, 0.9 if has_longer else 0.15) else []
    kept = rng.random(_STEPS) < (0.9 if chance(rng, 0.3) else 1) / steps_per_unit
    job = JOBS[rng.choice(3, p=[0.3, 0.35, 0.35])]
    return _Simulation(time[kept], y[kept], periods, some_rows(rng, time[kept, None], job))


def _business(rng: Generator) -> _Simulation:
    """Some years of sales or prices, to be forecast: a level that grows, turns and jumps.

    The sizes are those of a logarithm's changes, in units of the level's usual shock.
    """
    period = rng.choice([12, 4, 7, 1], p=[0.5, 0.3, 0.08, 0.12])
    known = int(log_uniform(rng, max(8, 1.5 * period), 1.5 * CONTEXT))
    ahead = int(np.clip(max(period, 4) * rng.uniform(1, 2.5), 3, known))
    steps = known + ahead
    time = np.arange(steps, dtype=float)
    log_volatility = rng.uniform(0, 0.5) * _autoregression(rng, 5, 100, rng.normal(size=steps))

    def shocks() -> np.ndarray:
        return rng.standard_t(log_uniform(rng, 3, 30), steps) * np.exp(log_volatility)

    def rare(wait: float) -> np.ndarray:
        return rng.random(steps) < 1 / wait

    growth = chance(rng, 0.7) * log_uniform(rng, 0.05, 2) * rng.choice([-1, 1], p=[0.25, 0.75])
    regimes = rare(log_uniform(rng, 15, 150)).cumsum()
    turns = chance(rng, 0.6) * rng.uniform(0.3, 1.2) * rng.normal(size=steps + 1)[regimes]
    slope = growth + max(abs(growth), 0.3) * turns
    slope += chance(rng, 0.5) * log_uniform(rng, 0.1, 1.5) * _autoregression(rng, 1, 30, shocks())
    jumps = chance(rng, 0.4) * log_uniform(rng, 2, 10) * rare(50) * rng.normal(size=steps)
    y = np.cumsum(slope + jumps + shocks())

    cycle = _damped_cycle(shocks(), log_uniform(rng, 12, 70), rng.uniform(0.8, 0.97))
    y += chance(rng, 0.25) * log_uniform(rng, 1, 6) * cycle / cycle.std()
    y += chance(rng, 0.4) * log_uniform(rng, 0.5, 5) * _autoregression(rng, 0.5, 10, shocks())
    noise = chance(rng, 0.8) * log_uniform(rng, 0.3, 20)
    y += noise * shocks() * (1 + chance(rng, 0.3) * 3 * rare(30))
    if period > 1 and chance(rng, 0.7):
        y += np.hypot(noise, 1) * log_uniform(rng, 0.3, 8) * _season(rng, time / period)

    # Half are seen on the wrong scale, as `predict` tries both the values and their logarithms.
    bend = chance(rng, 0.5) * rng.uniform(-0.25, 0.5) / y.std()
    y = np.expm1(bend * (y - y.mean())) / bend if bend else y
    periods = [period] if period > 1 and chance(rng, 0.95) else []
    rows = Rows(np.arange(known)[-CONTEXT:], np.arange(known, steps))
    return _Simulation(time, y, periods, rows)


def _load(rng: Generator) -> _Simulation:
    """Weeks of demand or traffic: a daily shape that the weekend changes, and weather."""
    day = int(rng.choice([24, 48]))
    week = 7 * day
    known = int(week * log_uniform(rng, 2, 8))
    steps = known + int(log_uniform(rng, 4, week))
    time = np.arange(steps, dtype=float)

    def weather(least_days: float, most_days: float) -> np.ndarray:
        return _autoregression(rng, least_days * day, most_days * day, heavy_tailed(rng, steps))

    is_weekend = (time // day + rng.integers(7)) % 7 >= 5
    is_holiday = (rng.random(steps) < 0.015 * chance(rng, 0.5))[(time // day).astype(int)]
    shape = _season(rng, time / day)
    at_rest = rng.uniform(-1, 0) * shape + rng.normal() + _season(rng, time / day) / 3
    y = shape + chance(rng, 0.7) * log_uniform(rng, 0.2, 1.5) * (is_weekend | is_holiday) * at_rest
    y += chance(rng, 0.4) * log_uniform(rng, 0.02, 0.4) * _season(rng, time / week)
    size = log_uniform(rng, 0.03, 1)
    y += size * weather(0.5, 30) * (1 + rng.uniform(0, 0.6) * shape)
    y += size * log_uniform(rng, 0.1, 1) * ndimage.gaussian_filter1d(weather(0.05, 0.5), day / 24)
    y += size * log_uniform(rng, 0.03, 1) * heavy_tailed(rng, steps)

    periods: list[float] = [day, week]
    if chance(rng, 0.25):
        rows = some_rows(rng, time[:, None], JOBS[rng.choice(3)])
    else:
        tasks = list(stretches_by_phase(time[:known, None], time[known:, None], CONTEXT, periods))
        context, targets = tasks[rng.integers(len(tasks))]
        rows = Rows(context, known + targets)
    return _Simulation(time, warped(rng, y / y.std()), periods, rows)


def _intermittent(rng: Generator, y: np.ndarray, rows: Rows) -> np.ndarray:
    """Mostly zero, as rain or the sales of a spare part. It is likelier where `y` is high."""
    signal = rng.uniform(0, 1) * np.tanh((y - y[rows.context].mean()) / y[rows.context].std())
    excess = signal + rng.normal(size=len(y))
    excess -= np.quantile(excess[rows.context], rng.uniform(0.2, 0.9))
    return excess.clip(0) ** rng.uniform(0.3, 1.3)


def _season(rng: Generator, cycles: np.ndarray) -> np.ndarray:
    """Of deviation one. Its harmonics fall as a power, and they and its size may drift."""
    steps = len(cycles)
    period = 1 / (cycles[1] - cycles[0])
    harmonics = np.arange(1, min(period / 2, 6 if chance(rng, 0.5) else 12) + 0.5)
    angles = 2 * np.pi * harmonics[:, None] * cycles
    waves = np.vstack([np.sin(angles), np.cos(angles)])
    sizes = np.tile(harmonics, 2)[:, None] ** -rng.uniform(0, 2 if period < 20 else 3)

    def drift(most: float, shape: tuple[int, ...]) -> np.ndarray:
        wander = _autoregression(rng, 2 * period, 50 * period, rng.normal(size=shape))
        return chance(rng, 0.7) * log_uniform(rng, most / 10, most) * wander

    amplitudes = rng.normal(size=sizes.shape) + drift(1.0, waves.shape)
    season = (sizes * amplitudes * waves).sum(axis=0)
    has_spike = chance(rng, 0.2) & ((cycles + rng.random()) % 1 < 1 / period)
    season += has_spike * rng.normal(0, 3) * season.std()
    season *= np.exp(drift(0.5, (steps,)))
    return season / season.std()


def _locally_standardised(values: np.ndarray) -> np.ndarray:
    """Of deviation one within a typical context, however far it wanders over the whole."""
    return (values - values.mean()) / values.reshape(-1, CONTEXT).std(axis=1).mean()


def _autoregression(
    rng: Generator, least: float, most: float, shocks: np.ndarray | None = None
) -> np.ndarray:
    """yₜ = ρ yₜ₋₁ + √(1 − ρ²) εₜ, whose memory −1/log ρ is between `least` and `most` steps."""
    if shocks is None:
        shocks = rng.normal(size=_STEPS)
    rho = np.exp(-1 / log_uniform(rng, least, most))
    before = rho * rng.normal(size=(*shocks.shape[:-1], 1))
    return scipy.signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], shocks, zi=before)[0]


def _damped_cycle(shocks: np.ndarray, period: float, damping: float) -> Any:
    """yₜ = 2ρ cos(2π/period) yₜ₋₁ − ρ² yₜ₋₂ + εₜ, with ρ = `damping`."""
    feedback = [1, -2 * damping * np.cos(2 * np.pi / period), damping**2]
    return scipy.signal.lfilter([1], feedback, shocks)
