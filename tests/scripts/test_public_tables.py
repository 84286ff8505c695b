import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("table", "page"),
    [("forecasts", "prediction"), ("fields", "prediction"), ("advice", "diagnostics")],
)
def test_the_page_shows_what_was_stored(table, page):
    written = runpy.run_path(str(ROOT / "scripts/docs/public_tables.py"))[table]()
    assert written in (ROOT / "docs" / f"{page}.md").read_text("utf-8")
