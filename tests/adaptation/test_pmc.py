"""The oracle adds speech and noise band by band, frame by frame, and measures what comes out."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct

from adaptbench import Context, Description, Features, Mixture, Speaker, Speech, seeded
from adaptbench.methods import BackgroundInMemory
from adaptbench.toolkit.gmm import Gaussians
from adaptbench_plugins.adaptation.log_add import Bands
from adaptbench_plugins.adaptation.pmc import Pmc

BANDS, SOUNDS, RUN = 8, 5, 400
DCT = dct(np.eye(BANDS), norm="ortho", axis=0)
RNG = seeded("spectra")
# Log band powers and their slopes in time. The first sound is the pause.
SPECTRA = np.vstack([np.full(BANDS, -8.0), RNG.normal(3, 2, (SOUNDS - 1, BANDS))])
SLOPES = np.vstack([np.zeros(BANDS), RNG.normal(0, 0.5, (SOUNDS - 1, BANDS))])
NOISE = np.linspace(2.5, 0.5, BANDS)
SPEECH_DEVIATION, NOISE_DEVIATION = 0.3, 0.35
CLEAN = Mixture(
    Gaussians(
        np.full(SOUNDS, 1 / SOUNDS),
        np.hstack([SPECTRA @ DCT.T, SLOPES @ DCT.T]),
        np.full((SOUNDS, 2 * BANDS), SPEECH_DEVIATION**2),
        np.full(2 * BANDS, 1e-3),
    )
)
STATICS, DELTAS = slice(BANDS), slice(BANDS, None)


def utterance(noises=(NOISE - 40,), gain=0.0, seed=1):
    """Every sound in every noise, and its frames as (noises, sounds, frames, columns)."""
    rng, shape = seeded("utterance", seed), (2, len(noises), SOUNDS, RUN, BANDS)
    speech, speech_slope = np.stack([SPECTRA, SLOPES])[:, None, :, None] + rng.normal(
        0, SPEECH_DEVIATION, shape
    )
    noise, noise_slope = rng.normal(0, NOISE_DEVIATION, shape)
    noise += np.array(noises)[:, None, None]

    def bands(time):
        return gain + np.logaddexp(speech + time * speech_slope, noise + time * noise_slope)

    frames = np.concatenate([bands(0) @ DCT.T, (bands(1e-4) - bands(-1e-4)) / 2e-4 @ DCT.T], axis=-1)
    features = Features.of(
        [frames.reshape(-1, 2 * BANDS)], Description(level_column=0, dct=DCT, delta_orders=1)
    )
    levels = 10 * np.log10(np.exp(bands(0)).sum(axis=-1)).ravel()
    return Speech(replace(features, energy_db=levels.astype(np.float32))), frames


def combined(speech, **options):
    method = Pmc(**{"quiet": 0.18, **options})
    context = Context(CLEAN, method.fit(CLEAN, BackgroundInMemory([[utterance(seed=2)[0]]])))
    return method.for_utterance(Speaker(CLEAN), speech, context).model


def error(found, truth):
    return np.sqrt(np.mean((found - truth) ** 2))


def test_means_and_delta_means_are_those_of_speech_with_noise_added():
    speech, (frames,) = utterance([NOISE])
    truth, found, clean = frames.mean(axis=1), combined(speech).gaussians.means, CLEAN.gaussians.means
    assert (
        error(found[:, STATICS], truth[:, STATICS]) < 0.05 < 2 < error(clean[:, STATICS], truth[:, STATICS])
    )
    assert error(found[:, DELTAS], truth[:, DELTAS]) < 0.025 < 0.1 < error(clean[:, DELTAS], truth[:, DELTAS])


def test_variances_are_those_of_speech_with_noise_added():
    speech, (frames,) = utterance([NOISE])
    truth = np.log(frames.var(axis=1))
    assert error(np.log(combined(speech).gaussians.variances), truth) < 0.11
    assert error(np.log(CLEAN.gaussians.variances), truth) > 0.22


@pytest.mark.parametrize("orders", [0, 2])
def test_with_fewer_cepstra_than_bands_each_gaussian_follows_the_formulas(orders):
    rng, cosines = seeded("formulas"), DCT[:5]
    shape = (3, orders + 1, len(cosines))
    means, variances = rng.normal(0, 3, shape), rng.uniform(0.1, 1, shape)
    noise, noise_variance = rng.normal(0, 3, shape[1:]), rng.uniform(0.1, 9, shape[1:])
    speech = Gaussians(np.ones(3), means.reshape(3, -1), variances.reshape(3, -1), np.zeros(noise.size))
    bands = Bands(Description(level_column=0, dct=cosines, delta_orders=orders))
    found = bands.added(speech, noise[0] @ cosines, noise.ravel(), noise_variance.ravel(), gain=0.7)
    for number, (mean, variance) in enumerate(zip(means, variances, strict=True)):
        own, other = np.exp(mean[0] @ cosines + 0.7), np.exp(noise[0] @ cosines)
        slope = cosines @ np.diag(own / (own + other)) @ cosines.T
        rest = np.eye(len(slope)) - slope
        expected = np.vstack([cosines @ np.log(own + other), mean[1:] @ slope.T + noise[1:] @ rest.T])
        spread = np.maximum(variance @ slope.T**2 + noise_variance @ rest.T**2, variance / 2)
        np.testing.assert_allclose(found.means[number], expected.ravel(), atol=1e-4)
        np.testing.assert_allclose(found.variances[number], spread.ravel(), rtol=1e-4)


def test_deltas_and_variances_can_be_left_alone():
    found = combined(utterance([NOISE])[0], deltas=False, variances=False).gaussians
    np.testing.assert_array_equal(found.means[:, DELTAS], CLEAN.gaussians.means[:, DELTAS])
    np.testing.assert_array_equal(found.variances, CLEAN.gaussians.variances)


def test_two_noise_states_find_two_levels_of_noise():
    speech, frames = utterance([NOISE - 2, NOISE])
    one, two = combined(speech), combined(speech, states=2, quiet=0.2)
    assert error(two.gaussians.means, frames.mean(axis=2).reshape(2 * SOUNDS, -1)) < 0.06
    np.testing.assert_allclose(two.gaussians.weights, 0.1)
    assert two.log_likelihoods(speech).mean() > one.log_likelihoods(speech).mean() + 0.5


def test_speech_as_clean_as_the_training_speech_leaves_the_model_nearly_as_it_was():
    assert error(combined(utterance()[0]).gaussians.means, CLEAN.gaussians.means) < 0.03


@given(st.floats(-10, 10))
def test_the_recordings_gain_moves_only_c0(gain):
    plain, scaled = (combined(utterance([NOISE], each)[0]).gaussians for each in (0, gain))
    shift = np.eye(2 * BANDS)[0] * gain * np.sqrt(BANDS)
    np.testing.assert_allclose(scaled.means, plain.means + shift, atol=1e-3)
    np.testing.assert_allclose(scaled.variances, plain.variances, rtol=1e-2)


@pytest.mark.parametrize("frames", [1, 2, 12])
def test_a_few_frames_give_a_usable_model(frames):
    speech = utterance([NOISE])[0]
    short = speech.only(np.arange(len(speech.frames)) < frames)
    assert np.isfinite(combined(short, states=4).log_likelihoods(speech)).all()
