"""`adaptbench metrics`, on the files that other tools write."""

import gzip
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptbench import InputError
from adaptbench.data import read_scores
from planted_scores import planted_trials
from small_runs import adaptbench_command, printed

# Targets {1, 2, 2, 4} and non-targets {0, 2, 2, 3}, whose metrics are worked out by hand.
TRIALS = [
    {"enrol": enrol, "test": test, "score": score, "flag": int(enrol == test[:-1])}
    | {"label": "target" if enrol == test[:-1] else "nontarget"}
    for (enrol, test), score in zip(
        [(enrol, f"{talker}{take}") for enrol in ("007", "7") for talker in ("007", "7") for take in "ab"],
        [1, 2, 0, 2, 2, 3, 2, 4],
        strict=True,
    )
]
EXPECTED = {"eer": 0.5, "min_dcf": 0.75, "cllr": 1.547445, "min_cllr": 0.75, "trials": 8, "target_trials": 4}
KALDI_TRIALS, KALDI_SCORES, ONE_FILE = (
    "{enrol} {test} {label}",
    "{enrol} {test} {score}",
    "{enrol} {test} {score} {label}",
)


def written(path, line, trials=TRIALS, header="", ending="\n"):
    text = header + "".join(line.format(**trial) + ending for trial in trials)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


def measured(*arguments):
    return json.loads(printed("metrics", *arguments, "--json"))


@pytest.mark.parametrize("trial_line", [KALDI_TRIALS, "{flag} {enrol} {test}"])
@pytest.mark.parametrize("score_line", [KALDI_SCORES, "{score} {enrol} {test}"])
def test_scores_join_their_trials_on_the_ids(tmp_path, trial_line, score_line):
    scores = written(tmp_path / "scores", score_line, TRIALS[3:] + TRIALS[:3])
    figures = measured(scores, "--trials", written(tmp_path / "trials", trial_line))
    assert {name: figures[name] for name in EXPECTED} == pytest.approx(EXPECTED)


@pytest.mark.parametrize(
    ("name", "line", "options"),
    [
        ("plain", ONE_FILE, {}),
        ("packed.gz", ONE_FILE, {}),
        ("flags", "{enrol}\t{test}\t{score}\t{flag}", {"ending": "\r\n"}),
        ("appended", "{flag} {enrol} {test} {score}e0", {"header": "# scores\n\n"}),
        (
            "excel.csv",
            '{score},0;"{label}";{enrol};{test};',
            {"header": "\ufeffRun 3\nScore ;Label;Model;Probe;\n;;;;\n"},
        ),
    ],
)
def test_one_file_with_labels(tmp_path, name, line, options):
    figures = measured(written(tmp_path / name, line, **options))
    assert {name: figures[name] for name in EXPECTED} == pytest.approx(EXPECTED)


@given(st.permutations(TRIALS), st.permutations(TRIALS))
def test_the_order_of_lines_does_not_matter(tmp_path_factory, one, other):
    folder = tmp_path_factory.mktemp("lines")
    _, scores, _ = read_scores(
        written(folder / "s", KALDI_SCORES, one), written(folder / "t", KALDI_TRIALS, other)
    )
    assert list(scores) == [trial["score"] for trial in other]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a a1 1 target\na b1 0 maybe", 'line 2: "maybe" is not a label'),
        ("a a1 1 target\na b1 nan nontarget", 'line 2: "nan" is not a finite number'),
        ("a a1 1 target\n\na b1 nontarget", "line 3: expected 4 fields"),
        ("a a1 1 target\nb b1 2 target", "only target trials"),
        ("a a1 1 target\na a1 2 target\na b1 0 nontarget", "line 1: a a1 comes again with another score"),
        ("a a1 1 1\na b1 0 0", "two columns could be the label"),
        ('a,a1,1,target\na,"b1,0,nontarget\nb,b1,1,target', "line 2: a quote is not closed"),
        ("a a1 1\na b1 0", "need a trial list"),
        ("enrol,test,score,label\n", "has no trials"),
        ("", "has no trials"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, words):
    (tmp_path / "scores").write_text(text)
    with pytest.raises(InputError, match=f"scores.*{words}"):
        read_scores(tmp_path / "scores")


def test_a_trial_without_a_score_is_refused_and_a_spare_score_is_counted(tmp_path):
    scores, trials = tmp_path / "scores", tmp_path / "trials"
    result = adaptbench_command(
        "metrics", written(scores, KALDI_SCORES, TRIALS[1:]), "--trials", written(trials, KALDI_TRIALS)
    )
    assert (
        result.exit_code == 2
        and "no score for 1 of the 8 trials" in result.stderr
        and "007 007a" in result.stderr
    )
    result = adaptbench_command(
        "metrics", written(scores, KALDI_SCORES), "--trials", written(trials, KALDI_TRIALS, TRIALS[1:])
    )
    assert result.exit_code == 0 and "left out: 1" in " ".join(result.stdout.split())


def test_distances_are_noticed(tmp_path):
    result = adaptbench_command("metrics", written(tmp_path / "scores", "{enrol} {test} -{score} {label}"))
    assert "negate them" in " ".join(result.stdout.split())


def test_there_are_intervals_only_if_the_ids_name_the_speakers(tmp_path):
    [outcomes] = planted_trials(np.random.default_rng(0), [0.1])
    rows = zip(outcomes.speaker, outcomes.talker, outcomes["score"], outcomes["target"], strict=True)
    trials = [
        {"a": a, "b": b, "score": score, "flag": int(flag), "n": n}
        for n, (a, b, score, flag) in enumerate(rows)
    ]
    named = measured(written(tmp_path / "named", "id{a}/x.wav id{b}/{n}.wav {score} {flag}", trials))
    assert named["speakers"] == 20 and named["eer_low"] < 0.1 < named["eer_high"]
    nameless = written(tmp_path / "nameless", "m{a} t{n} {score} {flag}", trials)
    assert (measured(nameless)["eer"], measured(nameless)["eer_low"]) == (named["eer"], None)
    assert "No intervals" in adaptbench_command("metrics", nameless).stdout
    assert measured(nameless, "--prior", 0.5)["min_dcf"] <= 2 * named["eer"] < named["min_dcf"]
