"""Mel-frequency cepstra."""

from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from adaptbench import Audio, Description, Features, Floats, State, Unsuitable
from adaptbench.toolkit.dsp import dct_matrix, mel_bank
from adaptbench_plugins.frontends.framed import WARP, Framed, band_powers


class Mfcc(Framed):
    """Mel-frequency cepstral coefficients: `DCT(log(mel bank · |FFT|²))`.

    After Davis and Mermelstein (1980). The numbers are Kaldi's with a Hamming window and no dither
    or lifter. The gain moves c0 alone. Noise fills the valleys of the spectrum and moves them all.
    """

    ceps: int = Field(20, ge=1, le=128, description="Cepstra computed, counting c0.")
    c0: bool = Field(True, description="Keep c0, the level.")
    bands: int = Field(24, ge=2, le=128, description="Mel bands.")
    low_hz: float = Field(20, ge=0, description="Lower edge of the first band.")
    high_hz: float | None = Field(None, gt=0, description="Upper edge of the last. Default: half the rate.")
    warp: float = WARP

    @model_validator(mode="after")
    def _enough_bands(self) -> Self:
        if self.ceps > self.bands:
            raise ValueError(f"{self.bands} bands give at most {self.bands} cepstra; raise `bands`")
        if self.ceps == 1 and not self.c0:
            raise ValueError("one cepstrum without c0 leaves nothing")
        return self

    def describe(self, rate: int) -> Description:
        self._bank(rate)
        return replace(super().describe(rate), level_column=0 if self.c0 else None, dct=self._dct())

    def process(self, audio: Audio, learned: State = None) -> Features:
        framing = self.framing(audio.rate)
        measure = band_powers(self._bank(audio.rate))
        dct = self._dct().T.astype(np.float32, order="C")
        return framing.extract(audio, lambda frames: np.log(measure(frames)) @ dct, framing.fft_size)

    def _dct(self) -> Floats:
        return dct_matrix(self.ceps, self.bands)[0 if self.c0 else 1 :]

    def _bank(self, rate: int) -> Floats:
        high_hz = self.high_hz or rate / 2
        if not self.low_hz < high_hz <= rate / 2:
            raise Unsuitable(f"mfcc needs low_hz < high_hz <= {rate / 2:g}, which is half the sample rate.")
        bank = mel_bank(rate, self.framing(rate).fft_size, self.bands, self.low_hz, high_hz, self.warp)
        if not bank.any(axis=0).all():
            raise Unsuitable(
                f"At {rate} Hz some of mfcc's bands are empty: lower `bands` or raise `frame_ms`."
            )
        return bank
