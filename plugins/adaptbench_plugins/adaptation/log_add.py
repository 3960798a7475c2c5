"""Adding a noise to Gaussians of cepstra, by way of the spectrum, where sounds do add."""

from dataclasses import replace

import numpy as np

from adaptbench import Description, Floats, Unsuitable
from adaptbench.toolkit.gmm import Gaussians

_LEAST_VARIANCE = 0.5
"""Of the clean one."""
# In log power. A weaker sound changes nothing in float32, and its share could be denormal, which is slow.
_MOST_LEAD = 20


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
        self._slopes = (self.dct[:, None] * self._inverse).reshape(-1, self.dct.shape[1]).astype(np.float32)
        """Times each band's share of speech, the slope of each noisy cepstrum in each clean one."""

    def of(self, frames: Floats) -> Floats:
        return np.asarray(frames[..., : len(self.dct)] @ self._inverse)

    def added(
        self, speech: Gaussians, noise: Floats, mean: Floats, variance: Floats, gain: float = 0.0
    ) -> Gaussians:
        """`speech`, louder by the log `gain`, plus one Gaussian noise, with diagonal covariances.

        `noise` is its log band powers. Its `mean` and `variance` are in the features' columns, and the mean
        gives its deltas.
        """
        size, clean = len(self.dct), self.of(speech.means) + gain
        lead = (clean - noise).astype(np.float32).clip(-_MOST_LEAD, _MOST_LEAD)
        shares = 1 / (1 + np.exp(-lead))  # the speech's, of each band's power
        statics = np.maximum(clean, noise) + np.log(1 + np.exp(-abs(lead)))
        deltas = (
            shares * self.of(speech.means[:, start:] - mean[start:]) + self.of(mean[start:])
            for start in range(size, speech.dimension, size)
        )
        means = np.hstack([bands @ self.dct.T for bands in (statics, *deltas)])

        # J is (outputs, inputs, Gaussians). Off its diagonal, I - J has the same squares.
        slopes = (self._slopes @ shares.T).reshape(size, size, -1)
        own = variance.reshape(-1, size, 1) * (1 - 2 * slopes.diagonal().T)
        both = (speech.variances + variance).T.astype(np.float32, order="C").reshape(-1, size, len(speech))
        variances = own + np.einsum("oig,big->bog", np.square(slopes, out=slopes), both)
        variances = np.maximum(variances.reshape(-1, len(speech)).T, _LEAST_VARIANCE * speech.variances)
        return replace(speech, means=means, covariances=variances)
