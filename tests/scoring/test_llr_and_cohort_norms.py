import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import zscore
from sklearn.mixture import GaussianMixture

from adaptbench import Context, ScoreMatrix, Speaker, seeded
from adaptbench.methods import BackgroundInMemory
from adaptbench_plugins.scoring.cohort_norms import AsNorm, SNorm, TNorm, ZNorm
from adaptbench_plugins.scoring.llr import Llr, RobustLlr
from toy_speech import draw, random_mixture, speech_of

BACKGROUND = random_mixture(8, 5)
SPEAKERS = [
    Speaker(BACKGROUND.with_means(BACKGROUND.gaussians.means + shift))
    for shift in seeded("voices").normal(0, 0.5, (4, 8, 5))
]
UTTERANCES = [
    draw(SPEAKERS[number % 4].model, length, number) for number, length in enumerate([50, 1, 700, 80, 33])
]


def scores(scorer, speakers, utterances):
    learned = scorer.fit(BACKGROUND, BackgroundInMemory([[speech_of(draw(BACKGROUND, 1000))]]))
    return scorer.score(speakers, speech_of(*utterances), Context(BACKGROUND, learned))


def mean_log_likelihood(model, frames):
    theirs = GaussianMixture(8, covariance_type="diag")
    theirs.weights_, theirs.means_ = model.gaussians.weights, model.gaussians.means
    theirs.precisions_cholesky_ = model.gaussians.covariances**-0.5
    return theirs.score(frames)


def test_llr_agrees_with_scikit_learn():
    expected = [
        [mean_log_likelihood(s.model, u) - mean_log_likelihood(BACKGROUND, u) for u in UTTERANCES]
        for s in SPEAKERS
    ]
    np.testing.assert_allclose(scores(Llr(), SPEAKERS, UTTERANCES), expected, atol=1e-4)


@given(st.sampled_from([Llr(), RobustLlr()]), st.integers(0, 3), st.integers(0, 4))
def test_a_score_does_not_depend_on_its_batch(scorer, row, column):
    alone = scores(scorer, [SPEAKERS[row]], [UTTERANCES[column]])
    assert alone[0, 0] == pytest.approx(scores(scorer, SPEAKERS, UTTERANCES)[row, column], abs=1e-4)


def test_wild_frames_swamp_llr_but_not_robust_llr():
    dirty = [np.concatenate([UTTERANCES[2], seeded("wild").normal(0, 300, (35, 5))])]
    plain, robust = (
        np.abs(scores(s, SPEAKERS, dirty) - scores(s, SPEAKERS, UTTERANCES[2:3])).max()
        for s in (Llr(), RobustLlr())
    )
    assert robust < 0.01 < 1 < plain


def blocks(matrix):
    """The first 5 rows are speakers and the first 7 columns tests; the rest are the cohort's."""
    return ScoreMatrix(matrix[:5, :7], matrix[5:, :7], matrix[:5, 7:], matrix[5:, 7:])


def test_z_norm_removes_each_models_bias_and_t_norm_each_utterances():
    rng = seeded("norms")
    base = rng.normal(size=(25, 40))
    for method, shape in ((ZNorm(), (25, 1)), (TNorm(), (1, 40))):
        biased = base * rng.uniform(0.5, 3, shape) + rng.normal(0, 5, shape)
        np.testing.assert_allclose(
            method.normalise(blocks(biased)).trials, method.normalise(blocks(base)).trials
        )


def test_norms_agree_with_scipy_and_skip_pairs_without_a_score():
    matrix = seeded("scipy").normal(size=(25, 40))
    matrix[:, 20] = np.nan

    def standard(score, cohort, top=None):
        cohort = np.sort(cohort[~np.isnan(cohort)])[::-1][:top]
        return (score - cohort.mean()) / cohort.std()

    for method, top in ((SNorm(), None), (AsNorm(top=6), 6)):
        expected = (
            standard(matrix[2, 3], matrix[2, 7:], top) + standard(matrix[2, 3], matrix[5:, 3], top)
        ) / 2
        assert method.normalise(blocks(matrix)).trials[2, 3] == pytest.approx(expected)
    z = np.array([standard(row, row[7:]) for row in matrix])
    np.testing.assert_allclose(zscore(z[0, 7:], nan_policy="omit"), z[0, 7:])
    assert TNorm().normalise(ZNorm().normalise(blocks(matrix))).trials[2, 3] == pytest.approx(
        standard(z[2, 3], z[5:, 3])
    )
