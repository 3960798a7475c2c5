"""CSV."""

import csv
import io
from collections.abc import Iterator, Sequence

import pandas as pd

from adaptbench.report.document import Entry, Line, ReportTable

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def render(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    texts = {
        str(name): column.map(_inert)
        for name, column in frame.items()
        if not pd.api.types.is_numeric_dtype(column)
    }
    return frame.assign(**texts).rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def lines(table: ReportTable, caveats: Sequence[str]) -> Iterator[Line]:
    """A table as the page saves it: numbers in its headings' units, and each interval in two columns."""
    columns: list[list[object]] = []
    for column in table.columns:
        columns.append(
            [column.heading + (f" ({column.unit})" if column.unit else ""), *map(_value, column.entries)]
        )
        if any(len(entry.numbers) > 1 for entry in column.entries):
            for end, name in enumerate(("low", "high"), 1):
                ends = [
                    _rounded(each.numbers[end]) if len(each.numbers) > 1 else "" for each in column.entries
                ]
                columns.append([f"{column.heading} {name}", *ends])
        elif any(entry.detail for entry in column.entries):
            columns.append([f"{column.heading} detail", *(entry.detail for entry in column.entries)])
    count = len(columns[0]) - 1
    if warnings := " ".join([*caveats, *table.warnings]):
        columns.append(["caveats", *[warnings] * count])
    for number, row in enumerate(zip(*columns, strict=True)):
        system = table.systems[number - 1] if number and table.systems else None
        text = io.StringIO()
        csv.writer(text).writerow(map(_inert, row))
        yield system, text.getvalue().removesuffix("\r\n")


def _value(entry: Entry) -> object:
    if entry.order is None:
        return "" if entry.text == "-" else entry.text
    return _rounded(entry.numbers[0] if entry.numbers else entry.order)


def _rounded(number: float) -> float | int:
    return int(number) if float(number).is_integer() else float(f"{number:.6g}")


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value
