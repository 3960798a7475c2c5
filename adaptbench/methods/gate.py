"""Gates: how sure a system is of speech that nobody has labelled."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from adaptbench.base import Floats, Ints, State
from adaptbench.data import Speech, Words
from adaptbench.methods.background import Background
from adaptbench.methods.context import Context
from adaptbench.methods.method import Method
from adaptbench.methods.speaker import Speaker


@dataclass(frozen=True, eq=False)
class GateScores:
    """What a gate makes of a session."""

    scores: Floats
    """For each utterance, higher where it is surer of the speaker or of the words."""
    labels: tuple[Words, ...] | None = None
    """The words that it recognised, if it recognises any."""
    cohort: Floats | None = None
    """What the background speakers' utterances score as this speaker, if it compares speakers."""
    impostors: Floats | None = None
    """The same for the `DevSpeakers`, if they were supplied."""
    talkers: Ints | None = None
    """Who spoke each of `impostors`. Without it, each is taken to be another person."""


class Gate(Method):
    """Define `score`. An unsupervised adaptation learns from the utterances that score well."""

    kind: ClassVar[str] = "gate"

    @property
    def uses_background(self) -> bool:
        return self.overrides(Gate, "fit")

    def fit(self, model: Any, background: Background, enrol: Callable[[Speech], Speaker]) -> State:
        """The result comes back as `context.learned`. `enrol` makes a speaker as the gated ones were made."""
        return None

    @abstractmethod
    def score(self, speaker: Speaker, session: Speech, context: Context) -> GateScores:
        """`speaker` is as they stood before the session, in which every utterance has some speech."""
