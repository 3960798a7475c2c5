"""Forward-backward and Viterbi, against hmmlearn and against trying every path."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from hmmlearn.base import BaseHMM
from hmmlearn.hmm import GMMHMM, GaussianHMM
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from adaptbench import Features, Speech
from adaptbench.base import sum_by_utterance
from adaptbench.base.stored import flatten, rebuild
from adaptbench.toolkit.hmm import Grammar, HmmHypotheses, Topology, best_paths
from planted_hmms import WORDS, draw_speech, planted_hmms, sentences

seeds = st.integers(0, 2**32)
FAR = 1e4


def oracle(model, network):
    """The network as hmmlearn's dense HMM, and what its sentinel frame adds to a log-likelihood.

    hmmlearn lets a path end anywhere. So an extra state, which alone can emit a sentinel, marks the end.
    """
    nodes, stay, gaussians = len(network.states), model.stay[network.states], model.gaussians
    first, last = network.offsets[:-1], network.offsets[1:] - 1
    moves = np.diag(np.append(stay, 1)) + np.diag(1 - stay, 1)
    moves[last, last + 1] = 0
    moves[np.ix_(last, first)] += (1 - stay[last, None]) * (network.targets[:, None] == network.sources)
    moves[last, nodes] += (1 - stay[last]) * (network.targets == network.ends[0])
    components = len(gaussians) // len(model.stay)

    def by_node(values, end):
        own = values.reshape(len(model.stay), components, *values.shape[1:])[network.states]
        return np.concatenate([own, np.full_like(own[:1], end)])

    hmm = GMMHMM(nodes + 1, components)
    hmm._check = lambda: None  # optional pauses cost nothing, so a row may sum to more than 1
    hmm.n_features, hmm.transmat_ = gaussians.dimension, moves
    hmm.startprob_ = np.bincount(first, network.sources == 0, nodes + 1)
    hmm.weights_, hmm.means_ = by_node(gaussians.weights, 1 / components), by_node(gaussians.means, FAR)
    hmm.covars_ = by_node(gaussians.covariances, 1)
    return hmm, -0.5 * gaussians.dimension * np.log(2 * np.pi)


def with_sentinel(frames):
    return np.vstack([frames, np.full(frames.shape[1], FAR)]).astype(np.float64)


@given(seeds, st.integers(1, 3), st.booleans())
def test_forward_likelihoods_and_posteriors_are_hmmlearns(seed, components, silence):
    rng = np.random.default_rng(seed)
    model = planted_hmms(rng, components=components, spread=0.7, silence=silence)
    speech, _ = draw_speech(model, sentences(rng, 4, most=2), rng)
    totals, counts = [], np.zeros(len(model.stay))
    for words, frames in zip(speech.labels, speech.features, strict=True):
        network = model.topology.transcribed(words)
        hmm, sentinel = oracle(model, network)
        total, posteriors = hmm.score_samples(with_sentinel(frames))
        totals.append(total - sentinel)
        counts += np.bincount(network.states, posteriors[:-1, :-1].sum(axis=0), len(counts))
    statistics = model.statistics(speech)
    ours = sum_by_utterance(model.log_likelihoods(speech), speech.features.offsets)
    assert ours == pytest.approx(totals, rel=1e-5)
    assert statistics.log_likelihood == pytest.approx(sum(totals), rel=1e-5)
    assert np.bincount(model.gaussians.mixtures, statistics.counts) == pytest.approx(counts, abs=2e-3)


@given(seeds, st.integers(1, 3), st.sampled_from(["isolated", "loop", "forced"]))
def test_viterbi_paths_are_hmmlearns(seed, components, kind):
    rng = np.random.default_rng(seed)
    model = planted_hmms(rng, components=components, spread=0.7)
    speech, _ = draw_speech(model, sentences(rng, 4, most=2), rng)
    if kind == "forced":
        networks, paths = (
            [model.topology.transcribed(words) for words in speech.labels],
            model.aligned(speech),
        )
    else:
        networks = [model.grammar.network(model.topology, kind, weight=0, penalty=0)] * len(speech)
        paths = best_paths(networks[0], model.stay, model.state_scores(speech), speech.features.offsets)
    for number, (network, frames) in enumerate(zip(networks, speech.features, strict=True)):
        hmm, sentinel = oracle(model, network)
        np.fill_diagonal(hmm.transmat_, np.append(model.stay[network.states], 1))  # the best way, not the sum
        score, nodes = hmm.decode(with_sentinel(frames))
        assert paths.scores[number] == pytest.approx(score - sentinel, rel=1e-5)
        assert list(paths.states[slice(*paths.offsets[number : number + 2])]) == list(
            network.states[nodes[:-1]]
        )


class GivenDensities(BaseHMM):
    def _check(self):
        pass

    def _compute_log_likelihood(self, densities):
        return densities


@given(seeds, st.integers(1, 4))
def test_the_three_dimensional_search_is_hmmlearns_on_the_product_of_speech_and_noise(seed, noises):
    rng = np.random.default_rng(seed)
    model, moves = planted_hmms(rng, states=2), rng.dirichlet(np.ones(noises), noises)
    network, count = model.grammar.network(model.topology, "loop", weight=0, penalty=0), len(model.stay)
    offsets = np.cumsum([0, 0, *rng.integers(1, 20, 3)])
    scores = rng.normal(0, 3, (noises * count, offsets[-1])).astype(np.float32)
    paths = best_paths(network, model.stay, scores, offsets, noise_moves=moves)

    speech, _ = oracle(model, network)
    np.fill_diagonal(speech.transmat_, np.append(model.stay[network.states], 1))
    pairs = (network.states[:, None] + count * np.arange(noises)).ravel()
    both = GivenDensities(len(pairs) + noises)
    both.startprob_ = np.kron(speech.startprob_, moves.max(axis=0))
    both.transmat_ = np.kron(speech.transmat_, moves)
    both.transmat_[:, -noises:] = speech.transmat_[:, -1:].repeat(noises, axis=0)
    assert paths.scores[0] == -np.inf
    for number, (start, end) in enumerate(pairwise(offsets[1:]), 1):
        densities = np.full((end - start + 1, both.n_components), -FAR)
        densities[:-1, :-noises], densities[-1, -noises:] = scores[pairs, start:end].T, 0
        score, nodes = both.decode(densities)
        assert paths.scores[number] == pytest.approx(score, abs=1e-3)
        assert list(paths.states[start:end]) == list(pairs[nodes[:-1]])


def test_a_baum_welch_step_is_hmmlearns():
    rng = np.random.default_rng(1)
    model = planted_hmms(rng, words=("ah",), spread=0.7, silence=False)
    speech, _ = draw_speech(model, [("ah",)] * 30, rng)
    start, _ = oracle(model, model.topology.transcribed(("ah",)))
    hmm = GaussianHMM(5, n_iter=1, init_params="", params="mct", covars_prior=0, covars_weight=0)
    hmm.startprob_, hmm.transmat_ = start.startprob_, start.transmat_
    hmm.means_, hmm.covars_ = start.means_[:, 0], start.covars_[:, 0]
    hmm.fit(np.vstack([with_sentinel(each) for each in speech.features]), speech.features.lengths + 1)
    ours, _ = model.re_estimated(speech)
    assert ours.gaussians.means == pytest.approx(hmm.means_[:-1], abs=1e-4)
    assert ours.gaussians.covariances == pytest.approx(hmm._covars_[:-1], abs=1e-4)
    assert ours.stay == pytest.approx(hmm.transmat_.diagonal()[:-1], abs=1e-4)


@given(seeds)
def test_the_bigram_search_finds_the_best_of_all_sentences(seed):
    rng = np.random.default_rng(seed)
    model = planted_hmms(rng, states=3, spread=0.5)
    grammar = Grammar.of([*sentences(rng, 3), *((word,) for word in WORDS)])
    seen, spare, unigram = grammar.bigram()
    table = np.outer(spare, unigram)
    table[tuple(grammar.pairs.T)] = seen
    assert table.sum(axis=1) == pytest.approx(1)

    frames = draw_speech(model, [WORDS], rng)[0].frames[:11]
    every = [words for length in range(4) for words in product(WORDS, repeat=length)]
    scores = model.aligned(Speech(Features.of([frames] * len(every)), tuple(every))).scores
    for number, words in enumerate(every):
        pairs = pairwise([0, *(WORDS.index(word) + 1 for word in words), 0])
        scores[number] += 2 * sum(np.log(table[pair]) for pair in pairs) + 3 * len(words)
    network, speech = grammar.network(model.topology, "bigram", 2, -3), Speech(Features.of([frames]))
    paths = best_paths(network, model.stay, model.state_scores(speech), speech.features.offsets)
    assert paths.scores[0] == pytest.approx(scores.max(), rel=1e-5)
    assert HmmHypotheses.along(paths, network, model.topology.fillers).transcripts == (
        every[scores.argmax()],
    )


def test_pronunciations_are_summed_over():
    rng = np.random.default_rng(2)
    model = planted_hmms(rng, spread=0.3, silence=False)
    frames = draw_speech(model, [("ah", "be")], rng)[0].frames
    apart = [
        model.statistics(Speech(Features.of([frames]), ((word, "be"),))).log_likelihood for word in WORDS
    ]
    lexicon = {"any": [[word] for word in WORDS], "be": [["be"]]}
    either = replace(model, topology=Topology.of(dict.fromkeys(WORDS, 4), lexicon, {}))
    together = either.statistics(Speech(Features.of([frames]), (("any", "be"),)))
    assert together.log_likelihood == pytest.approx(logsumexp(apart), rel=1e-5)


@given(seeds)
def test_statistics_are_weighted_sums_that_ignore_the_batch(seed):
    rng = np.random.default_rng(seed)
    model = planted_hmms(rng, components=2)
    speech, _ = draw_speech(model, sentences(rng, 5), rng)
    speech = speech.weighted(rng.random(len(speech.frames)))
    whole = model.statistics(speech, "full")
    frames, weights = speech.frames.astype(float), speech.weights
    assert whole.counts.sum() == pytest.approx(weights.sum(), rel=1e-4)
    assert whole.second.sum(axis=0) == pytest.approx((frames.T * weights) @ frames, rel=1e-3, abs=0.05)
    apart = sum((model.statistics(speech.take([number])) for number in range(5)), None)
    assert whole.first == pytest.approx(apart.first, abs=1e-2)


def test_what_cannot_be_aligned_adds_nothing():
    rng = np.random.default_rng(3)
    model = planted_hmms(rng)
    good, _ = draw_speech(model, [("ah",)], rng)
    clips = [good.frames[:3], good.frames, np.empty((0, 4))]
    bad = Speech(Features.of(clips), (("ah",), ("unheard-of",), ("be",)))
    both = Speech.join([bad, good])
    assert not model.statistics(bad, "diagonal").counts.any()
    assert model.statistics(both).first == pytest.approx(model.statistics(good).first)
    assert model.statistics(both).log_likelihood == pytest.approx(model.statistics(good).log_likelihood)
    assert np.isfinite(model.log_likelihoods(both)).all()
    assert np.isfinite(model.aligned(both).scores).tolist() == [False, False, False, True]
    assert not model.statistics(replace(bad.take([2]), labels=None)).counts.any()


@pytest.mark.parametrize("said", ["xa", "ax", "axb", "xaxxbx", "abxa"])
@pytest.mark.parametrize("seed", range(3))
def test_an_unknown_word_adds_nothing_and_the_words_around_it_all_their_frames(said, seed):
    rng = np.random.default_rng(seed)
    model = planted_hmms(rng, words=("a", "b", "P", "Q"), dimension=12)
    known = {"a": [["a"]], "b": [["b"]], "p": [["P"]], "q": [["Q"]]}
    # The unknown word is made of sounds that known words have, some of them its own neighbours'.
    truth = replace(model, topology=replace(model.topology, lexicon={**known, "x": [["P", "b", "Q"]]}))
    model = replace(model, topology=replace(model.topology, lexicon=known))
    speech, states = draw_speech(truth, [tuple(said)], rng)
    planted, of = np.bincount(states, minlength=len(model.stay)), model.topology.states
    statistics, (visits, frames) = model.expected(speech, None)
    assert statistics.counts[of["a"]] == pytest.approx(planted[of["a"]], abs=0.01)
    assert statistics.counts[[*of["P"], *of["Q"]]].sum() == 0
    assert visits[of["b"]] == pytest.approx(said.count("b"), abs=0.01)
    assert frames == pytest.approx(statistics.counts, abs=0.01)


def test_a_wrong_transcript_and_wild_frames_do_not_underflow():
    rng = np.random.default_rng(4)
    model = planted_hmms(rng, spread=30)
    frames = draw_speech(model, [("ah",) * 40], rng)[0].frames.copy()
    frames[::50] = 1e4
    statistics = model.statistics(Speech(Features.of([frames]), (("be", "do") * 10,)))
    assert statistics.counts.sum() == pytest.approx(len(frames), rel=1e-4)


def test_speech_without_labels_is_aligned_with_what_the_model_hears():
    rng = np.random.default_rng(5)
    model = planted_hmms(rng)
    speech, _ = draw_speech(model, sentences(rng, 9, most=1), rng)
    assert model.statistics(replace(speech, labels=None)).first == pytest.approx(
        model.statistics(speech).first
    )


def test_digital_silence_goes_and_pauses_stay():
    rng = np.random.default_rng(6)
    model = planted_hmms(rng)
    speech, _ = draw_speech(model, [("ah",)], rng)
    level = np.where(np.arange(len(speech.frames)) == 0, -np.inf, -30)
    features = replace(speech.features, speech=np.zeros(len(level), bool), energy_db=level)
    assert model.statistics(Speech(features, speech.labels)).counts.sum() == pytest.approx(len(level) - 1)


def test_full_covariances_and_stored_copies_give_the_same_likelihoods():
    rng = np.random.default_rng(7)
    model = planted_hmms(rng, components=2)
    speech, _ = draw_speech(model, sentences(rng, 3), rng)
    for other in (
        model.with_gaussians(model.gaussians.with_covariance_type("full")),
        rebuild(*flatten(model)),
    ):
        assert other.log_likelihoods(speech) == pytest.approx(model.log_likelihoods(speech), abs=1e-3)
    assert model.units[::8] == (*WORDS, "<sil>")
