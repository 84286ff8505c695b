import pytest

from npbench.reporting.typeset import mathml, prose


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("2ρ^L/λ_min", "2ρ<sup>L</sup>/λ<sub>min</sub>"),
        ("ρ^2L, j^(2/d) and K_{ab}", "ρ<sup>2L</sup>, j<sup>2/d</sup> and K<sub>ab</sub>"),
        ("`x_t` < 1", "<code>x_t</code> &lt; 1"),
        ("`<b>`^(<i>)", "<code>&lt;b&gt;</code><sup>&lt;i&gt;</sup>"),
    ],
)
def test_prose_gets_scripts_and_code(text, marked):
    assert prose(text) == marked


@pytest.mark.parametrize("text", ["dim_x", "one_degree_more", "α_ℓK", "2^mz", "a ^ b"])
def test_names_and_doubtful_scripts_stay_as_written(text):
    assert prose(text) == text


def test_a_formula_cannot_smuggle_markup():
    typeset = mathml(r"a < b \text{<script>} \href{javascript:x}{c}")
    assert "<mo>&lt;</mo>" in typeset
    assert "<script>" not in typeset and "javascript" not in typeset
