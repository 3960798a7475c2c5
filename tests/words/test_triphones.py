"""Phones in context: planted trees, and networks against writing every sentence out."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adaptbench import Context, Features, Speaker, Speech
from adaptbench.base.stored import flatten, rebuild
from adaptbench.toolkit.hmm import EDGE, SILENCE, Chain, Grammar, HmmHypotheses, Network, best_paths
from adaptbench_plugins.adaptation.fmllr import Fmllr
from adaptbench_plugins.adaptation.map import Map
from adaptbench_plugins.adaptation.mllr import Mllr
from adaptbench_plugins.models.hmm import Hmm
from adaptbench_plugins.models.noise_models import _with_filler
from adaptbench_plugins.scoring.filler import Spot, Subword
from adaptbench_plugins.scoring.rivals import Margin, Stability
from adaptbench_plugins.scoring.viterbi import Viterbi
from planted_hmms import background_of, sentences
from planted_triphones import LEXICON, drawn, planted_triphones, states_of

seeds = st.integers(0, 2**32)
WORDS = tuple(LEXICON)


def written_out(topology, words):
    """A chain for each way to say the words: a junction is direct, at its edge forms, or a pause."""
    for ways in product(*(topology.lexicon[word] for word in words)):
        ends = [[], [SILENCE]]
        for gaps in product(ends, *[[[], [EDGE], [SILENCE]]] * (len(words) - 1), ends):
            units = [unit for gap, way in zip(gaps, [*ways, []], strict=True) for unit in (*gap, *way)]
            yield Chain("all", states_of(topology, units), 0, 1)


def best(network, model, speech, **options):
    return best_paths(network, model.stay, model.state_scores(speech), speech.features.offsets, **options)


@given(seeds)
@settings(max_examples=15)
def test_an_alignment_is_the_best_of_every_way_to_say_the_words(seed):
    rng = np.random.default_rng(seed)
    model = planted_triphones(rng, spread=0.7)
    speech, _ = drawn(model, sentences(rng, 1, WORDS, 3), rng)
    wanted = best(Network.of(list(written_out(model.topology, speech.labels[0])), 1), model, speech)
    found = model.aligned(speech)
    assert found.scores == pytest.approx(wanted.scores, rel=1e-5)
    assert found.states.tolist() == wanted.states.tolist()
    assert tuple(name for _, name, _, _ in model.segments(speech) if name != SILENCE) == speech.labels[0]


@given(seeds, st.sampled_from(["bigram", "loop"]), st.sampled_from([0, 1e4]))
@settings(max_examples=15)
def test_the_search_finds_the_best_of_all_sentences(seed, kind, beam):
    rng = np.random.default_rng(seed)
    model = planted_triphones(rng, spread=0.7)
    grammar = Grammar.of([*sentences(rng, 4, WORDS), *((word,) for word in WORDS)])
    frames = drawn(model, sentences(rng, 3, WORDS), rng)[0].frames[:11]  # room for three words at most
    seen, spare, unigram = grammar.bigram()
    chance = np.outer(spare, unigram)
    chance[tuple(grammar.pairs.T)] = seen

    def language(words):
        numbers = [0, *(grammar.words.index(word) + 1 for word in words), 0]
        if kind == "loop":
            return len(words) * (3 - 2 * np.log(len(WORDS) + 1))
        return 2 * sum(np.log(chance[pair]) for pair in pairwise(numbers)) + 3 * len(words)

    every = [words for count in range(4) for words in product(WORDS, repeat=count)]
    totals = model.aligned(Speech(Features.of([frames] * len(every)), tuple(every))).scores
    totals += [language(words) for words in every]
    network = grammar.network(model.topology, kind, 2, -3)
    paths = best(network, model, Speech(Features.of([frames])), beam=beam)
    assert paths.scores[0] == pytest.approx(totals.max(), rel=1e-5)
    (found,) = HmmHypotheses.along(paths, network, model.topology.fillers).transcripts
    assert totals[every.index(found)] == pytest.approx(totals.max(), rel=1e-5)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    rng = np.random.default_rng(0)
    truth = planted_triphones(rng)
    lexicon = tmp_path_factory.mktemp("lexicon") / "words.dic"
    lexicon.write_text("".join(f"{w} {' '.join(way)}\n" for w, ways in LEXICON.items() for way in ways))
    speech, _ = drawn(truth, sentences(rng, 500, WORDS, 5), rng)
    method = Hmm(lexicon=lexicon, components=1, frames_per_state=20)
    return truth, method.train(background_of(speech)), drawn(truth, sentences(rng, 20, WORDS, 5), rng)[0]


def test_the_trees_recover_the_planted_contexts(trained):
    truth, model, _ = trained
    ways = [way for own in LEXICON.values() for way in own]
    spoken = {
        three
        for before, way, after in product([[EDGE], *ways], ways, [[EDGE], *ways])
        for units in [[before[-1], *way, after[0]]]
        for three in zip(units, units[1:], units[2:], strict=False)
    }
    pairs = {
        pair
        for three in spoken
        for pair in zip(truth.topology.between(*three), model.topology.between(*three), strict=True)
    }
    planted, found = np.transpose(sorted(pairs))
    assert len(set(found)) == len(pairs)  # no state mixes two planted ones
    # A planted set that is not among the questions takes two splits.
    assert len(pairs) - 1 <= len(set(planted)) == len(truth.stay) - 1
    assert model.gaussians.means[found] == pytest.approx(truth.gaussians.means[planted], abs=0.4)


def test_a_stored_copy_recognises_connected_words_with_their_spans(trained):
    _, model, speech = trained
    model = rebuild(*flatten(model))
    found = Viterbi(weight=1, penalty=0).transcribe([Speaker(model)], [speech], Context(model))
    assert found.transcripts == speech.labels
    assert (found.lengths >= [3 * min(map(len, LEXICON[word])) for word in found.words]).all()


@pytest.mark.parametrize("method", [Map(), Mllr(classes="units"), Fmllr()], ids=lambda each: each.name)
def test_adaptations_follow_a_shift(trained, method):
    _, model, speech = trained
    moved = replace(speech, features=speech.features.with_frames(speech.frames + 0.7))
    speaker = method.update(Speaker(model), moved, Context(model))
    after = speaker.model.log_likelihoods(speaker.transformed(moved)).mean() + speaker.log_jacobian
    assert after > model.log_likelihoods(moved).mean() + 1


def test_an_unknown_word_adds_nothing_and_a_noise_may_be_added(trained):
    _, model, speech = trained
    one = speech.take([max(range(len(speech)), key=lambda number: len(speech.labels[number]))])
    spans = [end - first for _, name, first, end in model.segments(one) if name != SILENCE]
    seen = model.statistics(replace(one, labels=(("other", *one.labels[0][1:]),)))
    spoken = seen.counts[~np.isin(model.units, list(model.topology.fillers))].sum()
    assert spoken == pytest.approx(sum(spans[1:]), rel=0.05)
    far = replace(model.gaussians, weights=np.ones(1), means=np.full((1, model.dimension), 50.0))
    noisy = _with_filler(model, "[bang]", [replace(far, covariances=far.covariances[:1])], 0)
    assert noisy.log_likelihoods(speech).sum() == pytest.approx(model.log_likelihoods(speech).sum(), rel=1e-5)


def test_confidences_and_spotting_work_in_context(trained):
    _, model, speech = trained
    (emissions,) = model.decoder_inputs([model], [replace(speech, labels=None)])
    found = Viterbi(weight=1, penalty=0).recognise(emissions, Context(model))
    (subword,), (stable,) = (
        each.cues(found, emissions, Context(model)) for each in (Subword(), Stability(shifts=(1,)))
    )
    assert subword[(len(subword) + 1) // 2 :].sum(axis=0) == pytest.approx(1)  # each word's phones share it
    assert stable == pytest.approx(1)
    assert np.mean(Margin().cues(found, emissions, Context(model))[0] > 0) > 0.9
    spotted = Spot(keywords=("three",), penalty=5).recognise(emissions, Context(model))
    assert spotted.transcripts == tuple(tuple(w for w in words if w == "three") for words in speech.labels)
