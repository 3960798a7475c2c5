"""Score normalisation against a cohort of background speakers."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from adaptbench import Floats, Normaliser, ScoreMatrix, State, Unsuitable

Needs = tuple[Literal["cohort_models", "cohort_speech", "dev"], ...]


class StandardScores:
    """The scoring puts impostors' scores at about 0, with a standard deviation of about 1."""


def standardised(scores: Floats, cohort: Floats | None, axis: int, top: int | None = None) -> Floats:
    """(scores - mean) / deviation, of the cohort's scores along `axis`, or of the `top` highest of them."""
    if cohort is None:
        raise Unsuitable("The normaliser before this one leaves no cohort scores on its scale.")
    cohort = cohort.astype(np.float64)
    if top is not None and top < cohort.shape[axis]:
        cohort = -np.partition(-cohort, top - 1, axis=axis).take(range(top), axis=axis)  # NaN sorts last
    known = ~np.isnan(cohort)
    count = np.maximum(known.sum(axis, keepdims=True), 1)
    mean = np.nansum(cohort, axis, keepdims=True) / count
    deviation = np.sqrt(np.nansum((cohort - mean) ** 2, axis, keepdims=True) / count)
    # A model that never saw speech scores everything alike, and has no scale to divide by.
    return np.asarray((scores - mean) / np.where(deviation > 1e-6, deviation, 1.0))


class ZNorm(Normaliser):
    """Standardise each speaker's scores by how their model scores the cohort's speech.

    (s - μ_model) / σ_model. Source: Auckenthaler, Carey and Lloyd-Thomas (2000). Followed by `t-norm`,
    it is ZT-norm.

    The cohort's speech gets the background's condition, so it does not follow noise at test time.
    """

    provides = (StandardScores,)
    needs: ClassVar[Needs] = ("cohort_speech",)

    def normalise(self, scores: ScoreMatrix, learned: State = None) -> ScoreMatrix:
        rivals = None
        if scores.cohort_models is not None and scores.cohort_both is not None:
            rivals = standardised(scores.cohort_models, scores.cohort_both, axis=1)
        return ScoreMatrix(standardised(scores.trials, scores.cohort_speech, axis=1), cohort_models=rivals)


class TNorm(Normaliser):
    """Standardise each test utterance's scores by how the cohort's models score it.

    (s - μ_test) / σ_test. Source: Auckenthaler, Carey and Lloyd-Thomas (2000). The cohort is enrolled
    with the cell's own adaptation, through as many of the steps as it has sessions for.

    A cohort of a few speakers gives a noisy σ.
    """

    provides = (StandardScores,)
    needs: ClassVar[Needs] = ("cohort_models",)

    def normalise(self, scores: ScoreMatrix, learned: State = None) -> ScoreMatrix:
        speech = None
        if scores.cohort_speech is not None and scores.cohort_both is not None:
            speech = standardised(scores.cohort_speech, scores.cohort_both, axis=0)
        return ScoreMatrix(standardised(scores.trials, scores.cohort_models, axis=0), cohort_speech=speech)


def _symmetric(scores: ScoreMatrix, top: int | None) -> ScoreMatrix:
    by_model = standardised(scores.trials, scores.cohort_speech, axis=1, top=top)
    return ScoreMatrix((by_model + standardised(scores.trials, scores.cohort_models, axis=0, top=top)) / 2)


class SNorm(Normaliser):
    """The mean of the `z-norm` and `t-norm` scores.

    ((s - μ_model)/σ_model + (s - μ_test)/σ_test) / 2. Source: Kenny (2010). It shares their limits.
    """

    provides = (StandardScores,)
    needs: ClassVar[Needs] = ("cohort_models", "cohort_speech")

    def normalise(self, scores: ScoreMatrix, learned: State = None) -> ScoreMatrix:
        return _symmetric(scores, top=None)


class AsNorm(Normaliser):
    """Adaptive `s-norm`: each side's μ and σ come from its `top` highest cohort scores only.

    Source: Matějka et al. (2017), their first variant. A side with no more than `top` cohort scores uses
    them all, as `s-norm` does; the gain comes with cohorts of hundreds (see `protocol.cohort`).
    """

    provides = (StandardScores,)
    needs: ClassVar[Needs] = ("cohort_models", "cohort_speech")

    top: int = Field(50, ge=2, description="How many of the closest cohort scores count.")

    def normalise(self, scores: ScoreMatrix, learned: State = None) -> ScoreMatrix:
        return _symmetric(scores, self.top)
