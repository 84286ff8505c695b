"""The report: one HTML page that needs no network."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from npbench.config import catalogue
from npbench.reporting.sections import CHAPTERS, Section
from npbench.reporting.typeset import mathml, prose
from npbench.result import MEANINGS

SIGNATURE = '<meta name="generator" content="npbench">'
"""Marks a page as ours, so that writing a report never replaces anything else."""
_PACKAGE = "npbench.reporting"
_WITNESS_ROWS = 40


def render(
    sections: Sequence[Section], folder: str, unreadable: Sequence[str], absent: Sequence[str]
) -> str:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"mathml": mathml, "prose": prose, "cell": _cell}
    # A browser hashes the script with Unix line ends, whatever the checkout has.
    script, style = (
        _asset(f"report.{suffix}").decode().replace("\r", "") for suffix in ("js", "css")
    )
    anchored = _in_reading_order(sections)
    hierarchy = [s for s in sections if s.run.config.get("experiment") == "figure1" and s.pictures]
    return environment.get_template("report.html.jinja").render(
        signature=SIGNATURE,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=style,
        font=base64.b64encode(_asset("math.woff")).decode(),
        folder=folder,
        sections=anchored,
        chapters=list(dict.fromkeys(section.chapter for section in anchored.values())),
        profiles=sorted(
            {str(s.run.config["profile"]) for s in sections if "profile" in s.run.config}
        ),
        counts=Counter(section.verdict for section in sections),
        meanings=MEANINGS,
        hierarchy=hierarchy[0].pictures[0] if hierarchy else None,
        unreadable=unreadable,
        absent=absent,
        witness_rows=_WITNESS_ROWS,
    )


def _asset(name: str) -> bytes:
    return (files(_PACKAGE) / "templates" / name).read_bytes()


def _in_reading_order(sections: Sequence[Section]) -> dict[str, Section]:
    """By chapter and number, each under an anchor that is its experiment's name if that is free."""
    names, chapters = catalogue.names(), list(CHAPTERS)

    def position(section: Section) -> tuple[int, int]:
        if not (experiment := section.experiment) or experiment.chapter not in chapters:
            return len(chapters), 0
        return chapters.index(experiment.chapter), names.index(experiment.name)

    anchored, seen = {}, Counter[str]()
    for section in sorted(sections, key=position):
        name = section.experiment.name if section.experiment else "run"
        seen[name] += 1
        anchored[name if seen[name] == 1 else f"{name}-{seen[name]}"] = section
    return anchored


def _cell(value: Any, digits: int = 6) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}g}".replace("-", "−")
    return "" if value is pd.NA else str(value)
