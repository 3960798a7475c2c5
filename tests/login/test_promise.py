"""`far` is a bound for new speakers, and the system that is shipped rests on all of them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import exponnorm, norm

import adaptbench
from adaptbench import Context, seeded
from adaptbench.stats import threshold_bound, threshold_for, tolerance_margin
from adaptbench_plugins.adaptation.own_model import Incremental
from adaptbench_plugins.adaptation.unsupervised import Unsupervised
from adaptbench_plugins.models.template import Template
from adaptbench_plugins.scoring.cosine import Cosine
from planted_logins import GATED, background_of, cosine, embeddings, login_run, voices
from section_tables import table_of


def impostor_scores(rng, speakers, deviations, takes=4):
    """Normal effects of the model, the talker, the pair and the take, which sum to a variance of 1."""
    of_model, of_talker, of_pair, of_take = np.array(deviations) / np.linalg.norm(deviations)
    own, other = rng.normal(size=(2, speakers))
    pairs = np.triu(rng.normal(size=(speakers, speakers)), 1)
    means = of_model * own[:, None] + of_talker * (0.6 * own + 0.8 * other) + of_pair * (pairs + pairs.T)
    speaker, talker = np.repeat(np.nonzero(~np.eye(speakers, dtype=bool)), takes, axis=1)
    return means[speaker, talker] + of_take * rng.normal(size=len(speaker)), speaker, talker


@pytest.mark.parametrize("speakers", [6, 20, 50])
@pytest.mark.parametrize("deviations", [(1, 1, 1, 1), (1, 1, 0.3, 0.3), (0.1, 0.1, 1, 0.2)], ids=str)
def test_the_true_rate_is_within_the_target_where_the_plain_estimate_is_a_coin_toss(speakers, deviations):
    rng = seeded("promise", speakers)
    samples = [impostor_scores(rng, speakers, deviations) for _ in range(200)]
    promised = norm.sf([threshold_bound(0.01, 0.9, *each) for each in samples])
    plain = norm.sf([threshold_for(0.01, each[0]) for each in samples])
    assert (promised <= 0.01).mean() >= 0.88 and (plain <= 0.01).mean() < 0.65
    assert speakers < 50 or np.median(promised) > 0.001  # and not by accepting nobody


@pytest.mark.parametrize("speakers", [6, 8])
def test_the_true_rate_is_within_the_target_when_a_few_pairs_are_far_more_alike_than_the_rest(speakers):
    rng, bounds = seeded("look-alikes", speakers), []
    speaker, talker = np.repeat(np.nonzero(~np.eye(speakers, dtype=bool)), 10, axis=1)
    for _ in range(200):
        pairs = np.triu(rng.exponential(size=(speakers, speakers)), 1)
        scores = (pairs + pairs.T)[speaker, talker] + rng.normal(size=len(speaker))
        bounds.append(threshold_bound(0.01, 0.9, scores, speaker, talker))
    assert (exponnorm.sf(bounds, 1) <= 0.01).mean() >= 0.88


def test_the_margin_of_few_speakers_is_that_of_the_tables_of_tolerance_limits():
    # One-sided factors for 99% of the population with 90% confidence.
    for speakers, factor in ((3, 7.340), (5, 4.666), (6, 4.243)):
        assert tolerance_margin(0.01, 0.9, speakers) + norm.isf(0.01) == pytest.approx(factor, abs=0.002)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(2, 12), st.integers(1, 3), st.sampled_from([0.001, 0.05, 0.5, 0.9]), st.integers(0, 2))
def test_the_bound_follows_the_scale_of_the_scores_even_with_ties(speakers, takes, far, decimals):
    scores, *who = impostor_scores(seeded("ties", speakers), speakers, (1, 1, 1, 1), takes)
    scores = scores.round(decimals)
    bound = threshold_bound(far, 0.9, scores, *who)
    assert threshold_for(far, scores) <= bound <= threshold_bound(far, 0.99, scores, *who) < np.inf
    assert threshold_bound(far, 0.9, 4 * scores, *who) == pytest.approx(4 * bound, abs=1e-4)


def test_scores_that_are_all_equal_let_nobody_in():
    scores, *who = impostor_scores(seeded("equal"), 5, (1, 1, 1, 1))
    assert np.float32(threshold_bound(0.01, 0.9, np.ones_like(scores), *who)) > 1


def test_a_gate_on_six_dev_speakers_keeps_its_promise_where_the_plain_estimate_does_not():
    crowd = voices(speakers=700, sessions=1, takes=8, dimensions=32)[:, 0]
    strangers, rates = embeddings(crowd[300:, 0]), {0: [], 0.9: []}
    for start in range(0, 300, 15):
        background = background_of(crowd[start : start + 2, :1], held_out=crowd[start + 2 : start + 8])
        model = Template().train(background)
        for confidence, found in rates.items():
            method = Unsupervised(adapt=Incremental(), gate=Cosine(), far=0.02, confidence=confidence)
            context = Context(model, method.fit(model, background))
            for own in crowd[start + 8 : start + 15]:
                method.update(method.enrol(embeddings(own), context), strangers, context)
            found.append(np.mean(context.log["admitted"]) <= 0.02)
    assert np.mean(rates[0.9]) >= 0.85 and np.mean(rates[0]) < 0.3


def test_the_system_to_ship_is_fitted_on_everyone_outside_the_background(tmp_path):
    vectors = voices(speakers=24, noise=1)
    result = login_run(tmp_path, vectors, protocol={"threshold": {"far": 0.05, "confidence": 0}, "folds": 2})
    background = list(map(int, result.record["folds"][0]["background"]))
    own = np.delete(vectors, background, axis=0)
    scores = cosine(own[:, 0].mean(axis=1), own[:, -1].reshape(-1, 16))
    is_target = np.repeat(np.eye(len(own), dtype=bool), 7, axis=1)
    shipped = adaptbench.load_system(result)
    assert shipped.threshold == pytest.approx(np.sort(scores[~is_target])[-84], abs=1e-5)  # 5% of 1,680
    for fold, rows in result.scores().groupby("fold"):
        assert {adaptbench.load_system(result, fold=fold).threshold} == set(rows["threshold"])

    table = table_of(result, "The threshold to ship")
    assert table["Threshold"] == [shipped.threshold]
    assert table["FRR % at step 0"] == pytest.approx([(scores[is_target] < shipped.threshold).mean()])


def test_the_system_to_ship_is_that_of_a_run_with_all_those_speakers_as_dev(tmp_path):
    vectors = voices(speakers=22, noise=1)
    tables = {"adaptations": {"gated": GATED}, "scorings": {"s": ["cosine", "z-norm", "calibrate"]}}
    names = list(map(str, range(20)))
    protocol = {"threshold": {"far": 0.05}, "background": names[:6]}
    shipped = adaptbench.load_system(login_run(tmp_path, vectors[:20], protocol=protocol, **tables))
    wider = login_run(tmp_path, vectors, protocol={**protocol, "dev": names[6:]}, **tables)
    scores = []
    for system in (shipped, adaptbench.load_system(wider, fold=0)):
        person = system.update(system.enrol(list(vectors[21, 0])), list(vectors[21, 1]))
        scores.append([system.threshold, *system.score(person, list(vectors[21, 2]))])
    np.testing.assert_allclose(*scores, rtol=1e-4)


def test_the_cost_runs_from_the_measured_rejects_to_those_of_the_plain_estimate(tmp_path):
    tables = {"adaptations": {"none": "none"}, "metrics": ["frr"]}
    vectors = voices(speakers=32, noise=1)
    promised = login_run(tmp_path, vectors, **tables)
    _, *costs = (values[0] for values in table_of(promised, "What the promise costs").values())
    assert costs[0] == pytest.approx(promised.results["frr"].iloc[-1])
    plain = login_run(tmp_path, vectors, protocol={"threshold": {"far": 0.05, "confidence": 0}}, **tables)
    assert costs[0] > costs[1] > costs[2] > costs[3] == pytest.approx(plain.results["frr"].iloc[-1])


def test_with_many_targets_the_shipped_threshold_pools_the_trials_that_were_scored(tmp_path):
    protocol = {"threshold": {"far": 0.05, "confidence": 0}, "background": 4, "dev": 6}
    result = login_run(tmp_path, voices(speakers=60, sessions=2, takes=2), protocol=protocol)
    impostors = np.sort(result.scores().query("not target")["score"])
    assert len(impostors) == 2 * (50 * 49 + 6 * 5)
    assert adaptbench.load_system(result).threshold == pytest.approx(impostors[-248], abs=1e-6)
