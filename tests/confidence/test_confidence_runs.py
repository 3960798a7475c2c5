"""Confidence in whole runs."""

import pytest

from adaptbench import InputError, load_system
from adaptbench_plugins.corpora.synthetic import Synthetic
from small_runs import run

SUITE = {
    "task": "words",
    "metrics": ["confidence-eer", "nce", "rejection-eer", "misses", "wer"],
    "corpus": {"use": "synthetic", "speakers": 12, "sessions": 2, "takes": 6},
    "protocol": {"test": "all", "background": 7, "unknown_words": ["five"]},
    "frontends": {"cmn": [{"use": "mfcc", "ceps": 10}, "cmn", "deltas"]},
    "models": {"hmm": {"use": "hmm", "components": 1}},
    "adaptations": {"none": "none"},
    "scorings": {"combined": ["viterbi", {"use": "combined", "unknown": 0.2, "conditions": ["noise"]}]},
}


def with_unknown(words):
    return SUITE | {"protocol": SUITE["protocol"] | {"unknown_words": words}}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return run(SUITE, tmp_path_factory.mktemp("confidence") / "run")


def test_unknown_words_are_tested_but_never_trained(result):
    scores = result.scores()
    assert (scores["untrained"] == (scores["reference"] == "five")).all()
    assert scores["untrained"].sum() == 10
    assert set(scores["hypothesis"]) == {"zero", "one", "two", "three", "four"}
    assert result.results["rejection_eer"].item() < 0.15 and result.results["nce"].item() > 0.3


def test_false_alarms_are_counted_over_the_recordings_time(result):
    corpus = Synthetic(speakers=1)
    recordings = [corpus.read(each) for each in corpus.utterances(print)[:6]]
    usual = sum(each.data.size / each.rate for each in recordings) / 6
    assert result.scores()["seconds"].mean() == pytest.approx(usual, rel=0.15)


def test_the_report_draws_misses_against_false_alarms(result):
    assert "False alarms a keyword and hour" in (result.folder / "report.html").read_text(encoding="utf-8")


def test_a_count_takes_the_last_of_equally_rare_words(tmp_path):
    scores = run(with_unknown(2) | {"scorings": {"viterbi": "viterbi"}}, tmp_path / "run").scores()
    assert set(scores["reference"][scores["untrained"] > 0]) == {"two", "zero"}


@pytest.mark.parametrize(("words", "message"), [(["fife"], 'nobody says "fife".*five'), (6, "leaves none")])
def test_impossible_unknown_words_are_refused(tmp_path, words, message):
    with pytest.raises(InputError, match=message):
        run(with_unknown(words), tmp_path / "run")


def test_commands_are_rejected_among_real_digits(data, tmp_path):
    corpus = {"path": str(data / "arabic-commands"), "pattern": "{text}/{speaker}_NO_{session}.flac"}
    corpus["keep"] = {"session": ["01", "02", "03", "04"]}
    protocol = {"test": "all", "unknown_words": ["yes", "no", "stop"]}
    scorings = {"combined": ["viterbi", "combined"]}
    results = run(
        SUITE | {"corpus": corpus, "protocol": protocol, "models": {"hmm": "hmm"}, "scorings": scorings},
        tmp_path / "run",
    ).results
    assert results["confidence_eer"].item() < 0.25 and results["nce"].item() > 0.2


def test_a_loaded_system_gives_the_confidences_of_its_run(result):
    corpus, row = Synthetic(speakers=12, sessions=2, takes=6), result.scores().iloc[0]
    recording = corpus.read(next(each for each in corpus.utterances(print) if each.id == row["utterance"]))
    heard = load_system(result.folder).recognise((recording.data, recording.rate))
    assert heard.text == row["hypothesis"]
    assert heard.confidences[0] == pytest.approx(row["confidences"][0], abs=1e-4)
