"""The metrics of confidences, against hand-worked cases and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_curve

from adaptbench import InputError, Outcomes, offsets_of
from adaptbench.base import ragged
from adaptbench.data import edits
from adaptbench.stats import logistic_regression
from adaptbench_plugins.metrics.confidence import ConfidenceEer, Misses, Nce, RejectionEer


def outcomes_of(rows, speakers=None, unknown=("x",), seconds=360.0):
    """Each row is what was said, what was heard, and the confidences."""
    said, heard, confidences = zip(*rows, strict=True)
    columns = {
        "reference": said,
        "hypothesis": heard,
        "confidences": ragged(
            np.concatenate([[], *confidences]), offsets_of([len(each) for each in confidences])
        ),
        "edits": [edits(a.split(), b.split()) for a, b in zip(said, heard, strict=True)],
        "untrained": [sum(word in unknown for word in each.split()) for each in said],
        "seconds": [seconds] * len(rows),
    }
    speakers = np.zeros(len(rows), int) if speakers is None else np.asarray(speakers)
    return Outcomes({name: np.array(values) for name, values in columns.items()}, speakers, speakers)


def figure(metric, outcomes, weights=(1.0,)):
    return metric.measure(outcomes, np.array([weights], float))[0]


def random_rows(rng, count):
    rows = []
    for _ in range(count):
        said = rng.choice(list("abcx"), rng.integers(1, 4), p=[0.3, 0.3, 0.3, 0.1]).tolist()
        heard = [word if word != "x" and rng.random() < 0.8 else "c" for word in said if rng.random() < 0.9]
        rows.append((" ".join(said), " ".join(heard), rng.integers(1, 20, len(heard)) / 20))
    return rows


def test_eer_and_nce_agree_with_scikit_learn():
    rng = np.random.default_rng(1)
    right = rng.random(2000) < 0.8
    confidences = 1 / (1 + np.exp(-rng.normal(2.0 * right, 1)))
    outcomes = outcomes_of([("a", "a" if ok else "b", [c]) for ok, c in zip(right, confidences, strict=True)])

    accepted, kept, _ = roc_curve(right, confidences, drop_intermediate=False)
    assert figure(ConfidenceEer(), outcomes) == pytest.approx(np.interp(1, accepted + kept, accepted))
    constant = log_loss(right, np.full(len(right), right.mean()))
    assert figure(Nce(), outcomes) == pytest.approx(1 - log_loss(right, confidences) / constant)


def test_deletions_have_no_confidence_and_insertions_are_wrong():
    outcomes = outcomes_of([("a b c", "a c", [1, 1]), ("a", "", []), ("b", "b c", [1, 0])])
    assert figure(ConfidenceEer(), outcomes) == 0
    assert figure(Nce(), outcomes) == pytest.approx(1, abs=1e-5)


def test_the_share_of_right_words_as_every_confidence_says_nothing():
    outcomes = outcomes_of([("a b c a", "a b c b", [0.75] * 4)])
    assert figure(Nce(), outcomes) == pytest.approx(0)
    assert figure(ConfidenceEer(), outcomes) == 0.5


def test_rejection_goes_by_the_least_sure_word_and_not_by_errors():
    known = [("a", "b", [0.8]), ("a b", "a b", [0.9, 0.7])]
    assert figure(RejectionEer(), outcomes_of([*known, ("a x", "a b", [1, 0.6]), ("x", "", [])])) == 0
    assert figure(RejectionEer(), outcomes_of([*known, ("x", "a", [0.95])])) == 1


@pytest.mark.parametrize(
    ("allowed", "missed"), [(0, 3 / 4), (0.9, 3 / 4), (1.1, 2 / 4), (2.1, 1 / 4), (99, 1 / 4)]
)
def test_misses_by_hand(allowed, missed):
    """Two keywords in half an hour, so a rate is a count. Surest first: hit, alarm, hit, alarm, hit."""
    rows = [("a c", "a a c", [0.8, 0.9, 1]), ("b b", "b", [0.7]), ("c", "b", [0.6]), ("c a", "c a", [0, 0.5])]
    metric = Misses(keywords=("a", "b"), false_alarms=allowed)
    assert figure(metric, outcomes_of(rows, seconds=450.0)) == pytest.approx(missed)


def test_an_unknown_word_is_no_keyword_unless_it_is_named():
    outcomes = outcomes_of([("a", "a", [0.9]), ("x", "a", [0.1])])
    assert figure(Misses(), outcomes) == 0
    assert figure(Misses(keywords=("a", "x")), outcomes) == 0.5


def test_a_system_that_hears_nothing_misses_everything():
    assert figure(Misses(), outcomes_of([("a", "", [])])) == 1


@pytest.mark.parametrize(
    "metric", [ConfidenceEer(), Nce(), RejectionEer(), Misses(false_alarms=0.1)], ids=str
)
@given(seed=st.integers(0, 1000))
def test_a_speakers_weight_is_that_many_copies_of_them(metric, seed):
    rng = np.random.default_rng(seed)
    rows, speakers, weights = random_rows(rng, 120), np.arange(120) % 3, [2, 0, 1]
    copies = [row for row, speaker in zip(rows, speakers, strict=True) for _ in range(weights[speaker])]
    weighted = figure(metric, outcomes_of(rows, speakers), weights)
    assert weighted == pytest.approx(figure(metric, outcomes_of(copies)), abs=1e-6)


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (ConfidenceEer(), "1 of the 1 found are right"),
        (Nce(), "needs right and wrong words"),
        (RejectionEer(), "protocol.unknown_words"),
        (Misses(keywords=("zebra",)), "zebra"),
    ],
)
def test_nothing_to_detect_is_refused(metric, message):
    with pytest.raises(InputError, match=message):
        figure(metric, outcomes_of([("a", "a", [0.5])]))


def test_logistic_regression_agrees_with_scikit_learn():
    rng = np.random.default_rng(2)
    inputs, weights = rng.normal(size=(3, 400)), rng.uniform(0.5, 2, 400)
    labels = rng.logistic(size=400) < [2, -1, 0] @ inputs + 1
    peer = LogisticRegression(C=1 / 5, tol=1e-10).fit(inputs.T, labels, sample_weight=weights)
    line = logistic_regression(inputs, labels.astype(float), weights, ridge=5)
    np.testing.assert_allclose(line, [*peer.coef_[0], *peer.intercept_], atol=1e-5)
