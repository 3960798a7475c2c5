"""New audio, as people have it in hand, brought to the form in which a system read its corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from adaptbench.base import InputError
from adaptbench.data import Audio, Description, Features, Recording, Utterance, read_recording
from adaptbench.data.corpus.recordings import ChannelsDiffer
from adaptbench.engine.intake.checking import SHORTEST_SECONDS
from adaptbench.engine.shards import as_batch

Sound: TypeAlias = str | PathLike[str] | tuple[NDArray[Any], int] | NDArray[Any] | Recording
"""A file or `(samples, rate)`; for a system of ready-made features, a file or an array of them."""

Sounds: TypeAlias = Sound | Sequence[Sound] | Audio

_CHOOSE_A_CHANNEL = "In Python give one, as (samples[:, 0], rate); on the command line add --channel 0."


def is_one(sounds: Sounds) -> bool:
    if (
        isinstance(sounds, tuple)
        and len(sounds) == 2
        and any(isinstance(each, int | np.integer) for each in sounds)
    ):
        return True
    return isinstance(sounds, str | PathLike | np.ndarray | Recording)


@dataclass(frozen=True)
class AudioInput:
    rate: int
    lowest_rate: int = 0
    """Of the corpus. Audio under it lacks a band that the models describe."""
    ready_made: Description | None = None

    def batch(self, sounds: Sounds) -> Audio | Features:
        if isinstance(sounds, Audio):
            if sounds.rate != self.rate or self.ready_made:
                raise InputError(f"A batch of Audio must be at the system's rate, {self.rate} Hz.")
            return sounds
        listed: Any = [sounds] if is_one(sounds) else sounds
        recordings = [self.read(sound, number) for number, sound in enumerate(listed, 1)]
        if not recordings:
            raise InputError("No audio was given.")
        return as_batch(recordings, self.ready_made or self.rate)

    def read(self, sound: Sound, number: int = 1, channel: int | None = None) -> Recording:
        try:
            return self._checked(_read(sound, channel))
        except InputError as error:
            name = sound if isinstance(sound, str | PathLike) else f"Clip {number}"
            raise InputError(f"{name}: {error}") from None

    def _checked(self, recording: Recording) -> Recording:
        data, rate = recording.data, recording.rate
        if self.ready_made:
            if rate:
                raise InputError("It is audio, but this system takes ready-made features.")
        elif not rate:
            raise InputError("It is not audio. Give an audio file, or (samples, rate).")
        elif data.ndim != 1:
            raise InputError(f"Its shape is {data.shape}. Give one channel, as in samples[:, 0].")
        elif len(data) < SHORTEST_SECONDS * rate:
            raise InputError(f"It is shorter than {SHORTEST_SECONDS} s.")
        elif rate < self.lowest_rate:
            raise InputError(
                f"At {rate} Hz it lacks the upper band that this system learned at {self.lowest_rate} Hz. "
                f"Run the suite with sample_rate = {rate}."
            )
        if not np.isfinite(data).all():
            raise InputError("It holds NaN or infinite values.")
        return recording


def _read(sound: Any, channel: int | None) -> Recording:
    if isinstance(sound, str | PathLike):
        if not Path(sound).is_file():
            raise InputError("There is no such file.")
        try:
            return read_recording(Utterance("", "", path=Path(sound), channel=channel))
        except ChannelsDiffer:
            raise InputError(f"Its channels differ. {_CHOOSE_A_CHANNEL}") from None
    if isinstance(sound, np.ndarray):
        return Recording(sound, None)
    data, rate = (sound.data, sound.rate) if isinstance(sound, Recording) else sound
    samples = np.asarray(data)
    if samples.ndim == 0:
        raise InputError("Give (samples, rate), in that order.")
    if samples.dtype in (np.int16, np.int32):
        samples = samples / -float(np.iinfo(samples.dtype).min)
    elif samples.dtype.kind != "f":
        raise InputError(f"Samples must be floats (full scale is 1), int16 or int32, not {samples.dtype}.")
    return Recording(samples.astype(np.float32), rate)
