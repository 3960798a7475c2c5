"""Each chart as one Vega-Lite specification, which the page and the printed figures both draw.

Users' text goes into data and titles, and never into an expression.
"""

import json
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from statistics import NormalDist
from typing import Any, TypeAlias

import numpy as np

from adaptbench.base import Floats
from adaptbench.report.chart import MOST_COLOURED, Axis, Chart, Facet
from adaptbench.report.document import one_line
from adaptbench.report.wording import readable

Spec: TypeAlias = dict[str, Any]

VERSION = "6.1"
# Okabe and Ito's colours for colour-blind readers, without their yellow, which is faint on white. Each has
# a shape of its own too, for print in grey.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
_SHAPES = ["circle", "square", "triangle-up", "diamond", "triangle-down", "triangle-left", "triangle-right"]
_GREY = "#bfc4cb"
_PROBIT_TICKS = [0.01, 0.1, 1, 5, 20, 50, 80, 95]
_SQUASHED_FROM = 20
"""With the greatest value so many times the least, a linear axis would squash the small ones together."""
_MOST_MARKERS = 24
_FIELDS = ["x", "y", "low", "high"]
_STYLE = "indexof(coloured, datum.system)"


def series_names(chart: Chart, preferred: Sequence[str]) -> list[str]:
    """In the order in which they get colours: those that are no system, then as in `preferred`."""
    places = {name: place for place, name in enumerate(preferred)}
    names = dict.fromkeys(series.name for panel in chart.panels for series in panel.series)
    return [one_line(name) for name in sorted(names, key=lambda name: places.get(name, -1))]


def specification(chart: Chart, names: Sequence[str], font_size: float, title_characters: int) -> Spec:
    """The first of `names` are in colour. Whoever draws it sets `columns`, `config.view` and `panelWidth`."""
    shared = len({repr(panel.y) for panel in chart.panels}) == 1
    panels = []
    for number, panel in enumerate(chart.panels):
        x_scale = _scale(panel.x, (series.x for series in panel.series))
        y_scale = _scale(panel.y, _heights(chart.panels if shared else [panel]))
        texts = (one_line(panel.row), one_line(readable(panel.title)))
        title = [line for text in texts for line in textwrap.wrap(text, title_characters)]
        panels.append({"title": title or "", **_panel(panel, number, x_scale, y_scale, font_size)})
    rows = [
        {
            "panel": number,
            "system": one_line(series.name),
            **dict(zip(_FIELDS, map(_plain, (series.x, series.y, *(series.interval or ()))), strict=False)),
        }
        for number, panel in enumerate(chart.panels)
        for series in panel.series
    ]
    return {
        "description": one_line(chart.caption),
        "data": {"name": "series"},
        "datasets": {"series": [{"low": [], "high": [], **row} for row in rows]},
        "params": [
            {"name": "coloured", "value": names[:MOST_COLOURED]},
            {"name": "panelWidth", "value": 300},
            {"name": "panelTitles", "value": [one_line(readable(panel.title)) for panel in chart.panels]},
        ],
        "concat": panels,
        "resolve": {"scale": {"y": "shared" if shared else "independent"}},
        "config": _config(font_size),
    }


def _heights(panels: Sequence[Facet]) -> Iterator[Floats]:
    for panel in panels:
        yield np.array([] if panel.target is None else [panel.target])
        for series in panel.series:
            yield from (series.y, *(series.interval or ()))


def _scale(axis: Axis, arrays: Iterable[Floats]) -> str:
    """A log scale has no place for zero, so values that reach it get a square-root scale."""
    if axis.scale != "auto":
        return axis.scale
    values = np.concatenate([np.empty(0), *arrays])
    values = values[np.isfinite(values)]
    if values.min(initial=0) < 0 or values.max(initial=0) < _SQUASHED_FROM * values[values > 0].min(
        initial=np.inf
    ):
        return "linear"
    return "log" if values.all() else "sqrt"


