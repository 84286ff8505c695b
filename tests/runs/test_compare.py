"""`npbench check`, on made-up runs that have every kind of row."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from npbench.figures import Figure, Lines, Panel
from npbench.result import Result, Run, Table, control, printed
from npbench.runs import references, store

SAMPLE = Path(__file__).with_name("samples") / "spread-1"


def write_run(folder, name="theorem47", seed=0, noise=0.0, figures=(), **settings):
    rng, folder = np.random.default_rng(seed), folder / name
    trained = np.exp(0.02 * rng.normal(size=2)) * [0.8, 0.4] * (1 + 1e10 * noise)
    errors = pd.DataFrame(
        {
            "kappa": 0.1 * (1 + noise),
            "depth": [1, 2, 1, 2],
            "seed": [None, None, 0, 0],
            "error": [0.5 + noise, 1e-16 + noise, *trained],
            "converged": True,
            "hits": 16,
            "rank": 16,
        }
    )
    pair = pd.DataFrame({"seed": 0, "point": [0, 1], "x": rng.normal(size=2) + 1e12 * noise})
    checks = [
        printed("error", 0.5 + noise, "<=", 1),
        control("trained", trained[0], ">=", 0.7, seeded=True),
    ]
    tables = [
        Table("errors", "Errors.", errors, keys=["kappa", "depth", "seed"]),
        Table("pair", "A collision.", pair, keys=["seed", "point"], witness=True),
    ]
    config = {"experiment": name, "profile": "quick", "seed": seed, "n": 4, **settings}
    folder.mkdir(parents=True)
    store.save(Run(config, Result(checks, tables, figures)), folder, dpi=30)
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A rerun on another machine, beside shipped references of two experiments."""
    monkeypatch.setattr(references, "REFERENCES", tmp_path / "shipped")
    for name in ("theorem47", "theorem15"):
        first, *repeats = (write_run(tmp_path / f"seed{s}", name, seed=s) for s in range(3))
        references.publish(first, repeats, tmp_path / "shipped" / "quick" / name)
    write_run(tmp_path / "runs", "theorem15")
    return write_run(tmp_path / "runs", noise=2e-12)


def edit(path, change):
    store.write_csv(change(store.read_csv(path)), path)


def setting(row, column, value):
    def change(rows):
        rows = rows.astype({column: object})
        rows.loc[row, column] = value
        return rows

    return change


def test_an_honest_rerun_passes(cli, run):
    assert cli("check", run)[:2] == (0, "Check passed: 1 of 1 runs agree with their reference.\n")
    assert cli("check", run.parent)[0] == 0
    assert cli("check", references.REFERENCES / "quick")[0] == 0


def test_a_search_may_lose_a_hit_that_every_seed_had(cli, run):
    edit(run / "errors.csv", setting(3, "hits", 15))
    assert cli("check", run)[0] == 0


EXACT, TRAINED = "row [kappa=0.1, depth=1]", "row [kappa=0.1, depth=2, seed=0]"
FAULTS = {
    "exact number": ("errors", setting(0, "error", 0.50001), f"{EXACT}, column error: 0.50001,"),
    "trained number": ("errors", setting(3, "error", 0.6), f"{TRAINED}, column error: 0.6,"),
    "empty cell": ("errors", setting(3, "error", None), f"{TRAINED}, column error: empty,"),
    "infinity": ("errors", setting(0, "error", np.inf), f"{EXACT}, column error: inf,"),
    "word": ("errors", setting(0, "error", "oops"), f"{EXACT}, column error: oops,"),
    "flag": ("errors", setting(3, "converged", False), f"{TRAINED}, column converged: False,"),
    "steady count": ("errors", setting(3, "rank", 15), f"{TRAINED}, column rank: 15,"),
    "half the hits": ("errors", setting(3, "hits", 8), f"{TRAINED}, column hits: 8,"),
    "missing row": ("errors", lambda rows: rows[1:], f"{EXACT}: missing"),
    "missing seed": ("errors", lambda rows: rows[:-1], f"{TRAINED}: missing"),
    "repeated row": ("errors", lambda rows: rows.loc[[0, *rows.index]], "occurrence 2]: not in"),
    "missing column": ("errors", lambda rows: rows.drop(columns="error"), "column error: missing"),
    "missing key": ("errors", lambda rows: rows.drop(columns="depth"), "column depth: missing"),
    "half a witness": ("pair", lambda rows: rows[1:], "row [seed=0, point=0]: missing"),
    "broken witness": ("pair", setting(0, "x", None), "column x: empty"),
    "check": ("checks", setting(0, "measured", 0.501), "row [error], column measured: 0.501,"),
    "trained check": ("checks", setting(1, "measured", 2), "row [trained], column measured: 2,"),
    "bound": ("checks", setting(0, "bound", 2), "row [error], column bound: 2,"),
    "tolerance": ("checks", setting(0, "tolerance", 1), "row [error], column tolerance: 1,"),
    "outcome": ("checks", setting(0, "outcome", "fail"), "column outcome: fail,"),
    "missing check": ("checks", lambda rows: rows[:1], "row [trained]: missing"),
}


