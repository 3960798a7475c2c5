"""Front-ends: steps on audio, one extractor, then steps on features."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, ClassVar, Literal, TypeAlias

from pydantic import Field

from adaptbench.base import Floats, State, Unsuitable
from adaptbench.data import Audio, Description, Features
from adaptbench.methods.background import Background
from adaptbench.methods.method import ROLES, Method, Role

Signal: TypeAlias = Literal["the other microphones", "the far-end signal"]
"""What audio may hold beside its first channel."""


class FrontEnd(Method):
    """Derive from `AudioStep`, `Extractor` or `FeatureStep`."""

    kind: ClassVar[str] = "frontend"

    on: tuple[Role, ...] = Field(ROLES, min_length=1, description="The speech it applies to.")

    @classmethod
    def chain(cls, steps: Sequence["FrontEnd"]) -> "FrontEndChain":
        return FrontEndChain(steps=tuple(steps))

    @property
    def pools_sessions(self) -> bool:
        """Whether it reads `sessions`. Otherwise an utterance's result must not depend on its batch."""
        return False

    @property
    def uses_background(self) -> bool:
        return self.overrides(FrontEnd, "fit")

    def fit(self, background: Background) -> State:
        """Learn from the background speakers. The result is passed to `process` as `learned`."""
        return None

    def __call__(self, batch: Any, learned: State = None) -> Any:
        """Apply the step to `Audio` or `Features`, and keep the output's description true."""
        raise NotImplementedError


class AudioStep(FrontEnd):
    """Audio to audio. Override `process_utterance`, or `process` to work on a whole batch."""

    needs: ClassVar[tuple[Signal, ...]] = ()
    """What it does nothing without. It cannot follow a step that `drops` that."""
    drops: ClassVar[tuple[Signal, ...]] = ("the other microphones",)

    def process_utterance(self, samples: Floats, rate: int) -> Floats:
        raise NotImplementedError(f"{self.name} must define process_utterance or process")

    def process(self, audio: Audio, learned: State = None) -> Audio:
        return audio.with_clips([self.process_utterance(samples, audio.rate) for samples in audio])

    def __call__(self, batch: Audio, learned: State = None) -> Audio:
        far_end = batch.far_end
        if "the far-end signal" in self.needs and far_end is not None and len(far_end) != len(batch.mono):
            raise Unsuitable(
                f"{self.name} needs the far-end signal sample for sample, but an earlier step changed the "
                "audio's length. Put it before that step."
            )
        audio = self.process(batch, learned)
        if audio.far_end is None and "the far-end signal" not in self.drops:
            audio = replace(audio, far_end=far_end)
        return replace(audio, sessions=batch.sessions)


class Extractor(FrontEnd):
    """Audio to features. Override `process_utterance`, or `process` to work on a whole batch."""

    def describe(self, rate: int) -> Description:
        """What the features will mean. Raise `Unsuitable` for a rate that cannot work."""
        return Description()

    def process_utterance(self, samples: Floats, rate: int) -> Floats:
        """(frames, dimensions), or one vector."""
        raise NotImplementedError(f"{self.name} must define process_utterance or process")

    def process(self, audio: Audio, learned: State = None) -> Features:
        return Features.of([self.process_utterance(samples, audio.rate) for samples in audio])

    def __call__(self, batch: Audio, learned: State = None) -> Features:
        features = self.process(batch, learned)
        return replace(features, description=self.describe(batch.rate), sessions=batch.sessions)


class FeatureStep(FrontEnd):
    """Features to features. Override `process_utterance`, or `process` to work on a whole batch."""

    def describe(self, before: Description) -> Description:
        """What the features mean afterwards. Raise `Unsuitable` for features that cannot work."""
        return before.opaque()

    def process_utterance(self, frames: Floats) -> Floats:
        raise NotImplementedError(f"{self.name} must define process_utterance or process")

    def process(self, features: Features, learned: State = None) -> Features:
        return features.with_utterances([self.process_utterance(frames) for frames in features])

    def __call__(self, batch: Features, learned: State = None) -> Features:
        features = self.process(batch, learned)
        return replace(features, description=self.describe(batch.description), sessions=batch.sessions)


class FrontEndChain(FrontEnd):
    """A whole front-end. With no extractor, it takes ready-made features."""

    steps: tuple[FrontEnd, ...] = ()

    @property
    def extractor(self) -> Extractor | None:
        return next((step for step in self.steps if isinstance(step, Extractor)), None)

    @property
    def pools_sessions(self) -> bool:
        return any(step.pools_sessions for step in self.steps)

    def describe(self, source: int | Description) -> Description:
        """The meaning of the output, given a sample rate or the description of ready-made features."""
        for first, second in combinations([step for step in self.steps if isinstance(step, AudioStep)], 2):
            if set(first.on) & set(second.on) and (lost := sorted(set(first.drops) & set(second.needs))):
                raise Unsuitable(
                    f"{second.name} would do nothing: it needs {lost[0]}, which {first.name} drops. "
                    "Put it first."
                )
        for step in self.steps:
            if isinstance(step, FeatureStep):
                if not isinstance(source, Description):
                    raise Unsuitable(f"{step.name} works on features: put an extractor before it.")
                source = step.describe(source)
            elif isinstance(source, Description):
                raise Unsuitable(f"{step.name} works on audio, but here it is given features.")
            elif isinstance(step, Extractor):
                source = step.describe(source)
        if not isinstance(source, Description):
            raise Unsuitable("The corpus is audio, so the front-end needs an extractor.")
        return source

    def __call__(self, batch: Audio | Features, learned: Sequence[State] | None = None) -> Any:
        """Apply every step; `learned` has an entry for each."""
        for step, own in zip(self.steps, learned or [None] * len(self.steps), strict=True):
            batch = step(batch, own)
        return batch
