from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from adaptbench import Adaptation, Context, Description, Speaker, Unsuitable, seeded
from adaptbench_plugins.adaptation.map import Map
from adaptbench_plugins.adaptation.mllr import Mllr
from planted_voices import (
    DIMENSION,
    GMM,
    HMMS,
    MEANS,
    WORDS,
    adapted,
    distance,
    log_likelihood,
    moved_means,
    of_words,
    spoken,
    with_frames,
)
from toy_speech import draw, random_mixture, speech_of

FORMS = ("full", "block", "diagonal", "bias")


@pytest.mark.parametrize("form", FORMS)
def test_it_recovers_a_planted_transform_even_for_words_it_has_not_heard(model, form):
    truth, context = moved_means(form), Context(model)
    speaker = adapted(Mllr(form=form), context, spoken(model.with_means(truth), 60, words=WORDS[:6]))
    unheard = of_words(*WORDS[6:])
    assert distance(speaker, truth, unheard) < 0.08 < 0.4 < distance(Speaker(model), truth, unheard)
    assert context.counters["mllr_backoffs"] == 0


@pytest.mark.parametrize(
    ("form", "columns"),
    [
        ("full", lambda row: range(DIMENSION)),
        ("block", lambda row: range(row // 3 * 3, row // 3 * 3 + 3)),
        ("diagonal", lambda row: [row]),
        ("bias", lambda row: []),
    ],
)
def test_without_a_prior_each_row_is_a_weighted_regression_of_the_frames_on_their_means(form, columns):
    speech = spoken(GMM.with_means(moved_means()), 5)
    nearest = np.linalg.norm(speech.frames[:, None] - MEANS, axis=2).argmin(axis=1)
    expected = MEANS.copy()
    for row in range(DIMENSION):
        design = np.column_stack([np.ones(len(MEANS)), MEANS[:, list(columns(row))]])
        deviations = np.sqrt(GMM.gaussians.variances[nearest, row])
        errors = (speech.frames[:, row] - MEANS[nearest, row]) / deviations
        expected[:, row] += design @ np.linalg.lstsq(design[nearest] / deviations[:, None], errors)[0]
    assert distance(adapted(Mllr(form=form, relevance=0), Context(GMM), speech), expected) < 2e-3


def test_a_tree_finds_two_regions_that_move_differently(model):
    upper = of_words(*WORDS[:4])[:, None]
    apart = model.with_means(MEANS + 120 * upper)
    truth = np.where(upper, moved_means(seed=1), moved_means(seed=2)) + 120 * upper
    speech = spoken(apart.with_means(truth), 60)
    one, two = (adapted(Mllr(classes=count), Context(apart), speech) for count in (1, 2))
    assert distance(two, truth) < 0.06 < 0.3 < distance(one, truth)


def test_named_groups_get_their_own_transform_and_an_unheard_one_takes_that_of_the_group_around_it():
    groups = {"inner": ["go"], "front": ["ah", "be", "do", "go"], "back": ["he", "me", "no", "so", "<sil>"]}
    truth = np.where(of_words(*groups["front"])[:, None], moved_means(seed=1), moved_means(seed=2))
    speech, context = spoken(HMMS.with_means(truth), 150, words=sorted({*WORDS} - {"go"})), Context(HMMS)
    speaker = adapted(Mllr(groups=groups), context, speech)
    assert distance(speaker, truth) < 0.08
    assert distance(speaker, truth, of_words("go")) < 0.15
    assert distance(adapted(Mllr(), Context(HMMS), speech), truth, of_words("go")) > 0.3
    assert context.counters["mllr_backoffs"] == 1


def test_a_class_for_each_unit_follows_each_units_own_shift():
    shifts = {unit: seeded("unit", unit).normal(0, 0.7, DIMENSION) for unit in HMMS.topology.units}
    truth = MEANS + [shifts[unit] for unit in HMMS.units]
    speech = spoken(HMMS.with_means(truth), 40)
    assert distance(adapted(Mllr(classes="units", form="bias"), Context(HMMS), speech), truth) < 0.06


def test_groups_must_nest_and_name_units_that_exist():
    with pytest.raises(ValidationError, match="one and two overlap"):
        Mllr(groups={"one": ["ah", "be"], "two": ["be", "do"]})
    with pytest.raises(Unsuitable, match='"vowels" names "aah"'):
        adapted(Mllr(groups={"vowels": ["aah"]}), Context(HMMS), spoken(HMMS))


def test_32_gaussians_in_39_dimensions_back_off_to_blocks_and_are_still_adapted():
    small, rng = random_mixture(32, 39), seeded("blocks")
    matrix = np.eye(39) + np.kron(np.eye(3), np.ones((13, 13))) * rng.normal(0, 0.05, (39, 39))
    truth = small.gaussians.means @ matrix.T + rng.normal(0, 0.3, 39)
    speech = speech_of(draw(small.with_means(truth), 10_000))
    speech = replace(speech, features=replace(speech.features, description=Description(delta_orders=2)))
    context = Context(small)
    speaker = adapted(Mllr(), context, speech)
    assert context.counters["mllr_backoffs"] == 1
    assert distance(speaker, adapted(Mllr(form="block"), Context(small), speech).model.gaussians.means) == 0
    assert distance(speaker, truth) < 0.06 < 0.4 < distance(Speaker(small), truth)


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_it_recovers_a_planted_scaling_of_the_variances(model, covariance):
    scales, prior = np.array([0.3, 0.5, 1, 1, 2, 3]), model.gaussians
    truth = prior.with_means(moved_means()).with_covariances(prior.variances * scales)
    context = Context(model.with_gaussians(prior.with_covariance_type(covariance)))
    speaker = adapted(Mllr(variances=True), context, spoken(model.with_gaussians(truth), 60))
    np.testing.assert_allclose(speaker.model.gaussians.variances, truth.variances, rtol=0.08)
    assert speaker.model.gaussians.covariance == covariance


@pytest.mark.parametrize("variances", [False, True])
def test_each_pass_raises_the_likelihood(model, variances):
    crowded = model.with_means(MEANS / 16)
    speech = spoken(crowded.with_means(moved_means() / 16 + 1), 10)
    passes = [Mllr(passes=count, relevance=0, variances=variances) for count in (1, 2, 3, 4)]
    speakers = [Speaker(crowded), *(adapted(method, Context(crowded), speech) for method in passes)]
    assert (np.diff([log_likelihood(speaker, speech) for speaker in speakers]) > 0).all()


def test_mllr_then_map_learns_as_soon_as_mllr_and_as_much_as_map(model):
    truth = moved_means() + seeded("habits").normal(0, 0.25, MEANS.shape)

    def errors(rounds):
        sessions = [spoken(model.with_means(truth), rounds, seed) for seed in (1, 2)]
        methods = Mllr(), Map(), Adaptation.chain([Mllr(), Map()])
        return [distance(adapted(method, Context(model), *sessions), truth) for method in methods]

    mllr, map_, both = errors(1)
    assert both < mllr < 0.6 * map_
    mllr, map_, both = errors(40)
    assert both < map_ < 0.6 * mllr


def test_a_bias_for_each_utterance_finds_its_channel_without_labels(model):
    method, context = Mllr(form="bias", scope="utterance"), Context(model)
    assert adapted(method, context, spoken(model)).model is model
    for seed in range(3):
        channel = seeded("channel", seed).normal(0, 1, DIMENSION)
        frames = spoken(model, 1, seed, ["do"]).frames
        speaker = method.for_utterance(Speaker(model), speech_of(frames + channel), context)
        shrunk = len(frames) / (len(frames) + method.relevance) * channel
        assert distance(speaker, MEANS + shrunk) < 2 / np.sqrt(len(frames))
        assert speaker.state is None


def test_a_speakers_transform_is_not_adapted_again_to_a_test_utterance(model):
    speaker = adapted(Mllr(), Context(model), spoken(model))
    assert Mllr().for_utterance(speaker, spoken(model, seed=2), Context(model)) is speaker


@given(st.sampled_from(FORMS), st.lists(st.floats(-2, 2), min_size=6, max_size=6), st.floats(-50, 50))
def test_it_does_not_depend_on_the_features_units(form, exponents, offset):
    scales, prior = 10 ** np.array(exponents), GMM.gaussians
    method, speech = Mllr(form=form, variances=True, classes=3), spoken(GMM.with_means(moved_means()), 2)
    other = replace(
        prior,
        means=(MEANS + offset) * scales,
        covariances=prior.variances * scales**2,
        floor=prior.floor / 1e4,
    )
    rescaled = with_frames(speech, (speech.frames + offset) * scales)
    ours = adapted(method, Context(GMM), speech).model.gaussians
    theirs = adapted(method, Context(GMM.with_gaussians(other)), rescaled).model.gaussians
    np.testing.assert_allclose(theirs.means / scales - offset, ours.means, atol=1e-3)
    np.testing.assert_allclose(theirs.variances / scales**2, ours.variances, rtol=1e-3)
