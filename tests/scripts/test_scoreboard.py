from pathlib import Path
from runpy import run_path

import pytest

SCRIPT = run_path(str(Path(__file__).parents[2] / "scripts" / "scoreboard.py"))
EMPTY = "Before\n<!-- scoreboard -->\n<!-- /scoreboard -->\nAfter\n"


def test_the_readme_shows_the_committed_verdicts():
    readme = SCRIPT["README"].read_text("utf-8")
    fresh = SCRIPT["rewritten"](readme, SCRIPT["measured_verdicts"]())
    assert readme == fresh, "the scoreboard is stale; run python scripts/scoreboard.py"


def test_a_statement_stands_under_its_verdict():
    readme = SCRIPT["rewritten"](EMPTY, {"theorem15": "refuted", "theorem47": "confirmed"})
    before, _, header, _, row, _, after = readme.splitlines()
    assert (before, after) == ("Before", "After")
    assert header == "| Chapter | Holds as printed (1) | Refuted (1) |"
    chapter, confirmed, refuted = row.split(" | ")
    assert chapter == "| TNP" and "paper/theorem47" in confirmed and "paper/theorem15" in refuted
    assert "theorem15" not in SCRIPT["rewritten"](readme, {"theorem47": "corrected"})


def test_a_readme_without_the_markers_is_an_error():
    with pytest.raises(SystemExit, match="needs the lines"):
        SCRIPT["rewritten"]("No markers", {})
