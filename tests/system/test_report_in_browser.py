"""The report on the committed results, in headless Chromium without a network."""

import base64
import io
import os
import re
import shutil
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect, sync_playwright

from npbench.config import catalogue, certificates
from npbench.figures import Bars
from npbench.reporting import style
from npbench.reporting.answer import answer
from npbench.reporting.typeset import prose
from npbench.runs import references, store
from npbench.runs.report import write_report

pytestmark = pytest.mark.system
ROOT = Path(__file__).parents[2]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def with_studies():
    return {run.experiment: run.result for run in map(store.load, references.shipped_runs("paper"))}


@pytest.fixture(scope="module")
def results(with_studies):
    return {name: with_studies[name] for name in catalogue.statements()}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    page = tmp_path_factory.mktemp("page") / "report.html"
    return write_report(references.REFERENCES / "paper", page).as_uri()


@pytest.fixture(scope="module")
def short_report(tmp_path_factory):
    """A few statements, for the tests that load the page anew."""
    folder = tmp_path_factory.mktemp("short")
    for name in ("example5", "theorem7", "example8", "theorem47", "theorem56", "theorem60"):
        shutil.copytree(references.REFERENCES / "paper" / name, folder / name)
    return write_report(folder)


@pytest.fixture
def new_page(browser):
    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.set_default_timeout(60_000)
    yield page
    page.close()


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("NPBENCH_CHROMIUM", "chromium"), "chromium-browser"]
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "no Chromium: run scripts/ci/install_chromium.sh, or set NPBENCH_CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture(scope="module", params=[1280, 360], ids=["desktop", "phone"])
def tab(browser, address, request):
    """The page takes a second or two to load, so the tests of one width share it."""
    page = browser.new_page(offline=True, viewport={"width": request.param, "height": 800})
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.set_default_timeout(60_000)
    page.goto(address)
    yield page
    page.close()
    assert not complaints
    assert all(url.startswith(("data:", address)) for url in requests)


@pytest.fixture
def page(tab):
    tab.evaluate("history.pushState(null, '', location.pathname); arrive()")
    return tab


def each(page, selector, expression):
    """The browser's own selectors are much faster than Playwright's on a page of this size."""
    return page.evaluate(
        f"s => [...document.querySelectorAll(s)].map(it => {expression})", selector
    )


def listed(page):
    """The statements and studies that the filters leave, in the overviews and below them."""
    names = each(page, "section", "it.checkVisibility() && it.id")
    assert each(page, "tr[data-section]", "it.checkVisibility() && it.dataset.section") == names
    return set(names) - {False}


def words(page, selector):
    return [" ".join(text.split()) for text in each(page, selector, "it.textContent")]


def as_shown(text):
    return prose(text).striptags()


def settled(page):
    """Wait until the page has done what it does once it has loaded."""
    page.wait_for_load_state("load")
    page.evaluate("document.fonts.ready.then(() => new Promise(requestAnimationFrame))")


def test_the_page_leads_with_what_fails_and_spells_out_its_names(page):
    expect(page.locator("#errata .summary")).to_be_in_viewport()
    for name in ("CNP: conditional", "ANP: attentive", "TNP: transformer"):
        expect(page.locator("header")).to_contain_text(f"{name} neural process")
    for target in ("https://arxiv.org/abs/2605.24210", "#errata"):
        expect(page.locator(f"header a[href='{target}']")).to_be_in_viewport()


def test_the_errata_are_those_of_the_docs_and_as_sure(page):
    docs = (ROOT / "docs" / "errata.md").read_text("utf-8")
    in_docs = {}
    for part in docs.split("\n## ")[1:]:
        entries = re.findall(r"### (.+)\n\n\*\*.+\*\* \((.+)\)\.", part)
        if entries:
            in_docs[part.partition("\n")[0]] = [list(entry) for entry in entries]
    entry = "li => ['a', '.sure'].map(part => li.querySelector(part).textContent)"
    on_page = each(page, ".errata", f"[...it.querySelectorAll('li')].map({entry})")
    assert list(zip(words(page, ".errata h3"), on_page, strict=True)) == list(in_docs.items())


