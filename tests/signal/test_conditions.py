from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from pyroomacoustics.experimental import measure_rt60
from scipy.signal import fftconvolve, welch

from adaptbench import Audio, Draws, Features, InputError
from adaptbench.methods import BackgroundInMemory, ConditionChain
from adaptbench.toolkit.dsp import active_power
from adaptbench_plugins.conditions.array import Array
from adaptbench_plugins.conditions.bursts import Bursts
from adaptbench_plugins.conditions.channel import Channel
from adaptbench_plugins.conditions.distortion import Clipping, Telephone
from adaptbench_plugins.conditions.echo import Echo
from adaptbench_plugins.conditions.lombard import Lombard
from adaptbench_plugins.conditions.noise import Noise
from adaptbench_plugins.conditions.one_of import OneOf
from adaptbench_plugins.conditions.outliers import Outliers
from adaptbench_plugins.conditions.reverb import Microphone, Reverb
from adaptbench_plugins.frontends.mfcc import Mfcc
from sounds import RATE, draws_for, gain_db, level_db, p56_level_db, snr_db, spoken, under, white

HISS = Audio.of([white(5 * RATE)], RATE)


def tone(hertz, seconds=1.0, rate=RATE):
    return 0.1 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def strongest_hertz(samples):
    return abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)


def saved(path, samples, rate=RATE):
    soundfile.write(path, samples, rate, "FLOAT")
    return path


@given(gain=st.floats(1e-3, 10), pad=st.integers(0, 2 * RATE), number=st.integers(0, 3))
def test_the_active_level_agrees_with_p56(gain, pad, number):
    samples = gain * np.pad(list(spoken())[number], pad)
    assert 10 * np.log10(active_power(samples, RATE)) == pytest.approx(p56_level_db(samples), abs=0.1)


def test_the_active_level_agrees_with_p56_on_real_speech(data):
    for path in sorted((data / "arabic-commands").rglob("*.flac"))[::200]:
        samples, rate = soundfile.read(path, dtype="float32")
        assert 10 * np.log10(active_power(samples, rate)) == pytest.approx(p56_level_db(samples), abs=0.2)


@pytest.mark.parametrize("source", ["white", "pink", "brown", "blue", "babble", "talker"])
@pytest.mark.parametrize(("wanted", "pad_seconds", "swing_db"), [(-5, 0, 0), (17, 0.5, 10)])
def test_the_snr_measures_back(source, wanted, pad_seconds, swing_db):
    first, second = spoken(2)
    audio = Audio.of([0.01 * first, np.pad(5 * second, RATE)], RATE)
    noisy = under(Noise(source=source, snr_db=wanted, pad_seconds=pad_seconds, swing_db=swing_db), audio)
    for clean, heard in zip(audio, noisy, strict=True):
        noise = heard - np.pad(clean, round(pad_seconds * RATE))
        assert p56_level_db(clean) - level_db(noise) == pytest.approx(wanted, abs=0.1)


@pytest.mark.parametrize(("source", "per_octave"), [("white", 0), ("pink", -3), ("brown", -6), ("blue", 3)])
def test_colours_have_their_slopes(source, per_octave):
    hertz, power = welch(under(Noise(source=source), HISS).mono - HISS.mono, RATE)
    slope = np.polyfit(np.log2(hertz[5:-1]), 10 * np.log10(power[5:-1]), 1)[0]
    assert slope == pytest.approx(per_octave, abs=0.2)


