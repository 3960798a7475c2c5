"""Training from transcripts without time marks recovers planted HMMs."""

from dataclasses import replace

import numpy as np
import pytest

from adaptbench import Context, Features, Speech, Unsuitable
from adaptbench.toolkit.hmm import SILENCE, EmissionScores, Grammar, Topology, jackknife_folds
from adaptbench_plugins.models.hmm import Hmm
from adaptbench_plugins.scoring.viterbi import Viterbi
from planted_hmms import WORDS, background_of, draw_speech, planted_hmms, sentences


def heard(model, speech, **options):
    emissions = EmissionScores([model], [replace(speech, labels=None)])
    return Viterbi(**options).recognise(emissions, Context(model))


def test_connected_speech_gives_back_the_planted_words():
    rng = np.random.default_rng(1)
    truth = planted_hmms(rng, dimension=8)
    speech, _ = draw_speech(truth, sentences(rng, 300), rng)
    model = Hmm(states=4, components=1, variance_floor=0.001).train(background_of(speech))
    words = slice(4 * len(WORDS))
    assert model.gaussians.means[words] == pytest.approx(truth.gaussians.means[words], abs=0.2)
    assert model.gaussians.variances[words] == pytest.approx(truth.gaussians.variances[words], rel=0.25)
    assert model.stay[words] == pytest.approx(truth.stay[words], abs=0.05)
    test, _ = draw_speech(truth, sentences(rng, 30), rng)
    assert heard(model, test, weight=1, penalty=0).transcripts == test.labels


def test_each_baum_welch_iteration_raises_the_likelihood():
    rng = np.random.default_rng(2)
    speech, _ = draw_speech(planted_hmms(rng, components=2), sentences(rng, 40), rng)
    model, totals = planted_hmms(rng, components=2), []
    for _ in range(6):
        model, statistics = model.re_estimated(speech)
        totals.append(statistics.log_likelihood)
    assert (np.diff(totals) > 0).all()


def test_words_share_the_phones_of_a_lexicon_and_one_that_it_lacks_stands_alone(tmp_path):
    rng = np.random.default_rng(3)
    phones = planted_hmms(rng, words=("A", "B", "C", "X"), states=3, dimension=8)
    lexicon = {"ab": [["A", "B"]], "ca": [["C", "A"]], "bc": [["B", "C"], ["B", "A", "C"]], "x": [["X"]]}
    truth = replace(phones, topology=replace(phones.topology, lexicon=lexicon))
    (tmp_path / "words.dic").write_text("AB A B\nCA C A\nBC B C\nBC(2) B A C\nUNSAID Z\n")
    speech, _ = draw_speech(truth, sentences(rng, 300, tuple(lexicon)), rng)
    model = Hmm(lexicon=tmp_path / "words.dic", states=3, components=1).train(background_of(speech))
    assert set(model.topology.units) - set(model.topology.fillers) == {"A", "B", "C", "x"}
    for phone in "ABC":
        found, planted = (each.gaussians.means[each.topology.states[phone]] for each in (model, truth))
        assert found == pytest.approx(planted, abs=0.3)


@pytest.mark.parametrize(("frames_per_component", "expected"), [(10, 3), (100_000, 1)])
def test_mixtures_grow_as_far_as_their_frames_allow(frames_per_component, expected):
    rng = np.random.default_rng(4)
    speech, _ = draw_speech(planted_hmms(rng, components=3), sentences(rng, 60), rng)
    model = Hmm(states=4, components=3, frames_per_component=frames_per_component).train(
        background_of(speech)
    )
    assert (
        np.median(np.bincount(model.gaussians.mixtures))
        == expected
        == np.bincount(model.gaussians.mixtures).max()
    )
    assert model.gaussians.mixture_totals(model.gaussians.weights) == pytest.approx(1)


def test_speech_without_transcripts_and_a_foreign_lexicon_are_refused(tmp_path):
    rng = np.random.default_rng(5)
    speech, _ = draw_speech(planted_hmms(rng), sentences(rng, 8), rng)
    with pytest.raises(Unsuitable, match="transcribed speech"):
        Hmm().train(background_of(replace(speech, labels=None)))
    (tmp_path / "other.dic").write_text("OTHER A B\n")
    with pytest.raises(Unsuitable, match="none of the transcripts' words"):
        Hmm(lexicon=tmp_path / "other.dic").train(background_of(speech))


def test_only_the_bigram_tells_words_apart_that_sound_alike():
    rng = np.random.default_rng(6)
    model = planted_hmms(rng)
    lexicon = {"ah": [["ah"]], "be": [["be"]], "two": [["do"]], "too": [["do"]]}
    said = [("ah", "two"), ("be", "too")]
    topology = Topology.of(dict.fromkeys(WORDS, 4) | {SILENCE: 1}, lexicon, {SILENCE: 0.0})
    model = replace(model, topology=topology, grammar=Grammar.of(said * 5))
    speech, _ = draw_speech(model, said, rng)
    assert heard(model, speech, weight=1, penalty=0).transcripts == tuple(said)
    in_loop = heard(model, speech, grammar="loop", weight=1, penalty=0).transcripts
    assert [words[0] for words in in_loop] == ["ah", "be"] and in_loop[0][1] == in_loop[1][1]
    assert [len(words) for words in heard(model, speech, grammar="isolated").transcripts] == [1, 1]


def test_the_models_grammar_serves_the_recogniser_and_the_labelling_of_speech():
    rng = np.random.default_rng(8)
    truth = planted_hmms(rng, dimension=12, spread=6)
    background = background_of(draw_speech(truth, sentences(rng, 90, most=1), rng)[0])
    speech, _ = draw_speech(truth, [("ah", "do", "be"), ("be", "ah")], rng)
    unlabelled = replace(speech, labels=None)
    learned, loop = (Hmm(states=4, components=1, grammar=kind).train(background) for kind in ("auto", "loop"))
    assert heard(loop, speech).transcripts == loop.labelled(unlabelled).labels == speech.labels
    for words in (*learned.labelled(unlabelled).labels, *heard(loop, speech, grammar="isolated").transcripts):
        assert len(words) == 1
    assert {emissions.hmms.grammar.kind for emissions, _ in jackknife_folds(loop, background)} == {"loop"}


def test_words_come_with_their_frames_and_a_clip_too_short_has_none():
    rng = np.random.default_rng(7)
    model = planted_hmms(rng, dimension=12)
    speech, states = draw_speech(model, [("be",)], rng)
    found = heard(model, Speech(Features.of([speech.frames[:3], np.empty((0, 12)), speech.frames])))
    spoken = np.flatnonzero(np.isin(states, model.topology.states["be"]))
    assert found.transcripts == ((), (), ("be",))
    assert found.spans.tolist() == [[spoken[0], spoken[-1] + 1]]
