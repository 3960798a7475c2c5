import kaldi_native_fbank as knf
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

from adaptbench import Audio, Unsuitable
from adaptbench_plugins.frontends.lpcc import Lpcc
from adaptbench_plugins.frontends.mfcc import Mfcc
from adaptbench_plugins.frontends.plp import Plp, RastaPlp
from sounds import RATE, spoken, white

EXTRACTORS = [Mfcc(), Lpcc(), Plp(), RastaPlp()]
each_extractor = pytest.mark.parametrize("extractor", EXTRACTORS, ids=lambda extractor: extractor.name)


def kaldi_mfcc(samples, rate):
    options = knf.MfccOptions()
    options.frame_opts.samp_freq, options.frame_opts.dither = rate, 0
    options.frame_opts.window_type = "hamming"
    options.mel_opts.num_bins, options.num_ceps = 24, 20
    options.use_energy, options.cepstral_lifter = False, 0
    kaldi = knf.OnlineMfcc(options)
    kaldi.accept_waveform(rate, samples.tolist())
    kaldi.input_finished()
    return np.array([kaldi.get_frame(number) for number in range(kaldi.num_frames_ready)])


def all_pole_cepstra_by_fft(lags, count):
    predictor = solve_toeplitz(lags[:-1], lags[1:])
    log_gain = -np.log(abs(np.fft.rfft([1, *-predictor], 1 << 15)))
    return lags[0] - predictor @ lags[1:], 2 * np.fft.irfft(log_gain)[1 : count + 1]


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44100])
def test_mfcc_agrees_with_kaldi(rate):
    samples = 32768 * spoken(1, rate=rate).mono + 100
    np.testing.assert_allclose(Mfcc()(Audio.of([samples], rate)).frames, kaldi_mfcc(samples, rate), atol=5e-3)


def test_mfcc_agrees_with_kaldi_on_real_speech(data):
    samples, rate = soundfile.read(min((data / "librispeech").rglob("*.flac")), dtype="float32")
    samples *= 32768
    np.testing.assert_allclose(Mfcc()(Audio.of([samples], rate)).frames, kaldi_mfcc(samples, rate), atol=5e-3)


def test_the_description_of_mfcc_is_true():
    bands = Mfcc(ceps=24)(spoken())
    log_powers = bands.frames @ bands.description.dct
    for extractor in (Mfcc(ceps=13), Mfcc(c0=False)):
        features = extractor(spoken())
        np.testing.assert_allclose(log_powers @ features.description.dct.T, features.frames, atol=1e-3)
        assert features.description.level_column == (0 if extractor.c0 else None)


def test_lpcc_agrees_with_the_normal_equations():
    samples = spoken(1).mono
    frames = Lpcc(order=12, ceps=18)(spoken(1)).frames
    for number in range(0, len(frames), 9):
        frame = samples[80 * number : 80 * number + 200].astype(np.float64)
        frame -= frame.mean()
        frame = (frame - 0.97 * np.r_[frame[0], frame[:-1]]) * np.hamming(200)
        lags = np.correlate(frame, frame, "full")[199:212]
        lags[0] *= 1 + 1e-5
        expected = [np.log(lags[0]), *all_pole_cepstra_by_fft(lags, 18)[1]]
        np.testing.assert_allclose(frames[number], expected, atol=2e-3)


def test_lpcc_recovers_planted_poles():
    poles = 0.9 * np.exp([0.6j, -0.6j, 1.9j, -1.9j])
    audio = Audio.of([lfilter([1], np.poly(poles).real, white(40_000))], RATE)
    numbers = np.arange(1, 16)
    truth = (poles[:, None] ** numbers).sum(axis=0).real / numbers
    found = Lpcc(preemphasis=0, frame_ms=100)(audio).frames[:, 1:].mean(axis=0)
    np.testing.assert_allclose(found, truth, atol=0.02)


