from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptbench import Audio, Context, Speaker, Speech, seeded
from adaptbench.methods import BackgroundInMemory, FrontEnd
from adaptbench_plugins.adaptation.vtln import Vtln
from adaptbench_plugins.corpora.synthetic import Synthetic
from adaptbench_plugins.corpora.synthetic_voice import LEXICON, say
from adaptbench_plugins.frontends.cmn import Cmn
from adaptbench_plugins.frontends.deltas import Deltas
from adaptbench_plugins.frontends.mfcc import Mfcc
from adaptbench_plugins.models.hmm import Hmm
from adaptbench_plugins.models.sat import Sat
from planted_voices import adapted

CORPUS = Synthetic()
TRAINED_CM = 16.5
STRANGERS = [f"s{number}" for number in range(21, 29)]


def digits(speaker, tract_cm=None):
    """A synthetic speaker's ten digits, from their own vocal tract or from one of a given length."""
    sitting = CORPUS.sitting(speaker, "1")
    sitting = replace(sitting, voice=replace(sitting.voice, tract_cm=tract_cm or sitting.voice.tract_cm))
    audio = Audio.of([say([word], sitting, 8000, seeded(speaker, word)) for word in LEXICON], 8000)
    known = {}

    def extract(changes):
        if (warp := changes.get("warp", 1)) not in known:
            known[warp] = FrontEnd.chain([Mfcc(ceps=13, warp=warp), Cmn(), Deltas()])(audio)
        return known[warp]

    return Speech(extract({}), tuple((word,) for word in LEXICON), extract=extract)


def true_warps(speakers):
    return np.array([TRAINED_CM / CORPUS.voice(speaker).tract_cm for speaker in speakers])


def warp_of(speaker):
    return speaker.transforms[0].factor


@pytest.fixture(scope="module")
def recogniser():
    return Hmm(components=1).train(
        BackgroundInMemory([[digits(f"s{n:02}", TRAINED_CM)] for n in range(1, 13)])
    )


def test_it_finds_each_synthetic_speakers_tract_length(recogniser):
    found = [warp_of(adapted(Vtln(step=0.02), Context(recogniser), digits(name))) for name in STRANGERS]
    assert np.corrcoef(found, true_warps(STRANGERS))[0, 1] > 0.85
    np.testing.assert_allclose(found, true_warps(STRANGERS), rtol=0.06)


@pytest.mark.parametrize("warp", [0.87, 1.18])
def test_it_finds_a_tract_length_from_single_unlabelled_words(recogniser, warp):
    speech = replace(digits("s21", TRAINED_CM / warp), labels=None)
    found = [
        warp_of(Vtln(scope="utterance").for_utterance(Speaker(recogniser), word, Context(recogniser)))
        for word in (speech.take([number]) for number in range(len(speech)))
    ]
    assert np.median(found) == pytest.approx(warp, rel=0.06)


def test_a_child_is_counted_at_the_usual_limit_and_found_within_a_wider_one(recogniser):
    child, usual, wide = digits("s22", TRAINED_CM / 1.45), Context(recogniser), Context(recogniser)
    assert warp_of(adapted(Vtln(), usual, child)) == 1.25
    assert warp_of(adapted(Vtln(lowest=1, highest=1.7), wide, child)) == pytest.approx(1.45, rel=0.07)
    assert (usual.counters["vtln_at_limit"], wide.counters["vtln_at_limit"]) == (1, 0)


def test_the_warp_rests_on_all_sessions_so_far(recogniser):
    first, last = digits("s21", TRAINED_CM / 0.85), digits("s21", TRAINED_CM / 1.2).take([0, 1])
    stepwise = adapted(Vtln(), Context(recogniser), first, last)
    at_once = adapted(Vtln(), Context(recogniser), Speech.join([first, last]))
    assert warp_of(stepwise) == warp_of(at_once) < 1 < warp_of(adapted(Vtln(), Context(recogniser), last))
    assert stepwise.state.shape == Vtln().factors.shape


def test_adaptive_training_brings_two_tract_lengths_together_and_sharpens_the_model():
    speech = [digits(f"s{number:02}", cm) for number, cm in enumerate([14.5, 18.5] * 6, 1)]
    background, plain = BackgroundInMemory([[own] for own in speech]), Hmm(components=1)
    before, after = plain.train(background), Sat(model=plain, adapt=Vtln()).train(background)
    short, long = np.reshape([warp_of(adapted(Vtln(), Context(after), own)) for own in speech], (6, 2)).T
    assert short.mean() / long.mean() == pytest.approx(18.5 / 14.5, rel=0.05)
    assert np.log(after.gaussians.variances / before.gaussians.variances).mean() < -0.1


@given(st.floats(0.5, 1), st.floats(1.01, 2), st.floats(0.005, 0.5))
def test_the_grid_has_both_ends_and_1_and_no_wider_step_than_asked(lowest, highest, step):
    factors = Vtln(lowest=lowest, highest=highest, step=step).factors
    np.testing.assert_allclose(factors[[0, -1]], [lowest, highest], atol=1e-4)
    assert 1 in factors
    assert (factors[1:] / factors[:-1]).max() < 1 + step + 1e-3
