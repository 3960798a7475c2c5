"""The adaptations as update policies on one vector."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptbench import Adaptation, Context, InputError, Unsuitable, seeded
from adaptbench.base import stored_bytes
from adaptbench_plugins.adaptation.map import Map
from adaptbench_plugins.adaptation.own_model import Incremental, NoAdaptation, RobustIncremental
from adaptbench_plugins.adaptation.unsupervised import Unsupervised
from adaptbench_plugins.adaptation.window import Window
from adaptbench_plugins.frontends.cmn import RealtimeCmn
from adaptbench_plugins.frontends.embeddings import Centre, LengthNorm
from adaptbench_plugins.models.template import Template
from adaptbench_plugins.scoring.cosine import Cosine
from planted_logins import background_of, cosine, embeddings, login_run, voices

VOICES = voices(speakers=60, dimensions=32)
BACKGROUND = background_of(VOICES[10:35, 0], held_out=VOICES[35:, 0])
MODEL = Template().train(BACKGROUND)


def history(method, sessions, context=None):
    context = context or Context(MODEL, method.fit(MODEL, BACKGROUND))
    speaker = method.enrol(embeddings(sessions[0]), context)
    for session in sessions[1:]:
        speaker = method.update(speaker, embeddings(session), context)
    (template,) = speaker.model.gaussians.means
    return template


@given(st.lists(st.integers(1, 6), min_size=1, max_size=5), st.integers(1, 10), st.floats(0.1, 1))
def test_each_policy_is_the_mean_that_it_promises(sizes, size, forgetting):
    sessions = [seeded(number).normal(3, 1, (count, 32)) for number, count in enumerate(sizes)]
    everything, ages = np.concatenate(sessions), np.repeat(np.arange(len(sizes))[::-1], sizes)
    promised = {
        NoAdaptation(): sessions[0].mean(axis=0),
        Incremental(): everything.mean(axis=0),
        Incremental(forgetting=forgetting): np.average(everything, 0, forgetting**ages),
        Window(size=size): everything[-size:].mean(axis=0),
        Window(size=size, anchored=True): np.r_[sessions[0], everything[sizes[0] :][-size:]].mean(axis=0),
    }
    for method, mean in promised.items():
        np.testing.assert_allclose(history(method, sessions), mean, atol=1e-4)


def test_the_robust_policy_is_dragged_less_than_the_running_mean():
    sessions = [VOICES[0, 0], *np.concatenate([VOICES[0, 1:], VOICES[1, 1:, :3]], axis=1)]
    own = VOICES[0].mean(axis=(0, 1))
    plain, robust = (history(each, sessions) for each in (Incremental(), RobustIncremental(beta=0.1)))
    assert np.linalg.norm(robust - own) < np.linalg.norm(plain - own) / 3


@pytest.mark.parametrize("enrolment", [1, 7])
@pytest.mark.parametrize("intruding", [1, 7], ids=["one vector", "a whole session"])
def test_the_robust_policy_resists_a_session_that_is_all_an_impostors(enrolment, intruding):
    honest = [VOICES[0, 0, :enrolment], *VOICES[0, 1, :4, None]]

    def dragged(method):
        after = history(method, [*honest, VOICES[1, 0, :intruding]])
        return np.linalg.norm(after - history(method, honest))

    assert dragged(RobustIncremental(beta=0.1)) < dragged(Incremental()) / 4


def test_the_robust_policy_judges_the_first_update_by_the_enrolment():
    method, enrolment = RobustIncremental(beta=0.1), VOICES[0, 0]
    start = history(method, [enrolment])

    def weight(vector):
        share = np.linalg.norm(history(method, [enrolment, [vector]]) - start) / np.linalg.norm(
            vector - start
        )
        return len(enrolment) * share / (1 - share)

    assert np.median([weight(each) for each in VOICES[0, 1]]) > 0.8
    assert max(weight(each) for each in VOICES[1, 1]) < 0.2


@pytest.mark.parametrize("size", [1, 2, 3, 10])
@pytest.mark.parametrize("keep", [0.2, 0.5, 0.8])
def test_keep_is_the_share_let_in_however_short_the_sessions(size, keep):
    own = voices(speakers=1, sessions=300 // size, takes=size, dimensions=32)[0]
    method = Unsupervised(adapt=NoAdaptation(), gate=Cosine(), keep=keep)
    context = Context(MODEL, method.fit(MODEL, BACKGROUND))
    history(method, [VOICES[0, 0], *own], context)
    assert np.mean(context.log["admitted"]) == pytest.approx(keep, abs=0.05 if size < 10 else 1e-9)


@pytest.mark.parametrize("adapt", [RobustIncremental(), Incremental()], ids=lambda method: method.name)
def test_what_is_remembered_of_earlier_scores_stops_growing(adapt):
    method = Unsupervised(adapt=adapt, gate=Cosine(), keep=0.8)
    context, sizes = Context(MODEL, method.fit(MODEL, BACKGROUND)), []
    speaker = method.enrol(embeddings(VOICES[0, 0]), context)
    for vector in voices(speakers=1, sessions=100, takes=1, dimensions=32)[0]:
        speaker = method.update(speaker, embeddings(vector), context)
        sizes.append(stored_bytes(speaker))
    assert len(set(sizes[70:])) == 1


@pytest.mark.parametrize("adapt", [Incremental(), Window(size=100)])
def test_a_gate_keeps_the_owner_and_says_what_it_let_in(adapt):
    method = Unsupervised(adapt=adapt, gate=Cosine())
    context = Context(MODEL, method.fit(MODEL, BACKGROUND))
    found = history(method, [VOICES[0, 0], np.r_[VOICES[0, 1], VOICES[1, 1, :3]]], context)
    np.testing.assert_allclose(found, VOICES[0, :2].mean(axis=(0, 1)), atol=1e-5)
    assert [each.tolist() for each in context.log["admitted"]] == [[1] * 7 + [0] * 3]


@pytest.mark.parametrize(("confidence", "least", "most"), [(0, 0.085, 0.115), (0.9, 0.05, 0.1)])
def test_a_gate_lets_in_as_many_strangers_as_far_says(confidence, least, most):
    crowd = voices(speakers=3000, sessions=1, takes=1, dimensions=32)[:, 0]
    method = Unsupervised(adapt=Incremental(), gate=Cosine(), far=0.1, confidence=confidence)
    context = Context(MODEL, method.fit(MODEL, background_of(crowd[:500], held_out=crowd[500:1000])))
    for own in VOICES[:10]:
        history(method, [own[0], crowd[1000:, 0]], context)
    assert least < np.mean(context.log["admitted"]) < most


def test_a_soft_gate_weights_each_vector_by_its_score():
    method = Unsupervised(adapt=Incremental(), gate=Cosine(), threshold=0.5, softness=1)
    context = Context(MODEL, method.fit(MODEL, BACKGROUND))
    enrolment, session = VOICES[0, 0], np.r_[VOICES[0, 1], VOICES[1, 1]]
    template = enrolment.mean(axis=0)
    width = cosine(template, VOICES[10:35, 0].reshape(-1, 32)).std()
    weights = 1 / (1 + np.exp((0.5 - cosine(template, session)) / width))
    expected = np.average(np.r_[enrolment, session], 0, np.r_[np.ones(7), weights * (weights > 0.01)])
    np.testing.assert_allclose(history(method, [enrolment, session], context), expected, atol=1e-4)


def test_a_chain_has_let_in_what_any_member_has():
    shut = Unsupervised(adapt=Incremental(), gate=Cosine(), threshold=2)
    for other, expected in ((shut, 0), (Unsupervised(adapt=Incremental()), 1)):
        chain = Adaptation.chain([shut, other])
        context = Context(MODEL, chain.fit(MODEL, BACKGROUND))
        history(chain, VOICES[0, :2], context)
        assert set(context.log["admitted"][-1]) == {expected}


def test_a_chain_keeps_the_enrolment_of_a_member_that_has_no_other_memory():
    found = history(Adaptation.chain([NoAdaptation(), Map(relevance=7)]), VOICES[0, :3])
    np.testing.assert_allclose(found, np.r_[VOICES[0, 0], *VOICES[0, :3]].mean(axis=0), atol=1e-4)


def test_a_window_refuses_a_gate_that_it_would_bypass():
    with pytest.raises(ValueError, match="outside"):
        Window(adapt=Unsupervised(adapt=Incremental(), gate=Cosine()))


def test_centring_ignores_what_is_not_speech_and_length_norm_takes_zeros():
    features = replace(
        embeddings([[1, 2], [3, 6], [100, 100]]).features, speech=np.array([True, True, False])
    )
    background = replace(BACKGROUND, sessions=[[replace(embeddings([[0]]), features=features)]])
    centred = Centre()(embeddings([[5, 8], [2, 4]]).features, Centre().fit(background))
    np.testing.assert_allclose(LengthNorm()(centred).frames, [[0.6, 0.8], [0, 0]])


@pytest.mark.parametrize("learn", [Centre().fit, RealtimeCmn().fit, Template().train])
def test_a_background_without_speech_has_no_mean(learn):
    silent = replace(embeddings([[1, 2]]).features, speech=np.array([False]))
    with pytest.raises(Unsuitable, match="no speech"):
        learn(replace(BACKGROUND, sessions=[[replace(embeddings([[0]]), features=silent)]]))


def test_cosine_on_a_mixture_is_refused_while_planning(tmp_path):
    with pytest.raises(InputError, match='needs the model "template"'):
        login_run(tmp_path, voices(), models={"gmm": "gmm"})