def test_the_counts_are_those_of_the_readme(page):
    readme = (ROOT / "README.md").read_text("utf-8").partition("<!-- scoreboard -->")[2]
    sentence = " ".join(readme.strip().partition("\n\n")[0].split())
    failures, errors, _, *how_sure = re.findall(r"\d+", sentence)
    (summary,) = words(page, "#errata .summary")
    assert re.findall(r"\d+", summary) == [failures, errors, *how_sure]
    columns = {"The conclusion fails": "refuted", "Holds after a repair": "corrected"}
    columns |= {"Open": "open", "Holds": "confirmed"}
    for heading, verdict in columns.items():
        (count,) = words(page, f".tile.{verdict} .count")
        assert f"| {heading} ({count}) |" in readme


@pytest.mark.parametrize(
    ("name", "fault"),
    [("theorem7", "one real number"), ("theorem10", "of rank r"), ("theorem22", "tends to 0")],
)
def test_an_erratum_s_line_goes_on_to_the_fault(page, name, fault):
    (line,) = words(page, f"#errata li:has(> a[href='#{name}']) .gap")
    assert fault in line


def test_a_section_opens_with_its_claim_its_verdict_and_what_decides_it(page, with_studies):
    claims = each(page, "section", "[it.id, it.querySelector('.claim + .answer').textContent]")
    assert len(claims) == len(with_studies)
    for name, text in claims:
        assert text.split()[0] == f"{with_studies[name].verdict.capitalize()}."
        assert "What decides it." in text
        assert ("Training." if name in catalogue.studies() else "How sure: ") in text
    inherited = page.locator("#corollary16 .answer p", has_text="Where it comes from.")
    assert inherited.locator("a").get_attribute("href") == "#theorem15"


def test_every_certificate_can_be_saved_and_run(page, tmp_path):
    for part, owner in (("#errata", "li"), ("section", "section")):
        statement = (
            f"(it.closest('{owner}').id || it.closest('li').querySelector('a').hash.slice(1))"
        )
        links = each(page, f"{part} a[download$='.py']", f"[{statement}, it.download, it.href]")
        offered = {(name, file): base64.b64decode(uri.split(",")[1]) for name, file, uri in links}
        assert offered == {
            (name, path.name): path.read_bytes()
            for path, names in certificates.statements_by_certificate().items()
            for name in names
        }
    with page.expect_download() as download:
        page.click("#errata a[download='example5.py']")
    download.value.save_as(tmp_path / "example5.py")
    subprocess.run([sys.executable, "-I", "example5.py"], cwd=tmp_path, check=True)


def test_the_studies_have_an_overview_with_their_answers_and_trainings(page, with_studies):
    page.click("nav a[href='#studies']")
    expect(page.locator("#studies h2")).to_be_in_viewport()
    names = each(page, ".studies tr[data-section]", "it.dataset.section")
    assert sorted(names) == sorted(catalogue.studies()) and names[0] == "learnt-depth"
    for name, row in zip(names, words(page, ".studies tr[data-section]"), strict=True):
        study = catalogue.describe(name)
        assert row.startswith(study.title) and words(page, f"#{name} h3")[0].startswith(study.title)
        assert as_shown(answer(study, with_studies[name]).measurement) in row
        assert "3 seeds of " in row
        assert words(page, f"#{name} pre") == [f"npbench study {name}"]
    assert " of scoring" in words(page, "#learnt-depth .origin")[0]


def test_search_and_filters_find_the_studies(page):
    page.fill("#search", "Bayesian optimisation")
    assert "bayesian-optimisation" in listed(page) and "learnt-depth" not in listed(page)
    page.fill("#search", "Thm 15")
    expect(page.locator("#studies")).to_be_hidden()
    page.fill("#search", "")
    page.select_option("#chapter", "Studies")
    assert listed(page) == set(catalogue.studies())
    expect(page.locator("table.scoreboard")).to_be_hidden()


