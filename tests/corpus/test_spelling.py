"""Spelling must not decide a word error rate."""

from pathlib import Path

import jiwer
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

import adaptbench
from adaptbench import (
    Adaptation,
    CorpusSource,
    Extractor,
    Hypotheses,
    Recogniser,
    Recording,
    Utterance,
    seeded,
)
from adaptbench.data import edits, normalise_text, pronunciations
from adaptbench_plugins.models.hmm import Hmm
from corpus_files import write
from small_runs import run, without_html


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("go Go go. GO! ｇｏ “Go,”", "go go go go go go"),
        ('"Yes," he said -- "no."', "yes he said no"),
        ("Don’t 'quote' twenty-one zoom_in", "don't quote twenty one zoom_in"),
        ("3.5, 1,000 at 12:30. -5 50% C++", "3.5 1,000 at 12:30 -5 50% c++"),
        ("[Cough], <UNK> ++BREATH++", "[cough] <unk> ++breath++"),
        ("[Background noise] go[ Music ], <no speech>", "[background_noise] go [music] <no_speech>"),
        ("[a]go[b] 好［笑］ a < b or c > .5", "[a] go [b] 好 [笑] a < b or c > .5"),
        ("Zoe\u0308 ¿Qué? İyi Maße", "zoë qué iyi maße"),
        ("नमस्ते। نعم، 안녕 하세요.", "नमस्ते نعم 안녕 하세요"),
        ("打开WiFi，好 的。ｶﾞｽ", "打 开 wifi 好 的 ガ ス"),
        ("... ?", ""),
    ],
)
def test_what_normalising_does(written, expected):
    assert normalise_text(written) == expected


@seed(1)
@given(st.text("aAßΣ1５'’_-.,:[]<>+% 好ไ้\u0308\u200b", max_size=12))
def test_normalising_twice_changes_nothing(text):
    assert normalise_text(normalise_text(text)) == normalise_text(text)


def best(said, recognised):
    """The fewest errors and then the most hits, over every alignment."""
    if not said or not recognised:
        return len(said) + len(recognised), 0
    same = said[0] == recognised[0]
    errors, misses = best(said[1:], recognised[1:])
    skips = (best(said[1:], recognised), best(said, recognised[1:]))
    return min((errors + (not same), misses - same), *((e + 1, m) for e, m in skips))


@seed(1)
@given(st.text("abcd", max_size=6), st.text("abcd", max_size=6))
def test_of_the_shortest_alignments_the_one_with_most_hits_is_taken(said, recognised):
    marks = edits(list(said), tuple(recognised))
    assert (len(marks) - marks.count("C"), -marks.count("C")) == best(said, recognised)


def test_a_lexicon_serves_words_in_any_spelling():
    lexicon = {"US": [("Y", "S")], "us": [("A", "S")], "'M": [("A", "M")], "M": [("E", "M")], "Mr.": [("R",)]}
    assert pronunciations(["us", "m", "mr", "other"], lexicon) == {
        "us": [("Y", "S"), ("A", "S")],
        "m": [("E", "M")],
        "mr": [("R",)],
    }
    assert pronunciations(["US", "us"], lexicon) == {"US": [("Y", "S")], "us": [("A", "S")]}


class Written(CorpusSource):
    """Four speakers say each text in each of two sessions. A frame holds its text's number, in noise."""

    texts: tuple[str, ...]
    sounds: int = 1000
    """Texts this far apart sound alike."""

    def utterances(self, note):
        return [
            Utterance(f"{speaker}-{session}-{number}", str(speaker), str(session), self.texts[number])
            for speaker, session, number in np.ndindex(4, 2, len(self.texts))
        ]

    def promise(self, utterance):
        return 8000, 0.5

    def read(self, utterance):
        frames = seeded(utterance.id).normal(0, 0.05, size=(500, 2))
        frames[:, 0] += int(utterance.id.split("-")[2]) % self.sounds
        return Recording(frames.ravel().astype(np.float32), 8000)


class AsFrames(Extractor):
    def process_utterance(self, samples, rate):
        return samples.reshape(-1, 2)[:20]


class Scripted(Recogniser):
    texts: tuple[str, ...]

    def recognise(self, emissions, context):
        return Hypotheses.of(
            [self.texts[round(each[:, 0].mean())].split() for each in emissions.speech.features]
        )


def words_run(folder, corpus, model=(), **tables):
    suite = {
        "task": "words",
        "corpus": {"use": Written, **corpus},
        "metrics": ["wer", "cer"],
        "frontends": {"frames": AsFrames},
        "models": {"hmm": Hmm(states=2, components=1, iterations=1, **dict(model))},
        "adaptations": {"none": "none"},
    }
    with without_html():
        return run({**suite, **tables}, folder / "run")


@pytest.mark.parametrize("draw", range(3))
def test_error_rates_equal_jiwers_on_the_tidy_text(tmp_path, draw):
    rng, vocabulary = np.random.default_rng(draw), ["go", "stop", "don't", "zoë", "left", "7"]
    styles = [str, str.upper, str.title, "{}.".format, "“{}”,".format, "{} -".format]
    said, recognised = (
        [rng.choice(vocabulary, rng.integers(least, 6)) for _ in range(40)] for least in (1, 0)
    )

    def untidy(texts):
        return [" ".join(styles[rng.integers(len(styles))](word) for word in words) for words in texts]

    scorings = {"scripted": Scripted(texts=untidy(recognised))}
    result = words_run(tmp_path, {"texts": untidy(said)}, scorings=scorings)
    tidy = [[" ".join(words) for words in texts] for texts in (said, recognised)]
    assert result.results["wer"].tolist() == pytest.approx([jiwer.wer(*tidy)] * 2)
    assert result.results["cer"].tolist() == pytest.approx([jiwer.cer(*tidy)] * 2)
    scores = result.scores()
    assert scores["confidences"].map(len).tolist() == scores["hypothesis"].str.split().map(len).tolist()


