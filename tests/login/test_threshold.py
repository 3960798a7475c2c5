"""One threshold for every step, fitted on dev speakers."""

import numpy as np
import pytest

import adaptbench
from adaptbench import Adaptation, InputError, Scorer, Speaker
from planted_logins import GATED, cosine, login_run, voices, write_table
from small_runs import adaptbench_command

PLAIN = {"threshold": {"far": 0.05, "confidence": 0}}
METRICS = ["eer", "far", "frr", "fixed-dcf"]


def test_the_threshold_and_both_rates_are_those_of_a_plain_computation(tmp_path):
    vectors = voices(speakers=24, noise=1.5)
    result = login_run(tmp_path, vectors, protocol=PLAIN, metrics=METRICS)
    roles = result.record["folds"][0]
    assert [len(roles[role]) for role in ("dev", "background", "targets")] == [6, 8, 10]

    def scores(role, step):
        own = vectors[[int(name) for name in roles[role]]]
        found = cosine(own[:, : step + 1].mean(axis=(1, 2)), own[:, -1].reshape(-1, 16))
        is_target = np.repeat(np.eye(len(own), dtype=bool), 7, axis=1)
        return found[is_target], found[~is_target]

    (threshold,) = set(result.scores()["threshold"])
    impostors = np.sort(scores("dev", 0)[1])
    assert len(impostors) == 210 and threshold == pytest.approx(impostors[-10], abs=1e-5)
    for row in result.results.itertuples():
        own, others = scores("targets", row.step)
        assert (row.far, row.frr) == pytest.approx(((others >= threshold).mean(), (own < threshold).mean()))
        assert row.fixed_dcf == pytest.approx(row.frr + 9.9 * row.far)


@pytest.mark.parametrize(("confidence", "sessions"), [(0, [0, 4]), (0.9, range(5))])
def test_targets_have_no_say_in_a_folds_threshold(tmp_path, confidence, sessions):
    vectors, protocol = voices(), {"threshold": {"far": 0.05, "confidence": confidence}}
    first = login_run(tmp_path, vectors, protocol=protocol)
    (threshold,), dev = set(first.scores()["threshold"]), list(map(int, first.record["folds"][0]["dev"]))
    changed = vectors + 3
    changed[np.ix_(dev, sessions)] = vectors[np.ix_(dev, sessions)]
    assert set(login_run(tmp_path, changed, protocol=protocol).scores()["threshold"]) == {threshold}


def test_drift_that_the_eer_hides_breaks_the_plain_estimate_but_not_the_promise(tmp_path):
    class Ageing(Adaptation):
        def update(self, speaker, session, context):
            age = speaker.state or 0
            means = (
                speaker.model.gaussians.means
                if age
                else session.frames[:1] / np.linalg.norm(session.frames[0])
            )
            return Speaker(context.model.with_means(means * (2.0 if age else 1.0)), age + 1)

    class Dot(Scorer):
        def score(self, speakers, tests, context):
            return np.vstack([each.model.gaussians.means for each in speakers]) @ tests.frames.T

    tables = {"adaptations": {"ageing": Ageing}, "scorings": {"dot": Dot}, "metrics": METRICS}
    promised = login_run(tmp_path, voices(speakers=24, noise=1), **tables).results
    assert promised["far"].max() <= 0.05
    results = login_run(tmp_path, voices(speakers=24, noise=1), protocol=PLAIN, **tables).results
    assert results["eer"].nunique() == 1
    assert results["far"].is_monotonic_increasing and results["far"].iloc[-1] > 0.3


