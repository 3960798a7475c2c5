"""A simulation of voices that age."""

import numpy as np
from pydantic import Field

from adaptbench import Audio, Condition, Draws, Floats, Unsuitable
from adaptbench.methods import Role
from adaptbench.toolkit.dsp import convolve
from adaptbench_plugins.conditions.one_of import SPEAKERS_OWN
from adaptbench_plugins.conditions.sounds import mean_square, scaled_to

_HALF_SECONDS = 0.008
_RIPPLES = 6
_MOST_LOG_WARP = 0.4
_MOST_DB = 30


class Drift(Condition):
    """Moves each speaker's voice a little further in a direction of their own at every session.

    After n sessions, every frequency is multiplied by exp(±n·warp), up or down for good, and the spectrum by
    a smooth curve of the speaker's own, of n·`ripple_db` root mean square. The first session is unchanged,
    and so is the level. Neither grows without end: the warp stops at 50%, and the curve at 30 dB.

    This is simulated ageing. Real voices change unevenly and in more ways, and here the tempo moves with
    the pitch. It tells a method that tracks from one that only accumulates, but not by how much in life.
    Speakers drift apart, so they become easier to tell apart: compare methods, and not steps.
    """

    comes_before = ("array", "echo")

    on: tuple[Role, ...] = Field(SPEAKERS_OWN, min_length=1, description="The speech it applies to.")
    warp: float = Field(0.025, ge=0, le=0.1, description="The change of pitch and formants in a session.")
    ripple_db: float = Field(2.0, ge=0, le=6, description="The change of the spectrum in a session.")

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        if len(audio.samples) > 1 or audio.far_end is not None:
            raise Unsuitable("drift changes the voice itself: put it before `array` and `echo`.")
        return audio.with_clips(
            [
                self._aged(speech, audio.rate, sessions, draws.speaker_rng(number)) if sessions else speech
                for number, (speech, sessions) in enumerate(zip(audio, draws.positions, strict=True))
            ]
        )

    def _aged(self, speech: Floats, rate: int, sessions: int, rng: np.random.Generator) -> Floats:
        import soxr

        warp = np.exp(rng.choice([-1, 1]) * min(sessions * self.warp, _MOST_LOG_WARP))
        half, ripples = round(_HALF_SECONDS * rate), rng.normal(size=_RIPPLES)
        curve = ripples @ np.cos(np.outer(np.arange(1, _RIPPLES + 1), np.linspace(0, np.pi, half + 1)))
        gains = 10 ** (curve / np.sqrt(np.mean(curve**2)) * min(sessions * self.ripple_db, _MOST_DB) / 20)
        aged = convolve(soxr.resample(speech, rate * warp, rate), np.roll(np.fft.irfft(gains), half), half)
        return scaled_to(aged, mean_square(speech))
