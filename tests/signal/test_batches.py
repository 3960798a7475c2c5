"""Whatever shares its batch, and however short it is, an utterance gives the same finite result."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from adaptbench import Audio, Speech
from adaptbench.methods import BackgroundInMemory
from adaptbench_plugins.conditions import (
    array,
    bursts,
    channel,
    distortion,
    echo,
    lombard,
    noise,
    one_of,
    reverb,
)
from adaptbench_plugins.frontends import (
    arrays,
    cmn,
    deltas,
    denoise,
    lms,
    lpcc,
    mfcc,
    plp,
    projections,
    rasta,
    vad,
    warping,
)
from sounds import RATE, draws_for, spoken, under

ARRAY = array.Array(placements=1)
CONDITIONS = [
    noise.Noise(source="pink", pad_seconds=0.01, swing_db=5),
    noise.Noise(source="babble"),
    bursts.Bursts(where="between"),
    channel.Channel(),
    distortion.Telephone(codec="gsm"),
    distortion.Clipping(),
    reverb.Reverb(),
    reverb.Microphone(),
    echo.Echo(lead_seconds=0.1),
    lombard.Lombard(),
    ARRAY,
    one_of.OneOf(choices=(echo.Echo(lead_seconds=0.1), reverb.Reverb())),
]
AUDIO_STEPS = [
    (denoise.SpectralSubtraction(), noise.Noise()),
    (denoise.Wiener(), noise.Noise()),
    (lms.Lms(), echo.Echo(lead_seconds=0)),
    (arrays.Beamform(), ARRAY),
    (arrays.Beamform(method="delay-and-sum"), ARRAY),
    (arrays.SourceSeparation(iterations=2), ARRAY),
]
FEATURE_STEPS = [
    cmn.Cmn(),
    cmn.Cmvn(),
    cmn.RealtimeCmn(),
    deltas.Deltas(order=2),
    deltas.Splice(),
    projections.Pca(),
    rasta.Rasta(),
    vad.Vad(),
    warping.FeatureWarping(seconds=0.1),
]


def on_awkward_batches(test):
    """Clips are (length, gain) pairs."""
    clip = st.tuples(st.sampled_from([0, 1, 171, 200, 300, 1500, 5000]), st.sampled_from([0, 1e-4, 1]))
    test = given(clips=st.lists(clip, min_size=1, max_size=4))(test)
    for clips in (
        [(0, 1)],
        [(1000, 0)],
        [(5000, 1), (0, 1), (1, 1), (1000, 0), (171, 1), (5000, 1e-4), (0, 1)],
    ):
        test = example(clips=clips)(test)
    return settings(max_examples=6)(test)


def audio_of(clips):
    return Audio.of([gain * spoken(1).mono[1000 : 1000 + length] for length, gain in clips], RATE)


def assert_same(together, alone):
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together, alone, atol=2e-4 * abs(alone).max(initial=0))


@pytest.mark.parametrize("condition", CONDITIONS, ids=lambda condition: condition.name)
@on_awkward_batches
def test_conditions(condition, clips):
    audio = audio_of(clips)
    together = under(condition, audio)
    for number in range(len(audio)):
        draws = replace(draws_for(audio), utterances=[str(number)], sessions=[str(number)])
        assert_same(together.channels(number), condition.corrupt_audio(audio.take([number]), draws).samples)


@pytest.mark.parametrize(("step", "condition"), AUDIO_STEPS, ids=lambda method: method.name)
@on_awkward_batches
def test_audio_steps(step, condition, clips):
    audio = under(condition, audio_of(clips))
    together = step(audio)
    np.testing.assert_array_equal(together.offsets, audio.offsets)
    for number in range(len(audio)):
        assert_same(together.channels(number), step(audio.take([number])).samples)


@pytest.mark.parametrize(
    "step", [mfcc.Mfcc(), lpcc.Lpcc(), plp.Plp(), plp.RastaPlp(), *FEATURE_STEPS], ids=lambda step: step.name
)
@on_awkward_batches
def test_extractors_and_feature_steps(step, clips):
    batch = mfcc.Mfcc()(audio_of(clips)) if step in FEATURE_STEPS else audio_of(clips)
    learned = step.fit(BackgroundInMemory([[Speech(mfcc.Mfcc()(spoken(1)))]]))
    together = step(batch, learned)
    for number in range(len(batch)):
        alone = step(batch.take([number]), learned)
        assert_same(together.take([number]).frames, alone.frames)
        np.testing.assert_array_equal(together.take([number]).speech, alone.speech)
