"""Figures as plain data. The page draws them as SVG, and matplotlib draws them for export."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from adaptbench.base import Floats, Stored

# Okabe and Ito's colours for colour-blind readers, without their yellow, which is faint on white. Each
# has a shape of its own too, for print in grey.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
SHAPES = (
    [(np.cos(angle), np.sin(angle)) for angle in np.arange(12) * np.pi / 6],
    [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    [(0, 1.3), (-1.15, -0.8), (1.15, -0.8)],
    [(0, 1.3), (1.1, 0), (0, -1.3), (-1.1, 0)],
    [(0, -1.3), (-1.15, 0.8), (1.15, 0.8)],
    [(-1.3, 0), (0.8, 1.15), (0.8, -1.15)],
    [(1.3, 0), (-0.8, 1.15), (-0.8, -1.15)],
)
GREY = "#bfc4cb"

_MARGIN = 0.05
_probit = np.vectorize(NormalDist().inv_cdf, otypes=[float])


@dataclass(frozen=True, eq=False)
class Axis(Stored):
    title: str
    scale: Literal["linear", "log", "probit"]
    ends: tuple[float, float]
    ticks: Sequence[float]
    labels: Sequence[str] = ()
    """Of the ticks. Default: their values."""
    floor: float = 0.0
    """Where a log scale puts zero."""

    @property
    def texts(self) -> Sequence[str]:
        return self.labels or [f"{tick:g}" for tick in self.ticks]

    def stretch(self, values: Floats) -> Floats:
        """Equal steps of the result are equally long."""
        if self.scale == "probit":
            return np.asarray(_probit(np.clip(values / 100, 1e-9, 1 - 1e-9)))
        return np.log(np.maximum(values, self.floor)) if self.scale == "log" else values

    def place(self, values: Floats | Sequence[float]) -> Floats:
        """From 0 to 1 along the axis, with a margin at each end."""
        low, high = self.stretch(np.array(self.ends, float))
        share = (self.stretch(np.asarray(values, float)) - low) / (high - low)
        return np.asarray(_MARGIN + (1 - 2 * _MARGIN) * share)

    def marks(self, gap: float) -> list[tuple[float, str]]:
        """Places and labels of the ticks that are at least `gap` apart. Earlier ticks come first."""
        kept: list[tuple[float, str]] = []
        for place, label in zip(self.place(self.ticks), self.texts, strict=True):
            if 0 <= place <= 1 and all(abs(place - other) >= gap for other, _ in kept):
                kept.append((float(place), label))
        return sorted(kept)

    @classmethod
    def through(cls, title: str, points: Sequence[float]) -> "Axis":
        """Plain, with ticks at the `points` that were tried."""
        pad = (max(points) - min(points)) * 0.03 or 1
        return cls(title, "linear", (min(points) - pad, max(points) + pad), list(points))

    @classmethod
    def around(cls, title: str, values: Floats, label: Callable[[float], str] = "{:g}".format) -> "Axis":
        """Plain; or logarithmic, where small values would otherwise be squashed together."""
        values = values[np.isfinite(values)]
        low, high = float(values.min()), float(values.max())
        least = float(values[values > 0].min(initial=np.inf))
        if low >= 0 and high > 8 * least:
            floor = least / (1 if low else 3)  # zero gets a place of its own, just below the rest
            decades = 10.0 ** np.arange(np.floor(np.log10(least)), np.log10(high) + 1)
            multiples = (1, 2, 5) if high < 1000 * least else (1,)
            ticks = ([0.0] if low == 0 else []) + [
                t for m in multiples for t in m * decades if t >= least * 0.9
            ]
            return cls(f"{title}, log scale", "log", (low, high), ticks, list(map(label, ticks)), floor)
        if low == high:
            low, high = min(0, 2 * low), max(0, 2 * high) or 1
        sizes = 10 ** np.floor(np.log10((high - low) / 6)) * np.array([1, 2, 5, 10])
        size = sizes[sizes >= (high - low) / 6][0]
        ticks = [float(n * size) for n in range(int(np.floor(low / size)), int(np.ceil(high / size)) + 1)]
        return cls(title, "linear", (low, high), ticks, list(map(label, ticks)))

    @classmethod
    def probit(cls, title: str, low: float, high: float) -> "Axis":
        """For percentages. Normal scores give straight DET curves on two of these."""
        ticks = (1, 10, 0.1, 0.01, 40, 80, 95, 20, 5, 2, 60, 0.5, 0.2)
        return cls(title, "probit", (low, high), ticks)


@dataclass(frozen=True, eq=False)
class Series(Stored):
    name: str
    style: int | None
    """Which of the colours and shapes. None: in grey, behind the rest."""
    x: Floats
    y: Floats
    interval: tuple[Floats, Floats] | None = None


@dataclass(frozen=True, eq=False)
class Trace:
    """A series as it is drawn, in shares of the panel's width and height."""

    name: str
    style: int | None
    line: Floats
    """(points, 2)."""
    markers: Floats
    """(points, 2)."""
    bars: Floats
    """(bars, 3): x, low and high."""


@dataclass(frozen=True, eq=False)
class Facet(Stored):
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    diagonal: bool = False

    @property
    def x_marks(self) -> list[tuple[float, str]]:
        return self.x.marks(gap=0.03 + 0.021 * max(map(len, self.x.texts)))

    @property
    def y_marks(self) -> list[tuple[float, str]]:
        return self.y.marks(gap=0.07)

    @property
    def equal_line(self) -> Floats:
        """Two points where x equals y."""
        return np.stack([axis.place(self.x.ends) for axis in (self.x, self.y)], axis=1)

    def traces(self) -> list[Trace]:
        """From back to front. Series with intervals are moved a little apart, so that their bars show."""
        barred = [series for series in self.series if series.interval]
        longest = max((len(series.x) for series in barred), default=1)
        room = min(0.008, 0.5 / (longest * len(barred) or 1))
        traces = []
        for series in sorted(
            self.series, key=lambda each: -len(COLOURS) if each.style is None else -each.style
        ):
            shift = (barred.index(series) - (len(barred) - 1) / 2) * room if series.interval else 0
            line = np.stack([self.x.place(series.x) + shift * (longest > 1), self.y.place(series.y)], axis=1)
            bars = np.column_stack([line[:, 0], *map(self.y.place, series.interval or ())])
            bars = bars[np.isfinite(bars).all(axis=1)] if series.interval else np.empty((0, 3))
            line = line[np.isfinite(line).all(axis=1)]
            every = len(line) // 12 + 1 if len(line) <= 24 else len(line) // 4
            first = (series.style or 0) * every // len(COLOURS)
            markers = line[first::every] if series.style is not None or len(line) == 1 else line[:0]
            traces.append(Trace(series.name, series.style, line, markers, bars))
        return traces


@dataclass(frozen=True, eq=False)
class Chart(Stored):
    name: str
    """The stem of its exported files."""
    caption: str
    panels: Sequence[Facet]

    @property
    def legend(self) -> list[tuple[str, int | None]]:
        """Names and styles. The grey series share one line."""
        styles = {series.name: series.style for panel in self.panels for series in panel.series}
        named = sorted((style, name) for name, style in styles.items() if style is not None)
        others = len(styles) - len(named)
        rest = [(f"{others} other system{('s' if others > 1 else '')}", None)] if others else []
        return [*((name, style) for style, name in named), *rest]
