"""A speaker verifier that knows nothing of adaptbench: python outside_system.py EXPORTED SCORES.csv

A clip is the mean and deviation of its loud frames' log spectrum. A speaker is the mean of their clips so
far, and a score is a cosine, in a space that the background speakers whiten.
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from scipy import fft, linalg, signal

folder, out = map(Path, sys.argv[1:])
names = {"condition": str, "speaker": str, "utterance": str}  # or speaker 007 would become 7
utterances = pd.read_csv(
    folder / "utterances.csv", dtype=names, keep_default_na=False, na_values={"step": ""}
)
trials = pd.read_csv(folder / "trials.csv", dtype=names, keep_default_na=False)


@cache
def embedding(path: str) -> np.ndarray:
    samples, rate = soundfile.read(folder / path, always_2d=True)
    power = signal.spectrogram(samples[:, 0], rate, "hann", nperseg=rate // 32, noverlap=rate // 64)[2]
    energy = power.sum(axis=0)
    cepstra = fft.dct(np.log(power[:, energy >= energy.max() / 300] + 1e-14), axis=0)[1:31]
    return np.concatenate([cepstra.mean(axis=1), cepstra.std(axis=1)])


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


place = ["condition", "fold", "seed"]
for key, clips in utterances.groupby(place):
    vectors = pd.DataFrame(map(embedding, clips["path"]), index=clips.index)
    background = vectors[clips["role"] == "background"]
    within = (background - background.groupby(clips["speaker"]).transform("mean")).cov().to_numpy()
    whiten = linalg.inv(linalg.cholesky(within + 0.1 * np.diag(within.diagonal())))
    vectors = (vectors - background.mean()) @ whiten
    tests = vectors[clips["role"] == "test"].set_axis(clips["utterance"][clips["role"] == "test"])
    for step, own in trials[(trials[place] == pd.Series(key, place)).all(axis=1)].groupby("step"):
        # At each step a system may use only the clips whose own step has come.
        known = clips["role"].isin(["enrol", "adapt"]) & (clips["step"] <= step)
        speakers = vectors[known].groupby(clips["speaker"]).mean()
        pairs = unit(speakers.loc[own["speaker"]].to_numpy()) * unit(tests.loc[own["utterance"]].to_numpy())
        trials.loc[own.index, "score"] = pairs.sum(axis=1)
trials.to_csv(out, index=False)
