"""The method reference. To regenerate it: python -m adaptbench.authoring.reference docs/methods.md"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from adaptbench.authoring.manual import Manual
from adaptbench.registry import KINDS, Entry, Registry

_INTRODUCTION = """# Methods

<!-- Generated from the classes: python -m adaptbench.authoring.reference docs/methods.md -->

Every built-in method, with its formula, source, limits and parameters. `adaptbench plugins show NAME` prints
the same for any method, your own included. [suites.md](suites.md) says how a suite names, chains and sweeps
them.

Conditions and front-end steps also take `on`, a list of the speech they apply to: `background`, `enrol`,
`adapt`, `test`. Unless a table below says otherwise, the default is `adapt` and `test` for a condition, and
all four for a front-end step.
"""


def reference() -> str:
    registry = Registry()
    kinds = {kind: [entry for entry in registry.of_kind(kind) if entry.built_in] for kind in KINDS}
    lines = [_INTRODUCTION, "| Kind | Methods |", "|---|---|"]
    anchors = list(KINDS)
    for kind, entries in kinds.items():
        links = []
        for name in (entry.method.name for entry in entries):
            links.append(f"[{name}](#{name}{f'-{anchors.count(name)}' * (name in anchors)})")
            anchors.append(name)
        lines.append(f"| [{kind}](#{kind}) | {', '.join(links)} |")
    for kind, entries in kinds.items():
        lines += ["", f"## {kind}", *(line for entry in entries for line in _section(entry))]
    return "\n".join(lines) + "\n"


def _section(entry: Entry) -> Iterator[str]:
    method, manual = entry.method, Manual(entry.method)
    path = f"plugins/{entry.origin.replace('.', '/')}.py"
    tasks = f", for the task {' or '.join(f'`{each}`' for each in method.tasks)}" if method.tasks else ""
    yield from ("", f"### {method.name}", "", _markdown(manual.text), "")
    yield f"`{manual.role}`{tasks}. [Code](../{path})."
    if parameters := [each for each in manual.parameters if each.name != "on" or manual.places_itself]:
        yield from ("", "| Parameter | Default | Values | Meaning |", "|---|---|---|---|")
    for each in parameters:
        default = "required" if each.required else each.default and f"`{each.default}`"
        cells = (f"`{each.name}`", default, _markdown(each.values), _markdown(each.meaning))
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _markdown(text: str) -> str:
    """Outside code, a formula's `*`, `_` and `<` must not be read as markup."""
    pieces = re.split(r"(`[^`]*`|^    .*$)", text, flags=re.MULTILINE)
    pieces[::2] = [
        re.sub(r"\*|(?<!\w)_|_(?!\w)|<(?=\w)|(?<=\])\(", r"\\\g<0>", piece) for piece in pieces[::2]
    ]
    return "".join(pieces)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), encoding="utf-8", newline="\n")
