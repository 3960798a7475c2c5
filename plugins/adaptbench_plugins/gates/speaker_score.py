"""A gate on the system's own score for the claimed speaker."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from pydantic import Field, field_validator

from adaptbench import (
    Background,
    Context,
    Gate,
    GateScores,
    InputError,
    Ints,
    ScoreMatrix,
    Scorer,
    Speaker,
    Speech,
    State,
    TrainedModel,
    Unsuitable,
)
from adaptbench.base import did_you_mean
from adaptbench.methods import Cohort, DevSpeakers, ScorerChain, Scoring
from adaptbench_plugins.scoring.llr import Llr

_MOST_UTTERANCES = 500


class SpeakerScore(Gate):
    """Scores each utterance against the claimed speaker's model, as a trial would be.

    Up to 500 utterances of the background speakers, and as many of the dev speakers where those are
    supplied, are scored beside the session and normalised alike, so a threshold can follow the model as it
    moves. The cohort follows `protocol.cohort` and `same_text`. Its models are enrolled but never updated.
    """

    requires = (Cohort,)

    scoring: Scoring = Field(
        default_factory=Llr, description='A scorer and its normalisers: ["llr", "t-norm"].'
    )

    @field_validator("scoring")
    @classmethod
    def _compares_speakers(cls, scoring: Scoring) -> Scoring:
        chain = Scoring.chain([scoring]) if isinstance(scoring, Scorer) else scoring
        if not isinstance(chain, ScorerChain):
            raise ValueError("should start with a scorer")
        if "dev" in chain.needs:
            raise ValueError("a gate cannot be calibrated on dev speakers: leave that step out, and give far")
        return chain

    @property
    def _chain(self) -> ScorerChain:
        return cast("ScorerChain", self.scoring)

    def fit(self, model: TrainedModel, background: Background, enrol: Callable[[Speech], Speaker]) -> State:
        cohort, fitted = background.supplied(Cohort) or Cohort(), self._chain.scorer.fit(model, background)
        sample = partial(self._sampled_cohort, Context(model, fitted), background, enrol, cohort.size)
        return {"by_text": {text: sample(text) for text in cohort.texts}} if cohort.texts else sample(None)

    def score(self, speaker: Speaker, session: Speech, context: Context) -> GateScores:
        kept, scorer = context.learned, self._chain.scorer
        if "by_text" in kept:
            if (text := context.claim.text or "") not in kept["by_text"]:
                raise InputError(
                    f"The gate's cohort must say the same text. {did_you_mean(text, kept['by_text'])}"
                )
            kept = kept["by_text"][text]
        context = replace(context, learned=kept["scorer"])
        scores = scorer.score([speaker, *kept.get("models", ())], session, context)
        others = scorer.score([speaker], Speech(kept["speech"]), context)
        matrix = ScoreMatrix(np.hstack([scores[:1], others]), cohort_speech=others[:, : kept["cohort"]])
        if "models" in kept:
            both = np.where(kept["own"], np.nan, kept["both"])
            models = np.hstack([scores[1:], both])
            matrix = replace(matrix, cohort_models=models, cohort_both=both[:, : kept["cohort"]])
        (normalised,) = self._chain.normalised([matrix], lambda *_: None)
        own, cohort, rest = np.split(normalised[0], np.cumsum([len(session), kept["cohort"]]))
        if "talkers" not in kept:
            return GateScores(own, cohort=cohort)
        others = kept["talkers"] != context.claim.dev_speaker
        return GateScores(own, cohort=cohort, impostors=rest[others], talkers=kept["talkers"][others])

    def _sampled_cohort(
        self,
        context: Context,
        background: Background,
        enrol: Callable[[Speech], Speaker],
        size: int,
        text: str | None,
    ) -> State:
        """The cohort's speech, then the dev speakers'; and its models, if a normaliser needs them."""
        rng = background.rng("gate")
        voices, cohort, talkers = _sampled(background.speakers(), context.model, text, rng)
        learned, speech = {"scorer": context.learned}, cohort
        if dev := background.supplied(DevSpeakers):
            _, impostors, learned["talkers"] = _sampled(dev.speech.speakers(), context.model, text, rng)
            speech = Speech.join([cohort, impostors])
        learned |= {"speech": speech.features, "cohort": len(cohort)}
        if "cohort_models" in self._chain.needs:
            numbers = list(voices)[:size]
            models = [replace(enrol(voices[number][0]), state=None) for number in numbers]
            own = np.pad(np.c_[numbers] == talkers, ((0, 0), (0, len(speech) - len(cohort))))
            learned |= {
                "models": models,
                "both": self._chain.scorer.score(models, speech, context),
                "own": own,
            }
        return learned


def _sampled(
    speakers: Sequence[Sequence[Speech]], model: TrainedModel, text: str | None, rng: np.random.Generator
) -> tuple[dict[int, list[Speech]], Speech, Ints]:
    """Some of the speakers, by their numbers; an even sample of their utterances; and who says each."""
    voices = {
        number: spoken
        for number in rng.permutation(len(speakers))[:_MOST_UTTERANCES].tolist()
        if (spoken := [own for each in speakers[number] if len(own := model.spoken(_saying(each, text)))])
    }
    if len(voices) < 2:
        saying = "" if text is None else f' who say "{text}"'
        raise Unsuitable(f"A gate needs 2 background speakers{saying}, and for far 2 such dev speakers.")
    samples = [
        own.take(rng.permutation(len(own))[: _MOST_UTTERANCES // len(voices)])
        for own in map(Speech.join, voices.values())
    ]
    talkers = np.repeat(list(voices), [len(each) for each in samples])
    return voices, Speech(model.select(Speech.join(samples)).features), talkers


def _saying(session: Speech, text: str | None) -> Speech:
    if text is None:
        return session
    return session.take([n for n, words in enumerate(session.labels or ()) if words == tuple(text.split())])
