"""A pretrained speaker encoder as a front-end. See docs/voice-login.md for how to install and run it."""

from dataclasses import replace
from functools import cache

import numpy as np
from resemblyzer import VoiceEncoder, preprocess_wav

from adaptbench import Audio, Description, Extractor, Features, State


@cache
def encoder() -> VoiceEncoder:
    """Loaded once in each worker."""
    return VoiceEncoder("cpu", verbose=False)


class Resemblyzer(Extractor):
    """Resemble AI's LSTM speaker encoder: 256 numbers an utterance."""

    def describe(self, rate: int) -> Description:
        return Description(embedding=True)

    def process(self, audio: Audio, learned: State = None) -> Features:
        # Its own preprocessing resamples, evens out the level and cuts long pauses.
        clips = [preprocess_wav(samples, audio.rate) if samples.any() else samples[:0] for samples in audio]
        vectors = Features.of([encoder().embed_utterance(clip) for clip in clips])
        return replace(vectors, speech=np.array([len(clip) > 0 for clip in clips]))
