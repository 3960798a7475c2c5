"""Inter-session variability modelling."""

from dataclasses import replace
from functools import lru_cache
from typing import ClassVar

import numpy as np
from pydantic import Field

from adaptbench import (
    AcousticModel,
    Adaptation,
    Background,
    Context,
    Floats,
    Gaussians,
    Speaker,
    Speech,
    State,
    Unsuitable,
)
from adaptbench_plugins.models.subspace import MOST_TRAINING_UTTERANCES, Pulls, Subspace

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

    tasks: ClassVar[tuple[str, ...] | None] = ("verification",)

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
            pulls = Pulls.of(
                model.gaussians, voices[number].take(rng.permutation(len(voices[number]))[:share])
            )
            residues.append(pulls.less(self._voice(pulls.counts.sum(axis=0), pulls.offsets.sum(axis=0))))
        pooled = Pulls(
            np.concatenate([each.counts for each in residues]),
            np.concatenate([each.offsets for each in residues]),
        )
        return model.gaussians, Subspace.fitted(pooled, self.rank, self.iterations, rng)

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        (_, subspace), prior = context.learned, context.model.gaussians
        pulls = Pulls.of(prior, session)
        earlier_counts, earlier = speaker.state or (np.zeros(len(prior)), np.zeros(prior.means.shape))
        counts, voice = earlier_counts + pulls.counts.sum(axis=0), self._voice(earlier_counts, earlier)
        for _ in range(_ROUNDS):  # x first: d would take up the channel, and be slow to give it back
            offsets = earlier + pulls.less(subspace.shifts(pulls.less(voice))).offsets.sum(axis=0)
            voice = self._voice(counts, offsets)
        means = prior.means + np.sqrt(prior.variances) * voice
        return Speaker(context.model.with_means(means), (counts, offsets))

    def for_utterance(self, speaker: Speaker, utterance: Speech, context: Context) -> Speaker:
        means = speaker.model.gaussians.means + _session_shift(*context.learned, utterance)
        return replace(speaker, model=speaker.model.with_means(means))

    def _voice(self, counts: Floats, offsets: Floats) -> Floats:
        return offsets / (counts + self.relevance)[:, None]


@lru_cache(maxsize=1)  # one utterance is tried against every speaker in turn
def _session_shift(background: Gaussians, subspace: Subspace, utterance: Speech) -> Floats:
    return np.asarray(np.sqrt(background.variances) * subspace.shifts(Pulls.of(background, utterance))[0])
