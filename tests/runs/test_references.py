"""The committed references in results/."""

import pytest

from npbench.config import catalogue
from npbench.reporting.sections import Section
from npbench.runs import references, store
from npbench.runs.compare import compare


@pytest.mark.parametrize("profile", catalogue.profiles())
def test_every_experiment_has_a_whole_reference_with_today_s_settings(profile):
    folders = references.shipped_runs(profile)
    assert {folder.name for folder in folders} == set(catalogue.names())
    for folder in folders:
        run = store.load(folder)
        assert (run.experiment, run.config["profile"]) == (folder.name, profile)
        assert not Section(run, folder.name, catalogue.describe(folder.name), []).changes, folder
    assert compare(references.REFERENCES / profile).passed


def test_the_references_stay_under_15_megabytes():
    folders = [run for profile in catalogue.profiles() for run in references.shipped_runs(profile)]
    assert 0 < sum(path.stat().st_size for folder in folders for path in folder.iterdir()) < 15e6
