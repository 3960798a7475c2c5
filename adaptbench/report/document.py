"""What a report says, apart from how it is printed. All strings are plain text; each format escapes them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import Self, TypeAlias

from adaptbench.base import Stored
from adaptbench.base.errors import printable
from adaptbench.report.chart import Chart


@dataclass(frozen=True)
class Entry(Stored):
    """One place in a table."""

    text: str
    detail: str = ""
    """Follows the text in smaller type, as an interval does."""
    order: float | None = None
    """What it sorts by, if not its text."""
    best: bool = False
    """The best of its column, or tied with it."""
    marks: str = ""
    """Letters that the table's notes explain."""
    heat: float | None = None
    """From 0 (good) to 1 (bad), for formats that can shade it."""
    bar: tuple[float, ...] | None = None
    """An interval's low end, figure and high end, from 0 to 1, for formats that can draw it."""
    numbers: tuple[float, ...] = ()
    """The figure, then any interval's ends, in the units of the text. For a spreadsheet."""


@dataclass(frozen=True)
class Column(Stored):
    title: str
    entries: Sequence[Entry]
    is_label: bool = False
    """It says what the row is, so it is set flush left and repeated when a table is split."""
    optional: bool = False
    """It may be left out where there is no room."""
    note: str = ""
    """Stands under the table wherever the column is shown."""
    attached: bool = False
    """A table is never cut just before it."""
    group: tuple[str, ...] = ()
    """Headings above the title, outermost first, which neighbouring columns may share."""
    unit: str = ""
    """Of the entries' `order`, if their texts name their own units."""

    @property
    def heading(self) -> str:
        """With its group, on one line."""
        return ", ".join([*self.group, self.title])


Fits: TypeAlias = Callable[[Sequence[Column]], bool]
"""Whether a format has room for these columns side by side."""
Line: TypeAlias = tuple[str | None, str]
"""A piece of a file, and the system that it is about, if it is to follow the reader's choice of systems."""


@dataclass(frozen=True)
class ReportTable(Stored):
    caption: str
    columns: Sequence[Column]
    notes: Sequence[str] = ()
    systems: Sequence[str] = ()
    """The system in each row, if rows are systems. The page filters by it."""
    brief: bool = False
    """In a narrow terminal, it gives up optional columns rather than be cut in two."""
    warnings: Sequence[str] = ()
    """What the figures must not be read without. They stand above the table."""
    key: Sequence[str] = ()
    """The little that a paper prints in place of the notes. Default: the notes."""

    @classmethod
    def of(cls, caption: str, columns: Mapping[str, Iterable[object]], notes: Sequence[str] = ()) -> Self:
        """From each column's title and values. The first column says what the row is."""
        return cls(
            caption, [labels(*column, is_label=not n) for n, column in enumerate(columns.items())], notes
        )

    @property
    def rows(self) -> list[tuple[Entry, ...]]:
        return list(zip(*(column.entries for column in self.columns), strict=True))

    def notes_with(self, best_mark: str) -> list[str]:
        """All notes, led by the meaning of the way in which a format marks the best."""
        marked = sum(any(entry.best for entry in column.entries) for column in self.columns)
        best = (
            f"{best_mark}: the best{(' of its column' if marked > 1 else '')}, or too close to tell from it."
        )
        notes = [(best if marked else ""), *self.notes, *(column.note for column in self.columns)]
        return list(dict.fromkeys(filter(None, notes)))

    def abridged(self, fits: Fits) -> "ReportTable":
        """If it is too wide, the optional columns lose their details, and go in while there is room."""
        if fits(self.columns):
            return self
        kept = {number: column for number, column in enumerate(self.columns) if not column.optional}
        for number, column in enumerate(self.columns):
            bare = replace(column, entries=[replace(entry, detail="") for entry in column.entries])
            if column.optional and fits([*kept.values(), bare]):
                kept[number] = bare
        return replace(self, columns=[kept[number] for number in sorted(kept)])

    def parts(self, fits: Fits) -> list[list[Column]]:
        """The columns, cut into groups that fit, each with the labels."""
        labels = [column for column in self.columns if column.is_label]
        parts = [list(labels)]
        figures = [column for column in self.columns if not column.is_label]
        for unit in _units(figures, lambda some: fits([*labels, *some])):
            if len(parts[-1]) > len(labels) and not fits([*parts[-1], *unit]):
                parts.append(list(labels))
            parts[-1] += unit
        return parts


def _units(columns: Sequence[Column], fits: Fits, depth: int = 0) -> Iterator[Sequence[Column]]:
    """Columns that stay together: a whole group where it fits, else a column and those attached to it."""
    for group, members in groupby(columns, lambda column: column.group[depth : depth + 1]):
        own = list(members)
        if group:
            yield from [own] if fits(own) else _units(own, fits, depth + 1)
        else:
            starts = [number for number, column in enumerate(own) if not column.attached]
            yield from (own[start:end] for start, end in pairwise([*starts, len(own)]))


@dataclass(frozen=True)
class Listing(Stored):
    """Text whose layout matters, such as a traceback."""

    title: str
    text: str


@dataclass(frozen=True)
class PairTests:
    """Every two systems tested against each other, for a page on which the reader picks the two."""

    systems: Sequence[str]
    headings: Sequence[str]
    places: Sequence[str]
    """The rows: overall, then each condition and step."""
    figures: Sequence[Sequence[str]]
    """By system and place."""
    tests: Sequence[Sequence[Sequence[tuple[str, str]]]]
    """The difference and its p-value: by system, by each system after it, and by place."""
    verdicts: Sequence[Sequence[int]]
    """By system and each after it: 1 if the first is significantly better, -1 if the second is, or 0."""
    notes: Sequence[str]


Block: TypeAlias = str | ReportTable | Chart | Listing | PairTests


@dataclass(frozen=True)
class Section(Stored):
    """A titled part of a report: paragraphs, tables and charts."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    sections: Sequence[Section]
    answer: str = ""
    caveats: Sequence[str] = ()
    """What nobody may quote the figures without. They go with everything that can be cut out alone."""
    systems: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """What the reader may choose among: each system's labels by its name, in their order for colours."""
    term: str = ""
    """What the name of the answer's metric means."""

    @property
    def charts(self) -> list[Chart]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Chart)]


def labels(title: str, texts: Iterable[object], is_label: bool = True) -> Column:
    return Column(title, [Entry(str(text)) for text in texts], is_label)


def one_line(text: str) -> str:
    """With line breaks and other control characters spelled out, so that a label cannot break a layout."""
    return text if text.isprintable() else printable(text).replace("\n", "\\n").replace("\t", "\\t")
