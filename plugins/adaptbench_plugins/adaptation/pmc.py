"""Parallel model combination."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic import Field

from adaptbench import (
    AcousticModel,
    Adaptation,
    Background,
    Context,
    Features,
    Floats,
    Setting,
    Speaker,
    Speech,
    State,
)
from adaptbench.toolkit.gmm import Gaussians
from adaptbench_plugins.adaptation.log_add import Bands

_SMOOTHING_SECONDS = 0.1
_LEAST_STATE_FRAMES = 5
_LOUD_SHARE = 0.2
_LEAST_SPEECH = 0.1
"""Of the loud frames' power."""
_LEAST_EXCESS = 0.01
"""Of the noise's power."""


class _Noise(NamedTuple):
    frames: Floats
    speech_level: float
    bands: Bands


class Pmc(Adaptation):
    """Add each test utterance's noise to the model, in the spectrum, where speech and noise do add.

    With C the cosine transform, a mean becomes C·log(g·exp(C⁻¹μ) + exp(C⁻¹n)): the log-add form of Gales
    and Young (1996). With J its slope in μ, a delta mean becomes J·Δμ, and the variances the diagonal of
    JΣJᵀ + (I - J)Σₙ(I - J)ᵀ. Each Gaussian is combined with each noise state.

    The noise is the utterance's quietest stretches, less what the training speech had already; the gain g
    compares its loudest frames with that speech's. No variance falls under half the clean one, as the noise
    is known only roughly. Noise states are levels, and may follow one another in any order.

    It needs a pause in every utterance, and cepstra that still describe a spectrum, so not `cmn`. It
    knows nothing of channels. An adaptation before it should have had clean speech. A full covariance
    is reduced to its diagonal.
    """

    requires = (AcousticModel,)

    states: int = Field(1, ge=1, le=16, description="Noise states. Each multiplies the Gaussians.")
    quiet: float = Field(0.3, gt=0, le=1, description="The share of frames taken to be noise alone.")
    deltas: bool = Field(True, description="Compensate the deltas' means too.")
    variances: bool = Field(True, description="Compensate the variances too.")

    @property
    def follows_speakers(self) -> bool:
        return False

    @property
    def needs_words(self) -> bool:
        return False

    def check(self, setting: Setting) -> None:
        Bands(setting.description)

    def fit(self, model: AcousticModel, background: Background) -> State:
        """The training speech's own noise, and how much louder it is than the model's loud Gaussians."""
        bands, floors, levels = Bands(next(background.each_session()).features.description), [], []
        for session in background.each_session():
            audible = session.features.only(session.features.audible)
            for number in np.flatnonzero(audible.lengths).tolist():
                utterance = audible.take([number])
                floors.append(bands.of(self._noise(utterance).mean(axis=0)))
                levels.append(_level(bands, utterance.frames, floors[-1]))
        floor = np.mean(floors, axis=0)
        return {"floor": floor, "level": float(np.mean(levels)) - _level(bands, model.gaussians.means, floor)}

    def estimate(
        self, speakers: Sequence[Speaker], utterances: Sequence[Speech], context: Context
    ) -> list[_Noise]:
        bands, found = Bands(utterances[0].features.description), []
        for speaker, utterance in zip(speakers, utterances, strict=True):
            features = speaker.transformed(utterance).features
            features = features.only(features.audible)
            noise = self._noise(features)
            found.append(_Noise(noise, _level(bands, features.frames, bands.of(noise.mean(axis=0))), bands))
        return found

    def compensate(self, speaker: Speaker, compensation: _Noise, context: Context) -> Speaker:
        (noise, level, bands), clean, floor = compensation, speaker.model.gaussians, context.learned["floor"]
        gain = level - _level(bands, clean.means, floor) - context.learned["level"]

        states = np.array_split(noise, min(self.states, max(1, len(noise) // _LEAST_STATE_FRAMES)))
        combined = [self._combined(clean, frames, gain, floor, bands) for frames in states]
        means, variances = (np.concatenate(each) for each in zip(*combined, strict=True))
        weights = np.outer([len(frames) / len(noise) for frames in states], clean.weights).ravel()
        mixtures = None if clean.mixtures is None else np.tile(clean.mixtures, len(states))
        noisy = Gaussians(weights, means, variances, clean.floor, mixtures)
        return replace(speaker, model=speaker.model.with_gaussians(noisy))

    def _noise(self, features: Features) -> Floats:
        """Frames in order of their surroundings' level: their own would pick out the noise's dips."""
        reach = round(_SMOOTHING_SECONDS * features.description.frame_rate / 2)
        levels = np.convolve(np.pad(features.energy_db, reach, "edge"), np.ones(2 * reach + 1), "valid")
        quiet = np.argsort(levels, kind="stable")[: max(1, round(self.quiet * len(levels)))]
        return features.frames[quiet].astype(np.float64)

    def _combined(
        self, clean: Gaussians, noise: Floats, gain: float, floor: Floats, bands: Bands
    ) -> tuple[Floats, Floats]:
        """The means and variances of `clean` in one state of the noise. Being steady, it has no deltas."""
        observed, statics = bands.of(noise.mean(axis=0)), len(bands.dct)
        excess = np.maximum(-np.expm1(np.minimum(floor + gain - observed, 0)), _LEAST_EXCESS)
        noisy = bands.added(
            clean, observed + np.log(excess), np.zeros(clean.dimension), noise.var(axis=0), gain
        )
        means = np.hstack([noisy.means[:, :statics], (noisy if self.deltas else clean).means[:, statics:]])
        return means, (noisy if self.variances else clean).variances


def _level(bands: Bands, frames: Floats, noise: Floats) -> float:
    """The log power of the loudest frames, less that of the log bands `noise`."""
    powers = np.sort(np.exp(bands.of(frames)).sum(axis=1))
    loud = powers[int((1 - _LOUD_SHARE) * len(powers)) :].mean()
    return float(np.log(max(loud - np.exp(noise).sum(), _LEAST_SPEECH * loud)))
