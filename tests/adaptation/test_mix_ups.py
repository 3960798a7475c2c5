from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adaptbench import InputError, Speaker
from adaptbench.methods import Labelled
from adaptbench_plugins.adaptation.own_model import NoAdaptation
from adaptbench_plugins.conditions.mix_ups import Mislabel, OtherSpeaker
from adaptbench_plugins.models.hmm import Hmm
from small_runs import run, small_suite, without_html

SIZES = st.lists(st.integers(1, 9), min_size=2, max_size=6)


def sessions_of(sizes):
    return [
        [Labelled(f"{who}/{n}", (f"w{who}", f"{n}")) for n in range(size)] for who, size in enumerate(sizes)
    ]


def changed(before, after):
    return [
        {n for n, pair in enumerate(zip(*both, strict=True)) if len(set(pair)) > 1}
        for both in zip(before, after, strict=True)
    ]


@settings(max_examples=40, derandomize=True)
@given(SIZES, st.floats(0, 1), st.floats(0, 1), st.sampled_from(["words", "speaker"]))
def test_the_share_is_met_and_a_higher_one_only_adds(sizes, one, other, label):
    before, (low, high) = sessions_of(sizes), sorted([one, other])
    few, many = (Mislabel(share=share, label=label).corrupt_sessions(before, "1") for share in (low, high))
    for who, (some, more) in enumerate(zip(changed(before, few), changed(before, many), strict=True)):
        assert some <= more
        assert abs(len(more) - high * sizes[who]) <= 1
        assert all(many[who][n].recording.startswith(f"{who}/") == (label == "words") for n in more)


@settings(max_examples=20, derandomize=True)
@given(SIZES)
def test_everyone_gets_one_other_speaker_and_always_the_same(sizes):
    def donors(sizes):
        return [each[0].words[0] for each in OtherSpeaker().corrupt_sessions(sessions_of(sizes), "1")]

    own = [f"w{who}" for who in range(len(sizes))]
    assert sorted(donors(sizes)) == own
    assert all(map(str.__ne__, donors(sizes), own))
    assert donors(sizes) == donors(sizes[::-1])


class Spy(NoAdaptation):
    seen: ClassVar[list] = []
    run: str  # so that no update is found in the cache

    def update(self, speaker, session, context):
        self.seen.append((float(session.frames.sum()), session.labels))
        return Speaker(speaker.model)


class OneByOne(Hmm):
    seconds_at_once: ClassVar[float] = 0


def given_to_updates(suite, condition, folder):
    Spy.seen.clear()
    with without_html():
        result = run(
            {**suite, "adaptations": {"spy": Spy(run=str(folder))}, "conditions": {"it": condition}}, folder
        )
    assert not result.failed
    return list(Spy.seen)


WORDS = {
    "task": "words",
    "corpus": {"use": "synthetic", "speakers": 7, "sessions": 2, "takes": 4},
    "protocol": {"background": 4},
    "frontends": {"mfcc": [{"use": "mfcc", "ceps": 6}]},
    "models": {"hmm": {"use": OneByOne, "states": 3, "components": 1, "iterations": 1}},
}


@pytest.mark.parametrize(
    "suite", [WORDS, small_suite(protocol={"background": 5})], ids=["words", "verification"]
)
def test_updates_get_another_speakers_session_even_from_another_stage(suite, tmp_path):
    own = given_to_updates(suite, [], tmp_path / "own")
    swapped = given_to_updates(suite, "other-speaker", tmp_path / "swapped")
    assert len(own) == 3
    assert sorted(own) == sorted(swapped)
    assert not any(map(tuple.__eq__, own, swapped))


def test_updates_get_their_own_speech_with_a_share_of_wrong_words(tmp_path):
    right = given_to_updates(WORDS, [], tmp_path / "right")
    wrong = given_to_updates(WORDS, {"use": "mislabel", "share": 0.5}, tmp_path / "wrong")
    for (speech, said), (same, told) in zip(right, wrong, strict=True):
        assert speech == same
        assert np.mean(list(map(tuple.__ne__, said, told))) == 0.5


def test_a_front_end_that_would_give_away_who_spoke_is_refused(tmp_path):
    suite = small_suite(
        frontends={"pooled": ["mfcc", {"use": "cmn", "scope": "session"}]},
        adaptations={"blind": {"use": "unsupervised", "adapt": "map"}},
        conditions={"mixed": Mislabel(label="speaker"), "whole": "other-speaker"},
    )
    with pytest.raises(InputError, match="who spoke") as refusal:
        run(suite, tmp_path)
    assert "mixed" in str(refusal.value) and "whole" not in str(refusal.value)


def test_absorbed_counts_the_speech_that_was_swapped_in(tmp_path):
    suite = small_suite(
        protocol={"background": 4, "threshold": {"score": 0}},
        metrics=["absorbed"],
        conditions={"own": [], "all": "other-speaker", "half": Mislabel(share=0.5, label="speaker")},
        adaptations={
            "told": "map",
            "open": {"use": "unsupervised", "adapt": "map", "gate": "llr", "threshold": -1000},
            "shut": {"use": "unsupervised", "adapt": "map", "gate": "llr", "threshold": 1000},
        },
    )
    with without_html():
        results = run(suite, tmp_path).results.query("step == 1")
    expected = (results["condition"] != "own") & (results["adaptation"] != "shut")
    assert len(results) == 9
    assert list(results["absorbed"]) == list(expected.astype(float))


@pytest.mark.parametrize(
    ("suite", "condition", "message"),
    [
        ({**WORDS, "protocol": {"background": 6}}, "other-speaker", "at least two targets"),
        ({**WORDS, "protocol": {"background": 4, "dev": 1}}, "other-speaker", "dev speakers"),
        (WORDS, {"use": "one-of", "choices": [[], "mislabel"]}, "inside another condition"),
        (
            {**WORDS, "models": {"styles": {"use": "multi-style", "conditions": ["mislabel"]}}},
            [],
            "inside another condition or method",
        ),
        (small_suite(), "mislabel", 'label = "speaker"'),
    ],
)
def test_what_would_silently_do_nothing_is_refused(suite, condition, message, tmp_path):
    with pytest.raises(InputError, match=message):
        given_to_updates(suite, condition, tmp_path / "run")
