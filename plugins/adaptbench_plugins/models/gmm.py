"""The universal background model."""

import numpy as np
from pydantic import Field

from adaptbench import Background, Features, Mixture, Model, Speech, Unsuitable, robust_variance
from adaptbench.methods import FeatureVectors


class Gmm(Model):
    """A Gaussian mixture with diagonal covariances, trained by EM on the background speakers' speech.

    p(x) = Σ_k w_k N(x; μ_k, σ_k²). Source: Reynolds, Quatieri and Dunn (2000).

    It starts from k-means. The variance floor is a share of each feature's variance as
    its median absolute deviation gives it, so outliers cannot raise the floor; speakers' own models
    inherit it. The default is high because such small models overfit: lower it for features that form
    tight, well-separated clusters. With fewer frames than components, it has one Gaussian a frame.
    """

    requires = (FeatureVectors,)
    provides = (Mixture,)

    components: int = Field(64, ge=1, le=4096, description="The number of Gaussians.")
    iterations: int = Field(15, ge=1, le=1000, description="EM iterations.")
    variance_floor: float = Field(0.3, gt=0, le=1, description="As a share of each feature's variance.")
    frames_per_component: int = Field(
        2000, ge=10, description="Train on a random sample of at most this many frames for each Gaussian."
    )

    @property
    def last_iterations(self) -> int:
        return 0 if self.overrides(Gmm, "train") else self.iterations  # a subclass may end in any way

    def train(self, background: Background) -> Mixture:
        return self.stopped_early(background, 0)

    def stopped_early(self, background: Background, iterations: int) -> Mixture:
        rng, available = (
            background.rng("gmm"),
            sum(each.features.speech.sum() for each in background.each_session()),
        )
        share = self.components * self.frames_per_component / max(1, available)
        sessions = (each.features for each in background.each_session())
        frames = np.concatenate(
            [each.frames[each.speech & (rng.random(len(each.speech)) < share)] for each in sessions]
        )
        if not len(frames):
            raise Unsuitable("The front-end found no speech from any background speaker.")
        variance = robust_variance(frames)
        start = Mixture.from_k_means(frames, self.components, variance, self.variance_floor * variance, rng)
        left = self.iterations - iterations
        return start.trained(Speech(Features.of([frames])), left)[0] if left else start
