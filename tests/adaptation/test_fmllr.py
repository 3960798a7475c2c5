import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm

from adaptbench import Adaptation, Context, Speaker
from adaptbench_plugins.adaptation.fmllr import Fmllr
from adaptbench_plugins.adaptation.map import Map
from planted_voices import GMM, MEANS, adapted, affine, distance, log_likelihood, spoken, with_frames


def distorted(speech, form="full"):
    """The speech that `affine(form)` would bring back."""
    matrix, bias = affine(form)
    return with_frames(speech, np.linalg.solve(matrix, (speech.frames - bias).T).T)


@pytest.mark.parametrize("form", ["full", "block", "diagonal", "bias"])
def test_it_undoes_a_planted_distortion(model, form):
    matrix, bias = affine(form)
    speaker = adapted(Fmllr(form=form), Context(model), distorted(spoken(model, 50), form))
    found = speaker.transforms[0].matrix
    np.testing.assert_allclose(found[:, :-1], matrix, atol=0.01)
    np.testing.assert_allclose(found[:, -1], bias, atol=0.06)
    assert not found[:, :-1][matrix == 0].any()
    assert speaker.log_jacobian == pytest.approx(np.log(np.linalg.det(matrix)), abs=0.01)


def test_a_general_optimiser_finds_the_same_transform():
    clean = spoken(GMM, 2)
    which = np.linalg.norm(clean.frames[:, None] - MEANS, axis=2).argmin(axis=1)
    speech = distorted(clean)

    def cost(entries):
        matrix = entries.reshape(6, 7)
        frames = speech.frames @ matrix[:, :-1].T + matrix[:, -1]
        fit = norm.logpdf(frames, MEANS[which], np.sqrt(GMM.gaussians.variances[which])).sum(axis=1).mean()
        return -fit - np.linalg.slogdet(matrix[:, :-1]).logabsdet

    found = adapted(Fmllr(relevance=1e-6, passes=2), Context(GMM), speech).transforms[0].matrix
    np.testing.assert_allclose(found.ravel(), minimize(cost, np.eye(6, 7).ravel()).x, atol=2e-3)


def test_each_pass_raises_the_likelihood(model):
    crowded = model.with_means(MEANS / 16)
    clean = spoken(crowded, 10)
    speech = with_frames(clean, 1.3 * clean.frames + 1)
    passes = [Fmllr(passes=count, relevance=1e-6) for count in (1, 2, 3, 4)]
    speakers = [Speaker(crowded), *(adapted(method, Context(crowded), speech) for method in passes)]
    assert (np.diff([log_likelihood(speaker, speech) for speaker in speakers]) > 0).all()


def test_one_word_is_too_little_for_a_full_transform_but_does_no_harm(model):
    speaker = adapted(Fmllr(), Context(model), distorted(spoken(model, words=["ah"])))
    later = distorted(spoken(model, 5, seed=2))
    assert log_likelihood(speaker, later) > log_likelihood(Speaker(model), later)


def test_the_next_method_in_a_chain_hears_the_transformed_features(model):
    speech = distorted(spoken(model, 50))
    chained = adapted(Adaptation.chain([Fmllr(), Map()]), Context(model), speech)
    assert distance(chained, MEANS) < 0.08 < 0.5 < distance(adapted(Map(), Context(model), speech), MEANS)
    assert len(chained.transforms) == 1
