from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import welch

import adaptbench
from adaptbench import InputError, seeded
from adaptbench_plugins.corpora.synthetic import Synthetic
from adaptbench_plugins.corpora.synthetic_voice import LEXICON, say
from sounds import RATE, gain_db, p56_level_db

SITTING = Synthetic().sitting("s01", "1")


def said(word="four", times=30, voice=None, **changes):
    sitting = replace(SITTING, voice=replace(SITTING.voice, **voice or {}), **changes)
    return say([word] * times, sitting, RATE, seeded("test"))


def test_every_session_says_the_whole_vocabulary():
    utterances = Synthetic(speakers=3, sessions=2).utterances(print)
    assert len({each.id for each in utterances}) == 60
    assert [each.text for each in utterances] == list(LEXICON) * 6


def test_a_clip_depends_on_the_seed_and_not_on_the_size_of_the_corpus():
    def first(**parameters):
        corpus = Synthetic(**parameters)
        return corpus.read(corpus.utterances(print)[0]).data

    np.testing.assert_array_equal(first(), first(speakers=120, sessions=2, takes=1))
    assert not np.array_equal(first(), first(seed=2))


@pytest.mark.parametrize(("rate", "words"), [(8000, 1), (16000, 8), (44100, 2)])
def test_clips_keep_the_promise_and_their_true_level(rate, words):
    corpus = Synthetic(speakers=10, sessions=1, takes=4, rate=rate, words=words)
    utterances = corpus.utterances(print)
    clips = [corpus.read(each).data for each in utterances]
    assert corpus.promise(utterances[0]) == (
        rate,
        pytest.approx(np.mean([*map(len, clips)]) / rate, rel=0.15),
    )
    assert max(abs(clip).max() for clip in clips) < 1
    assert p56_level_db(clips[0], rate) == pytest.approx(corpus.sitting("s01", "1").level_db, abs=1.5)


@pytest.mark.parametrize("pitch_hz", [100, 220])
def test_the_pitch_measures_back(pitch_hz):
    sitting, rng = replace(SITTING, voice=replace(SITTING.voice, pitch_hz=pitch_hz)), seeded("test")
    samples = np.concatenate([say(["four"], sitting, RATE, rng) for _ in range(40)])
    frames = np.lib.stride_tricks.sliding_window_view(samples, 512)[::512]
    loud = frames[frames.std(axis=1) > frames.std()]
    lags = np.fft.irfft(abs(np.fft.rfft(loud, 1024)) ** 2)[:, 25:110].argmax(axis=1) + 25
    assert RATE / np.median(lags) == pytest.approx(pitch_hz, rel=0.04)


@pytest.mark.parametrize("tract_cm", [14, 17.5])
def test_formants_follow_the_tract_length(tract_cm):
    voice = {"tract_cm": tract_cm, "habits": 0 * SITTING.voice.habits, "pitch_hz": 70}
    hertz, power = welch(said("two", voice=voice, channel_db=np.zeros(4)), RATE, nperseg=128, nfft=1024)
    assert hertz[np.argmax(power * (hertz > 750))] == pytest.approx(900 * 17.5 / tract_cm, rel=0.03)


def test_the_channel_measures_back():
    flat, bent = (said(channel_db=np.array(ripples), snr_db=100) for ripples in ([0, 0], [4, -2]))
    hertz = np.arange(300, 3500, 400)
    planted = 4 * np.cos(np.pi * hertz / 4000) - 2 * np.cos(2 * np.pi * hertz / 4000)
    assert np.ptp(gain_db(flat, bent, hertz) - planted) < 0.3


def test_voices_drift_further_with_time_unless_told_not_to():
    def moved(corpus, session):
        return np.std(corpus.sitting("s01", session).voice.habits - corpus.voice("s01").habits)

    assert moved(Synthetic(), "7") > 1.5 * moved(Synthetic(), "2") > 0
    assert moved(Synthetic(drift=0), "7") == 0


def test_too_large_a_corpus_is_refused_before_it_is_listed(monkeypatch):
    monkeypatch.setattr(Synthetic, "utterances", lambda *_: pytest.fail("listed"))
    with pytest.raises(InputError, match="7,000,000 utterances; the limit is 500,000"):
        adaptbench.run("quick", set={"corpus.speakers": 100_000}, jobs=0)
