"""Adaptations: how a speaker's model follows them, one session at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from adaptbench.base import Floats, State, Unsuitable
from adaptbench.methods.background import Background
from adaptbench.methods.context import Context
from adaptbench.methods.method import Method
from adaptbench.models import AcousticModel, Speaker
from adaptbench.signal import Speech


class Adaptation(Method):
    """Override `update`. A speaker starts as `Speaker(context.model)`, whose state is None."""

    kind: ClassVar[str] = "adaptation"

    @classmethod
    def chain(cls, steps: Sequence["Adaptation"]) -> "Adaptation":
        if not steps:
            raise Unsuitable('An adaptation cannot be an empty list. For no adaptation, write "none".')
        return steps[0] if len(steps) == 1 else AdaptationChain(steps=tuple(steps))

    @property
    def supervised(self) -> bool:
        """If false, `update` is told neither the words nor whether the speaker really spoke them."""
        return True

    @property
    def per_utterance(self) -> bool:
        return self.overrides(Adaptation, "for_utterance")

    @property
    def follows_speakers(self) -> bool:
        """False for a method that learns from test utterances only, and so cannot enrol anyone."""
        return True

    def fit(self, model: AcousticModel, background: Background) -> State:
        """Learn from the background speakers. The result comes back as `context.learned`."""
        return None

    def enrol(self, session: Speech, context: Context) -> Speaker:
        """The speaker after a first session that is known to be theirs. Only verification enrols."""
        return self.update(Speaker(context.model), session, context)

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        """The speaker after one more session. All it remembers of earlier ones is in `speaker`."""
        return speaker

    def for_utterance(self, speaker: Speaker, utterance: Speech, context: Context) -> Speaker:
        """The speaker to use for one unlabelled test utterance. It is thrown away afterwards."""
        return speaker


def admitted(before: Speaker, after: Speaker, session: Speech, context: Context) -> Floats:
    """How much an update took of each utterance: what it says, or else all; none if it changed nothing."""
    return np.asarray(np.prod([np.full(len(session), float(after is not before)), *context.admitted], axis=0))


class AdaptationChain(Adaptation):
    """Each adaptation starts from the model, and hears the features, that the one before produced."""

    steps: tuple[Adaptation, ...] = Field(min_length=1)

    @property
    def supervised(self) -> bool:
        return all(step.supervised for step in self.steps)

    @property
    def per_utterance(self) -> bool:
        return any(step.per_utterance for step in self.steps)

    @property
    def follows_speakers(self) -> bool:
        return any(step.follows_speakers for step in self.steps)

    def fit(self, model: AcousticModel, background: Background) -> State:
        return [step.fit(model, background) for step in self.steps]

    def enrol(self, session: Speech, context: Context) -> Speaker:
        return self._through(lambda step, _, *given: step.enrol(*given), None, session, context)

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        return self._through(lambda step, *given: step.update(*given), speaker.state, session, context)

    def for_utterance(self, speaker: Speaker, utterance: Speech, context: Context) -> Speaker:
        for number, (step, own) in enumerate(self._with_contexts(context)):
            if step.per_utterance:
                member = speaker.state and speaker.state[number]
                adapted = step.for_utterance(replace(speaker, state=member and member.state), utterance, own)
                speaker = replace(adapted, state=speaker.state)
        return speaker

    def _with_contexts(self, context: Context) -> list[tuple[Adaptation, Context]]:
        learned = context.learned or [None] * len(self.steps)
        return [(step, replace(context, learned=own)) for step, own in zip(self.steps, learned, strict=True)]

    def _through(
        self,
        advance: Callable[[Adaptation, Speaker, Speech, Context], Speaker],
        members: Sequence[Speaker | None] | None,
        session: Speech,
        context: Context,
    ) -> Speaker:
        model, taken = context.model, []
        advanced: list[Speaker | None] = []
        for number, (step, own) in enumerate(self._with_contexts(context)):
            # A member that has learned nothing yet is None, and follows the one before.
            blank, own = Speaker(model), replace(own, model=model, admitted=[])
            before = (members[number] if members else None) or blank
            after = advance(step, before, session, own)
            advanced.append(None if after is blank else after)
            taken.append(admitted(before, after, session, own))
            model, session = after.model, after.transformed(session)
        context.admitted.append(np.max(taken, axis=0))  # what any member lets in reaches the model
        transforms = tuple(each for member in advanced if member for each in member.transforms)
        return Speaker(model, advanced, transforms)
