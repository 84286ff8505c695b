"""The rules of decision, on the stored measurements and on planted ones.

Each study runs as usual, but is handed its table in place of training and scoring networks.
"""

from importlib import import_module

import jax
import numpy as np
import pandas as pd
import pytest

from npbench.config import catalogue
from npbench.paper.studies import contest, learnt_algorithm, learnt_depth
from npbench.paper.studies.candidates import SOLVERS
from npbench.runs import store
from npbench.runs.references import REFERENCES
from npbench.runs.request import make_request, params_type

pytestmark = pytest.mark.usefixtures("float64")
SEED_SCATTER = {0: -0.002, 1: 0.0, 2: 0.002}


def stored(study, table="trained"):
    return store.load(REFERENCES / "paper" / study).result.table(table)


def params_of(study, **settings):
    return params_type(study).model_validate(make_request(study, settings).params)


@pytest.fixture
def decide(monkeypatch):
    def run(study, rows, **settings):
        module = import_module(f"npbench.paper.{catalogue.describe(study).module}")
        monkeypatch.setattr(contest, "measured", lambda *_: rows.copy())
        if study == "context-growth":
            monkeypatch.setattr(module, "measure", lambda *_: rows.copy())
        if study == "irregularity":
            monkeypatch.setattr(module, "scored", lambda *_: rows.copy())
        if study == "noisy-bottleneck":
            scores = iter(rows[["error", "power", "floor", "linear"]].to_dict("records"))
            monkeypatch.setattr(module, "measure", lambda *_: next(scores))
            monkeypatch.setattr(module, "layers_needed", lambda *_: stored(study, "precision"))
        return module.run(params_of(study, **({"tasks": 128} | settings)), jax.random.key(0))

    return run


def planted(study, logliks, gains=None, ceiling=0.0):
    """A contest of calibrated models. `gains` are what twice the steps were worth."""
    rows = stored(study)
    loglik = rows["series"].map(logliks).fillna(-2.0)
    loglik += rows["seed"].map(SEED_SCATTER).astype(float) * rows["series"].map(len)
    loglik -= rows["series"].map(gains or {}).fillna(0.0) * (rows["effort"] == 1)
    rows = rows.assign(loglik=loglik, rmse=np.exp(-loglik))
    if "below_ceiling" in rows:
        rows["below_ceiling"] = (ceiling - loglik).where(rows["series"] != "control", 0.0)
    return rows


def with_regrets(regrets, half_time=None):
    rows = stored("bayesian-optimisation")
    regret = rows["series"].map(regrets).fillna(0.2)
    regret *= 1 + rows["seed"].map(SEED_SCATTER).astype(float) * rows["series"].map(len)
    slower = rows["series"].map(half_time or {}).fillna(1.0).where(rows["effort"] == 1, 1.0)
    return rows.assign(regret=regret * slower)


def with_errors(study, errors, doubling=1.0):
    """The same `errors` in every yardstick. Twice the steps multiply them by `doubling`."""
    rows = stored(study)
    error = errors(rows) * (1 + rows["seed"].map(SEED_SCATTER).astype(float))
    error *= np.where(rows["effort"] == 2, doubling, 1.0)
    return rows.assign(error=error, relative_error=error, excess_kl=error)


def outcome(result, words):
    (check,) = (c for c in result.checks if c.form == "printed" and c.name.startswith(words))
    return check.outcome


@pytest.mark.parametrize(
    "study",
    [
        "few-shot",
        "image-completion",
        "bayesian-optimisation",
        "context-growth",
        "irregularity",
    ],
)
def test_stored_trainings_that_miss_a_rule_decide_nothing(study, decide):
    assert decide(study, stored(study)).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("study", "logliks", "verdict"),
    [
        ("few-shot", {"cnp": -0.03, "anp": -0.02, "tnp": -0.02}, "confirmed"),
        ("few-shot", {"cnp": -0.5, "anp": -0.3, "tnp": -0.2}, "refuted"),
        ("image-completion", {"cnp": -0.5, "anp": -0.2, "tnp": -0.2}, "confirmed"),
        ("image-completion", {"cnp": -0.5, "anp": -0.3, "tnp": -0.1}, "refuted"),
        ("spatial-field", {"cnp": 0.5, "anp": 0.7, "convcnp": 1.2, "tnp": 1.2}, "confirmed"),
        ("spatial-field", {"cnp": 0.5, "anp": 0.7, "convcnp": 1.2, "tnp": 1.5}, "refuted"),
    ],
)
def test_converged_models_that_differ_decide_a_contest(study, logliks, verdict, decide):
    assert decide(study, planted(study, logliks)).verdict == verdict


@pytest.mark.parametrize(
    ("study", "loglik"), [("few-shot", -0.5), ("image-completion", -0.5), ("spatial-field", 1.2)]
)
def test_a_tie_confirms_nothing(study, loglik, decide):
    tie = dict.fromkeys(["cnp", "anp", "convcnp", "tnp"], loglik)
    assert decide(study, planted(study, tie)).verdict == "inconclusive"


