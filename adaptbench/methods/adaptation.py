"""Adaptations: how a speaker's model follows them, one session at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import ClassVar, Literal, TypeAlias, get_args

import numpy as np
from pydantic import Field

from adaptbench.base import Floats, State, Unsuitable
from adaptbench.methods.background import Background
from adaptbench.methods.context import Context
from adaptbench.methods.method import Method, Setting
from adaptbench.models import AcousticModel, Speaker
from adaptbench.signal import Speech

Effect: TypeAlias = Literal["transforms", "moves", "replaces", "redraws"]
"""What an adaptation does to a mixture, from the least to the most: it transforms only the features, moves
the Gaussians, replaces them by the speaker's own at enrolment, or draws unrelated ones at every session."""


class Adaptation(Method):
    """Override `update`. A speaker starts as `Speaker(context.model)`, whose state is None."""

    kind: ClassVar[str] = "adaptation"

    @classmethod
    def chain(cls, steps: Sequence["Adaptation"]) -> "Adaptation":
        if not steps:
            raise Unsuitable('An adaptation cannot be an empty list. For no adaptation, write "none".')
        if len({step.supervised for step in steps if step.follows_speakers}) > 1:
            raise Unsuitable(
                "A chain is fed one stream, with labels or without, so it cannot mix supervised and "
                'unsupervised steps. Wrap the whole chain: { use = "unsupervised", adapt = [...] }.'
            )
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

    @property
    def effect(self) -> Effect:
        return "moves"

    @property
    def needs_background_gaussians(self) -> bool:
        """Whether what `fit` learns is laid out by the background model's Gaussians."""
        return False

    @property
    def needs_words(self) -> bool:
        """Whether it aligns speech with the model. HMMs then recognise unlabelled speech first."""
        return True

    @property
    def needs_audio(self) -> bool:
        """Whether it has its speech `re_extracted`."""
        return False

    @property
    def needs_strangers(self) -> bool:
        """Whether `fit` reads `background.strangers()`."""
        return False

    def parts(self) -> list["Adaptation"]:
        """This adaptation and those nested in it. What any of them needs, the whole needs."""
        return [each for each in self.walk() if isinstance(each, Adaptation)]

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


def _title(step: Adaptation) -> str:
    return " of ".join(each.name for each in step.parts() if not isinstance(each, AdaptationChain))


class AdaptationChain(Adaptation):
    """Each adaptation starts from the model, and hears the features, that the one before produced."""

    steps: tuple[Adaptation, ...] = Field(min_length=1)

    @property
    def supervised(self) -> bool:
        return all(step.supervised for step in self.steps if step.follows_speakers)

    @property
    def per_utterance(self) -> bool:
        return any(step.per_utterance for step in self.steps)

    @property
    def follows_speakers(self) -> bool:
        return any(step.follows_speakers for step in self.steps)

    @property
    def effect(self) -> Effect:
        effects = [step.effect for step in self.steps if step.follows_speakers]
        return max(effects, key=get_args(Effect).index, default="moves")

    def check(self, setting: Setting) -> None:
        if setting.task != "verification":
            return  # a speaker's own HMMs keep the Gaussians that they are given, as their prior
        own = ("replaces", "redraws")
        for first, second in combinations([step for step in self.steps if step.follows_speakers], 2):
            if second.effect in own and first.effect != "transforms":
                raise Unsuitable(
                    f"{_title(second)} trains a model of the speaker's own, which would discard what "
                    f"{_title(first)} has learned. Use one of the two."
                )
            if first.effect == "redraws":
                raise Unsuitable(
                    f"{_title(first)} trains new Gaussians at every session, so {_title(second)} would pool "
                    "the statistics of unrelated ones. Use one of the two."
                )
        if self.effect in own and (
            tied := [each for each in self.parts() if each.needs_background_gaussians]
        ):
            raise Unsuitable(
                f"{tied[0].name} is fitted on the background model's Gaussians, but this chain replaces them "
                "by the speaker's own. Chain it with a method that moves them, such as map."
            )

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
