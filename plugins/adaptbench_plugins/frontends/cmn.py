"""Normalising the mean and variance of features."""

from typing import Literal

import numpy as np
from pydantic import Field

from adaptbench import Background, Features, Floats, State
from adaptbench.base import sum_by_utterance
from adaptbench.toolkit.dsp import leaky_sum
from adaptbench_plugins.frontends.deltas import AlongTime


class Cmn(AlongTime):
    """Cepstral mean normalisation: subtracts the mean frame, and with it any fixed channel.

    The mean is over the frames marked as speech so far: put `vad` first to leave pauses out. Digital
    silence never counts. The mean of a short utterance holds part of the word and of the voice, and
    they go too; `scope = "session"` spares the word. A test utterance always stands alone.
    """

    scope: Literal["utterance", "session"] = Field("utterance", description="What shares one mean.")

    @property
    def pools_sessions(self) -> bool:
        return self.scope == "session"

    def process(self, features: Features, learned: State = None) -> Features:
        return features.with_frames(features.frames - self._mean(features.frames, features))

    def _mean(self, values: Floats, features: Features) -> Floats:
        """For each frame, the mean of `values` over the speech in its scope."""
        marked = values if features.speech.all() else values * features.speech[:, None]
        sums = sum_by_utterance(marked, features.offsets)
        counts = sum_by_utterance(features.speech, features.offsets)
        if self.pools_sessions and features.sessions is not None:
            _, session = np.unique(features.sessions, return_inverse=True)
            pooled = np.zeros_like(sums)
            np.add.at(pooled, session, sums)
            sums, counts = pooled[session], np.asarray(np.bincount(session, counts)[session], np.float64)
        means = sums / np.maximum(counts, 1)[:, None]
        return np.repeat(means.astype(np.float32), features.lengths, axis=0)


class Cmvn(Cmn):
    """As `cmn`, and then divides each column by its standard deviation.

    Noise shrinks the spread of cepstra, and this restores it. A single word gives a poor estimate.
    """

    def process(self, features: Features, learned: State = None) -> Features:
        centred = super().process(features).frames
        spread = np.sqrt(self._mean(centred * centred, features))
        return features.with_frames(centred / np.where(spread > 0, spread, 1))


class RealtimeCmn(AlongTime):
    """Subtracts a running mean, `m[t] = α·x[t] + (1 - α)·m[t-1]`, and so needs no later frame.

    The mean starts from that of the background speech in every utterance, and moves only on frames
    marked as speech. After one time constant 63% of a channel is gone, so an utterance much shorter
    than that is hardly compensated.
    """

    seconds: float = Field(5, ge=0.05, le=600, description="The time constant.")

    def fit(self, background: Background) -> State:
        return background.frames().mean(axis=0, dtype=np.float64).astype(np.float32)

    def process(self, features: Features, learned: State = None) -> Features:
        pole = float(np.exp(-1 / (self.seconds * features.description.frame_rate)))
        centred = features.with_frames(features.frames - learned)
        speech = centred.only(features.speech)
        means = (1 - pole) * leaky_sum(speech.frames, speech.offsets, pole)
        latest = np.cumsum(features.speech) - 1
        begun = latest >= np.repeat(speech.offsets[:-1], features.lengths)
        frames = centred.frames.copy()
        frames[begun] -= means[latest[begun]]
        return features.with_frames(frames)
