"""How numbers are written."""

import math
import re
from dataclasses import dataclass

import numpy as np

from adaptbench.base import Floats
from adaptbench.report.document import Entry
from adaptbench.results import MetricInfo

MISSING = Entry("-")
TIME_DECIMALS = 5
"""A time shorter than this is only the overhead of a call."""


@dataclass(frozen=True)
class Digits:
    """A metric's figures, all to the same number of decimals."""

    metric: MetricInfo
    decimals: int

    @classmethod
    def suiting(cls, metric: MetricInfo, values: Floats) -> "Digits":
        """Enough for the smaller `values`: two significant digits for percentages, three otherwise."""
        sizes = np.abs(values[np.isfinite(values) & (values != 0)]) * (100 if metric.percent else 1)
        small = np.quantile(sizes, 0.25) if len(sizes) else 1
        return cls(metric, int(np.clip(2 - metric.percent - math.floor(math.log10(small)), 1, 6)))

    def finer(self, differences: Floats) -> "Digits":
        """One more decimal, if some of `differences` would otherwise read as none."""
        lost = (differences != 0) & (np.abs(differences) * self.factor < 10.0**-self.decimals)
        return Digits(self.metric, self.decimals + int(lost.any()))

    @property
    def factor(self) -> int:
        return 100 if self.metric.percent else 1

    @property
    def heading(self) -> str:
        return self.metric.title + (" %" if self.metric.percent else "")

    @property
    def difference_heading(self) -> str:
        return self.metric.title + (" points" if self.metric.percent else "")

    def __call__(self, value: float, sign: str = "") -> str:
        return f"{value * self.factor:{sign}z.{self.decimals}f}"

    def with_unit(self, value: float) -> str:
        return self(value) + ("%" if self.metric.percent else "")

    def entry(self, value: float, low: float = math.nan, high: float = math.nan, sign: str = "") -> Entry:
        if math.isnan(value):
            return MISSING
        interval = "" if math.isnan(low) else f"({self(low, sign)}, {self(high, sign)})"
        numbers = tuple(float(each * self.factor) for each in (value, low, high)[: 3 if interval else 1])
        return Entry(self(value, sign), interval, value, numbers=numbers)


def p_value(p: float) -> Entry:
    if math.isnan(p):
        return MISSING
    return Entry("<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}", order=p)


def amount(value: float) -> str:
    """Three significant digits, or the whole number."""
    return (
        f"{value:,.0f}"
        if abs(value) >= 100
        else np.format_float_positional(value, 3, fractional=False, trim="-")
    )


def size(count: float) -> str:
    return _in_units(count, {"GB": 1e9, "MB": 1e6, "kB": 1e3, "B": 1})


def duration(seconds: float) -> str:
    return _in_units(float(f"{round(seconds, TIME_DECIMALS):.2g}"), {"s": 1, "ms": 1e-3})


def _in_units(value: float, units: dict[str, float]) -> str:
    unit = next((unit for unit, worth in units.items() if value >= worth), list(units)[-1])
    return f"{amount(value / units[unit])} {unit}"


def parameter_title(name: str) -> str:
    """`SNR (dB)` for `snr_db`."""
    return f"{name[:-3].upper()} (dB)" if name.endswith("_db") else name.replace("_", " ")


def readable(label: str) -> str:
    """`noise, SNR 10 dB` for a sweep's `noise[snr_db=10]`."""

    def setting(text: str) -> str:
        name, _, value = text.partition("=")
        title = parameter_title(name)
        return f"{title.removesuffix(' (dB)')} {value} dB" if name.endswith("_db") else f"{title} {value}"

    swept = r"\[([\w.]+=[^][,]*(?:,[\w.]+=[^][,]*)*)\]"
    return re.sub(swept, lambda found: "".join(f", {setting(each)}" for each in found[1].split(",")), label)


def joined(items: list[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
