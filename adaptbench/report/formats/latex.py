"""LaTeX tables that need only booktabs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from adaptbench.report.document import Column, Document, Entry, ReportTable, one_line

_LINE_CHARACTERS = 78
"""About what fits across an article's page in small type."""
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


def render(document: Document) -> str:
    blocks = (block for section in document.sections for block in section.blocks)
    floats = [
        each
        for block in blocks
        if isinstance(block, ReportTable)
        for each in _floats(block, document.caveats)
    ]
    return "% Needs \\usepackage{booktabs}\n" + "\n".join(floats)


def _floats(whole: ReportTable, caveats: Sequence[str]) -> Iterator[str]:
    """A float can drift pages away, so each one carries its notes and the caveats."""
    table = whole.abridged(_fits)
    shown = {column.title for column in table.columns}
    if left_out := [column.title for column in whole.columns if column.title not in shown]:
        yield f"% Left out for lack of room: {one_line(', '.join(left_out))}"
    for number, columns in enumerate(table.parts(_fits)):
        rows = zip(*(map(_entry, column.entries) for column in columns), strict=True)
        notes = " ".join(map(_text, [*caveats, *replace(table, columns=columns).notes_with("Bold")]))
        lines = [
            r"\begin{table}",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{_text(table.caption)}{(', continued' if number else '')}}}",
            rf"\begin{{tabular}}{{{''.join('l' if column.is_label else 'r' for column in columns)}}}",
            r"\toprule",
            " & ".join(_text(column.title) for column in columns) + r" \\",
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\bottomrule",
            r"\end{tabular}",
            rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {notes}}}",
            r"\end{table}",
        ]
        yield "\n".join(lines) + "\n"


def _fits(columns: Sequence[Column]) -> bool:
    return sum(map(_width, columns)) <= _LINE_CHARACTERS


def _width(column: Column) -> float:
    entries = (len(entry.text + entry.marks) + 0.85 * len(entry.detail) for entry in column.entries)
    return 2 + max(len(column.title), *entries)


def _entry(entry: Entry) -> str:
    text, detail = _text(entry.text), _text(entry.detail)
    if entry.order is not None:
        text, detail = (re.sub(r"(?<![^ (])-(?=\d)", "$-$", each) for each in (text, detail))
    return (
        (rf"\textbf{{{text}}}" if entry.best else text)
        + (rf"\textsuperscript{{{entry.marks}}}" if entry.marks else "")
        + (rf" {{\scriptsize {detail}}}" if detail else "")
    )


def _text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_ESCAPES))
