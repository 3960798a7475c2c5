"""The grid of `grid.toml` with scikit-learn and librosa: `python peer_grid.py CORPUS JOBS` prints its EERs.

Everything is float32 and batched. Audio is read and corrupted once, front-ends share their cepstra, each
background model is trained once, MAP keeps its statistics, and a model scores all test speech in one call.
"""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import librosa
import numpy as np
import soundfile
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy import ndimage, signal, stats
from sklearn.cluster import KMeans
from sklearn.metrics import roc_curve
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

Array = NDArray[Any]

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
RATE, SESSIONS, STEPS, RELEVANCE = 8000, 8, 6, 16


def read(corpus: Path) -> Array:
    """(speakers, sessions, digits, samples)."""
    speakers = sorted({int(path.name.split("_")[0]) for path in (corpus / "one").glob("*.flac")})
    paths = {
        (int(speaker), int(session), path.parent.name): path
        for path in corpus.glob("*/*.flac")
        for speaker, _, session in [path.stem.split("_")]
    }
    wanted = [
        (name, session + 1, digit) for name in speakers for session in range(SESSIONS) for digit in DIGITS
    ]
    clips = [soundfile.read(paths[key], RATE, dtype="float32", fill_value=0)[0] for key in wanted]
    return np.reshape(clips, (len(speakers), SESSIONS, len(DIGITS), RATE))


def noisy(audio: Array) -> Array:
    """White noise 10 dB under the active speech level."""
    decay = np.exp(-1 / 15)
    envelope = abs(audio).reshape(*audio.shape[:-1], -1, 16).mean(axis=-1)
    envelope = signal.lfilter([(1 - decay) ** 2], np.poly([decay, decay]), envelope)
    levels = np.sort(ndimage.maximum_filter1d(envelope, 101, origin=50, mode="constant"))
    powers = audio.var(axis=-1, keepdims=True) / np.linspace(1, 0, levels.shape[-1], endpoint=False)
    active = np.take_along_axis(powers, (powers <= levels**2 * 10**1.59).argmax(-1, keepdims=True), -1)
    noise = np.random.default_rng(1).standard_normal(audio.shape, np.float32)
    return np.asarray(audio + noise * np.sqrt(active / 10, dtype=np.float32))


def band_passed(audio: Array) -> Array:
    taps = signal.firwin(257, [300, 3400], pass_zero=False, fs=RATE).astype(np.float32)
    return np.asarray(signal.oaconvolve(audio, taps[None, None, None], "same", axes=-1))


def cepstra(audio: Array) -> tuple[Array, Array]:
    """(..., frames, 20), and which frames are speech."""
    emphasised = np.pad(audio[..., 1:] - np.float32(0.97) * audio[..., :-1], [(0, 0)] * 3 + [(29, 28)])
    bands = librosa.feature.melspectrogram(
        y=emphasised, sr=RATE, n_fft=256, hop_length=80, win_length=200, window="hamming", center=False,
        n_mels=24, fmin=20, htk=True, norm=None,
    )  # fmt: skip
    frames = librosa.util.frame(audio, frame_length=200, hop_length=80)
    level = 10 * np.log10(np.einsum("...ij,...ij->...j", frames, frames) + 1e-20)
    floor, peak = np.sort(level)[..., 9, None], np.sort(level)[..., -5, None]
    speech = level >= np.maximum(peak - 30, floor + np.minimum(3, (peak - floor) / 2))
    return librosa.feature.mfcc(S=np.log(bands + 1e-20), n_mfcc=20).mT, speech


def front_end(name: str, frames: Array, speech: Array) -> Array:
    def slope(values: Array) -> Array:
        return np.asarray(ndimage.correlate1d(values, [-0.2, -0.1, 0, 0.1, 0.2], axis=-2, mode="nearest"))

    if name == "rasta":
        frames = signal.lfilter([1], [1, -0.94], slope(frames), axis=-2).astype(np.float32)
    frames = np.concatenate([frames, slope(frames)], axis=-1)
    return frames - frames.mean(axis=-2, where=speech[..., None], keepdims=True) if name == "cmn" else frames


