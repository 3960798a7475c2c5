"""The words task, and its `[protocol]` keys."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from adaptbench import Context, Floats, Hypotheses, Recogniser, Utterance, UtteranceTask
from adaptbench.base import Table, offsets_of, owners, ragged
from adaptbench.data import edits, is_word, may_differ_in_numbers, normalise_text, with_numbers_as_in
from adaptbench.engine import Corpora, Tests, TrainedSystem, transcribed
from adaptbench.methods import SpeakerSessions, Transcripts
from adaptbench_plugins.tasks.words.experiment import WordsExperiment
from adaptbench_plugins.tasks.words.transcriber import Transcriber

if TYPE_CHECKING:
    from adaptbench.report import Section
    from adaptbench.results import Standings

_MFCC = {"use": "mfcc", "ceps": 8}


class WordRecognition(UtteranceTask):
    """Which words were said? Step 0 is the speaker-independent model, which then adapts to each speaker.

    Every recording needs its words. A recogniser never gets them, and an update gets only its own session's.
    """

    name = "words"
    trial_weight = "words"
    requires = (Hypotheses,)
    provides = (Transcripts, SpeakerSessions)
    defaults: ClassVar[Mapping[str, Any]] = {
        "metrics": ["wer"],
        "models": {"hmm": "hmm"},
        "scorings": {"viterbi": "viterbi"},
    }
    examples = (
        {
            "corpus": {"use": "synthetic", "speakers": 12, "sessions": 4, "takes": 4},
            "protocol": {"background": 6, "dev": 3, "test": 1, "unknown_words": ["three"]},
            "frontends": {"usual": [_MFCC, "deltas"], "static": [_MFCC]},
            "models": {"small": {"use": "hmm", "states": 5, "components": 1, "iterations": 2}},
            "adaptations": {"usual": "map", "none": "none"},
        },
    )
    answers: ClassVar[Mapping[str, type]] = {"hypothesis": str}
    answer_details = ("confidences",)
    columns = (
        "reference",
        "words",
        "untrained",
        "hypothesis",
        "confidences",
        "times",
        "seconds",
        "edits",
        "errors",
    )

    seconds: tuple[Annotated[float, Field(gt=0)], ...] = Field(
        (),
        description="In place of a session a step: the seconds adapted on by steps 1, 2 and so on, in all.",
    )
    unknown_words: Annotated[int, Field(ge=0, strict=True)] | tuple[str, ...] = Field(
        0, description="Words that are tested but never trained on: these, or so many of the rarest."
    )
    spelling: Literal["normalised", "exact"] = Field(
        "normalised", description="Whether `Go.` is the word `go`: in training, adaptation and scoring alike."
    )

    @model_validator(mode="after")
    def _rising_on_one_test_set(self) -> Self:
        if any(later <= earlier for earlier, later in pairwise(self.seconds)):
            raise ValueError("`seconds` are totals so far, so each must be greater than the one before")
        if self.seconds and isinstance(self.test, str):
            raise ValueError("with `seconds`, `test` must be a number of sessions")
        return self

    def spelt(self, text: str) -> str:
        return normalise_text(text) if self.spelling == "normalised" else text

    def _words(self, text: str) -> list[str]:
        return list(filter(is_word, self.spelt(text).split()))

    def references(self, utterances: Sequence[Utterance]) -> Table:
        said = [self._words(each.text or "") for each in utterances]
        return {
            "reference": np.array([" ".join(words) for words in said]),
            "words": np.array([len(words) for words in said], np.int32),
        }

    def test_speech(self, scoring: Recogniser, tests: Tests, context: Context) -> Table:
        hypotheses, times = transcribed(scoring, tests, context)
        # A recogniser's word may be none, as a comma, or several, as "twenty-one". Those share its time.
        spelt = [self._words(word) for word in hypotheses.words]
        words, starts = [word for some in spelt for word in some], offsets_of(list(map(len, spelt)))
        sources, offsets = owners(starts), starts[hypotheses.offsets]
        context.count("empty_hypotheses", (np.diff(offsets) == 0).sum())
        lengths = [test.features.lengths / test.features.description.frame_rate for _, test in tests]
        return {
            "hypothesis": np.array([" ".join(words[start:end]) for start, end in pairwise(offsets)]),
            "confidences": ragged(_significant(hypotheses.confidences[sources]), offsets),
            "times": ragged(times[sources], offsets),
            "seconds": np.concatenate(lengths),
        }

    def mark(self, table: Table) -> Table:
        respelt = _with_numbers_alike(table) if self.spelling == "normalised" else {}
        pairs = zip(table["reference"].tolist(), {**table, **respelt}["hypothesis"].tolist(), strict=True)
        marks = [edits(said.split(), recognised.split()) for said, recognised in pairs]
        errors = np.array([len(each) - each.count("C") for each in marks], np.int32)
        return {**respelt, "edits": np.array(marks), "errors": errors}

    def answers_from(self, table: Table) -> Table:
        spelt = [" ".join(self._words(each)) for each in table["hypothesis"].tolist()]
        return super().answers_from({**table, "hypothesis": np.array(spelt)})

    def for_deployment(self) -> Self:
        return super().for_deployment().model_copy(update={"seconds": (), "unknown_words": 0})

    def experiment(self, corpora: Corpora) -> WordsExperiment:
        return WordsExperiment(self, corpora)

    def system(self, trained: TrainedSystem) -> Transcriber:
        return Transcriber(trained)

    def sections(self, standings: "Standings") -> Iterable["Section"]:
        # The report's modules need pandas, which workers do without.
        from adaptbench.report import Section
        from adaptbench_plugins.tasks.words.sections import misses_against_false_alarms
        from adaptbench_plugins.tasks.words.why import why

        yield Section("Keywords", list(misses_against_false_alarms(standings)))
        yield Section("Why", list(why(standings)))


def _with_numbers_alike(table: Table) -> Table:
    """Each hypothesis with its numbers written as in its reference.

    Words that are read from one number share its confidence and time. A number that is made of several
    words is as sure as the least sure of them, and lasts as long as they all do.
    """
    references, hypotheses = table["reference"].tolist(), table["hypothesis"].tolist()
    rows = [row for row, said in enumerate(references) if may_differ_in_numbers(said, hypotheses[row])]
    if not rows:  # a column that is returned is stored twice, as given and as marked
        return {}
    details = {name: table[name].copy() for name in ("confidences", "times") if name in table}
    for row in rows:
        recognised = hypotheses[row].split()
        words, firsts = zip(*with_numbers_as_in(references[row].split(), recognised), strict=True)
        hypotheses[row] = " ".join(words)
        if (confidences := details.get("confidences")) is not None:
            confidences[row] = np.minimum.reduceat(confidences[row], firsts)
        if (times := details.get("times")) is not None:
            lasts = np.maximum(firsts, np.subtract([*firsts[1:], len(recognised)], 1))
            times[row] = np.column_stack([times[row][firsts, 0], times[row][lasts, 1]])
    return {"hypothesis": np.array(hypotheses), **details}


def _significant(confidences: Floats) -> Floats:
    """To seven digits. They come from float32 scores, so later ones are noise that would break ties."""
    scales = 10 ** (6 - np.floor(np.log10(np.maximum(confidences.astype(np.float64), 1e-300))))
    return np.asarray(np.round(confidences * scales) / scales)
