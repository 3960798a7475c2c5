"""The words task: start from the speaker-independent model, adapt on early sessions, test on later ones."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from adaptbench.base import InputError, Table, listing
from adaptbench.corpus import Clip
from adaptbench.graph import Graph, Stage
from adaptbench.intake import Corpus
from adaptbench.methods import Metric
from adaptbench.models import GrammarKind, is_word
from adaptbench.suite import Cell
from adaptbench.tasks.checks import names_in
from adaptbench.tasks.following import Course, UtteranceHook, following
from adaptbench.tasks.pipeline import Population
from adaptbench.tasks.roles import Roles
from adaptbench.tasks.shards import Excerpt, batched, scattered, seconds_in
from adaptbench.tasks.task import Outputs, Task
from adaptbench.tasks.words.decoding import HEARD_COLUMNS, MARKED_COLUMNS, Block, decode, mark
from adaptbench.tasks.words.first_pass import refuse_two_grammars
from adaptbench.tasks.words.protocol import TimelineInSeconds, WordsProtocol, portions
from adaptbench.tasks.words.vocabulary import unknown_words

# The test speech that one stage decodes: enough to batch, little enough to keep its scores in memory.
_GROUP_SECONDS = 600


@dataclass(frozen=True, eq=False)
class Group:
    """Some test speakers, who are adapted and decoded together."""

    course: Course
    tests: Excerpt
    blocks: tuple[Block, ...]
    dev: bool


class WordRecognition(Task):
    name = "words"
    protocol_type = WordsProtocol
    protocol: WordsProtocol
    defaults: ClassVar[Mapping[str, Any]] = {
        "metrics": ["wer"],
        "conditions": {"clean": []},
        "models": {"hmm": "hmm"},
        "scorings": {"viterbi": "viterbi"},
    }
    enrols = False
    background_share = 2 / 3
    fewest_targets = 1

    def __init__(
        self, protocol: WordsProtocol, corpus: Corpus, background: Corpus | None, graph: Graph, rate: int
    ) -> None:
        super().__init__(protocol, corpus, background, graph, rate)
        if untold := [
            clip.utterance.id for clip in self._clips(self.sessions) if clip.utterance.text is None
        ]:
            raise InputError(
                f"The words task needs every recording's words, but {len(untold)} have none: "
                f"{listing(untold, most=3)}. Put {{text}} in the pattern, or give the corpus `transcripts`."
            )
        if protocol.seconds:
            self.timeline = TimelineInSeconds.cutting(self.timeline, protocol.seconds)
            self._note_short_supply(protocol.seconds[-1])
        self._groups = [list(self._grouped(roles)) for roles in self.folds]
        self._trials = [
            self._listed(groups, roles) for groups, roles in zip(self._groups, self.folds, strict=True)
        ]
        self._note_untrained_words()
        self._note_odd_transcripts()

    def columns(self, cell: Cell) -> set[str]:
        return {"reference", "words", "untrained", *HEARD_COLUMNS, *MARKED_COLUMNS}

    def check(self, cell: Cell, metrics: Sequence[Metric]) -> None:
        super().check(cell, metrics)
        for learned in self._learned_grammars:
            refuse_two_grammars(cell.model.method, cell.adaptation.method, cell.scoring.method, learned)

    def trials(self, fold: int) -> Stage[Table]:
        return self.graph.stage("listing trials", _table, self._trials[fold])

    def trial_counts(self, fold: int) -> list[int]:
        return [int(count) for count in np.bincount(self._trials[fold]["step"])]

    def outputs(self, cell: Cell, fold: int, seed: int) -> Stage[Outputs]:
        pipeline, adaptation = self.pipeline(cell, fold, seed), cell.adaptation.method
        recogniser, model = cell.scoring.method, pipeline.model(cell.model.method)
        hook, learned = UtteranceHook.of(pipeline, adaptation, model), pipeline.learned(recogniser, model)
        about = names_in(recogniser) + (f" with {names_in(adaptation)}" if hook else "")
        groups = []
        for group in self._groups[fold]:
            speakers, tests = (
                following(pipeline, adaptation, model, group.course),
                pipeline.heard(group.tests, "test"),
            )
            arguments = (model, speakers, hook, tests, group.blocks, self.timeline.first_tests, seed)
            groups.append(
                (group.dev, speakers, self.graph.stage(about, decode, recogniser, learned, *arguments))
            )
        return self.graph.stage("marking words", mark, self.trials(fold), groups)

    def _clips(self, speakers: Iterable[str], first_session: int = 0) -> list[Clip]:
        return [
            clip for name in speakers for session in self.sessions[name][first_session:] for clip in session
        ]

    @cached_property
    def _unknown(self) -> frozenset[str]:
        return unknown_words(self.protocol.unknown_words, _words_in(self._clips(self.sessions)))

    def _trainable(self, clips: Iterable[Clip]) -> list[Clip]:
        return [clip for clip in clips if self._unknown.isdisjoint(_words_in([clip]))]

    def _training(self, roles: Roles) -> list[Clip]:
        return self._trainable(self._clips(roles["background"]))

    @cached_property
    def _learned_grammars(self) -> list[GrammarKind]:
        """What `auto` comes to in each fold."""
        longest = (
            max((len(_words_in([clip])) for clip in self._training(roles)), default=0) for roles in self.folds
        )
        return ["bigram" if words > 1 else "isolated" for words in longest]

    def _population(self, speakers: Sequence[Sequence[Sequence[Clip]]]) -> Population:
        kept = [list(filter(None, map(self._trainable, sessions))) for sessions in speakers]
        return super()._population(list(filter(None, kept)))

    def _grouped(self, roles: Roles) -> Iterator[Group]:
        tested = self.timeline.tested
        for role in ("targets", "dev"):
            speakers = scattered(roles[role])
            lengths = (seconds_in(self._clips([name], tested.start)) for name in speakers)
            for names in batched(speakers, lengths, _GROUP_SECONDS):
                steps = zip(*(portions(self.sessions[name], self.timeline) for name in names), strict=True)
                course = Course(tuple(names), None, tuple(map(self.shelves.excerpt, steps)))
                blocks = tuple(Block(speaker, session) for speaker in range(len(names)) for session in tested)
                tests = self.shelves.excerpt(
                    [self.sessions[names[each.speaker]][each.session] for each in blocks]
                )
                yield Group(course, tests, blocks, role == "dev")

    def _listed(self, groups: Sequence[Group], roles: Roles) -> Table:
        speaker_numbers = {name: number for number, name in enumerate(self.speakers)}
        clip_numbers = {id(clip): number for number, clip in enumerate(self.utterances)}
        rows = [
            (step, group.dev, clip)
            for step, first in enumerate(self.timeline.first_tests)
            for group in groups
            for clip in self._clips(group.course.names, first)
        ]
        steps, dev, clips = zip(*rows, strict=True)
        known = set(_words_in(self._training(roles)))
        said = [_words_in([clip]) for clip in clips]
        speakers = np.array([speaker_numbers[clip.utterance.speaker] for clip in clips], np.int32)
        return {
            "step": np.array(steps, np.int16),
            "dev": np.array(dev),
            "speaker": speakers,
            "talker": speakers,
            "utterance": np.array([clip_numbers[id(clip)] for clip in clips], np.int32),
            "reference": np.array([" ".join(words) for words in said]),
            "words": np.array([len(words) for words in said], np.int32),
            "untrained": np.array([sum(word not in known for word in words) for words in said], np.int32),
        }

    def _note_untrained_words(self) -> None:
        tested, adapted = [], []
        for roles in self.folds:
            known, targets = set(_words_in(self._training(roles))), roles["targets"]
            said = _words_in(self._clips(targets, self.timeline.tested.start))
            if known.isdisjoint(said):
                raise InputError(
                    f"No test word ({listing(dict.fromkeys(said))}) is in the training transcripts "
                    f"({listing(sorted(known))}). Words must be spelt alike, also in their case."
                )
            steps = (step for name in targets for step in portions(self.sessions[name], self.timeline))
            tested += [(word, word in known) for word in said]
            adapted += [(word, word in known) for step in steps for word in _words_in(step)]
        for words, which, outcome in (
            (tested, "test words", "every system gets them wrong"),
            (adapted, "words to adapt on", "supervised adaptation learns nothing from them"),
        ):
            if untrained := Counter(word for word, trained in words if not trained):
                self.notes.append(
                    f"{untrained.total()} of {len(words)} {which} are in no training transcript, "
                    f"so {outcome}: {listing(word for word, _ in untrained.most_common())}."
                )

    def _note_odd_transcripts(self) -> None:
        if noises := Counter(label for label in _labels_in(self._clips(self.sessions)) if not is_word(label)):
            self.notes.append(
                "These labels are taken for noises, and do not count as words: "
                f"{listing(label for label, _ in noises.most_common())}."
            )
        if self._trials[0]["words"].max() > 1 and "isolated" in self._learned_grammars:
            self.notes.append(
                "Some test utterances have several words, but no training transcript does. A model "
                "that learns its grammar from them hears one word in each: give it a loop of words, as in "
                '{ use = "hmm", grammar = "loop" }.'
            )

    def _note_short_supply(self, wanted: float) -> None:
        supply = {
            name: sum(map(seconds_in, self.sessions[name][: self.timeline.tested.start]))
            for name in self.speakers
        }
        if short := [name for name, seconds in supply.items() if seconds < 0.95 * wanted]:
            self.notes.append(
                f"{len(short)} speakers have under {wanted:g} s to adapt on (the least is "
                f"{min(supply.values()):.0f} s), and stop at what they have: {listing(short)}."
            )


def _labels_in(clips: Iterable[Clip]) -> list[str]:
    return [label for clip in clips for label in (clip.utterance.text or "").split()]


def _words_in(clips: Iterable[Clip]) -> list[str]:
    return list(filter(is_word, _labels_in(clips)))


def _table(columns: Table) -> Table:
    return columns
