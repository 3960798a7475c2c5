"""One set of planted Gaussians as a GMM and as HMMs, and speakers who depart from it in known ways."""

from dataclasses import replace

import numpy as np

from adaptbench import Context, Description, Mixture, Speaker, seeded
from adaptbench.methods import BackgroundInMemory
from adaptbench.toolkit.hmm import HmmSet
from planted_hmms import draw_speech, planted_hmms
from toy_speech import draw, speech_of

WORDS = ("ah", "be", "do", "go", "he", "me", "no", "so")
DIMENSION = 6
# The Gaussians lie so far apart that no planted change disturbs the alignment.
HMMS = planted_hmms(seeded("planted voices"), WORDS, states=5, dimension=DIMENSION, spread=16)
SIZE = len(HMMS.gaussians)
GMM = Mixture(replace(HMMS.gaussians, weights=np.full(SIZE, 1 / SIZE), mixtures=None))
MODELS = {"gmm": GMM, "hmm": HMMS}
MEANS = GMM.gaussians.means


def of_words(*words):
    """Which Gaussians belong to these words."""
    return np.isin(HMMS.units, words)


def spoken(voice, rounds=1, seed=1, words=WORDS):
    """Each word, `rounds` times: about 25 frames a time. The columns pass for three statics and deltas."""
    if isinstance(voice, HmmSet):
        speech, _ = draw_speech(voice, [(word,) for word in words] * rounds, seeded("spoken", seed))
    else:
        used = voice.with_gaussians(voice.gaussians.with_weights(of_words(*words, "<sil>").astype(float)))
        count = rounds * len(words)
        speech = speech_of(*np.split(draw(used, 25 * count, seed), count))
    return replace(speech, features=replace(speech.features, description=Description(delta_orders=1)))


def with_frames(speech, frames):
    return replace(speech, features=speech.features.with_frames(frames))


def affine(form="full", seed=1):
    """A and b, with zeros wherever that form has them."""
    rng = seeded("affine", seed)
    free = {
        "full": np.ones((DIMENSION, DIMENSION)),
        "block": np.kron(np.eye(2), np.ones((3, 3))),
        "diagonal": np.eye(DIMENSION),
        "bias": np.zeros((DIMENSION, DIMENSION)),
    }[form]
    return np.eye(DIMENSION) + free * rng.normal(0, 0.02, free.shape), rng.normal(0, 0.7, DIMENSION)


def moved_means(form="full", seed=1):
    matrix, bias = affine(form, seed)
    return MEANS @ matrix.T + bias


def crowd(voices, rounds=10):
    return BackgroundInMemory([[spoken(voice, rounds, 100 + seed)] for seed, voice in enumerate(voices)])


def context_for(method, model, background=None):
    return Context(model, method.fit(model, background) if background else None)


def adapted(method, context, *sessions):
    speaker = Speaker(context.model)
    for session in sessions:
        speaker = method.update(speaker, session, context)
    return speaker


def distance(speaker, means, among=slice(None)):
    """The root mean square error of a speaker's means. The Gaussians' deviations are about 1."""
    return np.sqrt(np.mean((speaker.model.gaussians.means - means)[among] ** 2))


def log_likelihood(speaker, speech):
    """A frame's, as a density of the original features."""
    return speaker.model.log_likelihoods(speaker.transformed(speech)).mean(dtype=float) + speaker.log_jacobian
