"""What an adaptation or a scorer is given beside the speech."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from adaptbench.base import Floats, State, seeded
from adaptbench.models import AcousticModel


@dataclass(frozen=True, eq=False)
class Context:
    model: AcousticModel
    """The background model; in a chain of adaptations, the model that the one before produced."""
    learned: State = None
    """What the method's `fit` returned."""
    rng: np.random.Generator = field(default_factory=lambda: seeded("context"))
    """The only source of randomness that keeps a run repeatable."""
    counters: Counter[str] = field(default_factory=Counter)
    admitted: list[Floats] = field(default_factory=list)
    """An update that leaves some of its session out appends how much it took of each utterance, 0 to 1."""
    among_strangers: int | None = None
    """If the model's owner is one of `background.strangers()`, which: they are no stranger to themselves."""

    def count(self, event: str, times: int = 1) -> None:
        """Report an event, such as a back-off. Totals become columns of the results."""
        self.counters[event] += int(times)
