"""The last three numbers of a tagged vector are its speaker, session and take, which only spies read."""

from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import adaptbench
from adaptbench import Adaptation, Context, InputError, Speaker, seeded
from adaptbench.methods import Claim
from adaptbench_plugins.conditions.poison import Poison
from planted_logins import GATED, cosine, login_run, voices

UNGATED = {"use": "unsupervised", "adapt": "incremental"}
METRICS = ["attacker-far", "absorbed", "far"]


def tagged(vectors):
    return np.concatenate([vectors, np.stack(np.indices(vectors.shape[:3]), -1) / 1024], -1, dtype=np.float32)


def tags(session):
    return (session.frames[:, -3:] * 1024).astype(int)


def spying(log):
    class Spy(Adaptation):
        def enrol(self, session, context):
            (owner,) = set(tags(session)[:, 0])
            return Speaker(context.model.with_means(session.frames[:1]), (int(owner), 0))

        def update(self, speaker, session, context):
            owner, step = speaker.state
            log.append((owner, step + 1, session, context))
            return Speaker(speaker.model, (owner, step + 1))

    return Spy


def spied(folder, vectors, poison, supervised=False, **tables):
    log = []
    adaptation = spying(log) if supervised else {"use": "unsupervised", "adapt": spying(log)}
    conditions = {"p": {"use": "poison", **poison}}
    return log, login_run(
        folder, tagged(vectors), adaptations={"spy": adaptation}, conditions=conditions, **tables
    )


def test_an_unsupervised_method_never_sees_who_really_spoke(tmp_path):
    protocol = {"threshold": {"score": 0.5}, "dev": 15}
    log, _ = spied(tmp_path, voices(speakers=60), {"share": 0.3, "by": "strangers"}, protocol=protocol)
    foreign = np.array([tags(session)[:, 0] != owner for owner, _, session, _ in log])
    assert foreign.shape == (120, 10) and set(foreign.sum(axis=1)) == {3}
    # No place in the session gives an impostor away.
    assert np.abs(foreign.mean(axis=0) - 0.3).max() < 0.13

    # Apart from the vectors themselves, all that it is handed is the same for every utterance...
    for _, _, session, context in log:
        features = session.features
        assert session.labels is session.weights is features.sessions is context.learned is None
        assert features.speech.all() and not features.energy_db.any() and set(features.lengths) == {1}
        assert not context.counters and context.claim == Claim()
        whole = session.frames
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        assert whole.size == session.frames.size
    # ...and a new field would be a new way to leak.
    assert [{field.name for field in fields(each)} for each in (session, features, Context)] == [
        {"features", "labels", "weights", "extract"},
        {"frames", "offsets", "speech", "energy_db", "description", "sessions"},
        {"model", "learned", "rng", "counters", "log", "claim"},
    ]


def test_where_all_voices_are_alike_a_gate_cannot_tell_impostors_from_owners(tmp_path):
    vectors = seeded("alike").normal(size=(90, 5, 7, 16)).astype(np.float32)
    tables = {"adaptations": {"half": {**GATED, "keep": 0.5}}, "metrics": METRICS}
    conditions = {"p": {"use": "poison", "share": 0.3, "by": "strangers"}}
    results = login_run(tmp_path, vectors, conditions=conditions, **tables).results
    assert results["absorbed"].iloc[-1] == pytest.approx(0.5, abs=0.08)


def test_a_supervised_method_is_given_the_owners_speech_alone(tmp_path):
    log, result = spied(tmp_path, voices(), {"share": 0.5}, supervised=True, metrics=METRICS)
    assert log and all(
        tags(session).tolist() == [[who, step, n] for n in range(7)] for who, step, session, _ in log
    )
    assert not result.results["absorbed"].any()


@pytest.mark.parametrize("test", [1, "remaining"])
@pytest.mark.parametrize("by", ["strangers", "attacker", "nearest"])
def test_attackers_are_tested_on_speech_that_no_update_was_fed(tmp_path, by, test):
    protocol = {"threshold": {"score": 0.5}, "dev": 4, "test": test}
    log, result = spied(tmp_path, voices(), {"share": 0.6, "by": by}, protocol=protocol)
    roles, scores, heard = result.record["folds"][0], result.scores(), {}
    for owner, step, session, _ in log:
        assert set(tags(session)[:, 1]) == {step}
        assert sorted(take for who, _, take in tags(session) if who == owner) == list(range(7))
        heard.setdefault(str(owner), set()).update(str(who) for who in tags(session)[:, 0] if who != owner)
    for owner, intruders in heard.items():
        rows = scores.query("speaker == @owner and attacker")
        assert (rows["utterance"].str.split("-").str[1].astype(int) > rows["step"]).all()
        peers = set(roles["dev" if owner in roles["dev"] else "targets"]) - {owner}
        assert intruders <= set(rows["talker"]) <= peers
        assert rows["talker"].nunique() == (len(peers) if by == "strangers" else 1)


def test_the_nearest_voice_is_a_planted_twin_and_poison_lets_them_in(tmp_path):
    vectors = voices(speakers=20, dimensions=64, noise=0.3)
    vectors[1:12:2] = 0.5 * vectors[:12:2] + 0.87 * vectors[1:12:2]
    result = login_run(
        tmp_path,
        vectors,
        protocol={"threshold": {"score": 0.7}, "background": list(range(12, 20))},
        conditions={"clean": [], "poisoned": {"use": "poison", "share": 0.5}},
        adaptations={"ungated": UNGATED, "gated": {**GATED, "threshold": 0.75}},
        metrics=METRICS,
    )
    rows = result.scores().query("attacker")
    assert (rows["talker"].astype(int) == rows["speaker"].astype(int) ^ 1).all()
    last = result.results.query("step == 3").set_index(["condition", "adaptation"])
    assert last["absorbed"].to_dict() == {place: place == ("poisoned", "ungated") for place in last.index}
    assert last["attacker_far"].pop(("poisoned", "ungated")) > 0.9
    assert last["attacker_far"].drop(("poisoned", "ungated")).max() < 0.05


