"""HMMs with known parameters, and speech drawn from them."""

import numpy as np

from adaptbench import Features, Speech
from adaptbench.methods import BackgroundInMemory
from adaptbench.toolkit.gmm import Gaussians
from adaptbench.toolkit.hmm import SILENCE, Grammar, HmmSet, Topology

WORDS = ("ah", "be", "do")


def planted_hmms(rng, words=WORDS, states=4, components=1, dimension=4, spread=3.0, silence=True):
    """Whole-word HMMs. Without silence, a word's network is the plain left-to-right HMM of the textbooks."""
    sizes = dict.fromkeys(words, states) | ({SILENCE: 1} if silence else {})
    topology = Topology.of(sizes, {word: [[word]] for word in words}, {SILENCE: 0.0} if silence else {})
    count = len(topology)
    centres = np.repeat(spread * rng.standard_normal((count, dimension)), components, axis=0)
    gaussians = Gaussians(
        rng.dirichlet(np.full(components, 5.0), count).ravel(),
        centres + (components > 1) * rng.standard_normal(centres.shape),
        rng.uniform(0.5, 1.5, centres.shape),
        np.full(dimension, 1e-3),
        np.repeat(np.arange(count), components),
    )
    return HmmSet(gaussians, topology, rng.uniform(0.6, 0.8, count), Grammar.of((word,) for word in words))


def draw_states(model, words, rng):
    """A state for each frame, with a pause around every word if the model has silence."""
    pause = [SILENCE] * (SILENCE in model.topology.fillers)
    units = [*pause]
    for word in words:
        ways = model.topology.lexicon[word]
        units += [*ways[rng.integers(len(ways))], *pause]
    states = np.array([state for unit in units for state in model.topology.states[unit]])
    return np.repeat(states, rng.geometric(1 - model.stay[states]))


def draw_frames(model, states, rng):
    gaussians = model.gaussians
    reach = np.cumsum(gaussians.weights)  # each state's weights sum to 1, so state s covers s to s + 1
    chosen = np.minimum(np.searchsorted(reach, states + rng.random(len(states))), len(gaussians) - 1)
    noise = rng.standard_normal((len(states), gaussians.dimension))
    return gaussians.means[chosen] + np.sqrt(gaussians.variances[chosen]) * noise


def draw_speech(model, transcripts, rng):
    """Labelled speech in which pauses are quiet, and the true state of each frame."""
    paths = [draw_states(model, words, rng) for words in transcripts]
    states = np.concatenate(paths)
    plain = Features.of([draw_frames(model, path, rng) for path in paths])
    level = np.where(np.isin(states, model.topology.states.get(SILENCE, ())), -60, -20).astype(np.float32)
    return Speech(Features(plain.frames, plain.offsets, plain.speech, level), tuple(transcripts)), states


def sentences(rng, count, words=WORDS, most=4):
    return [tuple(rng.choice(words, rng.integers(1, most + 1)).tolist()) for _ in range(count)]


def background_of(speech, speakers=4):
    return BackgroundInMemory([[speech.take(own)] for own in np.array_split(range(len(speech)), speakers)])
