"""Adaptations that can be estimated from a speaker's earlier sessions, or from the test speech itself."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import ClassVar, Literal

from pydantic import Field

from adaptbench import AcousticModel, Adaptation, Context, Speaker, Speech, State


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

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        return self.adapted(session, speaker.state, context) if self.follows_speakers else speaker

    def for_utterance(self, speaker: Speaker, utterance: Speech, context: Context) -> Speaker:
        if not self.per_utterance:
            return speaker
        own = self.adapted(speaker.transformed(utterance), None, replace(context, model=speaker.model))
        return replace(speaker, model=own.model, transforms=speaker.transforms + own.transforms)


def total_log_likelihood(model: AcousticModel, speech: Speech) -> float:
    """Over all the frames, each with its weight."""
    speech = model.select(speech)
    return float(model.log_likelihoods(speech).astype(float) @ speech.frame_weights)
