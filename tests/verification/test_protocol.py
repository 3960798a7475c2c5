import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptbench import InputError
from adaptbench.engine import Timeline
from adaptbench.engine.roles import assign_roles
from adaptbench_plugins.tasks.verification.task import Verification
from small_runs import run, small_suite, write_corpus


@given(
    st.integers(2, 12),
    st.integers(0, 1),
    st.one_of(st.integers(1, 11), st.sampled_from(["remaining", "all", None])),
)
def test_every_step_tests_only_on_sessions_later_than_those_it_adapted_on(sessions, enrolment, test):
    if isinstance(test, int) and test + enrolment > sessions:
        with pytest.raises(InputError, match="sessions a speaker"):
            Timeline.of(Verification(sessions=sessions, test=test), [sessions], enrolment)
        return
    timeline = Timeline.of(Verification(sessions=sessions, test=test), [sessions], enrolment)
    for step, first_test in enumerate(timeline.first_tests):
        assert max([enrolment - 1, *timeline.adapted[:step]]) < first_test < sessions


def test_the_default_is_the_median_count_unless_that_leaves_nothing_to_adapt_on():
    assert Timeline.of(Verification(), [3, 6, 6, 9, 20], 1).first_tests == (4, 4, 4, 4)
    assert Timeline.of(Verification(), [2] * 20 + [3] * 10, 1).sessions == 3
    assert Timeline.of(Verification(), [2] * 20 + [3] * 2, 1).sessions == 2


@given(st.integers(8, 40), st.integers(0, 6), st.integers(1, 3), st.integers(0, 2), st.integers(1, 4))
def test_each_speaker_has_one_role_in_each_fold(complete, short, background, dev, folds):
    names = [f"c{n}" for n in range(complete)], [f"s{n}" for n in range(short)]
    for roles in assign_roles(*names, {"background": background, "dev": dev, "impostors": ("c1",)}, folds):
        assert sorted(name for each in roles.values() for name in each) == sorted(names[0] + names[1])
        assert (len(roles["background"]), len(roles["dev"]), roles["impostors"]) == (background, dev, ("c1",))
        assert not {*roles["targets"], *roles["dev"]} & set(names[1])


