"""`npbench check`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from npbench.runs.compare import Comparison

_MOST_REASONS = 12


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run, or a folder of runs.")],
    against: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Compare with these runs, not the shipped references."),
    ] = None,
) -> None:
    """Compare runs with the reference results. Exit with 1 unless all agree."""
    from npbench.runs.compare import compare

    comparison = compare(folder, against)
    print_comparison(comparison)
    if not comparison.passed:
        raise typer.Exit(1)


def print_comparison(comparison: Comparison) -> None:
    from npbench.reporting.terminal import console

    out = console()
    for finding in comparison.findings:
        if finding.reasons:
            out.print(f"{finding.name}: {finding.status}", style="bold", soft_wrap=True)
        for reason in finding.reasons[:_MOST_REASONS]:
            out.print(f"  {reason}", soft_wrap=True)
        if more := finding.reasons[_MOST_REASONS:]:
            files = Counter(getattr(reason, "file", "config.yaml") for reason in more)
            out.print("  and " + ", ".join(f"{n} more in {file}" for file, n in files.items()))
    if missing := [f.name for f in comparison.findings if f.status == "missing"]:
        out.print(f"Missing: {', '.join(missing)}", style="bold")
    counts = Counter(finding.status for finding in comparison.findings)
    agreeing, total = counts.pop("agrees", 0), len(comparison.findings)
    summary = f"{agreeing} of {total} runs agree with their reference"
    summary += "".join(f"; {count} {status}" for status, count in counts.items())
    outcome, colour = ("passed", "green") if comparison.passed else ("failed", "red")
    if not comparison.passed and not comparison.drifted:
        outcome, colour = "undecided", "yellow"
    out.print(f"Check {outcome}: {summary}.", style=f"bold {colour}")