@pytest.mark.parametrize(("source", "most"), [("talker", 1), ("babble", 6)])
def test_competing_voices_are_those_of_the_background(source, most):
    pitches = np.arange(200, 3200, 100)
    voices = Audio.of([tone(hertz, 10) * hertz / 3200 for hertz in pitches], RATE)
    audio = Audio.of([white(800)] * 9, RATE)
    noisy = Noise(source=source).corrupt_audio(
        audio, Draws.numbered(9, background=BackgroundInMemory([], voices))
    )
    power = abs(np.fft.rfft((noisy.mono - audio.mono).reshape(9, -1))) ** 2
    shares = power[:, pitches // 10] / power.sum(axis=1, keepdims=True)
    assert np.median(shares.sum(axis=1)) > 0.999
    assert most - 1 <= np.median((shares > 0.05).sum(axis=1)) <= most


def test_noise_swings():
    noise = under(Noise(swing_db=10, swing_hz=2), HISS).mono - HISS.mono
    levels = np.array([level_db(piece) for piece in noise.reshape(-1, 200)])
    assert 2 * abs(np.fft.rfft(levels)[10]) / len(levels) == pytest.approx(10, abs=0.5)


def test_a_sweep_scales_one_stretch_and_another_seed_draws_another():
    loud, faint = (under(Noise(snr_db=level), HISS).mono - HISS.mono for level in (0, 20))
    np.testing.assert_allclose(loud, 10 * faint, atol=1e-5)
    assert abs(np.corrcoef(loud, under(Noise(), HISS, seed=2).mono - HISS.mono)[0, 1]) < 0.05


def test_a_short_stereo_noise_at_another_rate_is_resampled_and_looped(tmp_path):
    saved(tmp_path / "hum.WAV", np.column_stack([tone(500, 0.1, 44_100), tone(900, 0.1, 44_100)]), 44_100)
    (tmp_path / "README.txt").write_text("A hum")
    (tmp_path / "._hum.wav").write_bytes(b"\0\5\26\7")
    noise = under(Noise(source=tmp_path), HISS).mono - HISS.mono
    assert strongest_hertz(noise) == pytest.approx(500, abs=1)
    assert level_db(noise[-RATE:]) == pytest.approx(level_db(HISS.mono) - 10, abs=0.1)


def test_a_silent_stretch_of_noise_is_drawn_again(tmp_path):
    source = saved(tmp_path / "sneeze.wav", np.pad(white(400), 20 * RATE))
    for clean, heard in zip(spoken(), under(Noise(source=source), spoken()), strict=True):
        assert p56_level_db(clean) - level_db(heard - clean) == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize("kind", [Noise, Bursts, Reverb, Microphone, Echo, Array])
def test_every_unreadable_source_is_named_before_any_work(kind, tmp_path):
    saved(tmp_path / "good.wav", white(100))
    saved(tmp_path / "nan.wav", np.r_[white(100), np.nan])
    (tmp_path / "empty.flac").touch()
    (tmp_path / "phone.m4a").write_bytes(b"\0\0\0\30ftypM4A ")
    with pytest.raises(InputError, match=r"empty\.flac.*\n.*nan\.wav.*NaN.*\n.*phone\.m4a.*ffmpeg"):
        kind(source=tmp_path)


def test_a_late_nan_in_a_noise_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"late\.wav.*NaN"):
        under(Noise(source=saved(tmp_path / "late.wav", np.r_[white(RATE), np.nan])), HISS)


def test_sources_without_sound_are_refused(tmp_path):
    with pytest.raises(InputError, match="holds no audio"):
        under(Noise(source=tmp_path), HISS)
    with pytest.raises(InputError, match=r"silent\.wav"):
        under(Noise(source=saved(tmp_path / "silent.wav", np.zeros(100))), HISS)
    with pytest.raises(InputError, match="background"):
        Noise(source="babble").corrupt_audio(HISS, Draws.numbered(1))


