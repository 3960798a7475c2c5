"""The words on the best paths of a search."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Self

import numpy as np

from adaptbench.base import Ints, Mask, Unsuitable, offsets_of
from adaptbench.data import Hypotheses
from adaptbench.toolkit.hmm.network import Network
from adaptbench.toolkit.hmm.viterbi import Paths


@dataclass(frozen=True, eq=False)
class HmmHypotheses(Hypotheses):
    """Hypotheses with the search that found them, for the confidence measures that read it."""

    states: Ints | None = None
    """(frames,), the HMM state on the best path, if the recogniser has one; -1 where it found none."""
    network: Network | None = None
    """What the recogniser searched, if it searched one network."""

    @property
    def path(self) -> Ints:
        """`states`, for a method that cannot do without."""
        if self.states is None:
            raise Unsuitable("This method needs a recogniser that gives its path through the HMM states.")
        return self.states

    @property
    def searched(self) -> Network:
        """`network`, for a method that cannot do without."""
        if self.network is None:
            raise Unsuitable("This method needs a recogniser that gives the network that it searched.")
        return self.network

    @classmethod
    def along(cls, paths: Paths, network: Network, fillers: Container[str]) -> Self:
        """The words on the best paths, all with a confidence of 1."""
        utterance, chain, first, end = paths.segments()
        is_word = np.array([name not in fillers for name in network.names])[chain]
        spans = (np.stack([first, end], axis=1) - paths.offsets[utterance, None])[is_word]
        offsets = offsets_of(np.bincount(utterance[is_word], minlength=len(paths.scores)))
        words = tuple(network.names[number] for number in chain[is_word])
        return cls(words, offsets, spans, np.ones(len(words)), paths.states, network)

    def leaving(self, frame_offsets: Ints) -> Mask:
        """(frames,): where the path spends its last frame in a state."""
        leaves = np.diff(self.path, append=-1) != 0
        borders = self.rows(frame_offsets).ravel()
        leaves[borders[borders > 0] - 1] = True
        return np.asarray(leaves)
