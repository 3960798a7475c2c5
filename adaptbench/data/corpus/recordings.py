"""Reading one utterance from its file."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from adaptbench.base import Floats, InputError, Seconds
from adaptbench.data.corpus.audio_files import MEDIA_SUFFIXES, AudioFile, open_audio
from adaptbench.data.corpus.matrices import MATRIX_SUFFIXES, cut, read_matrix
from adaptbench.data.corpus.text import refuse_placeholder
from adaptbench.data.corpus.utterance import Utterance

AUDIO_SUFFIXES = MEDIA_SUFFIXES.union(
    {".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc", ".au", ".caf"},
    {".w64", ".rf64", ".sph", ".nist", ".wv1", ".wv2"},
    {".shn"},  # so that it is refused with a remedy, and not passed over
)
_LONGEST_SECONDS = 3600
# Segment times are often rounded up.
_OVERSHOOT_SECONDS = 0.5
# Decoders differ in how much of an encoder's padding they count.
_PADDING_SECONDS = 0.2
# A channel this far under the loudest holds only hiss or crosstalk: an input with nothing plugged in.
_SILENT_DB = 40

_last_opened = threading.local()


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
        if _is_audio(path, utterance.position):
            return _read_audio(path, utterance)
        if utterance.start or utterance.end is not None:
            raise InputError("Ready-made features cannot be cut by start and end. Save each segment alone.")
        return Recording(cut(read_matrix(path, utterance.position), utterance.ranges), None)
    except OSError as error:
        raise InputError(f"Cannot be opened: {error.strerror}.") from None


def in_file_order(utterances: Iterable[Utterance]) -> list[Utterance]:
    """The order in which they are quickest to read: the segments of each file together."""
    return sorted(utterances, key=lambda utterance: str(utterance.path))


def sample_rate(path: Path) -> int:
    """Of an audio file."""
    return _opened(path, None, whole=False).rate


def lengths_agree(stated: Seconds, found: Seconds) -> bool:
    """Whether a listing's length is the true one. Whole seconds may have been rounded."""
    return abs(stated - found) <= (_PADDING_SECONDS if stated % 1 else 0.5)


def _is_audio(path: Path, position: int | None) -> bool:
    if position is None and path.suffix.lower() not in MATRIX_SUFFIXES:
        return True
    with path.open("rb") as file:
        refuse_placeholder(file.read(64))
        file.seek(position or 0)
        return path.suffix.lower() != ".npy" and file.read(4) == b"RIFF"


def _opened(path: Path, position: int | None, whole: bool) -> AudioFile:
    """A file that takes a pass to open is kept for its next segment."""
    if whole:
        return open_audio(path, position)
    status = path.stat()
    version = (path, position, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    kept: dict[object, AudioFile | InputError] = vars(_last_opened).setdefault("file", {})
    if (audio := kept.get(version)) is None:
        kept.clear()
        try:
            audio = open_audio(path, position, whole=False)
        except InputError as error:
            audio = InputError(str(error))
        if isinstance(audio, InputError) or audio.slow_to_open:
            kept[version] = audio
    if isinstance(audio, InputError):
        raise InputError(str(audio))
    return audio


def _read_audio(path: Path, utterance: Utterance) -> Recording:
    if utterance.ranges:
        raise InputError("A range in brackets cuts features, not audio. List a start and an end.")
    audio = _opened(path, utterance.position, whole=not utterance.start and utterance.end is None)
    rate, seconds = audio.rate, audio.frames / audio.rate
    start, end = utterance.start or 0, seconds if utterance.end is None else utterance.end
    if utterance.file_seconds is not None and not lengths_agree(utterance.file_seconds, seconds):
        raise InputError(
            f"The file is {'longer' if seconds > utterance.file_seconds else 'shorter'} than the duration "
            "that is listed for it, in seconds. Copy it again, or correct the listing. In a table, a segment "
            'needs a start or an offset, and columns = { duration = "" } ignores the durations.'
        )
    if start > seconds or end - seconds > min(_OVERSHOOT_SECONDS, (end - start) / 2):
        raise InputError(
            "The segment lies past the end of the file. Start and end are in seconds, unless a table says "
            'time_unit = "ms" or "samples".'
        )
    if end - start > _LONGEST_SECONDS:
        raise InputError(
            "Longer than the limit of an hour. List its utterances in a table with start and end."
        )
    samples = audio.read(round(start * rate), min(round(max(start, end) * rate), audio.frames))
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
