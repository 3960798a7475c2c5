"""The words heard in a batch of utterances, and how they compare with what was said."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from adaptbench.base import Floats, Ints, Mask, Unsuitable, offsets_of, owners
from adaptbench.models.hmm.network import Network
from adaptbench.models.hmm.viterbi import Paths
from adaptbench.signal import Words


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """Words end to end: utterance `i` has words `offsets[i]:offsets[i + 1]`."""

    words: Words
    offsets: Ints
    spans: Ints
    """(words, 2): each word's first and end frame, among the selected frames of its utterance."""
    confidences: Floats
    """(words,), from 0 to 1."""
    states: Ints | None = None
    """(frames,), the HMM state on the best path, if the recogniser has one; -1 where it found none."""
    network: Network | None = None
    """What the recogniser searched, if it searched one network."""

    @classmethod
    def along(cls, paths: Paths, network: Network, fillers: Container[str]) -> Self:
        """The words on the best paths, all with a confidence of 1."""
        utterance, chain, first, end = paths.segments()
        is_word = np.array([name not in fillers for name in network.names])[chain]
        spans = (np.stack([first, end], axis=1) - paths.offsets[utterance, None])[is_word]
        offsets = offsets_of(np.bincount(utterance[is_word], minlength=len(paths.scores)))
        words = tuple(network.names[number] for number in chain[is_word])
        return cls(words, offsets, spans, np.ones(len(words)), paths.states, network)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        states = [part.states for part in parts if part.states is not None]
        return cls(
            tuple(word for part in parts for word in part.words),
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            np.concatenate([part.spans for part in parts]),
            np.concatenate([part.confidences for part in parts]),
            np.concatenate(states) if len(states) == len(parts) else None,
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def transcripts(self) -> tuple[Words, ...]:
        return tuple(self.words[start:end] for start, end in pairwise(self.offsets))

    @property
    def lengths(self) -> Ints:
        """(words,), in frames."""
        return np.asarray(self.spans[:, 1] - self.spans[:, 0])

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

    def right(self, said: Sequence[Words]) -> Mask:
        """(words,): which were said, given each utterance's transcript."""
        return hits("".join(edits(*pair) for pair in zip(said, self.transcripts, strict=True)))

    def rows(self, frame_offsets: Ints) -> Ints:
        """`spans` as rows of the whole batch."""
        return np.asarray(self.spans + frame_offsets[owners(self.offsets), None])

    def leaving(self, frame_offsets: Ints) -> Mask:
        """(frames,): where the path spends its last frame in a state."""
        leaves = np.diff(self.path, append=-1) != 0
        borders = self.rows(frame_offsets).ravel()
        leaves[borders[borders > 0] - 1] = True
        return np.asarray(leaves)

    def means(self, values: Floats | Mask, frame_offsets: Ints) -> Floats:
        """(words,): the mean over each word of a value for each frame."""
        first, end = self.rows(frame_offsets).T
        sums = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
        return np.asarray((sums[end] - sums[first]) / (end - first))

    def only(self, kept: Mask) -> Self:
        """The same utterances with only the `kept` words."""
        numbers = np.flatnonzero(kept)
        words, offsets = tuple(self.words[each] for each in numbers), np.searchsorted(numbers, self.offsets)
        return replace(
            self,
            words=words,
            offsets=offsets,
            spans=self.spans[numbers],
            confidences=self.confidences[numbers],
        )


def hits(marks: str) -> Mask:
    """For each word heard, whether these `edits` have it right."""
    return np.array([mark == "C" for mark in marks if mark != "D"], bool)


def edits(said: Sequence[str], heard: Sequence[str]) -> str:
    """A letter for each step of the alignment with the fewest errors, and among those the most hits.

    `C` is a correct word, `S` a substitution, `D` a deletion and `I` an insertion.
    """
    if tuple(said) == tuple(heard):
        return "C" * len(said)
    row = [(count, 0, "I" * count) for count in range(len(heard) + 1)]
    for word in said:
        above, row = row, [(row[0][0] + 1, 0, row[0][2] + "D")]
        for other, diagonal, up in zip(heard, above, above[1:], strict=False):
            wrong, left = word != other, row[-1]
            row.append(
                min(
                    (diagonal[0] + wrong, diagonal[1] + wrong, diagonal[2] + "CS"[wrong]),
                    (up[0] + 1, up[1], up[2] + "D"),
                    (left[0] + 1, left[1], left[2] + "I"),
                )
            )
    return row[-1][2]
