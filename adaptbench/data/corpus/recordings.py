"""Reading one utterance from its file."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from adaptbench.base import Floats, InputError
from adaptbench.data.corpus.matrices import MATRIX_SUFFIXES, read_matrix
from adaptbench.data.corpus.utterance import Utterance

_NEED_CONVERTING = {".m4a", ".mp4", ".aac", ".wma", ".webm", ".amr", ".3gp", ".shn"}
AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc", ".au", ".caf"}
    | {".w64", ".rf64", ".sph", ".nist", ".wv1", ".wv2"}
    | _NEED_CONVERTING  # so that they are refused with a remedy, and not passed over
)
_LONGEST_SECONDS = 3600
# Segment times are often rounded up.
_OVERSHOOT_SECONDS = 0.5
# A channel this far under the loudest holds only hiss or crosstalk: an input with nothing plugged in.
_SILENT_DB = 40


class ChannelsDiffer(InputError):
    """Its remedy is a corpus's; callers that read single files have their own."""


@dataclass(frozen=True, eq=False)
class Recording:
    """Mono float32 samples at `rate`; or, with no rate, ready-made (frames, dimensions) features."""

    data: Floats
    rate: int | None


def read_recording(utterance: Utterance) -> Recording:
    """The samples or features of an utterance. An `InputError` gives the cause and the remedy."""
    path = utterance.path
    if path is None:
        raise InputError("It has no path, so its corpus plugin must define read().")
    try:
        if utterance.position is None and path.suffix.lower() not in MATRIX_SUFFIXES:
            return _read_audio(path, utterance)
        if utterance.start or utterance.end is not None:
            raise InputError("Ready-made features cannot be cut by start and end. Save each segment alone.")
        return Recording(read_matrix(path, utterance.position), None)
    except OSError as error:
        raise InputError(f"Cannot be opened: {error.strerror}.") from None


def _read_audio(path: Path, utterance: Utterance) -> Recording:
    try:
        with soundfile.SoundFile(os.fspath(path)) as file:
            rate, seconds = file.samplerate, file.frames / file.samplerate
            start, end = utterance.start or 0, seconds if utterance.end is None else utterance.end
            if start > seconds or end > seconds + _OVERSHOOT_SECONDS:
                raise InputError("The segment lies past the end of the file. Start and end are in seconds.")
            if end - start > _LONGEST_SECONDS:
                raise InputError(
                    "Longer than the limit of an hour, or of unknown length. List its utterances in a table "
                    "with start and end; or, if it is short, convert it: ffmpeg -i IN OUT.wav"
                )
            if start:
                file.seek(round(start * rate))
            samples = file.read(max(round(end * rate) - round(start * rate), 0), "float32", always_2d=True)
    except soundfile.SoundFileError:
        raise InputError(_why_unreadable(path)) from None
    return Recording(np.ascontiguousarray(samples[:, _channel(samples, utterance.channel)]), rate)


def _channel(samples: Floats, wanted: int | None) -> int:
    count = samples.shape[1]
    if wanted is not None:
        if wanted >= count:
            raise InputError(f"There is no channel {wanted}: it has {count}, counted from 0.")
        return wanted
    if count == 1:
        return 0
    energies = np.square(samples, dtype=np.float64).sum(axis=0)
    if not np.isfinite(energies).all():
        return int(np.isfinite(energies).argmin())  # to be refused for its NaN
    loudest = int(energies.argmax())
    differences = np.square(samples - samples[:, [loudest]], dtype=np.float64).sum(axis=0)
    if (np.minimum(energies, differences) > energies[loudest] * 10 ** (-_SILENT_DB / 10)).any():
        raise ChannelsDiffer(
            "Its channels differ. Choose one with channel = 0 (left) or 1 (right) in [corpus], with "
            '--set corpus.channel=0, or in a table\'s "channel" column.'
        )
    return loudest


def _why_unreadable(path: Path) -> str:
    with path.open("rb") as file:
        header = file.read(1024)
    if not header:
        return "The file is empty. Copy it again, or drop it."
    if header.startswith(b"NIST_1A") and b"shorten" in header:
        return "SPHERE compressed with Shorten. Convert it: sph2pipe -f wav IN.sph OUT.wav"
    if header[4:8] == b"ftyp" or path.suffix.lower() in _NEED_CONVERTING:
        return "M4A, AAC, WMA, WebM, AMR and Shorten cannot be read. Convert it: ffmpeg -i IN OUT.wav"
    return "Damaged, or not in a format that can be read. If it plays, convert it: ffmpeg -i IN OUT.wav"
