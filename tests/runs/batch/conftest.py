import importlib
from pathlib import Path

import pytest

from npbench.runs.batch.driver import running
from npbench.runs.batch.local import Local


@pytest.fixture
def toy(monkeypatch):
    """The module `toy_points`, which workers can then import too."""
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=":")
    return importlib.import_module("toy_points")


@pytest.fixture
def root(tmp_path):
    return tmp_path / "sweep"


@pytest.fixture
def run_batch(root):
    def run(points, force=False, then=lambda batch: None, **launcher):
        local = Local(**{"jobs": 1, "restart_above_gb": 1} | launcher)
        with running(points, root, local, "npbench sweep toy", force) as batch:
            then(batch)
        return batch

    return run