class Floored(GaussianMixture):
    floor: Array

    def _m_step(self, *arguments: Any, **options: Any) -> None:
        super()._m_step(*arguments, **options)
        self.covariances_: Array = np.maximum(self.covariances_, self.floor)
        self.precisions_cholesky_ = 1 / np.sqrt(self.covariances_)


def trained(frames: Array, components: int, iterations: int, variance: Array) -> Floored:
    sample = frames[:: max(1, len(frames) // (100 * components))]
    centres = (
        KMeans(components, init="random", n_init=1, max_iter=10, random_state=1).fit(sample).cluster_centers_
    )
    model = Floored(
        components, covariance_type="diag", max_iter=iterations, tol=0, means_init=centres,
        weights_init=np.full(components, 1 / components, np.float32),
        precisions_init=np.tile(1 / variance, (components, 1)),
    )  # fmt: skip
    model.floor = 0.3 * variance
    with warnings.catch_warnings(action="ignore"):  # a fixed number of iterations counts as not converging
        model.fit(frames)
    return model


def with_means(model: GaussianMixture, means: Array) -> GaussianMixture:
    copy = GaussianMixture()
    vars(copy).update(vars(model), means_=means)
    return copy


def background_model(frames: Array) -> tuple[Floored, Array]:
    variance = stats.median_abs_deviation(frames, scale="normal").astype(np.float32) ** 2
    return trained(frames, 64, 15, variance), variance


def error_rates(ubm: Floored, variance: Array, frames: Array, speech: Array) -> dict[str, list[float]]:
    tests, lengths = frames[:, STEPS:][speech[:, STEPS:]], speech[:, STEPS:].sum(axis=-1).ravel()
    against = ubm.score_samples(tests)
    scores: dict[str, list[list[Array]]] = {
        name: [[] for _ in range(STEPS)] for name in ("map", "retrain-all")
    }
    for own, marks in zip(frames, speech, strict=True):
        counts, sums = np.float32(RELEVANCE), RELEVANCE * ubm.means_
        for step in range(STEPS):
            posteriors = ubm.predict_proba(session := own[step][marks[step]])
            counts, sums = counts + posteriors.sum(axis=0), sums + posteriors.T @ session
            models = {
                "map": with_means(ubm, sums / counts[:, None]),
                "retrain-all": trained(own[: step + 1][marks[: step + 1]], 16, 10, variance),
            }
            for name, model in models.items():
                ratios = model.score_samples(tests) - against
                scores[name][step].append(np.add.reduceat(ratios, lengths.cumsum() - lengths) / lengths)
    is_target = np.eye(len(frames)).repeat(len(lengths) // len(frames), axis=1).ravel()
    return {name: [eer(is_target, np.ravel(each)) for each in steps] for name, steps in scores.items()}


def eer(is_target: Array, scores: Array) -> float:
    false_accept, hit, _ = roc_curve(is_target, scores)
    return float(np.interp(0, false_accept + hit - 1, false_accept))


def main(corpus: Path, jobs: int) -> None:
    audio = read(corpus)
    background, targets = cepstra(audio[::3]), np.delete(audio, np.s_[::3], axis=0)
    heard = {"clean": cepstra(targets)}
    for condition, corrupt in (("white", noisy), ("band", band_passed)):
        pairs = zip(heard["clean"], cepstra(corrupt(targets[:, 1:])), strict=True)
        frames, speech = (np.concatenate([clean[:, :1], later], axis=1) for clean, later in pairs)
        heard[condition] = frames, speech

    names = ("plain", "cmn", "rasta")
    cells = [(name, condition) for name in names for condition in heard]
    with Parallel(jobs) as parallel:
        fitted = parallel(
            delayed(background_model)(front_end(name, *background)[background[1]]) for name in names
        )
        ubms = dict(zip(names, fitted, strict=True))
        rates = parallel(
            delayed(error_rates)(*ubms[name], front_end(name, *heard[condition]), heard[condition][1])
            for name, condition in cells
        )
    print(
        json.dumps([[*cell, *item] for cell, own in zip(cells, rates, strict=True) for item in own.items()])
    )


if __name__ == "__main__":
    threadpool_limits(1)  # as in our workers. On products this small a second thread only gets in the way
    main(Path(sys.argv[1]), int(sys.argv[2]))
