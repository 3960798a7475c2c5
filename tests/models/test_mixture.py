import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from adaptbench import Features, Speech, robust_variance, seeded
from adaptbench.methods import BackgroundInMemory
from adaptbench_plugins.models.gmm import Gmm
from toy_speech import draw, random_mixture, speech_of


def exact_log_densities(gaussians, frames):
    pairs = zip(gaussians.means, gaussians.with_covariance_type("full").covariances, strict=True)
    densities = [
        np.atleast_1d(multivariate_normal(mean, covariance).logpdf(frames)) for mean, covariance in pairs
    ]
    return np.array(densities) + np.log(gaussians.weights)[:, None]


def as_scikit_learn(gaussians, iterations):
    full = gaussians.covariance == "full"
    return GaussianMixture(
        len(gaussians),
        covariance_type="full" if full else "diag",
        weights_init=gaussians.weights,
        means_init=gaussians.means,
        precisions_init=np.linalg.inv(gaussians.covariances) if full else 1 / gaussians.covariances,
        init_params="random",
        reg_covar=0,
        max_iter=iterations,
        tol=0,
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("covariance", ["diagonal", "full"])
@pytest.mark.parametrize("offset", [0, 1000])
def test_em_and_likelihoods_agree_with_scikit_learn_even_far_from_the_origin(covariance, offset):
    start = random_mixture(5, 4, covariance=covariance, offset=offset)
    speech = speech_of(draw(start, 3000) + 0.3)
    frames = speech.frames.astype(np.float64)

    ours, _ = start.trained(speech, iterations=4)
    theirs = as_scikit_learn(start.gaussians, 4).fit(frames)

    np.testing.assert_allclose(ours.gaussians.weights, theirs.weights_, atol=1e-5)
    np.testing.assert_allclose(ours.gaussians.means, theirs.means_, atol=1e-4, rtol=0)
    np.testing.assert_allclose(ours.gaussians.covariances, theirs.covariances_, atol=1e-4)
    np.testing.assert_allclose(ours.log_likelihoods(speech), theirs.score_samples(frames), atol=2e-3)


@given(
    st.integers(1, 20),
    st.integers(1, 6),
    st.sampled_from([1, 7, 1500]),
    st.sampled_from(["diagonal", "full"]),
)
def test_weighted_statistics_are_the_sums_they_claim_to_be(components, dimension, count, second):
    model = random_mixture(components, dimension)
    weights = seeded("weights").random(count)
    speech = speech_of(draw(model, count)).weighted(weights)
    frames = speech.frames.astype(np.float64)
    densities = exact_log_densities(model.gaussians, frames)
    posteriors = np.exp(densities - logsumexp(densities, axis=0)) * weights

    statistics = model.statistics(speech, second)

    squares = np.einsum("kt,ti,tj->kij" if second == "full" else "kt,ti,ti->ki", posteriors, frames, frames)
    np.testing.assert_allclose(statistics.counts, posteriors.sum(axis=1), rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(statistics.first, posteriors @ frames, rtol=1e-4, atol=1e-3)
    np.testing.assert_allclose(statistics.second, squares, rtol=1e-4, atol=1e-2)
    assert statistics.log_likelihood == pytest.approx(
        logsumexp(densities, axis=0) @ weights, rel=1e-4, abs=1e-4
    )


def test_ratios_are_exact_for_tied_and_untied_models_and_for_wild_frames():
    background = random_mixture(16, 6)
    shifts = seeded("shifts").normal(0, 0.5, (30, 16, 6))
    models = [background.with_means(background.gaussians.means + shift) for shift in shifts]
    models[3:3] = [random_mixture(4, 6, seed=2), random_mixture(16, 6, seed=3, covariance="full")]
    frames = draw(background, 700)
    frames[::50] *= 40  # exp() of these frames' exponents overflows
    speech = speech_of(frames)

    def exact(model):
        return logsumexp(exact_log_densities(model.gaussians, speech.frames), axis=0)

    for chosen in (models, models[:4]):
        expected = [exact(model) - exact(background) for model in chosen]
        np.testing.assert_allclose(
            background.log_likelihood_ratios(chosen, speech), expected, rtol=2e-3, atol=2e-3
        )


@pytest.mark.parametrize(
    ("top", "covariance"), [(1, "diagonal"), (3, "diagonal"), (3, "full"), (16, "diagonal")]
)
def test_top_ratios_use_the_backgrounds_likeliest_gaussians_for_tied_models_only(top, covariance):
    background = random_mixture(16, 6, covariance=covariance)
    shifts = seeded("shifts").normal(0, 0.5, (5, 16, 6))
    tied = [background.with_means(background.gaussians.means + shift) for shift in shifts]
    own = random_mixture(16, 6, seed=2)
    frames = draw(background, 4500)
    frames[::50] *= 40
    speech = speech_of(frames)
    base, *adapted, untied = (
        exact_log_densities(model.gaussians, speech.frames) for model in (background, *tied, own)
    )
    listed = np.argsort(-base, axis=0)[:top]
    expected = [logsumexp(np.take_along_axis(each, listed, 0), axis=0) for each in (base, *adapted)]
    expected = [*(expected[1:] - expected[0]), logsumexp(untied, axis=0) - logsumexp(base, axis=0)]
    ratios = background.log_likelihood_ratios([*tied, own], speech, top)
    np.testing.assert_allclose(ratios, expected, rtol=2e-3, atol=2e-3)


def test_frames_not_marked_as_speech_are_ignored():
    model = random_mixture(3, 2)
    frames = draw(model, 100).astype(np.float32)
    marks = np.arange(100) % 2 == 0
    marked = Speech(Features(frames, np.array([0, 100]), marks, np.zeros(100)))
    np.testing.assert_allclose(
        model.statistics(marked).first, model.statistics(speech_of(frames[marks])).first
    )


@pytest.mark.parametrize("frames", [np.ones((100, 3)), np.arange(15.0).reshape(5, 3), np.zeros((1, 3))])
def test_identical_frames_or_too_few_give_a_finite_model(frames):
    model = Gmm(components=8).train(BackgroundInMemory([[speech_of(frames)]]))
    assert (model.gaussians.variances > 0).all()
    assert np.isfinite(model.log_likelihoods(speech_of(frames + 1))).all()


def test_training_recovers_planted_clusters():
    centres = np.array([[-6.0, 0], [0, 6], [6, 0]])
    frames = centres.repeat(1000, axis=0) + seeded("clusters").normal(size=(3000, 2))
    model = Gmm(components=12, iterations=30, variance_floor=0.01).train(
        BackgroundInMemory([[speech_of(frames)]])
    )
    entropy = np.log(3) + np.log(2 * np.pi * np.e)
    assert model.log_likelihoods(speech_of(frames)).mean() == pytest.approx(-entropy, abs=0.06)


def test_outliers_do_not_inflate_the_variance_that_sets_the_floor():
    frames = seeded("floor").normal(0, 0.1, (5000, 3))
    frames[::20] *= 1000
    np.testing.assert_allclose(robust_variance(frames), 0.01, rtol=0.25)
