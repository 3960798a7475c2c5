import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from adaptbench import Outcomes
from adaptbench.stats import Estimate, confidence_set, holm, mean_over_folds, speaker_weights


def means_of(per_speaker):
    """The estimate of each row's mean over speakers."""
    count = np.shape(per_speaker)[-1]
    return Estimate(np.asarray(per_speaker) @ speaker_weights(count).T / count, count)


def test_weights_are_the_sample_then_resamples_of_its_size():
    weights = speaker_weights(7)
    assert (weights[0] == 1).all()
    assert (weights.sum(axis=1) == 7).all()
    assert weights[1:].var() == pytest.approx(6 / 7, rel=0.05)


@pytest.mark.parametrize("rows", [20, 2000])
def test_totals_weigh_a_row_by_its_speakers_whether_pairs_are_few_or_many(rows):
    random, weights = np.random.default_rng(5), speaker_weights(60)
    speaker, talker = random.integers(60, size=(2, rows))
    talker[::3] = speaker[::3]
    values = random.normal(size=rows)
    expected = (weights[:, speaker] * np.where(speaker == talker, 1, weights[:, talker])) @ values
    np.testing.assert_allclose(Outcomes({}, speaker, talker).total(values, weights), expected, atol=1e-9)


def test_a_mean_gets_students_interval_and_paired_test():
    first, second = np.random.default_rng(0).normal([[0.0], [0.6]], size=(2, 12))
    expected = stats.ttest_rel(first, second)
    difference = means_of(first) - means_of(second)
    low, high = difference.interval()
    assert high - low == pytest.approx(np.ptp(expected.confidence_interval()), rel=0.05)
    assert stats.t.isf(difference.p_value() / 2, 11) == pytest.approx(abs(expected.statistic), rel=0.05)


@given(st.lists(st.floats(0, 1).map(lambda rate: round(rate, 3)), min_size=6, max_size=12, unique=True))
def test_intervals_hold_the_figure_and_keep_to_its_span(rates):
    estimate = means_of(rates)
    low, high = estimate.interval("fraction")
    assert 0 <= low < estimate.value < high <= 1
    low, high = estimate.interval("positive")
    assert 0 <= low < estimate.value < high


def test_a_count_of_speakers_gets_wilsons_interval():
    estimate = means_of(np.arange(400) < 6)
    expected = stats.binomtest(6, 400).proportion_ci(method="wilson")
    assert estimate.interval("fraction") == pytest.approx(expected, rel=0.05)


def test_a_fraction_at_its_end_is_cut_there():
    low, high = Estimate(np.array([1.0, 0.9, 1.0, 0.95]), 20).interval("fraction")
    assert 0.85 < low < 0.95
    assert high == 1


@pytest.mark.parametrize("rates", [[0.1, 0.2, 0.3, 0.4], [0.0] * 20], ids=["few speakers", "no errors"])
def test_no_interval_is_invented(rates):
    assert np.isnan(means_of(rates).interval("fraction")).all()


def test_twins_are_tied_and_leave_together():
    good = np.random.default_rng(1).uniform(0, 0.1, 20)
    estimate = means_of([good, good, good + 0.2, good + 0.2])
    assert list(confidence_set(estimate)) == [True, True, False, False]
    assert (estimate[0] - estimate[1]).p_value() == 1


def test_a_hopeless_system_does_not_shield_a_poor_one():
    random = np.random.default_rng(2)
    rates = random.normal([[0.05], [0.08], [0.5]], [[0.01], [0.01], [0.2]], (3, 20))
    assert list(confidence_set(means_of(rates))) == [True, False, False]


def test_noisy_rivals_do_not_shield_a_system_that_loses_on_every_speaker():
    random = np.random.default_rng(3)
    leader = random.uniform(0.05, 0.15, 20)
    erratic = random.normal(0, 0.08, 20)
    rivals = [leader + 0.01 + erratic - erratic.mean()] * 2
    steady = leader + random.uniform(0.005, 0.015, 20)
    assert list(confidence_set(means_of([leader, *rivals, steady]))) == [True, True, True, False]


def test_without_resamples_nothing_is_declared_worse():
    assert confidence_set(Estimate(np.array([[0.1, np.nan], [0.2, np.nan]]), 10)).all()


@pytest.mark.parametrize("size", [1, 2, 4])
def test_folds_of_few_speakers_are_as_uncertain_as_all_speakers_together(size):
    rates, weights = np.random.default_rng(4).uniform(size=12), speaker_weights(12)[1:]
    folds = np.arange(12).reshape(-1, size)
    with np.errstate(invalid="ignore"):
        each = np.array([[weights[:, own] @ rates[own] / weights[:, own].sum(axis=1)] for own in folds])
    np.testing.assert_allclose(mean_over_folds(each, folds, 12)[0], means_of(rates).figures[1:])


def test_holm_by_hand():
    corrected = holm(np.array([[0.01, 0.04], [np.nan, 0.03], [0.005, 0.9]]))
    np.testing.assert_allclose(corrected, [[0.04, 0.09], [np.nan, 0.09], [0.025, 0.9]])
