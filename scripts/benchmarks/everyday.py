"""The commands of the README's first page, timed on all cores in a fresh clone."""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from timing import CHECKOUT, Measured, measure


class Part(NamedTuple):
    commands: list[str]
    turns: int = 1


PARTS = {
    "ci": Part([".ci/run"]),  # First, so that it finds nothing installed.
    # No TNPs come with npbench for κ = 130.
    "theorem15": Part([f"npbench run theorem15 --kappa {kappa}" for kappa in (100, 130)], turns=5),
    "reproduce-all": Part(["make reproduce-all"]),
    "test": Part(["make test"]),
}


def costs(parts: list[str], commits: list[str]) -> Iterator[list[str]]:
    """The commits take turns, so that a drift in the machine's speed meets them all."""
    yield ["Command", "Commit", "Time", "CPU time", "Largest process"]
    with tempfile.TemporaryDirectory() as scratch:
        clones = [_clone(commit, Path(tempfile.mkdtemp(dir=scratch))) for commit in commits]
        for part in parts:
            if part != "ci":
                for clone in clones:
                    measure(["make", ".venv/.installed"], clone)
            for command in PARTS[part].commands:
                turns = [[_run(command, at) for at in clones] for _ in range(PARTS[part].turns)]
                for commit, runs in zip(commits, zip(*turns, strict=True), strict=True):
                    yield [f"`{command}`", commit, *_medians(runs)]


def _clone(commit: str, folder: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", CHECKOUT, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", "--detach", commit], cwd=folder, check=True)
    return folder


def _run(command: str, clone: Path) -> Measured:
    return measure(["sh", "-c", f"PATH=$PWD/.venv/bin:$PATH; exec {command}"], clone)


def _medians(runs: Sequence[Measured]) -> list[str]:
    seconds = median(run.seconds for run in runs)
    cpu_seconds = median(run.cpu_seconds for run in runs)
    megabytes = median(run.megabytes for run in runs)
    return [_duration(seconds), _duration(cpu_seconds), f"{megabytes / 1000:.1f} GB"]


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.1f} min"