def test_filters_narrow_the_scoreboard_and_the_statements(page, with_studies):
    for verdict, count in Counter(result.verdict for result in with_studies.values()).items():
        page.click(f".tile.{verdict}")
        assert listed(page) == {
            n for n, result in with_studies.items() if result.verdict == verdict
        }
        expect(page.locator("#shown")).to_have_text(f"{count} of {len(with_studies)} shown")
    page.click(".tile[aria-pressed=true]")
    page.select_option("#kind", "findings")
    findings = {name for name in catalogue.statements() if catalogue.describe(name).is_finding}
    assert listed(page) == findings
    page.select_option("#chapter", "CNP")
    assert listed(page) == {name for name in findings if catalogue.describe(name).chapter == "cnp"}


def test_search_finds_what_readers_type(page, with_studies):
    def found(query):
        page.fill("#search", query)
        return listed(page)

    for query in ("Thm 15", "thm. 15", "Theorem15", "15"):
        assert found(query) == {"theorem15"}
    assert found("prop 2") == {"proposition2"}
    kappa, transformer, matern = found("kappa"), found("transformers"), found("Matern")
    assert "theorem15" in kappa & transformer and "example5" not in kappa | transformer | matern
    assert "corollary66" in matern and found("Matérn") == matern and found("κ") == kappa
    assert found("kappa transformer") == kappa & transformer
    expect(page.locator("#nothing")).to_be_hidden()
    assert not found("zebra")
    expect(page.locator("#nothing")).to_be_visible()
    page.click("#nothing a")
    assert listed(page) == set(with_studies)


def test_back_and_forward_apply_the_filters_that_they_show(page, with_studies):
    page.select_option("#chapter", "TNP")
    chapter = listed(page)
    page.locator("#search").press_sequentially("15")
    page.go_back()
    expect(page.locator("#search")).to_have_value("")
    assert listed(page) == chapter != set(with_studies)
    page.go_back()
    expect(page.locator("#chapter")).to_have_value("")
    assert listed(page) == set(with_studies)
    page.go_forward()
    expect(page.locator("#chapter")).to_have_value("TNP")
    assert listed(page) == chapter


def test_a_reload_keeps_the_filters_and_the_position(page, results):
    page.click(f".tile.{results['theorem47'].verdict}")
    page.fill("#search", "kappa")
    before, heading = listed(page), page.locator("#theorem47 h3")
    heading.evaluate("it => { it.scrollIntoView(); scrollBy(0, 100) }")
    expect(page).to_have_url(re.compile(r"\?verdict=\w+&q=kappa#theorem47$"))
    page.reload()
    expect(page.locator("#search")).to_have_value("kappa")
    assert listed(page) == before
    assert heading.bounding_box()["y"] == pytest.approx(-100, abs=3)


def test_a_reload_keeps_the_opened_tables_and_the_place_in_them(new_page, short_report):
    new_page.goto(short_report.as_uri())
    settled(new_page)
    each(new_page, "#theorem47 details:not([open]) summary", "it.click()")
    new_page.check("#theorem47 .enlarge input")
    opened = each(new_page, "details, .enlarge input", "it.open ?? it.checked")
    last_line = new_page.locator("#theorem47 pre")
    last_line.evaluate("it => { it.scrollIntoView(); scrollBy(0, -300) }")
    expect(new_page).to_have_url(re.compile("#theorem47$"))
    new_page.reload()
    settled(new_page)
    assert each(new_page, "details, .enlarge input", "it.open ?? it.checked") == opened
    assert last_line.bounding_box()["y"] == pytest.approx(300, abs=3)


def test_back_gives_the_focus_to_the_link_that_was_followed(page):
    link = page.locator("#errata li > a[href='#theorem7']").first
    link.press("Enter")
    expect(page.locator("#theorem7")).to_be_focused()
    page.go_back()
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()
    page.go_forward()
    expect(page.locator("#theorem7")).to_be_focused()


@pytest.fixture
def half_served(short_report):
    """The address of a page whose last statement arrives only after the event is set."""
    start, last, rest = short_report.read_bytes().rpartition(b"<section")
    go_on = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(start)
            go_on.wait()
            self.wfile.write(last + rest)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/", go_on
        go_on.set()
        server.shutdown()


