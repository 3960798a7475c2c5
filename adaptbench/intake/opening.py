"""Opening a corpus."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adaptbench.graph import Graph, Stage
from adaptbench.intake.corpus import Corpus
from adaptbench.registry import Registry


@dataclass(frozen=True)
class Intake:
    registry: Registry
    graph: Graph
    evaluate: Callable[[Sequence[Stage[Any]]], list[Any]]
    """The values of some stages, computed by the run's workers where they are not cached."""

    def open(
        self, table: Mapping[str, Any], folder: Path, where: str, pseudo_sessions: int | None = None
    ) -> Corpus:
        """The corpus that a suite's table describes. `where` names that table in messages."""
        raise NotImplementedError
