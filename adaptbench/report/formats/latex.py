"""LaTeX tables that need only booktabs, for an article of one column or two."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from typing import Literal

from adaptbench.report.document import Column, Document, Entry, Line, ReportTable, one_line
from adaptbench.report.wording import readable

DEFAULT_MILLIMETRES = 121
"""The text of a one-column article, which is narrower than that of any two-column one."""
_COLUMN_POINTS = 227
_PADDING_POINTS = 8
_CHARACTER_POINTS = {
    char: points
    for chars, points in {
        ".,:il": 2.6,
        " ()[]-jftrs": 3.7,
        "0123456789aceogz": 4.7,
        "mw%&@#=+<>_": 7.7,
    }.items()
    for char in chars
}
_MOST_LINES = 40
"""What fits on a page, with a caption and a note."""
_ESCAPES = str.maketrans(
    {
        **{char: f"\\{char}" for char in "&%$#_{}"},
        **{char: f"{{{char}}}" for char in "[]*"},  # after \\ these would start an argument
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)


def render(document: Document, millimetres: float | None = None) -> str:
    blocks = (block for section in document.sections for block in section.blocks)
    tables = [block for block in blocks if isinstance(block, ReportTable)]
    used: Counter[str] = Counter()

    def next_label(table: ReportTable) -> str:
        used[label := label_for(table.caption)] += 1
        return f"{label}-{used[label]}" if used[label] > 1 else label

    return "\n".join(
        text for table in tables for _, text in lines(table, document.caveats, next_label(table), millimetres)
    )


def label_for(caption: str) -> str:
    """Its first words, without those in brackets."""
    return "-".join(re.findall("[a-z0-9]+", re.sub(r"\(.*?\)", "", caption.lower()))[:10]) or "results"


def lines(
    whole: ReportTable, caveats: Sequence[str], label: str, millimetres: float | None = None
) -> Iterator[Line]:
    """One float; or several, if no page could hold it. A float can drift away, so each carries the note."""
    room = (millimetres or DEFAULT_MILLIMETRES) * 72.27 / 25.4
    whole = replace(whole, columns=list(map(_with_readable_labels, whole.columns)))
    table = whole.abridged(_Layout("beside", room).fits)
    layout = _layout_for(table, room)
    bands = table.parts(layout.fits)
    key = [note for note in table.key or table.notes if layout.details != "nowhere" or "interval" not in note]
    said = replace(table, notes=key, columns=[replace(each, note="") for each in table.columns])
    note = [*caveats, *table.warnings, *said.notes_with("Bold")]
    left_out = [
        each.heading for each in whole.columns if each.heading not in {c.heading for c in table.columns}
    ]
    comments = [
        r"Needs \usepackage{booktabs}",
        *([f"Left out for lack of room: {', '.join(left_out)}"] if left_out else []),
        *(["The intervals are left out for lack of room."] if layout.details == "nowhere" else []),
        *(each for each in table.notes_with("Bold") if each not in note),
    ]
    yield from ((None, f"% {one_line(comment)}") for comment in comments)
    kind = "table*" if max(map(layout.width, bands)) > _COLUMN_POINTS else "table"
    for number, pieces in enumerate(layout.pages(bands)):
        yield None, rf"\begin{{{kind}}}[tp]" + "\n" + r"\centering\small\setlength{\tabcolsep}{4pt}"
        ending = ", continued}" if number else rf"}}\label{{tab:{label}}}"
        yield None, rf"\caption{{{_text(table.caption)}{ending}\smallskip"
        for band, rows in pieces:
            yield from layout.tabular(band, rows, table.systems)
        yield None, rf"\parbox{{\linewidth}}{{\footnotesize {' '.join(map(_text, note))}}}"
        yield None, rf"\end{{{kind}}}" + "\n"


def _with_readable_labels(column: Column) -> Column:
    entries = (
        [replace(entry, text=readable(entry.text)) for entry in column.entries] if column.is_label else ()
    )
    return replace(column, entries=entries or column.entries)


def _layout_for(table: ReportTable, room: float) -> "_Layout":
    """Intervals beside their figures; else below them, in bands if need be; else, to stay one table, none."""
    beside, below, nowhere = (_Layout(details, room) for details in ("beside", "below", "nowhere"))
    if beside.fits(table.columns):
        return beside
    short = (layout for layout in (below, nowhere) if len(layout.pages(table.parts(layout.fits))) == 1)
    return below if below.fits(table.columns) else next(short, nowhere)


@dataclass(frozen=True)
class _Layout:
    details: Literal["beside", "below", "nowhere"]
    room: float
    """In points."""
    _widths: dict[int, tuple[Column, float]] = field(default_factory=dict)

    def fits(self, columns: Sequence[Column]) -> bool:
        return self.width(columns) <= self.room

    def width(self, columns: Sequence[Column]) -> float:
        return -_PADDING_POINTS + sum(
            max(_points(", ".join(group)), sum(map(self._column_width, members)))
            for group, members in groupby(columns, lambda column: column.group[-1:])
        )

    def _column_width(self, column: Column) -> float:
        if id(column) not in self._widths:  # the column is kept too, so that no other takes its ID
            self._widths[id(column)] = column, self._measured(column)
        return self._widths[id(column)][1]

    def _title(self, column: Column) -> list[str]:
        """Its lines."""
        title = readable(column.title)
        return [title] if self.details == "beside" else re.split("(?<=,) ", title)

    def _measured(self, column: Column) -> float:
        widths = [_points(line) for line in self._title(column)]
        for entry in column.entries:
            text = _points(entry.text) * (1.15 if entry.best else 1) + 4 * len(entry.marks)
            detail = 0.87 * _points(entry.detail)
            beside = text + (detail + 3 if detail else 0)
            widths.append({"beside": beside, "below": max(text, detail), "nowhere": text}[self.details])
        return min(max(widths), self.room / 2 if column.is_label else self.room) + _PADDING_POINTS

    def pages(self, bands: Sequence[Sequence[Column]]) -> list[list[tuple[Sequence[Column], range]]]:
        """For each float, its bands and the rows of each."""
        pages: list[list[tuple[Sequence[Column], range]]] = [[]]
        used = 0.0
        for band in bands:
            head, row = 2.5 + max(len(column.group) for column in band), 2 if self._has_below(band) else 1
            count, most = len(band[0].entries), int((_MOST_LINES - head) // row)
            for start in range(0, count, most):
                rows = range(start, min(start + most, count))
                if pages[-1] and used + head + row * len(rows) > _MOST_LINES:
                    pages.append([])
                    used = 0
                pages[-1].append((band, rows))
                used += head + row * len(rows)
        return pages

    def _has_below(self, columns: Sequence[Column]) -> bool:
        return self.details == "below" and any(entry.detail for column in columns for entry in column.entries)

    def tabular(self, columns: Sequence[Column], rows: range, systems: Sequence[str]) -> Iterator[Line]:
        def alignment(column: Column) -> str:
            if not column.is_label:
                return "c" if self._has_below(columns) else "r"
            return f"p{{{self.room / 2:.0f}pt}}" if self._column_width(column) >= self.room / 2 else "l"

        yield None, rf"\begin{{tabular}}{{@{{}}{''.join(map(alignment, columns))}@{{}}}}" + "\n" + r"\toprule"
        yield from ((None, each) for each in _group_headings(columns))
        yield None, _row(_stacked(self._title(column)) for column in columns) + "\n" + r"\midrule"
        for row in rows:
            system = systems[row] if systems else None
            figures = _row(_entry(column.entries[row], self.details == "beside") for column in columns)
            if self._has_below(columns):
                figures += "[-2pt]\n" + _row(_detail(column.entries[row]) for column in columns)
            yield system, figures
        yield None, "\\bottomrule\n\\end{tabular}\\par\\smallskip"


def _group_headings(columns: Sequence[Column]) -> Iterator[str]:
    for depth in range(max(len(column.group) for column in columns)):
        cells, rules, start = [], [], 1
        for group, members in groupby(column.group[: depth + 1] for column in columns):
            span, named = len(list(members)), len(group) > depth
            cells.append(rf"\multicolumn{{{span}}}{{c}}{{{_text(readable(group[-1])) if named else ''}}}")
            rules += [rf"\cmidrule(lr){{{start}-{start + span - 1}}}"] if named else []
            start += span
        yield _row(cells) + "".join(rules)


def _stacked(lines: Sequence[str]) -> str:
    text = r"\\".join(map(_text, lines))
    return rf"\shortstack{{{text}}}" if len(lines) > 1 else text


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


@lru_cache(maxsize=4096)
def _points(text: str) -> float:
    """About how wide it is in small Computer Modern, erring on the wide side."""
    return sum(_CHARACTER_POINTS.get(char, 7.3 if char.isupper() else 5.2) for char in text)


def _entry(entry: Entry, with_detail: bool) -> str:
    text = (
        _signed(entry.text) if entry.order is not None else _text(entry.text).replace("/", r"/\allowbreak{}")
    )
    return (
        (rf"\textbf{{{text}}}" if entry.best else text)
        + (rf"\textsuperscript{{{entry.marks}}}" if entry.marks else "")
        + (f" {_detail(entry)}" if with_detail and entry.detail else "")
    )


def _detail(entry: Entry) -> str:
    return rf"{{\scriptsize {_signed(entry.detail)}}}" if entry.detail else ""


def _signed(text: str) -> str:
    return re.sub(r"(?<![^ (])-(?=\d)", "$-$", _text(text))


def _text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_ESCAPES))
