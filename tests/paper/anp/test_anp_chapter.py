from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from flax import nnx

from npbench.paper.anp import theorem9_kernel_smoothers as kernel_smoothers
from npbench.paper.anp import theorem10_reweighted_statistics as reweighted_statistics
from npbench.paper.anp.theorem12_coupling import draw_pairs, first_resolved
from npbench.paper.common.small_models import small_anp
from npbench.result import verdict


def test_pair_ratios_follow_the_two_point_formula(run_quick):
    def ratio(a, b):
        ka, kb, kab = np.exp(-(np.array([a, b, a - b]) ** 2) / 2)
        return (ka - kb * kab) / (kb - ka * kab)

    products = run_quick("theorem12", steps=100).table("ratios").query("instance == 0")["product"]
    assert products.tolist() == pytest.approx([ratio(-1, 0.5) * ratio(0.5, 2) * ratio(2, -1), 1, 1])


def test_an_anp_whose_attention_underflows_gives_way_to_the_next(float64):
    soft, sharp = (SimpleNamespace(model=small_anp(2, rngs=nnx.Rngs(0))) for _ in range(2))
    sharp.model.attention.query.kernel[...] *= 1e8
    pairs = draw_pairs(5, np.random.default_rng(0))
    assert first_resolved([sharp, soft], *pairs) is soft
    assert first_resolved([sharp], *pairs) is sharp


@pytest.mark.parametrize(
    ("rbf", "matern", "trained", "expected"),
    [
        (1e-16, 1e-3, 0.01, "confirmed"),
        (1e-3, 1e-3, 0.01, "refuted"),
        (1e-16, 0.05, 0.01, "inconclusive"),
        (1e-16, 1e-3, 0.5, "inconclusive"),
        (1e-16, 1e-3, np.nan, "inconclusive"),
    ],
)
def test_only_an_exact_construction_can_refute_theorem_9(rbf, matern, trained, expected):
    rows = [("constructed", 0.8, 2), ("constructed", matern, 0.1), ("rbf", rbf, 0)]
    constructed = pd.DataFrame(rows, columns=["series", "error", "bound"]).assign(key_size=2)
    training = pd.DataFrame({"key_size": [16], "relative_error": [trained]})
    assert verdict(kernel_smoothers.judge(constructed, training, 0.02, "Matérn")) == expected


def test_a_wrong_score_fails_theorem_10(float64):
    xc, yc, xt = np.random.default_rng(0).uniform(-1, 1, (3, 16, 4, 1))
    other = reweighted_statistics.statistic(lambda xt, u: 4 * xt * u, xc, yc, xt)
    errors = reweighted_statistics.construct(other, [16]).set_index("score")["error"]
    assert errors["rank two"] > 0.01 > errors["full rank"]
