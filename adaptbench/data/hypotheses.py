"""The words recognised in a batch of utterances, and how they compare with what was said."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from adaptbench.base import Floats, Ints, Mask, offsets_of, owners
from adaptbench.data.speech import Words

_MARKS = {"equal": "C", "replace": "S", "delete": "D", "insert": "I"}


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """Words end to end: utterance `i` has words `offsets[i]:offsets[i + 1]`."""

    needed_as = "a scoring that recognises words"

    words: Words
    offsets: Ints
    spans: Ints
    """(words, 2): each word's first and end frame, among the selected frames of its utterance; or -1."""
    confidences: Floats
    """(words,), from 0 to 1."""

    @classmethod
    def of(
        cls, transcripts: Sequence[Sequence[str]], confidences: Sequence[float] | Floats | None = None
    ) -> Self:
        """From each utterance's words, with no times. `confidences` has one for each word; by default 1."""
        words = tuple(word for each in transcripts for word in each)
        given = np.ones(len(words)) if confidences is None else np.asarray(confidences, np.float64)
        return cls(
            words, offsets_of([len(each) for each in transcripts]), np.full((len(words), 2), -1), given
        )

    @staticmethod
    def join(parts: Sequence["Hypotheses"]) -> "Hypotheses":
        return Hypotheses(
            tuple(word for part in parts for word in part.words),
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            np.concatenate([part.spans for part in parts]),
            np.concatenate([part.confidences for part in parts]),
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

    def right(self, said: Sequence[Words]) -> Mask:
        """(words,): which were said, given each utterance's transcript."""
        return hits("".join(edits(*pair) for pair in zip(said, self.transcripts, strict=True)))

    def rows(self, frame_offsets: Ints) -> Ints:
        """`spans` as rows of the whole batch."""
        return np.asarray(self.spans + frame_offsets[owners(self.offsets), None])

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
    """For each word recognised, whether these `edits` have it right."""
    return np.array([mark == "C" for mark in marks if mark != "D"], bool)


def edits(said: Sequence[str], recognised: Sequence[str]) -> str:
    """A letter for each step of the alignment with the fewest errors, and among those the most hits.

    `C` is a correct word, `S` a substitution, `D` a deletion and `I` an insertion.
    """
    if tuple(said) == tuple(recognised):
        return "C" * len(said)
    from rapidfuzz.distance import Levenshtein

    # An error outweighs all the substitutions together, and fewer substitutions mean more hits.
    error = len(said) + 1
    marks = "".join(
        _MARKS[kind] * max(end - start, other_end - other_start)
        for kind, start, end, other_start, other_end in Levenshtein.opcodes(said, recognised).as_list()
    )
    cost = error * (len(marks) - marks.count("C")) + marks.count("S")
    if cost == Levenshtein.distance(said, recognised, weights=(error, error, error + 1)):
        return marks
    return _cheapest(said, recognised, error)


def _cheapest(said: Sequence[str], recognised: Sequence[str], error: int) -> str:
    """For the few alignments where the library's first answer has fewer hits than it could."""
    # Costs are less one error for each word used, so that an insertion or a deletion adds nothing.
    gains = np.where(np.array(list(said))[:, None] == np.array(list(recognised)), -2 * error, 1 - error)
    costs = np.zeros((len(said) + 1, len(recognised) + 1), np.int64)
    for above, row, gain in zip(costs, costs[1:], gains, strict=False):
        np.minimum.accumulate(np.minimum(above[1:], above[:-1] + gain), out=row[1:])
    marks, i, j = [], len(said), len(recognised)
    while i and j:
        if costs[i, j] == costs[i - 1, j - 1] + gains[i - 1, j - 1]:
            mark = "C" if said[i - 1] == recognised[j - 1] else "S"
        else:
            mark = "D" if costs[i, j] == costs[i - 1, j] else "I"
        marks.append(mark)
        i, j = i - (mark != "I"), j - (mark != "D")
    return "D" * i + "I" * j + "".join(reversed(marks))
