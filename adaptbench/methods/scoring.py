"""Scoring: from speakers and test speech to a task's outputs. The kinds that give scores are here."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from adaptbench.base import Floats, Mask, State, Unsuitable
from adaptbench.data import Speech
from adaptbench.methods.background import Background
from adaptbench.methods.context import Context
from adaptbench.methods.method import Method
from adaptbench.methods.outputs import BadOutput, check_finite
from adaptbench.methods.requirements import DevSpeakers
from adaptbench.methods.speaker import Speaker


class Scoring(Method):
    """Derive from `Scorer` or `Normaliser` for scores, and from `Recogniser` or `Reviser` for words."""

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

    @property
    def uses_background(self) -> bool:
        return self.overrides(Scoring, "fit")

    def fit(self, model: Any, background: Background) -> State:
        """Learn from the background speakers. The result comes back as `context.learned`."""
        return None


@dataclass(frozen=True, eq=False)
class ScoreMatrix:
    """Scores as (models, utterances), with those of a cohort of background speakers around them.

    A cohort block is None unless some normaliser `needs` it. NaN marks a pair that has no score: an
    utterance with no speech, or a cohort speaker against their own speech.
    """

    needed_as = "a scoring that compares speakers"

    trials: Floats
    """The speakers' models against the test speech."""
    cohort_models: Floats | None = None
    """The cohort's models against the test speech."""
    cohort_speech: Floats | None = None
    """The speakers' models against the cohort's speech."""
    cohort_both: Floats | None = None
    """The cohort's models against the cohort's speech."""


class Scorer(Scoring):
    """Says how much each utterance sounds like each speaker."""

    provides = (ScoreMatrix,)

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


class Normaliser(Scoring):
    """Turns scores into better-behaved scores."""

    needs: ClassVar[tuple[Literal["cohort_models", "cohort_speech", "dev"], ...]] = ()

    def requirements(self) -> tuple[type, ...]:
        return (*self.requires, DevSpeakers) if "dev" in self.needs else self.requires

    @property
    def uses_background(self) -> bool:
        return bool(set(self.needs) - {"dev"})

    def fit_dev(self, scores: Floats, is_target: Mask) -> State:
        """Learn from the `dev` speakers' trials at this step. Called if `needs` has "dev"."""
        return None

    @abstractmethod
    def normalise(self, scores: ScoreMatrix, learned: State = None) -> ScoreMatrix:
        """Set to None any cohort block that is no longer on the scale of the new `trials`."""


class ScorerChain(Scoring):
    """A scorer and the normalisers that follow it."""

    scorer: Scorer
    normalisers: tuple[Normaliser, ...] = ()

    @property
    def needs(self) -> set[str]:
        return {need for normaliser in self.normalisers for need in normaliser.needs}

    @property
    def needs_cohort_both(self) -> bool:
        """One normaliser hands the next a cohort block on its own scale."""
        return {"cohort_models", "cohort_speech"} <= self.needs and len(self.normalisers) > 1

    def normalised(
        self, matrices: Sequence[ScoreMatrix], learned: Callable[[int, Sequence[ScoreMatrix]], State]
    ) -> list[Floats]:
        """Each matrix's trials after every normaliser; NaN where there was no score.

        `learned` gives what the nth normaliser learns, from the matrices as they reach it.
        """
        absent = [np.isnan(matrix.trials) for matrix in matrices]
        for number, normaliser in enumerate(self.normalisers):
            own = learned(number, matrices)
            matrices = [normaliser.normalise(matrix, own) for matrix in matrices]
            for matrix, missing in zip(matrices, absent, strict=True):
                if matrix.trials.shape != missing.shape:
                    raise BadOutput(normaliser, f"shape {matrix.trials.shape} for {missing.shape}")
                check_finite(matrix.trials[~missing], normaliser)
        return [np.where(gone, np.nan, each.trials) for each, gone in zip(matrices, absent, strict=True)]
