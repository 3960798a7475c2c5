"""Sounds that conditions mix in or convolve with."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from adaptbench import Audio, Floats, InputError, Utterance, read_recording

_AUDIO_SUFFIXES = {".aif", ".aiff", ".au", ".caf", ".flac", ".mp3", ".ogg", ".opus", ".sph", ".wav"}


def draw_file(source: Path, rate: int, rng: np.random.Generator) -> Floats:
    """The first channel of `source`, or of a random audio file under it, at `rate`."""
    files = _files(source)
    path = files[rng.integers(len(files))]
    status = path.stat()
    return _read(path, rate, (status.st_mtime_ns, status.st_size))


def _files(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    found = [
        path
        for path in source.rglob("*")
        if path.suffix.lower() in _AUDIO_SUFFIXES and not path.name.startswith(".")
    ]
    if not found:
        raise InputError(f"{source} holds no audio files.")
    return sorted(found, key=Path.as_posix)


@lru_cache(maxsize=32)
def _read(path: Path, rate: int, version: tuple[int, int]) -> Floats:
    import soxr

    recording = read_recording(Utterance(path.name, speaker="", path=path, channel=0))
    if recording.rate is None or not recording.data.any():
        raise InputError(f"{path} holds no sound: it is empty, digital silence or not audio.")
    return np.asarray(soxr.resample(recording.data, recording.rate, rate), np.float32)


def stretch_of(sound: Floats, length: int, rng: np.random.Generator) -> Floats:
    """A random stretch, looped only if `sound` is too short."""
    start = rng.integers(len(sound) - length + 1 if len(sound) >= length else len(sound))
    return sound.take(np.arange(start, start + length), mode="wrap")


def coloured(length: int, rate: int, exponent: float, rng: np.random.Generator) -> Floats:
    """Gaussian noise whose power falls as `1 / f**exponent`.

    It is flat under 50 Hz: otherwise inaudible rumble would take up most of the power in an SNR.
    """
    if exponent == 0:
        return rng.standard_normal(length, np.float32)
    size = 1 << length.bit_length()
    shape = np.maximum(np.fft.rfftfreq(size, 1 / rate) / 50, 1) ** (-exponent / 2)
    spectrum = rng.standard_normal(size + 2, np.float32).view(np.complex64) * shape.astype(np.float32)
    return np.fft.irfft(spectrum)[:length]


def scaled_to(sound: Floats, power: float) -> Floats:
    """`sound` with that mean square in its first channel. Digital silence stays as it is."""
    own = mean_square(np.atleast_2d(sound)[0])
    return sound * np.float32(np.sqrt(power / own)) if own else sound


def mean_square(sound: Floats) -> float:
    return float(np.square(sound, dtype=np.float64).sum()) / max(len(sound), 1)


def padded(audio: Audio, before: int, after: int) -> Audio:
    """With so many zeros before and after each utterance, and its far-end signal."""
    if before == after == 0:
        return audio
    offsets = audio.offsets + (before + after) * np.arange(len(audio) + 1)
    rows = np.arange(audio.offsets[-1]) + np.repeat(offsets[:-1] + before - audio.offsets[:-1], audio.lengths)

    def spread(values: Floats) -> Floats:
        wider = np.zeros((*values.shape[:-1], offsets[-1]), np.float32)
        wider[..., rows] = values
        return wider

    far_end = None if audio.far_end is None else spread(audio.far_end)
    return replace(audio, samples=spread(audio.samples), offsets=offsets, far_end=far_end)
