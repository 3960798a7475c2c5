"""Linear channels."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from adaptbench import Audio, Condition, Draws, Floats, Unsuitable
from adaptbench.toolkit.dsp import convolve

_HALF_SECONDS = 0.016


def band_pass(rate: int, low_hz: float, high_hz: float, tilt_db: float = 0) -> Floats:
    """A linear-phase filter of odd length, 6 dB down at its edges and 50 dB down 60 Hz beyond."""
    if low_hz >= rate / 2:
        raise Unsuitable(f"A band from {low_hz:g} to {high_hz:g} Hz passes nothing at a rate of {rate} Hz.")
    half = round(_HALF_SECONDS * rate)
    hertz = np.fft.rfftfreq(64 * half, 1 / rate)
    octaves = np.log2(np.maximum(hertz, 50) / 1000)
    gains = ((low_hz <= hertz) & (hertz <= high_hz)) * 10 ** (tilt_db * octaves / 20)
    return np.roll(np.fft.irfft(gains), half)[: 2 * half + 1] * np.hamming(2 * half + 1)


class Channel(Condition):
    """A sharp band-pass with an optional tilt; by default the telephone band. It adds no delay.

    In the pass band a channel is a constant in the log spectrum, which `cmn` and `rasta` remove.
    What lay outside it is lost.
    """

    low_hz: float = Field(300, ge=0, description="Lower edge; 0 for none.")
    high_hz: float = Field(3400, gt=0, description="Upper edge; half the sample rate or more for none.")
    tilt_db: float = Field(0, ge=-12, le=12, description="Gain per octave, about 1 kHz.")

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.low_hz >= self.high_hz:
            raise ValueError(f"low_hz must be under high_hz, which is {self.high_hz:g}")
        return self

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        taps = band_pass(audio.rate, self.low_hz, self.high_hz, self.tilt_db)
        return audio.with_clips(
            [convolve(audio.channels(number), taps, len(taps) // 2) for number in range(len(audio))]
        )
