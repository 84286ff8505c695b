import shutil

import pytest

import npbench
from npbench.paper.common import ladder_trainings
from npbench.paper.common.trainings import finished_in
from npbench.runs import store
from npbench.runs.batch.local import Local
from npbench.runs.batch.points import every_experiment
from npbench.runs.references import REFERENCES

SMALL = ("noisy-bottleneck", "--profile", "quick", "dims=1,2", "steps=5", "kappa=10")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def finished(tmp_path, profile, name):
    return shutil.copytree(REFERENCES / profile / name, tmp_path / "out" / name)


def test_a_study_trains_as_a_sweep_and_reuses_it(cli, tmp_path, optimised):
    arguments = ("study", *SMALL, "--output", "out")
    out = tmp_path / "out"
    code, printed, _ = cli(*arguments, "--jobs", 1)
    assert code == 0 and "Verdict" in printed
    first = store.load(out / "noisy-bottleneck").result.table("trained")
    assert len(first) == len(list(out.glob("trainings/noisy-bottleneck/*/checkpoint.*"))) == 12
    checkpoints = out.glob("trainings/noisy-bottleneck/*/checkpoint.*")
    times = [store.read_record(checkpoint.parent)["seconds"] for checkpoint in checkpoints]
    recorded = store.load(out / "noisy-bottleneck").provenance["training_seconds"]
    assert len(times) == 12 and recorded == pytest.approx(sum(times))

    before = contents(out / "noisy-bottleneck")
    code, _, err = cli(*arguments, "accuracy=0.1")
    [earlier] = out.glob(".superseded/*/noisy-bottleneck")
    assert contents(earlier) == before and "Moved the earlier result" in err
    assert code == 0 and "Reused 12 of 12 runs" in err
    assert store.load(out / "noisy-bottleneck").result.table("trained").equals(first)
    assert cli("report", "out")[0] == 0
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert 'id="studies"' in page and "Linear codes" in page and "no run on this page" not in page


@pytest.mark.parametrize(
    ("profile", "setting"), [("paper", "profile=paper"), ("quick", "a result with ")]
)
def test_a_finished_result_of_other_settings_is_refused(cli, tmp_path, profile, setting):
    folder = finished(tmp_path, profile, "noisy-bottleneck")
    before = contents(folder)
    code, _, err = cli("study", *SMALL, "--output", "out")
    assert contents(folder) == before
    assert code == 2 and setting in err and "--force" in err
    assert list((tmp_path / "out").iterdir()) == [folder]


def test_a_damaged_result_is_refused_before_another_study_trains(cli, tmp_path):
    folder = finished(tmp_path, "quick", "noisy-bottleneck")
    (folder / "checks.csv").unlink()
    names = ("few-shot", "noisy-bottleneck")
    code, _, err = cli("study", *names, "--profile", "quick", "--output", "out")
    assert code == 2 and "damaged" in err and "--force" in err
    assert list((tmp_path / "out").iterdir()) == [folder]


def test_a_forced_study_keeps_the_result_and_goes_on_without_force(cli, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    folder = finished(tmp_path, "paper", "noisy-bottleneck")
    before = contents(folder)
    (folder / "notes.txt").write_text("mine")
    monkeypatch.setattr(Local, "launch", interrupt)
    assert cli("study", *SMALL, "--output", "out", "--force")[0] == 130
    [earlier] = tmp_path.glob("out/.superseded/*/noisy-bottleneck")
    assert contents(earlier) == before
    assert contents(folder) == {"notes.txt": b"mine"}
    assert cli("study", *SMALL, "--output", "out")[0] == 130


def test_a_dry_run_lists_only_what_is_not_shipped(cli):
    def listed(*settings):
        return cli("study", "learnt-algorithm", "--dry-run", "solvers=squaring", *settings)[
            1
        ].split()

    assert [name.split(",")[0] for name in listed()] == ["learnt-algorithm/squaring"] * 3
    assert len(listed("kappa=50", "seeds=2")) == 2 + 3 * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["theorem15"], "theorem15 is no study; the studies are"),
        (["learnt-depth", "kappa=100,100"], "two values or more"),
        (["learnt_depth", "seeds=1"], "seeds"),
    ],
)
def test_bad_requests(cli, arguments, message):
    code, _, err = cli("study", *arguments)
    assert code == 2 and message in err


def test_only_the_quick_profile_runs_the_studies_with_the_rest():
    quick, paper = (
        {p.name for p in every_experiment(profile, 0)} for profile in ("quick", "paper")
    )
    assert len(quick - paper) == 9 and "learnt-depth" in quick - paper


def test_a_network_of_other_settings_never_stands_in(tmp_path):
    usual = ladder_trainings.training("tnp", 10, 0).doubled()
    shorter = ladder_trainings.training("tnp", 10, 0, steps=100).doubled()
    assert ladder_trainings.shipped(usual) is not None and ladder_trainings.shipped(shorter) is None
    with finished_in(tmp_path), pytest.raises(npbench.InputError, match="lacks the complete"):
        usual.module()
