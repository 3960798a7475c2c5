"""Scoring: from speakers and test speech to a task's outputs. Verification's kinds are here."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from adaptbench.base import Floats, Ints, Mask, State, Unsuitable
from adaptbench.methods.background import Background
from adaptbench.methods.context import Context
from adaptbench.methods.method import Method
from adaptbench.models import AcousticModel, Speaker
from adaptbench.signal import Speech, Words

_GATE_SPEAKERS = 100
_GATE_UTTERANCES = 500


@dataclass(frozen=True, eq=False)
class Verdict:
    """What a system makes of a session that nobody has labelled."""

    scores: Floats
    """For each utterance, higher where it is surer of the speaker or of the words."""
    labels: tuple[Words, ...] | None = None
    """The words it heard, if it recognises any."""
    cohort: Floats | None = None
    """What the background speakers' utterances score as this speaker, if it verifies speakers."""
    strangers: Floats | None = None
    """The same for `background.strangers()`, if there are any."""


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

    def fit_judge(
        self, model: AcousticModel, background: Background, enrol: Callable[[Speech], Speaker]
    ) -> State:
        """What `judge` finds in `context.learned`. `enrol` makes a speaker as the judged ones were made."""
        return self.fit(model, background)

    def judge(self, speaker: Speaker, session: Speech, context: Context) -> Verdict:
        """Its own view of an unlabelled session in which every utterance has some speech."""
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

    def fit_judge(
        self, model: AcousticModel, background: Background, enrol: Callable[[Speech], Speaker]
    ) -> State:
        """A cohort of its own, with models if it needs them; and the strangers' speech."""
        rng = background.rng("gate")
        voices, cohort, talkers = _sampled(background.speakers(), model, rng)
        learned, speech = {"scorer": self.scorer.fit(model, background)}, cohort
        if held_out := background.strangers():
            _, strangers, learned["talkers"] = _sampled(held_out, model, rng)
            speech = Speech.join([cohort, strangers])
        learned |= {"speech": speech.features, "cohort": len(cohort)}
        if "cohort_models" in self.needs:
            numbers = list(voices)[:_GATE_SPEAKERS]
            models = [replace(enrol(voices[number][0]), state=None) for number in numbers]
            both = self.scorer.score(models, speech, Context(model, learned["scorer"]))
            own = np.pad(np.c_[numbers] == talkers, ((0, 0), (0, len(speech) - len(cohort))))
            learned |= {"models": models, "both": both, "own": own}
        return learned

    def judge(self, speaker: Speaker, session: Speech, context: Context) -> Verdict:
        """The cohort's and the strangers' speech is scored beside the session, and normalised alike."""
        kept, context = context.learned, replace(context, learned=context.learned["scorer"])
        scores = self.scorer.score([speaker, *kept.get("models", ())], session, context)
        others = self.scorer.score([speaker], Speech(kept["speech"]), context)
        matrix = ScoreMatrix(np.hstack([scores[:1], others]), cohort_speech=others[:, : kept["cohort"]])
        if "models" in kept:
            both = np.where(kept["own"], np.nan, kept["both"])
            models = np.hstack([scores[1:], both])
            matrix = replace(matrix, cohort_models=models, cohort_both=both[:, : kept["cohort"]])
        for normaliser in self.normalisers:
            matrix = normaliser.normalise(matrix)
        own, cohort, rest = np.split(matrix.trials[0], np.cumsum([len(session), kept["cohort"]]))
        strangers = rest[kept["talkers"] != context.among_strangers] if "talkers" in kept else None
        return Verdict(own, cohort=cohort, strangers=strangers)


def _sampled(
    speakers: Sequence[Sequence[Speech]], model: AcousticModel, rng: np.random.Generator
) -> tuple[dict[int, list[Speech]], Speech, Ints]:
    """Some of the speakers, by their numbers; an even sample of their utterances; and who says each."""
    voices = {
        number: spoken
        for number in rng.permutation(len(speakers))[:_GATE_UTTERANCES].tolist()
        if (spoken := [each for each in map(model.spoken, speakers[number]) if len(each)])
    }
    if len(voices) < 2:
        raise Unsuitable("A gate needs speech from 2 background speakers, and for far from 2 dev speakers.")
    samples = [
        own.take(rng.permutation(len(own))[: _GATE_UTTERANCES // len(voices)])
        for own in map(Speech.join, voices.values())
    ]
    talkers = np.repeat(list(voices), [len(each) for each in samples])
    return voices, Speech(model.select(Speech.join(samples)).features), talkers
