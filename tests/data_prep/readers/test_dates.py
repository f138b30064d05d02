from datetime import UTC, date, datetime, timedelta
from email.utils import format_datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_prep.inputs import chosen_columns
from data_prep.readers.dates import parse_date
from nhg_core.errors import InputError
from tests.data_prep.readers.archives import STORY, TITLE, opened, records
from tests.data_prep.readers.test_columns import save


def dated(path, dates, name="date"):
    return save(path, [["title", "text", name], *([TITLE, STORY, each] for each in dates)])


def days(path, **options):
    return [article.date[:10] for article in records(path, **options)]


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.datetimes(datetime(1975, 1, 1), datetime(2029, 1, 1), timezones=st.just(UTC)))
def test_every_way_to_write_a_moment_gives_the_same(moment):
    moment = moment.replace(microsecond=0)
    seconds = int(moment.timestamp())
    forms = ["%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %X", "%B %d, %Y %I:%M:%S %p", "%Y%m%d%H%M%S"]
    texts = [*map(moment.strftime, forms), format_datetime(moment), f"{seconds}", f"{seconds}000"]
    assert {parse_date(text) for text in texts} == {f"{moment:%Y-%m-%dT%H:%M:%S}"}


@pytest.mark.parametrize(
    "text",
    [
        "Thu, 02 May 2019 20:00:00 EDT",
        "2019-05-03T08:00+08:00",
        "3rd May 2019",
        "20190503",
        "43588",
        "2019年5月3日",
        "3-MAY-2019",
    ],
)
def test_written_forms_and_time_zones(text):
    assert parse_date(text) == "2019-05-03T00:00:00"


@pytest.mark.parametrize(
    "text", ["7", "0", "May 3", "10:30", "0000-00-00", "9999-12-31", "soon", "01/02/2024", "1" * 30]
)
def test_what_is_no_whole_date_gives_none(text):
    assert parse_date(text) == ""


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.text("0123456789-/.:+, TZMay年²٣", max_size=25), st.sampled_from([None, "day", "month"]))
def test_no_text_raises(text, order):
    assert len(parse_date(text, order)) in (0, 19)


@pytest.mark.parametrize(
    ("last", "first"), [("25/02/2024", "2024-02-01"), ("2/25/24", "2024-01-02")]
)
def test_the_whole_column_decides_the_order_of_day_and_month(tmp_path, last, first):
    assert days(dated(tmp_path / "a.csv", ["01/02/2024"] * 60 + [last])) == [first] * 60 + [
        "2024-02-25"
    ]


def test_a_file_that_shows_no_order_follows_the_others(tmp_path):
    dated(tmp_path / "a.csv", ["01/02/2024"])
    dated(tmp_path / "b.csv", ["25/02/2024"])
    assert days(tmp_path) == ["2024-02-01", "2024-02-25"]


@pytest.mark.parametrize("dates", [["01/02/2024", "03/04/2024"], ["25/02/2024", "02/25/2024"]])
def test_dates_in_doubt_are_left_out_and_the_job_says_so(tmp_path, dates):
    file = dated(tmp_path / "a.csv", dates)
    assert days(file) == ["", ""]
    assert "dates are left out" in chosen_columns(opened(file))[0]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
@pytest.mark.parametrize("value", [date(2019, 5, 3), datetime(2019, 5, 3, 9)], ids=str)
def test_typed_dates(tmp_path, suffix, value):
    assert days(dated(tmp_path / f"a.{suffix}", [value])) == ["2019-05-03"]


def test_a_named_column_must_exist_and_hold_dates(tmp_path):
    file = dated(tmp_path / "a.csv", ["2019-05-03"], "ran")
    assert days(file) == [""]
    assert days(file, date_column="ran") == days(file, date_column="3") == ["2019-05-03"]
    with pytest.raises(InputError, match=r"no column 'day'.*--date-column"):
        days(file, date_column="day")
    with pytest.raises(InputError, match="holds 'soon', which is not a date"):
        days(dated(file, ["soon"]), date_column="date")


@pytest.mark.parametrize("form", ["%y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%Y%m%d22", "%d. %b %Y"])
@pytest.mark.parametrize("year", [1996, 2005, 2021])
def test_a_column_of_several_years_shows_where_its_year_stands(tmp_path, form, year):
    dates = [date(year, 1, 1) + timedelta(days=17 * step) for step in range(100)]
    file = dated(tmp_path / "a.csv", [day.strftime(form) for day in dates])
    assert days(file) == list(map(str, dates))


def test_daily_files_show_together_that_the_year_comes_first(tmp_path):
    for day in (11, 19, 28, 2):
        dated(tmp_path / f"{day:02}.csv", [f"19/05/{day:02}"])
    assert days(tmp_path) == ["2019-05-02", "2019-05-11", "2019-05-19", "2019-05-28"]


def test_a_week_that_may_be_seven_years_is_left_out(tmp_path):
    file = dated(tmp_path / "a.csv", [f"19/05/0{day}" for day in range(1, 8)])
    assert days(file) == [""] * 7
    assert "whether the year comes first" in chosen_columns(opened(file))[0]


def test_dates_of_which_only_some_months_can_be_read_are_all_left_out(tmp_path):
    dated(tmp_path / "a.csv", ["3. Nov 2019"] * 60 + ["3. Dez 2019"] * 10)
    dated(tmp_path / "b.csv", ["3. Jan 2019"])
    assert set(days(tmp_path)) == {""}
    assert "often in no known form" in chosen_columns(opened(tmp_path))[0]


def test_missing_dates_and_a_stray_cell_leave_the_others(tmp_path):
    file = dated(tmp_path / "a.csv", ["May 3, 2019"] * 30 + ["unknown"] * 9 + ["page 17 of 20"])
    assert days(file) == ["2019-05-03"] * 30 + [""] * 10
