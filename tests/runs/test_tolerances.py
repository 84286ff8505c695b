import numpy as np
import pytest

from npbench.result import printed
from npbench.runs import tolerances


def seeded(samples, whole=False):
    return tolerances.seeded(samples, resolution=1e-9, whole=whole)


@pytest.mark.parametrize("positive", [True, False])
def test_even_an_independent_seed_rarely_raises_an_alarm(positive):
    """A rerun shares its seed with the reference, so this is the worst that chaos can do."""
    rng, alarms = np.random.default_rng(0), []
    for _ in range(500):
        spreads = rng.uniform(0.1, 0.3, size=(12, 1))
        values = np.exp(spreads * rng.normal(size=(12, 4))) - (0 if positive else 2)
        intervals = seeded(values[:, :3].tolist())
        alarms += [
            rerun not in allowed for rerun, allowed in zip(values[:, 3], intervals, strict=True)
        ]
    assert np.mean(alarms) < 1e-3


def test_the_interval_follows_the_measured_spread():
    (steady,), (unsteady,) = seeded([[1.0, 1.01, 1.02]]), seeded([[0.8, 1.0, 1.2]])
    assert 1.1 in steady and 1.2 not in steady and 0.8 not in steady
    assert 3 in unsteady and 10 not in unsteady and -1 not in unsteady


def test_seeds_that_agree_by_luck_borrow_the_spread_of_other_settings():
    lucky, _ = seeded([[1.0, 1.0001, 1.0002], [0.7, 1.0, 1.3]])
    assert 1.5 in lucky


def test_no_spread_excuses_everything():
    (wild,) = seeded([[1e-9, 1e-5, 1e-1]])
    assert 1e3 not in wild


def test_a_number_that_no_seed_changes_is_exact():
    floor, _ = seeded([[0.25] * 3, [0.5] * 3])
    assert 0.25 + 1e-9 in floor and 0.2501 not in floor


def test_one_seed_allows_a_factor_of_two():
    (alone,) = seeded([[3.0]])
    assert 1.6 in alone and 5.9 in alone and 6.1 not in alone


def test_a_count_may_move_by_one():
    steady = seeded([[2, 2, 2]] * 30 + [[40, 40, 41]], whole=True)[0]
    assert 3 in steady and 4 not in steady


def test_a_residual_is_noise_but_a_measurement_is_not():
    residual, ratio = printed("a", 3e-13, "<=", 1e-8), printed("b", 0.5, "<=", 1)
    assert 5e-9 in tolerances.of_check(residual, "measured", [], resolution=0)
    assert 2e-8 not in tolerances.of_check(residual, "bound", [], resolution=0)
    assert 0.5001 not in tolerances.of_check(ratio, "measured", [], resolution=1e-9)


def test_a_seeded_check_may_use_half_its_margin():
    gap = printed("gap", 0.3, ">=", 0.1, seeded=True)
    allowed = tolerances.of_check(gap, "measured", [0.301, 0.302], resolution=0)
    assert 0.21 in allowed and 0.19 not in allowed
