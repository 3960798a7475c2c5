"""Whole-word HMMs: ten words of 14 states, on 2,000 utterances of 50 frames in 26 dimensions."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
from hmmlearn.hmm import GaussianHMM

from adaptbench import Features, Floats, Speech, seeded
from adaptbench.toolkit.gmm import Gaussians
from adaptbench.toolkit.hmm import Grammar, HmmSet, Topology, best_paths
from benchmarks.race import Race, relative_difference
from benchmarks.timing import cpu_seconds, gemm_floor

WORDS, STATES, DIMENSION, UTTERANCES, FRAMES = tuple("0123456789"), 14, 26, 2000, 50
_STAY = 1 - STATES / FRAMES
_PEER_SHARE = 10
# hmmlearn lets a path end in any state. On these utterances nearly every path ends in the last.
_FREE_END = 1e-2


def races() -> Iterator[Race]:
    model, speech = _planted()
    frames = speech.frames.astype(np.float64).reshape(len(WORDS), -1, FRAMES, DIMENSION)
    products = speech.frames.shape[0] * STATES * (1 + 2 * DIMENSION)

    def peer_step(implementation: str) -> Floats:
        pairs = zip(_peers(model, implementation), frames, strict=True)
        return np.vstack([peer.fit(np.vstack(own), [FRAMES] * len(own)).means_ for peer, own in pairs])

    ours, trained = cpu_seconds(lambda: model.re_estimated(speech)[0])
    for implementation in ("log", "scaling"):
        theirs, means = cpu_seconds(partial(peer_step, implementation))
        difference, floor = relative_difference(trained.gaussians.means, means), gemm_floor(2 * products)
        peer = f"hmmlearn, `{implementation}`"
        yield Race("Baum-Welch, 2,000 utterances", peer, ours, theirs, 15, difference, _FREE_END, floor)

    network, peers = model.grammar.network(model.topology, "isolated", weight=0, penalty=0), _peers(model)
    some = frames.reshape(UTTERANCES, FRAMES, DIMENSION)[::_PEER_SHARE]

    def peer_paths() -> list[Floats]:
        decoded = ([peer.decode(each) for peer in peers] for each in some)
        return [own[best][1] + best * STATES for own in decoded for best in [np.argmax([s for s, _ in own])]]

    ours, paths = cpu_seconds(
        lambda: best_paths(network, model.stay, model.state_scores(speech), speech.features.offsets)
    )
    theirs, states = cpu_seconds(peer_paths)
    difference = np.mean(paths.states.reshape(UTTERANCES, FRAMES)[::_PEER_SHARE] != states)
    floor = gemm_floor(len(WORDS) * products)
    yield Race(
        "Viterbi, 10 word models", "hmmlearn*", ours, theirs * _PEER_SHARE, 50, difference, _FREE_END, floor
    )


def _planted() -> tuple[HmmSet, Speech]:
    rng, shape = seeded("hmms"), (len(WORDS) * STATES, DIMENSION)
    topology = Topology.of(dict.fromkeys(WORDS, STATES), {word: [[word]] for word in WORDS}, {})
    gaussians = Gaussians(
        np.ones(shape[0]),
        rng.normal(0, 0.7, shape),
        rng.uniform(0.5, 1.5, shape),
        np.full(DIMENSION, 1e-3),
        np.arange(shape[0]),
    )
    model = HmmSet(gaussians, topology, np.full(shape[0], _STAY), Grammar.of((word,) for word in WORDS))
    said = np.repeat(range(len(WORDS)), UTTERANCES // len(WORDS))
    durations = 2 + rng.multinomial(FRAMES - 2 * STATES, np.full(STATES, 1 / STATES), UTTERANCES)
    states = (said[:, None] * STATES + np.arange(STATES)).repeat(durations.ravel())
    frames = rng.normal(gaussians.means[states], np.sqrt(gaussians.variances[states]))
    return model, Speech(Features.of(np.split(frames, UTTERANCES)), tuple((WORDS[word],) for word in said))


def _peers(model: HmmSet, implementation: str = "log") -> list[GaussianHMM]:
    peers = []
    for start, end in pairwise(range(0, len(model.stay) + 1, STATES)):
        peer = GaussianHMM(STATES, n_iter=1, init_params="", params="mct", implementation=implementation)
        peer.startprob_, peer.n_features = np.eye(STATES)[0], DIMENSION
        peer.transmat_ = _STAY * np.eye(STATES) + (1 - _STAY) * np.eye(STATES, k=1)
        peer.transmat_[-1, -1] = 1
        peer.means_, peer.covars_ = model.gaussians.means[start:end], model.gaussians.variances[start:end]
        peers.append(peer)
    return peers
