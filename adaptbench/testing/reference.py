"""The method reference. To regenerate it: python -m adaptbench.testing.reference docs"""

import sys
from collections.abc import Iterator
from pathlib import Path

from adaptbench.registry import KINDS, Registration, Registry
from adaptbench.testing.api_reference import api_reference
from adaptbench.testing.manual import Manual, as_markdown

_INTRODUCTION = """# Methods

<!-- Generated from the classes: python -m adaptbench.testing.reference docs -->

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
            links.append(f"[{name}](#{name}{(f'-{anchors.count(name)}' if name in anchors else '')})")
            anchors.append(name)
        lines.append(f"| [{kind}](#{kind}) | {', '.join(links)} |")
    for kind, entries in kinds.items():
        lines += ["", f"## {kind}", *(line for entry in entries for line in _section(entry))]
    return "\n".join(lines) + "\n"


def _section(entry: Registration) -> Iterator[str]:
    method, manual = entry.method, Manual(entry.method)
    path = f"plugins/{method.__module__.replace('.', '/')}.py"
    tasks = f", for the task {' or '.join(f'`{each}`' for each in method.tasks)}" if method.tasks else ""
    yield from ("", f"### {method.name}", "", as_markdown(manual.text), "")
    names = ", ".join(f"`{kind.__name__}`" for kind in method.requires)
    yield f"`{manual.role}`{tasks}{f', requires {names}' if names else ''}. [Code](../{path})."
    if parameters := [each for each in manual.parameters if each.name != "on" or manual.places_itself]:
        yield from ("", "| Parameter | Default | Values | Meaning |", "|---|---|---|---|")
    for each in parameters:
        default = "required" if each.required else each.default and f"`{each.default}`"
        cells = (f"`{each.name}`", default, as_markdown(each.values), as_markdown(each.meaning))
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    for page, text in (("methods.md", reference()), ("api.md", api_reference())):
        Path(sys.argv[1], page).write_text(text, encoding="utf-8", newline="\n")
