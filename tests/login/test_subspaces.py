"""ivector, plda and isv find what was planted."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.stats import multivariate_normal
from sklearn.covariance import oas

from adaptbench import Context, Description, Mixture, Speaker, Speech, Unsuitable, seeded
from adaptbench.methods import BackgroundInMemory
from adaptbench.stats import Roc
from adaptbench.toolkit.gmm import Gaussians
from adaptbench_plugins.adaptation.isv import Isv
from adaptbench_plugins.adaptation.map import Map
from adaptbench_plugins.frontends.ivector import Ivector
from adaptbench_plugins.models.subspace import CentredStatistics, Subspace
from adaptbench_plugins.models.template import Template
from adaptbench_plugins.scoring.cosine import Cosine
from adaptbench_plugins.scoring.llr import Llr
from adaptbench_plugins.scoring.plda import Plda
from planted_logins import background_of, embeddings
from toy_speech import draw, random_mixture, speech_of

APART = Mixture(Gaussians(np.full(4, 0.25), 12 * np.eye(4, 6), np.ones((4, 6)), np.full(6, 1e-3)))


def degrees_between(first, second):
    return np.degrees(subspace_angles(first, second).max())


def said(shift, seed, frames=120):
    return draw(APART.with_means(APART.gaussians.means + shift), frames, seed)


def eer(scores, is_target):
    return Roc.of(scores.ravel(), is_target.ravel()).eer()[0]


def test_ivector_recovers_a_planted_subspace_and_each_utterances_place_in_it():
    rng = seeded("ivector")
    planted, factors = rng.normal(0, 0.4, (4, 6, 3)), rng.normal(size=(400, 3))
    speech = speech_of(*(said(planted @ own, number) for number, own in enumerate(factors)))

    class KnownMixture(BackgroundInMemory):
        def trained(self, model):
            return APART

    step = Ivector(dimensions=3, components=4)
    learned = step.fit(KnownMixture([[speech.take(range(300))]]))
    found = learned[1].directions.reshape(-1, 3)
    assert degrees_between(found, planted.reshape(-1, 3)) < 5
    assert np.linalg.norm(found) == pytest.approx(np.linalg.norm(planted), rel=0.1)

    # With a mixture of its own too, on utterances that it has not seen, and up to a rotation.
    for own in (learned, step.fit(BackgroundInMemory([[speech.take(range(300))]]))):
        vectors = np.c_[step(speech.take(range(300, 400)).features, own).frames, np.ones(100)]
        assert np.linalg.lstsq(vectors, factors[300:])[1].max() / 100 < 0.1


@given(st.integers(1, 4), st.integers(1, 12), st.integers(0, 100))
def test_factors_are_the_posterior_mean_that_conditioning_one_gaussian_gives(rank, frames, seed):
    model, rng = random_mixture(1, 3, seed), seeded(seed)
    directions, x = rng.normal(size=(1, 3, rank)), draw(model, frames, seed)
    variances = model.gaussians.variances[0]
    loading = np.tile(np.sqrt(variances)[:, None] * directions[0], (frames, 1))
    covariance = loading @ loading.T + np.diag(np.tile(variances, frames))
    expected = loading.T @ np.linalg.solve(covariance, (x - model.gaussians.means).ravel())
    found = Subspace.of(directions).factors(CentredStatistics.of(model.gaussians, speech_of(x)))
    np.testing.assert_allclose(found[0], expected, atol=1e-4)


def test_an_utterance_without_speech_gives_an_ivector_that_is_not_speech():
    speech = speech_of(*(said(0, number, 30) for number in range(5)))
    step = Ivector(components=2)
    learned = step.fit(BackgroundInMemory([[speech]]))
    vectors = step(speech.features.only(np.arange(150) >= 30), learned)
    assert vectors.speech.tolist() == [False, True, True, True, True]
    assert vectors.frames.shape == (5, 5) and vectors.description.embedding
    with pytest.raises(Unsuitable, match="one vector already"):
        step.describe(Description(embedding=True))


def planted_plda(speakers, takes, seed=0):
    rng = seeded("plda")
    loading, mixing = rng.normal(size=(12, 3)), rng.normal(size=(12, 12)) * np.geomspace(2, 0.3, 12)
    rng = seeded("speakers", seed)
    centres = 5 + rng.normal(size=(speakers, 1, 3)) @ loading.T
    return centres + rng.normal(size=(speakers, takes, 12)) @ mixing.T, loading, mixing @ mixing.T


def covariances_in(space):
    back = np.linalg.inv(space.axes)
    return back.T * space.between @ back, back.T @ back


def fitted(scorer, vectors):
    background = background_of(vectors)
    model = Template().train(background)
    return Context(model, scorer.fit(model, background))


def templates(context, vectors):
    return [Speaker(context.model.with_means(each[None])) for each in vectors]


@pytest.mark.parametrize("shrinkage", [None, 0])
def test_plda_recovers_a_planted_speaker_subspace_and_both_covariances(shrinkage):
    vectors, loading, within = planted_plda(1500, 8)
    between, found = covariances_in(fitted(Plda(shrinkage=shrinkage), vectors).learned)
    assert degrees_between(np.linalg.eigh(between)[1][:, -3:], loading) < 10
    # Scores depend on the speakers' spread in units of the spread within them.
    whiten = np.linalg.inv(np.linalg.cholesky(within))
    planted = whiten @ loading @ loading.T @ whiten.T
    assert np.linalg.norm(whiten @ between @ whiten.T - planted) < 0.15 * np.linalg.norm(planted)
    assert np.linalg.norm(found - within) < 0.05 * np.linalg.norm(within)


@pytest.mark.parametrize("worth", [1, 4])
def test_plda_scores_are_ratios_of_joint_gaussian_densities(worth):
    vectors, *_ = planted_plda(50, 4)
    context = fitted(Plda(worth=worth), vectors)
    (between, within), mean = covariances_in(context.learned), context.learned.mean
    enrolled, tests = vectors[:3, 0], vectors[:4, 1]

    def density(template, test, shared):
        joint = np.block([[between + within / worth, shared], [shared, between + within]])
        return multivariate_normal.logpdf(np.r_[template - mean, test - mean], cov=joint)

    expected = [[density(t, x, between) - density(t, x, 0 * between) for x in tests] for t in enrolled]
    found = Plda(worth=worth).score(templates(context, enrolled), embeddings(tests), context)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_plda_shrinks_as_scikit_learns_oas_does():
    vectors, *_ = planted_plda(15, 2)
    # Each pair's difference is one independent sample of the spread within a speaker.
    expected, share = oas((vectors[:, 0] - vectors[:, 1]) / np.sqrt(2), assume_centered=True)
    assert 0.1 < share < 0.9
    np.testing.assert_allclose(covariances_in(fitted(Plda(), vectors).learned)[1], expected, atol=1e-4)


def test_plda_beats_cosine_where_some_directions_are_only_noise():
    background, unseen = planted_plda(200, 8)[0] - 5, planted_plda(60, 8, seed=1)[0] - 5
    is_target, errors = np.repeat(np.eye(60, dtype=bool), 4, axis=1), {}
    for scorer in (Plda(), Plda(rank=3), Cosine()):
        context = fitted(scorer, background)
        enrolled, tests = templates(context, unseen[:, :4].mean(axis=1)), unseen[:, 4:].reshape(-1, 12)
        errors[scorer] = eer(scorer.score(enrolled, embeddings(tests), context), is_target)
    assert max(errors[Plda()], errors[Plda(rank=3)]) < 0.7 * errors[Cosine()]


def test_plda_takes_constant_dimensions_and_more_dimensions_than_vectors():
    vectors = np.dstack([planted_plda(3, 2)[0], np.zeros((3, 2, 5))])
    context = fitted(Plda(), vectors)
    assert np.isfinite(
        Plda().score(templates(context, vectors[0] + 1), embeddings(vectors[1]), context)
    ).all()


@pytest.mark.parametrize("method", [Plda(), Isv()])
def test_one_utterance_a_background_speaker_is_refused(method):
    with pytest.raises(Unsuitable, match="two"):
        fitted(method, planted_plda(20, 1)[0])


def test_isv_finds_planted_channels_and_beats_map_across_them():
    rng = seeded("isv")
    channels, people = rng.normal(0, 0.7, (4, 6, 2)), rng.normal(0, 0.25, (80, 4, 6))

    def speaks(who, takes, spread=1):
        return speech_of(
            *(said(people[who] + channels @ rng.normal(0, spread, 2), rng.integers(1e9)) for _ in takes)
        )

    method = Isv(rank=2)
    context = Context(
        APART, method.fit(APART, BackgroundInMemory([[speaks(n, range(8))] for n in range(30)]))
    )
    assert degrees_between(context.learned[1].directions.reshape(-1, 2), channels.reshape(-1, 2)) < 5

    errors = {}
    for name, each, spread in (("isv", method, 1), ("map", Map(), 1), ("map with no channel", Map(), 0)):
        enrolments, tests = ([speaks(who, [0], spread) for who in range(30, 80)] for _ in range(2))
        enrolled, columns = [each.enrol(session, context) for session in enrolments], []
        for test in tests:
            rival, *speakers = (each.for_utterance(one, test, context) for one in (Speaker(APART), *enrolled))
            columns.append(Llr().score(speakers, test, Context(rival.model)))
        errors[name] = eer(np.hstack(columns), np.eye(50, dtype=bool))
    assert errors["isv"] < errors["map with no channel"] + 0.05 and errors["isv"] < errors["map"] / 3

    # Two sessions, with their channels taken out, land on the speaker's own means.
    first, second = speaks(30, range(5)), speaks(30, range(5))
    speaker = method.update(method.enrol(first, context), second, context)
    at_once = method.enrol(Speech.join([first, second]), context)
    for found in (speaker, at_once):
        error = found.model.gaussians.means - APART.gaussians.means - people[30]
        assert np.linalg.norm(error) < 0.6 * np.linalg.norm(people[30])
