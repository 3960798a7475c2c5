"""A panel is some speakers' models and the test speech tried against them: one matrix of trials."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adaptbench import Ints, Mask
from adaptbench.base import Table, joined_tables
from adaptbench.engine import Excerpt, Schedule


@dataclass(frozen=True, eq=False)
class Layout:
    """Who is on each row and column of a panel."""

    speakers: Ints
    talkers: Ints
    utterances: Ints
    spans: tuple[tuple[int, int], ...]
    """Test speech is in order of session, and these are the first and end columns of each step."""
    dev: bool = False
    listed: Mask | None = None
    """(speakers, utterances): the pairs in the user's trial list. None: every pair."""

    @property
    def all_meet(self) -> bool:
        """It has several speakers, and to the last step each has test speech to try against the others."""
        tested = np.isin(self.speakers, self.talkers[self.columns(-1)])
        return len(tested) > 1 and bool(tested.all())

    def columns(self, step: int) -> slice:
        return slice(*self.spans[step])

    def kept(self, step: int) -> Mask:
        """Which pairs in the step's matrix are trials."""
        shape = (len(self.speakers), len(self.talkers))
        return (np.ones(shape, bool) if self.listed is None else self.listed)[:, self.columns(step)]

    def same_speaker(self, step: int) -> Mask:
        return np.asarray(self.speakers[:, None] == self.talkers[self.columns(step)])


@dataclass(frozen=True, eq=False)
class Panel:
    schedule: Schedule
    tests: Excerpt
    layout: Layout
    text: str | None = None
    """What everyone in it says, if trials are text-dependent."""


def list_trials(layouts: Sequence[Layout]) -> Table:
    """Step by step, then panel by panel, then model by model: the order that scores are given in."""
    pieces = []
    for step in range(len(layouts[0].spans)):
        for layout in layouts:
            rows, columns = np.nonzero(layout.kept(step))
            columns = columns + layout.columns(step).start
            pieces.append(
                {
                    "step": np.full(len(rows), step, np.int16),
                    "dev": np.full(len(rows), layout.dev),
                    "speaker": layout.speakers[rows],
                    "talker": layout.talkers[columns],
                    "utterance": layout.utterances[columns],
                    "target": layout.speakers[rows] == layout.talkers[columns],
                }
            )
    return joined_tables(pieces)
