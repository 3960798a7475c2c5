"""The words recognised in a batch of utterances, and how they compare with what was said."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from adaptbench.base import Floats, Ints, Mask, offsets_of, owners
from adaptbench.data.speech import Words

_NOISE_LABEL = re.compile(r"\[.+\]|<.+>|\+\+.+\+\+")


def is_word(label: str) -> bool:
    """Transcripts may also mark sounds that are not words, as `[cough]`, `<unk>` or `++BREATH++`."""
    return not _NOISE_LABEL.fullmatch(label)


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
    row = [(count, 0, "I" * count) for count in range(len(recognised) + 1)]
    for word in said:
        above, row = row, [(row[0][0] + 1, 0, row[0][2] + "D")]
        for other, diagonal, up in zip(recognised, above, above[1:], strict=False):
            wrong, left = word != other, row[-1]
            row.append(
                min(
                    (diagonal[0] + wrong, diagonal[1] + wrong, diagonal[2] + "CS"[wrong]),
                    (up[0] + 1, up[1], up[2] + "D"),
                    (left[0] + 1, left[1], left[2] + "I"),
                )
            )
    return row[-1][2]
