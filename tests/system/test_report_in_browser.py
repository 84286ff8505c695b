"""The report on the committed results, in headless Chromium without a network."""

import os
import shutil
from collections import Counter

import pytest
from playwright.sync_api import expect, sync_playwright

from npbench.runs import references, store
from npbench.runs.report import write_report

pytestmark = pytest.mark.system
ROWS, SECTIONS = ".scoreboard tbody tr:visible", "section:visible"


@pytest.fixture(scope="module")
def results():
    return {run.experiment: run.result for run in map(store.load, references.shipped_runs("paper"))}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    page = tmp_path_factory.mktemp("page") / "report.html"
    return write_report(references.REFERENCES / "paper", page).as_uri()


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("NPBENCH_CHROMIUM", "chromium"), "chromium-browser"]
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "no Chromium: run scripts/install_chromium.sh, or set NPBENCH_CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def page(browser, address):
    page, complaints, requests = browser.new_page(offline=True), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert not complaints
    assert {url for url in requests if not url.startswith("data:")} == {address}


def test_filters_narrow_the_scoreboard_and_the_statements(page, results):
    def shows(count):
        expect(page.locator(ROWS)).to_have_count(count)
        expect(page.locator(SECTIONS)).to_have_count(count)
        expect(page.locator("#shown")).to_have_text(f"{count} of {len(results)} shown")

    shows(len(results))
    for verdict, count in Counter(result.verdict for result in results.values()).items():
        page.click(f".tile.{verdict}")
        shows(count)
    page.click(".tile[aria-pressed=true]")
    page.fill("#search", "Theorem47")
    shows(1)
    page.select_option("#chapter", "CNP")
    shows(0)
    page.select_option("#chapter", "TNP")
    page.get_by_role("link", name="Theorem 47").click()
    expect(page.locator("#theorem47 h3")).to_be_in_viewport()


def test_figures_and_formulas_are_drawn(page, results):
    widths = page.eval_on_selector_all("section img", "all => all.map(img => img.naturalWidth)")
    assert len(widths) == sum(len(result.figures) for result in results.values()) and all(widths)
    expect(page.locator("#hierarchy + figure img")).to_be_visible()
    above, below = (
        p.bounding_box() for p in page.locator("#theorem47 mfrac").first.locator("> *").all()
    )
    assert above["y"] + above["height"] <= below["y"]


@pytest.mark.parametrize("width", [1280, 360])
def test_the_counts_show_at_once_and_nothing_sticks_out(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    expect(page.locator(".tile.corrected")).to_be_in_viewport()
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
