"""Parallel model combination."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from adaptbench import (
    AcousticModel,
    Adaptation,
    Background,
    Context,
    Description,
    Features,
    Floats,
    Gaussians,
    Setting,
    Speaker,
    Speech,
    State,
    Unsuitable,
)

_SMOOTHING_SECONDS = 0.1
_LEAST_STATE_FRAMES = 5
_LOUD_SHARE = 0.2
_LEAST_SPEECH = 0.1
"""Of the loud frames' power."""
_LEAST_EXCESS = 0.01
"""Of the noise's power."""
_LEAST_VARIANCE = 0.5
"""Of the clean one."""


class Pmc(Adaptation):
    """Add each test utterance's noise to the model, in the spectrum, where speech and noise do add.

    With C the cosine transform, a mean becomes C·log(g·exp(C⁻¹μ) + exp(C⁻¹n)): the log-add form of Gales
    and Young (1996). With J its slope in μ, a delta mean becomes J·Δμ, and the variances the diagonal of
    JΣJᵀ + (I - J)Σₙ(I - J)ᵀ. Each Gaussian is combined with each noise state.

    The noise is the utterance's quietest stretches, less what the training speech had already; the gain g
    compares its loudest frames with that speech's. No variance falls under half the clean one, as the noise
    is known only roughly. Noise states are levels, and may follow one another in any order.

    It needs a pause in every utterance, and cepstra that still describe a spectrum, so not `cmn`. It
    knows nothing of channels. An adaptation before it should have heard clean speech. A full covariance
    is reduced to its diagonal.
    """

    states: int = Field(1, ge=1, le=16, description="Noise states. Each multiplies the Gaussians.")
    quiet: float = Field(0.3, gt=0, le=1, description="The share of frames taken to be noise alone.")
    deltas: bool = Field(True, description="Compensate the deltas' means too.")
    variances: bool = Field(True, description="Compensate the variances too.")

    @property
    def follows_speakers(self) -> bool:
        return False

    def check(self, setting: Setting) -> None:
        _Bands(setting.description)

    def fit(self, model: AcousticModel, background: Background) -> State:
        """The training speech's own noise, and how much louder it is than the model's loud Gaussians."""
        sessions = [each.features for own in background.speakers() for each in own]
        bands, floors, levels = _Bands(sessions[0].description), [], []
        for session in sessions:
            audible = session.only(session.audible)
            for number in np.flatnonzero(audible.lengths).tolist():
                utterance = audible.take([number])
                floors.append(bands.of(self._noise(utterance).mean(axis=0)))
                levels.append(bands.level(utterance.frames, floors[-1]))
        floor = np.mean(floors, axis=0)
        return {"floor": floor, "level": float(np.mean(levels)) - bands.level(model.gaussians.means, floor)}

    def for_utterance(self, speaker: Speaker, utterance: Speech, context: Context) -> Speaker:
        features = speaker.transformed(utterance).features
        features, bands = features.only(features.audible), _Bands(features.description)
        clean, noise, floor = speaker.model.gaussians, self._noise(features), context.learned["floor"]
        level = bands.level(features.frames, bands.of(noise.mean(axis=0)))
        gain = level - bands.level(clean.means, floor) - context.learned["level"]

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
        self, clean: Gaussians, noise: Floats, gain: float, floor: Floats, bands: "_Bands"
    ) -> tuple[Floats, Floats]:
        """The means and variances of `clean` in one state of the noise."""
        heard, speech = bands.of(noise.mean(axis=0)), bands.of(clean.means) + gain
        excess = np.maximum(-np.expm1(np.minimum(floor + gain - heard, 0)), _LEAST_EXCESS)
        noisy = np.log(np.exp(speech - heard) + excess) + heard
        means = clean.means.reshape(len(clean), -1, len(bands.dct)).copy()
        variances = clean.variances.reshape(means.shape)
        slopes = bands.slopes(np.exp(speech - noisy))
        means[:, 0] = noisy @ bands.dct.T
        if self.deltas:
            means[:, 1:] = means[:, 1:] @ slopes
        if self.variances:
            of_noise = noise.var(axis=0).reshape(means.shape[1:]) @ (np.eye(len(bands.dct)) - slopes) ** 2
            variances = np.maximum(variances @ slopes**2 + of_noise, _LEAST_VARIANCE * variances)
        return means.reshape(clean.means.shape), variances.reshape(clean.means.shape)


class _Bands:
    """The log band powers that cepstra stand for."""

    def __init__(self, description: Description) -> None:
        if description.dct is None or description.level_column is None:
            raise Unsuitable(
                "pmc adds noise to spectra, so the features must still be cepstra of log band powers, with "
                "c0: mfcc and deltas, and no step that normalises, filters or projects them."
            )
        self.dct = description.dct
        self._inverse = np.linalg.pinv(self.dct).T

    def of(self, frames: Floats) -> Floats:
        return np.asarray(frames[..., : len(self.dct)] @ self._inverse)

    def level(self, frames: Floats, noise: Floats) -> float:
        """The log power of the loudest frames, less that of the log bands `noise`."""
        powers = np.sort(np.exp(self.of(frames)).sum(axis=1))
        loud = powers[int((1 - _LOUD_SHARE) * len(powers)) :].mean()
        return float(np.log(max(loud - np.exp(noise).sum(), _LEAST_SPEECH * loud)))

    def slopes(self, shares: Floats) -> Floats:
        """Jᵀ for each Gaussian, from the speech's share of each band's power."""
        return np.tensordot(shares, self._inverse.T[:, :, None] * self.dct.T[:, None, :], 1)
