import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from adaptbench import Context, Speaker, seeded
from adaptbench.base import stored_bytes
from adaptbench.methods import BackgroundInMemory
from adaptbench_plugins.adaptation.map import Map, RobustMap
from adaptbench_plugins.adaptation.own_model import Incremental, NoAdaptation, RetrainAll, RobustIncremental
from toy_speech import draw, random_mixture, speech_of

BACKGROUND = random_mixture(8, 5)
VOICE = BACKGROUND.with_means(BACKGROUND.gaussians.means + seeded("voice").normal(0, 0.5, (8, 5)))


def session(seed, frames=600, outliers=0.0):
    drawn, wild = draw(VOICE, frames, seed), int(frames * outliers)
    drawn[:wild] = seeded("outliers", seed).normal(0, 300, (wild, 5))
    return speech_of(drawn)


def history(method, sessions):
    learned = method.fit(BACKGROUND, BackgroundInMemory([[speech_of(draw(BACKGROUND, 2000))]]))
    context = Context(BACKGROUND, learned)
    speakers = [method.enrol(sessions[0], context)]
    for later in sessions[1:]:
        speakers.append(method.update(speakers[-1], later, context))
    return speakers


def joint(gaussians, frame):
    """p_i b_i(y) of the paper's equation 2."""
    return gaussians.weights * norm.pdf(frame, gaussians.means, np.sqrt(gaussians.covariances)).prod(axis=1)


@pytest.mark.parametrize("robust", [False, True])
def test_an_update_is_the_papers_equation_4_written_as_a_loop(robust):
    new = session(2, frames=200)
    before, after = history((RobustIncremental if robust else Incremental)(components=3), [session(1), new])
    old, frames = before.model.gaussians, new.frames.astype(np.float64)
    log_p = np.log([joint(old, y).sum() for y in frames])
    w = 1 / (1 + np.maximum(0, np.median(log_p) - log_p) / (2 * 5)) if robust else np.ones(len(frames))

    for i in range(3):
        w_p, w_all = before.state.counts[i], before.state.counts.sum()
        mass, first, second = 0.0, np.zeros(5), np.zeros(5)
        for t, y in enumerate(frames):
            share = w[t] * joint(old, y)[i] / joint(old, y).sum()
            mass, first, second = mass + share, first + share * y, second + share * (y - old.means[i]) ** 2
        weight = (old.weights[i] * w_all + mass) / (w_all + w.sum())  # 4.a
        mean = (old.means[i] * w_p + first) / (w_p + mass)  # 4.b
        about_old_mean = (old.covariances[i] * w_p + second) / (w_p + mass)  # 4.c

        ours = after.model.gaussians
        assert ours.weights[i] == pytest.approx(weight, rel=1e-4)
        np.testing.assert_allclose(ours.means[i], mean, atol=1e-4)
        np.testing.assert_allclose(
            ours.covariances[i] + (mean - old.means[i]) ** 2, about_old_mean, rtol=1e-4
        )


def test_robust_enrolment_converges_to_the_papers_equation_3():
    speech = session(1, frames=300)
    model = history(RobustIncremental(components=2, iterations=200), [speech])[0].model.gaussians
    frames = speech.frames.astype(np.float64)
    joints = np.array([joint(model, y) for y in frames])
    log_p = np.log(joints.sum(axis=1))
    w = 1 / (1 + np.maximum(0, np.median(log_p) - log_p) / 10)
    for i, shares in enumerate((joints / joints.sum(axis=1, keepdims=True)).T * w):
        assert model.weights[i] == pytest.approx(shares.sum() / w.sum(), abs=1e-3)
        np.testing.assert_allclose(model.means[i], shares @ frames / shares.sum(), atol=1e-3)
        np.testing.assert_allclose(
            model.covariances[i], shares @ (frames - model.means[i]) ** 2 / shares.sum(), atol=1e-2
        )


@pytest.mark.parametrize(
    ("plain", "robust"), [(Incremental(components=8), RobustIncremental(components=8)), (Map(), RobustMap())]
)
def test_outliers_harm_the_plain_method_far_more_than_the_robust_one(plain, robust):
    def loss(method):
        clean, dirty = (
            history(method, [session(seed, outliers=share) for seed in range(4)])[-1]
            .model.log_likelihoods(session(9, 3000))
            .mean()
            for share in (0, 0.05)
        )
        return clean - dirty

    assert loss(plain) > max(0.25, 2 * loss(robust))


def test_map_follows_its_formulas():
    speech, prior = session(1, frames=150), BACKGROUND.gaussians
    frames = speech.frames.astype(np.float64)
    posteriors = np.array([joint(prior, y) / joint(prior, y).sum() for y in frames]).T
    n = posteriors.sum(axis=1, keepdims=True)
    a = n / (n + 7)
    means = a * (posteriors @ frames) / n + (1 - a) * prior.means
    variances = a * (posteriors @ frames**2) / n + (1 - a) * (prior.covariances + prior.means**2) - means**2
    weights = (a * n / 150)[:, 0] + (1 - a[:, 0]) * prior.weights

    ours = history(Map(relevance=7, adapt=("means", "weights", "variances")), [speech])[0].model.gaussians

    np.testing.assert_allclose(ours.means, means, atol=1e-4)
    np.testing.assert_allclose(ours.covariances, variances, atol=1e-3)
    np.testing.assert_allclose(ours.weights, weights / weights.sum(), atol=1e-5)


@given(st.lists(st.integers(1, 299), min_size=1, max_size=4, unique=True))
def test_map_session_by_session_equals_all_at_once(cuts):
    frames = session(1, 300).frames
    parts = [speech_of(part) for part in np.split(frames, sorted(cuts))]
    stepwise, at_once = (
        history(Map(), each)[-1].model.gaussians.means for each in (parts, [speech_of(frames)])
    )
    np.testing.assert_allclose(stepwise, at_once, atol=1e-4)


@pytest.mark.parametrize(
    "method",
    [NoAdaptation(), Incremental(), RobustIncremental(), Map(), RobustMap(), RetrainAll()],
    ids=lambda m: m.name,
)
def test_only_retraining_keeps_a_state_that_grows(method):
    sizes = [stored_bytes(speaker) for speaker in history(method, [session(seed) for seed in range(4)])]
    assert (len(set(sizes)) > 1) == isinstance(method, RetrainAll)


def test_retraining_is_enrolment_on_everything_so_far():
    one, two = session(1), session(2)
    method = RetrainAll(components=4)
    stepwise = method.update(
        method.update(Speaker(BACKGROUND), one, Context(BACKGROUND)), two, Context(BACKGROUND)
    )
    at_once = NoAdaptation(components=4).enrol(speech_of(one.frames, two.frames), Context(BACKGROUND))
    np.testing.assert_allclose(stepwise.model.gaussians.means, at_once.model.gaussians.means)
