"""Opening an audio file so that all of it can be read, through libsndfile or else PyAV."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile

from adaptbench.base import Floats, InputError
from adaptbench.data.corpus.lengths import CUT_SHORT, mended_wav, require_whole
from adaptbench.data.corpus.text import refuse_placeholder

MEDIA_SUFFIXES = frozenset({".m4a", ".m4b", ".mp4", ".aac", ".wma", ".webm", ".weba", ".mka", ".amr", ".3gp"})

_CONVERT = "convert it: ffmpeg -i IN OUT.wav"
_DAMAGED = f"Damaged, or not in a format that can be read. If it plays, {_CONVERT}"
# FFmpeg also reads playlists, which name other files and addresses.
_DEMUXERS = "mov,matroska,aac,asf,amr,mp3,ogg"
_MEDIA_HEADER = re.compile(rb"(?s)....ftyp|\x1aE\xdf\xa3|0&\xb2u|#!AMR|\xff[\xf0\xf1\xf8\xf9]")
_MOST_DECODED = 1 << 29
_MOST_HELD = 1 << 26
_UNKNOWN_LENGTH = 1 << 62
_BLOCK = 1 << 16
_MP3_FRAME = 1152
# An MP3 frame borrows bits from those before it, so decoding starts early.
_MP3_LEAD = 32 * _MP3_FRAME
_LOST_SECONDS = 0.25


@dataclass(frozen=True, eq=False)
class AudioFile:
    rate: int
    frames: int
    content: Any
    """An open `SoundFile`; or, where that could not seek, all the samples."""
    is_mp3: bool = False

    @property
    def slow_to_open(self) -> bool:
        return self.is_mp3 or isinstance(self.content, np.ndarray)

    def read(self, first: int, end: int) -> Floats:
        """Float32 (samples, channels)."""
        if isinstance(self.content, np.ndarray):
            return self.content[first:end].copy()
        lead = min(first, _MP3_LEAD) if self.is_mp3 else 0
        try:
            if first or self.is_mp3:
                self.content.seek(first - lead)
            samples: Floats = self.content.read(end - first + lead, "float32", always_2d=True)[lead:]
        except soundfile.SoundFileError:
            raise InputError(_DAMAGED) from None
        if len(samples) < end - first:
            raise InputError(CUT_SHORT)
        return samples


class _Stream(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after each read, which fails at an unknown length and restarts an MP3 decoder."""

    def seekable(self) -> bool:
        return False


def open_audio(path: Path, position: int | None = None, whole: bool = True) -> AudioFile:
    """The file, or the WAV at `position` in a Kaldi archive. `whole`: all of it is about to be read."""
    source: str | BinaryIO = os.fspath(path)
    with path.open("rb") as file:
        file.seek(position or 0)
        header = file.read(1024)
        if position is not None:
            file.seek(position)
            source = io.BytesIO(file.read(8 + int.from_bytes(header[4:8], "little")))
        if header.startswith((b"RIFF", b"RIFX")):
            source = mended_wav(file if isinstance(source, str) else source) or source
    if not isinstance(source, str):
        source.seek(0)
    try:
        sound = _Stream(source)
    except soundfile.SoundFileError:
        return _not_for_libsndfile(path, header)
    try:
        if sound.format == "MP3":
            sound.close()
            return _mp3(path, whole)
        require_whole(path, header, sound.extra_info, sound.frames)
        if sound.frames < _UNKNOWN_LENGTH and soundfile.SoundFile.seekable(sound):
            return AudioFile(sound.samplerate, sound.frames, sound)
        return _decoded(sound.samplerate, _blocks(sound))
    except soundfile.SoundFileError:
        raise InputError(_DAMAGED) from None


