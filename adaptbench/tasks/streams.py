"""What a speaker's updates are fed when impostors get a turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from adaptbench.base import Floats, Ints, Stored, owners
from adaptbench.tasks.hearing import Heard


@dataclass(frozen=True, eq=False)
class Stream(Stored):
    """One step's utterances, dealt anew to the speakers. Only the task ever sees it."""

    utterances: Ints
    """Positions in the step's excerpt."""
    bounds: Ints
    """Speaker `i` is given `utterances[bounds[i]:bounds[i + 1]]`."""
    talkers: Ints
    """Who really spoke each."""

    def applied_to(self, heard: Heard) -> Heard:
        places = heard.excerpt.places[self.utterances]
        return replace(heard, excerpt=replace(heard.excerpt, places=places, bounds=self.bounds, labels=None))

    def of_impostors(self, values: Floats) -> Floats:
        """For each speaker, the sum of `values` over the utterances that are someone else's."""
        speakers = owners(self.bounds)
        sums = np.bincount(speakers, values * (speakers != self.talkers), len(self.bounds) - 1)
        return sums.astype(np.float64)


def absorbed(streams: Sequence[Stream], admitted: Sequence[Floats]) -> Floats:
    """(steps from 1 on, speakers): of the impostor speech offered so far, the share that was let in."""
    taken = np.cumsum([each.of_impostors(own) for each, own in zip(streams, admitted, strict=True)], axis=0)
    offered = np.cumsum([each.of_impostors(np.ones(len(each.talkers))) for each in streams], axis=0)
    with np.errstate(invalid="ignore"):
        return np.asarray(taken / offered)
