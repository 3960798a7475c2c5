"""GitHub's Markdown."""

import html
import re
from collections.abc import Iterator

from adaptbench.report.document import Document, Entry, ReportTable, one_line


def render(document: Document) -> str:
    paragraphs = [_paragraph(document.answer), *(f"> {_paragraph(line)}" for line in document.caveats)]
    for block in (block for section in document.sections for block in section.blocks):
        if isinstance(block, ReportTable):
            paragraphs += _table(block)
        elif isinstance(block, str):
            paragraphs.append(_paragraph(block))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _table(table: ReportTable) -> Iterator[str]:
    rows = [
        [_text(column.heading) for column in table.columns],
        [":--" if column.is_label else "--:" for column in table.columns],
        *([_entry(entry) for entry in row] for row in table.rows),
    ]
    yield f"**{_text(table.caption)}**"
    yield from (f"> {_paragraph(warning)}" for warning in table.warnings)
    yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    yield _paragraph(" ".join(table.notes_with("Bold")))


def _entry(entry: Entry) -> str:
    text = f"**{_text(entry.text)}**" if entry.best else _text(entry.text)
    return f"{text}{(f'<sup>{entry.marks}</sup>' if entry.marks else '')} {_text(entry.detail)}".rstrip()


def _paragraph(text: str) -> str:
    """It may start with a label, which must not open a heading or a list."""
    return re.sub(r"^(\d*)([#+.)-])(?=[ #-])", r"\1\\\2", _text(text).lstrip())


def _text(text: str) -> str:
    return html.escape(re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", one_line(text)), quote=False)
