"""Tasks in which a trial is one utterance, tested with its own speaker's model."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby, product
from typing import Any, ClassVar

import numpy as np

from adaptbench.base import InputError, State, Stored, Table, joined_tables, seeded
from adaptbench.data import Clip, Utterance
from adaptbench.engine.adaptation_loop import (
    Adapter,
    PlannedAdapter,
    Schedule,
    SpeakerHistory,
    speaker_history,
    step_figures,
)
from adaptbench.engine.corrupted_sessions import corrupted
from adaptbench.engine.deployment.audio_input import Sounds
from adaptbench.engine.deployment.enrolled import Enrolled
from adaptbench.engine.deployment.system import System, TrainedSystem
from adaptbench.engine.experiment import Corpora, Experiment, Outputs
from adaptbench.engine.feature_pipeline import FeatureSource
from adaptbench.engine.graph import Stage
from adaptbench.engine.inference import Tests, compensated
from adaptbench.engine.roles import Roles
from adaptbench.engine.shards import Excerpt, batched, scattered, seconds_in
from adaptbench.engine.suite import Cell
from adaptbench.engine.task import Task
from adaptbench.methods import BadOutput, Context, Model, Scoring, Speaker, Transcripts


class UtteranceTask(Task):
    """Define `references` and `test_speech`, and name all the columns that they give in `columns`."""

    columns: ClassVar[tuple[str, ...]] = ()
    """What a metric may read."""

    @abstractmethod
    def references(self, utterances: Sequence[Utterance]) -> Table:
        """The right answers, with a row for each utterance. No method sees them."""

    @abstractmethod
    def test_speech(self, scoring: Any, tests: Tests, context: Context) -> Table:
        """The system's answers, with a row for each utterance of the tests. They come without labels."""

    def mark(self, table: Table) -> Table:
        """Further columns, from the references and the answers together. No fusion sees them."""
        return {}

    def outputs_from(self, table: Table) -> Table:
        given = self.answers_from(table)
        return {**given, **self.mark({**table, **given})}

    def experiment(self, corpora: Corpora) -> "UtteranceExperiment":
        return UtteranceExperiment(self, corpora)

    def system(self, trained: TrainedSystem) -> "UtteranceSystem":
        return UtteranceSystem(trained)


def answers(task: UtteranceTask, scoring: Scoring, tests: Tests, context: Context, adapter: Adapter) -> Table:
    """`task.test_speech`, after any test-time adaptation."""
    tables = [
        task.test_speech(scoring, each, context) for each in compensated(tests, adapter, context.counters)
    ]
    table = joined_tables(tables)
    if any(len(column) != sum(len(part) for _, part in tests) for column in table.values()):
        raise BadOutput(task, "a column without one row for each utterance")
    return table


class UtteranceSystem(System):
    """Adapts to speakers and answers for new clips as its run did."""

    def adapt(
        self,
        sounds: Sounds,
        words: str | Sequence[str] | None = None,
        person: Enrolled | None = None,
        name: str = "speaker",
    ) -> Enrolled:
        """A new speaker called `name`, or `person`, after one more session. `words` has each clip's text."""
        adaptation = self.adapter.adaptation
        needs_labels = (
            adaptation.supervised and adaptation.follows_speakers and Transcripts in self.task.provides
        )
        if words is None and needs_labels:
            raise InputError(
                "This system's adaptation is supervised: give words=, a transcript for each clip."
            )
        step = int(not self.task.enrols) if person is None else person.step + 1
        session = self.features(
            sounds, "adapt" if step else "enrol", words if adaptation.supervised else None
        )
        return self.advanced(person or self.newcomer(name), session, step)

    def test(self, sounds: Sounds, person: Enrolled | None = None) -> Table:
        """The task's answers, with a row for each clip. With no `person`, they are speaker-independent."""
        tests = [(self.speaker_of(person) if person else Speaker(self.model), self.features(sounds, "test"))]
        return answers(self.task, self.scoring, tests, self.scoring_context(), self.adapter)


@dataclass(frozen=True, eq=False)
class Group:
    """Some speakers, who are adapted and tested together."""

    schedule: Schedule
    tests: Excerpt
    blocks: tuple[tuple[int, int], ...]
    """For each part of `tests`: its speaker's place in the schedule, and its session."""
    dev: bool


@dataclass(frozen=True, eq=False)
class GroupAnswers(Stored):
    """One of each for every step."""

    tables: list[Table]
    counters: list[dict[str, int]]


