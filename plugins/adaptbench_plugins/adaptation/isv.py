"""Inter-session variability modelling."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from adaptbench import (
    AcousticModel,
    Adaptation,
    Background,
    Context,
    Floats,
    Mixture,
    Speaker,
    Speech,
    State,
    Unsuitable,
)
from adaptbench.methods import Enrolment
from adaptbench_plugins.models.subspace import MOST_TRAINING_UTTERANCES, CentredStatistics, Subspace

_ROUNDS = 3


class Isv(Adaptation):
    """`map` that first takes out of each utterance what differs between one speaker's recordings.

    An utterance's means are μ + d + U·x: d is the speaker's, with the prior of `map`, and x ~ N(0, I) is
    the utterance's own. An update estimates d and its utterances' x in turn, and keeps their statistics
    less U·x. For a test utterance, x is estimated once under the background model, and U·x moves that
    model and the speaker's alike.

    U is fitted by EM on how background utterances differ from their speaker's `map` estimate, which is not
    re-estimated along with it. It needs background speakers with several utterances, and removes only the
    kinds of change that they show: with one session each, it learns words and not channels.
    """

    requires = (Mixture, Enrolment)

    rank: int = Field(20, ge=1, le=1000, description="Directions in U.")
    relevance: float = Field(16, gt=0, description="How many frames the prior is worth, for each Gaussian.")
    iterations: int = Field(5, ge=1, le=1000, description="EM iterations for U.")

    @property
    def needs_background_gaussians(self) -> bool:
        return True

    def fit(self, model: AcousticModel, background: Background) -> State:
        voices = [
            own for sessions in background.speakers() if len(own := model.spoken(Speech.join(sessions))) > 1
        ]
        if not voices:
            raise Unsuitable("isv needs a background speaker with at least two utterances.")
        rng, residues = background.rng("isv"), []
        share = max(2, MOST_TRAINING_UTTERANCES // len(voices))
        for number in rng.permutation(len(voices))[: MOST_TRAINING_UTTERANCES // share]:
            centred = CentredStatistics.of(
                model.gaussians, voices[number].take(rng.permutation(len(voices[number]))[:share])
            )
            residues.append(
                centred.less(self._voice(centred.counts.sum(axis=0), centred.offsets.sum(axis=0)))
            )
        pooled = CentredStatistics(
            np.concatenate([each.counts for each in residues]),
            np.concatenate([each.offsets for each in residues]),
        )
        return model.gaussians, Subspace.fitted(pooled, self.rank, self.iterations, rng)

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        (_, subspace), prior = context.learned, context.model.gaussians
        centred = CentredStatistics.of(prior, session)
        earlier_counts, earlier = speaker.state or (np.zeros(len(prior)), np.zeros(prior.means.shape))
        counts, voice = earlier_counts + centred.counts.sum(axis=0), self._voice(earlier_counts, earlier)
        for _ in range(_ROUNDS):  # x first: d would take up the channel, and be slow to give it back
            offsets = earlier + centred.less(subspace.shifts(centred.less(voice))).offsets.sum(axis=0)
            voice = self._voice(counts, offsets)
        means = prior.means + np.sqrt(prior.variances) * voice
        return Speaker(context.model.with_means(means), (counts, offsets))

    def estimate(
        self, speakers: Sequence[Speaker], utterances: Sequence[Speech], context: Context
    ) -> list[Floats]:
        background, subspace = context.learned
        shifts = subspace.shifts(CentredStatistics.of(background, Speech.join(utterances)))
        return list(np.sqrt(background.variances) * shifts)

    def compensate(self, speaker: Speaker, compensation: Floats, context: Context) -> Speaker:
        return replace(speaker, model=speaker.model.with_means(speaker.model.gaussians.means + compensation))

    def _voice(self, counts: Floats, offsets: Floats) -> Floats:
        return offsets / (counts + self.relevance)[:, None]
