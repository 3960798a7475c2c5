"""Figures as plain data. `formats/vegalite.py` defines how they are drawn, on the page and for print."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from adaptbench.base import Floats, Stored

MOST_COLOURED = 7
"""How many series can be told apart by colour. The rest are grey until the reader picks them."""


@dataclass(frozen=True)
class Axis(Stored):
    title: str
    scale: Literal["auto", "linear", "log", "probit"] = "auto"
    """`auto` is linear unless that would squash small values together. `probit` is for percentages."""
    ends: tuple[float, float] | None = None
    """Default: wide enough for every point and interval."""
    ticks: Sequence[float] = ()
    """Such as the values that were tried. Default: round numbers."""
    labels: Sequence[str] = ()
    """Of the ticks. Default: their values."""


@dataclass(frozen=True, eq=False)
class Series(Stored):
    name: str
    """A system's short name follows the reader's choice of systems. Any other name is always shown."""
    x: Floats
    y: Floats
    interval: tuple[Floats, Floats] | None = None


@dataclass(frozen=True, eq=False)
class Facet(Stored):
    """One panel. Where all panels of a chart have the same `y`, they share its scale."""

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    diagonal: bool = False
    """A dotted line where x equals y, between the `ends` of `x`."""
    target: float | None = None
    """A dashed line at this y."""
    row: str = ""
    """Such as the corpus, where a chart has the panels of several."""


@dataclass(frozen=True, eq=False)
class Chart(Stored):
    name: str
    """The stem of its exported files."""
    caption: str
    panels: Sequence[Facet]
