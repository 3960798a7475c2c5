"""The paper's methods beyond its own setting: on HMMs, with full covariances, and with forgetting."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from adaptbench import Context, Speaker, seeded
from adaptbench_plugins.adaptation.map import Map, RobustMap
from adaptbench_plugins.adaptation.own_model import Incremental, RetrainAll, RobustIncremental
from planted_voices import (
    GMM,
    HMMS,
    MEANS,
    WORDS,
    adapted,
    context_for,
    crowd,
    distance,
    log_likelihood,
    of_words,
    spoken,
    with_frames,
)
from toy_speech import draw, random_mixture, speech_of

TRUTH = MEANS + seeded("own voice").normal(0, 0.7, MEANS.shape)
VOICE = HMMS.with_means(TRUTH)
PAPER = (RetrainAll, Incremental, RobustIncremental)


@pytest.mark.parametrize("kind", [*PAPER, RobustMap])
def test_on_hmms_the_words_heard_reach_the_voice_and_the_others_stay(kind):
    context = context_for(kind(), HMMS, crowd([HMMS]))
    speaker = adapted(kind(), context, *(spoken(VOICE, 25, seed, WORDS[:6]) for seed in range(3)))
    assert distance(speaker, TRUTH, of_words(*WORDS[:6])) < 0.11
    assert distance(speaker, MEANS, of_words(*WORDS[6:])) < 1e-9
    np.testing.assert_array_equal(speaker.model.stay, HMMS.stay)


def test_each_iteration_of_retraining_hmms_raises_the_likelihood():
    crowded = HMMS.with_means(MEANS / 16)
    speech = spoken(crowded.with_means(MEANS / 16 + TRUTH - MEANS), 10)
    methods = [RetrainAll(iterations=count, relevance=0) for count in (1, 2, 3, 4)]
    speakers = [Speaker(crowded), *(adapted(method, Context(crowded), speech) for method in methods)]
    assert (np.diff([log_likelihood(speaker, speech) for speaker in speakers]) > 0).all()


@pytest.mark.parametrize(("plain", "robust"), [(Incremental(), RobustIncremental()), (Map(), RobustMap())])
def test_on_hmms_outliers_move_the_plain_method_far_more_than_the_robust_one(plain, robust):
    speech, rng = spoken(VOICE, 30), seeded("wild")
    wild = rng.random((len(speech.frames), 1)) < 0.02
    dirty = with_frames(speech, speech.frames + wild * rng.normal(0, 15, speech.frames.shape))

    def harm(method):
        context = context_for(method, HMMS, crowd([HMMS]))
        return distance(
            adapted(method, context, dirty), adapted(method, context, speech).model.gaussians.means
        )

    assert harm(robust) < 0.2 * harm(plain)


@pytest.mark.parametrize("kind", PAPER)
def test_full_covariances_recover_planted_correlations(kind):
    voice = random_mixture(2, 4, covariance="full")
    voice = voice.with_means(np.array([[-4.0] * 4, [4.0] * 4]))
    method = kind(components=2, covariance="full", **({"beta": 100} if kind is RobustIncremental else {}))
    context = Context(voice.with_gaussians(voice.gaussians.with_covariance_type("diagonal")))
    speaker = method.enrol(speech_of(draw(voice, 300)), context)
    found = method.update(speaker, speech_of(draw(voice, 20_000, seed=2)), context).model.gaussians
    order = np.argsort(found.means[:, 0])
    np.testing.assert_allclose(found.covariances[order], voice.gaussians.covariances, atol=0.12)


def test_a_robust_update_with_full_covariances_is_the_papers_equation_4():
    voice, method = (
        random_mixture(3, 4, covariance="full"),
        RobustIncremental(components=3, covariance="full"),
    )
    before = method.enrol(speech_of(draw(voice, 600)), Context(voice))
    frames, old = draw(voice, 200, seed=2), before.model.gaussians
    after = method.update(before, speech_of(frames), Context(voice)).model.gaussians

    pairs = zip(old.means, old.covariances, strict=True)
    joints = old.weights[:, None] * [multivariate_normal.pdf(frames, *pair) for pair in pairs]
    log_p = np.log(joints.sum(axis=0))
    shares = joints / joints.sum(axis=0) / (1 + np.maximum(0, np.median(log_p) - log_p) / (2 * 4))
    for i, (share, earlier) in enumerate(zip(shares, before.state.counts, strict=True)):
        errors, step = frames - old.means[i], after.means[i] - old.means[i]
        about_old_mean = (earlier * old.covariances[i] + errors.T * share @ errors) / (earlier + share.sum())
        np.testing.assert_allclose(step, share @ errors / (earlier + share.sum()), atol=1e-4)
        np.testing.assert_allclose(after.covariances[i] + np.outer(step, step), about_old_mean, atol=1e-3)


@pytest.mark.parametrize("forgetting", [0.3, 0.8, 1])
def test_forgetting_weighs_sessions_geometrically(forgetting):
    method, context = Incremental(components=1, forgetting=forgetting), Context(GMM)
    sessions = [seeded("drift", day).normal(day, 1, (50, 6)) for day in range(5)]
    speaker = method.enrol(speech_of(sessions[0]), context)
    for frames in sessions[1:]:
        speaker = method.update(speaker, speech_of(frames), context)
    weights, frames = np.repeat(forgetting ** np.arange(4, -1, -1), 50), np.concatenate(sessions)
    found = speaker.model.gaussians
    np.testing.assert_allclose(found.means[0], np.average(frames, 0, weights), atol=1e-4)
    np.testing.assert_allclose(
        found.variances[0], np.cov(frames.T, aweights=weights, ddof=0).diagonal(), 1e-3
    )


@pytest.mark.parametrize("kind", [Incremental, RobustIncremental])
def test_forgetting_follows_a_voice_that_drifts(model, kind):
    drifting = [MEANS + (TRUTH - MEANS) * day / 3 for day in range(6)]
    sessions = [spoken(model.with_means(means), 10, seed) for seed, means in enumerate(drifting)]
    keeping, fading = (
        distance(adapted(kind(forgetting=each), Context(model), *sessions), drifting[-1]) for each in (1, 0.3)
    )
    assert fading < 0.5 * keeping