def test_models_that_are_all_still_improving_refute_nothing(decide):
    logliks = {"cnp": -0.5, "anp": -0.3, "tnp": -0.2}
    rows = planted("few-shot", logliks, gains=dict.fromkeys(logliks, 0.1))
    assert decide("few-shot", rows).verdict == "inconclusive"


def test_a_model_behind_one_that_it_contains_leaves_the_contest_open(decide):
    rows = planted("few-shot", {"cnp": -0.5, "anp": -0.7, "tnp": -0.2})
    assert decide("few-shot", rows).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("half_way", "verdict"),
    [
        pytest.param(-0.4, "refuted", id="it stays clearly between the CNP and the ANP"),
        pytest.param(-0.52, "inconclusive", id="it draws away from the CNP"),
        pytest.param(-0.2, "inconclusive", id="it changes places with the ANP"),
    ],
)
def test_a_ranking_that_still_moves_shows_no_difference(half_way, verdict, decide):
    logliks = {"cnp": -0.5, "convcnp": -0.43, "anp": -0.3, "tnp": -0.1}
    rows = planted("few-shot", logliks, gains={"convcnp": -0.43 - half_way})
    result = decide("few-shot", rows)
    assert result.verdict == verdict
    assert ("no difference is shown" in result.checks[0].undecided) == (verdict != "refuted")


def test_a_lead_in_likelihood_that_the_rmse_denies_is_no_verdict(decide):
    rows = planted("few-shot", {"cnp": -0.5, "anp": -0.3, "tnp": -0.2})
    rows["rmse"] = 1 / rows["rmse"]
    assert decide("few-shot", rows).verdict == "inconclusive"


def test_a_convcnp_is_not_level_with_a_tnp_that_never_ran(decide):
    rows = planted("spatial-field", {"cnp": 0.5, "convcnp": 1.2})
    rows = rows.loc[rows["series"].isin(["cnp", "convcnp"])]
    assert decide("spatial-field", rows, rivals=["cnp"]).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("regrets", "half_time", "verdict"),
    [
        pytest.param({"tnp": 0.01, "anp": 0.01}, {"anp": 1.5}, "refuted", id="an ANP suffices"),
        pytest.param({"tnp": 0.01, "convcnp": 0.01}, {}, "confirmed", id="ConvCNP out of scope"),
        pytest.param({"tnp": 0.1, "anp": 0.1}, {}, "inconclusive", id="a tie"),
        pytest.param({"tnp": 0.05, "anp": 0.01}, {}, "inconclusive", id="the TNP trails the ANP"),
        pytest.param({"tnp": 0.01, "anp": 0.15}, {"anp": 1.3}, "inconclusive", id="unconverged"),
    ],
)
def test_whether_a_search_needs_a_tnp(regrets, half_time, verdict, decide):
    rows = with_regrets(regrets, half_time)
    assert decide("bayesian-optimisation", rows).verdict == verdict


def growing(power, doubling=1.0):
    def errors(rows):
        return 0.05 * (rows["n"] / 16) ** np.where(rows["growth"] == "denser", power, 0.0)

    return with_errors("context-growth", errors, doubling)


@pytest.mark.parametrize(("power", "verdict"), [(0.3, "confirmed"), (-0.3, "refuted")])
def test_converged_yardsticks_that_agree_decide_growth(power, verdict, decide):
    assert decide("context-growth", growing(power)).verdict == verdict


def test_growth_that_flips_with_the_yardstick_is_no_verdict_and_both_are_shown(decide):
    result = decide("context-growth", growing(-0.3).assign(error=growing(0.3)["error"]))
    assert result.verdict == "inconclusive"
    fits = result.table("fits").query("series == 'tnp' and growth == 'denser' and sizes == 'seen'")
    powers = fits.groupby("measure")["mean"].first()
    assert [powers["relative_error"], powers["error"]] == pytest.approx([-0.3, 0.3])
    assert {"relative_error", "error"} <= {p.marks[0].y for p in result.figures[0].panels}


def test_a_steady_exponent_of_falling_errors_refutes_nothing(decide):
    assert decide("context-growth", growing(-0.3, doubling=0.7)).verdict == "inconclusive"


def irregular(ratios, doubling=1.0):
    """`ratios` are the ConvCNPs' errors over the TNP's, by layout."""

    def errors(rows):
        ratio = rows["inputs"].map(ratios).fillna(1.0)
        return 1e-3 * ratio.where(rows["series"] == "convcnp", 1.0)

    return with_errors("irregularity", errors, doubling)


def test_a_nearly_regular_grid_is_outside_the_claim_on_irregularity(decide):
    rows = irregular({"jittered": 0.5, "uniform": 2, "clustered": 2})
    assert decide("irregularity", rows).verdict == "confirmed"


