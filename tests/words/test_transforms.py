"""fMLLR on HMMs against Kaldi and against Gales's equations; MLLT against a planted rotation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

import kaldi_programs
from adaptbench import Context, Features, Model, Speaker, Speech, Unsuitable
from adaptbench.toolkit.hmm import SILENCE
from adaptbench_plugins.adaptation import fmllr
from adaptbench_plugins.adaptation.fmllr import Fmllr
from adaptbench_plugins.frontends.projections import Mllt
from planted_hmms import background_of, draw_speech, planted_hmms, sentences


def mixed(speech, matrix, shift=0):
    return replace(speech, features=speech.features.with_frames(speech.frames @ matrix.T + shift))


@pytest.fixture(params=[1, 0.2, 0])
def case(request, monkeypatch):
    """Our transform, and the weighted posteriors of the states that it was estimated from."""
    monkeypatch.setattr(fmllr, "_LEAST_GAIN", 1e-10)
    rng = np.random.default_rng(1)
    model = planted_hmms(rng, components=2, spread=1.5)
    speech, _ = draw_speech(model, sentences(rng, 12), rng)
    speech = mixed(speech, np.eye(4) + rng.normal(0, 0.1, (4, 4)), 0.3)
    posteriors = model.averaged(speech, np.eye(len(model.stay))[model.gaussians.mixtures])
    assert posteriors.sum(axis=0) == pytest.approx(model.expected(speech, None)[1][1], abs=1e-2)
    posteriors[:, model.topology.states[SILENCE]] *= request.param
    speaker = Fmllr(relevance=1e-9, silence=request.param).update(Speaker(model), speech, Context(model))
    return model, speech.frames, posteriors, speaker.transforms[0].matrix


@pytest.mark.skipif(not kaldi_programs.INSTALLED, reason="Kaldi's programs are not on the PATH")
def test_fmllr_is_kaldis(case, tmp_path):
    *given, ours = case
    assert ours == pytest.approx(kaldi_programs.kaldi_fmllr(*given, tmp_path, 100), abs=1e-3)


def test_fmllr_is_a_loop_over_the_equations(case):
    model, frames, posteriors, ours = case
    own, size = model.gaussians, frames.shape[1]
    g, k, beta = np.zeros((size, size + 1, size + 1)), np.zeros((size, size + 1)), 0
    joint = own.weights * norm.pdf(frames[:, None], own.means, np.sqrt(own.variances)).prod(axis=2)
    for frame, by_state, densities in zip(frames, posteriors, joint, strict=True):
        extended = np.append(frame, 1)
        for m in np.flatnonzero(by_state[own.mixtures] > 1e-7):
            gamma = (
                by_state[own.mixtures[m]] * densities[m] / densities[own.mixtures == own.mixtures[m]].sum()
            )
            beta += gamma
            for i in range(size):
                g[i] += gamma / own.variances[m, i] * np.outer(extended, extended)
                k[i] += gamma * own.means[m, i] / own.variances[m, i] * extended
    w = np.eye(size, size + 1)
    for i in [*range(size)] * 100:
        p = np.append(np.linalg.det(w[:, :-1]) * np.linalg.inv(w[:, :-1])[:, i], 0)
        inverse = np.linalg.inv(g[i])
        rows = [
            (alpha * p + k[i]) @ inverse for alpha in np.roots([p @ inverse @ p, p @ inverse @ k[i], -beta])
        ]
        w[i] = max(rows, key=lambda row: beta * np.log(abs(row @ p)) - row @ g[i] @ row / 2 + row @ k[i])
    assert ours == pytest.approx(w, abs=1e-3)


def test_session_scope_undoes_a_distortion_without_labels_and_keeps_nothing():
    rng = np.random.default_rng(2)
    model, matrix = planted_hmms(rng), np.eye(4) + rng.normal(0, 0.1, (4, 4))
    speech = mixed(draw_speech(model, sentences(rng, 200, most=1), rng)[0], np.linalg.inv(matrix))
    method, start = Fmllr(scope="session", passes=2, relevance=1), Speaker(model)
    assert method.update(start, speech, Context(model)) is start
    adapted = method.for_utterance(start, replace(speech, labels=None), Context(model))
    assert adapted.transforms[0].matrix[:, :-1] == pytest.approx(matrix, abs=0.04)
    assert adapted.state is None


def test_mllt_finds_the_axes_in_which_every_state_is_diagonal():
    rng = np.random.default_rng(3)
    truth, mixing = planted_hmms(rng, spread=10), np.eye(4) + rng.normal(0, 0.4, (4, 4))
    truth = truth.with_gaussians(truth.gaussians.with_covariances(np.exp(rng.normal(-1, 1, (13, 4)))))
    speech = mixed(draw_speech(truth, sentences(rng, 300), rng)[0], mixing)

    class Aligner(Model):
        def train(self, background):
            return truth.with_means(truth.gaussians.means @ mixing.T)

    step = Mllt(model=Aligner())
    undone = abs(step(Features.of([mixing.T]), step.fit(background_of(speech))).frames)
    assert sorted(undone.argmax(axis=1)) == [0, 1, 2, 3]  # the planted axes, in any order and scale
    assert (np.sort(undone / undone.max(axis=0), axis=0)[:-1] < 0.05).all()


def test_mllt_refuses_repeated_columns():
    rng = np.random.default_rng(4)
    speech = mixed(draw_speech(planted_hmms(rng), sentences(rng, 20), rng)[0], np.eye(4)[[0, 1, 2, 2]])
    with pytest.raises(Unsuitable, match="constant or repeated"):
        Mllt().fit(background_of(Speech(speech.features, speech.labels)))
