"""Cepstra."""

import os
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import librosa
import numpy as np
import python_speech_features
from scipy.signal import lfilter

from adaptbench import Audio, Floats, seeded
from adaptbench_plugins.frontends.lpcc import Lpcc
from adaptbench_plugins.frontends.mfcc import Mfcc
from benchmarks.race import Race, relative_difference
from benchmarks.timing import cpu_seconds

RATE, FRAME, HOP, FFT, BANDS, CEPS, ORDER = 8000, 200, 80, 256, 24, 13, 15
# Only Kaldi shares our conventions. The others shape their mel bands differently, or use Burg's method.
_OTHER_CONVENTIONS = 0.15


def races() -> Iterator[Race]:
    short, long = _clips(2000, 0.5), _clips(100, 10)
    yield from _mfcc("MFCC, 2,000 clips of 0.5 s", short, "python_speech_features", [_psf_mfcc], 6)
    yield from _mfcc("MFCC, 100 clips of 10 s", long, "librosa", [_librosa_mfcc, _librosa_mfcc_by_clip], 2.3)

    ours, frames = cpu_seconds(lambda: Lpcc(ceps=ORDER, order=ORDER)(Audio.of(list(short), RATE)).frames)
    theirs, predictors = cpu_seconds(lambda: _librosa_lpc(short))
    cepstra = -2 * np.fft.irfft(np.log(abs(np.fft.rfft(predictors.reshape(-1, ORDER + 1)[::50], 1024))))
    difference = relative_difference(frames[::50, 1:], cepstra[:, 1 : ORDER + 1])
    yield Race(
        "LPC cepstra, the short clips",
        "librosa (LPC alone)",
        ours,
        theirs,
        12,
        difference,
        _OTHER_CONVENTIONS,
    )


def _mfcc(
    work: str, clips: Floats, peer: str, ways: list[Callable[[Floats], Floats]], target: float
) -> Iterator[Race]:
    """The peer is timed in the fastest of its `ways`."""
    ours, frames = cpu_seconds(lambda: Mfcc(ceps=CEPS, bands=BANDS)(Audio.of(list(clips), RATE)).frames)
    frames = frames.reshape(len(clips), -1, CEPS)
    theirs, cepstra = min((cpu_seconds(partial(way, clips)) for way in ways), key=lambda each: each[0])
    difference = relative_difference(frames[..., 1:], cepstra[:, : frames.shape[1], 1:])
    yield Race(work, peer, ours, theirs, target, difference, _OTHER_CONVENTIONS)
    if python := os.environ.get("KALPY_PYTHON"):
        theirs, cepstra = _kaldi_mfcc(python, clips)
        yield Race(work, "Kaldi", ours, theirs, 2, relative_difference(frames, cepstra), 1e-4)


def _clips(count: int, seconds: float) -> Floats:
    """Noise through three resonances of each clip's own."""
    rng = seeded("clips", count)
    poles = 0.9 * np.exp(1j * rng.uniform([0.2, 1, 2], [0.8, 1.8, 2.8], (count, 3)))
    noise = rng.normal(0, 0.01, (count, round(seconds * RATE)))
    filters = [np.poly([*own, *own.conj()]).real for own in poles]
    return np.array([lfilter([1], *pair) for pair in zip(filters, noise, strict=True)], np.float32)


def _psf_mfcc(clips: Floats) -> Floats:
    options = {"numcep": CEPS, "nfilt": BANDS, "nfft": FFT, "lowfreq": 20, "ceplifter": 0}
    return np.array(
        [python_speech_features.mfcc(each, RATE, winfunc=np.hamming, **options) for each in clips]
    )


def _emphasised(clips: Floats) -> Floats:
    return np.concatenate([clips[..., :1], clips[..., 1:] - np.float32(0.97) * clips[..., :-1]], axis=-1)


def _librosa_mfcc(clips: Floats) -> Floats:
    # librosa centres the window in the FFT, so this padding puts its frames where ours are.
    padded = librosa.util.pad_center(_emphasised(clips), size=clips.shape[-1] + FFT - FRAME)
    framing = {"n_fft": FFT, "hop_length": HOP, "win_length": FRAME, "window": "hamming", "center": False}
    mels = {"n_mels": BANDS, "fmin": 20, "htk": True, "norm": None}
    bands = librosa.feature.melspectrogram(y=padded, sr=RATE, **framing, **mels)
    return librosa.feature.mfcc(S=np.log(bands), n_mfcc=CEPS).mT


def _librosa_mfcc_by_clip(clips: Floats) -> Floats:
    return np.array([_librosa_mfcc(clip) for clip in clips])


def _librosa_lpc(clips: Floats) -> Floats:
    window = np.hamming(FRAME).astype(np.float32)[:, None]
    framed = (librosa.util.frame(_emphasised(clip), frame_length=FRAME, hop_length=HOP) for clip in clips)
    return np.array([librosa.lpc(frames * window, order=ORDER, axis=0).T for frames in framed])


def _kaldi_mfcc(python: str, clips: Floats) -> tuple[float, Floats]:
    with TemporaryDirectory() as folder:
        np.save(Path(folder, "clips.npy"), clips)
        script = Path(__file__).with_name("peer_kaldi.py")
        seconds = subprocess.check_output([python, "-I", script, "clips.npy", "cepstra.npy"], cwd=folder)
        return float(seconds), np.load(Path(folder, "cepstra.npy"))