def test_irregularity_needs_converged_yardsticks_that_agree(decide):
    ahead = {"jittered": 2, "uniform": 0.5, "clustered": 0.5}
    rows = irregular(ahead)
    assert decide("irregularity", rows).verdict == "refuted"
    assert decide("irregularity", irregular(ahead, doubling=0.7)).verdict == "inconclusive"
    assert decide("irregularity", rows.assign(error=1 / rows["error"])).verdict == "inconclusive"


def depth_verdict(tnp_power, first_rung=1.0, doubling=1.0, neighbours=0.8):
    """Every error reaches its target at a planted depth. The best polynomial's is 0.6 √κ."""
    params = params_of("learnt-depth")
    grid = pd.MultiIndex.from_product([params.kappa, range(1, 33)], names=["kappa", "depth"])
    rows = grid.to_frame(index=False)

    def reaching(layers, factor=1.0):
        fall = factor * np.exp(1 - rows["depth"] / layers)
        return rows.assign(error=params.error * fall, relative_error=params.relative_error * fall)

    root = 0.6 * rows["kappa"] ** 0.5
    flat = rows.assign(error=neighbours, relative_error=neighbours)
    classical = pd.concat([reaching(root).assign(series="floor"), flat.assign(series="neighbours")])
    layers = {"polynomial": first_rung * root, "tnp": 0.8 * rows["kappa"] ** tnp_power}
    layers |= dict.fromkeys(["attention", "untied"], layers["tnp"])
    trained = pd.concat(
        reaching(depth * rows["kappa"] ** scatter, 1 / doubling if effort == 1 else 1).assign(
            series=series, seed=seed, effort=effort
        )
        for series, depth in layers.items()
        for seed, scatter in SEED_SCATTER.items()
        for effort in (1, 2)
    )
    trained = trained.query("series != 'untied' or (kappa == 1000 and depth == 4 and effort == 2)")
    return learnt_depth.conclude(params, {"trained": trained, "baselines": classical}).verdict


@pytest.mark.parametrize(
    ("planted", "verdict"),
    [
        ({"tnp_power": 0.5}, "confirmed"),
        ({"tnp_power": 0.2}, "refuted"),
        ({"tnp_power": 0.4}, "inconclusive"),
        ({"tnp_power": 0.2, "doubling": 0.85}, "inconclusive"),
        ({"tnp_power": 0.2, "first_rung": 1.3}, "inconclusive"),
        ({"tnp_power": 0.2, "neighbours": 0.2}, "inconclusive"),
        ({"tnp_power": 0.7}, "inconclusive"),  # It never reaches the error.
    ],
)
def test_a_law_of_depth_needs_converged_networks_and_its_controls(planted, verdict):
    assert depth_verdict(**planted) == verdict


@pytest.mark.parametrize(
    ("tnp", "misread", "verdict"),
    [(0.85, None, "confirmed"), (0.5, None, "refuted"), (0.5, "low_rank", "inconclusive")],
)
def test_a_solver_is_judged_by_the_errors_that_seeds_share_and_a_tested_probe(
    tnp, misread, verdict
):
    params = params_of("learnt-algorithm")
    matches = stored("learnt-algorithm", "matches")
    family = matches["network"].map({name: each.family for name, each in SOLVERS.items()})
    is_own = (matches["series"] == family) & (matches["network"] != misread)
    cosine = np.where(is_own, 0.85, np.where(matches["series"] == family, 0.1, 0.3))
    cosine[(matches["network"] == "tnp") & (matches["series"] == "chebyshev")] = tnp
    cosine[matches["series"] == learnt_algorithm.TWIN] = 0.81
    filters = stored("learnt-algorithm", "filters")
    degrees = np.where(
        filters["network"] == "squaring", 2 ** (filters["layer"] - 1), filters["layer"]
    )
    planted = {"matches": matches.assign(cosine=cosine), "filters": filters.assign(degree=degrees)}
    assert learnt_algorithm.conclude(params, planted).verdict == verdict


def test_a_small_loss_that_longer_training_halves_confirms_no_bound(decide):
    rows = stored("noisy-bottleneck")
    assert decide("noisy-bottleneck", rows).verdict == "confirmed"
    halved = (rows["dim"] == 8) & (rows["effort"] == 2)
    rows["error"] = rows["error"].where(~halved, rows["error"] / 2)
    assert decide("noisy-bottleneck", rows).verdict == "inconclusive"


@pytest.mark.parametrize("profile", catalogue.profiles())
@pytest.mark.parametrize("study", catalogue.studies())
def test_the_stored_conclusions_follow_from_the_stored_measurements(study, profile):
    expected = store.load(REFERENCES / profile / study).result
    module = import_module(f"npbench.paper.{catalogue.describe(study).module}")
    tables = {table.name: table.rows for table in expected.tables}
    found = module.conclude(params_of(study, profile=profile), tables)
    pd.testing.assert_frame_equal(
        store.check_rows(found), store.check_rows(expected), check_exact=False, rtol=1e-6
    )
    assert list(found.findings) == list(expected.findings)
    assert [f.caption for f in found.figures] == [f.caption for f in expected.figures]
