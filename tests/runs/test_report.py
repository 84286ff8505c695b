"""`npbench report`. How the page behaves in a browser is tested under tests/system."""

import base64
import html
import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from npbench.reporting.typeset import prose
from npbench.runs import references, store
from npbench.runs.execute import execute_into
from npbench.runs.request import make_request

HOSTILE = "<script>alert(1)<\\script><img src=x onerror='alert(2)'>"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    request = make_request("theorem47", {"profile": "quick", "kappa": [2, 10.5], "seed": 3})
    return execute_into(request, tmp_path_factory.mktemp("finished"))[1]


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "runs" / "theorem47")


def report(cli, folder):
    code, out, _ = cli("report", folder)
    assert (code, out) == (0, f"Report: {folder / 'report.html'}\n")
    return (folder / "report.html").read_text("utf-8")


def pictures(page):
    return [base64.b64decode(data) for data in re.findall(r'image/png;base64,([^"]+)', page)]


def test_the_page_holds_the_claim_its_checks_and_its_witness(cli, run):
    page = html.unescape(report(cli, run))
    assert all(html.unescape(prose(check.name)) in page for check in store.load(run).result.checks)
    assert "Correction:</b> The least error is exactly" in page
    assert page.count("<math") == 2 and "theorem47/witness.csv" in page
    assert "quick profile" in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_the_command_on_the_page_repeats_the_run(cli, run):
    (command,) = re.findall(r"<pre><code>(.*)</code>", report(cli, run))
    assert command == "npbench run theorem47 --profile quick seed=3 kappa=2,10.5"
    assert cli(*shlex.split(command)[1:], "--output", "again")[0] == 0
    assert cli("check", "again", "--against", run)[0] == 0


def test_figures_follow_the_csvs_and_need_no_jax(cli, run):
    stored = pictures(report(cli, run))
    assert stored == [(run / "minimax.png").read_bytes()]
    store.write_csv(store.read_csv(run / "minimax.csv")[:3], run / "minimax.csv")
    without_jax = "import sys; sys.modules['jax'] = None; from npbench.cli import main; main()"
    subprocess.run([sys.executable, "-c", without_jax, "report", run], check=True)
    redrawn = pictures((run / "report.html").read_text("utf-8"))
    assert len(redrawn) == 1 and redrawn != stored
    (run / "minimax.png").unlink()
    assert pictures(report(cli, run)) == redrawn


def test_text_from_configs_results_and_paths_stays_text(cli, run):
    record = store.read_record(run) | {"findings": [HOSTILE], "device": HOSTILE}
    (run / "run.json").write_text(json.dumps(record))
    with (run / "config.yaml").open("a") as config:
        config.write(f"note: {json.dumps(HOSTILE)}\n")
    page = report(cli, run.rename(run.with_name(HOSTILE)))
    assert "<script>alert" not in page and "<img src=x" not in page
    assert html.unescape(page).count(HOSTILE) >= 5


def test_a_damaged_run_is_named_beside_the_whole_ones(cli, run):
    broken = shutil.copytree(run, run.with_name("broken"))
    (broken / "minimax.csv").write_text("other,columns\n1,2\n")
    page = report(cli, run.parent)
    assert page.count("<section") == 1 and f"Left out: the run in {broken} is damaged" in page
    assert cli("report", broken)[0] == 2


def test_only_a_report_is_ever_replaced(cli, run, tmp_path):
    assert [cli("report", run, "--output", "new/page.html")[0] for _ in range(2)] == [0, 0]
    before = (run / "checks.csv").read_bytes()
    for output in (run / "checks.csv", run, run / "checks.csv" / "page.html"):
        code, _, err = cli("report", run, "--output", output)
        assert code == 2 and str(output) in err
    assert (run / "checks.csv").read_bytes() == before
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["page.html"]


def test_a_profile_names_the_shipped_references(cli, run, tmp_path, monkeypatch):
    monkeypatch.setattr(references, "REFERENCES", tmp_path / "shipped")
    shutil.copytree(run, tmp_path / "shipped" / "paper" / "theorem47")
    assert cli("report", "paper")[:2] == (0, "Report: report.html\n")


def test_a_folder_without_runs_is_bad_input(cli, tmp_path):
    code, _, err = cli("report", tmp_path)
    assert code == 2 and "holds no complete run" in err
    assert not list(tmp_path.iterdir())
