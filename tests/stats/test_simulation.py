"""Intervals and tests against a planted truth. `pytest -s` prints the rates that the docs quote."""

import numpy as np
import pytest

from adaptbench import seeded
from adaptbench.stats import ALPHA, Estimate, confidence_set, speaker_weights
from adaptbench_plugins.metrics.eer import Eer
from planted_scores import planted_trials

REPEATS = 300


def repeats(eers, speakers, utterances):
    random = seeded("simulation", str(eers), speakers, utterances)
    weights = speaker_weights(speakers)[:251]  # a quarter of the draws, for speed
    for _ in range(REPEATS):
        systems = planted_trials(random, eers, speakers, utterances)
        yield Estimate(np.array([Eer().measure(system, weights) for system in systems]), speakers)


def share(what, events):
    rate = np.mean(list(events))
    print(f"\n{what}: {rate:.1%}", end=" ")
    return rate


@pytest.mark.parametrize(
    ("speakers", "eer", "most"), [(20, 0.08, 0.99), (20, 0.01, 0.99), (20, 0.3, 0.99), (5, 0.08, 1)]
)
def test_the_interval_covers_the_true_eer(speakers, eer, most):
    intervals = (estimate[0].interval("fraction") for estimate in repeats([eer], speakers, 50))
    covered = share(
        f"{speakers} speakers, EER {eer}, covered", (low <= eer <= high for low, high in intervals)
    )
    assert 0.9 <= covered <= most


def test_equally_good_systems_are_seldom_told_apart():
    alarms = (not confidence_set(estimate).all() for estimate in repeats([0.08] * 20, 20, 10))
    assert share("any of 20 equals declared worse", alarms) <= 0.05


@pytest.mark.parametrize("speakers", [5, 10, 20])
def test_equally_good_recognisers_are_seldom_told_apart(speakers):
    random, weights = seeded("recognisers", speakers), speaker_weights(speakers)[:251]
    alarms = []
    for _ in range(REPEATS):
        rates = 0.05 * np.exp(random.normal(0, 0.6, speakers) + random.normal(0, 0.3, (20, speakers)))
        errors = random.binomial(100, np.minimum(rates, 1)) / 100
        alarms.append(not confidence_set(Estimate(errors @ weights.T / speakers, speakers)).all())
    assert share(f"any of 20 equal recognisers declared worse, {speakers} speakers", alarms) <= 0.06


def test_the_paired_test_keeps_its_level():
    alarms = ((pair[0] - pair[1]).p_value() < ALPHA for pair in repeats([0.08, 0.08], 20, 20))
    assert 0.01 <= share("two equals told apart", alarms) <= 0.07


@pytest.mark.parametrize(("utterances", "least"), [(50, 0.8), (20, 0.65)])
def test_twelve_percent_is_told_from_eight(utterances, least):
    found = (list(confidence_set(pair)) == [True, False] for pair in repeats([0.08, 0.12], 20, utterances))
    assert share(f"12% told from 8%, {utterances} utterances a speaker", found) >= least
