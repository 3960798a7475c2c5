"""A condition that changes who speaks, and not how they sound."""

from abc import abstractmethod
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from adaptbench.base import Floats, Ints, Mask
from adaptbench.methods.condition import Condition


class Intrusion(Condition):
    """Plans an attack on one speaker's updates. The verification task carries it out.

    The task adds the intruders' utterances to the speaker's own and shuffles them. An adaptation that is
    `supervised` is told whose they are, and so is given the speaker's alone.
    """

    tasks: ClassVar[tuple[str, ...] | None] = ("verification",)

    on: tuple[Literal["adapt"], ...] = Field(("adapt",), min_length=1, description="Only updates are open.")

    @abstractmethod
    def intruders(self, likeness: Floats, rng: np.random.Generator) -> Mask:
        """Which of the other speakers take part, given how like the victim each one sounds."""

    @abstractmethod
    def amounts(self, own: Ints, rng: np.random.Generator) -> Ints:
        """How many of their utterances join each session, given how many the victim has in it."""
