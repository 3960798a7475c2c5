"""A gate's `far` is set on speakers who trained nothing."""

import numpy as np
import pytest

from adaptbench import Context, InputError, Unsuitable, seeded
from adaptbench.methods import Claim, Scoring
from adaptbench_plugins.adaptation.own_model import Incremental
from adaptbench_plugins.adaptation.unsupervised import Unsupervised
from adaptbench_plugins.gates.speaker_score import SpeakerScore
from adaptbench_plugins.models.template import Template
from adaptbench_plugins.scoring.cohort_norms import SNorm, TNorm, ZNorm
from adaptbench_plugins.scoring.cosine import Cosine
from planted_logins import GATED, background_of, embeddings, login_run, voices

VOICES = voices(speakers=20, dimensions=32)
BACKGROUND = background_of(VOICES[:10, 0], held_out=VOICES[10:, 0])
MODEL = Template().train(BACKGROUND)


@pytest.mark.parametrize("gate", ["cosine", ["cosine", "s-norm"]], ids=str)
def test_far_holds_though_the_background_scores_lower_than_any_real_impostor(tmp_path, gate):
    vectors = voices(speakers=120, dimensions=64)
    vectors[20:] += 1
    results = login_run(
        tmp_path,
        vectors,
        protocol={"background": list(map(str, range(20))), "dev": 50, "threshold": {"far": 0.1}},
        conditions={"p": {"use": "poison", "share": 0.5, "by": "strangers"}},
        adaptations={"gated": {**GATED, "gate": gate, "far": 0.1}},
        metrics=["absorbed"],
    ).results
    assert 0.01 < results["absorbed"].iloc[-1] <= 0.1


def test_a_large_background_holds_the_gate_where_the_impostors_are_too_few():
    crowd = voices(speakers=2000, sessions=1, takes=1, dimensions=32)[:, 0]
    method = Unsupervised(adapt=Incremental(), gate=Cosine(), far=0.02, confidence=0)
    context = Context(MODEL, method.fit(MODEL, background_of(crowd[100:600], held_out=crowd[:3])))
    for own in VOICES[:10]:
        method.update(method.enrol(embeddings(own[0]), context), embeddings(crowd[600:, 0]), context)
    assert np.mean(context.log["admitted"]) == pytest.approx(0.02, abs=0.008)


def test_a_dev_speaker_is_no_impostor_to_themselves(tmp_path):
    adaptations = {"gated": {**GATED, "confidence": 0}, "mean": "incremental"}
    result = login_run(tmp_path, voices(noise=0.1), adaptations=adaptations)
    gated, plain = (result.scores(adaptation=name).query("dev")["score"] for name in ("gated", "mean"))
    assert len(gated)
    np.testing.assert_allclose(gated, plain, atol=1e-5)


@pytest.mark.parametrize("normalisers", [[], [ZNorm()], [TNorm()], [SNorm()], [ZNorm(), TNorm()]])
def test_impostors_are_scored_exactly_as_a_session_is(normalisers):
    gate = SpeakerScore(scoring=Scoring.chain([Cosine(), *normalisers]))

    def enrol(session):
        return Incremental().enrol(session, Context(MODEL))

    speaker = enrol(embeddings(seeded("owner").normal(size=(3, 32))))
    context = Context(MODEL, gate.fit(MODEL, BACKGROUND, enrol), claim=Claim(dev_speaker=2))
    others = np.delete(VOICES[10:, 0], 2, axis=0).reshape(-1, 32)
    judged = gate.score(speaker, embeddings(others), context)
    np.testing.assert_allclose(np.sort(judged.impostors), np.sort(judged.scores), atol=1e-5)


def test_far_is_refused_where_nobody_is_held_out(tmp_path):
    with pytest.raises(InputError, match=r"set protocol\.dev"):
        login_run(tmp_path, voices(), protocol={}, adaptations={"gated": GATED})
    with pytest.raises(Unsuitable, match="trained nothing"):
        Unsupervised(adapt=Incremental(), gate=Cosine()).fit(MODEL, background_of(VOICES[:, 0]))
