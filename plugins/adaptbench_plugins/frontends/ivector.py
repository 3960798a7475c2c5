"""An embedding that needs nothing but the background speakers."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from adaptbench import Background, Description, Features, FeatureStep, Speech, State, Unsuitable
from adaptbench.base import blocks
from adaptbench_plugins.models.gmm import Gmm
from adaptbench_plugins.models.subspace import (
    BLOCK_UTTERANCES,
    MOST_TRAINING_UTTERANCES,
    CentredStatistics,
    Subspace,
)


class Ivector(FeatureStep):
    """Turns each utterance's frames into one vector: its place in a total variability space.

    The means of a `gmm` are taken to move to μ + T·w for each utterance, with w ~ N(0, I). The i-vector is
    the posterior mean w = (I + Σ N_k T_kᵀ Σ_k⁻¹ T_k)⁻¹ Σ T_kᵀ Σ_k⁻¹ (F_k - N_k μ_k). T is fitted by EM on
    up to 5,000 background utterances, without their speakers' labels, and the covariances stay the GMM's.

    w holds the words and the channel as well as the voice, the more so the shorter the utterance. The
    defaults suit minutes of background speech; with many hours, try 512 Gaussians and 400 dimensions.
    """

    dimensions: int = Field(
        100, ge=1, le=1000, description="Of the vector; at most the number of background utterances."
    )
    components: int = Field(32, ge=1, le=4096, description="Gaussians in the mixture.")
    iterations: int = Field(5, ge=1, le=1000, description="EM iterations for T.")

    def describe(self, before: Description) -> Description:
        if before.embedding:
            raise Unsuitable("ivector works on frames, but here each utterance is one vector already.")
        return replace(before.opaque(), embedding=True)

    def fit(self, background: Background) -> State:
        model, rng = background.trained(Gmm(components=self.components)), background.rng("ivector")
        speech = model.spoken(background.speech())
        sample = speech.take(rng.permutation(len(speech))[:MOST_TRAINING_UTTERANCES])
        subspace = Subspace.fitted(
            CentredStatistics.of(model.gaussians, sample), self.dimensions, self.iterations, rng
        )
        return model.gaussians, subspace

    def process(self, features: Features, learned: State = None) -> Features:
        gaussians, subspace = learned
        vectors, spoken = [], []
        for block in blocks(len(features), BLOCK_UTTERANCES):
            centred = CentredStatistics.of(gaussians, Speech(features.take(range(len(features))[block])))
            vectors += list(subspace.factors(centred))
            spoken += list(centred.counts.sum(axis=1) > 0)
        return replace(Features.of(vectors), speech=np.array(spoken))