@pytest.mark.parametrize("fragment", ["", "#theorem7"])
def test_scrolling_during_the_load_is_kept(new_page, half_served, fragment):
    address, go_on = half_served
    new_page.goto(address + fragment, wait_until="commit")
    expect(new_page.locator("#theorem56 .origin")).to_be_attached()
    new_page.evaluate("document.fonts.load('1em Formulas').then(() => {})")
    new_page.evaluate(
        "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
    )
    heading = new_page.locator("#theorem47 h3")
    new_page.mouse.wheel(0, heading.bounding_box()["y"] - 300)
    expect(heading).to_be_in_viewport()
    go_on.set()
    settled(new_page)
    expect(heading).to_be_in_viewport()


def test_a_link_reaches_a_statement_that_is_filtered_out(page, address):
    page.fill("#search", "Thm 15")
    page.click("nav a[href='#table1']")
    expect(page.locator("#table1 h3")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#search")).to_have_value("Thm 15")
    assert listed(page) == {"theorem15"}
    page.evaluate("location.hash = 'theorem6'")
    expect(page.locator("#theorem6 h3")).to_be_in_viewport()
    expect(page).to_have_url(f"{address}#theorem6")


def test_it_works_by_keyboard(page, results):
    page.focus(f".tile.{results['theorem47'].verdict}")
    page.keyboard.press("Enter")
    page.focus("#search")
    page.keyboard.type("47")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#theorem47 h3")).to_be_in_viewport()
    page.keyboard.press("Tab")
    expect(page.locator("#theorem47 :focus")).to_have_count(1)
    assert "verdict=" in page.url


def test_figures_and_tables_can_be_taken_away(page, with_studies):
    def saved(selector):
        with page.expect_download() as download:
            page.locator(f"#theorem47 {selector}").first.click()
        return download.value.suggested_filename, Path(download.value.path()).read_bytes()

    assert saved("figure a[download$='.pdf']")[1].startswith(b"%PDF")
    assert Image.open(io.BytesIO(saved("figure a[download$='.png']")[1])).format == "PNG"
    for selector in ("figure a[download$='.csv']", "a[download$='witness.csv']"):
        name, content = saved(selector)
        assert content == (references.REFERENCES / "paper" / name.replace("-", "/")).read_bytes()
    kinds = each(page, "figure", "[...it.querySelectorAll('a[href^=data]')].map(a => a.download)")
    assert all({name[-3:] for name in names} == {"pdf", "png", "csv"} for names in kinds)
    assert all(each(page, ".files", "/Made by npbench (run|study) /.test(it.textContent)"))
    tables = [table for result in with_studies.values() for table in result.tables]
    whole = each(page, ".data:not(:has(.notice)) tbody", "it.rows.length")
    assert sorted(whole) == sorted(len(t.rows) for t in tables if t.witness or len(t.rows) <= 40)
    assert len(each(page, ".data .notice", "1")) == len(tables) - len(whole)


def test_edges_cells_and_mentions_link_to_their_evidence(page, results):
    assert all(each(page, "a[href^='#']", "!!document.getElementById(it.hash.slice(1))"))
    cells = results["table1"].table("capabilities").groupby(["architecture", "map"]).ngroups
    edges = len(results["figure1"].table("edges"))
    for name, parts, count in (("figure1", ".edges tr", edges), ("table1", ".cells td", cells)):
        assert len(each(page, f"#{name} {parts}:has(a)", "1")) == count
        assert len(each(page, f"#{name} .spot", "1")) == count
        spot = page.locator(f"#{name} .spot").first
        spot.click()
        expect(page.locator(spot.get_attribute("href"))).to_be_in_viewport()
    page.locator("section p a[href='#theorem15']").first.click()
    expect(page.locator("#theorem15 h3")).to_be_in_viewport()


def test_each_edge_leads_to_its_own_measurement(page, results):
    edges = results["figure1"].table("edges")
    targets = each(page, "#hierarchy .spot", "it.hash")
    assert len(set(targets)) == len(edges)
    for target, edge in zip(targets, edges.itertuples(), strict=True):
        assert f"{edge.value:.6g}" in words(page, f"{target} .number")
    page.click("#hierarchy .spot[title='CNP ⊊ pure ConvCNP']")
    expect(page.locator(":focus .group")).to_be_in_viewport()
    expect(page.locator(":focus .group")).to_contain_text("fails as printed")
    expect(page.locator(":focus .badge.fail").first).to_be_in_viewport()


@pytest.mark.parametrize(
    ("figure", "models"),
    [("#irregularity", {"tnp", "convcnp"}), ("#theorem18", {"cnp", "anp", "tnp"})],
)
def test_a_model_has_its_own_colour_in_the_figures(page, figure, models):
    uri = each(page, f"{figure} img", "it.src")[0]
    image = Image.open(io.BytesIO(base64.b64decode(uri.split(",")[1])))
    filled = {color for count, color in image.getcolors(2**24) if count > 1000}
    drawn = {
        model
        for model in ("cnp", "anp", "tnp", "convcnp")
        if ImageColor.getrgb(style.LOOKS[model].color) in filled
    }
    assert drawn == models


def test_bar_charts_say_which_way_is_better(page, with_studies):
    figures = [
        (f"{name}-figure-{number}", figure)
        for name, result in with_studies.items()
        for number, figure in enumerate(result.figures, start=1)
    ]
    said = {}
    for name, figure in figures:
        bars = [mark for panel in figure.panels for mark in panel.marks if isinstance(mark, Bars)]
        # The GP's mean is no score.
        if bars and bars[0].y != "gp_mean":
            (caption,) = each(page, f"#{name}", "it.closest('figure').textContent")
            said[name] = re.findall(r"(Higher|Lower) is better", caption)
    assert all(said.values())
    assert said["image-completion-figure-1"] == ["Higher"]
    assert said["irregularity-figure-1"] == ["Lower"]


def test_a_formula_that_is_cut_says_that_it_scrolls(new_page, short_report):
    new_page.goto(short_report.as_uri())
    settled(new_page)
    sign = "getComputedStyle(it, '::before').content.includes('scroll')"
    cut = each(new_page, ".claim .scroll", "it.scrollWidth > it.clientWidth + 1")
    assert any(cut) and not all(cut)
    assert each(new_page, ".claim .scroll", sign) == cut
    formula = new_page.locator(".claim .scroll").nth(cut.index(True))
    formula.evaluate("it => it.scrollTo(it.scrollWidth, 0)")
    expect(formula).not_to_have_attribute("data-more", "")


def test_figures_and_mathematics_are_drawn(page, with_studies):
    widths = each(page, "section img", "it.naturalWidth")
    assert len(widths) == sum(len(result.figures) for result in with_studies.values()) and all(
        widths
    )
    above, below = (
        p.bounding_box() for p in page.locator("#theorem47 mfrac").first.locator("> *").all()
    )
    assert above["y"] + above["height"] <= below["y"]
    parts = each(page, "main :is(p, li, h3, summary, .name):not(.files)", "it.innerHTML")
    text = re.sub("<code>.*?</code>|<math.*?</math>|<[^>]*>", " ", " ".join(parts))
    assert not re.findall(r"\S*(?:\^|(?<![a-z]{2})_|_[({]|\\[a-z])\S*", text)


def test_nothing_is_cut_off_and_columns_keep_their_headings(page):
    assert not any(each(page, "figure .scroll", "it.scrollWidth > it.clientWidth"))
    for table in (".scoreboard", "#theorem47 .checks"):
        headings = each(page, f"{table} thead th", "it.getBoundingClientRect().toJSON()")
        lefts = each(page, f"{table} tbody tr:first-child > *", "it.getBoundingClientRect().left")
        assert [box["left"] for box in headings] == lefts and all(b["height"] for b in headings)
    each(page, "#theorem47 details", "it.open = true")
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
