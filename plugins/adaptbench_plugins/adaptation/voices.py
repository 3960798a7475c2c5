"""Methods that place a new speaker among the background speakers, and so need little or no speech."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from pydantic import Field

from adaptbench import (
    AcousticModel,
    Adaptation,
    Background,
    Context,
    Floats,
    Speaker,
    Speech,
    State,
    Unsuitable,
)
from adaptbench.base import counted
from adaptbench.toolkit.gmm import Statistics
from adaptbench.toolkit.hmm import HmmSet
from adaptbench_plugins.adaptation.regression import split_tree
from adaptbench_plugins.adaptation.scoped import Scoped, total_log_likelihoods

_RELEVANCE = "r of the `map` that makes the background speakers' models."
_LEAST_SPREAD = 1e-6


def _speakers_statistics(
    model: AcousticModel, background: Background, method: Adaptation
) -> list[Statistics]:
    seen = [model.statistics(Speech.join(sessions)) for sessions in background.speakers()]
    seen = [each for each in seen if each.counts.sum() >= 1]
    if len(seen) < 2:
        raise Unsuitable(
            f"{method.name} compares background speakers, and has {counted(len(seen), 'speaker')}."
        )
    return seen


def _supervectors(model: AcousticModel, speakers: list[Statistics], relevance: float) -> Floats:
    """(speakers, K·D): each one's shifts, in standard deviations."""
    deviations = np.sqrt(model.gaussians.variances)
    return np.stack([(model.gaussians.map_shift(seen, relevance) / deviations).ravel() for seen in speakers])


class Eigenvoices(Scoped):
    """Describe a speaker by a few weights: μ ← μ + m + Σ w·e, where the e are the main ways voices differ.

    Each background speaker's means are adapted by MAP and stacked; m is their mean shift and the e their
    principal components, in standard deviations. The weights maximise the likelihood of all sessions so
    far, by one linear system. Source: Kuhn, Junqua, Nguyen and Niedzielski (2000).

    It learns from one word, and soon stops learning: follow it with `map`. N background speakers span only
    N - 1 voices, so it needs many, each saying most things, and it cannot follow a new noise.
    """

    voices: int = Field(20, ge=1, le=1000, description="The most components kept.")
    relevance: float = Field(8, gt=0, description=_RELEVANCE)

    @property
    def needs_background_gaussians(self) -> bool:
        return True

    def fit(self, model: AcousticModel, background: Background) -> State:
        vectors = _supervectors(model, _speakers_statistics(model, background, self), self.relevance)
        centre = vectors.mean(axis=0)
        _, spreads, directions = np.linalg.svd(vectors - centre, full_matrices=False)
        directions = directions[spreads > _LEAST_SPREAD * spreads[0]][: self.voices]
        deviations = np.sqrt(model.gaussians.variances).ravel()
        return {"centre": centre * deviations, "voices": directions * deviations}

    def adapted(self, speech: Speech, state: State, context: Context) -> Speaker:
        prior, voices = context.model.gaussians, context.learned["voices"]
        seen = context.model.statistics(speech) + state
        centre = prior.means + context.learned["centre"].reshape(prior.means.shape)
        precisions = seen.counts[:, None] / prior.variances
        errors = seen.first / prior.variances - precisions * centre
        weights = np.linalg.lstsq((voices * precisions.ravel()) @ voices.T, voices @ errors.ravel())[0]
        return Speaker(context.model.with_means(centre + (weights @ voices).reshape(centre.shape)), seen)


class SpeakerClusters(Adaptation):
    """Keep a model for each group of similar background speakers, and use the likeliest.

    Speakers are split by 2-means on their MAP-adapted means, and a group's model is the background model
    adapted to all its members. The choice is made on the speaker's sessions so far; until there is one,
    on each test utterance alone, which takes a recognition for each group. In `["speaker-clusters",
    "mllr"]` the chosen model is MLLR's prior. A likelihood ratio's denominator stays the background model.

    We adapt each group's means and do not train it afresh, so a small group is safe. With few background
    speakers the groups are individuals, and fit a new speaker worse than the background model does.
    """

    requires = (AcousticModel,)

    clusters: int = Field(2, ge=2, le=256, description="The most groups.")
    relevance: float = Field(16, gt=0, description=_RELEVANCE)

    @property
    def needs_background_gaussians(self) -> bool:
        return True

    def fit(self, model: AcousticModel, background: Background) -> State:
        speakers = _speakers_statistics(model, background, self)
        _, groups = split_tree(_supervectors(model, speakers, self.relevance), self.clusters)
        pooled = [sum((speakers[member] for member in group[1:]), speakers[group[0]]) for group in groups]
        return np.stack([model.gaussians.map_shift(seen, self.relevance) for seen in pooled])

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        models = _shifted(context.model, context.learned)
        totals = np.concatenate([total_log_likelihoods(each, [session]) for each in models])
        totals += 0 if speaker.state is None else speaker.state
        return Speaker(models[totals.argmax()], totals)

    def estimate(
        self, speakers: Sequence[Speaker], utterances: Sequence[Speech], context: Context
    ) -> list[AcousticModel | None]:
        """The model for each utterance of a speaker who has not been placed yet."""
        found: list[AcousticModel | None] = []
        pairs = zip(speakers, utterances, strict=True)
        for (model, placed), own in groupby(pairs, lambda pair: (pair[0].model, pair[0].state is not None)):
            if placed or not isinstance(model, HmmSet):
                found += [None for _ in own]
                continue
            models, parts = _shifted(model, context.learned), [each.transformed(part) for each, part in own]
            totals = [total_log_likelihoods(each, parts) for each in models]
            found += [models[best] for best in np.argmax(totals, axis=0)]
        return found

    def compensate(self, speaker: Speaker, compensation: AcousticModel | None, context: Context) -> Speaker:
        return speaker if compensation is None else replace(speaker, model=compensation)


def _shifted(model: AcousticModel, shifts: Floats) -> list[AcousticModel]:
    return [model.with_means(model.gaussians.means + shift) for shift in shifts]
