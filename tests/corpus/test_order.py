from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptbench import InputError
from adaptbench.data import natural, read_dates
from corpus_files import open_corpus, record, said, sessions_of, write


def order_of(folder, sessions, dates=None, /, **options):
    record(folder, *(f"{number}.wav" for number in range(len(sessions))))
    pairs = reversed(list(zip(sessions, dates or [""] * len(sessions), strict=True)))
    rows = "".join(f"{number}.wav;a;{session};{day}\n" for number, (session, day) in enumerate(pairs))
    corpus = open_corpus(write(folder / "t.csv", "path;speaker;session;date\n" + rows), **options)
    return sessions_of(corpus)["a"]


@pytest.mark.parametrize(
    "sessions",
    [
        ["1", "2", "10"],
        ["s1", "S2", "s10"],
        ["2020-12-31", "2021-01-02", "2021-1-10"],
        ["25/12/2020", "3/4/2021", "1/5/2021"],
        ["12/25/2020", "3/4/2021", "4/3/2021"],
        ["9 Dec 2020", "3-Feb-21", "April 1, 2021"],
        ["home_31.12.2020", "car_01.02.2021"],
        ["2021-04-03 9:00 AM", "2021-04-03 1:00 PM"],
        ["2021-04-03T12:00+02:00", "2021-04-03T11:00Z"],
        [f"2022-03-14 at {time}" for time in ("12.05.00 AM", "8.10.00 AM", "12.30.00 PM", "4.45.00 PM")],
        ["14 March 2022 9am", "14 March 2022 12pm", "14 March 2022 1 p.m."],
        ["call_2022-03-14_11-00-00-AM", "call_2022-03-14_01-00-00-PM"],
        ["8.10 AM", "11.59 AM", "12.30 PM", "4.45 PM"],
        ["9am", "12pm", "1pm"],
        ["2021-04-03 AM", "2021-04-03 PM", "2021-04-04 AM"],
        ["day 1 AM", "day 1 PM", "day 2 AM", "day 12 AM"],
        ["market1", "market2", "novel_3"],
        ["20201231", "20210101"],
        ["take_1_2_10", "take_1_10_11", "x3mar45z"],
    ],
)
def test_sessions_come_in_natural_or_date_order(tmp_path, sessions):
    assert order_of(tmp_path, sessions) == sessions


@pytest.mark.parametrize(
    "dates",
    [
        ["2020-12-31", "2021-01-01"],
        ["20201231", "20210101"],
        ["44196", "44197"],
        ["2022-03-14 at 9.10.00 AM", "2022-03-14 at 4.45.00 PM"],
        ["2022-03-14_09-10-00", "2022-03-14_16-45-00"],
        ["31/12/2020", "1/1/2021"],
    ],
)
def test_a_date_column_outranks_the_names(tmp_path, dates):
    assert order_of(tmp_path, ["2", "1"], dates) == ["2", "1"]


def test_an_ambiguous_day_and_month_is_refused_until_settled(tmp_path):
    sessions = ["3/4/2021", "4/3/2021"]
    with pytest.raises(InputError, match=r'"3/4/2021".*dates = "day-first"'):
        order_of(tmp_path, sessions)
    assert order_of(tmp_path, sessions, dates="month-first") == sessions
    assert order_of(tmp_path, sessions, dates="day-first") == sessions[::-1]


@pytest.mark.parametrize(
    ("sessions", "dates", "message"),
    [
        (["13/1/2021", "1/13/2021"], None, "not a month-first date"),
        (["21/03/04", "20/04/05"], None, "could come first"),
        (["2021-02-30", "2021-02-01"], None, "not a real date"),
        (["2021-13-01", "2021-02-01"], None, "not a real date"),
        (["2021-01-01", "2021-01-02", "last"], None, "others are not: last"),
        (["1", "2"], ["2021-01-01", ""], "no date.*a/2"),
        (["1", "2"], ["2021-01-01", "Monday"], '"Monday" cannot be read'),
        (["1", "2"], ["03042021", "04032021"], "cannot be read"),
    ],
)
def test_an_unknown_order_is_refused(tmp_path, sessions, dates, message):
    with pytest.raises(InputError, match=message):
        order_of(tmp_path, sessions, dates)


@pytest.mark.parametrize(
    "sessions", [["Jan-21", "Feb-21"], ["3 Jan", "1 February"], ["25012021", "14022021"]]
)
def test_dates_that_would_not_sort_in_time_are_refused(tmp_path, sessions):
    with pytest.raises(InputError, match="look like dates"):
        order_of(tmp_path, sessions)


def test_alphabetical_order_is_said_aloud(tmp_path):
    record(tmp_path, "a/pre/x.wav", "a/post/x.wav")
    assert "alphabetical order: post, pre" in said(open_corpus(tmp_path))


@given(st.lists(st.integers(0, 10**12), unique=True), st.sampled_from(["{}", "s{}", "day {} b"]))
def test_natural_order_is_numeric_order(numbers, form):
    assert sorted(map(form.format, numbers), key=natural) == list(map(form.format, sorted(numbers)))


@given(
    st.dates(date(1980, 1, 1), date(2040, 1, 1)),
    st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%d.%m.%Y", "%m/%d/%Y", "%d %B %Y", "%b %d, %Y", "%d-%b-%y"]
    ),
)
def test_a_written_date_reads_back(day, form):
    label = day.strftime(form)
    assert read_dates([label], "month-first" if form.startswith("%m") else "day-first")[label].date() == day
