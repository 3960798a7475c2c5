"""Conditions that vary."""

from dataclasses import replace
from typing import Literal, TypeVar

import numpy as np
from pydantic import Field

from adaptbench import Audio, Condition, Draws, Features, Ints, Unsuitable

Batch = TypeVar("Batch", Audio, Features)


class OneOf(Condition):
    """Draws one of several conditions for each utterance or session, all equally likely.

    A choice may be a chain, and `[]` is clean. Per utterance, what a choice would keep for a whole
    session, such as its room, is drawn anew too. Only this condition's own `on` counts.
    """

    choices: tuple[Condition, ...] = Field(min_length=1, description="The conditions to draw from.")
    per: Literal["utterance", "session"] = Field("utterance", description="What shares one draw.")

    @property
    def uses_background(self) -> bool:
        return any(choice.uses_background for choice in self.choices)

    @property
    def alters_audio(self) -> bool:
        return any(choice.alters_audio for choice in self.choices)

    @property
    def alters_features(self) -> bool:
        return any(choice.alters_features for choice in self.choices)

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        groups = self._groups(draws)
        parts = [choice.corrupt_audio(audio.take(rows), own) for choice, rows, own in groups]
        if len({len(part.samples) for part in parts}) > 1:
            raise Unsuitable("The choices of one-of must all have the same number of microphones.")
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
        """Each choice that was drawn, the utterances that drew it, and their draws."""
        if self.per == "utterance":
            draws = replace(draws, sessions=draws.utterances)
        drawn = [
            draws.session_rng(number).integers(len(self.choices)) for number in range(len(draws.sessions))
        ]
        groups = []
        for number, choice in enumerate(self.choices):
            rows = np.flatnonzero(np.equal(drawn, number))
            own = replace(
                draws.branch("choice"),
                utterances=[draws.utterances[row] for row in rows.tolist()],
                sessions=[draws.sessions[row] for row in rows.tolist()],
            )
            groups.append((choice, rows, own))
        return [group for group in groups if len(group[1])]


def _reassembled(whole: Batch, parts: list[Batch], groups: list[tuple[Condition, Ints, Draws]]) -> Batch:
    if not parts:
        return whole
    order = np.argsort(np.concatenate([rows for _, rows, _ in groups]))
    return replace(whole.join(parts).take(order), sessions=whole.sessions)
