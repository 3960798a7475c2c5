"""Maximum a posteriori adaptation."""

from typing import Literal

import numpy as np
from pydantic import Field

from adaptbench import AcousticModel, Adaptation, Background, Context, Speaker, Speech
from adaptbench_plugins.adaptation.cauchy import cauchy_weights, typical_log_likelihood


class Map(Adaptation):
    """Move each background Gaussian towards the speaker's frames, as far as their number warrants.

    With n a Gaussian's count over all sessions so far and a = n/(n + r): mean a·E[x] + (1-a)·μ; variance
    a·E[x²] + (1-a)·(σ² + μ²) - mean²; weight in proportion to a·n/Σn + (1-a)·w. Sources: Gauvain and Lee
    (1994); Reynolds, Quatieri and Dunn (2000).

    Frames are aligned once, under the prior, so session by session equals all at once. A Gaussian that
    the speaker has not used does not move: with little speech and a large mismatch, put `mllr` first.
    """

    requires = (AcousticModel,)

    relevance: float = Field(
        16, gt=0, description="r: how many frames the prior is worth, for each Gaussian."
    )
    adapt: tuple[Literal["means", "weights", "variances"], ...] = Field(
        ("means",), min_length=1, description="The parameters that move."
    )
    forgetting: float = Field(
        1.0, gt=0, le=1, description="Earlier statistics are multiplied by it at each session, so they fade."
    )

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        prior = adapted = context.model.gaussians
        seen = context.model.statistics(session, prior.covariance if "variances" in self.adapt else None) + (
            speaker.state and speaker.state * self.forgetting
        )
        counts = seen.counts
        if "variances" in self.adapt:
            adapted = adapted.with_covariances(
                prior.estimated(seen + prior.as_statistics(self.relevance)).covariances
            )
        if "means" in self.adapt:
            adapted = adapted.with_means(prior.means + prior.map_shift(seen, self.relevance))
        if "weights" in self.adapt:
            trust = counts / (counts + self.relevance)
            adapted = adapted.with_weights(
                trust * counts + (1 - trust) * prior.weights * prior.mixture_totals(counts)
            )
        return Speaker(context.model.with_gaussians(adapted), seen)


class RobustMap(Map):
    """`map` on statistics in which implausible frames count for little.

    A frame's weight is w = 1 / (1 + z/β), with z = max(0, c - log p(x)) under the background model and c
    the median of that over the background speech, or over the session if that is lower. So a session that
    is unlike the background throughout, as on a new phone, is a change and not a run of outliers. This joins
    MAP to the weight of Rheem, Lee and Lee, and is in neither source.

    It fails when more than half of a session is outliers. `centre = "background"` resists that, and is
    slower to follow a real change.
    """

    beta: float = Field(2.0, gt=0, description="β, as a multiple of the features' dimension.")
    centre: Literal["lower", "background"] = Field("lower", description="Which of the two medians c is.")

    def fit(self, model: AcousticModel, background: Background) -> float:
        return typical_log_likelihood(model, background)

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        model, session = context.model, context.model.select(session)
        log_likelihoods, centre = model.log_likelihoods(session), context.learned
        if self.centre == "lower":
            centre = min(centre, float(np.median(log_likelihoods)))
        weights = cauchy_weights(log_likelihoods, self.beta * model.gaussians.dimension, centre)
        return super().update(speaker, session.weighted(weights), context)
