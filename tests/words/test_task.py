"""The words task. Every frame carries its speaker, session and take, so spies can tell what they saw."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptbench import (
    Adaptation,
    CorpusSource,
    Extractor,
    Hypotheses,
    InputError,
    Recogniser,
    Recording,
    Speaker,
    Utterance,
    offsets_of,
    seeded,
)
from adaptbench.base import ragged
from adaptbench.data import edits
from adaptbench_plugins.models.hmm import Hmm
from adaptbench_plugins.models.sat import Sat
from adaptbench_plugins.tasks.words.task import WordRecognition
from small_runs import run

SPEAKERS, SESSIONS, SECONDS = 6, 5, 0.5
TEXTS = ("a", "a b", "b c a", "c c b a")


class Numbered(CorpusSource):
    tested_text: str | None = TEXTS[0]
    """What one clip of the last speaker's last session says."""

    def utterances(self, note):
        return [
            Utterance(
                f"{speaker}-{session}-{take}",
                str(speaker),
                str(session),
                self.tested_text if (speaker, session, take) == (5, 4, 0) else text,
            )
            for speaker, session in np.ndindex(SPEAKERS, SESSIONS)
            for take, text in enumerate(TEXTS)
        ]

    def promise(self, utterance):
        return 8000, SECONDS

    def read(self, utterance):
        frames = seeded(utterance.id).normal(size=(20, 4))
        frames[:, :3] = [int(part) for part in utterance.id.split("-")]
        return Recording(frames.ravel().astype(np.float32), 8000)


class AsFrames(Extractor):
    def process_utterance(self, samples, rate):
        return samples.reshape(-1, 4)


class Deaf(Adaptation):
    needs_words = property(lambda self: False)

    def for_utterance(self, speaker, utterance, context):
        return speaker


SMALL = {"states": 2, "components": 1, "iterations": 1}


def clips_in(speech):
    """Of the whole array that the frames are part of, in case they are a window on more."""
    frames = speech.frames
    while isinstance(frames.base, np.ndarray):
        frames = frames.base
    return set(map(tuple, frames.reshape(-1, 4)[:, :3].astype(int).tolist()))


def saying(transcripts):
    words = tuple(word for each in transcripts for word in each)
    spans = np.tile([0, 1], (len(words), 1))
    return Hypotheses(words, offsets_of([len(each) for each in transcripts]), spans, np.ones(len(words)))


def suite(**tables):
    return {
        "task": "words",
        "corpus": {"use": Numbered},
        "frontends": {"frames": AsFrames},
        "models": {"hmm": Hmm(**SMALL)},
        "adaptations": {"none": "none"},
        **tables,
    }


@pytest.mark.parametrize("protocol", [{"test": 2}, {"test": "remaining"}, {"test": 2, "seconds": [1, 3, 60]}])
def test_nothing_tested_is_ever_trained_or_adapted_on(tmp_path, protocol):
    trained, gaps = [], []

    class SpyModel(Hmm):
        def train(self, background):
            trained.append({speaker for speaker, _, _ in clips_in(background.speech())})
            model = super().train(background)
            return model.with_means(np.tile([-1, -1, len(trained) - 1, 0.0], (len(model.gaussians), 1)))

    class Spy(Adaptation):
        def update(self, speaker, session, context):
            (who,), when, _ = map(set, zip(*clips_in(session), strict=True))
            assert session.labels == tuple(
                tuple(TEXTS[int(frames[0, 2])].split()) for frames in session.features
            )
            means = speaker.model.gaussians.means.copy()
            assert means[0, 0] in (-1, who) and means[0, 1] <= min(when)
            # The model carries whose it is and the last session that it saw, for the recogniser to check.
            means[:, :2] = who, max(when)
            return Speaker(context.model.with_means(means))

    class SpyRecogniser(Recogniser):
        def recognise(self, emissions, context):
            for model, part in zip(emissions.models, emissions.parts, strict=True):
                whose, last_seen, fold, _ = model.gaussians.means[0]
                for who, when, _, _ in part.frames[::20]:
                    assert whose in (-1, who) and who not in trained[int(fold)] and part.labels is None
                    gaps.append(when - last_seen)
            return saying([()] * len(emissions.speech))

        def transcribe(self, speakers, tests, context):
            assert all(each.labels is None for each in tests)
            return super().transcribe(speakers, tests, context)

    tables = {"models": {"m": SpyModel(**SMALL)}, "adaptations": {"a": Spy}, "scorings": {"s": SpyRecogniser}}
    result = run(suite(protocol={**protocol, "folds": 3}, **tables), tmp_path / "run")

    assert set(result.results["status"]) == {"ok"}
    assert min(gaps) == 1
    folds = result.record["folds"]
    assert sorted(map(sorted, trained)) == sorted(sorted(map(int, fold["background"])) for fold in folds)
    assert sorted(int(name) for fold in folds for name in fold["targets"]) == list(range(SPEAKERS))


