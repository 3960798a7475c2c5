"""One HTML file that needs no network. The template escapes every string."""

from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from adaptbench.base import Floats
from adaptbench.report.chart import COLOURS, GREY, SHAPES
from adaptbench.report.document import Document, one_line

# A panel's plotting area in pixels; ticks and titles lie around it.
WIDTH, HEIGHT = 330, 230
_MARKER_RADIUS = 3.6
_HERE = Path(__file__).parent


def render(document: Document) -> str:
    environment = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # it is rendered once, and optimising costs more than that
    )
    environment.filters |= {
        "line": _line,
        "bars": _bars,
        "markers": _markers,
        "kind": _kind,
        "shown": one_line,
        "detail_width": lambda column: max(len(entry.detail) for entry in column.entries),
    }
    template = environment.get_template("page.jinja")
    style, script = ((_HERE / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    return template.render(
        document=document, css=style, js=script, colours=COLOURS, grey=GREY, width=WIDTH, height=HEIGHT
    )


def _kind(block: object) -> str:
    return type(block).__name__


def _pixels(points: Floats) -> Floats:
    return np.asarray(points) * [WIDTH, -HEIGHT] + [0, HEIGHT]


def _line(points: Floats) -> str:
    return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in _pixels(points).tolist())


def _bars(bars: Floats) -> str:
    return "".join(_line(bar[[[0, 1], [0, 2]]]) for bar in bars)


_OUTLINES = [np.array(shape) * [_MARKER_RADIUS, -_MARKER_RADIUS] for shape in SHAPES]
_EDGES = [
    "l" + " ".join(f"{x:.2f},{y:.2f}" for x, y in np.diff(outline, axis=0)) + "z" for outline in _OUTLINES
]


def _markers(points: Floats, style: int | None) -> str:
    starts = _pixels(points) + _OUTLINES[style or 0][0]
    return "".join(f"M{x:.1f},{y:.1f}{_EDGES[style or 0]}" for x, y in starts.tolist())