def test_a_given_score_needs_no_dev_speakers_and_never_lets_silence_in(tmp_path):
    class Deaf(adaptbench.FeatureStep):
        def process(self, features, learned=None):
            return type(features)(**{**vars(features), "speech": features.frames[:, 0] < 99})

    vectors = voices()
    vectors[:, -1, 0, 0] += 200
    result = login_run(tmp_path, vectors, protocol={"threshold": {"score": -5}}, frontends={"deaf": Deaf})
    scores = result.scores()
    assert not scores["dev"].any() and set(scores["threshold"]) == {-5}
    assert (scores["accepted"] != scores["utterance"].str.endswith("-4-0")).all()


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ({"threshold": 0.01}, "should be like"),
        ({"threshold": {"far": 0.01, "score": 1}}, "should be like"),
        ({"threshold": {"FAR": 0.01}}, "should be like"),
        ({"threshold": {"far": 0.01, "confidence": 90}}, "from 0.5 to 0.999"),
        ({"threshold": {"confidence": 0.9}}, "should be like"),
        ({"threshold": {"far": 1}}, "less than 1"),
        ({"threshold": {"far": 0.01}, "dev": 0}, "fitted on dev speakers"),
        ({"threshold": {"far": 0.01}, "dev": 1}, "at least 2"),
        ({}, "reads accepted"),
    ],
)
def test_a_threshold_that_cannot_work_is_refused(tmp_path, protocol, message):
    with pytest.raises(InputError, match=message):
        login_run(tmp_path, voices(), protocol=protocol, metrics=["far"])


@pytest.mark.parametrize(("far", "too_few"), [(0.01, True), (0.4, False)])
def test_the_report_gives_the_threshold_and_says_when_trials_are_too_few(tmp_path, far, too_few):
    result = login_run(tmp_path, voices(), protocol={"threshold": {"far": far}})
    page = (result.folder / "report.html").read_text(encoding="utf-8")
    text = adaptbench_command("report", result.folder, "--format", "markdown", "--all").output
    assert "FAR by step" in page and "FRR by step" in page
    for shown in (page, text):
        assert f"{result.scores()['threshold'][0]:.4g}" in shown
        assert ("dev speakers give 84 non-target trials" in shown) == too_few


def test_a_loaded_system_gates_scores_and_decides_as_its_run_did(tmp_path):
    vectors = voices(noise=1)
    tables = {"frontends": {"f": ["centre", "length-norm"]}, "scorings": {"s": ["plda", "s-norm"]}}
    result = login_run(tmp_path, vectors, adaptations={"gated": GATED}, **tables)
    system, name = adaptbench.load_system(result, "gated", fold=0), result.record["folds"][0]["targets"][0]
    person = system.enrol(list(vectors[int(name), 0]), name)
    for session in vectors[int(name), 1:4]:
        person = system.update(person, list(session))
    rows = result.scores().query("step == 3 and speaker == @name and target")
    np.testing.assert_allclose(system.score(person, list(vectors[int(name), 4])), rows["score"], atol=1e-4)
    assert {system.threshold} == set(rows["threshold"])


@pytest.mark.parametrize(
    ("shape", "frontend"),
    [((6, 2, 1), "embeddings"), ((7, 3, 1), "embeddings"), ((6, 3, 2, 20), "frames"), (None, "ivector")],
)
def test_the_suite_runs_on_a_small_corpus_of_any_kind(tmp_path, shape, frontend):
    corpus = {"use": "synthetic", "speakers": 6, "sessions": 3, "takes": 2}
    if shape:
        vectors = voices(*shape[:2], np.prod(shape[2:])).reshape(*shape, -1)
        corpus = {"path": str(write_table(tmp_path, vectors))}
    changes = {"corpus": corpus, "protocol.folds": 1}
    results = adaptbench.run("voice-login", set=changes, out=tmp_path / "run", jobs=0, quiet=True).results
    assert set(results["status"]) == {"ok"} and set(results["frontend"]) == {frontend}
    assert set(results["adaptation"]) == {"none", "supervised", "ungated", "gated", "robust-gated"}


def test_an_exclude_rule_for_an_unknown_kind_of_corpus_is_refused(tmp_path):
    with pytest.raises(InputError, match=r'corpus "embedding".*embeddings'):
        login_run(tmp_path, voices(), exclude=[{"corpus": "embedding", "frontend": "raw"}])
