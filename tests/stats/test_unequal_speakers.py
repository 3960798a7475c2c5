"""Intervals and tests when speakers have unequal test speech. `pytest -s` prints the rates."""

import numpy as np
import pytest

from adaptbench import Outcomes, seeded
from adaptbench.stats import ALPHA, Estimate, SpeakerCount, confidence_set, speaker_weights
from adaptbench.stats.speaker_count import effective_speakers
from adaptbench_plugins.metrics.eer import Eer
from adaptbench_plugins.metrics.wer import Wer
from planted_scores import planted_trials
from small_runs import run, small_suite, write_corpus

SPEAKERS = 20
WEIGHTS = speaker_weights(SPEAKERS)[:251]
SHARES = {
    "equal": lambda random: np.ones(SPEAKERS),
    "log-normal": lambda random: random.lognormal(0, 1, SPEAKERS),
    "one with half": lambda random: np.append(SPEAKERS - 1, np.ones(SPEAKERS - 1)),
}


def counts(kind, random, mean):
    shares = SHARES[kind](random)
    return np.maximum(1, np.round(mean * shares / shares.mean())).astype(int)


def eers(random, kind):
    systems = planted_trials(random, [0.08, 0.08], SPEAKERS, counts(kind, random, 20))
    tested = SpeakerCount.of(systems[0].speaker[systems[0]["target"]])
    return Estimate(np.array([Eer().measure(system, WEIGHTS) for system in systems]), tested)


def wers(random, kind):
    """Speakers' rates are log-normal with a mean of 8%, and each system suits some speakers better."""
    words, speaker = counts(kind, random, 200), np.arange(SPEAKERS)
    spread = random.normal(0, 0.6, SPEAKERS) + random.normal(0, 0.3, (2, SPEAKERS))
    errors = random.poisson(words * 0.08 * np.exp(spread - (0.6**2 + 0.3**2) / 2))
    systems = [Outcomes({"errors": each, "words": words}, speaker, speaker) for each in errors]
    figures = [Wer().measure(system, WEIGHTS) for system in systems]
    return Estimate(np.array(figures), SpeakerCount.of(speaker, words))


@pytest.mark.parametrize("kind", SHARES)
@pytest.mark.parametrize(("metric", "span", "repeats"), [(eers, "fraction", 600), (wers, "positive", 2000)])
def test_intervals_cover_and_false_alarms_are_rare(metric, span, repeats, kind):
    random, covered, alarms, untied = seeded("unequal", span, kind), [], [], []
    for _ in range(repeats):
        pair = metric(random, kind)
        low, high = pair.interval(span)
        covered += list((low <= 0.08) & (high >= 0.08))
        alarms.append((pair[0] - pair[1]).p_value() < ALPHA)
        untied.append(not confidence_set(pair).all())
    coverage, alarms, untied = map(np.mean, (covered, alarms, untied))
    print(f"\n{metric.__name__}, {kind}: covered {coverage:.1%}, alarms {alarms:.1%}, untied {untied:.1%}")
    assert coverage >= 0.93 and alarms <= 0.065 and untied <= 0.065


def test_equal_speakers_lose_no_power():
    assert SpeakerCount.of(np.repeat(np.arange(SPEAKERS), 7)).effective == SPEAKERS


def test_a_fold_counts_alike_whatever_its_size_and_only_own_trials_count():
    def fold(speaker, talker, words):
        columns = {"speaker": speaker, "talker": talker, "words": words, "dev": [False] * len(words)}
        return {name: np.array(column) for name, column in columns.items()}

    folds = [fold([0, 1, 1], [0, 1, 0], [30, 10, 99]), fold([2], [2], [1])]
    assert effective_speakers(folds, "words") == pytest.approx(1 / ((3 / 8) ** 2 + (1 / 8) ** 2 + 1 / 4))


def test_a_run_widens_its_intervals_for_a_speaker_with_most_of_the_speech(tmp_path):
    import soundfile

    corpus, random = write_corpus(tmp_path / "corpus"), np.random.default_rng(1)
    for take in range(3, 9):
        soundfile.write(corpus / f"p2/3/{take}.wav", np.hanning(4000) * random.normal(0, 0.1, 4000), 8000)
    result = run(small_suite(corpus={"path": str(corpus)}), tmp_path / "run")
    overall = result.standings().overall
    assert (overall.speakers, overall.degrees_of_freedom + 1) == (5, pytest.approx(16**2 / (8**2 + 4 * 2**2)))
    low, high = overall.interval("fraction")
    board = result.leaderboard()
    assert (board["eer_low"][0], board["eer_high"][0]) == pytest.approx((low[0], high[0]))
    assert high > Estimate(overall.figures, 5).interval("fraction")[1]
