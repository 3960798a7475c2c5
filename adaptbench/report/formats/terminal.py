"""Plain aligned text. A row is always one line, so that piped output can be searched."""

import textwrap
from collections.abc import Iterator, Sequence

import click
from rich.cells import cell_len

from adaptbench.base.errors import printable
from adaptbench.report.document import Column, Document, Listing, ReportTable, one_line

_GAP = "  "


def render(document: Document, width: int = 80) -> str:
    """With bold type, which `click.echo` strips when the output is no terminal."""
    paragraphs = [
        _filled(document.answer, width),
        *(_filled(f"! {line}", width, "  ") for line in document.caveats),
    ]
    for block in (block for section in document.sections for block in section.blocks):
        if isinstance(block, ReportTable):
            paragraphs += _table(block, width)
        elif isinstance(block, str):
            paragraphs.append(_filled(block, width))
        elif isinstance(block, Listing):
            paragraphs.append(printable(block.text).rstrip())
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _table(table: ReportTable, width: int) -> Iterator[str]:
    """A table that is too wide is cut into several, each with the labels."""

    def fits(columns: Sequence[Column]) -> bool:
        return _width(columns) <= width

    table = table.abridged(fits) if table.brief else table
    caption = [click.style(_filled(table.caption, width), bold=True)]
    texts = []
    for part in table.parts(fits):
        heading, *rows = (_GAP.join(row).rstrip() for row in zip(*map(_lines, part), strict=True))
        texts.append("\n".join([heading, "-" * _width(part), *rows]))
    notes = [_filled(note, width, "  ") for note in table.notes_with("*")]
    warnings = [_filled(f"! {warning}", width, "  ") for warning in table.warnings]
    yield "\n".join([*caption, *warnings, "\n\n".join(texts)])
    yield "\n".join(notes)


def _width(columns: Sequence[Column]) -> int:
    return cell_len(_GAP.join(_lines(column)[0] for column in columns))


def _lines(column: Column) -> list[str]:
    """The title and the entries, all equally wide."""
    entries = column.entries
    if column.is_label:
        return _padded([column.heading, *(entry.text for entry in entries)], right=False)
    texts = _padded([entry.text for entry in entries], right=True)
    marks = _padded([("*" if entry.best else "") + entry.marks for entry in entries], right=False)
    details = _padded([f" {entry.detail}".rstrip() for entry in entries], right=False)
    joined = [text + mark + detail for text, mark, detail in zip(texts, marks, details, strict=True)]
    if any(entry.detail for entry in entries):
        return _padded([column.heading, *joined], right=False)
    return _padded([column.heading + " " * len(marks[0]), *joined], right=True)


def _padded(texts: Sequence[str], right: bool) -> list[str]:
    texts = [one_line(text) for text in texts]
    widest = max(map(cell_len, texts))
    gaps = (" " * (widest - cell_len(text)) for text in texts)
    return [gap + text if right else text + gap for text, gap in zip(texts, gaps, strict=True)]


def _filled(text: str, width: int, indent: str = "") -> str:
    return textwrap.fill(
        one_line(text),
        min(width, 110),
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
