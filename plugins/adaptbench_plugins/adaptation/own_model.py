"""The four systems of Rheem, Lee and Lee: each speaker has their own Gaussians, or their own adapter."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np
from pydantic import Field

from adaptbench import AcousticModel, Adaptation, Context, Effect, Setting, Speaker, Speech, Unsuitable
from adaptbench.methods import Enrolment
from adaptbench.toolkit.gmm import Covariance, Statistics, Weigh
from adaptbench.toolkit.hmm import HmmSet
from adaptbench.toolkit.networks import GradientSteps, PretrainedNetwork
from adaptbench_plugins.adaptation.cauchy import cauchy_weights
from adaptbench_plugins.adaptation.fine_tune import FineTune, incremented, retrained

_RECENT_VECTORS = 30


class _OwnModel(Adaptation):
    requires = (AcousticModel,)

    components: int = Field(16, ge=1, le=4096, description="Gaussians in a speaker's own mixture.")
    iterations: int = Field(10, ge=1, le=1000, description="EM iterations when a model is trained.")
    covariance: Covariance = Field("diagonal", description="Of the speaker's Gaussians.")
    relevance: float = Field(
        8, ge=0, description="For HMMs only: how many frames each speaker-independent Gaussian is worth."
    )

    @property
    def effect(self) -> Effect:
        return "replaces"

    def _prior(self, context: Context) -> Statistics | None:
        """A speaker's HMMs keep every state of the background's, and most states get only a few frames."""
        if not isinstance(context.model, HmmSet):
            return None
        gaussians = context.model.gaussians.with_covariance_type(self.covariance)
        sizes = gaussians.mixture_totals(np.ones(len(gaussians)))
        return gaussians.as_statistics(self.relevance * sizes * gaussians.weights)

    def _train(
        self, speech: Speech, context: Context, weigh: Weigh | None = None
    ) -> tuple[AcousticModel, Statistics]:
        speech = seeds = context.model.select(speech)
        if weigh:  # a Gaussian that starts on an outlier would make outliers look likely
            seeds = speech.only(weigh(context.model.log_likelihoods(speech)) > 0.5)
        start: AcousticModel = context.model.fresh(seeds, self.components, context.rng)
        start = start.with_gaussians(start.gaussians.with_covariance_type(self.covariance))
        return start.trained(speech, self.iterations, weigh, self._prior(context))


class NoAdaptation(_OwnModel):
    """Enrol, then ignore every later session. In the words task, the speaker-independent model.

    Enrolment is maximum-likelihood EM on the first session, as for `incremental` and `retrain-all`, so
    all three are the same system at step 0. It is not the step 0 of `map`, which is usually better.
    """

    name: ClassVar[str] = "none"

    def requirements(self) -> tuple[type, ...]:
        return ()  # only enrolment touches the model

    def check(self, setting: Setting) -> None:
        if setting.provides(Enrolment):
            setting.require(self, AcousticModel)

    def enrol(self, session: Speech, context: Context) -> Speaker:
        return Speaker(self._train(session, context)[0])


class _AlsoOnNetworks(_OwnModel):
    """The other parameters are for Gaussians, so one entry of a suite can serve both kinds of model."""

    training: GradientSteps | None = Field(
        None, description='For networks only: the gradient steps and their loss. Default: "fine-tune".'
    )

    def requirements(self) -> tuple[type, ...]:
        return ()  # one kind of model or the other

    def check(self, setting: Setting) -> None:
        if not setting.provides(PretrainedNetwork):
            setting.require(self, AcousticModel)
        elif self.training and not self.training.supervised:
            raise Unsuitable(f"{self.name} learns from transcripts, and {self.training.name} does not.")


class RetrainAll(_AlsoOnNetworks):
    """Keep every session's features, and train a new model on all of them at each step.

    This is the "GMM with no adaptation" of Rheem, Lee and Lee: the accuracy that the incremental methods
    aim at. Its state and its update time grow with every session.

    HMMs are retrained by Baum-Welch from the speaker-independent ones, whose transitions they keep and
    whose Gaussians count as `relevance` frames each. A network is fine-tuned from its pretrained weights.
    """

    @property
    def effect(self) -> Effect:
        return "redraws"

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        if isinstance(context.model, PretrainedNetwork):
            return retrained(self.training or FineTune(), speaker, session, context)
        session = context.model.select(session)
        kept = Speech.join([Speech(*speaker.state), session] if speaker.state else [session])
        return Speaker(self._train(kept, context)[0], (kept.features, kept.labels, kept.weights))


class Incremental(_AlsoOnNetworks):
    """Fold each session into the speaker's own model, keeping only its sufficient statistics.

    With γ the posteriors under the model so far: N ← λN + Σγ, F ← λF + Σγx, S ← λS + Σγx²; then
    μ = F/N, σ² = S/N - μ², and weights in proportion to N. Source: equations 4 and 5 of Rheem, Lee and
    Lee, with every frame weight 1.

    We pool exact statistics, where the paper centres the variance on the old mean and recounts under the
    new model. Earlier frames are never realigned, so a poor enrolment is outgrown only slowly. HMMs are not
    enrolled: the speaker-independent Gaussians stand in, as `relevance` frames each that never fade.

    A network's adapter θ is fine-tuned on the session, with the penalty ½ Σ N·(θ - θ₀)² on leaving where it
    was. N ← λN + Σg², with g each utterance's gradient, so curvature adds up as counts do (online Laplace).
    """

    _robust: ClassVar[bool] = False

    forgetting: float = Field(
        1.0, gt=0, le=1, description="λ: below 1, older sessions fade, for voices that drift."
    )

    def _weigh(self, context: Context) -> Weigh | None:
        return None

    def enrol(self, session: Speech, context: Context) -> Speaker:
        return Speaker(*self._train(session, context, self._weigh(context)))

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        if isinstance(context.model, PretrainedNetwork):
            steps = self.training or FineTune()
            return incremented(steps, speaker, session, context, self.forgetting, self._robust)
        return self._updated(speaker, session, context, self._weigh(context))

    def _updated(self, speaker: Speaker, session: Speech, context: Context, weigh: Weigh | None) -> Speaker:
        model, session = speaker.model, speaker.model.select(session)
        if weigh:
            session = session.weighted(weigh(model.log_likelihoods(session)))
        gaussians = model.gaussians.with_covariance_type(self.covariance)
        pooled = model.statistics(session, self.covariance) + (
            speaker.state and speaker.state * self.forgetting
        )
        return Speaker(model.with_gaussians(gaussians.estimated(pooled + self._prior(context))), pooled)


class RobustIncremental(Incremental):
    """`incremental` with each frame weighted by how plausible it is: the method of Rheem, Lee and Lee.

    Enrolment is their equation 3, EM with weights; updates are their equations 4 and 5. A frame's weight
    is w = 1 / (1 + z/β), with z = max(0, c - log p(x)) under the speaker's model and c the session's
    median log p. A session of embeddings may be one vector, so there c is the median over the 30 vectors
    before it, the enrolment's included. Only the first update after enrolling on one vector has no such c.

    The paper has z = log p, which does not work, and leaves the start of EM open: we start only from
    frames that the background model finds plausible. Outliers in test speech still need `robust-llr`.
    It fails when more than half of a session is outliers, and ignores noise that touches every frame.

    On a network whole utterances are weighted, by their transcript's loss L for each symbol under the model
    so far: w = 1 / (1 + (2z)²), with z = max(0, log(L/c)) and c the median L of the last 30, but at least 1.
    Those under 0.3 are left out, and counted as `implausible`.
    """

    _robust: ClassVar[bool] = True

    beta: float = Field(2.0, gt=0, description="For Gaussians: β, over the features' dimension.")

    def _weigh(self, context: Context, centre: float | None = None) -> Weigh:
        return partial(cauchy_weights, beta=self.beta * context.model.gaussians.dimension, centre=centre)

    def enrol(self, session: Speech, context: Context) -> Speaker:
        speaker, features = super().enrol(session, context), context.model.select(session).features
        if not features.description.embedding:
            return speaker
        if (count := len(features.frames)) < 2:
            return replace(speaker, state=(speaker.state, np.empty(0)))
        # Each as far from the template as it is from the mean of the others, as a new vector would be.
        apart = features.frames + (features.frames - features.frames.mean(axis=0)) / (count - 1)
        recent = speaker.model.log_likelihoods(Speech(features.with_frames(apart)))
        return replace(speaker, state=(speaker.state, recent[-_RECENT_VECTORS:]))

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        if not session.features.description.embedding:
            return super().update(speaker, session, context)
        pooled, recent = speaker.state or (None, np.empty(0))
        weigh = self._weigh(context, float(np.median(recent)) if len(recent) else None)
        updated = self._updated(replace(speaker, state=pooled), session, context, weigh)
        recent = np.concatenate([recent, speaker.model.log_likelihoods(session)])
        return replace(updated, state=(updated.state, recent[-_RECENT_VECTORS:]))
