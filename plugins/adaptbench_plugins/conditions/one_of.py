"""Conditions that vary."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, TypeVar

import numpy as np
from pydantic import Field

from adaptbench import Audio, Condition, Draws, Features, Ints, Setting, Unsuitable
from adaptbench.base import listing
from adaptbench.methods import Role
from adaptbench_plugins.conditions.array import Array

Batch = TypeVar("Batch", Audio, Features)

SPEAKERS_OWN: tuple[Role, ...] = ("enrol", "adapt", "test")


class _Choosing(Condition):
    """Gives each utterance one of several conditions."""

    @property
    @abstractmethod
    def _choices(self) -> tuple[Condition, ...]: ...

    @abstractmethod
    def _chosen(self, draws: Draws) -> tuple[Sequence[int], Draws]:
        """Each utterance's choice, and the draws to hand on."""

    @property
    def uses_background(self) -> bool:
        return any(choice.uses_background for choice in self._choices)

    @property
    def alters_audio(self) -> bool:
        return any(choice.alters_audio for choice in self._choices)

    @property
    def alters_features(self) -> bool:
        return any(choice.alters_features for choice in self._choices)

    def check(self, setting: Setting) -> None:
        self._require_alike(map(_microphones, self._choices))

    def _require_alike(self, microphones: Iterable[int]) -> None:
        if len(counts := sorted(set(microphones))) > 1:
            raise Unsuitable(
                f"The choices of {self.name} must all have the same number of microphones, "
                f"but have {listing(counts)}."
            )

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        groups = self._groups(draws)
        parts = [choice.corrupt_audio(audio.take(rows), own) for choice, rows, own in groups]
        self._require_alike(len(part.samples) for part in parts)  # `check` knows only `array`
        if any(part.far_end is not None for part in parts):
            parts = [
                replace(part, far_end=np.zeros_like(part.mono)) if part.far_end is None else part
                for part in parts
            ]
        return _reassembled(audio, parts, groups)

    def corrupt_features(self, features: Features, draws: Draws) -> Features:
        groups = self._groups(draws)
        parts = [choice.corrupt_features(features.take(rows), own) for choice, rows, own in groups]
        return _reassembled(features, parts, groups)

    def _groups(self, draws: Draws) -> list[tuple[Condition, Ints, Draws]]:
        """Each choice that was made, its utterances, and their draws."""
        chosen, draws = self._chosen(draws)
        groups = [(choice, np.flatnonzero(np.equal(chosen, n))) for n, choice in enumerate(self._choices)]
        return [
            (choice, rows, draws.branch("choice").take(rows.tolist())) for choice, rows in groups if len(rows)
        ]


class OneOf(_Choosing):
    """Draws one of several conditions for each utterance or session, all equally likely.

    A choice may be a chain, and `[]` is clean. Per utterance, what a choice would keep for a whole
    session, such as its room, is drawn anew too. Only this condition's own `on` counts.
    """

    choices: tuple[Condition, ...] = Field(min_length=1, description="The conditions to draw from.")
    per: Literal["utterance", "session"] = Field("utterance", description="What shares one draw.")

    @property
    def _choices(self) -> tuple[Condition, ...]:
        return self.choices

    def _chosen(self, draws: Draws) -> tuple[Sequence[int], Draws]:
        if self.per == "utterance":
            draws = replace(draws, sessions=draws.utterances)
        return [
            int(draws.session_rng(n).integers(len(self.choices))) for n in range(len(draws.sessions))
        ], draws


class Schedule(_Choosing):
    """A condition for each session in turn, as when everyone gets a new phone part-way.

    The last entry holds from then on. An entry may be a chain, and `[]` is clean. Sessions are counted
    from each speaker's first, so use it with `protocol.test = "next"` to test in the condition of the day.
    Only this condition's own `on` counts.
    """

    on: tuple[Role, ...] = Field(SPEAKERS_OWN, min_length=1, description="The speech it applies to.")
    sessions: tuple[Condition, ...] = Field(min_length=1, description="For sessions 1, 2 and so on.")

    @property
    def _choices(self) -> tuple[Condition, ...]:
        return self.sessions

    def _chosen(self, draws: Draws) -> tuple[Sequence[int], Draws]:
        return [min(position, len(self.sessions) - 1) for position in draws.positions], draws


def _microphones(choice: Condition) -> int:
    return [1, *(each.microphones for each in choice.walk() if isinstance(each, Array))][-1]


def _reassembled(whole: Batch, parts: list[Batch], groups: list[tuple[Condition, Ints, Draws]]) -> Batch:
    if not parts:
        return whole
    order = np.argsort(np.concatenate([rows for _, rows, _ in groups]))
    return replace(whole.join(parts).take(order), sessions=whole.sessions)
