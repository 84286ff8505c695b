import numpy as np
import pandas as pd
import pytest
from scipy import stats

from npbench.paper.studies import depth_laws, doubling, rules
from npbench.paper.studies.estimates import Estimate
from npbench.result import control, printed


def test_the_interval_is_that_of_the_t_test_and_decides_the_check():
    estimate = Estimate({0: 0.1, 1: 0.3, 2: 0.25})
    expected = stats.ttest_1samp([0.1, 0.3, 0.25], 0).confidence_interval()
    assert estimate.interval == pytest.approx(expected)
    outcomes = [estimate.check(printed, "", ">=", bound).outcome for bound in (-0.1, 0.2, 0.4, 0.5)]
    assert outcomes == ["pass", "inconclusive", "inconclusive", "fail"]


KAPPAS = np.array([10, 30, 100, 300, 1000])


@pytest.mark.parametrize(
    ("law", "layers"),
    [("root", 2 + KAPPAS**0.5), ("power", 2 * KAPPAS**0.24), ("logarithm", 1 + np.log(KAPPAS))],
)
def test_only_a_planted_law_of_depth_foretells_an_unseen_kappa(law, layers):
    needs = pd.DataFrame({"kappa": KAPPAS, "layers": layers})
    errors = {name: depth_laws.unseen_error(each, needs) for name, each in depth_laws.LAWS.items()}
    assert errors.pop(law) < 1e-9 and min(errors.values()) > 0.02


def test_the_needed_depth_lies_between_two_layers():
    curve = pd.DataFrame({"depth": [3, 1, 2, 4], "error": np.exp(-np.array([3, 1, 2, 4]) / 2)})
    found = [depth_laws.layers_needed(curve, "error", np.exp(-x / 2)) for x in (0.2, 2.4, 4.1)]
    np.testing.assert_allclose(found, [1, 2.4, np.nan])


def test_a_point_that_longer_training_moves_is_marked():
    rows = pd.DataFrame(
        [("a", 1, 0, 1.0), ("a", 2, 0, 0.95), ("b", 1, 0, 1.0), ("b", 2, 0, 0.5), ("c", 1, 0, 3.0)],
        columns=["point", "effort", "seed", "error"],
    ).assign(size=1)
    said = doubling.describe(rows, ["point", "size"], "error", "{}{}".format)
    assert said == "Twice the steps change the error by -5% for a1; -50% for b1 (not converged)."
    assert sorted(doubling.longest(rows, ["point"])["error"]) == [0.5, 0.95, 3.0]
    usual, longer = Estimate({0: 1.0, 1: 1.2}), Estimate({0: 0.8, 1: 0.8})
    outcomes = [doubling.effect_survives("", usual, longer, e).outcome for e in (-0.4, 0.2)]
    assert outcomes == ["pass", "inconclusive"]


def test_a_brief_training_decides_nothing_that_rests_on_it():
    checks = [printed("trained", 0, ">=", 1, seeded=True), control("exact", 0, ">=", 1)]
    assert [c.outcome for c in rules.unless_brief(checks, 10)] == ["inconclusive", "fail"]
    assert [c.outcome for c in rules.unless_brief(checks, 8000)] == ["fail", "fail"]