def test_seconds_limit_what_is_adapted_on(tmp_path, capsys):
    taken = {}

    class Spy(Adaptation):
        def update(self, speaker, session, context):
            clips = clips_in(session)
            taken.setdefault(min(clips)[0], []).append(clips)
            return speaker

    protocol = {"test": 2, "seconds": [1, 3.1, 60]}
    result = run(suite(protocol=protocol, adaptations={"spy": Spy}), tmp_path / "run", quiet=False)
    assert len(taken) == 2 and result.results["step"].tolist() == [0, 1, 2, 3]
    for steps in taken.values():
        assert [len(clips) * SECONDS for clips in steps] == [1, 2, 3]
        assert len(set.union(*steps)) == 3 * len(TEXTS)
    assert "under 60 s to adapt on" in capsys.readouterr().err


def test_a_step_that_gains_no_speech_keeps_its_model(tmp_path):
    protocol = {"test": 2, "seconds": [0.1, 60, 120]}
    results = run(suite(protocol=protocol, adaptations={"both": ["mllr", "map"]}), tmp_path / "run").results
    assert set(results["status"]) == {"ok"}
    assert results["wer"][0] == results["wer"][1] and results["wer"][2] == results["wer"][3]


@pytest.mark.parametrize(
    ("tables", "reason"),
    [
        ({"protocol": {"seconds": [2, 1]}}, "greater than the one before"),
        ({"protocol": {"seconds": [1], "test": "all"}}, "must be a number"),
        ({"protocol": {"seconds": [1], "test": SESSIONS}}, "needs a session to adapt on"),
        ({"corpus": {"use": Numbered, "tested_text": None}}, "5-4-0"),
        ({"background": {"use": Numbered}}, "in both"),
    ],
)
def test_a_protocol_that_cannot_work_is_refused(tmp_path, tables, reason):
    with pytest.raises(InputError, match=reason):
        run(suite(**tables), tmp_path / "run")


def test_a_test_word_never_trained_is_counted_aloud_and_as_an_error(tmp_path, capsys):
    tables = suite(corpus={"use": Numbered, "tested_text": "zebra"}, protocol={"background": [0, 1, 2, 3]})
    scores = run(tables, tmp_path / "run", quiet=False).scores().query("step == 0")
    assert "1 of 20 test words are in no training transcript" in capsys.readouterr().err
    assert scores["untrained"].sum() == 1 and scores.query("untrained == 1")["errors"].item() >= 1


def test_a_noise_label_is_no_word(tmp_path, capsys):
    corpus = {"use": Numbered, "tested_text": "[cough] a <unk>"}
    scores = run(
        suite(corpus=corpus, protocol={"background": [0, 1, 2, 3]}), tmp_path / "run", quiet=False
    ).scores()
    assert set(scores["reference"]) == set(TEXTS)
    assert "do not count as words: [cough], <unk>" in capsys.readouterr().err


def test_training_on_single_words_for_a_test_of_several_is_pointed_out(tmp_path, capsys):
    corpus = {"use": Numbered, "tested_text": "a a", "keep": {"text": ["a", "a a"]}}
    run(suite(corpus=corpus, protocol={"background": [0, 1, 2, 3]}), tmp_path / "run", quiet=False)
    assert "give it a loop" in capsys.readouterr().err


def test_adaptation_words_never_trained_are_counted_aloud(tmp_path, capsys):
    protocol = {"background": [0, 1, 2, 3], "test": 2, "unknown_words": ["c"]}
    run(suite(protocol=protocol), tmp_path / "run", quiet=False)
    assert "18 of 60 words to adapt on are in no training transcript" in capsys.readouterr().err


UNSUPERVISED = {"use": "unsupervised", "adapt": "map"}
PER_UTTERANCE = {"use": "mllr", "form": "bias", "scope": "utterance"}
LOOP = {"use": "viterbi", "grammar": "loop"}


