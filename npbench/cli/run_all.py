"""`npbench run all`. This process never imports JAX; its workers do."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import typer

from npbench.cli.batch import batch_folder, command_line, print_notes, raise_if_failed
from npbench.cli.check import print_comparison
from npbench.config import catalogue
from npbench.config.overrides import compose, parse_value
from npbench.config.params import Parameters, Seed, validate
from npbench.errors import InputError, unknown
from npbench.reporting.batches import print_summary
from npbench.reporting.terminal import console
from npbench.runs import references
from npbench.runs.batch.collect import SUMMARY, summarise, write_rows
from npbench.runs.batch.driver import Batch, running
from npbench.runs.batch.launchers import take_launcher
from npbench.runs.batch.points import SHARED_MODELS, every_experiment
from npbench.runs.compare import compare
from npbench.runs.folders import RECORD
from npbench.runs.report import PAGE, write_report
from npbench.runs.request import RUN_KEYS


class _Settings(Parameters):
    profile: str
    seed: Seed


def run_all(texts: Mapping[str, str], output: Path | None, force: bool, check: bool) -> None:
    launcher, texts = take_launcher(texts)
    settings = _settings(texts)
    points = every_experiment(settings.profile, settings.seed)
    command = command_line(["run", "all"], {key: str(value) for key, value in settings})
    with (
        batch_folder(output, "all") as root,
        running(points, root, launcher, command, force) as batch,
    ):
        print_notes(batch)
        summary = _publish(batch)
        if not batch.failed:
            shutil.rmtree(root / SHARED_MODELS, ignore_errors=True)
    for row in summary:
        row["title"] = "" if row["error"] else catalogue.describe(row["experiment"]).title
    print_summary(summary, ["experiment", "title"])
    drifted = check and bool(batch.finished) and _drifted(root, settings)
    console().print(f"Report: {root / PAGE}" if batch.finished else "No report.", soft_wrap=True)
    raise_if_failed(batch)
    if drifted:
        raise typer.Exit(1)


def _settings(texts: Mapping[str, str]) -> _Settings:
    for key in texts.keys() - RUN_KEYS:
        raise InputError(
            f"`run all` takes no '{key}': only --profile and --seed apply to every experiment"
        )
    config = compose("config", [f"experiment={catalogue.names()[0]}"])
    profile = texts.get("profile", config["profile"]["name"])
    if profile not in catalogue.profiles():
        raise unknown("profile", profile, catalogue.profiles())
    seed = parse_value("seed", texts["seed"]) if "seed" in texts else config["seed"]
    return validate(_Settings, {"profile": profile, "seed": seed})


def _publish(batch: Batch) -> list[dict[str, str]]:
    """Write the summary, in the paper's order, and the report."""
    order = catalogue.names()
    summary = summarise(batch, sorted(batch.jobs, key=lambda job: order.index(job.name)))
    with batch.folder.publishing() as drafts:
        write_rows(summary, drafts / SUMMARY)
        if batch.finished:
            write_report(batch.folder.root, drafts / PAGE)
    return summary


def _drifted(root: Path, settings: _Settings) -> bool:
    """Print the regression check. What cannot be compared is neither a pass nor a failure."""
    if not any((references.REFERENCES / settings.profile).glob(f"*/{RECORD}")):
        why = f"there are no references for the {settings.profile} profile"
    elif settings.seed != 0:
        why = "the references are for seed 0 (`npbench check` shows both verdicts)"
    else:
        comparison = compare(root)
        print_comparison(comparison)
        return comparison.drifted
    console().print(f"Check not comparable: {why}.", style="bold yellow", soft_wrap=True)
    return False