def _position(axis: Axis, scale: str, field: str, padding: float) -> Spec:
    remark = {"log": ", log scale", "sqrt": ", square-root scale"}.get(scale, "")
    look: Spec = {"title": one_line(axis.title) + remark, "format": ",.6~r"}
    ticks, ends = _plain(axis.ticks), _plain(axis.ends or ())
    if scale == "probit":
        ticks, ends = ([NormalDist().inv_cdf(each / 100) for each in own] for own in (_PROBIT_TICKS, ends))
        look["labelExpr"] = "format(100 * cumulativeNormal(datum.value), '.2~r')"
    elif scale == "log" and not ticks:
        round_number = "test('^[125]', format(datum.value, '.0e'))"
        look["labelExpr"] = f"{round_number} ? format(datum.value, '{look['format']}') : ''"
    elif axis.labels:
        look["labelExpr"] = _tick_label(axis, "datum.value")
    extent: Spec = {"domain": ends} if ends else {"padding": padding}
    extent |= {} if scale == "log" else {"zero": False}
    return {
        "field": field,
        "type": "quantitative",
        "scale": {"type": "linear" if scale == "probit" else scale, "nice": False, **extent},
        "axis": look | ({"values": ticks} if ticks else {"tickCount": 5}),
    }


def _tick_label(axis: Axis, value: str) -> str:
    return f"{json.dumps(list(axis.labels))}[indexof({_plain(axis.ticks)}, {value})]"


def _stretched(value: str, scale: str) -> str:
    if scale != "probit":
        return value
    return f"isValid({value}) ? quantileNormal(clamp({value} / 100, 1e-9, 1 - 1e-9)) : null"


def _panel(panel: Facet, number: int, x_scale: str, y_scale: str, font_size: float) -> Spec:
    x, y = _position(panel.x, x_scale, "across", font_size), _position(panel.y, y_scale, "up", font_size / 2)
    longest = max((len(series.x) for series in panel.series), default=1)
    barred = any(series.interval for series in panel.series)
    clip = bool(panel.x.ends or panel.y.ends)
    # Series with bars are moved a little apart, so that every bar shows.
    gap = (
        f"min({font_size / 4}, panelWidth / {2 * longest} / length(coloured))"
        if barred and longest > 1
        else 0
    )
    apart = {"clip": clip, "xOffset": {"expr": f"{gap} * ({_STYLE} - (length(coloured) - 1) / 2)"}}
    by_system = {"field": "system", "type": "nominal", "title": None}
    colour, shape = (
        by_system | {"scale": {"domain": {"expr": "coloured"}, "range": own}} for own in (_COLOURS, _SHAPES)
    )
    marked = "true" if longest <= _MOST_MARKERS else f"(datum.place + 2 * {_STYLE}) % {longest // 4} == 0"
    reading: Spec = {
        "tooltip": [
            {"field": "system", "title": "System"},
            {"field": "at", "title": one_line(panel.x.title)},
            {"field": "reading", "title": one_line(panel.y.title)},
        ],
        "description": {"field": "spoken"},
    }
    coloured, grey = ({"transform": [{"filter": f"{_STYLE} {test} 0"}]} for test in (">=", "<"))
    size = font_size**2 / 3.5
    layers = [
        grey
        | {
            "mark": {
                "type": "line",
                "color": _GREY,
                "strokeWidth": font_size / 14,
                "clip": clip,
                "aria": False,
            }
            if longest > 1
            else {"type": "circle", "color": _GREY, "size": size / 2},
            "encoding": {"detail": by_system, "tooltip": reading["tooltip"][: 1 if longest > 1 else None]},
        },
        coloured
        | {
            "mark": {"type": "line", "strokeWidth": font_size / 7, "aria": False, **apart},
            "encoding": {"color": colour},
        },
        coloured
        | {
            "name": f"bars{number}",
            "mark": {"type": "rule", "strokeWidth": font_size / 12, "opacity": 0.7, "aria": False, **apart},
            "encoding": {"color": colour, "y": y | {"field": "foot"}, "y2": {"field": "top"}},
        },
        coloured
        | {
            "name": f"points{number}",
            "mark": {"type": "point", "filled": True, "size": size, "invalid": "filter", **apart},
            "encoding": {
                "color": colour,
                "shape": shape,
                "fillOpacity": {"condition": {"test": marked, "value": 1}, "value": 0},
                "opacity": {"value": 1},
                **reading,
            },
        },
    ]
    if not barred:
        del layers[2]
    fields = {
        "across": _stretched("datum.x", x_scale),
        "up": _stretched("datum.y", y_scale),
        "foot": _stretched("datum.low", y_scale),
        "top": _stretched("datum.high", y_scale),
        "at": _tick_label(panel.x, "datum.x") if panel.x.labels else "format(datum.x, '.3~r')",
        "reading": "format(datum.y, '.3~r') + (isValid(datum.low) ? ' (95% interval ' + "
        "format(datum.low, '.3~r') + ' to ' + format(datum.high, '.3~r') + ')' : '')",
        "spoken": "panelTitles[datum.panel] + ', ' + datum.system + ' at ' + datum.at + ': ' + datum.reading",
    }
    series = {
        "transform": [
            {"filter": f"datum.panel == {number}"},
            {"calculate": "sequence(length(datum.x))", "as": "place"},
            {"flatten": [*_FIELDS, "place"]},
            {"filter": "isValid(datum.x) && isValid(datum.y)"},
            *({"calculate": formula, "as": name} for name, formula in fields.items()),
        ],
        "encoding": {"x": x, "y": y},
        "layer": layers,
    }
    return {"layer": [*_guides(panel, x, y, x_scale, y_scale), series]}


