"""LaTeX tables that need only booktabs."""

import re
from collections.abc import Sequence

from adaptbench.report.document import Column, Document, Entry, Table, one_line

_LINE_CHARACTERS = 85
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
    tables = [_table(block, document) for block in blocks if isinstance(block, Table)]
    return "% Needs \\usepackage{booktabs}\n" + "\n".join(tables)


def _table(whole: Table, document: Document) -> str:
    """A float can drift pages away, so each one carries the caveats."""
    table = whole.abridged(_fits)
    shown = {column.title for column in table.columns}
    left_out = ", ".join(column.title for column in whole.columns if column.title not in shown)
    notes = " ".join(map(_text, [*document.caveats, *table.notes_with("Bold")]))
    lines = [
        *[f"% Left out for lack of room: {one_line(left_out)}"] * bool(left_out),
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_text(table.caption)}}}",
        *(line for columns in table.parts(_fits) for line in _tabular(columns)),
        rf"\parbox{{\linewidth}}{{\footnotesize {notes}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _tabular(columns: Sequence[Column]) -> list[str]:
    rows = zip(*(map(_entry, column.entries) for column in columns), strict=True)
    return [
        rf"\begin{{tabular}}{{{''.join('l' if column.is_label else 'r' for column in columns)}}}",
        r"\toprule",
        " & ".join(_text(column.title) for column in columns) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}\par\smallskip",
    ]


def _fits(columns: Sequence[Column]) -> bool:
    return sum(map(_width, columns)) <= _LINE_CHARACTERS


def _width(column: Column) -> int:
    return 3 + max(len(column.title), *(len(entry.text + entry.detail) for entry in column.entries))


def _entry(entry: Entry) -> str:
    text, detail = _text(entry.text), _text(entry.detail)
    if entry.order is not None:
        text, detail = (re.sub(r"(?<![^ (])-(?=\d)", "$-$", each) for each in (text, detail))
    return (
        (rf"\textbf{{{text}}}" if entry.best else text)
        + rf"\textsuperscript{{{entry.marks}}}" * bool(entry.marks)
        + rf" {{\scriptsize {detail}}}" * bool(detail)
    )


def _text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_ESCAPES))
