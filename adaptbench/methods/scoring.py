"""Scoring: from speakers and test speech to a task's outputs. Verification's kinds are here."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from adaptbench.base import Floats, Mask, State, Unsuitable
from adaptbench.methods.background import Background
from adaptbench.methods.context import Context
from adaptbench.methods.method import Method
from adaptbench.models import AcousticModel, Speaker
from adaptbench.signal import Speech, Words


@dataclass(frozen=True, eq=False)
class Verdict:
    """What a system makes of a session that nobody has labelled."""

    scores: Floats
    """For each utterance, higher where it is surer of the speaker or of the words."""
    labels: tuple[Words, ...] | None = None
    """The words it heard, if it recognises any."""


class Scoring(Method):
    """Derive from `Scorer` or `Normaliser` for verification, and from `Recogniser` for words."""

    kind: ClassVar[str] = "scoring"

    @classmethod
    def chain(cls, steps: Sequence[Any]) -> "Scoring":
        if not steps:
            raise Unsuitable("A scoring needs at least one method.")
        first: Scoring = steps[0]
        return first.followed_by(steps[1:])

    def followed_by(self, steps: Sequence["Scoring"]) -> "Scoring":
        """The scoring that starts with this method and goes on with `steps`."""
        raise Unsuitable(f"{self.name} cannot come first: it works on another method's output.")

    def fit(self, model: AcousticModel, background: Background) -> State:
        """Learn from the background speakers. The result comes back as `context.learned`."""
        return None

    def judge(self, speaker: Speaker, session: Speech, context: Context) -> Verdict:
        """Its own view of an unlabelled session, for unsupervised adaptation."""
        raise Unsuitable(f"{self.name} cannot judge a session by itself.")


class Scorer(Scoring):
    """Says how much each utterance sounds like each speaker."""

    tasks: ClassVar[tuple[str, ...] | None] = ("verification",)

    def followed_by(self, steps: Sequence[Scoring]) -> "ScorerChain":
        normalisers = tuple(step for step in steps if isinstance(step, Normaliser))
        if len(normalisers) < len(steps):
            raise Unsuitable(f"Only score normalisers can follow {self.name}.")
        return ScorerChain(scorer=self, normalisers=normalisers)

    @abstractmethod
    def score(self, speakers: Sequence[Speaker], tests: Speech, context: Context) -> Floats:
        """(speakers, utterances), higher for the same voice. Every utterance has some speech.

        A score must not depend on the other speakers or utterances in the call.
        """


@dataclass(frozen=True, eq=False)
class ScoreMatrix:
    """Scores as (models, utterances), with those of a cohort of background speakers around them.

    A cohort block is None unless some normaliser `needs` it. NaN marks a pair that has no score: an
    utterance with no speech, or a cohort speaker against their own speech.
    """

    trials: Floats
    """The speakers' models against the test speech."""
    cohort_models: Floats | None = None
    """The cohort's models against the test speech."""
    cohort_speech: Floats | None = None
    """The speakers' models against the cohort's speech."""
    cohort_both: Floats | None = None
    """The cohort's models against the cohort's speech."""


class Normaliser(Scoring):
    """Turns scores into better-behaved scores."""

    tasks: ClassVar[tuple[str, ...] | None] = ("verification",)
    needs: ClassVar[tuple[Literal["cohort_models", "cohort_speech", "dev"], ...]] = ()

    def fit_dev(self, scores: Floats, is_target: Mask) -> State:
        """Learn from the `dev` speakers' trials at this step. Called if `needs` has "dev"."""
        return None

    @abstractmethod
    def normalise(self, scores: ScoreMatrix, learned: State = None) -> ScoreMatrix:
        """Set to None any cohort block that is no longer on the scale of the new `trials`."""


class ScorerChain(Scoring):
    """A scorer and the normalisers that follow it."""

    tasks: ClassVar[tuple[str, ...] | None] = ("verification",)

    scorer: Scorer
    normalisers: tuple[Normaliser, ...] = ()

    @property
    def needs(self) -> set[str]:
        return {need for normaliser in self.normalisers for need in normaliser.needs}

    @property
    def needs_cohort_both(self) -> bool:
        """One normaliser hands the next a cohort block on its own scale."""
        return {"cohort_models", "cohort_speech"} <= self.needs and len(self.normalisers) > 1
