from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from adaptbench import Audio
from adaptbench.toolkit.dsp import convolve, istft, stft
from adaptbench_plugins.conditions.array import Array
from adaptbench_plugins.conditions.echo import Echo
from adaptbench_plugins.conditions.noise import Noise
from adaptbench_plugins.frontends.arrays import Beamform, SourceSeparation
from adaptbench_plugins.frontends.denoise import SpectralSubtraction, Wiener
from adaptbench_plugins.frontends.lms import ListenAfter, Lms
from sounds import RATE, level_db, snr_db, spoken, under, white


def arriving(samples, delays):
    """What microphones hear of a source, so many samples late."""
    turns = np.outer(delays, np.fft.rfftfreq(len(samples)))
    return np.fft.irfft(np.fft.rfft(samples) * np.exp(-2j * np.pi * turns), len(samples))


@pytest.mark.parametrize("length", [0, 1, 127, 128, 1000])
def test_the_stft_inverts(length):
    samples = white(2 * length).reshape(2, length)
    np.testing.assert_allclose(istft(stft(samples, 256), length), samples, atol=1e-6)


@given(length=st.integers(1, 3000), taps=st.integers(1, 3000), share=st.floats(0, 0.999))
def test_convolution_agrees_with_the_direct_sum(length, taps, share):
    samples, response, delay = white(length), white(taps, seed=1), int(share * taps)
    expected = np.convolve(samples, response)[delay : delay + length]
    np.testing.assert_allclose(convolve(samples, response, delay), expected, atol=1e-5)


@pytest.mark.parametrize("step", [SpectralSubtraction(), Wiener()], ids=lambda step: step.name)
@pytest.mark.parametrize("source", ["white", "pink"])
def test_steady_noise_is_reduced_and_clean_speech_kept(step, source):
    noisy = under(Noise(source=source, snr_db=5), spoken())
    assert snr_db(spoken().mono, step(noisy).mono) > snr_db(spoken().mono, noisy.mono) + 3
    assert snr_db(spoken().mono, step(spoken()).mono) > 30


@pytest.mark.parametrize(
    ("step", "powers"),
    [
        (SpectralSubtraction(factor=2, floor=0.1), [0.1, 9 - 2]),
        (Wiener(memory=0, floor_db=-20), [0.01, 9 * (8 / 9) ** 2]),
    ],
    ids=["subtraction", "wiener"],
)
def test_a_planted_noise_power_is_taken_away(step, powers):
    times = np.arange(8 * RATE)
    steady = 0.1 * np.sin(2 * np.pi * times / 8)
    swell = steady * np.where(times < 4 * RATE, 1, 3)  # a power of 1, then of 9
    cleaned = step.process_utterance(swell.astype(np.float32), RATE)
    found = [level_db(cleaned[part * RATE :][: 2 * RATE]) - level_db(steady) for part in (1, 5)]
    np.testing.assert_allclose(found, 10 * np.log10(powers), atol=0.05)


@pytest.mark.parametrize(
    "step", [SpectralSubtraction(), Wiener(), Beamform(), SourceSeparation()], ids=lambda step: step.name
)
@pytest.mark.parametrize("gain", [1e-4, 30_000])
def test_the_gain_passes_through(step, gain):
    heard = under(Array(placements=1), spoken(1))
    assert snr_db(step(heard).mono, step(heard.with_samples(gain * heard.samples)).mono / gain) > 60


def test_digital_silence_is_not_taken_for_the_noise():
    noisy = under(Noise(snr_db=5), spoken(1)).mono
    cleaned = SpectralSubtraction().process_utterance(np.pad(noisy, 2 * RATE), RATE)
    assert snr_db(spoken(1).mono, cleaned[2 * RATE : -2 * RATE]) > snr_db(spoken(1).mono, noisy) + 3
    assert not cleaned[:RATE].any()


@pytest.mark.parametrize("gain", [0.001, 1, 30])
def test_lms_learns_a_planted_echo_path_at_any_gain(gain):
    far_end = lfilter([1], [1, -0.9], white(4 * RATE)).astype(np.float32)
    echo = gain * lfilter(white(600, seed=1) * np.exp(-np.arange(600) / 150), [1], far_end)
    left = Lms()(replace(Audio.of([echo], RATE), far_end=far_end)).mono
    assert level_db(echo[-RATE:]) - level_db(left[-RATE:]) > 40


