"""What a model's training returns, and what a recogniser is handed along with it."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from adaptbench.base import Ints, Stored
from adaptbench.data import Speech


@dataclass(frozen=True, eq=False)
class TrainedModel(Stored):
    """The model that all speakers start from. Derive a dataclass whose fields can be stored.

    The engine only checks and stores it. What else it can do is between it and the methods that require it.
    """

    @property
    def dimension(self) -> int | None:
        """How many columns its features must have. None: any number."""
        return None

    def is_sound(self) -> bool:
        """False fails the cell, as for an infinite parameter. NaN is refused in any case."""
        return True

    def clock(self) -> float:
        """The seconds by which updates are timed: CPU time, so that a busy machine does not skew them."""
        return time.perf_counter() if os.name == "nt" else time.process_time()  # which there ticks in 16 ms

    def select(self, speech: Speech) -> Speech:
        """The frames that this kind of model describes: by default, those marked as speech."""
        return speech.only(speech.features.speech)

    def spoken(self, speech: Speech) -> Speech:
        """Without the utterances in which `select` finds nothing."""
        return speech.take(np.flatnonzero(self.select(speech).features.lengths))

    @classmethod
    def example(cls, folder: Path) -> Mapping[str, Any]:
        """The tables of a small suite with such a model, to check the methods that require one.

        They replace those of a task's example. Empty if one of those examples has such a model already.
        Any files that they name go in `folder`, which is kept.
        """
        return {}

    @classmethod
    def decoder_inputs(cls, models: Sequence[Self], parts: Sequence[Speech]) -> Iterator["DecoderInput"]:
        """`parts[i]` under `models[i]`, in order, in the batches that one search can serve.

        A model family overrides it to add what its recognisers share, such as emission scores.
        """
        yield DecoderInput(models, parts)


@dataclass(frozen=True, eq=False)
class DecoderInput:
    """Unlabelled utterances in parts, each part with the model that is to recognise it."""

    models: Sequence[Any]
    parts: Sequence[Speech]
    """After the speaker's feature transforms, and with only the frames that the model selects."""

    @cached_property
    def speech(self) -> Speech:
        """All the parts as one batch."""
        return Speech.join(self.parts)

    @property
    def offsets(self) -> Ints:
        return self.speech.features.offsets