def _not_for_libsndfile(path: Path, header: bytes) -> AudioFile:
    refuse_placeholder(header)
    if not header:
        raise InputError("The file is empty. Copy it again, or drop it.")
    if header.startswith(b"NIST_1A") and b"shorten" in header:
        raise InputError("SPHERE compressed with Shorten. Convert it: sph2pipe -f wav IN.sph OUT.wav")
    if _MEDIA_HEADER.match(header) or path.suffix.lower() in MEDIA_SUFFIXES:
        return _through_pyav(path, "M4A, AAC, WebM, WMA and AMR need")
    raise InputError(_DAMAGED)


def _mp3(path: Path, whole: bool) -> AudioFile:
    """libsndfile stops at the length in the first frame, and guesses one if that frame has none."""
    stream = io.BytesIO(data := path.read_bytes())
    sound = _Stream(stream)
    # A seek makes the decoder print warnings, so it is kept for files too long to hold.
    skipped = (
        0
        if whole or sound.frames * sound.channels <= _MOST_HELD
        else sound.seek(max(sound.frames - _MP3_LEAD, 0))
    )
    rest = _decoded(sound.samplerate, _blocks(sound, skipped))
    tag = 10 + sum(byte << 7 * n for n, byte in enumerate(data[9:5:-1])) if data.startswith(b"ID3") else 0
    if skipped + rest.frames < sound.frames - _MP3_FRAME:
        if re.search(b"Xing|Info|VBRI", data[tag : tag + 64]):
            raise InputError(CUT_SHORT)
        if skipped:  # the guess was too high, so the length is still unknown
            return _mp3(path, whole=True)
    unread = data[stream.tell() :]
    last_frames = 2 * _MP3_FRAME * (len(data) - tag) / max(skipped + rest.frames, 1)
    if len(re.split(b"TAG|APETAGEX|LYRICSBEGIN", unread)[0].strip(b"\0")) > last_frames or b"ID3" in unread:
        return _through_pyav(path, "This MP3 does not give its true length, so it needs")
    return AudioFile(rest.rate, skipped + rest.frames, sound, is_mp3=True) if skipped else rest


def _blocks(sound: _Stream, skipped: int = 0) -> Iterator[Floats]:
    """Never past the stated end, where libsndfile would decode and discard."""
    for start in range(skipped, max(sound.frames, 1), _BLOCK):
        yield (block := sound.read(min(_BLOCK, sound.frames - start), "float32", always_2d=True))
        if len(block) < _BLOCK:
            return


def _decoded(rate: int, blocks: Iterable[Floats]) -> AudioFile:
    kept, size = [], 0
    for block in blocks:
        kept.append(block)
        if (size := size + block.size) > _MOST_DECODED:
            raise InputError(f"Too long to decode at once. So that segments can be read, {_CONVERT}")
    samples = np.concatenate(kept)
    return AudioFile(rate, len(samples), samples)


def _through_pyav(path: Path, needs: str) -> AudioFile:
    if find_spec("av") is None:
        raise InputError(f'{needs} the extra "media": pip install ".[media]". Or {_CONVERT}')
    import av

    try:
        with path.open("rb") as file, av.open(file, "r", options={"format_whitelist": _DEMUXERS}) as media:
            if len(media.streams.audio) != 1:
                raise InputError(f"It must have one track of audio. To take the first, {_CONVERT}")
            stream, floats = media.streams.audio[0], av.AudioResampler("fltp")
            frames = media.decode(stream)
            first = next(frames)
            converted = (each for frame in chain([first], frames, [None]) for each in floats.resample(frame))
            audio = _decoded(first.sample_rate, (np.asarray(each.to_ndarray().T, "f4") for each in converted))
            # Only these containers state a length; for the others FFmpeg estimates it.
            stated = 0.0
            if "mp4" in media.format.name and stream.duration and stream.time_base:
                stated = float(stream.duration * stream.time_base)
            elif "webm" in media.format.name and len(media.streams) == 1:
                stated = ((media.duration or 0) - (media.start_time or 0)) / av.time_base
    except (av.FFmpegError, StopIteration, ValueError):
        raise InputError(_DAMAGED) from None
    if audio.frames / audio.rate < stated - _LOST_SECONDS:
        raise InputError(CUT_SHORT)
    return audio