def _guides(panel: Facet, x: Spec, y: Spec, x_scale: str, y_scale: str) -> Iterator[Spec]:
    def guide(values: Sequence[float], mark: Spec, encoding: Spec) -> Spec:
        return {
            "data": {"values": _plain(values)},
            "transform": [
                {"calculate": _stretched("datum.data", x_scale), "as": "across"},
                {"calculate": _stretched("datum.data", y_scale), "as": "up"},
            ],
            "mark": {"color": "#57606a", "strokeWidth": 0.8, "clip": True, "aria": False, **mark},
            "encoding": encoding,
        }

    if panel.diagonal and panel.x.ends:
        yield guide(panel.x.ends, {"type": "line", "strokeDash": [1, 3]}, {"x": x, "y": y})
    if panel.target is not None:
        yield guide([panel.target], {"type": "rule", "strokeDash": [5, 3]}, {"y": y})


def _config(size: float) -> Spec:
    return {
        "font": "Helvetica, Arial, Liberation Sans, sans-serif",
        "background": "white",
        "padding": 2,
        "view": {"stroke": None},
        "concat": {"spacing": size},
        "title": {"fontSize": size, "offset": size / 2},
        "axis": {
            "labelFontSize": size,
            "titleFontSize": size,
            "titleFontWeight": "normal",
            "titlePadding": size / 3,
            "tickSize": size / 3,
            "labelSeparation": 2,
            **dict.fromkeys(("gridWidth", "tickWidth", "domainWidth"), size / 14),
            "labelFlush": False,
            "gridColor": "#eceff2",
        },
        "legend": {
            "orient": "bottom",
            "offset": size,
            "labelFontSize": size,
            "symbolSize": size**2 / 2,
            "symbolOpacity": 1,
        },
    }


def _plain(values: Sequence[float] | Floats) -> list[Any]:
    """Five significant digits keep the page small. JSON has no NaN."""
    numbers = np.asarray(values, float)
    return [
        float(f"{each:.5g}") if known else None
        for each, known in zip(numbers.tolist(), np.isfinite(numbers).tolist(), strict=True)
    ]
