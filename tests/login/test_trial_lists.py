"""`protocol.trials`: exactly the listed trials, or a refusal."""

import pytest

from adaptbench import InputError, seeded
from planted_logins import cosine, login_run, voices

VOICES = voices(speakers=20, sessions=4, takes=3)
SOUND = ["enrol test label", "0 0-3-0 target", "0 1-3-0 nontarget", "1 1-3-1 target"]


def listed_run(folder, lines, tables=None, **protocol):
    (folder / "trials.txt").write_text("\n".join(lines), encoding="utf-8")
    return login_run(
        folder, VOICES, protocol={"trials": str(folder / "trials.txt"), **protocol}, **tables or {}
    )


@pytest.mark.parametrize("panel_size", [4, 100])
@pytest.mark.parametrize("layout", ["{0} {1} {3}", "{2} {0} {1}"])
def test_exactly_the_listed_trials_are_scored_at_every_step(tmp_path, layout, panel_size):
    drawn = seeded("list").integers([10, 12, 3], size=(80, 3)).tolist()
    trials = {(who, talker, take) for who, talker, take in drawn} | {(who, who, 0) for who in range(10)}
    lines = [
        layout.format(
            who, f"{talker}-3-{take}", int(who == talker), "target" if who == talker else "nontarget"
        )
        for who, talker, take in sorted(trials)
    ]
    result = listed_run(tmp_path, lines + lines[:3], panel_size=panel_size, dev=3, threshold={"far": 0.1})

    roles, scores = result.record["folds"][0], result.scores().query("not dev")
    assert roles["impostors"] == ["10", "11"] and len(roles["dev"]) == 3
    assert sorted(map(int, roles["dev"] + roles["background"])) == list(range(12, 20))
    assert len(scores) == 3 * len(trials)
    assert {(row.step, row.speaker, row.utterance): row.score for row in scores.itertuples()} == {
        (step, str(who), f"{talker}-3-{take}"): pytest.approx(
            cosine(VOICES[who, : step + 1].mean(axis=(0, 1)), VOICES[talker, 3])[take], abs=1e-5
        )
        for step in range(3)
        for who, talker, take in trials
    }


def test_speakers_with_no_role_are_not_targets_and_cohorts_still_work(tmp_path):
    result = listed_run(tmp_path, SOUND, {"scorings": {"s": ["cosine", "s-norm"]}}, background=5)
    assert result.record["folds"][0]["targets"] == ["0", "1"]
    assert result.record["tested"]["trials"] == [3, 3, 3]


def test_editing_the_list_is_never_served_from_the_cache(tmp_path):
    counts = [len(listed_run(tmp_path, lines).scores()) for lines in (SOUND, [*SOUND, "1 0-3-2 nontarget"])]
    assert counts == [9, 12]


@pytest.mark.parametrize(
    ("line", "protocol", "message"),
    [
        ("77 0-3-0 nontarget", {}, 'no speaker "77"'),
        ("1-0-0 0-3-0 nontarget", {}, "name them, not a recording"),
        ("0 nowhere nontarget", {}, 'no usable utterance "nowhere"'),
        ("0 1-3-2 target", {}, 'that utterance is by "1"'),
        ("0 0-1-0 target", {}, '1 trial that cannot be run: "0 0-1-0"'),
        ("2 2-0-0 target", {"panel_size": 4}, '1 trial that cannot be run: "2 2-0-0"'),
        ("0 0-3-0 maybe", {}, "line 5"),
        ("", {"sessions": 3}, "3 trials that cannot be run"),
        ("", {"sessions": 5}, "have under 5 sessions"),
        ("", {"background": ["1"]}, "cannot be dev or background"),
        ("", {"background": 19}, "18 are left"),
        ("", {"impostors": 2}, "leave protocol.impostors out"),
    ],
)
def test_a_list_that_cannot_be_run_whole_is_refused_by_name(tmp_path, line, protocol, message):
    with pytest.raises(InputError, match=message) as refusal:
        listed_run(tmp_path, [*SOUND, line], **protocol)
    assert "trials.txt" in str(refusal.value)


def test_poison_is_refused_since_the_list_need_not_try_the_attacker(tmp_path):
    with pytest.raises(InputError, match=r"cannot follow protocol\.trials"):
        listed_run(tmp_path, SOUND, {"conditions": {"p": "poison"}}, threshold={"score": 0.5})
