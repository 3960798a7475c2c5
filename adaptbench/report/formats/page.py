"""One HTML file that needs no network. The template escapes every string."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from adaptbench.report.chart import MOST_COLOURED, Chart
from adaptbench.report.document import Document, PairTests, ReportTable, one_line
from adaptbench.report.formats import latex, spreadsheet, vegalite
from adaptbench.report.formats.vega_script import vega_script
from adaptbench.report.wording import readable

_HERE = Path(__file__).parent
_SCRIPTS = ("choice.js", "tables.js", "charts.js", "pairs.js")


def render(document: Document) -> str:
    environment = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # it is rendered once, and optimising costs more than that
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "shown": one_line,
        "readable": readable,
        "detail_width": lambda column: max(len(entry.detail) for entry in column.entries),
        "data": lambda block: _data(block, document),
    }
    return environment.get_template("page.jinja").render(
        document=document,
        choices=_choices(document.systems),
        labels={one_line(name): labels for name, labels in document.systems.items()},
        css=(_HERE / "page.css").read_text(encoding="utf-8"),
        js="\n".join((_HERE / name).read_text(encoding="utf-8") for name in _SCRIPTS),
        vega=vega_script() if document.charts else "",
    )


def _choices(systems: Mapping[str, Mapping[str, str]]) -> dict[str, list[str]]:
    """The labels on each axis."""
    choices: dict[str, set[str]] = {}
    for labels in systems.values() if len(systems) > 1 else ():
        for axis, label in labels.items():
            choices.setdefault(axis, set()).add(label)
    return {axis: sorted(labels, key=_natural_order) for axis, labels in choices.items()}


def _natural_order(label: str) -> list[float | str]:
    return [
        float(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+(?:\.[0-9]+)?)", label))
    ]


def _data(block: ReportTable | Chart | PairTests, document: Document) -> dict[str, Any]:
    """What the scripts need of a block."""
    if isinstance(block, Chart):
        names = vegalite.series_names(block, list(document.systems))
        spec = vegalite.specification(block, names, font_size=12, title_characters=44)
        return {"name": block.name, "names": names, "colours": MOST_COLOURED, "spec": spec}
    if isinstance(block, PairTests):
        return vars(block) | {"systems": list(map(one_line, block.systems))}
    name = latex.label_for(block.caption)
    files = {
        "csv": spreadsheet.lines(block, document.caveats),
        "tex": latex.lines(block, document.caveats, name),
    }
    pieces = {
        kind: [(system and one_line(system), text) for system, text in own] for kind, own in files.items()
    }
    return {"name": name, **pieces}
