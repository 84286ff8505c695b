"""A sweep on a real file system that fills up: a small tmpfs in a mount namespace of its own."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.system

SCRIPT = """
mkdir disk && mount -t tmpfs -o size=2m tmpfs disk || exit 1
sweep() { "$PYTHON" -m npbench sweep theorem47 --profile quick --jobs 1 --output disk/sweep "$@"; }
sweep kappa=2 && cp -r disk/sweep before
head -c 20000 /dev/zero >disk/spare; cat /dev/zero >disk/filler; rm disk/spare
sweep kappa=2,10 2>errors; echo $? >code
cp -r disk/sweep full
rm disk/filler && sweep kappa=2,10 && cp -r disk/sweep after
"""


def test_a_full_disk_is_named_and_costs_no_earlier_result(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    subprocess.run(["unshare", "--mount", "sh", "-c", SCRIPT], cwd=tmp_path, check=True)
    errors = (tmp_path / "errors").read_text()
    assert (tmp_path / "code").read_text() == "1\n"
    assert "No space left on device" in errors
    assert "Traceback" not in errors
    full, before = tmp_path / "full", tmp_path / "before"
    [run], [kept] = before.glob("*/run.json"), full.glob("*/run.json")
    for path in run.parent.iterdir():
        assert (kept.parent / path.name).read_bytes() == path.read_bytes()
    assert (full / "minimax.csv").read_bytes() == (before / "minimax.csv").read_bytes()
    assert (tmp_path / "after/summary.csv").read_text().count(",done,") == 2
