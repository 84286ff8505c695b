"""Rewrite the README's scoreboard from the verdicts in results/paper."""

import html
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from npbench.config import catalogue
from npbench.reporting.sections import CHAPTERS
from npbench.result import MEANINGS
from npbench.runs import references, store

README = Path(__file__).resolve().parents[1] / "README.md"
_BLOCK = re.compile(r"(<!-- scoreboard -->).*?(<!-- /scoreboard -->)", re.DOTALL)
_SHORT = {"Theorem": "Thm", "Proposition": "Prop", "Corollary": "Cor", "Example": "Ex"}
_HEADINGS = {
    "confirmed": "Holds as printed",
    "corrected": "Holds once corrected",
    "refuted": "Refuted",
    "inconclusive": "Inconclusive",
}


def measured_verdicts() -> dict[str, str]:
    runs = map(store.load, references.shipped_runs("paper"))
    return {run.experiment: run.result.verdict for run in runs}


def scoreboard(verdicts: Mapping[str, str]) -> str:
    """A Markdown table with a row for each chapter and a column for each verdict that occurs."""
    if not verdicts:
        return "No results yet."
    experiments = [catalogue.describe(name) for name in catalogue.names() if name in verdicts]
    counts = {verdict: list(verdicts.values()).count(verdict) for verdict in MEANINGS}
    columns = [verdict for verdict, count in counts.items() if count]
    rows = [["Chapter", *(f"{_HEADINGS[v]} ({counts[v]})" for v in columns)]]
    rows.append(["---"] * len(rows[0]))
    for chapter, heading in CHAPTERS.items():
        if inside := [experiment for experiment in experiments if experiment.chapter == chapter]:
            cells = [[_link(e) for e in inside if verdicts[e.name] == v] for v in columns]
            rows.append([heading, *map(", ".join, cells)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _link(experiment: catalogue.Experiment) -> str:
    kind, number = experiment.label.split()
    title = html.escape(experiment.title).replace("|", "&#124;")
    return f'[{_SHORT.get(kind, kind)}&nbsp;{number}](results/paper/{experiment.name} "{title}")'


def rewritten(readme: str, verdicts: Mapping[str, str]) -> str:
    text, found = _BLOCK.subn(lambda m: f"{m[1]}\n{scoreboard(verdicts)}\n{m[2]}", readme)
    if not found:
        sys.exit("README.md needs the lines <!-- scoreboard --> and <!-- /scoreboard -->")
    return text


if __name__ == "__main__":
    README.write_text(rewritten(README.read_text("utf-8"), measured_verdicts()), "utf-8")
