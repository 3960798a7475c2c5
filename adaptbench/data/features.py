"""A batch of feature frames in one array, and what its columns mean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np

from adaptbench.base import Floats, Ints, Mask, Stored, offsets_of, read_only, rows_of


@dataclass(frozen=True, eq=False)
class Description(Stored):
    """What a front-end's output means. Methods accept or refuse features by this, never by name."""

    frame_rate: float = 100.0
    """Frames a second."""
    embedding: bool = False
    """One frame stands for a whole utterance."""
    level_column: int | None = None
    """The static column that follows the gain (c0 or log energy), if there is one."""
    dct: Floats | None = None
    """(statics, bands), while the statics are exactly `dct @ log(band powers)`. CMN ends that."""
    delta_orders: int = 0
    """Columns are the statics, then this many blocks of time derivatives of the same width."""
    delta_window: int = 2
    """Each block is `deltas` of the one before, over this many frames on each side."""

    waveform: bool = False
    """Each frame is one sample of the audio, and `frame_rate` is its sample rate."""

    def opaque(self) -> Self:
        """The description after a step that mixes or redefines the columns."""
        return replace(self, level_column=None, dct=None, delta_orders=0)


@dataclass(frozen=True, eq=False)
class Features(Stored):
    """Every frame of some utterances, end to end. Iterating gives each utterance's frames."""

    frames: Floats
    """Float32, (frames, dimensions)."""
    offsets: Ints
    speech: Mask
    """Frames marked as speech. Until a voice detector has run, all but digital silence."""
    energy_db: Floats
    """Each frame's power in the audio that the extractor was given; -inf for digital silence."""
    description: Description = field(default_factory=Description)
    sessions: Ints | None = None
    """As `Audio.sessions`. Only front-ends see it."""

    def __post_init__(self) -> None:
        for name in ("frames", "speech", "energy_db"):
            object.__setattr__(self, name, read_only(getattr(self, name)))

    @classmethod
    def of(cls, utterances: Sequence[Floats], description: Description | None = None) -> Self:
        """A batch of (frames, dimensions) arrays, all of it speech. A vector is one frame."""
        shaped = [np.atleast_2d(utterance) for utterance in utterances]
        frames = np.concatenate(shaped, dtype=np.float32)
        offsets = offsets_of([len(utterance) for utterance in shaped])
        level = np.zeros(len(frames), np.float32)
        return cls(frames, offsets, np.ones(len(frames), bool), level, description or Description())

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        if len(batches) == 1:
            return batches[0]
        return cls(
            np.concatenate([batch.frames for batch in batches]),
            offsets_of(np.concatenate([batch.lengths for batch in batches])),
            np.concatenate([batch.speech for batch in batches]),
            np.concatenate([batch.energy_db for batch in batches]),
            batches[0].description,
        )

    @property
    def dimension(self) -> int:
        return int(self.frames.shape[1])

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def audible(self) -> Mask:
        """Frames that are not digital silence: speech, pauses and noise."""
        return self.energy_db > -np.inf

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Floats]:
        return (self.frames[start:end] for start, end in pairwise(self.offsets))

    def with_frames(self, frames: Floats) -> Self:
        """The same frames with new values, and perhaps a new dimension."""
        return replace(self, frames=np.ascontiguousarray(frames, np.float32))

    def with_utterances(self, utterances: Sequence[Floats]) -> Self:
        """New frames for each utterance. The marks survive only if no length changed."""
        new = self.of(utterances, self.description)
        if np.array_equal(new.offsets, self.offsets):
            return self.with_frames(new.frames)
        return replace(new, sessions=self.sessions)

    def take(self, utterances: Sequence[int] | Ints) -> Self:
        sessions = None if self.sessions is None else self.sessions[np.asarray(utterances, np.int64)]
        return replace(self._rows(*rows_of(self.offsets, utterances)), sessions=sessions)

    def only(self, kept: Mask) -> Self:
        """The same utterances with only the `kept` frames; some may be left empty."""
        rows = np.flatnonzero(kept)
        return self if len(rows) == len(kept) else self._rows(rows, np.searchsorted(rows, self.offsets))

    def _rows(self, rows: Ints, offsets: Ints) -> Self:
        frames = self.frames.take(rows, axis=0)
        return replace(
            self, frames=frames, offsets=offsets, speech=self.speech[rows], energy_db=self.energy_db[rows]
        )
