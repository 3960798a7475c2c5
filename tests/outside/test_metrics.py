"""`metrics` on several systems, on transcripts and on DataFrames, against llreval and jiwer."""

import gc
import io
import json
from pathlib import Path

import jiwer
import numpy as np
import pandas as pd
import pytest
from llreval.cllr import cllr, min_cllr
from llreval.pav_rocch import PAV, ROCCH

import adaptbench
from adaptbench import InputError
from small_runs import adaptbench_command, printed

SPEAKERS = 20


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def system(gap, luck):
    enrol, talker, take = np.indices((SPEAKERS, SPEAKERS, 10)).reshape(3, -1)
    score = np.random.default_rng(luck).normal(size=len(take)) + gap * ((enrol == talker) - 0.5)
    tests = [f"s{who}-{number}" for who, number in zip(talker, take, strict=True)]
    return pd.DataFrame({"enrol": [f"s{who}" for who in enrol], "test": tests, "score": score}).assign(
        label=enrol == talker, talker_name=[f"s{who}" for who in talker], take=take
    )


def written(name, line, table, header=""):
    rows = table.sample(frac=1, random_state=len(name)).to_dict("records")
    Path(name).write_text(header + "".join(line.format(**row) + "\n" for row in rows), encoding="utf-8")
    return name


def measured(*arguments):
    return json.loads(printed("metrics", *arguments, "--json"))


def test_scores_agree_with_llreval_and_a_planted_tie_is_found():
    systems = {"weak": system(1.5, 0), "good": system(3, 1), "twin": system(3, 2)}
    run = adaptbench.metrics(systems, prior=0.5)
    board = run.leaderboard().set_index("system")
    assert board["tied"].to_dict() == {"good": True, "twin": True, "weak": False}
    assert run.compare("weak", "good")["p"][0] < 0.001 and run.compare("twin", "good")["p"][0] > 0.05
    for name, table in systems.items():
        scores, labels = table["score"].to_numpy(), table["label"].to_numpy()
        pav = PAV(scores, labels.astype(int))
        assert board.loc[name, "cllr"] == pytest.approx(cllr(scores[labels], scores[~labels]))
        assert board.loc[name, "min_cllr"] == pytest.approx(min_cllr(pav))
        assert board.loc[name, "min_dcf"] == pytest.approx(2 * ROCCH(pav).Bayes_error_rate(0.0))
    folder = run.folder
    del run
    gc.collect()
    assert not folder.exists()


@pytest.mark.parametrize("form", ["table", "csv", "markdown", "latex", "html"])
def test_several_files_in_every_format(form):
    files = [
        written(name, "{enrol} {test} {score}", system(gap, 0)) for name, gap in (("base", 1), ("new", 3))
    ]
    trials = written("trials", "{enrol} {test} {label}", system(0, 0))
    result = adaptbench_command("metrics", *files, "--trials", trials, "--format", form)
    assert result.exit_code == 0 and "base" in result.stdout and "new" in result.stdout
    if form == "csv":
        table = pd.read_csv(io.StringIO(result.stdout))
        assert list(table["system"]) == ["new", "base"] and table["p_base"][0] < 0.001


@pytest.mark.parametrize(
    ("line", "header"),
    [
        ("{enrol} {talker_name} take{take} {score}", ""),
        ("{enrol} model-of-{enrol} {talker_name} {test} {score}", ""),
        (
            "{test},{talker_name},{test},m{enrol},{enrol},{score}",
            "probe_template_id,probe_subject_id,probe_key,bio_ref_template_id,bio_ref_subject_id,score\n",
        ),
        ("{enrol},{talker_name},{test},{score}", "bio_ref_reference_id,probe_reference_id,probe_key,score\n"),
    ],
)
def test_bobs_files_give_the_figures_of_a_plain_one(line, header):
    table = system(2, 0)
    plain = measured(written("plain", "{enrol} {test} {score} {label}", table))
    assert measured(written("bob", line, table, header)) == pytest.approx(plain) and plain["speakers"] == 20


@pytest.mark.parametrize(("mark", "header"), [("\t", "modelid\tsegmentid\tside\t{}\n"), (",", "")])
def test_nist_lists_may_use_both_sides_of_a_segment(mark, header):
    table = system(2, 0)
    plain = measured(written("plain", "{enrol} {test} {score} {label}", table))
    number = table["talker_name"].str[1:].astype(int)
    table = table.assign(call=number // 2, side=np.where(number % 2, "a", "B"))
    start = mark.join(["{enrol}", "call{call}x{take}.sph", "{side}", ""])
    key = written("key", start + "{label}", table, header.format("targettype"))
    figures = measured(written("scores", start + "{score}", table, header.format("LLR")), "--trials", key)
    assert figures["eer"] == plain["eer"] and figures["trials"] == len(table)
    sideless = written("sideless", "{enrol} call{call}x{take}.sph {score}", table[table["side"] == "a"])
    assert "must give the side" in adaptbench_command("metrics", sideless, "--trials", key).stderr


def test_utt2spk_names_the_speakers_that_the_ids_hide():
    table = system(2, 0)
    plain = adaptbench.metrics(table).leaderboard()
    hidden = table.assign(enrol="model" + table["enrol"], test=table["test"].str[::-1])
    utt2spk = dict(zip(hidden["test"], table["talker_name"], strict=True))
    assert adaptbench.metrics(hidden).leaderboard()["eer_low"].isna().all()
    assert adaptbench.metrics(hidden, utt2spk=utt2spk).leaderboard()["eer_low"][0] == plain["eer_low"][0]
    with pytest.raises(InputError, match="does not fit its speakers"):
        adaptbench.metrics(hidden, utt2spk={**utt2spk, "0-1s": "s2"})


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (lambda table: table[1:], "b has no score for 1 of the 4,000 trials"),
        (lambda table: pd.concat([table, table[:1].assign(test="new")]), "b has 1 trial that a lacks"),
        (
            lambda table: table.assign(label=table["label"][::-1].to_numpy() ^ (table.index == 3)),
            "row 3.*another label",
        ),
        (lambda table: table.drop(columns="score"), "b needs the columns enrol, test, score"),
    ],
)
def test_systems_must_share_their_trials(other, words):
    with pytest.raises(InputError, match=words):
        adaptbench.metrics({"a": system(2, 0), "b": other(system(2, 1))})


