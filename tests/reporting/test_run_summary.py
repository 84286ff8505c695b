"""What a run prints, tried on the stored runs."""

import math
from pathlib import Path

import pytest

from npbench.config import catalogue
from npbench.reporting.answer import answer
from npbench.reporting.run_summary import print_result
from npbench.reporting.typeset import plain
from npbench.result import Result, printed
from npbench.runs import own_experiment, store
from npbench.runs.references import REFERENCES


@pytest.fixture
def output(capsys):
    """What is printed for a result, on one line."""

    def print_and_read(experiment, result):
        print_result(experiment, result, Path("folder"))
        return one_line(capsys.readouterr().out)

    return print_and_read


def one_line(text):
    return " ".join(text.split())


def stored(name, profile="paper"):
    return catalogue.describe(name), store.load(REFERENCES / profile / name).result


@pytest.mark.parametrize("profile", ["paper", "quick"])
@pytest.mark.parametrize("name", catalogue.names())
def test_every_experiment_opens_with_its_claim_and_its_verdict(output, name, profile):
    experiment, result = stored(name, profile)
    found = answer(experiment, result)
    opening = [
        f"{experiment.label}: {experiment.title}",
        "Hypothesis" if experiment.is_study else "Claim",
        experiment.statement,
        f"Verdict: {result.verdict}",
        found.meaning,
        found.measurement,
    ]
    assert output(experiment, result).startswith(one_line(plain(" ".join(opening))))

    # The measurement is the run's own number, in a sentence and not under the check's name.
    assert f"{found.deciding_check.measured:.4g}" in found.measurement
    assert f"“{found.deciding_check.name}”" not in found.measurement
    if not experiment.is_study:  # A hypothesis that fails is no erratum.
        assert bool(found.fault) == (result.verdict in ("refuted", "corrected"))
        assert bool(found.correction) == (result.verdict in ("refuted", "corrected", "open"))


def test_a_refutation_leads_to_its_proofs_and_then_to_every_check(output):
    experiment, result = stored("theorem15")
    text = output(experiment, result)
    parts = [
        "Verdict: refuted",
        "What is true instead",
        "Machine-checked",
        *experiment.coq_refutation,
        "npbench verify theorem15",
        result.checks[0].name,
        "floor: the least error",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert all(check.name in text for check in result.checks)


def test_a_run_that_misses_a_known_fault_says_so_and_claims_no_proof(output):
    holds = Result([printed("κ = 100: best error / printed bound", 25, ">=", 1)], tables=[])
    text = output(catalogue.describe("theorem47"), holds)
    assert "Verdict: confirmed" in text and "npbench verify theorem47" in text
    assert "Coq" not in text and "What is true instead" not in text


@pytest.mark.parametrize(
    ("checks", "expected"),
    [
        ([printed("[red]floor {x}", 0.25, "<=", 1)], "“[red]floor {x}” measures 0.25"),
        ([printed("gap", math.nan, "<=", 1)], "“gap” is not finite"),
        ([], "No check tests the claim"),
    ],
)
def test_an_experiment_of_ones_own_needs_no_prose(output, checks, expected):
    experiment = own_experiment.describe("own.py:experiment", lambda key: None)
    text = output(experiment, Result(checks, tables=[]))
    assert expected in text and "Terms" not in text
