"""Sounds that conditions mix in or convolve with."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import AfterValidator

from adaptbench import (
    Audio,
    Floats,
    InputError,
    InputPath,
    Pattern,
    Recording,
    Seconds,
    Utterance,
    read_folder,
)
from adaptbench.data import read_recording

_TRIED_WHOLE_BYTES = 2_000_000


def _readable(source: Path) -> Path:
    """Tries every file, so that a run is refused before it trains anything."""
    problems = []
    for path in _files(source):
        try:
            _try(path, _version(path))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    return source


@lru_cache(maxsize=1 << 16)
def _try(path: Path, version: tuple[int, int]) -> None:
    """Of a large file, only the start, if there is sound in it."""
    if version[1] <= _TRIED_WHOLE_BYTES or not _recording(path, end=0.1).data.any():
        _sound(path)


def _version(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}.") from None
    return status.st_mtime_ns, status.st_size


SoundPath: TypeAlias = Annotated[InputPath, AfterValidator(_readable)]
"""An audio file, or a folder of them."""


def file_drawer(source: Path, rate: int) -> Callable[[np.random.Generator], Floats]:
    """Draws the first channel of `source`, or of an audio file under it, at `rate`. Make one a batch."""
    files = _files(source)

    def draw(rng: np.random.Generator) -> Floats:
        path = files[rng.integers(len(files))]
        return _read(path, rate, _version(path))

    return draw


def _files(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    found = read_folder(source, Pattern("**/{speaker}"), note=lambda _: None)
    return [each.path for each in sorted(found, key=lambda each: each.id) if each.path]


def _recording(path: Path, end: Seconds | None = None) -> Recording:
    try:
        recording = read_recording(Utterance(path.name, speaker="", path=path, end=end, channel=0))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not np.isfinite(recording.data).all():
        raise InputError(f"{path} holds a sample that is NaN or infinite.")
    return recording


def _sound(path: Path) -> Recording:
    recording = _recording(path)
    if recording.rate is None or not recording.data.any():
        raise InputError(f"{path} holds no sound: it is empty, digital silence or not audio.")
    return recording


@lru_cache(maxsize=32)
def _read(path: Path, rate: int, version: tuple[int, int]) -> Floats:
    import soxr

    recording = _sound(path)
    return np.asarray(soxr.resample(recording.data, recording.rate, rate), np.float32)


def stretch_of(sound: Floats, length: int, rng: np.random.Generator) -> Floats:
    """A random stretch, looped only if `sound` is too short."""
    if len(sound) < length:
        return sound.take(rng.integers(len(sound)) + np.arange(length), mode="wrap")
    return sound[rng.integers(len(sound) - length + 1) :][:length]


def coloured(length: int, rate: int, exponent: float, rng: np.random.Generator) -> Floats:
    """Gaussian noise whose power falls as `1 / f**exponent`.

    It is flat under 50 Hz: otherwise inaudible rumble would take up most of the power in an SNR.
    """
    if exponent == 0:
        return rng.standard_normal(length, np.float32)
    size = 1 << length.bit_length()
    spectrum = rng.standard_normal(size + 2, np.float32).view(np.complex64) * _slope(size, rate, exponent)
    return np.fft.irfft(spectrum)[:length]


@lru_cache(maxsize=16)
def _slope(size: int, rate: int, exponent: float) -> Floats:
    return np.asarray(np.maximum(np.fft.rfftfreq(size, 1 / rate) / 50, 1) ** (-exponent / 2), np.float32)


def scaled_to(sound: Floats, power: float) -> Floats:
    """`sound` with that mean square in its first channel. Digital silence stays as it is."""
    own = mean_square(np.atleast_2d(sound)[0])
    return sound * np.float32(np.sqrt(power / own)) if own else sound


def mean_square(sound: Floats) -> float:
    return float(sound @ sound) / max(len(sound), 1)


def padded(audio: Audio, before: int, after: int) -> Audio:
    """With so many zeros before and after each utterance, and its far-end signal."""
    if before == after == 0:
        return audio
    offsets = audio.offsets + (before + after) * np.arange(len(audio) + 1)

    def spread(values: Floats) -> Floats:
        wider = np.zeros((*values.shape[:-1], offsets[-1]), np.float32)
        for old, new, length in zip(audio.offsets, offsets + before, audio.lengths, strict=False):
            wider[..., new : new + length] = values[..., old : old + length]
        return wider

    far_end = None if audio.far_end is None else spread(audio.far_end)
    return replace(audio, samples=spread(audio.samples), offsets=offsets, far_end=far_end)
