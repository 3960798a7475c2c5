"""Features with the labels and weights that a method is allowed to see."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from adaptbench.base import Floats, Ints, Mask, Unsuitable, rows_of
from adaptbench.data.features import Features

Words: TypeAlias = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Speech:
    """A session, or a batch of test utterances. It carries no file name and no speaker's name."""

    features: Features
    labels: tuple[Words, ...] | None = None
    """The words of each utterance, where the task lets the method know them."""
    weights: Floats | None = None
    """How much each frame counts in statistics. None: 1."""
    extract: Callable[[Mapping[str, Any]], Features] | None = None
    """Supplied by the task for `re_extracted`."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        labelled = all(part.labels is not None for part in parts)
        weighted = any(part.weights is not None for part in parts)
        return cls(
            Features.join([part.features for part in parts]),
            tuple(words for part in parts for words in part.labels or ()) if labelled else None,
            np.concatenate([part.frame_weights for part in parts]) if weighted else None,
            lambda changes: Features.join([part.re_extracted(**changes).features for part in parts]),
        )

    @property
    def frames(self) -> Floats:
        return self.features.frames

    @property
    def frame_weights(self) -> Floats:
        return np.ones(len(self.frames), np.float32) if self.weights is None else self.weights

    def __len__(self) -> int:
        return len(self.features)

    def weighted(self, weights: Floats) -> Self:
        """With each frame's weight multiplied by `weights`."""
        return replace(self, weights=(self.frame_weights * weights).astype(np.float32))

    def re_extracted(self, **changes: Any) -> Self:
        """The same audio through the same front-end, with its extractor's parameters changed.

        VTLN asks for `re_extracted(warp=1.1)`. Within a run the result is cached.
        """
        if self.extract is None:
            raise Unsuitable("This speech came without its audio, so it cannot be extracted again.")
        return replace(self, features=self.extract(changes))

    def take(self, utterances: Sequence[int] | Ints) -> Self:
        return type(self)(
            self.features.take(utterances),
            None if self.labels is None else tuple(self.labels[number] for number in utterances),
            None if self.weights is None else self.weights[rows_of(self.features.offsets, utterances)[0]],
            lambda changes: self.re_extracted(**changes).features.take(utterances),
        )

    def only(self, kept: Mask) -> Self:
        """The same utterances with only the `kept` frames."""
        if kept.all():
            return self
        return type(self)(
            self.features.only(kept),
            self.labels,
            None if self.weights is None else self.weights[kept],
            lambda changes: self.re_extracted(**changes).features.only(kept),
        )