def test_a_noise_label_of_several_words_is_no_word_on_either_side(tmp_path):
    said = ["[background noise] go", "stop <door slams> now", "left"]
    recognised = ["go [ Music playing ]", "[a b],[c d] stop", "[car passes by] left [x y]"]
    result = words_run(tmp_path, {"texts": said}, scorings={"scripted": Scripted(texts=recognised)})
    table = pd.DataFrame({"utterance": list("abc"), "text": said})
    files = adaptbench.metrics({"tool": table.assign(text=recognised)}, text=table)
    assert [*result.results["wer"], *files.results["wer"]] == [1 / 4] * 3


def test_lists_of_words_are_not_taken_for_labels():
    said = pd.DataFrame({"utterance": ["a"], "text": ["go on"]})
    with pytest.raises(adaptbench.InputError, match='lists in the column "text"'):
        adaptbench.metrics({"tool": said.assign(text=[["go", "on"]])}, text=said)


@pytest.mark.parametrize("outside", [False, True])
def test_a_fusion_does_not_learn_from_the_reference_how_to_read_a_number(tmp_path, outside):
    # Each system gives both texts one answer, so a fusion that gets both right has seen the references.
    corpus = {"texts": ["one seventy six", "one seven six"]}
    answers = {"a": "one seven six", "b": "one seventy six", "c": "176."}
    tables = {"scorings": {name: Scripted(texts=[text] * 2) for name, text in answers.items()}}
    if outside:
        trials = words_run(tmp_path / "first", corpus, **tables).scores(scoring="c")
        del tables["scorings"]["c"]
        tables["outside"] = {"c": trials.assign(hypothesis=answers["c"])}
    result = words_run(tmp_path, corpus, fusions={"voted": "rover"}, **tables)
    assert result.scores(scoring="voted")["hypothesis"].nunique() == 1
    assert result.scores(scoring="c")["errors"].sum() == 0


MIXED = {"texts": ["go", "stop", "Go.", "Stop!", "ｇｏ", "STOP"], "sounds": 2}


def test_one_word_in_three_spellings_is_one_word_unless_spelling_is_exact(tmp_path):
    lexicon = write(tmp_path / "words.dict", "GO. G\nStop S\n")
    result = words_run(tmp_path, MIXED, {"lexicon": lexicon}, adaptations={"map": "map"})
    assert result.results["wer"].tolist() == [0, 0]
    assert set(result.scores()["reference"]) == {"go", "stop"}
    exact = words_run(tmp_path / "exact", MIXED, protocol={"spelling": "exact"})
    assert set(exact.scores()["reference"]) == set(MIXED["texts"]) and exact.results["wer"].min() > 0.3


def test_words_in_a_suite_may_be_spelt_as_in_the_transcripts(tmp_path):
    spotter = {"scorings": {"spotter": {"use": "spot", "keywords": ["GO"]}}}
    metrics = ["wer", {"use": "misses", "keywords": ["GO"]}]
    result = words_run(tmp_path, MIXED, metrics=metrics, protocol={"unknown_words": ["STOP"]}, **spotter)
    assert set(result.results["status"]) == {"ok"}
    assert set(result.scores().query("untrained == 1")["reference"]) == {"stop"}


@pytest.mark.parametrize(("spelling", "expected"), [("normalised", ("go",)), ("exact", ("Go.",))])
def test_a_loaded_system_spells_as_its_run_did(tmp_path, spelling, expected):
    result = words_run(tmp_path, MIXED, protocol={"spelling": spelling})
    system = adaptbench.load_system(result, plugins=[AsFrames])
    assert system.features((np.ones(1000), 8000), "adapt", "Go.").labels == (expected,)


def test_a_system_of_the_first_format_keeps_its_exact_spelling():
    system = adaptbench.load_system(Path(__file__).parents[1] / "stored/format-1/words")
    sound = seeded("sound").normal(0, 0.1, 4000)
    assert system.features((sound, 8000), "adapt", "ONE.").labels == (("ONE.",),)


def test_text_without_spaces_is_scored_by_character_and_every_output_says_so(tmp_path):
    said, recognised = ["今天天气很好", "打开窗户"], ["今天 天气 不好。", "打开窗"]
    result = words_run(tmp_path, {"texts": said}, scorings={"scripted": Scripted(texts=recognised)})
    assert result.results["cer"].tolist() == result.results["wer"].tolist() == pytest.approx([2 / 10] * 2)
    assert "each character as one word" in " ".join(result.record["caveats"])


def test_a_step_of_some_seconds_pools_over_no_others(tmp_path):
    means = []

    class Spy(Adaptation):
        def update(self, speaker, session, context):
            means.append(session.frames[:, 0].mean())
            return speaker

    frontends = {"pooled": [AsFrames, {"use": "cmn", "scope": "session"}]}
    tables = {"protocol": {"seconds": [1, 2.5]}, "frontends": frontends, "adaptations": {"spy": Spy}}
    words_run(tmp_path, {"texts": list("abcdefgh")}, **tables)
    assert means == pytest.approx([0, 0], abs=1e-4)
