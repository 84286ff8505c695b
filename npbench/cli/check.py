"""`npbench check`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from npbench.runs.compare import Comparison
    from npbench.runs.differences import Difference

_MOST_REASONS = 6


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
        for line in _shortened(finding.reasons):
            out.print(f"  {line}", soft_wrap=True)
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


def _shortened(reasons: Sequence[Difference | str]) -> Iterator[str]:
    """The first few reasons of each file, so that one long table hides no other."""
    for file, group in groupby(reasons, lambda r: "" if isinstance(r, str) else r.file):
        lines = [str(reason) for reason in group]
        yield from lines[: _MOST_REASONS if file else None]
        if file and len(lines) > _MOST_REASONS:
            yield f"{file}: and {len(lines) - _MOST_REASONS} more"
