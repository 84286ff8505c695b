import pandas as pd
import pytest

from npbench.reporting import plots, sweep_figures


def results(keys, rows):
    checks = pd.DataFrame(rows, columns=[*keys, "check", "measured"])
    return sweep_figures.of_checks(checks.assign(form="printed", bound=1.0), keys)


def test_checks_that_name_a_swept_value_are_one_quantity():
    rows = [
        (kappa, kernel, f"κ = {kappa:g}, {kernel}: error at depth {depth}", 0.5)
        for kappa in (4.5, 1e20)
        for kernel in ("rbf", "matern52")
        for depth in (2, 8)
    ]
    quantities = results(["kappa", "kernel"], rows)["quantity"].tolist()
    assert quantities == ["error at depth 2 (printed)", "error at depth 8 (printed)"] * 4


def test_checks_of_one_point_never_share_a_panel():
    rows = [(n, f"error at depth {n * factor}", 0.5) for n in (1, 3) for factor in (1, 2)]
    assert results(["n"], rows)["quantity"].nunique() == 2


def test_the_line_is_the_median_over_seeds_and_the_band_their_range():
    rows = [(n, seed, "error", n * factor) for n in (1, 2) for seed, factor in enumerate((1, 2, 6))]
    [(figure, tables)] = sweep_figures.against_each_key(results(["n", "seed"], rows), ["n", "seed"])
    axes = plots.draw(figure, tables).axes[0]
    assert figure.name == "sweep-n"
    assert axes.lines[0].get_xydata().tolist() == [[1, 2], [2, 4]]
    band = {tuple(vertex) for vertex in axes.collections[0].get_paths()[0].vertices}
    assert band == {(1, 1), (1, 6), (2, 2), (2, 12)}


def test_each_key_has_a_figure_in_which_the_others_are_series():
    keys = ["kernel", "n"]
    rows = [(kernel, n, "error", n) for kernel in ("wide", "narrow") for n in (1, 2)]
    figures = sweep_figures.against_each_key(results(keys, rows), keys)
    legends = {
        figure.name: {text.get_text() for text in plots.draw(figure, tables).legends[0].texts}
        for figure, tables in figures
    }
    assert legends == {
        "sweep-kernel": {"n = 1", "n = 2", "bound"},
        "sweep-n": {"wide", "narrow", "bound"},
    }


@pytest.mark.parametrize("value", [float("nan"), float("inf")])
def test_results_that_are_not_numbers_draw_nothing(value):
    table = results(["n"], [(1, "error", value), (2, "error", value)])
    assert not list(sweep_figures.against_each_key(table, ["n"]))
