"""A system of the identification task, on new audio."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from adaptbench import InputError, Speaker
from adaptbench.engine import Enrolled, Sounds, is_one
from adaptbench_plugins.tasks.identification.routing import shares
from adaptbench_plugins.tasks.verification.verifier import Verifier


class Identifier(Verifier):
    """Enrols a household's members, says which of them spoke, and follows them without being told."""

    def identify(self, members: Sequence[Enrolled], sounds: Sounds) -> Any:
        """The name of the member who spoke; a list of names for several clips.

        It is None for a clip without speech, and for a guest: one whose best score is under `threshold`.
        """
        self._speakers(members)
        if self.threshold is not None and len(members) > (
            size := self.trained.parts.get("household") or np.inf
        ):
            raise InputError(
                f"The threshold holds for households of up to {size}, and this one has {len(members)}. "
                "Run the suite with a larger protocol.household."
            )
        tests = self.features(sounds, "test")
        scores = np.array([self._normalised(member, tests) for member in members])
        known = np.isfinite(scores[0]) if self.threshold is None else scores.max(axis=0) >= self.threshold
        names = [
            members[best].name if sure else None for best, sure in zip(scores.argmax(0), known, strict=True)
        ]
        return names[0] if is_one(sounds) else names

    def update_household(self, members: Sequence[Enrolled], sounds: Sounds) -> list[Enrolled]:
        """The members after a session in which nobody says who spoke. `update` is for one who is known."""
        speakers = self._speakers(members)
        if self.adapter.adaptation.supervised:
            raise InputError(f"{self.name} was measured only on speech whose speaker is known: call update.")
        session = self.features(sounds, "adapt")
        dealt = shares(self._scores(speakers, session), np.arange(len(session)))
        return [
            self.advanced(member, session.take(own), member.step + 1) if len(own) else member
            for member, own in zip(members, dealt, strict=True)
        ]

    def _speakers(self, members: Sequence[Enrolled]) -> list[Speaker]:
        speakers = list(map(self.speaker_of, members))
        if not members or len({member.name for member in members}) < len(members):
            raise InputError("A household needs members, each with a name of their own: give enrol a name.")
        return speakers
