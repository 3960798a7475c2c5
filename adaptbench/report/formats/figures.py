"""Charts as PDF and SVG files, for a paper. Only this module imports matplotlib."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from adaptbench.report.chart import COLOURS, GREY, SHAPES, Chart, Facet
from adaptbench.report.document import one_line

_PANEL_INCHES = (3.3, 2.6)
_LINE_INCHES = 0.18


def export(chart: Chart, caveats: Sequence[str], folder: Path) -> Iterator[Path]:
    # A label is no formula, and journals want real fonts, not Type 3.
    with matplotlib.rc_context(
        {
            "text.parse_math": False,
            "text.usetex": False,
            "pdf.fonttype": 42,
            "svg.fonttype": "none",
            "font.size": 8,
        }
    ):
        figure = _figure(chart, caveats)
        for suffix in ("pdf", "svg"):
            figure.savefig(path := folder / f"{chart.name}.{suffix}", bbox_inches="tight")
            yield path


def _figure(chart: Chart, caveats: Sequence[str]) -> Figure:
    across = min(len(chart.panels), 2 if len(chart.panels) == 4 else 3)
    down = math.ceil(len(chart.panels) / across)
    warning = textwrap.wrap(one_line(" ".join(caveats)), 58 * across)
    lines = math.ceil(len(chart.legend) / across) + len(warning)
    inches = (across * _PANEL_INCHES[0], down * _PANEL_INCHES[1] + lines * _LINE_INCHES)
    figure = Figure(inches, layout="constrained")
    for number, panel in enumerate(chart.panels, 1):
        _draw(panel, figure.add_subplot(down, across, number))
    handles = [Line2D([], [], **_look(style)) for _, style in chart.legend]
    names = [one_line(name) for name, _ in chart.legend]
    figure.legend(handles, names, loc="outside lower center", ncols=across, frameon=False)
    if warning:
        figure.suptitle("\n".join(warning), fontsize=7, style="italic")
    return figure


def _draw(panel: Facet, axes: Axes) -> None:
    if panel.diagonal:
        axes.plot(*panel.equal_line.T, ":", color="grey", linewidth=0.7)
    for trace in panel.traces():
        look = _look(trace.style)
        axes.plot(*trace.line.T, **look)[0].set_marker("")
        axes.vlines(*trace.bars.T, color=look["color"], linewidth=0.7, alpha=0.6)
        axes.plot(*trace.markers.T, linestyle="", **look)
    for side, axis, marks in ((axes.xaxis, panel.x, panel.x_marks), (axes.yaxis, panel.y, panel.y_marks)):
        side.set_ticks([place for place, _ in marks], [label for _, label in marks])
        side.set_label_text(one_line(axis.title))
    axes.set(xlim=(0, 1), ylim=(0, 1), title=one_line(panel.title), axisbelow=True)
    axes.grid(color="#eceff2")
    axes.spines[["top", "right"]].set_visible(False)


def _look(style: int | None) -> dict[str, Any]:
    outline = SHAPES[style or 0]
    shared = {"marker": [*outline, outline[0]], "markeredgewidth": 0}
    if style is None:
        return {**shared, "color": GREY, "linewidth": 0.6, "markersize": 3.5}
    return {**shared, "color": COLOURS[style], "linewidth": 1.2, "markersize": 5}
