import datetime as dt

import numpy as np
import pytest

from npbench.errors import InputError
from npbench.tabular.reading import files
from npbench.tabular.reading.dataset import read_dataset

X = np.arange(30) * 0.25 - 2
Y = np.round(np.sin(X) * 12.5, 4) + 0.00001
DAYS = [dt.date(1958, 3, 29) + dt.timedelta(days=200 * i) for i in range(30)]


def lines(separator=",", decimal="."):
    return [f"{x:.2f}{separator}{y:.5f}".replace(".", decimal) for x, y in zip(X, Y, strict=True)]


@pytest.fixture
def read(tmp_path):
    def call(rows, *columns, encoding="utf-8", end="\n", **options):
        path = tmp_path / "data.csv"
        path.write_bytes((end.join(rows) + end).encode(encoding))
        return read_dataset(path, *columns, **options)

    return call


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (["x,y", *lines()], {}),
        (lines(), {}),
        (["x;y", *lines(";", ",")], {}),
        (["x\ty", *lines("\t")], {"encoding": "utf-16"}),
        (["x\ty", *lines("\t", ",")], {"encoding": "utf-16-le"}),
        (["x,y", *lines()], {"encoding": "utf-8-sig", "end": "\r\n"}),
        (["durée;température °C", *lines(";", ",")], {"encoding": "cp1252"}),
        (["Station 7, summer 2020", "", "x,y", "m,°C", *lines()], {}),
        (["# x y", *lines("  ")], {}),
        (["x,y", "", *lines()[:9], ",", "", *lines()[9:], ""], {}),
        (["x,y", *lines()[::-1]], {}),
        ([",x,y", *(f"{i},{line}" for i, line in enumerate(lines()))], {}),
    ],
)
def test_files_as_people_save_them_read_alike(read, rows, options):
    data = read(rows, **options)
    np.testing.assert_allclose(np.c_[data.x, data.y], np.c_[X, Y], atol=1e-12)
    assert data.rows_dropped == 0


def test_columns_are_found_in_any_case_and_by_number(read):
    rows = ["Note, Air Temp ,Depth", *(f"a,{y},{x}" for x, y in zip(X, Y, strict=True))]
    for x, y in (("depth", "air_temp"), ("3", "2")):
        data = read(rows, [x], y)
        assert (list(data.x_names), data.y_name) == (["Depth"], "Air Temp")
        np.testing.assert_allclose(data.y, Y)


def test_a_column_called_y_is_the_output_wherever_it_stands(read):
    data = read(["y,t", *(f"{y},{x}" for x, y in zip(X, Y, strict=True))])
    np.testing.assert_allclose(np.c_[data.x, data.y], np.c_[X, Y])


def test_blank_and_na_cells_are_dropped_and_counted(read):
    gaps = ["9,", "9.5,NA", ",1", "10,#N/A", "11,-999.00"]
    data = read(["x,y", *lines(), *gaps], missing=["-999"])
    assert (len(data.y), data.rows_dropped) == (30, 5)


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", '"%B %d, %Y"', "%FT%TZ"],
)
def test_dates_become_days(read, spelling):
    data = read(
        ["y,when", *(f"{y},{day:{spelling}}" for day, y in zip(DAYS, Y, strict=True))], ["when"]
    )
    assert data.x[:, 0].tolist() == [(day - dt.date(1970, 1, 1)).days for day in DAYS]


def test_an_ambiguous_date_is_settled_by_its_flag(read):
    rows = ["date,y", *(f"{1 + i % 12:02}/01/{2000 + i},{y}" for i, y in enumerate(Y))]
    with pytest.raises(InputError, match="day or the month first; pass --date-format"):
        read(rows)
    first_gaps = [np.diff(read(rows, date_format=f).x[:2, 0]) for f in ("%d/%m/%Y", "%m/%d/%Y")]
    assert first_gaps == [367, 397]


def test_an_ambiguous_decimal_mark_is_settled_by_its_flag(read):
    rows = ["x\ty", *(f"{i}\t1,{100 + i}" for i in range(30))]
    with pytest.raises(InputError, match="--decimal"):
        read(rows)
    assert [read(rows, decimal=mark).y[0] for mark in ("comma", "point")] == [1.1, 1100]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "empty"),
        (["only words", "and more"], "no rows of data"),
        (["x,y", *lines()[:5]], "too few rows: 5"),
        (["x,y", *(f"{x},3" for x in X)], "'y' is constant"),
        (["a,b,c,d,e", *(f"{line},{line},1" for line in lines())], "Choose --x and --y from 'a'"),
        (["x,y", *lines(), "9,oops"], "line 32: 'oops' in column 'y'.*--missing"),
        (["x,y", "9,oops", *lines()], "line 2: 'oops'"),
        (["x,y", *lines(), "9,1,5"], "line 32 has more than"),
        (["x,y", *lines(",", ",")], "semicolons"),
        (["PK\x03\x04"], "as a spreadsheet"),
    ],
)
def test_what_cannot_be_read_is_named(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(rows)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "MOST_ROWS", 25)
    with pytest.raises(InputError, match="limit of 25 rows"):
        read(lines() * 100)


def test_equal_rows_all_stay(read):
    assert len(read(lines() * 2).y) == 60
