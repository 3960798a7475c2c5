"""An imitation of speaking up in noise."""

import numpy as np
from pydantic import Field

from adaptbench import Audio, Condition, Draws, Floats, Unsuitable
from adaptbench.toolkit.dsp import convolve
from adaptbench_plugins.conditions.channel import band_pass
from adaptbench_plugins.conditions.sounds import mean_square, scaled_to

_HOP_SECONDS = 0.015


class Lombard(Condition):
    """A rough approximation of the Lombard effect: louder, brighter, higher and slower speech.

    It stretches time by waveform-similarity overlap-add, resamples and tilts. So every formant rises
    with the pitch and every sound lengthens alike, which is not so in life, and all speakers change in
    the same way. It is no substitute for speech recorded in noise. It adds no noise: put `noise` after it.
    """

    comes_before = ("array", "echo")

    gain_db: float = Field(6, ge=0, le=30, description="Rise in level.")
    tilt_db: float = Field(2, ge=0, le=12, description="Gain per octave.")
    pitch: float = Field(1.06, ge=1, le=1.5, description="Factor on pitch and formants.")
    duration: float = Field(1.1, ge=1, le=2, description="Factor on duration.")

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        import soxr

        if len(audio.samples) > 1 or audio.far_end is not None:
            raise Unsuitable("lombard changes the voice itself: put it before `array` and `echo`.")
        tilt = band_pass(audio.rate, 0, audio.rate, self.tilt_db)
        clips = []
        for speech in audio:
            slower = _stretched(speech, self.duration * self.pitch, round(_HOP_SECONDS * audio.rate))
            higher = soxr.resample(slower, audio.rate * self.pitch, audio.rate)
            power = mean_square(speech) * 10 ** (self.gain_db / 10)
            clips.append(scaled_to(convolve(higher, tilt, len(tilt) // 2), power))
        return audio.with_clips(clips)


def _stretched(samples: Floats, factor: float, hop: int) -> Floats:
    """Longer by `factor` at the same pitch: each piece is moved to where it best continues the last."""
    if factor == 1:
        return samples
    length = round(len(samples) * factor)
    source = np.pad(samples, (2 * hop, 5 * hop))
    window = np.hanning(2 * hop + 1)[:-1]
    result = np.zeros(length + 3 * hop, np.float32)
    start = 0
    for place in range(0, length + hop, hop):
        earliest = round(place / factor) + hop // 2
        natural = source[start + hop : start + 3 * hop]
        start = earliest + int(np.correlate(source[earliest : earliest + 3 * hop], natural).argmax())
        result[place : place + 2 * hop] += window * source[start : start + 2 * hop]
    return result[hop : hop + length]
