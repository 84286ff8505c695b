"""Every kind of file, and of Python object, gives what the plain CSV file gives."""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import npbench
from npbench.tabular.reading import files

VALUES = np.random.default_rng(0).normal(size=30).cumsum().round(3)
TABLE = pd.DataFrame({"month": pd.date_range("2020-01-31", periods=30, freq="ME"), "y": VALUES})
NAIVE = {"ahead": 2, "model": "naive", "trial": False}


def predicted(cli, file):
    arguments = "--ahead", 2, "--model", "naive", "--no-trial", "--output", "run", "--force"
    code, _, errors = cli("predict", file, *arguments)
    assert code == 0, errors
    return Path("run/predictions.csv").read_text()


def with_a_title_and_notes(file):
    with pd.ExcelWriter(file) as book:
        pd.DataFrame([["Made for a test"]]).to_excel(book, sheet_name="About", header=False)
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=2)
        book.sheets["Data"]["A1"] = "Monthly values"


@pytest.mark.parametrize(
    ("file", "write"),
    [
        ("t.csv.gz", lambda file: TABLE.to_csv(file, index=False, sep=";", decimal=",")),
        ("t.zip", lambda file: TABLE.to_csv(file, index=False)),
        ("t.csv.xz", lambda file: TABLE.to_csv(file, index=False)),
        ("t.xlsx", lambda file: TABLE.to_excel(file, index=False)),
        ("t.xlsx", with_a_title_and_notes),
        ("t.parquet", TABLE.to_parquet),
        ("t.parquet", TABLE.set_index("month").to_parquet),
        ("t.parquet", TABLE.assign(month=TABLE["month"].dt.date).to_parquet),
    ],
)
def test_a_file_of_another_kind(cli, file, write):
    TABLE.to_csv("plain.csv", index=False)
    write(file)
    assert predicted(cli, file) == predicted(cli, "plain.csv")


def test_standard_input(cli, monkeypatch):
    TABLE.to_csv("plain.csv", index=False)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("plain.csv").read_bytes())))
    assert predicted(cli, "-") == predicted(cli, "plain.csv")


def test_two_sheets_of_data_are_a_question(cli):
    with pd.ExcelWriter("two.xlsx") as book:
        TABLE.to_excel(book, sheet_name="North", index=False)
        TABLE[:20].to_excel(book, sheet_name="South", index=False)
    code, _, errors = cli("predict", "two.xlsx", "--ahead", 1)
    assert code == 2 and "'North', 'South'" in errors


@pytest.mark.parametrize(
    ("file", "write"),
    [("t.csv.gz", TABLE.to_csv), ("t.xlsx", TABLE.to_excel), ("t.parquet", TABLE.to_parquet)],
)
def test_a_file_that_was_cut_short_is_named(cli, file, write):
    write(file)
    Path(file).write_bytes(Path(file).read_bytes()[:200])
    code, _, errors = cli("predict", file, "--ahead", 1)
    assert code == 2 and f"cannot read {file} as" in errors


def test_the_limit_holds_for_what_is_unpacked(cli, monkeypatch):
    pd.DataFrame({"t": [1] * 5000, "y": 1}).to_csv("t.csv.gz", index=False)
    monkeypatch.setattr(files, "MOST_BYTES", 2 * Path("t.csv.gz").stat().st_size)
    assert "past the limit" in cli("predict", "t.csv.gz", "--ahead", 1)[2]


@pytest.mark.parametrize(
    "arguments",
    [
        (VALUES,),
        (VALUES.tolist(),),
        (VALUES[:, None],),
        (pd.Series(VALUES),),
        (pd.Series(VALUES, name="x"),),
        (np.column_stack([np.arange(30), VALUES]),),
        (np.arange(30), VALUES),
        (pd.Series(range(30)), pd.Series(VALUES)),
    ],
)
def test_values_without_a_frame(arguments):
    expected = npbench.predict(pd.DataFrame({"x": range(30), "y": VALUES}), **NAIVE).table
    np.testing.assert_array_equal(npbench.predict(*arguments, **NAIVE).table, expected)


def test_arrays_of_several_inputs_and_of_targets():
    x = np.random.default_rng(0).uniform(size=(30, 2))
    found = npbench.predict(x, x.sum(axis=1), at=x[[4, 2]] + 1e-6, model="naive", trial=False)
    np.testing.assert_allclose(found.table["mean"], x[[4, 2]].sum(axis=1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("data.csv",), "not str"),
        (([[1, 2], [3]],), "equally long"),
        ((np.arange(20), VALUES), "as many values"),
        ((np.zeros((9, 2, 2)),), "an array of rows"),
    ],
)
def test_what_is_no_table_is_refused(arguments, message):
    with pytest.raises(npbench.InputError, match=message):
        npbench.predict(*arguments, **NAIVE)