@pytest.mark.parametrize("source", ["slam", "click", "breath", "file"])
@pytest.mark.parametrize(("where", "overlaps"), [("between", False), ("over", True)])
def test_a_burst_has_its_level_and_place(source, where, overlaps, tmp_path):
    if source == "file":
        source = saved(tmp_path / "sneeze.wav", np.pad(white(1000), RATE))
    audio = Audio.of([np.pad(tone(300, 0.5), RATE // 2)] * 5, RATE)
    noisy = under(Bursts(source=source, where=where, snr_db=-3, per_second=0.1), audio)
    for clean, heard in zip(audio, noisy, strict=True):
        burst = np.flatnonzero(heard != clean)
        assert p56_level_db(clean) - level_db((heard - clean)[burst]) == pytest.approx(-3, abs=0.2)
        assert (np.mean(clean[burst] != 0) > 0.4) if overlaps else (np.mean(clean[burst] != 0) < 0.01)


def test_bursts_find_the_pauses_all_along_a_long_clip():
    clean = np.tile(np.pad(tone(300), RATE // 2), 30)
    audio = Audio.of([clean], RATE)
    hit = under(Bursts(where="between"), audio).mono != audio.mono
    assert np.mean(clean[hit] != 0) < 0.01
    assert hit.reshape(4, -1).any(axis=1).all()


@pytest.mark.parametrize("rate", [8000, 16000])
def test_the_channel_is_sharp_and_adds_no_delay(rate):
    hiss = replace(HISS, rate=rate)
    passed = under(Channel(), hiss).mono
    assert abs(gain_db(hiss.mono, passed, [400, 1000, 3300], rate)).max() < 0.2
    assert gain_db(hiss.mono, passed, [100, 180, 3550, 3900], rate).max() < -35
    assert fftconvolve(passed, hiss.mono[::-1]).argmax() == len(passed) - 1


def test_an_empty_band_is_refused():
    with pytest.raises(ValueError, match="under high_hz"):
        Channel(low_hz=3500)
    with pytest.raises(InputError, match="passes nothing"):
        under(Channel(low_hz=5000, high_hz=6000), HISS)


def test_the_tilt_is_in_decibels_an_octave():
    passed = under(Channel(low_hz=0, high_hz=4000, tilt_db=-4), HISS).mono
    np.testing.assert_allclose(gain_db(HISS.mono, passed, [250, 1000, 2000]), [8, 0, -4], atol=0.3)


def test_digital_silence_is_still_silence_after_a_filter():
    features = Mfcc()(under(Channel(), Audio.of([np.pad(white(2000), 2000)], RATE)))
    assert not features.speech[:20].any()


@pytest.mark.parametrize("rate", [8000, 22050])
@pytest.mark.parametrize(("codec", "least", "most"), [("mu-law", 33, 40), ("a-law", 33, 40), ("gsm", 5, 20)])
def test_a_codec_adds_its_known_noise_at_any_level(codec, least, most, rate):
    faint = Audio.of([1e-3 * spoken(1, rate=rate).mono], rate)
    assert least < snr_db(under(Channel(), faint).mono, under(Telephone(codec=codec), faint).mono) < most


def test_clipping_cuts_at_its_limit():
    audio = Audio.of([np.array([-1, 0.05, 0.5]), np.array([10, 0.5])], RATE)
    np.testing.assert_allclose(under(Clipping(overload_db=20), audio).mono, [-0.1, 0.05, 0.1, 1, 0.5])


@pytest.mark.parametrize("rt60", [0.2, 0.8])
def test_a_simulated_room_has_its_reverberation_time_and_radius(rt60):
    impulse = Audio.of([np.r_[1, np.zeros(RATE)]], RATE)
    radius = np.sqrt(0.161 * 90 / rt60 / (16 * np.pi))
    response = under(Reverb(rt60=rt60, distance=2 * radius), impulse).mono
    assert measure_rt60(response, RATE, decay_db=30) == pytest.approx(rt60, rel=0.1)
    assert response[1:] @ response[1:] / response[0] ** 2 == pytest.approx(4, rel=0.03)


@pytest.mark.parametrize("kind", [Reverb, Microphone])
def test_a_measured_response_is_convolved_without_its_delay(kind, tmp_path):
    response = np.r_[np.zeros(50), 0.2, 0.8, 0.02 * white(900)]
    expected = fftconvolve(HISS.mono, response)[51 : 51 + len(HISS.mono)]
    heard = under(kind(source=saved(tmp_path / "room.wav", response)), HISS).mono
    np.testing.assert_allclose(heard, expected * HISS.mono.std() / expected.std(), atol=1e-4)


def test_a_simulated_microphone_has_its_ripple_and_lasts_a_session():
    audio = Audio.of([HISS.mono] * 3, RATE)
    first, again, other = Microphone(ripple_db=4).corrupt_audio(audio, Draws("abc", "112"))
    np.testing.assert_array_equal(first, again)
    assert snr_db(first, other) < 15
    assert gain_db(HISS.mono, first, np.arange(0, 4000, 20)).std() == pytest.approx(4, abs=0.3)


def test_the_echo_is_a_filtered_far_end_at_its_level():
    clean = spoken(1).mono
    heard = under(Echo(source="white", snr_db=-6, lead_seconds=1, rt60=0.05), spoken(1))
    echo = heard.mono - np.pad(clean, (RATE, 0))
    assert p56_level_db(clean) - level_db(echo) == pytest.approx(-6, abs=0.1)
    past = np.lib.stride_tricks.sliding_window_view(np.pad(heard.far_end, (419, 0)), 420)[:2000]
    assert snr_db(echo[:2000], past @ np.linalg.lstsq(past, echo[:2000])[0]) > 60


def test_padding_keeps_the_far_end_in_step():
    echoed = under(Echo(), spoken(2))
    padded = under(Noise(pad_seconds=0.1), echoed)
    np.testing.assert_array_equal(padded.take([1]).far_end, np.pad(echoed.take([1]).far_end, 800))


def test_the_array_has_its_snr_room_and_size():
    quiet, noisy = (under(Array(snr_db=level, placements=1), spoken(1)) for level in (100, 5))
    assert noisy.samples.shape == (4, len(spoken(1).mono))
    assert p56_level_db(quiet.mono) - level_db(noisy.mono - quiet.mono) == pytest.approx(5, abs=0.1)
    speaker, _ = Array(placements=1).responses(RATE, draws_for(quiet), 0)
    assert measure_rt60(speaker[0], RATE, decay_db=20) == pytest.approx(0.25, rel=0.15)
    arrivals = (abs(speaker) > 0.5 * abs(speaker).max()).argmax(axis=1)
    assert 1 <= np.ptp(arrivals) <= np.ceil(0.1 / 343 * RATE)


def test_lombard_speech_is_louder_higher_slower_and_brighter():
    vowel = Audio.of([np.pad(tone(200), (0, RATE))], RATE)
    raised = under(Lombard(pitch=1.1, duration=1.2), vowel).mono
    assert len(raised) == pytest.approx(2.4 * RATE, abs=2)
    assert np.flatnonzero(abs(raised) > 0.05)[-1] == pytest.approx(1.2 * RATE, abs=0.03 * RATE)
    assert strongest_hertz(raised) == pytest.approx(220, abs=1)
    assert level_db(raised) - level_db(vowel.mono) == pytest.approx(6, abs=0.01)
    tilted = under(Lombard(pitch=1, duration=1), HISS).mono
    assert np.diff(gain_db(HISS.mono, tilted, [500, 2000])) == pytest.approx(4, abs=0.2)


def test_outliers_are_drawn_in_raw_units_or_those_of_the_features():
    frames = np.random.default_rng(0).standard_normal((40_000, 2)) * [0.1, 30] + [5, 0]
    features = Features.of([frames])
    for scale, mean, spread in [("raw", [0, 0], [1, 1]), ("spread", [5, 0], [0.1, 30])]:
        corrupted = Outliers(scale=scale).corrupt_features(features, Draws.numbered(1)).frames
        hit = (corrupted != features.frames).any(axis=1)
        standard = (corrupted[hit] - mean) / spread
        assert hit.mean() == pytest.approx(0.05, abs=0.004)
        np.testing.assert_allclose(standard.mean(axis=0), 0, atol=0.15)
        np.testing.assert_allclose(standard.var(axis=0), 5, rtol=0.1)


@pytest.mark.parametrize("per", ["utterance", "session"])
def test_one_of_draws_evenly_for_each_utterance_or_session(per):
    audio = Audio.of([white(100 + number) for number in range(400)], RATE)
    draws = Draws([str(number) for number in range(400)], [str(number // 4) for number in range(400)])
    mixed = OneOf(choices=(ConditionChain(), Noise(pad_seconds=0.01)), per=per).corrupt_audio(audio, draws)
    noisy = mixed.lengths == audio.lengths + 160
    np.testing.assert_array_equal(
        mixed.take(np.flatnonzero(~noisy)).mono, audio.take(np.flatnonzero(~noisy)).mono
    )
    assert 0.35 < noisy.mean() < 0.65
    assert (np.ptp(noisy.reshape(-1, 4).astype(int), axis=1) == 0).all() == (per == "session")


def test_one_of_draws_the_same_choice_for_audio_and_features():
    both = ConditionChain(steps=(Noise(), Outliers(fraction=1)))
    condition, audio = OneOf(choices=(both, ConditionChain())), spoken(8)
    noisy, features = under(condition, audio), Mfcc()(audio)
    hit = condition.corrupt_features(features, draws_for(audio))
    changed = [not np.array_equal(*pair) for pair in zip(audio, noisy, strict=True)]
    assert changed == [not np.array_equal(*pair) for pair in zip(features, hit, strict=True)]
    assert 0 < sum(changed) < 8
