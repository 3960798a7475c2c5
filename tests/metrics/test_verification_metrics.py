import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llreval.bayes_error_rate import fast_Bayes_error_rate
from llreval.cllr import cllr, min_cllr
from llreval.pav_rocch import PAV, ROCCH
from scipy.special import logit
from sklearn.metrics import roc_curve

from adaptbench import InputError, Outcomes
from adaptbench.stats import speaker_weights
from adaptbench_plugins.metrics.cllr import Cllr, MinCllr
from adaptbench_plugins.metrics.dcf import ActDcf, MinDcf
from adaptbench_plugins.metrics.eer import Eer
from adaptbench_plugins.metrics.hter import Hter
from planted_scores import planted_trials

METRICS = [Eer(), MinDcf(), MinDcf(prior=0.7), ActDcf(prior=0.2), Cllr(), MinCllr()]
some_scores = st.lists(st.integers(-6, 6).map(float) | st.floats(-9, 9, width=32), min_size=1, max_size=30)


def trials(targets, others, order=slice(None), dev=None):
    scores = np.array([*targets, *others], float)
    target = np.arange(len(scores)) < len(targets)
    columns = {"score": scores[order], "target": target[order]}
    return Outcomes(columns, np.zeros(len(scores), int), (~target[order]).astype(int), dev)


def figure(metric, outcomes):
    return metric.measure(outcomes, np.ones((1, 2)))[0]


@pytest.mark.parametrize(
    ("targets", "others", "expected"),
    [
        ([0, 0], [0, 0], [0.5, 1, 1, 1]),
        ([1, 3], [0, 2], [0.5, 0.5, 1.147637, 0.5]),
        ([1, 2, 2, 4], [0, 2, 2, 3], [0.5, 0.75, 1.547445, 0.75]),
        ([1], [0], [0, 0, 0.725971, 0]),
        ([-1000], [1000], [1, 1, 1442.695, 1]),
    ],
)
def test_worked_examples_in_any_row_order(targets, others, expected):
    random = np.random.default_rng(0)
    for _ in range(10):
        outcomes = trials(targets, others, random.permutation(len(targets) + len(others)))
        found = [figure(metric, outcomes) for metric in (Eer(), MinDcf(), Cllr(), MinCllr())]
        assert found == pytest.approx(expected, rel=1e-6)


def assert_oracles_agree(targets, others, prior):
    outcomes = trials(targets, others)
    scores, labels = outcomes["score"], outcomes["target"].astype(int)
    pooled = PAV(scores, labels)
    assert figure(Cllr(), outcomes) == pytest.approx(cllr(np.array(targets), np.array(others)))
    assert figure(MinCllr(), outcomes) == pytest.approx(min_cllr(pooled), abs=1e-9)
    lowest = ROCCH(pooled).Bayes_error_rate(logit(prior)) / min(prior, 1 - prior)
    assert figure(MinDcf(prior=prior), outcomes) == pytest.approx(lowest)
    actual = fast_Bayes_error_rate(scores, labels, np.array([logit(prior)]))[0] / min(prior, 1 - prior)
    assert figure(ActDcf(prior=prior), outcomes) == pytest.approx(actual)

    false_accept, hit, _ = roc_curve(labels, scores, drop_intermediate=False)
    assert figure(Eer(), outcomes) == pytest.approx(np.interp(1, false_accept + hit, false_accept))


@given(some_scores, some_scores, st.sampled_from([0.01, 0.3, 0.9]))
def test_llreval_and_scikit_learn_agree_on_few_tied_scores(targets, others, prior):
    assert_oracles_agree(targets, others, prior)


def test_llreval_and_scikit_learn_agree_on_many_scores():
    random = np.random.default_rng(1)
    assert_oracles_agree(random.normal(3, 2, 2000), random.normal(-2, 2, 30000), 0.01)


def test_costs_move_the_prior():
    outcomes = planted_trials(np.random.default_rng(2), [0.1], speakers=2, utterances=200)[0]
    costly = MinDcf(prior=0.01, miss_cost=10)
    assert figure(costly, outcomes) == pytest.approx(figure(MinDcf(prior=0.1 / 1.09), outcomes))


def repeated(outcomes, weights):
    """The trials that a resample stands for, written out."""
    times = weights[outcomes.speaker] * np.where(outcomes["target"], 1, weights[outcomes.talker])
    scores, target = (np.repeat(outcomes[column], times.astype(int)) for column in ("score", "target"))
    return trials(scores[target], scores[~target])


@pytest.mark.parametrize("metric", METRICS, ids=lambda metric: metric.name)
@pytest.mark.parametrize(("utterances", "tolerance"), [(4, 1e-5), (200, 0.01)], ids=["exact", "thinned"])
def test_a_resample_equals_its_trials_written_out(metric, utterances, tolerance):
    outcomes = planted_trials(np.random.default_rng(3), [0.1], speakers=10, utterances=utterances)[0]
    outcomes["score"][::3] = outcomes["score"][::3].round(1)
    weights = speaker_weights(12)[:8]
    expected = [figure(metric, repeated(outcomes, row)) for row in weights]
    found = metric.measure(outcomes, weights)
    assert found[0] == pytest.approx(expected[0], abs=1e-12)
    assert found == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("metric", METRICS, ids=lambda metric: metric.name)
def test_a_resample_without_one_class_has_no_figure(metric):
    figures = metric.measure(trials([1, 3], [0, 2]), np.array([[1.0, 1], [2, 0], [0, 2], [2, 1]]))
    assert list(np.isnan(figures)) == [False, True, True, False]


def test_one_class_is_refused():
    with pytest.raises(InputError, match="no non-target trials"):
        figure(Eer(), trials([1, 2], []))


def test_hter_takes_its_threshold_from_the_dev_speakers():
    dev = trials([4, 6], [0, 2])
    assert figure(Hter(), trials([2.9, 3.1, 5, 5], [3.1, 0], dev=dev)) == (1 / 4 + 1 / 2) / 2
    # These scores lie wholly apart, but have drifted above the threshold.
    assert figure(Hter(), trials([14, 16], [10, 12], dev=dev)) == 0.5
    with pytest.raises(InputError, match=r"protocol\.dev"):
        figure(Hter(), dev)
