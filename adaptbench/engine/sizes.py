"""How much of the cache a shard's audio and features will take, as far as planning can tell."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from adaptbench.base import Seconds
from adaptbench.data import Description
from adaptbench.methods import Extractor, FeatureStep, FrontEnd

# For an extractor whose description does not tell.
_USUAL_STATICS = 20
_VALUE_BYTES = 4
# Each frame has a mark of speech and an energy.
_MARK_BYTES = 5


@dataclass(frozen=True)
class Size:
    seconds: Seconds
    meaning: int | Description
    """The rate of audio, or the description of features."""
    statics: int

    @classmethod
    def of(cls, seconds: Seconds, meaning: int | Description, dimension: int | None = None) -> Self:
        if isinstance(meaning, int) or meaning.waveform:
            return cls(seconds, meaning, 1)
        return cls(
            seconds, meaning, dimension or (_USUAL_STATICS if meaning.dct is None else len(meaning.dct))
        )

    def after(self, steps: Iterable[FrontEnd]) -> Self:
        size = self
        for step in steps:
            if isinstance(step, Extractor) and isinstance(size.meaning, int):
                size = self.of(self.seconds, step.describe(size.meaning))
            elif isinstance(step, FeatureStep) and isinstance(before := size.meaning, Description):
                meaning = step.describe(before)
                # A step that mixes the columns seldom makes them fewer, though it forgets their deltas.
                statics = size.statics if meaning.delta_orders else size.statics * (1 + before.delta_orders)
                size = replace(size, meaning=meaning, statics=statics)
        return size

    @property
    def bytes(self) -> float:
        if isinstance(self.meaning, int):
            return self.seconds * self.meaning * _VALUE_BYTES
        # For an embedding, a clip is taken to last a second.
        frames = self.seconds * (1 if self.meaning.embedding else self.meaning.frame_rate)
        return frames * (self.statics * (1 + self.meaning.delta_orders) * _VALUE_BYTES + _MARK_BYTES)
