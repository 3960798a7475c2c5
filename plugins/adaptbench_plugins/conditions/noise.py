"""Additive noise."""

from abc import ABC
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from pydantic import Field

from adaptbench import Audio, Condition, Draws, Floats, Unsuitable
from adaptbench.toolkit.dsp import active_power
from adaptbench_plugins.conditions.sounds import (
    SoundPath,
    coloured,
    file_drawer,
    mean_square,
    padded,
    scaled_to,
    stretch_of,
)

Source: TypeAlias = Literal["white", "pink", "brown", "blue", "babble", "talker"] | SoundPath
Player: TypeAlias = Callable[[int, np.random.Generator], Floats]
"""Draws so many samples of a sound."""
SOURCES = "A colour, `babble`, one competing `talker`, or an audio file or a folder of them."

_EXPONENTS = {"white": 0, "pink": 1, "brown": 2, "blue": -1}
_BABBLE_TALKERS = 6
_MOST_DRAWS = 1000


class Interference(Condition, ABC):
    """A condition that plays a second sound beside the speech."""

    source: Source = Field("white", description=SOURCES)
    snr_db: float = Field(10, ge=-30, le=100, description="Active speech level over this sound's power.")

    @property
    def uses_background(self) -> bool:
        return self.source in ("babble", "talker")

    def _powers(self, audio: Audio) -> list[float]:
        """The mean square that the sound must have beside each utterance."""
        return [active_power(speech, audio.rate) / 10 ** (self.snr_db / 10) for speech in audio]

    def _player(self, rate: int, draws: Draws) -> Player:
        """Draws stretches of the source that are not digital silence."""
        draw = self._any_stretch(rate, draws)

        def play(length: int, rng: np.random.Generator) -> Floats:
            for _ in range(_MOST_DRAWS):
                sound = draw(length, rng)
                if length == 0 or mean_square(sound):
                    return sound
            raise Unsuitable(f"{self.source} is almost all digital silence. Trim it, or use it in `bursts`.")

        return play

    def _any_stretch(self, rate: int, draws: Draws) -> Player:
        if isinstance(self.source, Path):
            draw_file = file_drawer(self.source, rate)
            return lambda length, rng: stretch_of(draw_file(rng), length, rng)
        if (exponent := _EXPONENTS.get(self.source)) is not None:
            return lambda length, rng: coloured(length, rate, exponent, rng)
        if draws.background is None or not len(voices := draws.background.audio().mono):
            raise Unsuitable(f"{self.source} is made of the background speakers' audio, and there is none.")
        talkers = _BABBLE_TALKERS if self.source == "babble" else 1
        return lambda length, rng: np.sum(
            [scaled_to(stretch_of(voices, length, rng), 1) for _ in range(talkers)], axis=0
        )


class Noise(Interference):
    """Adds noise at a true SNR: the active speech level (ITU-T P.56) over the power of the stretch used.

    Each utterance draws its own file and stretch; a short file is looped. `babble` is six background
    speakers at equal levels and `talker` is one, so neither holds a tested voice. The level is measured
    before any padding. The microphones of an array each get their own draw, which is the easiest noise
    for a beamformer.
    """

    pad_seconds: float = Field(0, ge=0, le=10, description="Noise alone, before and after the utterance.")
    swing_db: float = Field(0, ge=0, le=30, description="The noise's level swings this far up and down.")
    swing_hz: float = Field(1, gt=0, le=50, description="Swings a second.")

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        powers, play = self._powers(audio), self._player(audio.rate, draws)
        pad = round(self.pad_seconds * audio.rate)
        audio = padded(audio, pad, pad)
        noisy = audio.samples.copy()
        for number, power in enumerate(powers):
            rng = draws.rng(number)
            phase = rng.random()
            for channel in noisy[:, audio.offsets[number] : audio.offsets[number + 1]]:
                noise = play(len(channel), rng)
                if self.swing_db:
                    noise = noise * self._swing(len(noise), audio.rate, phase)
                channel += scaled_to(noise, power)
        return audio.with_samples(noisy)

    def _swing(self, length: int, rate: int, phase: float) -> Floats:
        angles = 2 * np.pi * (phase + self.swing_hz / rate * np.arange(length))
        return np.asarray(10 ** (self.swing_db / 20 * np.sin(angles.astype(np.float32))))