def transcripts(seed):
    rng = np.random.default_rng(seed)
    texts = [" ".join(rng.choice(list("abcd"), rng.integers(seed == 0, 7))) for _ in range(200)]
    return pd.DataFrame({"utterance": [f"{n % 10:03}-{n}" for n in range(200)], "text": texts})


@pytest.mark.parametrize(
    ("name", "line", "header"),
    [
        ("text", "{utterance} {text}", ""),
        ("hyp.trn", "{text} ({utterance})", ""),
        ("hyp.csv", '"{text}.";{utterance}\r', "\ufeffHypothesis;ID\r\n"),
        ("HYP.TSV", '{utterance}\t"{text}', "Run 3\n\nutterance\ttext\n  \n"),
    ],
)
def test_transcripts_agree_with_jiwer(name, line, header):
    said, heard = transcripts(0), transcripts(1)
    references = written("references", "{utterance} {text}", said.assign(text=said["text"].str.upper()))
    figures = measured(written(name, line, heard, header), "--text", references)
    assert figures["wer"] == pytest.approx(jiwer.wer(list(said["text"]), list(heard["text"])))
    assert figures["speakers"] == 10 and figures["wer_low"] < figures["wer"] < figures["wer_high"]


def test_transcripts_from_python_with_exact_spelling_and_without_speakers():
    said = transcripts(0).assign(utterance=[f"u{n}_x" for n in range(200)])
    loud = said.assign(text=said["text"].str.upper())
    board = adaptbench.metrics(loud, text=said).leaderboard()
    assert board["wer"][0] == 0 and "No intervals" in board["caveats"][0]
    assert adaptbench.metrics(loud, text=said, protocol={"spelling": "exact"}).leaderboard()["wer"][0] == 1


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda table: table[1:], "no hypothesis for 1 of the 200 utterances: 000-0"),
        (lambda table: pd.concat([table, table[:1].assign(text="z")]), '"000-0" comes again'),
        (lambda table: table.assign(text="{ a / b }"), "alternatives"),
        (lambda table: table[:0], "no transcripts"),
        (lambda table: table.assign(transcription="z"), "text, transcription. Call the right one hypothesis"),
    ],
)
def test_wrong_hypotheses_are_refused_by_name(spoil, words):
    with pytest.raises(InputError, match=f"mine.*{words}"):
        adaptbench.metrics({"mine": spoil(transcripts(1))}, text=transcripts(0))


def test_the_output_never_replaces_an_input():
    name = written("scores", "{enrol} {test} {score} {label}", system(2, 0))
    result = adaptbench_command("metrics", name, "--out", f"./{name}")
    assert result.exit_code == 2 and "left alone" in result.stderr


def test_ids_that_look_alike_are_joined_however_their_accents_are_composed():
    said = transcripts(0).assign(utterance=lambda table: "Zo\u00eb" + table["utterance"])
    decomposed = said.assign(utterance=said["utterance"].str.normalize("NFD"))
    references = written("references", "{utterance} {text}", decomposed)
    for hypotheses in (said, decomposed):
        assert adaptbench.metrics(hypotheses, text=references).leaderboard()["wer"][0] == 0


def test_files_have_no_dev_speakers_to_fit_a_threshold_on():
    table = system(2, 0)
    with pytest.raises(InputError, match="With none, give its `score`"):
        adaptbench.metrics(table, protocol={"threshold": {"far": 0.1}})
    figures = measured(written("scores", "{enrol} {test} {score} {label}", table), "--set=threshold.score=0")
    assert figures["frr"] == pytest.approx((table["score"][table["label"]] < 0).mean())
    assert figures["far"] == pytest.approx((table["score"][~table["label"]] >= 0).mean())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("scores --set folds=3", "only threshold can be set, and not folds"),
        ("scores --set same_text=true", "not same_text"),
        ("words --text words --set unknown_words=2", "only spelling can be set, and not unknown_words"),
        ("scores --metric eer --prior 0.5", "no effect on eer"),
        ("words --text words --prior 0.5", "no effect on wer"),
        ("scores --json --against scores", "--json takes no"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(arguments, words):
    written("scores", "{enrol} {test} {score} {label}", system(2, 0))
    written("words", "{utterance} {text}", transcripts(0))
    result = adaptbench_command("metrics", *arguments.split())
    assert result.exit_code == 2 and words in result.stderr


def test_one_setting_of_a_metric_does_not_replace_another():
    with pytest.raises(InputError, match="min-dcf is asked for with two settings"):
        adaptbench.metrics(system(2, 0), measure=[{"use": "min-dcf", "prior": [0.01, 0.05]}])


def test_a_score_that_equals_the_given_threshold_is_accepted():
    labels = ["target", "nontarget"] * 2
    table = pd.DataFrame(
        {"enrol": list("aabb"), "test": list("wxyz"), "score": [0.1, 0.0] * 2, "label": labels}
    )
    results = adaptbench.metrics(table, protocol={"threshold": {"score": 0.1}}).results
    assert (results["far"][0], results["frr"][0]) == (0, 0)
