import pytest

import npbench
from npbench.paper.studies import networks
from npbench.paper.studies.trainings import finished_in
from npbench.runs import store
from npbench.runs.batch.points import every_experiment


def test_a_study_trains_as_a_sweep_and_reuses_it(cli, tmp_path, optimised):
    small = "--profile", "quick", "dims=1,2", "steps=5", "kappa=10"
    arguments, out = ("study", "noisy-bottleneck", *small, "--output", "out"), tmp_path / "out"
    code, printed, _ = cli(*arguments, "--jobs", 1)
    assert code == 0 and "Verdict" in printed
    first = store.load(out / "noisy-bottleneck").result.table("trained")
    assert len(first) == len(list(out.glob("trainings/noisy-bottleneck/*/checkpoint.*"))) == 12

    code, _, err = cli(*arguments, "accuracy=0.1")
    assert code == 0 and "Reused 12 of 12 runs" in err
    assert store.load(out / "noisy-bottleneck").result.table("trained").equals(first)
    assert cli("report", "out")[0] == 0
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert 'id="studies"' in page and "Linear codes" in page and "no run on this page" not in page


def test_a_dry_run_lists_only_what_is_not_shipped(cli):
    assert cli("study", "learnt-algorithm", "--dry-run")[1].split() == []
    listed = cli("study", "learnt-algorithm", "--dry-run", "kappa=30", "seeds=2")[1].split()
    assert len(listed) == 4 and all("tnp,kappa=30,depth=6" in name for name in listed)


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
    usual, shorter = networks.tnp(10, 1, 0), networks.tnp(10, 1, 0, steps=100)
    assert networks.shipped(usual) is not None and networks.shipped(shorter) is None
    with finished_in(tmp_path), pytest.raises(npbench.InputError, match="lacks the complete"):
        usual.module()
