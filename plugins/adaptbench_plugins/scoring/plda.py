"""Probabilistic linear discriminant analysis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from adaptbench import AcousticModel, Background, Context, Floats, Scorer, Speaker, Speech, Stored, Unsuitable
from adaptbench.methods import DevSpeakers
from adaptbench_plugins.frontends.embeddings import in_domain_vectors
from adaptbench_plugins.models.template import OneGaussian, templates_of, vectors_of

_LEAST_SHRINKAGE = 1e-6  # or a constant dimension would be divided by zero


@dataclass(frozen=True, eq=False)
class SpeakerSpace(Stored):
    """In `(x - mean) @ axes`, a speaker's vectors vary by 1 about their centre, and centres by `between`."""

    mean: Floats
    axes: Floats
    between: Floats


class Plda(Scorer):
    """The log-likelihood ratio that a `template` and an utterance's vector come from one speaker.

    x = μ + y + ε, with y ~ N(0, B) once for each speaker and ε ~ N(0, W) for each utterance: the
    two-covariance form of Ioffe's PLDA. On the axes where W is 1 and B is ψ, a template t of n vectors
    gives log N(x; a·t, 1 + a/n) - log N(x; 0, 1 + ψ), with a = nψ/(nψ + 1).

    W and B come in closed form from the background speakers' scatter. We shrink both towards a sphere
    (see `shrinkage`), or ten speakers would give only nine directions in which voices may differ. n is
    fixed, since a template's utterances share sessions and scores would otherwise drift as it grows.

    It needs background speakers with several utterances, ideally from several sessions.
    """

    requires = (OneGaussian,)

    shrinkage: float | None = Field(
        None, ge=0, le=1, description="Towards a sphere. Default: by the amount of data (Chen et al.'s OAS)."
    )
    rank: int | None = Field(None, ge=1, description="Keep this many of the directions. Default: all.")
    worth: float = Field(4, gt=0, description="n: how many independent vectors a template counts as.")

    def fit(self, model: AcousticModel, background: Background) -> SpeakerSpace:
        space = self._space(background)
        return SpeakerSpace(space.mean, space.axes[:, : self.rank], space.between[: self.rank])

    def _space(self, background: Background) -> SpeakerSpace:
        voices = [own for sessions in background.speakers() if len(own := vectors_of(Speech.join(sessions)))]
        sizes, centres = np.array([len(own) for own in voices]), [own.mean(axis=0) for own in voices]
        scatter = sum((own - centre).T @ (own - centre) for own, centre in zip(voices, centres, strict=True))
        if len(voices) < 2 or not np.any(scatter):
            raise Unsuitable("plda needs 2 background speakers, and one with two different utterances.")
        freedom = int((sizes - 1).sum())
        spreads, axes = self._shrunk(np.asarray(scatter) / freedom, freedom)
        whiten, mean = axes / np.sqrt(spreads), np.mean(centres, axis=0)
        apart = (centres - mean) @ whiten
        spreads, axes = self._shrunk(apart.T @ apart / (len(voices) - 1), len(voices) - 1)
        # A speaker's centre is measured with the noise of their few utterances.
        between = np.maximum(spreads - np.mean(1 / sizes), 0)
        return SpeakerSpace(mean, whiten @ axes, between)

    def score(self, speakers: Sequence[Speaker], tests: Speech, context: Context) -> Floats:
        space: SpeakerSpace = context.learned
        templates, vectors = (
            (each - space.mean) @ space.axes for each in (templates_of(speakers), vectors_of(tests))
        )
        trust = self.worth * space.between / (self.worth * space.between + 1)
        expected, same, other = trust * templates, 1 + trust / self.worth, 1 + space.between
        by_speaker = np.log(other / same).sum() - expected**2 @ (1 / same)
        by_utterance = vectors**2 @ (1 / other - 1 / same)
        return np.asarray((expected / same) @ vectors.T + (by_speaker[:, None] + by_utterance) / 2)

    def _shrunk(self, covariance: Floats, samples: int) -> tuple[Floats, Floats]:
        """Eigenvalues, largest first and drawn towards their mean, and eigenvectors as columns."""
        values, vectors = np.linalg.eigh(covariance)
        values, share = np.maximum(values[::-1], 0), self.shrinkage
        if share is None:
            unevenness = (samples + 1) * len(values) * values.var()
            share = min(1, (values @ values + values.sum() ** 2) / unevenness) if unevenness else 1
        return values + max(share, _LEAST_SHRINKAGE) * (values.mean() - values), vectors[:, ::-1]


class AdaptedPlda(Plda):
    """`plda` for speech from another domain than the background's, adapted on the `dev` speakers.

    Their labels are not used. μ becomes their mean. Wherever their vectors vary more about the old mean than
    W + B allows, the excess is added to W and B in the shares `within` and `between`. This is Kaldi's
    `ivector-adapt-plda`, with the shares of its SRE16 recipe. We first shrink their covariance, as for
    `plda`, since with few vectors chance alone gives large excesses.

    It only ever adds variance, so it cannot mend a domain that has less, as through a narrower channel.
    """

    def requirements(self) -> tuple[type, ...]:
        return (*self.requires, DevSpeakers)

    within: float = Field(0.75, ge=0, description="The share of the excess variance that is added to W.")
    between: float = Field(0.25, ge=0, description="The share that is added to B.")

    def _space(self, background: Background) -> SpeakerSpace:
        space, vectors = super()._space(background), in_domain_vectors(background, self.name)
        total = 1 + space.between
        to_unit_total = space.axes / np.sqrt(total)
        apart = (vectors - space.mean) @ to_unit_total
        spreads, axes = self._shrunk(np.atleast_2d(np.cov(apart.T, bias=True)), len(apart) - 1)
        shift = apart.mean(axis=0)
        spreads, axes = np.linalg.eigh(axes * spreads @ axes.T + np.outer(shift, shift))
        excess = axes * np.maximum(spreads - 1, 0) @ axes.T

        whiten = np.linalg.inv(np.linalg.cholesky(np.diag(1 / total) + self.within * excess)).T
        between, axes = np.linalg.eigh(whiten.T @ (np.diag(1 - 1 / total) + self.between * excess) @ whiten)
        return SpeakerSpace(
            vectors.mean(axis=0), to_unit_total @ whiten @ axes[:, ::-1], np.maximum(between[::-1], 0)
        )
