import json
from pathlib import Path

import jax
import numpy as np
import pytest
import safetensors.numpy

import npbench
from npbench.config.training import choices, make_config
from npbench.errors import InputError, RunError
from npbench.training import checkpoints, resumable

SAMPLES = Path(__file__).parent / "samples" / "v1"
INPUTS = [-1.0, 0.2, 0.5], [0.3, -1.0, 0.8], [-0.5, 0.4]


@pytest.mark.parametrize("name", choices("model"))
def test_format_1_still_predicts_what_it_did(name):
    expected = json.loads((SAMPLES / "predictions.json").read_text())[name]
    prediction = npbench.load(SAMPLES / f"{name}.safetensors").predict(*INPUTS)
    np.testing.assert_allclose(np.ravel(prediction), expected, rtol=1e-4, atol=1e-5)


def test_float64_survives_a_round_trip(tmp_path):
    saved = resumable.begin(make_config("pure-convcnp", {"training.precision": "float64"}))
    checkpoints.save(saved, tmp_path)
    loaded = checkpoints.load(tmp_path)
    assert loaded.config == saved.config
    for ours, theirs in zip(*(jax.tree.leaves(c.model) for c in (loaded, saved)), strict=True):
        assert ours.dtype == "float64"
        np.testing.assert_array_equal(ours, theirs)


def test_a_failed_write_leaves_the_old_checkpoint(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    sample = checkpoints.load(SAMPLES / "cnp.safetensors")
    checkpoints.save(sample, tmp_path)
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(RunError, match="No space left"):
        checkpoints.save(sample._replace(seconds=1e6), tmp_path)
    assert checkpoints.load(tmp_path).seconds == sample.seconds


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: b"", "damaged"),
        (lambda content: content[:-9], "damaged"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "checksum"),
        (lambda content: content.replace(b"relu", b"gelu"), "checksum"),
        (lambda content: content.replace(b'_version":"1"', b'_version":"2"'), "upgrade npbench"),
        (lambda content: safetensors.numpy.save({"w": np.ones(2)}), "not from npbench"),
    ],
)
def test_a_damaged_or_newer_checkpoint_is_refused(tmp_path, spoil, message):
    (tmp_path / checkpoints.FILE).write_bytes(spoil((SAMPLES / "cnp.safetensors").read_bytes()))
    with pytest.raises(InputError, match=message):
        checkpoints.load(tmp_path)
