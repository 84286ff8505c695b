import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import npbench

SAMPLES = Path(__file__).parent / "training" / "samples" / "v1"


def test_importing_npbench_imports_no_jax():
    program = "import sys, npbench; assert 'jax' not in sys.modules and 'load' in dir(npbench)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_sampled_tasks_come_with_the_exact_gp():
    settings = {"tasks.context": [1, 5], "tasks.targets": 3}
    tasks = npbench.sample_tasks("bruinsma-eq", 70, seed=1, settings=settings)
    assert len(tasks) == 70 and {len(task.xc) for task in tasks} == {1, 2, 3, 4, 5}
    np.testing.assert_equal(npbench.sample_tasks("bruinsma-eq", 2, 1, settings), tasks[:2])
    xc, yc, xt, _, exact = tasks[-1]
    fitted = GaussianProcessRegressor(RBF(0.25), alpha=0.05, optimizer=None).fit(xc, yc)
    mean, std = fitted.predict(xt, return_std=True)
    np.testing.assert_allclose(np.hstack(exact).T, [mean, np.sqrt(std**2 + 0.05)], atol=1e-10)


@pytest.mark.parametrize("name", ["cnp", "latent-cnp"])
def test_draws_agree_with_the_prediction(name):
    model, inputs = npbench.load(SAMPLES / f"{name}.safetensors"), ([], [], [0.0, 1.0])
    (mean, std), draws = model.predict(*inputs), model.sample(*inputs, count=2000)
    assert draws.shape == (2000, 2, 1)
    assert draws[:, 0].mean() == pytest.approx(mean[0, 0], abs=0.1 * float(std[0, 0]))
    assert draws[:, 0].std() == pytest.approx(std[0, 0], rel=0.1)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (([0, 1], [0], [0]), "xc has 2 points and yc has 1"),
        (([[0, 1]], [0], [0]), r"shape \(points, 1\)"),
        (([0], [np.nan], [0]), "yc holds a value that is not finite"),
        (([0], [0], ["here"]), "xt is not an array of numbers"),
        (([0], [0], []), "xt has no points"),
    ],
)
def test_bad_arrays_are_named(inputs, message):
    with pytest.raises(npbench.InputError, match=message):
        npbench.load(SAMPLES / "cnp.safetensors").predict(*inputs)


def test_run_returns_the_result_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = npbench.run("thm47", profile="quick")
    assert result.checks and result.verdict != "inconclusive"
    assert not any(tmp_path.iterdir())
    with pytest.raises(npbench.InputError, match="kappa"):
        npbench.run("thm47", kapa=3)
