"""Putting labels in the order that a person would: by number, or by date."""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from adaptbench.base import InputError

DayOrder: TypeAlias = Literal["day-first", "month-first"]

_DIGITS = re.compile(r"[0-9]+")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"""(?<!\d)(?P<date>
        (?:19|20)\d\d (?P<iso>[-/._]) \d\d? (?P=iso) \d\d?
        | (?P<first>\d\d?) (?P<mark>[-/._]) (?P<second>\d\d?) (?P=mark) (?P<year>(?:19|20)?\d\d)
        | {_DAY} [-/._\ ]? {_MONTH} [-/._,\ ]* (?:19|20)?\d\d
        | (?<![a-z]) {_MONTH} [-/._\ ]? (?:{_DAY} [-/._,\ ]+)? (?:19|20)\d\d
    )(?!\d)
    (?: (?:[-T,_\s]+ | ,?\s+ [^\W\d]{{1,4}} \s+) (?:
        (?P<time> \d\d?:\d\d (?::\d\d(?:\.\d+)?)? (?:\ ?(?:Z|[-+]\d\d:?\d\d))? )
        | (?P<clock> (?:[01]?\d|2[0-3]) (?P<sign>[-._]) [0-5]\d (?P=sign) [0-5]\d ) (?!\d)
    ) )?""",
    re.IGNORECASE | re.VERBOSE,
)
_TWELVE_HOURS = re.compile(
    r"""(?<![\d:]) (?P<hour>0?[1-9]|1[012]) (?: (?P<mark>[-:._]?) (?P<minute>[0-5]\d)
        (?: (?P=mark) (?P<second>[0-5]\d) (?:\.\d+)? )? )? [-_\s]? (?P<half>[ap]) \.?\s?m \.? (?![^\W\d_])""",
    re.IGNORECASE | re.VERBOSE,
)
_BEFORE_AN_HOUR = re.compile(r"(?:.*(?:\d|\bat))?[-T,_\s]*", re.IGNORECASE)
_UNCLEAR_DATE = re.compile(
    rf"""(?<![a-z\d]) (?:
        {_MONTH} [-/._\ ]? \d\d? | {_DAY} [-/._\ ]? {_MONTH} | [0-3]\d [0-3]\d (?:19|20)\d\d
    ) (?![a-z\d])""",
    re.IGNORECASE | re.VERBOSE,
)


def natural(label: str) -> tuple[str, str]:
    """A sort key that puts `s2` before `s10`."""
    return _DIGITS.sub(_padded, label.casefold()), label


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(24)


def on_24_hours(label: str) -> str:
    """With `4.45 PM` as `16:45:00`. The numbers of a date, as in `2021-04-03 PM`, are no hour."""
    date = _DATE.search(label)
    kept = date.end("date") if date else 0
    before = date.start() if date else 0
    return _clocked(label[:before]) + label[before:kept] + _clocked(label[kept:])


def _clocked(text: str) -> str:
    def written(time: re.Match[str]) -> str:
        if not time["minute"] and not _BEFORE_AN_HOUR.fullmatch(text[: time.start()]):  # "day 1 PM"
            return time[0]
        hour = int(time["hour"]) % 12 + (12 if time["half"] in "pP" else 0)
        return f"{hour:02}:{time['minute'] or '00'}:{time['second'] or '00'}"

    return _TWELVE_HOURS.sub(written, text)


def day_of(label: str) -> str:
    """A date without its time of day."""
    date = _date_in(label)
    return date.string[: date.end("date")] if date else label


def has_date(label: str) -> bool:
    return _date_in(label) is not None


def looks_dated(label: str) -> bool:
    """As `Jan-21`, `3 Feb` and `25012021` do, which would not sort in time. `20210125` would."""
    return _UNCLEAR_DATE.search(label) is not None


def _date_in(label: str) -> re.Match[str] | None:
    """Within a longer name, only a full year tells a date from three numbers."""
    match = _DATE.search(label := on_24_hours(label))
    return match if match and (match[0] == label or re.search(r"\d{4}", match["date"])) else None


def read_dates(labels: Collection[str], order: DayOrder | None = None) -> dict[str, datetime]:
    """The date in each label that holds one. Whether day or month comes first is settled by all of them."""
    matches = {label: match for label in sorted(labels) if (match := _date_in(label))}
    if not matches:
        return {}
    from dateutil.parser import parse

    order = order or _day_order([match for match in matches.values() if match["first"]])
    dates = {}
    for label, match in matches.items():
        day_first = bool(match["first"]) and order == "day-first"
        time = match["time"] or re.sub(r"\D", ":", match["clock"] or "")
        text = f"{re.sub('[/._]', '-', match['date'])} {time}"
        try:
            # dateutil would quietly swap a day and a month that do not fit.
            if match["first"] and int(match["second" if day_first else "first"]) > 12:
                raise ValueError(label)
            date = parse(text, default=datetime(2000, 1, 1), dayfirst=day_first)
        except (ValueError, OverflowError):
            raise InputError(
                f'"{label}" is not a {order or "real"} date. Write dates as 2021-04-03.'
            ) from None
        dates[label] = date if date.tzinfo else date.replace(tzinfo=UTC)
    return dates


def _day_order(matches: list[re.Match[str]]) -> DayOrder | None:
    # With a short year, 21/03/04 may as well start with the year; no layout has it in the middle.
    if any(int(match["second"]) > 12 for match in matches):
        return "month-first"
    if any(int(match["first"]) > 12 and len(match["year"]) == 4 for match in matches):
        return "day-first"
    if unclear := [match for match in matches if match["first"] != match["second"] or len(match["year"]) < 4]:
        raise InputError(
            f'In "{unclear[0].string}" either the day or the month could come first. Write dates as '
            '2021-04-03, or add dates = "day-first" or dates = "month-first" beside the corpus\'s path.'
        )
    return None
