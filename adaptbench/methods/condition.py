"""Conditions: what happens to speech before it reaches a system."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from adaptbench.base import Unsuitable, seeded
from adaptbench.data import Audio, Features, Words
from adaptbench.methods.background import Background
from adaptbench.methods.method import Method, Role, Setting


@dataclass(frozen=True)
class Draws:
    """Randomness that belongs to an utterance or a session, so every system gets the same noise.

    It does not depend on a condition's parameters: a sweep over SNR scales one stretch of noise.
    """

    utterances: Sequence[str]
    """An ID for each utterance of the batch."""
    sessions: Sequence[str]
    """An ID for each utterance's session."""
    stream: str = "1"
    background: Background | None = None
    """Speakers who are never tested; given to a condition whose `uses_background` is true."""

    speakers: Sequence[str] = ()
    """An ID for each utterance's speaker."""
    positions: Sequence[int] = ()
    """How many sessions of that speaker came before each utterance's."""

    @classmethod
    def numbered(
        cls, count: int, seed: int = 1, background: Background | None = None, position: int = 0
    ) -> Self:
        """For `count` utterances of one session, outside a run."""
        same = ["1"] * count
        return cls(list(map(str, range(count))), same, str(seed), background, same, [position] * count)

    def rng(self, utterance: int) -> np.random.Generator:
        """A new generator for the batch's `utterance`th utterance."""
        return seeded(self.stream, "utterance", self.utterances[utterance])

    def session_rng(self, utterance: int) -> np.random.Generator:
        """A new generator that is the same for every utterance of that one's session."""
        return seeded(self.stream, "session", self.sessions[utterance])

    def speaker_rng(self, utterance: int) -> np.random.Generator:
        """A new generator that is the same for every utterance of that one's speaker."""
        return seeded(self.stream, "speaker", self.speakers[utterance])

    def take(self, utterances: Sequence[int]) -> Self:
        """For some of the batch's utterances."""
        columns = {name: vars(self)[name] for name in ("utterances", "sessions", "speakers", "positions")}
        taken: dict[str, Any] = {name: own and [own[n] for n in utterances] for name, own in columns.items()}
        return replace(self, **taken)

    def branch(self, name: str) -> Self:
        """Independent draws, for a nested condition."""
        return replace(self, stream=f"{self.stream}/{name}")


@dataclass(frozen=True)
class Labelled:
    """A recording in a session, and what the update is told that it says."""

    recording: str
    """The utterance's ID."""
    words: Words | None


class Condition(Method):
    """Override any of the `corrupt_…` hooks. For `draws.background`, set `uses_background`."""

    kind: ClassVar[str] = "condition"
    comes_before: ClassVar[tuple[str, ...]] = ()
    """The names of conditions that it cannot follow in a chain."""

    on: tuple[Role, ...] = Field(("adapt", "test"), min_length=1, description="The speech it applies to.")

    @classmethod
    def chain(cls, steps: Sequence["Condition"]) -> "ConditionChain":
        return ConditionChain(steps=tuple(steps))

    @property
    def alters_audio(self) -> bool:
        return self.overrides(Condition, "corrupt_audio")

    @property
    def alters_features(self) -> bool:
        return self.overrides(Condition, "corrupt_features")

    @property
    def alters_sessions(self) -> bool:
        return self.overrides(Condition, "corrupt_sessions")

    def corrupt_sessions(
        self, sessions: Sequence[Sequence[Labelled]], seed: str
    ) -> Sequence[Sequence[Labelled]]:
        """What each speaker adapts on at one step: any of these recordings, with any words.

        It runs while planning, on all the targets or all the dev speakers. They come in the same order and
        with the same `seed` at every step, so draw from `seeded(seed, ...)`.
        """
        return sessions

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        return audio

    def corrupt_features(self, features: Features, draws: Draws) -> Features:
        """Runs after the whole front-end."""
        return features


class ConditionChain(Condition):
    """Conditions one after another. With none, speech stays clean."""

    steps: tuple[Condition, ...] = ()

    @property
    def uses_background(self) -> bool:
        return any(step.uses_background for step in self.steps)

    @property
    def alters_audio(self) -> bool:
        return any(step.alters_audio for step in self.steps)

    @property
    def alters_features(self) -> bool:
        return any(step.alters_features for step in self.steps)

    def check(self, setting: Setting) -> None:
        for earlier, later in combinations(self.steps, 2):
            for one, other in product(earlier.walk(), later.walk()) if {*earlier.on} & {*later.on} else ():
                if isinstance(other, Condition) and one.name in other.comes_before:
                    raise Unsuitable(f"{other.name} cannot come after {one.name} in a chain.")

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        for step, own in self._with_draws(draws):
            audio = step.corrupt_audio(audio, own)
        return audio

    def corrupt_features(self, features: Features, draws: Draws) -> Features:
        for step, own in self._with_draws(draws):
            features = step.corrupt_features(features, own)
        return features

    def _with_draws(self, draws: Draws) -> list[tuple[Condition, Draws]]:
        # By name, not position: noise is the same stretch with or without reverberation before it.
        names = [step.name for step in self.steps]
        return [
            (step, draws.branch(f"{step.name}{names[:number].count(step.name)}"))
            for number, step in enumerate(self.steps)
        ]