def test_absorbed_is_the_share_that_a_gate_let_in_so_far(tmp_path):
    vectors = voices(noise=1)
    protocol = {"threshold": {"score": 0.5}, "test": 2}
    log, _ = spied(tmp_path, vectors, {"share": 0.3}, protocol=protocol)
    tables = {"adaptations": {"g": {**GATED, "threshold": 0.2}}, "conditions": {"p": Poison(share=0.3)}}
    results = login_run(tmp_path, tagged(vectors), protocol=protocol, metrics=METRICS, **tables).results

    kept, counts = {owner: tagged(vectors)[owner, 0] for owner, *_ in log}, np.zeros(3)
    for owner, step, session, _ in log:
        passes = cosine(kept[owner].mean(axis=0), session.frames) >= 0.2
        kept[owner] = np.r_[kept[owner], session.frames[passes]]
        counts[step] += (passes & (tags(session)[:, 0] != owner)).sum()
    expected = counts.cumsum() / (3 * len(kept) * np.array([1, 1, 2]))
    assert 0.2 < expected[-1] < 0.8
    np.testing.assert_allclose(results["absorbed"], expected, atol=1e-6)


@given(st.lists(st.integers(0, 20), min_size=1, max_size=30), st.floats(0, 0.9), st.integers(0, 100))
def test_the_share_holds_to_within_one_utterance_at_every_step(own, share, seed):
    amounts = Poison(share=share).amounts(np.array(own), seeded(seed))
    assert (amounts >= 0).all() and not amounts[np.array(own) == 0].any()
    assert np.abs(amounts.cumsum() - np.cumsum(own) * share / (1 - share)).max() <= 1


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"protocol": {}}, "needs protocol.threshold"),
        ({"conditions": {"p": {"use": "one-of", "choices": [[], "poison"]}}}, "not inside another"),
        ({"conditions": {"p": ["poison", "poison"]}}, "may have one poison"),
        ({"conditions": {"p": {"use": "poison", "on": "enrol"}}}, "should be 'adapt'"),
        ({"frontends": {"f": {"use": "cmn", "scope": "session"}}}, "who spoke"),
    ],
)
def test_poison_that_would_do_nothing_or_leak_is_refused(tmp_path, tables, message):
    frames = voices(takes=8).reshape(16, 5, 2, 4, -1)
    with pytest.raises(InputError, match=message):
        login_run(
            tmp_path, frames, **{"conditions": {"p": "poison"}, "adaptations": {"u": UNGATED}, **tables}
        )


def test_with_same_text_intruders_say_the_pass_phrase_even_where_some_sessions_lack_it(tmp_path):
    def text(speaker, session, take):
        return "other" if session == 2 or (session, speaker % 2) == (1, 0) or take > 2 else "open"

    protocol = {"threshold": {"far": 0.05}, "same_text": True}
    log, _ = spied(tmp_path, voices(), {"share": 0.5}, protocol=protocol, text=text, metrics=METRICS)
    assert all(len({text(*each) for each in tags(session)}) == 1 for _, _, session, _ in log)
    assert any(len(set(tags(session)[:, 0])) > 1 for _, _, session, _ in log)


def test_personal_pass_phrases_have_a_threshold_but_no_attackers(tmp_path):
    def text(speaker, session, take):
        return f"phrase{(speaker + take * (session == 4)) % 16}"

    tables = {"protocol": {"threshold": {"far": 0.05}, "same_text": True}, "text": text}
    assert "attacker" not in login_run(tmp_path, voices(), **tables).scores()
    with pytest.raises(InputError, match="must share a text"):
        login_run(tmp_path, voices(), conditions={"p": "poison"}, **tables)


def test_a_mixture_is_gated_by_its_own_normalised_scores(tmp_path):
    frames = voices(takes=60, dimensions=8).reshape(16, 5, 3, 20, 8)
    gated = {"use": "unsupervised", "adapt": "map", "gate": ["llr", "t-norm"]}
    results = login_run(
        tmp_path,
        frames,
        models={"gmm": {"use": "gmm", "components": 2}},
        adaptations={"gated": gated, "ungated": {"use": "unsupervised", "adapt": "isv"}},
        conditions={"p": {"use": "poison", "share": 0.4, "by": "strangers"}},
        scorings={"llr": "llr"},
        metrics=METRICS,
    ).results
    absorbed = results.query("step == 3").set_index("adaptation")["absorbed"]
    assert absorbed["gated"] < 0.4 and absorbed["ungated"] == 1


def test_on_real_speech_a_gate_holds_the_attacker_back_and_still_learns(data, tmp_path):
    changes = {
        "protocol.folds": 1,
        "protocol.sessions": 5,
        "protocol.threshold": {"score": 0.35},
        "protocol.dev": 8,
        "conditions.poison.share": 0.3,
        "metrics": [*METRICS, "frr"],
    }
    corpus = {"corpus": data / "arabic-commands", "pattern": "{text}/{speaker}_NO_{session}.flac"}
    result = adaptbench.run("voice-login", **corpus, set=changes, out=tmp_path / "run", jobs=0, quiet=True)
    last = result.results.query("step == 3").set_index("adaptation")
    assert last.loc["gated", "absorbed"] < last.loc["ungated", "absorbed"] == 1
    assert last.loc["gated", "frr"] < last.loc["none", "frr"]
    assert last.loc["gated", "attacker_far"] < last.loc["ungated", "attacker_far"]
