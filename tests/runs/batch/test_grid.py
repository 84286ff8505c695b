import pytest

from npbench.errors import InputError
from npbench.runs.batch.grid import MOST_POINTS, parse_grid, point_name


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1,2.5,1e3", [1, 2.5, 1000]),
        ("range(3)", [0, 1, 2]),
        ("range(10,0,-4)", [10, 6, 2]),
        ("range(0,0.3,0.1)", [0, 0.1, 0.2]),
        ("choice(rbf,'a b')", ["rbf", "a b"]),
        ("sort(3,1,2)", [1, 2, 3]),
        ("[1,2],[3]", [[1, 2], [3]]),
    ],
)
def test_hydras_grammar(text, values):
    assert parse_grid({"key": text}).axes == {"key": values}


def test_a_list_in_brackets_is_one_value():
    assert list(parse_grid({"a": "1,2", "b": "[3,4]", "c": "5,6"})) == [
        {"a": a, "b": [3, 4], "c": c} for a in (1, 2) for c in (5, 6)
    ]


@pytest.mark.parametrize(
    "texts",
    [
        {"a": f"range({MOST_POINTS + 1})"},
        {"a": "range(1000000000000000000)"},
        {"a": "shuffle(range(0,1e15))"},
        {"a": "range(0,1,1e-12)"},
        dict.fromkeys("abcdefgh", "range(100)"),
    ],
)
def test_a_huge_grid_is_refused_before_it_is_expanded(texts):
    with pytest.raises(InputError, match="the limit is 10,000"):
        parse_grid(texts)


def test_the_limit_itself_is_allowed():
    assert len(parse_grid({"a": f"range({MOST_POINTS})"}).axes["a"]) == MOST_POINTS


@pytest.mark.parametrize(
    "text",
    [
        "",
        "1,,2",
        "range(5,1)",
        "range(0,1,0)",
        "range(0,inf)",
        "range(0,nan)",
        "interval(0,1)",
        "glob(*)",
    ],
)
def test_what_is_no_grid_is_refused(text):
    with pytest.raises(InputError, match="kappa"):
        parse_grid({"kappa": text})


def test_names_are_readable_safe_and_distinct():
    assert (
        point_name({"kappa": [10.0], "depths": [1, 2], "seed": 0}) == "kappa=10,depths=1+2,seed=0"
    )
    values = ["../a", ".. a", "$(a)", list(range(200)), list(range(201)), 0.1, 0.1 + 1e-16]
    names = {point_name({"key": value}) for value in values}
    assert len(names) == len(values)
    assert all(len(name) < 200 and not set(name) & set("/ $(") for name in names)
