"""Maximum-likelihood linear regression."""

import numpy as np
from pydantic import Field

from adaptbench import Adaptation, Context, Speaker, Speech
from adaptbench_plugins.adaptation.regression import OCCUPIED, Form, inputs_of, regressed, simpler_forms


class Mllr(Adaptation):
    """Move all the means by one affine transform, μ ← Aμ + b, so that unused Gaussians move too.

    Source: Leggetter and Woodland (1995). The transform is shrunk towards the identity, and with too few
    occupied Gaussians it backs off to a simpler form, which is counted as `mllr_backoffs`.
    """

    form: Form = Field("full", description="Of A. A block is the statics, or one order of deltas.")
    relevance: float = Field(8, ge=0, description="Frames that the prior is worth, per parameter of a row.")

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        prior = context.model.gaussians
        seen = context.model.statistics(session) + speaker.state
        for form in simpler_forms(self.form):
            inputs = inputs_of(form, prior.dimension, session.features.description)
            if (seen.counts >= OCCUPIED).sum() > inputs.shape[1]:
                break
        context.count("mllr_backoffs", form != self.form)
        means = regressed(prior, seen, np.arange(len(prior)), inputs, prior.means, self.relevance)
        return Speaker(context.model.with_means(means), seen)