@pytest.mark.parametrize(
    "adaptation",
    [
        UNSUPERVISED,
        PER_UTTERANCE,
        ["map", PER_UTTERANCE],
        {**UNSUPERVISED, "gate": "viterbi"},
        {**UNSUPERVISED, "gate": {**LOOP, "grammar": "isolated"}},
        {**UNSUPERVISED, "adapt": PER_UTTERANCE, "gate": LOOP},
    ],
)
@pytest.mark.parametrize("scoring", [LOOP, [LOOP, "duration"]])
def test_a_first_pass_under_another_grammar_than_the_recognisers_is_refused(tmp_path, adaptation, scoring):
    with pytest.raises(InputError, match="Give the grammar to the model"):
        run(suite(adaptations={"a": adaptation}, scorings={"s": scoring}), tmp_path / "run")


@pytest.mark.parametrize(
    ("model", "adaptation", "grammar"),
    [
        (Hmm(**SMALL), "map", "loop"),
        (Hmm(**SMALL), Deaf, "loop"),
        (Hmm(**SMALL), {**UNSUPERVISED, "gate": LOOP}, "loop"),
        (Hmm(**SMALL), UNSUPERVISED, "bigram"),
        (Sat(model=Hmm(**SMALL, grammar="loop"), iterations=1), UNSUPERVISED, "loop"),
    ],
)
def test_a_recogniser_may_name_a_grammar_that_no_first_pass_departs_from(
    tmp_path, model, adaptation, grammar
):
    tables = {"adaptations": {"a": adaptation}, "scorings": {"s": {**LOOP, "grammar": grammar}}}
    assert set(run(suite(models={"m": model}, **tables), tmp_path / "run").results["status"]) == {"ok"}


def test_wer_pools_errors_over_words_and_may_pass_one(tmp_path):
    class Stubborn(Recogniser):
        words: str

        def recognise(self, emissions, context):
            return saying([self.words.split()] * len(emissions.speech))

    scorings = {text or "mute": Stubborn(words=text) for text in ("", "a b", "x x x x x")}
    results = run(suite(protocol={"test": "all"}, scorings=scorings), tmp_path / "run").results
    # Against "a b": one insertion; none; three errors; three errors. There are ten words.
    assert dict(zip(results["scoring"], results["wer"], strict=True)) == pytest.approx(
        {"mute": 1, "a b": 0.7, "x x x x x": 2}
    )


def test_a_number_of_several_words_is_as_sure_as_the_least_sure_and_lasts_as_long_as_all():
    table = {
        "reference": np.array(["go 21 or 300"]),
        "hypothesis": np.array(["go twenty one or three hundred"]),
        "confidences": ragged(np.array([0.9, 0.8, 0.2, 0.7, 0.3, 0.6]), np.array([0, 6])),
        "times": ragged(np.arange(12).reshape(6, 2), np.array([0, 6])),
    }
    marked = WordRecognition().mark(table)
    assert marked["edits"][0] == "CCCC"
    assert marked["confidences"][0].tolist() == [0.9, 0.2, 0.7, 0.3]
    assert marked["times"][0].tolist() == [[0, 1], [2, 5], [6, 7], [8, 11]]


@cache
def levenshtein(one, other):
    if not one or not other:
        return len(one) + len(other)
    return min(
        levenshtein(one[1:], other) + 1,
        levenshtein(one, other[1:]) + 1,
        levenshtein(one[1:], other[1:]) + (one[0] != other[0]),
    )


@given(st.lists(st.tuples(st.text("abc", max_size=8), st.text("abc", max_size=8)), min_size=10, max_size=10))
def test_edits_are_a_shortest_way_from_what_was_said_to_what_was_heard(pairs):
    for said, heard in pairs:
        marks, rest_said, rest_heard = edits(said, heard), iter(said), iter(heard)
        assert len(marks) - marks.count("C") == levenshtein(said, heard)
        for mark in marks:
            one, other = mark != "I" and next(rest_said), mark != "D" and next(rest_heard)
            assert (one == other) == (mark == "C")
        assert not [*rest_said, *rest_heard]


def test_real_digits_are_recognised_and_adaptation_helps(tmp_path, data):
    corpus = {
        "path": data / "arabic-commands",
        "pattern": "{text}/{speaker}_NO_{session}.flac",
        "drop": {"text": ["yes", "no", "stop"]},
    }
    tables = {
        "task": "words",
        "corpus": corpus,
        "protocol": {"background": 20, "test": 5},
        "frontends": {"cmn": [{"use": "mfcc", "ceps": 13}, "cmn", "deltas"]},
        "adaptations": {"both": ["mllr", "map"]},
    }
    unadapted, *_, adapted = run(tables, tmp_path / "run").results["wer"]
    assert adapted <= 0.01 and adapted < unadapted <= 0.06
