"""Theorem 15 and Proposition 14, whole and with planted faults."""

import jax
import numpy as np
import pandas as pd
import pytest

import npbench
from npbench.paper.common import ladder_trainings
from npbench.paper.common.constructions import iterations, polynomial
from npbench.paper.tnp import depth_errors, practical
from npbench.paper.tnp import theorem15_depth_lower_bound as depth_lower_bound

SMALL = {"trained_depths": [4], "practical_depths": [1], "practical_steps": 5}


@pytest.fixture
def without_practical(monkeypatch):
    monkeypatch.setattr(depth_lower_bound, "LARGEST_KAPPA", 0)


def outcomes(result):
    return {check.name.partition(": ")[2]: check.outcome for check in result.checks}


def test_the_main_job_and_its_witness(run_quick):
    result = run_quick("theorem15", **SMALL)
    assert result.verdict == "refuted" and result.proof_fails
    assert (result.table("one_layer")["error"] < 1e-10).all()
    depth = result.table("depth")
    assert list(depth) == ["kappa", "series", "depth", "seed", "error"]
    error = depth.set_index(["series", "depth"])["error"]
    assert error["optimal", 20] == pytest.approx(0.894544, rel=1e-6)
    assert error["chebyshev", 20] == pytest.approx(3.6131, rel=1e-4)
    assert error["squaring", 12] < 1e-6
    assert 1 < error["trained", 4] / error["floor", 4] < 1.2

    witness = result.table("witness")
    gram, jacobian = (witness[column].to_numpy().reshape(4, 4) for column in ("gram", "jacobian"))
    reached = np.linalg.norm(jacobian - np.linalg.inv(gram), 2)
    assert witness["depth"][0] < np.sqrt(np.linalg.cond(gram)) / 4 * np.log(1 / reached)

    again, other = (run_quick("theorem15", **SMALL, seed=seed) for seed in (0, 1))
    for name in ("depth", "practical"):
        pd.testing.assert_frame_equal(again.table(name), result.table(name), check_exact=True)
        assert not other.table(name).equals(result.table(name))


@pytest.mark.usefixtures("without_practical")
@pytest.mark.parametrize("kappa", [1 + 1e-9, 1e12, 1e30])
def test_what_float64_cannot_resolve_is_inconclusive(run_quick, kappa):
    result = run_quick("theorem15", **SMALL, kappa=kappa)
    assert result.verdict == "inconclusive"
    assert all(check.outcome != "fail" for check in result.checks if check.form != "printed")
    assert any("float64" in check.undecided for check in result.checks)


def test_a_large_kappa_reports_real_numbers(run_quick):
    result = run_quick("theorem15", **SMALL, kappa=1e8)
    assert np.isfinite(result.table("practical")["relative_error"]).all()
    assert not any("nan" in finding.split() for finding in result.findings)
    assert all(check.measured >= 0 for check in result.checks)


@pytest.mark.usefixtures("without_practical")
def test_no_training_is_no_evidence_for_the_floor(run_quick):
    result = run_quick("theorem15", **{**SMALL, "steps": 1})
    assert outcomes(result)["least trained error / floor"] == "pass"
    assert outcomes(result)["largest trained error / floor"] == "inconclusive"


@pytest.mark.usefixtures("without_practical")
def test_a_wrong_node_is_caught(run_quick, monkeypatch):
    def moved(nodes):
        return lambda *arguments: (
            nodes(*arguments) * np.r_[1.001, [1] * (len(nodes(*arguments)) - 1)]
        )

    for name in ("optimal_nodes", "chebyshev_nodes"):
        monkeypatch.setattr(iterations, name, moved(getattr(iterations, name)))
    result = run_quick("theorem15", **SMALL)
    assert outcomes(result)["optimal error off the floor, relative"] == "fail"
    assert result.verdict == run_quick("proposition14").verdict == "inconclusive"


def test_a_dropped_residual_is_caught(run_quick, monkeypatch):
    def jacobians(weights, inputs):
        model = polynomial.polynomial_tnp(weights, 3)
        model.layers.residual = False
        return jax.vmap(lambda x: polynomial.label_jacobian(model, x))(inputs)

    monkeypatch.setattr(depth_errors, "polynomial_jacobians", jax.jit(jacobians))
    result = run_quick("proposition14", kappa=100)
    assert outcomes(result)["error on two channels / bound"] == "fail"


@pytest.mark.usefixtures("without_practical")
def test_a_nan_never_passes(run_quick, monkeypatch):
    train = depth_errors.train_iteration
    monkeypatch.setattr(
        depth_errors, "train_iteration", lambda *a: train(*a)._replace(readout=np.full(3, np.nan))
    )
    result = run_quick("theorem15", **SMALL)
    assert outcomes(result)["least trained error / floor"] == "fail"
    assert result.verdict == "inconclusive"


def test_the_printed_product_tends_to_zero(run_quick):
    result = run_quick("proposition14", kappa=100)
    assert result.verdict == "refuted"
    error = result.table("depth").set_index(["series", "depth"])["error"]
    alphas = result.table("witness")["alpha"].to_numpy()
    assert error["printed", 40] == pytest.approx(100 - np.prod(1 + alphas * 0.01))


def test_a_kappa_without_shipped_tnps_trains_none_and_says_how_to(run_quick, monkeypatch):
    monkeypatch.setattr(practical, "fit", lambda *_, **__: pytest.fail("a TNP is trained"))
    result = run_quick("theorem15", **SMALL | {"practical_steps": None}, kappa=[100, 130])
    assert set(result.table("practical")["kappa"]) == {100}
    [left_out] = [finding for finding in result.findings if "left out" in finding]
    assert "κ = 130" in left_out and "--practical-steps" in left_out


def test_the_shipped_tnps_serve_only_the_tasks_that_they_were_trained_on(run_quick):
    def source(kappa, *others):
        return practical.Source(kappa, ladder_trainings.tasks_at(kappa, *others))

    training = ladder_trainings.training("tnp", 100, 2).doubled()
    stored = npbench.load(ladder_trainings.file_of(training), training.model)
    assert stored.step == 2 * ladder_trainings.STEPS and training.tasks == source(100).tasks
    for other in (100.0001,), (100, "matern52"), (100, "rbf", 2), (100, "rbf", 4, 16):
        assert not practical.is_shipped(source(*other), [4], 3)
    assert practical.is_shipped(source(100), [1, 3, 16], 3)
    assert not practical.is_shipped(source(100), [17], 1)

    result = run_quick("theorem15", **SMALL | {"practical_steps": None})
    error = result.table("practical").set_index("series")["relative_error"]
    assert error["tnp"] < error["smoother"]
    assert any("come with npbench" in finding for finding in result.findings)
