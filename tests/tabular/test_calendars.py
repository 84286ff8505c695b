"""For any frequency, zone and start, the last rows are what `--ahead` writes from the others.

pandas makes the series, and `strftime` their text.
"""

import numpy as np
import pandas as pd
import pytest
from pandas import offsets

from npbench.errors import InputError
from npbench.tabular.prediction.targets import request_for
from npbench.tabular.reading.dataset import read
from npbench.tabular.reading.files import read_table
from npbench.tabular.reading.frames import as_table

ZONES = [None, "UTC", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kolkata"]
WITHIN_A_DAY = ["100us", "250ms", "s", "7s", "min", "15min", "50min", "h", "6h", "24h", "36h"]
DAYS = ["D", "2D", "10D", "28D", "30D", "365D", "W-WED", "2W-SUN", "B", "2B"]
DAYS += [offsets.CDay(weekmask=days) for days in ("1111110", "1111001", "1001000", "0111111")]
MONTHS = ["MS", "ME", "BMS", "BME", "2MS", "SMS", "SME", "WOM-3FRI", "LWOM-MON"]
MONTHS += ["QS", "QE", "BQE", "QS-FEB", "6ME", "YS", "YE", "BYE", "YS-JUL"]
HOURS = ["bh", offsets.CustomBusinessHour(start="08:30", end="14:30", weekmask="1111110")]
HOURS += [offsets.BusinessHour(start=["08:00", "14:00"], end=["12:00", "18:00"])]
AHEAD = 12


def series(frequency, rng, zone=None, rows=None):
    start = pd.Timestamp("1975-01-01") + pd.Timedelta(days=int(rng.integers(16_000)))
    rows = rows or int(rng.integers(40, 200)) + AHEAD
    if frequency in WITHIN_A_DAY:
        return pd.date_range(start + pd.Timedelta(hours=5), periods=rows, freq=frequency, tz=zone)
    if frequency in HOURS:
        return pd.date_range(start, periods=rows + 100, freq=frequency).tz_localize(zone)
    hour = pd.Timedelta(hours=int(rng.choice([0, 9, 23])))
    return (pd.date_range(start, periods=rows, freq=frequency) + hour).tz_localize(zone)


def new_rows(table, ahead=None, at=None, **options):
    (only,) = request_for(read(table, **options), at, ahead).series
    return only.cells.iloc[np.argsort(only.targets[:, 0])]


def from_frame(times, ahead=None):
    frame = pd.DataFrame({"when": times, "y": np.arange(len(times))})
    return new_rows(as_table(frame, "data"), ahead).iloc[:, 0].tolist()


@pytest.fixture
def table(tmp_path):
    def make(cells, header="when"):
        lines = [f"{header};y", *(f"{cell};{n}" for n, cell in enumerate(cells))]
        (tmp_path / "data.csv").write_text("\n".join(lines), "utf-8")
        return read_table(tmp_path / "data.csv")

    return make


@pytest.fixture
def from_file(table):
    def call(cells, ahead=None, header="when", **options):
        return [*map(";".join, new_rows(table(cells, header), ahead, **options).to_numpy())]

    return call


@pytest.mark.parametrize("frequency", WITHIN_A_DAY + DAYS + MONTHS + HOURS, ids=str)
def test_a_frame_goes_on_in_its_calendar_and_zone(frequency):
    rng = np.random.default_rng(0)
    for zone in ZONES:
        times = series(frequency, rng, zone)
        if frequency == "24h":  # Until the clocks change, it is the same as a day.
            times = series(frequency, rng, zone, rows=400)
        assert from_frame(times[:-AHEAD], AHEAD) == times[-AHEAD:].tolist(), zone


@pytest.mark.parametrize("frequency", WITHIN_A_DAY + DAYS + MONTHS + HOURS, ids=str)
def test_skipped_rows_are_filled_and_leave_the_calendar_as_it_is(frequency):
    rng = np.random.default_rng(1)
    for zone in (None, "America/New_York"):
        times = series(frequency, rng, zone, rows=250)
        skipped = np.sort(rng.choice(np.arange(1, len(times) - AHEAD - 1), 12, replace=False))
        known = times[:-AHEAD].delete(skipped)
        assert from_frame(known) == times[skipped].tolist(), zone
        assert from_frame(known, AHEAD) == times[-AHEAD:].tolist(), zone


@pytest.mark.parametrize("zone", ["Europe/London", "America/Chicago", "Australia/Sydney"])
@pytest.mark.parametrize("frequency", ["h", "D", "B", "W-MON", "MS", "bh"])
def test_a_files_offsets_tell_when_its_clocks_will_change(from_file, zone, frequency):
    wall = pd.date_range("2012-02-01", "2014-01-20" if frequency != "h" else "2012-12-01", freq="D")
    end = wall[-1] + pd.Timedelta(days=150)
    if frequency == "h":
        times = pd.date_range(wall[0], end, freq="h", tz=zone)
    else:
        times = pd.date_range(wall[0], end, freq=frequency).tz_localize(zone)
    cells = [time.isoformat(" ") for time in times]
    known = int(np.sum(times.tz_localize(None) <= wall[-1]))
    assert len({time.utcoffset() for time in times[known:]}) == 2
    assert from_file(cells[:known], len(cells) - known) == cells[known:]


@pytest.mark.parametrize("day", [15, 28, 29, 30, 31])
def test_a_day_of_the_month_comes_back_after_february(day):
    months = pd.period_range("2019-03", periods=60, freq="M")
    times = [pd.Timestamp(m.year, m.month, min(day, m.days_in_month)) for m in months]
    assert from_frame(times[:48], 12) == times[48:]


def test_a_pay_day_stays_off_weekends():
    days = pd.date_range("2019-01-01", periods=60, freq="MS") + pd.Timedelta(days=24)
    times = [*map(offsets.BDay().rollback, days)]
    assert from_frame(times[:48], 12) == times[48:]


def test_three_days_of_every_month():
    days = pd.date_range("2021-01-01", "2022-03-01")
    dekads = days[days.day.isin([1, 11, 21])]
    assert from_frame(dekads[:30], len(dekads) - 30) == dekads[30:].tolist()


def test_a_spreadsheets_serial_dates_keep_their_working_days(from_file):
    serials = (pd.bdate_range("2023-03-01", periods=50) - pd.Timestamp("1899-12-30")).days
    assert from_file(serials[:40], 10, "date") == [*map(str, serials[40:])]
    assert from_file(serials[:40], 7, "count")[-1] == str(serials[39] + 7)


def test_short_saturdays_and_a_closed_winter():
    hours = pd.date_range("2023-05-01", periods=24 * 42, freq="h")
    closing = np.select([hours.day_of_week < 5, hours.day_of_week == 5], [18, 13], 0)
    times = hours[(hours.hour >= 9) & (hours.hour < closing)]
    assert from_frame(times[:-60], 60) == times[-60:].tolist()
    months = pd.date_range("2010-01-01", periods=120, freq="MS")
    summers = months[months.month.isin([5, 6, 7, 8])]
    assert from_frame(summers[:-6], 6) == summers[-6:].tolist()


def test_one_open_sunday_and_one_outage_make_no_rule():
    days = pd.date_range("2023-01-02", periods=100, freq=offsets.CDay(weekmask="1111110"))
    with_sunday = days[:90].append(pd.DatetimeIndex(["2023-02-05"]))
    assert from_frame(with_sunday, 10) == days[90:].tolist()
    hours = pd.date_range("2023-01-02", periods=24 * 17, freq="h")
    known = hours[: 24 * 9].delete(range(48, 72))
    assert from_frame(known, 24 * 8) == hours[24 * 9 :].tolist()


@pytest.mark.parametrize(("frequency", "scatter"), [("B", 900), ("bh", 20), ("10min", 3)])
def test_rows_that_are_a_little_late_keep_their_calendar(frequency, scatter):
    times = pd.date_range("2023-03-01 09:00", periods=300, freq=frequency)
    late = pd.to_timedelta(np.random.default_rng(0).integers(-scatter, scatter, 300), "s")
    found = pd.DatetimeIndex(from_frame((times + late)[:280], 20))
    assert abs(found - times[280:]).max() <= pd.Timedelta(seconds=scatter)


def test_uneven_visits_go_on_at_their_pace_and_off_weekends():
    gaps = np.random.default_rng(0).integers(2, 14, 60)
    visits = pd.bdate_range("2022-01-03", periods=900)[gaps.cumsum()]
    found = pd.DatetimeIndex(from_frame(visits, 20))
    assert found.day_of_week.max() < 5
    assert (found[-1] - visits[-1]).days == pytest.approx(20 * 7.5 * 7 / 5, rel=0.2)


@pytest.mark.parametrize(
    ("frequency", "spelling"),
    [
        ("D", "%d/%m/%Y"),
        ("D", "%d/%m/%y"),
        ("D", "%-m/%-d/%Y"),
        ("D", "%-d.%m.%Y"),
        ("D", "%d-%^b-%Y"),
        ("D", "%B %-d %Y"),
        ("B", "%Y%m%d"),
        ("h", "%Y%m%d%H"),
        ("MS", "%b %Y"),
        ("MS", "%b-%y"),
        ("MS", "%Y%m"),
        ("MS", "%YM%m"),
        ("MS", "%Y-%m"),
        ("QS", "%Y-Q{q}"),
        ("QS", "Q{q} %Y"),
        ("W-MON", "%G%V"),
        ("W-MON", "%G-W%V"),
        ("h", "%FT%TZ"),
        ("h", "%F %T UTC"),
        ("h", "%FT%T+0530"),
        ("h", "%F %R -03"),
        ("h", "%-m/%-d/%Y %-I:%M %p"),
        ("250ms", "%F %T.{ms:03}"),
        ("100us", "%F %T.%f"),
        ("min", "%T"),
        ("15min", "%-H:%M"),
        ("10min", "%-I:%M %P"),
        ("15min", "%F;%H:%M"),
        ("h", "%d.%m.%Y;%-H"),
        ("MS", "%Y;%-m"),
        ("MS", "%Y;%B"),
        ("QS", "%Y;{q}"),
        ("D", "%Y;%-m;%-d"),
    ],
)
def test_new_rows_are_spelt_as_the_file_is(from_file, frequency, spelling):
    times = pd.date_range("2019-01-15 09:00", periods=190, freq=frequency)
    if frequency in ("15min", "10min") and ";" not in spelling:
        times = times[:95]  # Through midnight, and for under a day.
    cells = [t.strftime(spelling).format(q=t.quarter, ms=t.microsecond // 1000) for t in times]
    headers = {"%Y;{q}": "year;quarter", "%Y;%-m;%-d": "year;month;day", "%d.%m.%Y;%-H": "day;hour"}
    usual = "year;month" if spelling.startswith("%Y;") else "date;time" if ";" in spelling else "t"
    header = headers.get(spelling, usual)
    assert from_file(cells[:-20], 20, header) == cells[-20:]
    assert from_file(cells[:30] + cells[32:], None, header) == cells[30:32]


@pytest.mark.parametrize(
    "column",
    [
        pd.period_range("2019-03", periods=40, freq="M"),
        pd.period_range("2019Q2", periods=40, freq="Q-MAR"),
        pd.period_range("2019-03-04", periods=40, freq="W"),
        pd.date_range("2019-03-04", periods=40, unit="s"),
        pd.date_range("2019-03-04", periods=40, freq="7ns", unit="ns"),
        pd.date_range("2019-03-04", periods=40).strftime("%Y%m%d").astype(int),
        pd.Index(np.arange(40) * 3, dtype="Int64"),
        pd.Index(np.arange(40) / 4),
    ],
    ids=lambda column: str(column.dtype),
)
def test_a_frames_inputs_keep_their_type(column):
    frame = pd.DataFrame({"x": column[:35], "y": np.arange(35.0)})
    found = new_rows(as_table(frame, "data"), 5).iloc[:, 0]
    assert found.tolist() == column[35:].tolist() and found.dtype == column.dtype


def test_each_series_has_its_own_zone_and_calendar(table):
    paris = pd.date_range("2020-01-01", periods=41, freq="MS", tz="Europe/Paris")
    tokyo = pd.date_range("2020-01-01", periods=41, freq="B", tz="Asia/Tokyo")
    cells = [f"{name};{t}" for name, times in (("a", paris), ("b", tokyo)) for t in times[:40]]
    request = request_for(read(table(cells, "site;when"), group="site"), None, 1)
    assert [each.cells.iloc[0, 1] for each in request.series] == [str(paris[40]), str(tokyo[40])]


def test_a_listed_time_without_an_offset_is_in_the_series_zone(table):
    days = pd.date_range("2021-06-01", periods=30, tz="Asia/Tokyo")
    at = as_table(pd.Series(["2021-06-11", "2021-07-01"], name="when"), "at")
    (only,) = request_for(read(table(map(str, days))), at, None).series
    assert only.targets[:, 0].tolist() == [10, 30]


@pytest.mark.parametrize("spelling", ["%y-%m-%d", "%y/%m/%d", "%y.%m.%d", "%y-%b-%d", "%y%m%d"])
def test_a_year_that_could_be_the_day_gets_a_question(from_file, spelling):
    cells = pd.date_range("2021-01-01", periods=93).strftime(spelling).tolist()
    with pytest.raises(InputError, match=f"year where its day is.*--date-format {spelling}"):
        from_file(cells[:90], 3)
    assert from_file(cells[:90], 3, date_format=spelling) == cells[90:]


def test_a_day_that_could_be_the_year_gets_a_question(from_file):
    with pytest.raises(InputError, match="--date-format %b-%d"):
        from_file(pd.date_range("2021-01-01", periods=50).strftime("%b-%d"), 3)


def test_a_counter_is_no_week_and_no_date(from_file):
    assert from_file(range(200_001, 200_051), 5) == [*map(str, range(200_051, 200_056))]


def test_a_forecast_past_the_last_year_is_refused():
    with pytest.raises(InputError, match="beyond the year"):
        from_frame(pd.date_range("1990", periods=30, freq="YS"), 9000)
