"""Charts as PDF and SVG files of a given width, for a paper."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Sequence

import vl_convert

from adaptbench.report.chart import MOST_COLOURED, Chart
from adaptbench.report.document import one_line
from adaptbench.report.formats.vegalite import VERSION, Spec, series_names, specification

_FONT_POINTS = 7
_CHARACTER_POINTS = 3.4
_NARROWEST_PANEL_POINTS = 72
_AXIS_POINTS = 28


def drawn(
    chart: Chart, preferred: Sequence[str], caveats: Sequence[str], millimetres: float
) -> dict[str, bytes]:
    """The content of each file, by its suffix."""
    points, names = millimetres * 72 / 25.4, series_names(chart, preferred)
    in_a_row = max(Counter(panel.row for panel in chart.panels).values())
    in_a_row = len(chart.panels) if in_a_row == 1 else in_a_row
    rows = math.ceil(in_a_row / max(1, (points - _FONT_POINTS) // _NARROWEST_PANEL_POINTS))
    across = math.ceil(in_a_row / rows)
    characters = int(((points - _AXIS_POINTS) / across - _FONT_POINTS) / _CHARACTER_POINTS)
    spec = specification(chart, names, _FONT_POINTS, characters)
    spec |= {"columns": across, "align": "none"}
    longest = _CHARACTER_POINTS * max(map(len, names[:MOST_COLOURED])) + 22
    spec["config"]["legend"] |= {
        "columns": max(1, int((points - _AXIS_POINTS) // longest)),
        "labelLimit": points - 2 * _AXIS_POINTS,
    }
    grey = [f"Grey: {others} more." for others in [len(names) - MOST_COLOURED] if others > 0]
    if remarks := textwrap.wrap(one_line(" ".join([*caveats, *grey])), int(points / _CHARACTER_POINTS)):
        spec["title"] = {
            "text": remarks,
            "orient": "bottom",
            "anchor": "start",
            "fontStyle": "italic",
            "fontWeight": "normal",
        }
    _shorten_axes(spec, chart, across, characters)

    # Vega-Lite sizes panels, not the whole: so draw once, measure, and give the panels the difference.
    width = (points - _AXIS_POINTS) / across - _FONT_POINTS
    for _ in range(4):
        spec["config"]["view"] |= {
            "continuousWidth": width,
            "continuousHeight": min(max(0.7 * width, 70), 130),
        }
        spec["params"][1]["value"] = width
        svg = vl_convert.vegalite_to_svg(spec, VERSION, allowed_base_urls=[])
        spare = points - float(re.findall(r'width="([\d.]+)"', svg)[0])
        if 0 <= spare < 1.5 * across:
            break
        width = max(width + (spare - 0.5) / across, _AXIS_POINTS)
    sized = re.sub(r'\b(width|height)="([\d.]+)"', r'\1="\2pt"', svg, count=2)
    return {"pdf": vl_convert.svg_to_pdf(svg), "svg": sized.encode()}


def _shorten_axes(spec: Spec, chart: Chart, across: int, characters: int) -> None:
    """To save room, titles wrap, and an axis is not repeated from the panel to its left or below it."""
    for number, panel in enumerate(spec["concat"]):
        x, y = (panel["layer"][-1]["encoding"][side]["axis"] for side in "xy")
        below = chart.panels[number + across : number + across + 1]
        repeated = below and below[0].x.title == chart.panels[number].x.title
        x["title"] = None if repeated else textwrap.wrap(x["title"], characters + 2)
        y["title"] = textwrap.wrap(y["title"], 24)
        if number % across and chart.panels[number].y == chart.panels[number - 1].y:
            y |= {"title": None, "labels": False}