def echo_removed_db(audio, echo):
    """While the user speaks, after the lead-in. Any harm to the speech counts as echo left."""
    heard = under(echo, audio)
    return [
        snr_db(clean, after[-len(clean) :]) - snr_db(clean, before[-len(clean) :])
        for clean, before, after in zip(audio, heard, Lms()(heard), strict=True)
    ]


def test_lms_holds_while_both_talk():
    assert np.mean(echo_removed_db(spoken(), Echo())) > 15


def test_lms_removes_15_db_of_real_speech(data):
    clips = sorted((data / "arabic-commands").rglob("*.flac"))[::200]
    audio = Audio.of([soundfile.read(path)[0] for path in clips], RATE)
    assert np.mean(echo_removed_db(audio, Echo(source=data / "librispeech/test-clean"))) > 15


def test_lms_cleans_every_microphone():
    pair = spoken(1).with_samples(np.tile(spoken(1).mono, (2, 1)))
    heard = under(Echo(source="white"), pair)
    length = len(pair.mono)
    for before, after in zip(heard.samples, Lms()(heard).samples, strict=True):
        assert snr_db(pair.mono, after[-length:]) > snr_db(pair.mono, before[-length:]) + 15


def test_lms_is_causal():
    heard = under(Echo(), spoken(1))
    start = replace(Audio.of([heard.mono[:6400]], RATE), far_end=heard.far_end[:6400])
    np.testing.assert_allclose(Lms()(start).mono, Lms()(heard).mono[:6400], atol=1e-6)


def test_listening_starts_late_only_where_a_loudspeaker_plays():
    audio = Audio.of([np.arange(1, 6), np.arange(6, 11), np.ones(1)], 10)
    far_end = np.array([1, 2, 3, 4, 5, 0, 0, 0, 0, 0, 1], np.float32)
    late = ListenAfter(seconds=0.2)(replace(audio, far_end=far_end))
    assert [clip.tolist() for clip in late] == [[3, 4, 5], [6, 7, 8, 9, 10], []]
    assert late.far_end.tolist() == [3, 4, 5, 0, 0, 0, 0, 0]


def test_delay_and_sum_gains_6_db_from_four_microphones():
    clean = spoken(1, words=4).mono
    heard = arriving(clean, [0, 2.5, -1.25, 4]) + 0.2 * white(4 * len(clean)).reshape(4, -1)
    summed = Beamform(method="delay-and-sum")(Audio.of([heard], RATE)).mono
    assert snr_db(clean, summed) - snr_db(clean, heard[0]) == pytest.approx(6, abs=0.4)


@pytest.mark.parametrize("step", [Beamform(), SourceSeparation()], ids=lambda step: step.name)
@pytest.mark.parametrize("noise_gain", [0.2, 0.6])
def test_a_planted_point_noise_is_cancelled_even_when_louder(step, noise_gain):
    clean = spoken(1, words=6).mono
    heard = arriving(clean, [0, 2.5, -1.25, 4]) + arriving(noise_gain * white(len(clean)), [0, -3, 2, -1])
    heard += 0.005 * white(heard.size, seed=1).reshape(heard.shape)
    assert snr_db(clean, step(Audio.of([heard], RATE)).mono) > snr_db(clean, heard[0]) + 6


def test_separation_of_short_clips_keeps_the_speech_however_long_it_runs():
    audio = Audio.of([clip[1000:4000] for clip in spoken()], RATE)
    quiet, noisy = (under(Array(snr_db=level, placements=1), audio) for level in (100, 10))
    assert snr_db(quiet.mono, SourceSeparation(iterations=50)(noisy).mono) > 3


def test_four_microphones_beat_one_in_a_room():
    def speech_over_pause_db(audio):
        return np.mean([level_db(clip[RATE:-RATE]) - level_db(clip[:RATE]) for clip in audio])

    heard = under(Array(source="white", snr_db=5, pad_seconds=1, placements=1), spoken())
    assert speech_over_pause_db(Beamform()(heard)) > speech_over_pause_db(heard) + 4


@pytest.mark.parametrize(
    "step", [Lms(), ListenAfter(), Beamform(), SourceSeparation()], ids=lambda step: step.name
)
def test_plain_mono_audio_passes_through(step):
    np.testing.assert_array_equal(step(spoken()).samples, spoken().samples)


@pytest.mark.parametrize("step", [Beamform(), Beamform(method="delay-and-sum"), SourceSeparation()], ids=str)
def test_identical_microphones_give_the_speech_back(step):
    clean = spoken(1).mono
    assert snr_db(clean, step(Audio.of([np.tile(clean, (3, 1))], RATE)).mono) > 30
