"""Impostors among the speech that a login learns from."""

from typing import Literal

import numpy as np
from pydantic import Field

from adaptbench import Floats, Ints, Mask
from adaptbench_plugins.tasks.verification.intrusion import Intrusion


class Poison(Intrusion):
    """Mixes other speakers into each update, until they make up `share` of its utterances.

    They come from all the other speakers of the panel (`strangers`), or from one who persists: drawn at
    random (`attacker`), or the one whose enrolment sounds most like the victim's (`nearest`). They speak
    from their own session of the same step, so never from the test speech, and repeat themselves if it is
    too short. Enrolment is never poisoned, and the owner's speech is the same at every share.

    It needs `protocol.threshold`. The attacker uses their own voice and never sees a score: one who
    imitates, replays or creeps up on the gate is stronger.
    """

    share: float = Field(0.1, ge=0, le=0.9, description="The impostors' share of the utterances.")
    by: Literal["strangers", "attacker", "nearest"] = Field("nearest", description="Who the impostors are.")

    def intruders(self, likeness: Floats, rng: np.random.Generator) -> Mask:
        if self.by == "strangers":
            return np.ones(len(likeness), bool)
        chosen = likeness.argmax() if self.by == "nearest" else rng.integers(len(likeness))
        return np.asarray(np.arange(len(likeness)) == chosen)

    def amounts(self, own: Ints, rng: np.random.Generator) -> Ints:
        # Fractions carry over from a random start, so the share holds even for sessions of one utterance.
        due = np.cumsum(own) * self.share / (1 - self.share) + rng.random()
        return np.diff(np.floor(due), prepend=0).astype(np.int64)