def test_plp_follows_hermanskys_steps():
    frame = spoken(1).mono[2400:2600].astype(np.float64)
    power = abs(np.fft.rfft((frame - frame.mean()) * np.hamming(200), 256)) ** 2
    barks = 6 * np.arcsinh(np.arange(129) * RATE / 256 / 600)
    auditory = []
    for centre in np.linspace(0, barks[-1], 17)[1:-1]:
        away = centre - barks
        curve = np.select([away < -0.5, away > 0.5], [10 ** (2.5 * (away + 0.5)), 10 ** (0.5 - away)], 1)
        omega = (2 * np.pi * 600 * np.sinh(centre / 6)) ** 2
        loudness = (omega + 56.8e6) * omega**2 / ((omega + 6.3e6) ** 2 * (omega + 0.38e9))
        auditory.append((loudness * curve @ power) ** (1 / 3))
    error, cepstra = all_pole_cepstra_by_fft(np.fft.irfft([auditory[0], *auditory, auditory[-1]])[:13], 12)
    np.testing.assert_allclose(Plp()(spoken(1)).frames[30], [np.log(error), *cepstra], atol=2e-3)


@pytest.mark.parametrize("kind", [Mfcc, Plp])
@pytest.mark.parametrize("planted", [0.8, 1.0, 1.25, 1.7])
def test_the_right_warp_undoes_scaled_formants(kind, planted):
    def vowel(scale):
        hertz = np.fft.rfftfreq(16_000, 1 / RATE) / scale
        shape = 0.02 + sum(1 / (1 + ((hertz - formant) / 80) ** 2) for formant in (450, 1100, 1700))
        return Audio.of([np.fft.irfft(np.fft.rfft(white(16_000)) * shape)], RATE)

    def mean(warp, audio):
        return kind(warp=warp, preemphasis=0)(audio).frames[:, 1:].mean(axis=0)

    warps, usual, scaled = np.arange(0.7, 1.81, 0.05), mean(1, vowel(1)), vowel(planted)
    best = warps[np.argmin([np.linalg.norm(mean(warp, scaled) - usual) for warp in warps])]
    assert best == pytest.approx(planted, rel=0.03)


@each_extractor
@given(gain=st.floats(1e-5, 32768))
def test_the_gain_moves_only_the_level(extractor, gain):
    plain, scaled = extractor(spoken(1)), extractor(spoken(1).with_samples(spoken(1).mono * gain))
    np.testing.assert_allclose(scaled.frames[:, 1:], plain.frames[:, 1:], atol=5e-3)
    np.testing.assert_allclose(scaled.energy_db, plain.energy_db + 20 * np.log10(gain), atol=1e-3)


@each_extractor
def test_degenerate_clips_give_finite_features(extractor):
    sine = np.sin(2 * np.pi * 1000 * np.arange(2000) / RATE)
    click = np.r_[np.zeros(500), 1, np.zeros(500)]
    clips = [np.zeros(1000), np.full(1000, 0.3), np.zeros(0), white(171), white(200), sine, click]
    features = extractor(Audio.of(clips, RATE))
    assert features.lengths.tolist() == [11, 11, 0, 0, 1, 23, 11]
    assert np.isfinite(features.frames).all()
    assert not features.speech[:22].any()
    assert features.speech[22:46].all()


@each_extractor
def test_digital_silence_is_marked_and_holds_the_nearest_sound(extractor):
    features = extractor(Audio.of([np.r_[np.zeros(400), white(2000), np.zeros(800)]], RATE))
    assert np.flatnonzero(features.speech).tolist() == list(range(3, 30))
    assert np.isneginf(features.energy_db[~features.speech]).all()
    if not isinstance(extractor, RastaPlp):
        np.testing.assert_allclose(features.frames[:3], features.frames[[3] * 3], atol=1e-5)
        np.testing.assert_allclose(features.frames[30:], features.frames[[29] * 8], atol=1e-5)


@pytest.mark.parametrize("parameters", [{"high_hz": 7600}, {"bands": 128}, {"low_hz": 4000}])
def test_bands_that_the_rate_cannot_fill_are_refused(parameters):
    with pytest.raises(Unsuitable):
        Mfcc(**parameters).describe(RATE)