@pytest.mark.parametrize(("table", "change", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_and_nothing_else(cli, run, table, change, message):
    edit(run / f"{table}.csv", change)
    code, out, _ = cli("check", run.parent)
    heading, reason, _ = out.splitlines()
    assert (code, heading) == (1, "theorem47: drifted")
    assert reason.startswith(f"  {table}.csv, ") and message in reason


def test_the_order_of_rows_does_not_matter(cli, run):
    edit(run / "errors.csv", lambda rows: rows[::-1])
    assert cli("check", run)[0] == 0


def test_a_changed_verdict_is_drift(cli, run):
    record = store.read_record(run) | {"verdict": "refuted"}
    (run / "run.json").write_text(json.dumps(record))
    code, out, _ = cli("check", run)
    assert code == 1 and "verdict refuted, the reference has confirmed" in out


@pytest.mark.parametrize("file", ["errors.csv", "checks.csv", "config.yaml", "run.json"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("{")])
def test_a_lost_or_damaged_file_is_drift(cli, run, file, harm):
    harm(run / file)
    code, out, _ = cli("check", run.parent)
    assert code == 1 and "theorem47" in out and "Check failed: 1 of 2 runs agree" in out


def test_a_missing_experiment_is_drift(cli, run):
    shutil.rmtree(run)
    code, out, _ = cli("check", run.parent)
    assert code == 1 and "Missing: theorem47" in out


def test_a_missing_figure_is_drift(cli, tmp_path):
    panel = Panel(marks=[Lines(table="errors", x="depth", y="error")])
    drawn = write_run(tmp_path / "drawn", figures=[Figure(name="f", caption="", panels=[panel])])
    references.publish(drawn, [], reference := tmp_path / "reference")
    assert cli("check", drawn, "--against", reference)[0] == 0
    (drawn / "f.png").unlink()
    for run in (drawn, write_run(tmp_path / "undrawn")):
        code, out, _ = cli("check", run, "--against", reference)
        assert code == 1 and "f.png: missing" in out


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"n": 5}, "n is 5, the reference has 4"),
        ({"seed": 1}, "seed is 1, the reference has 0"),
        ({"profile": "paper"}, "there is no reference"),
        ({"name": "lemma28"}, "there is no reference"),
    ],
)
def test_other_settings_are_not_comparable_and_never_a_pass(cli, run, tmp_path, settings, reason):
    code, out, _ = cli("check", write_run(tmp_path / "other", **settings))
    assert code == 1 and "not comparable" in out and reason in out


def test_runs_of_one_experiment_are_paired_by_their_folders(cli, tmp_path):
    for sweep in ("a", "b"):
        for n in (1, 2):
            write_run(tmp_path / sweep, n=n).rename(tmp_path / sweep / f"n={n}")
    assert cli("check", "a", "--against", "b")[0] == 0
    shutil.rmtree(tmp_path / "a" / "n=2")
    assert "Missing: n=2" in cli("check", "a", "--against", "b")[1]


@pytest.mark.parametrize("arguments", [["nowhere"], ["."], ["runs", "--against", "nowhere"]])
def test_a_folder_without_runs_is_bad_input(cli, run, arguments):
    code, out, err = cli("check", *arguments)
    assert (code, out) == (2, "") and arguments[-1] in err


def test_the_first_format_of_the_spread_still_opens():
    spread = references.read_spread(SAMPLE)
    assert list(spread["checks"]["measured"]) == [0.81, 0.79]
    assert list(spread["errors"]["depth"]) == [1, 1]


def test_a_newer_spread_asks_for_an_upgrade(cli, run):
    (references.REFERENCES / "quick/theorem47/spread.json").write_text('{"format_version": 2}')
    code, _, err = cli("check", run)
    assert code == 2 and "upgrade npbench" in err
