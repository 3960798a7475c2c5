"""Adaptations that can be estimated from a speaker's earlier sessions, or from the test speech itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, ClassVar, Literal

from pydantic import Field

from adaptbench import AcousticModel, Adaptation, Context, Floats, Speaker, Speech, State
from adaptbench.base import offsets_of, sum_by_utterance
from adaptbench.toolkit.hmm import HmmSet


class Scoped(Adaptation, ABC):
    requires: ClassVar[tuple[type, ...]] = (AcousticModel,)

    scope: Literal["speaker", "session", "utterance"] = Field(
        "speaker",
        description="Learn from the speaker's earlier sessions; or, without labels and keeping nothing, "
        "from each whole test session or each test utterance.",
    )

    @property
    def per_utterance(self) -> bool:
        return self.scope != "speaker"

    @property
    def per_session(self) -> bool:
        return self.scope == "session"

    @property
    def follows_speakers(self) -> bool:
        return self.scope == "speaker"

    @abstractmethod
    def adapted(self, speech: Speech, state: State, context: Context) -> Speaker:
        """`context.model` adapted to `speech`, and to the earlier speech that `state` remembers."""

    def each_adapted(self, parts: Sequence[Speech], context: Context) -> list[Speaker]:
        """HMMs `adapted` to each part alone. Override it to search them side by side, which is faster."""
        return [self.adapted(part, None, context) for part in parts]

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        return self.adapted(session, speaker.state, context) if self.follows_speakers else speaker

    def for_utterance(self, speaker: Speaker, utterance: Speech, context: Context) -> Speaker:
        if not self.per_utterance:
            return speaker
        own = self.adapted(speaker.transformed(utterance), None, replace(context, model=speaker.model))
        return self.compensate(speaker, own, context)

    def estimate(
        self, speakers: Sequence[Speaker], utterances: Sequence[Speech], context: Context
    ) -> Sequence[Any]:
        if not (self.per_utterance and isinstance(context.model, HmmSet)):
            return utterances  # in verification, each claimed speaker is adapted to the utterance in turn
        found = []
        for model, own in groupby(zip(speakers, utterances, strict=True), lambda pair: pair[0].model):
            parts = [speaker.transformed(utterance) for speaker, utterance in own]
            found += self.each_adapted(parts, replace(context, model=model))
        return found

    def compensate(self, speaker: Speaker, compensation: Speaker | Speech, context: Context) -> Speaker:
        if isinstance(compensation, Speech):
            return self.for_utterance(speaker, compensation, context)
        return replace(
            speaker, model=compensation.model, transforms=speaker.transforms + compensation.transforms
        )


def total_log_likelihoods(model: AcousticModel, parts: Sequence[Speech]) -> Floats:
    """Over each part's frames, with their weights. HMMs search the parts side by side."""
    speech = model.select(Speech.join(parts))
    bounds = speech.features.offsets[offsets_of([len(part) for part in parts])]
    return sum_by_utterance(model.log_likelihoods(speech).astype(float) * speech.frame_weights, bounds)