class UtteranceExperiment(Experiment):
    """Lists a trial for each test utterance and step, and tests the speakers in groups."""

    task: UtteranceTask

    def columns(self, cell: Cell) -> set[str]:
        return set(self.task.columns)

    def references(self, clips: Sequence[Clip], fold: int) -> Table:
        table = self.task.references([clip.utterance for clip in clips])
        return {name: np.asarray(column) for name, column in table.items()}

    def clips(self, speakers: Iterable[str], first: int = 0, end: int | None = None) -> list[Clip]:
        return [clip for name in speakers for each in self.sessions[name][first:end] for clip in each]

    def trials(self, fold: int) -> Stage[Table]:
        return self.graph.stage("listing trials", joined_tables, [self.trial_tables[fold]])

    def trial_counts(self, fold: int) -> list[int]:
        return [int(count) for count in np.bincount(self.trial_tables[fold]["step"])]

    def outputs(self, cell: Cell, fold: int, seed: int) -> Stage[Outputs]:
        pipeline, scoring = self.pipeline(cell, fold, seed), cell.scoring.method
        adapter, groups = PlannedAdapter.of(pipeline, cell), []
        system = (self._deployed, scoring, pipeline.learned(scoring, adapter.model), adapter)
        for group, schedule in self._scheduled(cell, fold, seed):
            history = speaker_history(pipeline, adapter, schedule)
            tests = (
                pipeline.features(group.tests, "test"),
                group.blocks,
                [(each.start, each.stop) for each in self.timeline.tests],
            )
            found = self.graph.stage(adapter.beside(scoring), _test_group, *system, history, *tests)
            groups.append((group.dev, history, found))
        return self.graph.stage(f"marking {self.task.name}", _mark, self._deployed, self.trials(fold), groups)

    @cached_property
    def trial_tables(self) -> list[Table]:
        """For each fold."""
        return [self._listed(fold) for fold in range(len(self.folds))]

    @cached_property
    def _deployed(self) -> UtteranceTask:
        return self.task.for_deployment()

    @cached_property
    def _groups(self) -> Callable[[int, float], list[Group]]:
        """Of a fold, with so many seconds of tests in each. The speakers' order does not depend on that."""
        return cache(lambda fold, seconds: list(self._grouped(self.folds[fold], seconds)))

    def _scheduled(self, cell: Cell, fold: int, seed: int) -> Iterator[tuple[Group, Schedule]]:
        """Each group, with what it adapts on under the cell's condition."""
        everyone = self._groups(fold, cell.model.method.seconds_at_once)
        for groups in (list(alike) for _, alike in groupby(everyone, lambda group: group.dev)):
            schedules = corrupted([group.schedule for group in groups], cell.condition.method, seed)
            yield from zip(groups, schedules, strict=True)

    def _grouped(self, roles: Roles, seconds: float) -> Iterator[Group]:
        tested, excerpt = self.timeline.tested, self.shards.excerpt
        for role in ("targets", "dev"):
            speakers = scattered(roles[role])
            lengths = (seconds_in(self.clips([name], tested.start)) for name in speakers)
            for names in batched(speakers, lengths, seconds):
                enrolment = excerpt([self.sessions[name][0] for name in names]) if self.task.enrols else None
                updates = tuple(excerpt(each).apart() for each in zip(*map(self.updates, names), strict=True))
                blocks = tuple(product(range(len(names)), tested))
                tests = excerpt([self.sessions[names[speaker]][session] for speaker, session in blocks])
                yield Group(Schedule(tuple(names), enrolment, updates), tests, blocks, role == "dev")

    def _listed(self, fold: int) -> Table:
        speaker_numbers = {name: number for number, name in enumerate(self.speakers)}
        clip_numbers = {id(clip): number for number, clip in enumerate(self.utterances)}
        rows = [
            (step, group.dev, clip)
            for step, tested in enumerate(self.timeline.tests)
            for group in self._groups(fold, Model.seconds_at_once)
            for clip in self.clips(group.schedule.names, tested.start, tested.stop)
        ]
        steps, dev, clips = zip(*rows, strict=True)
        speakers = np.array([speaker_numbers[clip.utterance.speaker] for clip in clips], np.int32)
        return {
            "step": np.array(steps, np.int16),
            "dev": np.array(dev),
            "speaker": speakers,
            "talker": speakers,
            "utterance": np.array([clip_numbers[id(clip)] for clip in clips], np.int32),
            **self.references(clips, fold),
        }


def _test_group(
    task: UtteranceTask,
    scoring: Scoring,
    fitted: Stage[State] | None,
    planned: PlannedAdapter,
    speakers: Stage[SpeakerHistory],
    tests: FeatureSource,
    blocks: Sequence[tuple[int, int]],
    tested: Sequence[tuple[int, int]],
) -> GroupAnswers:
    adapter, learned, history, parts = (
        planned.open(),
        fitted and fitted.value(),
        speakers.value(),
        tests.open(),
    )
    found = GroupAnswers([], [])
    for step, (first, end) in enumerate(tested):
        if not step or tested[step] != tested[step - 1] or history.changed(step).any():
            context = Context(adapter.model, learned, seeded(adapter.seed, "scoring"))
            everyone = history.at(step, adapter.shared)
            pairs = [
                (everyone[who], parts[n]) for n, (who, session) in enumerate(blocks) if first <= session < end
            ]
            table = answers(task, scoring, pairs, context, adapter)
        found.tables.append(table)
        found.counters.append(dict(context.counters))
    return found


def _mark(
    task: UtteranceTask,
    trials: Stage[Table],
    groups: Sequence[tuple[bool, Stage[SpeakerHistory], Stage[GroupAnswers]]],
) -> Outputs:
    """Each group says whether it is of dev speakers, who stay out of the costs and counters."""
    found = [(dev, stage.value()) for dev, _, stage in groups]
    histories = [stage.value() for dev, stage, _ in groups if not dev]
    steps = range(len(found[0][1].tables))
    table = joined_tables([group.tables[step] for step in steps for _, group in found])
    figures = [
        step_figures(histories, step, (group.counters[step] for dev, group in found if not dev))
        for step in steps
    ]
    marks = joined_tables([task.mark({**trials.value(), **table})])
    return Outputs.of(table, {**table, **marks}, figures)
