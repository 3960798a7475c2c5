import numpy as np
import pytest
from scipy.linalg import subspace_angles

from adaptbench import Adaptation, Speaker, Unsuitable, seeded
from adaptbench.toolkit.hmm import HmmSet
from adaptbench_plugins.adaptation.map import Map
from adaptbench_plugins.adaptation.mllr import Mllr
from adaptbench_plugins.adaptation.voices import Eigenvoices, SpeakerClusters
from planted_voices import HMMS, MEANS, adapted, affine, context_for, crowd, distance, spoken
from toy_speech import speech_of

WAYS = seeded("ways").normal(0, 0.5, (3, *MEANS.shape))


def voice(weights):
    return MEANS + np.tensordot(weights, WAYS, 1)


def in_a_plane(model):
    return crowd([model.with_means(voice([*each, 0])) for each in seeded("plane").normal(size=(12, 2))], 30)


def in_groups(model):
    """Four speakers around each of the three ways."""
    weights = 2 * np.eye(3).repeat(4, axis=0) + seeded("members").normal(0, 0.1, (12, 3))
    return crowd([model.with_means(voice(each)) for each in weights])


def test_eigenvoices_find_a_planted_subspace_and_place_a_stranger_in_it_from_two_words(model):
    method = Eigenvoices(voices=2)
    context = context_for(method, model, in_a_plane(model))
    assert subspace_angles(context.learned["voices"].T, WAYS[:2].reshape(2, -1).T).max() < 0.15

    truth = voice([1.5, -1, 0])
    speech = spoken(model.with_means(truth), words=["ah", "be"])
    assert distance(adapted(method, context, speech), truth) < 0.15
    assert distance(adapted(Map(), context, speech), truth) > 0.7


def test_the_eigenvoice_weights_are_the_likeliest(model):
    method, speech = Eigenvoices(voices=4), spoken(model.with_means(voice([1, 0, 1])))
    context = context_for(method, model, in_a_plane(model))
    best = adapted(method, context, speech).model
    for direction in context.learned["voices"].reshape(4, *MEANS.shape):
        less, here, more = (
            best.with_means(best.gaussians.means + step * direction).log_likelihoods(speech).sum(dtype=float)
            for step in (-0.3, 0, 0.3)
        )
        assert here > max(less, more)
        assert abs(more - less) < 0.1 * (2 * here - less - more) + 0.02


def test_clusters_find_planted_groups_and_choose_one_with_no_adaptation_data(model):
    method = SpeakerClusters(clusters=3)
    context = context_for(method, model, in_groups(model))
    for weights in 2 * np.eye(3):
        unlabelled = speech_of(spoken(model.with_means(voice(weights)), words=["go"]).frames)
        chosen = method.for_utterance(Speaker(model), unlabelled, context)
        if isinstance(model, HmmSet):
            assert distance(chosen, voice(weights)) < 0.2
        else:
            assert chosen.model is model  # a ratio's denominator


def test_in_a_batch_each_utterance_gets_its_own_group_unless_its_speaker_is_placed():
    method, voices = SpeakerClusters(clusters=3), [voice(each) for each in 2 * np.eye(3)]
    context = context_for(method, HMMS, in_groups(HMMS))
    new, placed = Speaker(HMMS), adapted(method, context, spoken(HMMS.with_means(voices[0])))
    speakers, talkers = [new, new, placed, new, new], [2, 1, 1, 0, 2]
    utterances = [
        speech_of(spoken(HMMS.with_means(voices[talker]), seed=seed, words=["go"]).frames)
        for seed, talker in enumerate(talkers)
    ]
    found = method.estimate(speakers, utterances, context)
    for speaker, own, group in zip(speakers, found, [2, 1, 0, 0, 2], strict=True):
        assert distance(method.compensate(speaker, own, context), voices[group]) < 0.2


def test_a_cluster_chosen_on_sessions_weighs_them_all_and_outlasts_a_test_utterance(model):
    method, own, other = SpeakerClusters(clusters=3), voice([2, 0, 0]), voice([0, 2, 0])
    context, odd = context_for(method, model, in_groups(model)), spoken(model.with_means(other))
    speaker = adapted(method, context, spoken(model.with_means(own), 3), odd)
    assert distance(method.for_utterance(speaker, odd, context), own) < 0.2


def test_the_chosen_cluster_is_mllrs_prior(model):
    matrix, bias = affine()
    truth = voice([0, 0, 2]) @ matrix.T + bias
    speech, background = spoken(model.with_means(truth), 10), in_groups(model)
    clusters = SpeakerClusters(clusters=3)
    *alone, both = (
        distance(adapted(method, context_for(method, model, background), speech), truth)
        for method in (clusters, Mllr(), Adaptation.chain([clusters, Mllr()]))
    )
    assert both < 0.2 < 0.5 < min(alone)


@pytest.mark.parametrize("method", [Eigenvoices(), SpeakerClusters()], ids=lambda method: method.name)
def test_one_background_speaker_is_refused_and_identical_ones_do_no_harm(model, method):
    background = crowd([model])
    with pytest.raises(Unsuitable, match="has 1 speaker"):
        method.fit(model, background)
    twins = type(background)([*background.speakers()] * 3)
    assert distance(adapted(method, context_for(method, model, twins), spoken(model)), MEANS) < 0.25
