"""A step is never switched off by one before it."""

from dataclasses import replace

import numpy as np
import pytest

from adaptbench import Audio, AudioStep, Unsuitable
from adaptbench.methods import FrontEndChain
from adaptbench_plugins.frontends.arrays import Beamform, SourceSeparation
from adaptbench_plugins.frontends.denoise import SpectralSubtraction, Wiener
from adaptbench_plugins.frontends.lms import ListenAfter, Lms
from adaptbench_plugins.frontends.mfcc import Mfcc
from sounds import RATE, white

STEPS = [Wiener(), SpectralSubtraction(), Beamform(), SourceSeparation(), Lms(), ListenAfter(seconds=0.1)]
AUDIO = replace(Audio.of([white(2 * RATE).reshape(2, RATE)], RATE), far_end=white(RATE, seed=1))


class _Anew(AudioStep):
    dropped: int = 0

    def process(self, audio, learned=None):
        return Audio.of([clip[self.dropped :] for clip in audio], audio.rate)


class _Deaf(_Anew):
    drops = ("the far-end signal",)


def planned(*steps):
    return FrontEndChain(steps=(*steps, Mfcc())).describe(RATE)


@pytest.mark.parametrize("first", STEPS, ids=lambda step: step.name)
def test_an_order_is_refused_just_when_the_first_step_really_drops_what_the_second_needs(first):
    left = first(AUDIO)
    assert len(left.far_end) == len(left.mono)
    planned(first, Lms(), ListenAfter())
    for second in (Beamform(), SourceSeparation()):
        if len(left.samples) > 1:
            planned(first, second)
        else:
            with pytest.raises(Unsuitable, match=f"other microphones, which {first.name} drops"):
                planned(first, second)


def test_steps_on_different_speech_do_not_meet():
    assert planned(Wiener(on=("background",)), Beamform(on=("test",))).frame_rate == 100


def test_the_far_end_outlives_a_step_that_forgets_it_or_the_order_is_refused():
    np.testing.assert_array_equal(_Anew()(AUDIO).far_end, AUDIO.far_end)
    with pytest.raises(Unsuitable, match="changed the audio's length"):
        Lms()(_Anew(dropped=5)(AUDIO))
    with pytest.raises(Unsuitable, match="needs the far-end signal"):
        planned(_Deaf(), Lms())
