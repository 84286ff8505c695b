"""Folders that `train --data` wrote in checkpoint format 1, when it kept the last weights."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import npbench
from npbench.config import pretrained
from npbench.reporting import plots
from npbench.tabular.priors.fields import Fields
from npbench.tabular.sources import SOURCES
from npbench.tasks.compose import other_tasks
from npbench.training import checkpoints, weights

SAMPLES = Path(__file__).parent / "samples" / "format-1"
TRAIN = json.loads((SAMPLES / "complete" / "run.json").read_text())["command"].split()[1:-2]
DEFAULT_FOLDER = Path("results/runs/train-cnp-FileTasks-24612747")
# What the release that wrote the samples gives for the complete one.
PREDICTION = [-0.37201835, -0.29957865, 0.18605790, 0.13403343]
LOGLIK = -39.90706


@pytest.fixture(autouse=True)
def samples(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plots, "save", lambda *_: None)


def assert_is_the_sample(folder):
    prediction = npbench.load(folder).predict([1, 2, 4], [0.3, 0.6, 1.0], [3, 6])
    np.testing.assert_allclose(np.ravel(prediction), PREDICTION, rtol=1e-4)


def test_it_predicts_and_scores_as_it_did(cli):
    assert_is_the_sample("complete")
    assert json.loads(cli("evaluate", "complete", "--json")[1])["loglik"] == pytest.approx(LOGLIK)
    code, _, errors = cli("evaluate", "complete", "--validation")
    assert code == 2 and "set no data aside for validation" in errors


def test_it_is_complete_under_its_own_name_and_the_default_one(cli):
    code, out, errors = cli(*TRAIN, "--output", "complete")
    assert code == 0 and "already complete" in errors
    assert "Kept the weights of the last step" in out
    shutil.copytree("complete", DEFAULT_FOLDER)
    for command in (TRAIN, ["train", "cnp", "--config", "complete/config.yaml"]):
        code, out, errors = cli(*command)
        assert code == 0 and "already complete" in errors and f"Files: {DEFAULT_FOLDER}" in out


def test_its_config_repeats_it(cli):
    assert cli("train", "cnp", "--config", "complete/config.yaml", "--output", "again")[0] == 0
    assert_is_the_sample("again")
    # This one chose to have no validation rows, so it is not what the plain command means.
    assert "tasks.validation_share=0.0" in cli(*TRAIN, "--output", "again")[2]


def test_the_same_command_resumes_it_to_the_same_model(cli):
    shutil.copytree("interrupted", "results/runs")
    code, _, errors = cli(*TRAIN)
    assert code == 0 and "Resuming at step 16" in errors
    assert_is_the_sample(DEFAULT_FOLDER)
    assert "already complete" in cli(*TRAIN)[2]
    assert list(DEFAULT_FOLDER.parent.iterdir()) == [DEFAULT_FOLDER]


@pytest.mark.parametrize("other", ["seed=1", "--force"])
def test_another_training_leaves_it_alone_and_keeps_the_best_weights(cli, other):
    shutil.copytree("complete", DEFAULT_FOLDER)
    code, out, _ = cli(*TRAIN, other)
    assert code == 0 and "Kept the weights of step" in out and str(DEFAULT_FOLDER) not in out
    assert_is_the_sample(DEFAULT_FOLDER)


def test_a_model_of_an_earlier_prior_finds_its_source(tmp_path):
    arrays, metadata = weights.read(pretrained.files("bank-np-fields")[0])
    config = json.loads(metadata["config"]) | {"tasks": "npbench.prediction.priors:Fields"}
    weights.write(tmp_path / checkpoints.FILE, arrays, metadata | {"config": json.dumps(config)})
    stored = checkpoints.read_spec(tmp_path).tasks
    assert type(other_tasks(stored, {}, SOURCES).source) is Fields
