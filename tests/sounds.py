"""Sounds and measures that the tests of front-ends and conditions share."""

from functools import cache

import numpy as np

from adaptbench import Audio, Draws
from adaptbench.methods import BackgroundInMemory
from adaptbench_plugins.corpora.synthetic import Synthetic

RATE = 8000


@cache
def spoken(count=4, words=2, rate=RATE, seed=1):
    """One simulated utterance from each of `count` speakers."""
    corpus = Synthetic(speakers=count, sessions=1, takes=1, words=words, rate=rate, seed=seed)
    return Audio.of([corpus.read(utterance).data for utterance in corpus.utterances(print)], rate)


def draws_for(audio, seed=1):
    """Each utterance is its own session, and other speakers make up the background."""
    names = [str(number) for number in range(len(audio))]
    return Draws(names, names, str(seed), BackgroundInMemory([], spoken(8, 6, audio.rate, seed=2)))


def under(condition, audio, seed=1):
    return condition.corrupt_audio(audio, draws_for(audio, seed))


def white(length, seed=0):
    return 0.1 * np.random.default_rng(seed).standard_normal(length).astype(np.float32)


def level_db(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=np.float64)))


def snr_db(clean, processed):
    return level_db(clean) - level_db(processed - clean)


def gain_db(before, after, hertz, rate=RATE):
    """The power gain at these frequencies."""
    from scipy.signal import welch

    grid, power = welch(np.stack([before, after]), rate, nperseg=512)
    return np.interp(hertz, grid, 10 * np.log10(power[1] / power[0]))


def p56_level_db(samples, rate=RATE):
    """ITU-T P.56 method B as the standard words it: sample by sample, with thresholds 6 dB apart."""
    decay = np.exp(-1 / (0.03 * rate))
    thresholds = 2.0 ** np.arange(-24, 1)
    envelope, first, second = [], 0.0, 0.0
    for sample in np.abs(samples).tolist():
        first = decay * first + (1 - decay) * sample
        second = decay * second + (1 - decay) * first
        envelope.append(second)
    times = np.arange(len(samples))
    last_above = np.maximum.accumulate(np.where(envelope >= thresholds[:, None], times, -np.inf), axis=1)
    active = (times - last_above <= 0.2 * rate).sum(axis=1)
    levels = 10 * np.log10(np.square(samples, dtype=np.float64).sum() / np.maximum(active, 1))
    excess = levels - 20 * np.log10(thresholds)
    crossing = np.argmax(excess <= 15.9)
    return np.interp(15.9, excess[[crossing, crossing - 1]], levels[[crossing, crossing - 1]])
