"""A condition that changes who speaks, and not how they sound."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
from pydantic import Field

from adaptbench import Adaptation, Condition, Floats, Ints, Mask
from adaptbench.methods import Mark


class Attacks:
    """The task deals impostors' speech into the updates, as an `Intrusion` plans it."""

    needed_as = "a task that carries out attacks, such as verification"


class Intrusion(Condition):
    """Plans an attack on one speaker's updates. The verification task carries it out.

    The task adds the intruders' utterances to the speaker's own and shuffles them. An adaptation that is
    `supervised` is told whose they are, and so is given the speaker's alone.
    """

    requires = (Attacks,)

    on: tuple[Literal["adapt"], ...] = Field(("adapt",), min_length=1, description="Only updates are open.")

    def marks(self, cell: Mapping[str, Any]) -> Iterator[Mark]:
        adaptation = cell["adaptation"]
        supervised = isinstance(adaptation, Adaptation) and adaptation.supervised
        if supervised and adaptation.overrides(Adaptation, "update"):
            yield Mark("bound", "it is told whose speech it learns from, and so is never poisoned")

    @abstractmethod
    def intruders(self, likeness: Floats, rng: np.random.Generator) -> Mask:
        """Which of the other speakers take part, given how like the victim each one sounds."""

    @abstractmethod
    def amounts(self, own: Ints, rng: np.random.Generator) -> Ints:
        """How many of their utterances join each session, given how many the victim has in it."""
