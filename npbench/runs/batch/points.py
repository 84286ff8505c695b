"""The points of `run all` and of a sweep, and what a worker calls to compute one."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from npbench.config import catalogue, shipped
from npbench.errors import InputError
from npbench.runs.batch.fingerprint import code_fingerprint, digest
from npbench.runs.batch.grid import Grid, cell, point_name
from npbench.runs.batch.jobs import Point
from npbench.runs.request import check_keys, make_request
from npbench.runs.store import read_record


def every_experiment(profile: str, seed: int) -> list[Point]:
    """Longest first, so that no core is left with a long run at the end. Imports no JAX."""
    settings = {"profile": profile, "seed": seed}
    names = sorted(catalogue.names(), key=lambda name: -_expected_seconds(name, profile))
    return [
        Point(
            name,
            partial(_run_experiment, name, settings),
            config={"experiment": name, **settings},
            code=code_fingerprint(name),
            swept={"experiment": name},
        )
        for name in names
    ]


def _expected_seconds(name: str, profile: str) -> float:
    try:
        return float(read_record(shipped("results") / profile / name)["seconds"])
    except (InputError, KeyError, TypeError, ValueError):
        return math.inf


def sweep_points(name: str, grid: Grid, swept_before: Sequence[str] = ()) -> list[Point]:
    """Validate every point. Those that are the same once resolved, as 10 and 1e1, count once."""
    check_keys(name, grid.fixed | grid.axes)
    configs = {digest(config): config for config in (_resolve(name, grid, s) for s in grid)}
    # A key stays in the names and the tables when a later grid gives it only one value.
    earlier = [key for key in swept_before if all(key in config for config in configs.values())]
    keys = list(dict.fromkeys([*grid.axes, *earlier])) or ["seed"]
    points = []
    for config in configs.values():
        swept = {key: config[key] for key in keys}
        compute = partial(_run_experiment, name, config)
        points.append(Point(point_name(swept), compute, config, code_fingerprint(name), swept))
    return points


def _resolve(name: str, grid: Grid, settings: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return make_request(name, settings).config
    except InputError as error:
        where = " ".join(f"{key}={cell(settings[key])}" for key in grid.axes)
        raise InputError(f"at {where}: {error}" if where else str(error)) from None


def _run_experiment(name: str, settings: Mapping[str, Any], folder: Path) -> None:
    from npbench.runs.execute import execute_into  # Only the worker imports JAX for this.

    execute_into(make_request(name, settings), folder, force=True)
