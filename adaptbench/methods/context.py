"""What an adaptation or a scorer is given beside the speech."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from adaptbench.base import Floats, State, seeded


@dataclass(frozen=True)
class Claim:
    """What is known of the speaker whose model is updated. It says nothing of who really spoke."""

    dev_speaker: int | None = None
    """Their place among the `DevSpeakers`, if they are one: they are no impostor to themselves."""
    text: str | None = None
    """Their pass phrase, if trials are text-dependent."""


@dataclass(frozen=True, eq=False)
class Context:
    """What an adaptation, a gate or a scoring is given beside the speech."""

    model: Any
    """The background model; in a chain of adaptations, the model that the one before produced."""
    learned: State = None
    """What the method's `fit` returned."""
    rng: np.random.Generator = field(default_factory=lambda: seeded("context"))
    """The only source of randomness that keeps a run repeatable."""
    counters: Counter[str] = field(default_factory=Counter)
    log: defaultdict[str, list[Floats]] = field(default_factory=lambda: defaultdict(list))
    """An update may append a figure for each utterance of its session, by name, for the task to report."""
    claim: Claim = Claim()

    def count(self, event: str, times: int = 1) -> None:
        """Report an event, such as a back-off. Totals become columns of the results."""
        self.counters[event] += int(times)
