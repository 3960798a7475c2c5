"""Triphones with known trees, and connected speech drawn from them."""

import numpy as np

from adaptbench import Features, Speech, offsets_of
from adaptbench.toolkit.gmm import Gaussians
from adaptbench.toolkit.hmm import EDGE, SILENCE, Grammar, HmmSet, Question, Topology
from planted_hmms import draw_frames

PHONES = ("A", "B", "C", "D", "E", "F")
LEXICON = {
    "one": [["A"]],
    "two": [["B", "C"], ["D", "C"]],
    "three": [["E", "F", "B"]],
    "four": [["F", "D", "E"]],
}
# "A" is a whole word, so only other words can tell its forms apart.
TREES = {
    "A": [Question(0, ("B", "C"), 0, 1), 2, Question(1, ("E",), 3, Question(1, (EDGE,), 4, 5))],
    "B": [Question(0, ("F",), 0, 1), 2, 3],
    "C": [0, Question(0, ("D",), 1, 2), Question(1, ("A", "F"), 3, 4)],
    "D": [0, 1, 2],
    "E": [Question(0, (EDGE,), 0, 1), 2, 3],
    "F": [0, 1, 2],
}
_SIZES = [6, 4, 5, 3, 4, 3, 1]


def planted_triphones(rng, spread=3.0, dimension=10):
    topology = Topology((*PHONES, SILENCE), offsets_of(_SIZES), LEXICON, {SILENCE: 0.0}, TREES)
    count, units = len(topology), np.repeat(range(len(_SIZES)), _SIZES)
    means = spread * rng.standard_normal((len(_SIZES), 3, dimension))[units, topology.places]
    means += spread / 3 * rng.standard_normal(means.shape)
    gaussians = Gaussians(
        np.ones(count), means, np.ones_like(means), np.full(dimension, 1e-3), np.arange(count)
    )
    return HmmSet(gaussians, topology, np.full(count, 0.7), Grammar.of([tuple(LEXICON)]))


def states_of(topology, units):
    """An `EDGE` among the units takes no time, and only hides its neighbours from each other."""
    threes = zip([EDGE, *units], units, [*units[1:], EDGE], strict=False)
    return [state for three in threes if three[1] != EDGE for state in topology.between(*three)]


def drawn(model, transcripts, rng):
    """Labelled speech with a pause at both ends and after a third of the words, and its states."""
    paths = []
    for words in transcripts:
        units = [SILENCE]
        for number, word in enumerate(words, 1):
            ways = model.topology.lexicon[word]
            units += ways[rng.integers(len(ways))]
            units += [SILENCE] if number == len(words) or rng.random() < 1 / 3 else []
        states = np.array(states_of(model.topology, units))
        paths.append(np.repeat(states, 1 + rng.binomial(4, 0.5, len(states))))
    plain, states = Features.of([draw_frames(model, path, rng) for path in paths]), np.concatenate(paths)
    level = np.where(states == len(model.stay) - 1, -60, -20).astype(np.float32)
    return Speech(Features(plain.frames, plain.offsets, plain.speech, level), tuple(transcripts)), states
