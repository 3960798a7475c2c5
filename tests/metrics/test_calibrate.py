import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from adaptbench import ScoreMatrix
from adaptbench_plugins.scoring.calibrate import Calibrate


def fitted(targets, others, **parameters):
    scores = np.concatenate([targets, others])
    return Calibrate(**parameters).fit_dev(scores, np.arange(len(scores)) < len(targets))


@pytest.mark.parametrize("prior", [0.5, 0.05])
def test_it_recovers_planted_likelihood_ratios(prior):
    # Normal scores with means of ±v/2 and variance v are their own log-likelihood ratios.
    random = np.random.default_rng(0)
    targets, others = random.normal(2, 2, 20000), random.normal(-2, 2, 60000)
    learned = fitted(targets / 40 + 7, others / 40 + 7, prior=prior)
    ratios = np.array([[-3.0, 0, 3]])
    restored = Calibrate().normalise(ScoreMatrix(ratios / 40 + 7), learned).trials
    np.testing.assert_allclose(restored, ratios, atol=0.1)


def test_scikit_learn_agrees():
    random = np.random.default_rng(1)
    targets, others = random.gamma(3, size=40), random.normal(size=300)
    scores = np.concatenate([targets, others])
    soft = np.repeat([41 / 42, 1 / 302], [40, 300])
    weights = np.repeat([1 / 40, 1 / 300], [40, 300])
    oracle = LogisticRegression(C=1e12, tol=1e-10).fit(
        np.tile(scores, 2)[:, None],
        np.repeat([1, 0], 340),
        np.concatenate([weights * soft, weights * (1 - soft)]),
    )
    expected = {"slope": oracle.coef_[0, 0], "offset": oracle.intercept_[0]}
    assert fitted(targets, others) == pytest.approx(expected, rel=1e-4)


def test_scores_that_lie_apart_claim_no_more_than_their_number_supports():
    learned = fitted(np.full(8, 5.0), np.full(8, -5.0))
    assert learned["slope"] * 5 + learned["offset"] == pytest.approx(np.log(9))


@given(*[st.lists(st.floats(-1e4, 1e4, width=32), min_size=1, max_size=20)] * 2)
def test_any_scores_keep_their_order(targets, others):
    learned = fitted(np.array(targets), np.array(others))
    assert 0 < learned["slope"] < np.inf
    assert np.isfinite(learned["offset"])
