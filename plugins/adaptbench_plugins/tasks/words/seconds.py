"""What each step of the words task adapts on: a session, or so many seconds of speech."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from adaptbench import InputError, Seconds, seeded
from adaptbench.base import listing
from adaptbench.data import Clip
from adaptbench.engine import Session, Timeline


@dataclass(frozen=True)
class TimelineInSeconds(Timeline):
    seconds: tuple[Seconds, ...]

    @classmethod
    def cutting(cls, whole: Timeline, seconds: tuple[Seconds, ...]) -> Self:
        if not whole.adapted:
            raise InputError("protocol.seconds needs a session to adapt on. Lower protocol.test.")
        return cls(whole.sessions, 0, whole.first_tests[:1] * (1 + len(seconds)), seconds)

    @property
    def adapted(self) -> range:
        return range(self.first_tests[0])

    def __str__(self) -> str:
        amounts = listing((f"{each:g}" for each in self.seconds), most=20)
        return super().__str__().replace("adapt on", f"adapt on {amounts} s of")


def portions(sessions: Sequence[Session], timeline: Timeline) -> Sequence[Sequence[Clip]]:
    """What one speaker adapts on at each step from 1 on.

    Seconds are met with whole utterances, as nearly as can be. Sessions keep their order, but each is
    shuffled, or every speaker would start with the same words.
    """
    if not isinstance(timeline, TimelineInSeconds):
        return [sessions[number] for number in timeline.adapted]
    clips = [
        clip
        for number in timeline.adapted
        for clip in sorted(sessions[number], key=lambda clip: seeded("portion", clip.utterance.id).random())
    ]
    lengths = np.array([clip.seconds for clip in clips])
    ends = np.searchsorted(np.cumsum(lengths) - lengths / 2, timeline.seconds)
    return [clips[start:end] for start, end in pairwise([0, *ends])]
