import errno
import json

import pandas as pd
import pytest

from npbench.errors import RunError
from npbench.reporting import plots
from npbench.runs.batch.collect import collect


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    monkeypatch.setattr(plots, "save", lambda *arguments: None)


def test_tables_merge_digit_for_digit_and_the_summary_has_every_point(toy, root, run_batch):
    run_batch([toy.point(5), toy.point(1, "raise"), toy.point(2)], then=collect)
    merged = (root / "values.csv").read_text()
    assert merged == f"number,x,value\n5,0,{toy.value(5)}\n2,0,{toy.value(2)}\n"
    summary = pd.read_csv(root / "summary.csv", keep_default_na=False)
    assert summary[["number", "status", "verdict"]].values.tolist() == [
        [5, "done", "confirmed"],
        [1, "failed", ""],
        [2, "done", "confirmed"],
    ]
    assert "ZeroDivisionError" in summary["error"][1]


def test_names_that_clash_and_columns_that_differ_are_all_kept(toy, root, run_batch):
    def add_tables_and_collect(batch):
        for job, text in zip(batch.jobs, ["number,a\n7,1\n", "b,number\n2,8\n"], strict=True):
            (job.folder / "summary.csv").write_text(text)
            record = json.loads((job.folder / "run.json").read_text())
            (job.folder / "run.json").write_text(json.dumps(record | {"tables": {"summary": {}}}))
        collect(batch)

    run_batch([toy.point(0), toy.point(1)], then=add_tables_and_collect)
    assert (root / "table_summary.csv").read_text() == "number,table_number,a,b\n0,7,1,\n1,8,,2\n"


def test_a_sweep_in_which_all_fails_has_a_summary(toy, root, run_batch):
    run_batch([toy.point(0, "raise")], then=collect)
    assert pd.read_csv(root / "summary.csv")["status"].tolist() == ["failed"]


def test_a_users_file_is_not_overwritten(toy, root, run_batch):
    run_batch([toy.point(0)])
    (root / "values.csv").write_text("mine")
    batch = run_batch([toy.point(0)], then=collect)
    assert (batch.folder.superseded / "values.csv").read_text() == "mine"


def test_a_full_disk_leaves_the_earlier_tables_whole(toy, root, run_batch, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    run_batch([toy.point(0)], then=collect)
    before = {path: path.read_text() for path in root.glob("*.csv")}
    monkeypatch.setattr(plots, "save", full)
    with pytest.raises(RunError, match=r"cannot write to .*: No space left on device"):
        run_batch([toy.point(0), toy.point(1)], then=collect)
    assert {path: path.read_text() for path in root.glob("*.csv")} == before
    assert not json.loads((root / "batch.json").read_text())["complete"]
