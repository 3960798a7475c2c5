"""The beam against the exact search, and recordings too long for exact tables."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adaptbench import Context, Features, Speaker, Speech, Unsuitable
from adaptbench.toolkit.hmm import Grammar, best_paths
from adaptbench.toolkit.hmm import model as hmm_model
from adaptbench_plugins.adaptation.map import Map
from planted_hmms import WORDS, draw_speech, planted_hmms, sentences
from planted_triphones import LEXICON, drawn, planted_triphones


@given(st.integers(0, 2**32), st.sampled_from(["isolated", "loop", "bigram"]), st.booleans())
@settings(max_examples=20)
def test_a_wide_beam_is_the_exact_search_and_a_narrow_one_is_never_better(seed, kind, triphones):
    rng = np.random.default_rng(seed)
    model = planted_triphones(rng, 0.7) if triphones else planted_hmms(rng, spread=0.7)
    words = tuple(model.topology.lexicon)
    speech, _ = (drawn if triphones else draw_speech)(model, sentences(rng, 2, words), rng)
    speech = Speech(Features.of([*speech.features, speech.frames[:0], speech.frames[:1]]))
    network = Grammar.of([words, *sentences(rng, 3, words)]).network(model.topology, kind, 1, 0)
    exact, wide, narrow = (
        best_paths(network, model.stay, model.state_scores(speech), speech.features.offsets, beam=beam)
        for beam in (0, 1e4, 3)
    )
    assert wide.scores == pytest.approx(exact.scores, rel=1e-5)
    assert wide.states.tolist() == exact.states.tolist()
    assert wide.segments()[2].tolist() == exact.segments()[2].tolist()
    assert (narrow.scores <= exact.scores + 1e-2).all()


@pytest.mark.parametrize("unknown", [False, True])
@pytest.mark.parametrize("triphones", [False, True])
def test_a_long_utterance_in_pieces_gives_the_exact_statistics(monkeypatch, triphones, unknown):
    rng = np.random.default_rng(1)
    model = planted_triphones(rng) if triphones else planted_hmms(rng, dimension=10)
    words = tuple(rng.choice(list(LEXICON) if triphones else WORDS, 100).tolist())
    speech, _ = (drawn if triphones else draw_speech)(model, [words[:2], words, words[:3]], rng)
    if unknown:
        speech = replace(speech, labels=(words[:2], (*words[:5], "other", *words[6:]), words[:3]))

    def everything():
        statistics = model.statistics(speech)
        return (
            statistics.counts,
            statistics.first,
            model.aligned(speech).segments()[2][-20:],
            statistics.log_likelihood,
        )

    *wanted, total = everything()
    monkeypatch.setattr(hmm_model, "_EXACT_CELLS", 100_000)
    assert len(model._alignable(speech)) > len(speech)
    *found, pieced = everything()
    for ours, exact in zip(found, wanted, strict=True):
        assert ours == pytest.approx(exact, rel=1e-3, abs=0.3)
    assert pieced == pytest.approx(total, rel=1e-3)


def test_an_unknown_word_does_not_swallow_a_long_utterance_that_fits_its_words_badly(monkeypatch):
    rng = np.random.default_rng(3)
    model, words = planted_hmms(rng, spread=0.5), tuple(rng.choice(WORDS, 60).tolist())
    speech, _ = draw_speech(model, [words], rng)
    speech = replace(speech, labels=(("other", *rng.choice(WORDS, 59).tolist()),))
    monkeypatch.setattr(hmm_model, "_EXACT_CELLS", 1000)
    monkeypatch.setattr(hmm_model, "_ALIGNMENT_BEAM", 10)
    assert model.statistics(speech).counts.sum() > 0.9 * len(speech.frames)


def test_a_long_utterance_that_cannot_be_aligned_is_refused(monkeypatch):
    rng = np.random.default_rng(4)
    model = planted_hmms(rng)
    speech, _ = draw_speech(model, [("ah",) * 5], rng)
    monkeypatch.setattr(hmm_model, "_EXACT_CELLS", 1000)
    with pytest.raises(Unsuitable, match="cannot be aligned with its 99 words"):
        model.statistics(replace(speech, labels=(("be",) * 99,)))


def test_map_adapts_on_four_minutes_in_little_memory():
    rng = np.random.default_rng(2)
    model = planted_hmms(rng, states=12, dimension=10)
    truth = model.with_means(model.gaussians.means + 0.5)
    speech, _ = draw_speech(truth, [tuple(rng.choice(WORDS, 600).tolist())], rng)
    assert len(speech.frames) > 24_000
    tracemalloc.start()
    try:
        speaker = Map().update(Speaker(model), speech, Context(model))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100e6
    assert speaker.model.gaussians.means == pytest.approx(truth.gaussians.means, abs=0.2)