@given(st.integers(20, 90), st.integers(0, 30), st.integers(1, 9), st.integers(0, 4), st.integers(0, 4))
def test_every_role_has_its_share_of_each_stretch_of_the_corpus(complete, short, background, dev, impostors):
    """As when the women come first."""
    names = [str(n) for n in range(complete)], [str(-1 - n) for n in range(short)]
    wanted = {"background": background * complete // 20, "dev": dev * complete // 20, "impostors": impostors}
    for roles in assign_roles(*names, wanted, 3):
        for own in ([int(name) for name in names] for names in roles.values()):
            for numbers, count in (
                ([n for n in own if n >= 0], complete),
                ([-1 - n for n in own if n < 0], short),
            ):
                for cut in range(count):
                    assert abs(sum(n < cut for n in numbers) - len(numbers) * cut / count) <= 2.5


def test_three_folds_rotate_through_every_third_speaker():
    names = [str(n) for n in range(30)]
    folds = assign_roles(names, [], {"background": 10}, 3)
    assert [roles["background"] for roles in folds] == [tuple(names[start::3]) for start in range(3)]


def test_trials_are_all_against_all_with_impostors_and_dev_speakers_apart(tmp_path):
    corpus = {"use": "synthetic", "speakers": 12, "sessions": 4, "takes": 2}
    protocol = {"background": 3, "impostors": 2, "dev": 3, "test": "remaining", "folds": 2}
    result = run(small_suite(corpus=corpus, protocol=protocol, seeds=[1, 2]), tmp_path / "run")
    for (_, fold, step), trials in result.scores().groupby(["seed", "fold", "step"]):
        roles, tested, dev = result.record["folds"][fold], trials[~trials["dev"]], trials[trials["dev"]]
        assert len(tested) == 4 * (4 + 2) * 2 * (3 - step)
        assert set(tested["speaker"]) == set(roles["targets"])
        assert set(tested["talker"]) == {*roles["targets"], *roles["impostors"]}
        assert set(dev["speaker"]) == set(dev["talker"]) == set(roles["dev"])
        assert (trials["target"] == (trials["speaker"].astype(str) == trials["talker"].astype(str))).all()


def test_text_dependent_trials_use_a_model_of_the_same_words(tmp_path):
    corpus = {"use": "synthetic", "speakers": 6, "sessions": 2, "takes": 10}
    free, fixed = (
        run(small_suite(corpus=corpus, protocol={"same_text": same}), tmp_path / str(same))
        for same in (False, True)
    )
    assert len(fixed.scores()) == len(free.scores())
    targets = [each.scores().query("target")["score"].mean() for each in (free, fixed)]
    assert targets[0] != pytest.approx(targets[1], rel=0.01)


def test_large_corpora_meet_in_panels_so_trials_grow_with_the_speakers(tmp_path):
    corpus = {"use": "synthetic", "speakers": 14, "sessions": 2, "takes": 1}
    whole, split = (
        run(
            small_suite(corpus=corpus, protocol={"background": 2, "panel_size": size}), tmp_path / str(size)
        ).scores()
        for size in (100, 4)
    )
    assert (len(whole), len(split), split["target"].sum()) == (144, 48, 12)
    both = split.merge(whole, on=["speaker", "utterance"])
    assert both["score_x"].to_numpy() == pytest.approx(both["score_y"].to_numpy(), abs=1e-4)


def test_a_speaker_in_both_corpora_is_refused_with_the_line_that_mends_it(tmp_path):
    corpus, background = write_corpus(tmp_path / "corpus"), tmp_path / "background"
    for name in ("p1", "p2", "p3"):
        shutil.move(corpus / name, background / name)
    shutil.copytree(corpus / "p4", background / "p4")
    suite = small_suite(corpus={"path": str(corpus)}, background={"path": str(background)})
    with pytest.raises(InputError, match=r'drop = \{ speaker = \["p4"\] \}'):
        run(suite, tmp_path / "run")
    assert not run(suite, tmp_path / "run", set=['background.drop = { speaker = ["p4"] }']).failed


@pytest.mark.parametrize("copy", ["p2/3/copy[1].wav", "p3/1/copy.wav"])
def test_one_recording_in_two_roles_is_refused_with_the_line_that_mends_it(tmp_path, copy):
    corpus = write_corpus(tmp_path / "corpus")
    shutil.copy(corpus / "p2/1/1.wav", corpus / copy)
    suite = small_suite(corpus={"path": str(corpus)})
    with pytest.raises(InputError, match="two roles") as refusal:
        run(suite, tmp_path / "run")
    line = next(line for line in str(refusal.value).splitlines() if line.strip().startswith("drop ="))
    assert not run(suite, tmp_path / "run", set=[f"corpus.{line.strip()}"]).failed


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"protocol": {"background": 7}}, "at least 2 targets"),
        ({"protocol": {"sessions": 9}}, "0 of them with 9 sessions"),
        ({"frontends": {"a": ["mfcc", {"use": "deltas", "on": "test"}]}}, "other columns"),
        ({"protocol": {"dev": 1}}, "dev speakers"),
        ({"protocol": {"background": ["nobody"]}}, 'no speaker "nobody"'),
        ({"protocol": {"sesions": 3}}, '"sessions"'),
        ({"frontends": {"a": ["deltas", "mfcc"], "b": "mfcc"}}, 'exclude: { frontend = "a" }'),
        ({"protocol": {"background": 1}, "scorings": {"t": ["llr", "t-norm"]}}, "cohort of at least 2"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(tmp_path, cache, tables, words):
    with pytest.raises(InputError, match=words):
        run(small_suite(**tables), tmp_path / "run")
    assert not list(cache.rglob("*.stage")) and not (tmp_path / "run").exists()
