"""A batch of recordings in one array."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from adaptbench.base import Floats, Ints, Stored, offsets_of, read_only


@dataclass(frozen=True, eq=False)
class Audio(Stored):
    """Utterances end to end. Full scale is ±1. Iterating gives each utterance's first channel."""

    samples: Floats
    """Float32, (channels, samples)."""
    offsets: Ints
    rate: int
    far_end: Floats | None = None
    """What a loudspeaker played meanwhile, sample for sample: an echo canceller's reference."""
    sessions: Ints | None = None
    """Equal for utterances that a front-end may pool. None: each stands alone, as test speech does."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "samples", read_only(self.samples))

    @classmethod
    def of(cls, clips: Sequence[Floats], rate: int) -> Self:
        """A batch of clips, each (samples,) or (channels, samples)."""
        shaped = [np.atleast_2d(clip) for clip in clips]
        samples = np.concatenate(shaped, axis=1, dtype=np.float32)
        return cls(samples, offsets_of([clip.shape[1] for clip in shaped]), rate)

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        far_ends = [batch.far_end for batch in batches if batch.far_end is not None]
        return cls(
            np.concatenate([batch.samples for batch in batches], axis=1),
            offsets_of(np.concatenate([batch.lengths for batch in batches])),
            batches[0].rate,
            np.concatenate(far_ends) if far_ends else None,
        )

    @property
    def mono(self) -> Floats:
        """The first channel: what a single-microphone method uses."""
        return np.asarray(self.samples[0])

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Floats]:
        return (self.samples[0, start:end] for start, end in pairwise(self.offsets))

    def channels(self, utterance: int) -> Floats:
        """One utterance as (channels, samples)."""
        return self.samples[:, self.offsets[utterance] : self.offsets[utterance + 1]]

    def with_samples(self, samples: Floats) -> Self:
        """The same utterances with new samples, (samples,) or (channels, samples)."""
        return replace(self, samples=np.atleast_2d(samples).astype(np.float32, copy=False))

    def with_clips(self, clips: Sequence[Floats]) -> Self:
        """The same utterances as new clips, whose lengths may differ from the old ones."""
        new = self.of(clips, self.rate)
        return replace(self, samples=new.samples, offsets=new.offsets)

    def take(self, utterances: Sequence[int] | Ints) -> Self:
        chosen = np.asarray(utterances, np.int64)
        spans = [slice(*self.offsets[number : number + 2]) for number in chosen.tolist()]

        def gathered(values: Floats) -> Floats:
            return np.concatenate([values[..., :0], *(values[..., span] for span in spans)], axis=-1)

        return replace(
            self,
            samples=gathered(self.samples),
            offsets=offsets_of(self.lengths[chosen]),
            far_end=None if self.far_end is None else gathered(self.far_end),
            sessions=None if self.sessions is None else self.sessions[chosen],
        )
