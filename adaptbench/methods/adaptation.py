"""Adaptations: how a speaker's model follows them, one session at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, TypeAlias, get_args

from pydantic import Field

from adaptbench.base import State, Unsuitable
from adaptbench.data import Speech
from adaptbench.methods.background import Background
from adaptbench.methods.context import Context
from adaptbench.methods.mark import Mark
from adaptbench.methods.method import Method
from adaptbench.methods.requirements import SpeakerSessions
from adaptbench.methods.speaker import Speaker

Effect: TypeAlias = Literal["transforms", "moves", "replaces", "redraws"]
"""What an adaptation does to the model, from the least to the most: it transforms only the features, moves
the parameters, replaces them by the speaker's own at enrolment, or draws unrelated ones at every session."""


class Adaptation(Method):
    """Override `update`. A speaker starts as `Speaker(context.model)`, whose state is None."""

    kind: ClassVar[str] = "adaptation"

    @classmethod
    def chain(cls, steps: Sequence["Adaptation"]) -> "Adaptation":
        if not steps:
            raise Unsuitable("An adaptation cannot be an empty list. Name one, even if it is to do nothing.")
        if len({step.supervised for step in steps if step.follows_speakers}) > 1:
            raise Unsuitable(
                "A chain is fed one stream, with labels or without, so it cannot mix supervised and "
                "unsupervised steps. Wrap the whole chain in the unsupervised step, as its `adapt`."
            )
        if len({step.per_session for step in steps if step.per_utterance}) > 1:
            raise Unsuitable(
                "A chain adapts at test time to whole sessions or to single utterances, not both."
            )
        return steps[0] if len(steps) == 1 else AdaptationChain(steps=tuple(steps))

    @property
    def supervised(self) -> bool:
        """If false, `update` is told neither the words nor whether the speaker really spoke them."""
        return True

    @property
    def per_utterance(self) -> bool:
        """Whether it adapts at test time."""
        return self.overrides(Adaptation, "for_utterance") or self.overrides(Adaptation, "compensate")

    @property
    def per_session(self) -> bool:
        """Whether each "utterance" of the test-time hooks is a whole test session of one speaker."""
        return any(part.per_session for part in self.parts()[1:])

    @property
    def follows_speakers(self) -> bool:
        """False for a method that learns from test speech only, and so cannot enrol anyone."""
        return True

    @property
    def effect(self) -> Effect:
        return "moves"

    @property
    def uses_background(self) -> bool:
        return self.overrides(Adaptation, "fit")

    def marks(self, cell: Mapping[str, Any]) -> Iterable[Mark]:
        reason = "it adapts on the audio of the whole test session, without labels"
        return [Mark("test audio", reason, ranked=True)] if self.per_session else ()

    def parts(self) -> list["Adaptation"]:
        """This adaptation and those nested in it. What any of them needs, the whole needs."""
        return [each for each in self.walk() if isinstance(each, Adaptation)]

    def requirements(self) -> tuple[type, ...]:
        return (*self.requires, SpeakerSessions) if self.per_session else self.requires

    def fit(self, model: Any, background: Background) -> State:
        """Learn from the background speakers. The result comes back as `context.learned`."""
        return None

    def enrol(self, session: Speech, context: Context) -> Speaker:
        """The speaker after a first session that is known to be theirs. Not every task enrols."""
        return self.update(Speaker(context.model), session, context)

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        """The speaker after one more session. All it remembers of earlier ones is in `speaker`."""
        return speaker

    def for_utterance(self, speaker: Speaker, utterance: Speech, context: Context) -> Speaker:
        """The speaker to use for one unlabelled test utterance. It is thrown away afterwards.

        This is the short way to adapt at test time. To work on a batch, define `estimate` and `compensate`.
        """
        if not self.overrides(Adaptation, "compensate"):
            return speaker
        return self.compensate(speaker, self.estimate([speaker], [utterance], context)[0], context)

    def estimate(
        self, speakers: Sequence[Speaker], utterances: Sequence[Speech], context: Context
    ) -> Sequence[Any]:
        """A compensation for each unlabelled test utterance, such as its noise, under `speakers[i]`.

        Each must not depend on the other utterances. Where speakers are compared, it is estimated once,
        under the background model, and applied to that and to every claimed speaker alike.
        """
        return utterances

    def compensate(self, speaker: Speaker, compensation: Any, context: Context) -> Speaker:
        """The speaker to use for the utterance that `compensation` was estimated from."""
        return self.for_utterance(speaker, compensation, context)


class AdaptationChain(Adaptation):
    """Each adaptation starts from the model, and gets the features, that the one before produced."""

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

    @property
    def uses_background(self) -> bool:
        return False  # its members answer for themselves

    def fit(self, model: Any, background: Background) -> State:
        return [step.fit(model, background) for step in self.steps]

    def enrol(self, session: Speech, context: Context) -> Speaker:
        return self._through(lambda step, _, *given: step.enrol(*given), None, session, context)

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        return self._through(lambda step, *given: step.update(*given), speaker.state, session, context)

    def estimate(
        self, speakers: Sequence[Speaker], utterances: Sequence[Speech], context: Context
    ) -> Sequence[Any]:
        """For each utterance, a compensation for each step that adapts at test time."""
        found: list[Sequence[Any]] = []
        for number, step, own in self._at_test_time(context):
            given = speakers
            if found and step.overrides(Adaptation, "estimate"):
                so_far = zip(speakers, zip(*found, strict=True), strict=True)
                given = [self.compensate(speaker, earlier, context) for speaker, earlier in so_far]
            found.append(step.estimate([_as_member(each, number) for each in given], utterances, own))
        return list(zip(*found, strict=True)) or [()] * len(utterances)

    def compensate(self, speaker: Speaker, compensation: Any, context: Context) -> Speaker:
        for (number, step, own), each in zip(self._at_test_time(context), compensation, strict=False):
            speaker = replace(step.compensate(_as_member(speaker, number), each, own), state=speaker.state)
        return speaker

    def _at_test_time(self, context: Context) -> list[tuple[int, Adaptation, Context]]:
        steps = enumerate(self._with_contexts(context))
        return [(number, step, own) for number, (step, own) in steps if step.per_utterance]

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
        model = context.model
        advanced: list[Speaker | None] = []
        for number, (step, own) in enumerate(self._with_contexts(context)):
            # A member that has learned nothing yet is None, and follows the one before.
            blank, own = Speaker(model), replace(own, model=model)
            before = (members[number] if members else None) or blank
            after = advance(step, before, session, own)
            advanced.append(None if after is blank else after)
            model, session = after.model, after.transformed(session)
        transforms = tuple(each for member in advanced if member for each in member.transforms)
        return Speaker(model, advanced, transforms)


def _as_member(speaker: Speaker, number: int) -> Speaker:
    """With the state of the chain's nth step."""
    member = speaker.state and speaker.state[number]
    return replace(speaker, state=member and member.state)
