"""Households, held to plain recounts."""

import numpy as np
import pytest

import adaptbench
from adaptbench import InputError, Outcomes, seeded
from adaptbench.stats import Estimate, speaker_weights
from adaptbench_plugins.tasks.identification.metrics import IdError
from planted_logins import GATED, cosine, login_run, voices, write_table

UNGATED = {"use": "unsupervised", "adapt": "incremental"}
OPEN = {"household": 3, "guests": 4, "threshold": {"far": 0.2}, "background": 4, "dev": 9}


def household_run(folder, vectors, protocol, **tables):
    return login_run(folder, vectors, task="identification", protocol=protocol, **tables)


def best_of(scores, *keys):
    return scores.loc[scores.groupby([*keys, "step", "utterance"], observed=True)["score"].idxmax()]


@pytest.mark.parametrize("scoring", ["cosine", ["cosine", "s-norm"]], ids=str)
def test_closed_set_identification_equals_a_recount_from_verifications_scores(tmp_path, scoring):
    vectors, tables = voices(speakers=20, noise=2), {"scorings": {"s": scoring}}
    verified = login_run(tmp_path, vectors, protocol={"folds": 2}, **tables).scores()
    expected = 1 - best_of(verified, "fold").groupby(["fold", "step"])["target"].mean()
    found = household_run(tmp_path, vectors, {"folds": 2}, **tables).results["id_error"]
    assert found.min() > 0
    np.testing.assert_allclose(found, expected)

    small = household_run(tmp_path, vectors, {"folds": 2, "household": 4}, **tables)
    homes = small.scores()[["fold", "step", "speaker", "utterance", "household"]]
    assert set(homes.groupby(["fold", "household"])["speaker"].nunique()) == {4}
    expected = 1 - best_of(homes.merge(verified), "fold").groupby(["fold", "step"])["target"].mean()
    np.testing.assert_allclose(small.results["id_error"], expected)
    assert "are not tested: 1 target" in " ".join(small.record["notes"])


def test_open_set_rates_equal_a_recount_and_guests_are_held_to_the_rate(tmp_path):
    result = household_run(tmp_path, voices(speakers=26, noise=1), OPEN, metrics=["dir", "guest-far"])
    best = best_of(result.scores().query("not dev"), "household")
    best["passed"] = best["score"] >= best["threshold"]
    guests, members = best[best["guest"]], best[~best["guest"]]
    assert set(guests.groupby("household")["talker"].nunique()) == {4}
    np.testing.assert_allclose(result.results["guest_far"], guests.groupby("step")["passed"].mean())
    named = (members["passed"] & members["target"]).groupby(members["step"]).mean()
    np.testing.assert_allclose(result.results["dir"], named)
    assert 0 < result.results["guest_far"].max() <= 0.2


def test_unlabelled_updates_go_to_the_nearest_member_as_in_a_plain_loop(tmp_path):
    vectors = voices(speakers=6, noise=2)
    result = household_run(tmp_path, vectors, {"background": ["4", "5"]}, adaptations={"u": UNGATED})
    learned, wrong = [list(own) for own in vectors[:4, 0]], [0]
    for session in (1, 2, 3):
        spoken = vectors[:4, session].reshape(-1, 16)
        nearest = cosine(np.array([np.mean(own, axis=0) for own in learned]), spoken).argmax(axis=0)
        wrong.append((nearest != np.repeat(range(4), 7)).sum())
        for member, vector in zip(nearest, spoken, strict=True):
            learned[member].append(vector)
    assert result.results["wrong_updates"].tolist() == wrong and sum(wrong)
    rows = result.scores().query("step == 3 and utterance == '2-4-0'")
    expected = cosine(np.array([np.mean(own, axis=0) for own in learned]), vectors[2, 4, :1])[:, 0]
    np.testing.assert_allclose(rows["score"], expected[rows["speaker"].astype(int)], atol=1e-5)

    system = adaptbench.load_system(result)
    members = [system.enrol(list(vectors[number, 0]), str(number)) for number in range(4)]
    for session in (1, 2, 3):
        members = system.update_household(members, list(vectors[:4, session].reshape(-1, 16)))
    chosen = result.scores().query("step == 3 and chosen").set_index("utterance")["speaker"]
    assert system.identify(members, list(vectors[2, 4])) == [chosen[f"2-4-{take}"] for take in range(7)]


def test_a_guest_speaks_in_each_update_and_a_gate_keeps_them_out(tmp_path):
    adaptations = {"ungated": UNGATED, "gated": GATED}
    vectors = voices(speakers=19, dimensions=64, noise=0.1)
    results = household_run(tmp_path, vectors, OPEN, adaptations=adaptations).results.query("step > 0")
    assert results.groupby("adaptation")["wrong_updates"].max().to_dict() == {"ungated": 2 * 7, "gated": 0}


def test_a_loaded_system_names_members_and_nobody_for_a_guest(tmp_path):
    vectors = voices(speakers=24, dimensions=64, noise=0.1)
    protocol = {**OPEN, "threshold": {"far": 0.01}}
    system = adaptbench.load_system(household_run(tmp_path, vectors[:20], protocol))
    members = [system.enrol(list(vectors[number, 0]), f"p{number}") for number in range(20, 24)]
    assert system.identify(members[:3], list(vectors[20:, 1, 0])) == ["p20", "p21", "p22", None]
    assert system.identify(members[:2], vectors[21, 1, 0]) == "p21"
    for wrong, message in (
        (members, "up to 3"),
        (members[:1] * 2, "name of their own"),
        ([], "needs members"),
    ):
        with pytest.raises(InputError, match=message):
            system.identify(wrong, vectors[21, 1, 0])
    with pytest.raises(InputError, match="call update"):
        system.update_household(members[:3], list(vectors[20, 1]))


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ({"guests": 2}, "guests need a household size"),
        ({"household": 3, "threshold": {"far": 0.1}}, "set guests"),
        ({"household": 12}, "12 targets, and there are 11"),
        ({**OPEN, "dev": 3}, "4 dev speakers, and there are 3"),
    ],
)
def test_a_protocol_that_cannot_work_is_refused(tmp_path, protocol, message):
    with pytest.raises(InputError, match=message):
        household_run(tmp_path, voices(), protocol)


def test_the_interval_allows_for_two_members_being_confused_both_ways():
    rng, covered = seeded("couples"), []
    speaker, talker = np.repeat([(a, b) for a in range(24) for b in (a, a ^ 1)], 30, axis=0).T
    for _ in range(200):
        wrong = rng.random((24, 30)) < np.repeat(rng.beta(2, 8, 12), 2)[:, None]
        chosen = wrong[talker, np.arange(len(talker)) % 30] != (speaker == talker)
        columns = {"chosen": chosen, "target": speaker == talker, "guest": np.zeros(len(chosen), bool)}
        figures = IdError().measure(Outcomes(columns, speaker, talker), speaker_weights(24))
        low, high = Estimate(figures, 24).interval("fraction")
        covered.append(low <= 0.2 <= high)
    assert np.mean(covered) >= 0.93


def test_the_suite_runs_on_a_table_of_embeddings(tmp_path):
    changes = {"corpus": {"path": str(write_table(tmp_path, voices(21, 3, 2)))}, "protocol.folds": 1}
    results = adaptbench.run("household", set=changes, out=tmp_path / "run", jobs=0, quiet=True).results
    assert set(results["status"]) == {"ok"} and len(set(results["adaptation"])) == 4
