"""Training that saves as it goes. Where it stops and resumes has no effect on the weights."""

import math
import time
from datetime import timedelta
from pathlib import Path

import jax
import numpy as np

from npbench import progress
from npbench.config.training import Config, section
from npbench.errors import RunError
from npbench.training import checkpoints, loop
from npbench.training.build import build_model, build_objective, precision, seed_key
from npbench.training.checkpoints import Checkpoint
from npbench.training.objectives import Objective

CURVE_POINTS = 200
SECONDS_BETWEEN_SAVES = 5.0
_SECONDS_A_CHUNK = 0.5
"""Ctrl-C waits for the steps under way."""


def begin(config: Config) -> Checkpoint:
    """The run before its first step."""
    with precision(config):
        state = loop.start(build_model(config), seed_key(config, "tasks"))
    return Checkpoint(config, state, np.zeros(CURVE_POINTS), 0.0)


def finish(latest: Checkpoint, folder: Path) -> Checkpoint:
    """Take the remaining steps. However this ends, `folder` holds the last finite state."""
    objective, steps = build_objective(latest.config), latest.config["training.steps"]
    stage = f"Resuming at step {latest.step:,}" if latest.step else "Compiling"
    count, saved, timed = 1, time.monotonic(), None
    checkpoints.save(latest, folder)
    try:
        while not latest.finished:
            progress.report(stage, latest.step, steps)
            before = latest
            latest, loss = _advance(latest, objective, min(count, steps - latest.step))
            pace = (latest.seconds - before.seconds) / (latest.step - before.step)
            count = int(np.clip(_SECONDS_A_CHUNK / max(pace, 1e-9), 1, loop.CHUNK))
            due = time.monotonic() - saved >= SECONDS_BETWEEN_SAVES
            if timed and (due or before is timed):
                stage = _status(timed, latest, loss)
            if due:
                checkpoints.save(latest, folder)
                saved = time.monotonic()
            timed = timed or latest  # The first chunk includes the compilation.
    finally:
        checkpoints.save(latest, folder)
    return latest


def learning_curve(checkpoint: Checkpoint) -> tuple[np.ndarray, np.ndarray]:
    """The last step of each interval so far, and the mean loss within it."""
    interval = _interval(checkpoint.config)
    starts = np.arange(0, checkpoint.step, interval)
    ends = np.minimum(starts + interval, checkpoint.step)
    return ends, checkpoint.loss_sums[: len(ends)] / (ends - starts)


def _advance(latest: Checkpoint, objective: Objective, count: int) -> tuple[Checkpoint, float]:
    training, started = section(latest.config, "training"), time.monotonic()
    schedule = loop.Schedule(training["learning_rate"], training["steps"], training["warmup"])
    with precision(latest.config):
        state, losses = loop.advance(latest.state, objective, schedule, count)
        finite = np.isfinite(losses)
        if not (finite.all() and all(np.isfinite(w).all() for w in jax.tree.leaves(state[:2]))):
            step = latest.step + (count if finite.all() else int(finite.argmin()) + 1)
            raise RunError(
                f"the loss or its gradient is not finite at step {step:,}; the checkpoint of step "
                f"{latest.step:,} is kept. Lower training.learning_rate or, if the Gram matrices "
                "are close to singular, raise tasks.jitter or set training.precision=float64"
            )
    sums = latest.loss_sums.copy()
    np.add.at(sums, (latest.step + np.arange(count)) // _interval(latest.config), losses)
    seconds = latest.seconds + time.monotonic() - started
    return Checkpoint(latest.config, state, sums, seconds), float(losses.mean())


def _status(since: Checkpoint, latest: Checkpoint, loss: float) -> str:
    steps = latest.config["training.steps"]
    pace = (latest.seconds - since.seconds) / (latest.step - since.step)
    left = timedelta(seconds=round(pace * (steps - latest.step)))
    return f"Step {latest.step:,} of {steps:,}, loss {loss:.3f}, ETA {left}"


def _interval(config: Config) -> int:
    return math.ceil(config["training.steps"] / CURVE_POINTS)
