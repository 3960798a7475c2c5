"""Additive noise."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from adaptbench import Audio, Condition, Draws, Floats, InputPath, Unsuitable, active_power
from adaptbench_plugins.conditions.sounds import coloured, draw_file, stretch_of

_EXPONENTS = {"white": 0, "pink": 1, "brown": 2}


class Noise(Condition):
    """Adds noise at a true SNR: the active speech level (ITU-T P.56) over the power of the stretch used."""

    source: Literal["white", "pink", "brown", "babble"] | InputPath = Field(
        "white", description="A colour, `babble`, or an audio file or a folder of them."
    )
    snr_db: float = Field(10, ge=-30, le=100, description="Signal-to-noise ratio.")
    pad_seconds: float = Field(0, ge=0, le=10, description="Noise alone, before and after the utterance.")
    talkers: int = Field(6, ge=1, le=64, description="Voices in `babble`.")

    @property
    def uses_background(self) -> bool:
        return self.source == "babble"

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        pad = round(self.pad_seconds * audio.rate)
        voices = list(draws.background.audio()) if self.uses_background and draws.background else []
        clips = []
        for number, speech in enumerate(audio):
            clip = np.pad(audio.channels(number), ((0, 0), (pad, pad)))
            wanted = active_power(speech, audio.rate) / 10 ** (self.snr_db / 10)
            rng = draws.rng(number)
            for channel in clip if wanted else ():
                noise = self._draw(len(channel), audio.rate, voices, rng)
                while not noise.any():
                    noise = self._draw(len(channel), audio.rate, voices, rng)
                channel += noise * np.sqrt(wanted * len(noise) / (noise @ noise))
            clips.append(clip)
        return audio.with_clips(clips)

    def _draw(self, length: int, rate: int, voices: list[Floats], rng: np.random.Generator) -> Floats:
        if isinstance(self.source, Path):
            return stretch_of(draw_file(self.source, rate, rng), length, rng)
        if self.source != "babble":
            return coloured(length, rate, _EXPONENTS[self.source], rng)
        if not voices:
            raise Unsuitable("Babble is made of the background speakers, and there are none.")
        babble = np.zeros(length, np.float32)
        for voice in rng.integers(len(voices), size=self.talkers):
            own = np.roll(voices[voice], rng.integers(1 << 30))
            if own.any() and own.std() > 0:
                babble += stretch_of(own, length, rng) / own.std()
        return babble
