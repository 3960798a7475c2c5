"""Speakers as single vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from adaptbench import Background, Floats, Mixture, Model, Speaker, Speech, Unsuitable, robust_variance
from adaptbench.base import sum_by_utterance
from adaptbench.methods import FeatureVectors
from adaptbench.toolkit.gmm import Gaussians


@dataclass(frozen=True, eq=False)
class OneGaussian(Mixture):
    """A mixture that stays one Gaussian, however many an adaptation asks for."""

    needed_as = 'the model "template", since it compares single vectors'

    def fresh(self, speech: Speech, components: int, rng: np.random.Generator) -> Self:
        return self


class Template(Model):
    """A speaker is one vector, the mean of a single Gaussian: the model for embeddings.

    The adaptations become update policies. `none` keeps the mean of the enrolment, `incremental` is the
    running mean, its `forgetting` an exponential one, `robust-incremental` down-weights distant vectors,
    and `window` keeps the last few. Score with `cosine` or `plda`.

    The Gaussian starts as a sphere as wide as the background's vectors, and never gets narrower: a few
    vectors say nothing about hundreds of variances. On frames, a template is their long-term mean.
    """

    requires = (FeatureVectors,)
    provides = (OneGaussian,)

    def train(self, background: Background) -> OneGaussian:
        frames = background.frames()
        variances = robust_variance(frames)[np.ptp(frames, axis=0) > 0]
        sphere = np.full(frames.shape[1], variances.mean() if len(variances) else 1.0)
        return OneGaussian(
            Gaussians(np.ones(1), frames.mean(axis=0, dtype=np.float64)[None], sphere[None], sphere)
        )


def templates_of(speakers: Sequence[Speaker]) -> Floats:
    """(speakers, dimensions)."""
    if any(speaker.transforms for speaker in speakers):
        raise Unsuitable("The adaptation transforms features, and leaves no template to compare.")
    return np.stack([speaker.model.gaussians.means[0] for speaker in speakers])


def vectors_of(speech: Speech) -> Floats:
    """For each utterance that has speech, its embedding; or the mean of its frames."""
    features = speech.features.only(speech.features.speech)
    spoken = features.lengths > 0
    if len(features.frames) == spoken.sum():
        return features.frames.astype(np.float64)
    return sum_by_utterance(features.frames, features.offsets)[spoken] / features.lengths[spoken, None]
