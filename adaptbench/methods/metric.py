"""Metrics: from a cell's stored outputs to one figure, under any weighting of the speakers."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from adaptbench.base import Floats, Ints
from adaptbench.methods.method import Method
from adaptbench.methods.requirements import DevSpeakers
from adaptbench.stats import Pairs, Roc, RocByPair, Span


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One cell's trials at one step, seed and fold."""

    columns: Mapping[str, NDArray[Any]]
    """The task's table: its trials and their outputs, such as `target` and `score`."""
    speaker: Ints
    """Whose model each row used, as a column of the weights."""
    talker: Ints
    """Who really spoke: the same number, except in a non-target trial."""
    dev: "Outcomes | None" = None
    """The `dev` speakers' trials, for a metric that fits a threshold on them."""

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.columns[column]

    @classmethod
    def at_step(cls, table: Mapping[str, NDArray[Any]], step: int) -> "Outcomes":
        """From a fold's trials and outputs, in order of step."""
        rows = np.arange(*np.searchsorted(table["step"], [step, step + 1]))
        is_dev = table["dev"][rows]
        whole = cls(table, table["speaker"], table["talker"])
        return replace(whole, dev=whole.take(rows[is_dev]) if is_dev.any() else None).take(rows[~is_dev])

    def take(self, rows: Ints) -> "Outcomes":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Outcomes(columns, self.speaker[rows], self.talker[rows], self.dev)

    def total(self, values: NDArray[Any], weights: Floats) -> Floats:
        """(draws,): the sum of `values` over rows, under each row of speaker `weights`.

        A row counts by its speaker's weight, times its talker's if that is someone else.
        """
        pairs = self._pairs
        per_pair = np.bincount(pairs.of_row, values, len(pairs)).astype(np.float64)
        return pairs.totals(per_pair[:, None], weights)[:, 0]

    def mean(self, values: NDArray[Any], among: NDArray[Any], weights: Floats) -> Floats:
        """(draws,): the mean of `values` over the rows that `among` marks. NaN if a draw has none."""
        with np.errstate(invalid="ignore"):
            return self.total(np.where(among, values, 0), weights) / self.total(among, weights)

    def errors_at(self, threshold: float, weights: Floats) -> tuple[Floats, Floats]:
        """The rates of misses and of false accepts, each (draws,), if scores from `threshold` up pass."""
        accepted, target = self["score"] >= np.float64(threshold), self["target"]
        return self.mean(~accepted, target, weights), self.mean(accepted, ~target, weights)

    @cached_property
    def roc(self) -> Roc:
        """The exact curve of `score` and `target`."""
        return Roc.of(self["score"], self["target"])

    def from_roc(self, figure: Callable[[Roc], Floats], weights: Floats) -> Floats:
        """(draws,): a `figure` of the curve. Exact for a row of ones; resamples use a thinned curve."""
        plain = (weights == 1).all(axis=1)
        if plain.all():
            return np.repeat(figure(self.roc), len(weights))
        if (key := (weights.shape, hash(weights.tobytes()))) not in self._resampled:
            self._resampled[key] = self._roc_by_pair.under(weights)
        return np.where(plain, figure(self.roc), figure(self._resampled[key]))

    @cached_property
    def _resampled(self) -> dict[object, Roc]:
        """Several metrics read the same curves."""
        return {}

    @cached_property
    def _pairs(self) -> Pairs:
        return Pairs.of(self.speaker, self.talker)

    @cached_property
    def _roc_by_pair(self) -> RocByPair:
        return RocByPair.of(self.roc, self["score"], self["target"], self.speaker, self.talker)


class Metric(Method):
    """Define `measure`."""

    kind: ClassVar[str] = "metric"

    columns: ClassVar[tuple[str, ...]] = ("score", "target")
    """The columns of the task's table that it reads."""
    higher_is_better: ClassVar[bool] = False
    needs_dev: ClassVar[bool] = False
    title: ClassVar[str] = ""
    """What reports call it, such as `EER`. By default its name."""
    percent: ClassVar[bool] = False
    """Whether reports show it as a percentage."""
    span: ClassVar[Span] = "any"
    """The values it can take, which its interval keeps to: `fraction`, `positive` or `any`."""

    def requirements(self) -> tuple[type, ...]:
        return (*self.requires, DevSpeakers) if self.needs_dev else self.requires

    @property
    def remark(self) -> str:
        """What a reader must know to interpret the figure. It is printed under every table that has it."""
        return ""

    @property
    def column(self) -> str:
        """Its column in the results."""
        return self.name.replace("-", "_")

    @abstractmethod
    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        """(draws,): the figure under each row of `weights`, (draws, speakers). Rates are fractions."""

    def measure_group(self, group: Outcomes, everyone: Outcomes, weights: Floats) -> Floats:
        """The figure on some of `everyone`'s trials. A metric that picks a threshold takes everyone's."""
        return self.measure(group, weights)
