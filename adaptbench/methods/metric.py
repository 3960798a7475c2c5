"""Metrics: from a cell's stored outputs to one figure, under any weighting of the speakers."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from adaptbench.base import Floats, Ints
from adaptbench.methods.method import Method


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One cell's trials at one step, seed and fold."""

    columns: Mapping[str, NDArray[Any]]
    """The task's table: `score` and `target` for verification."""
    speaker: Ints
    """Whose model each row used, as a column of the weights."""
    talker: Ints
    """Who really spoke: the same number, except in a non-target trial."""
    dev: "Outcomes | None" = None
    """The `dev` speakers' trials, for a metric that fits a threshold on them."""

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.columns[column]

    def total(self, values: NDArray[Any], weights: Floats) -> Floats:
        """(draws,): the sum of `values` over rows, under each row of speaker `weights`.

        A row counts by its speaker's weight, times its talker's if that is someone else.
        """
        count = weights.shape[1]
        pairs, pair_of_row = np.unique(
            self.speaker.astype(np.int64) * count + self.talker, return_inverse=True
        )
        speaker, talker = np.divmod(pairs, count)
        pair_weights = weights[:, speaker] * np.where(speaker == talker, 1, weights[:, talker])
        return np.asarray(pair_weights @ np.bincount(pair_of_row, values, len(pairs)))


class Metric(Method):
    kind: ClassVar[str] = "metric"

    columns: ClassVar[tuple[str, ...]] = ("score", "target")
    """The columns of the task's table that it reads."""
    higher_is_better: ClassVar[bool] = False
    needs_dev: ClassVar[bool] = False

    @property
    def column(self) -> str:
        """Its column in the results."""
        return self.name.replace("-", "_")

    @abstractmethod
    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        """(draws,): the figure under each row of `weights`, (draws, speakers). Rates are fractions."""
