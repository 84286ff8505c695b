"""Time a training step in each study of the paper's advice. Run it on one core."""

import sys
import time
from importlib import import_module
from statistics import mean
from typing import get_args

import jax

from npbench._jax.cache import cache_compilations
from npbench._jax.precision import computing_in
from npbench.paper.studies.contest import SHARE_OF_STEPS, Model
from npbench.training import resumable, steps
from npbench.training.compose import compose_training

STUDIES = "few_shot", "image_completion", "bayesian_optimisation", "spatial_field"


def milliseconds(config: dict) -> float:
    """The least CPU time a step, over three calls of which the first also compiles."""
    spec = compose_training(config["model"], config)
    first = resumable.begin(spec)
    optimiser = spec.optimiser.build(spec.steps)
    take_steps = steps.program(spec.steps)
    times = []
    with computing_in(spec.precision):
        objective = spec.loss()
        for count in (1, 20, 20):
            start = time.process_time()
            jax.block_until_ready(take_steps(first.state, objective, optimiser, count))
            times.append((time.process_time() - start) / count)
    return round(1000 * min(times), 1)


if __name__ == "__main__":
    cache_compilations()
    for name in sys.argv[1:] or STUDIES:
        contest = import_module(f"npbench.paper.studies.{name}").CONTEST
        times = {
            model: milliseconds(contest.training(model, 60, 0).config) for model in get_args(Model)
        }
        average = mean(each * SHARE_OF_STEPS.get(model, 1) for model, each in times.items())
        print(f"{name}: {average:.1f} ms, from {times}", flush=True)
