"""Adding a noise to Gaussians of cepstra, by way of the spectrum, where sounds do add."""

from dataclasses import replace

import numpy as np

from adaptbench import Description, Floats, Unsuitable
from adaptbench.toolkit.gmm import Gaussians

_LEAST_VARIANCE = 0.5
"""Of the clean one."""


class Bands:
    """The log band powers that cepstra stand for."""

    def __init__(self, description: Description) -> None:
        if description.dct is None or description.level_column is None:
            raise Unsuitable(
                "Noise is to be added to spectra, so the features must still be cepstra of log band powers, "
                "with c0: mfcc and deltas, and no step that normalises, filters or projects them, like cmn."
            )
        self.dct = description.dct
        self._inverse = np.linalg.pinv(self.dct).T

    def of(self, frames: Floats) -> Floats:
        return np.asarray(frames[..., : len(self.dct)] @ self._inverse)

    def added(
        self, speech: Gaussians, noise: Floats, mean: Floats, variance: Floats, gain: float = 0.0
    ) -> Gaussians:
        """`speech`, louder by the log `gain`, plus one Gaussian noise, with diagonal covariances.

        `noise` is its log band powers. Its `mean` and `variance` are in the features' columns, and the mean
        gives its deltas.
        """
        shape, clean = (len(speech), -1, len(self.dct)), self.of(speech.means) + gain
        noisy = np.logaddexp(clean, noise)
        # The transposed slopes of the noisy cepstra in the speech's, from its share of each band's power.
        slopes = np.tensordot(np.exp(clean - noisy), self._inverse.T[:, :, None] * self.dct.T[:, None, :], 1)
        others = np.eye(len(self.dct)) - slopes
        means = speech.means.reshape(shape) @ slopes + mean.reshape(shape[1:]) @ others
        means[:, 0] = noisy @ self.dct.T
        variances = speech.variances.reshape(shape) @ slopes**2 + variance.reshape(shape[1:]) @ others**2
        variances = np.maximum(variances.reshape(speech.means.shape), _LEAST_VARIANCE * speech.variances)
        return replace(speech, means=means.reshape(speech.means.shape), covariances=variances)
