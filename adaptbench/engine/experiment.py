"""What every task does on a corpus: give out the roles, list the trials, and plan each cell's stages."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

from adaptbench.base import InputError, State, Stored, Table, Unsuitable, listing, offsets_of
from adaptbench.data import Clip, Description
from adaptbench.engine.graph import Graph, Stage
from adaptbench.engine.intake import Corpus, Session
from adaptbench.engine.pipeline import FoldData, Pipeline, Population
from adaptbench.engine.roles import (
    Roles,
    alike_in_every_fold,
    assign_roles,
    refuse_shared_speakers,
)
from adaptbench.engine.shards import ShardIndex, batched, scattered, seconds_in
from adaptbench.engine.suite import Cell
from adaptbench.engine.task import Speakers, Task
from adaptbench.engine.timeline import Timeline
from adaptbench.methods import (
    ROLES,
    Condition,
    DevSpeakers,
    EvaluationCondition,
    Extractor,
    FrontEndChain,
    Metric,
    Setting,
)
from adaptbench.methods.requirements import kind_of_features

# What a condition may borrow, as for babble, is bounded so that its cost does not grow with the corpus.
_DONOR_SPEAKERS = 40
_DONOR_SECONDS = 15


@dataclass(frozen=True, eq=False)
class Outputs(Stored):
    """One cell in one fold with one seed."""

    columns: Table
    """Row for row with the fold's trials."""
    steps: list[dict[str, float]]
    """For each step, `state_bytes`, `update_seconds` and counters."""
    learned: State = None
    """For each step, what the scoring learned from the dev speakers."""
    unmarked: Table | None = None
    """The answers as the system gave them, if marking rewrote any in the light of the references."""

    @classmethod
    def of(cls, answers: Table, columns: Table, steps: list[dict[str, float]]) -> Self:
        """`columns` are all that follows from the `answers`."""
        rewritten = {name: own for name, own in answers.items() if columns.get(name) is not own}
        return cls(columns, steps, unmarked=rewritten)


@dataclass(frozen=True, eq=False)
class Corpora:
    """The speech of a run, and the graph in which it is computed."""

    corpus: Corpus
    background: Corpus | None
    graph: Graph
    rate: int


class Experiment(ABC):
    """A task on a corpus: the speakers' roles, the trials, and each cell's stages."""

    def __init__(self, task: Task, corpora: Corpora) -> None:
        corpus, background, graph, rate = corpora.corpus, corpora.background, corpora.graph, corpora.rate
        self.task, self.corpus, self.graph, self.rate = task, corpus, graph, rate
        self.caveats: list[str] = []
        """What nobody may quote a figure without."""
        self.notes: list[str] = []
        counts = {name: len(sessions) for name, sessions in corpus.speakers.items()}
        self.timeline = Timeline.of(task, list(counts.values()), int(task.enrols))
        self.folds = self._cast(counts, background)

        cast = {
            name
            for roles in self.folds
            for role, names in roles.items()
            if role != "left_out"
            for name in names
        }
        own = {name: all_[: self.timeline.sessions] for name, all_ in corpus.speakers.items() if name in cast}
        self.sessions: dict[str, Sequence[Session]] = {**own, **(background.speakers if background else {})}
        evaluated = {
            name
            for roles in self.folds
            for role, names in roles.items()
            if role != "background"
            for name in names
        }
        self.speakers = [name for name in own if name in evaluated]
        """Those who are ever tested. A trial refers to them by position."""
        self.utterances = [clip for name in self.speakers for session in own[name] for clip in session]
        """Their clips. A trial refers to them by position."""
        self.shards = ShardIndex(graph, rate)
        for names in alike_in_every_fold(own, self.folds):
            self.shards.add(corpus, {name: own[name] for name in names})
        if background:
            self.shards.add(background, background.speakers)
        self._by_fold: dict[int, FoldData] = {}
        self._pipelines: dict[tuple[object, ...], Pipeline] = {}

    @abstractmethod
    def trials(self, fold: int) -> Stage[Table]:
        """The fold's trials, the same for every cell, in order of step.

        Columns: `step`, `dev`, `speaker` and `talker` (into `speakers`), `utterance` (into `utterances`),
        and the task's own, such as `target`.
        """

    @abstractmethod
    def trial_counts(self, fold: int) -> list[int]:
        """The number of trials at each step, those of `dev` speakers included."""

    @abstractmethod
    def outputs(self, cell: Cell, fold: int, seed: int) -> Stage[Outputs]: ...

    @abstractmethod
    def columns(self, cell: Cell) -> set[str]:
        """What a metric can read in this cell's trials and outputs."""

    def parts(self, cell: Cell, fold: int, seed: int) -> dict[str, Any]:
        """The stages of all that the cell's system learns from the background, for the run folder to keep.

        A task may add `deployed` in the first fold: the parts that differ in the system that `load_system`
        gives by default, which may be fitted on the targets too.
        """
        pipeline = self.pipeline(cell, fold, seed)
        model = pipeline.model(cell.model.method)
        fits = {
            axis: pipeline.learned(cell.choices[axis].method, model) for axis in ("adaptation", "scoring")
        }
        return {"frontend": pipeline.frontend_fits, "model": model, **fits}

    def recast(self, roles: Roles) -> Self:
        """The same speech with these roles as its only fold."""
        other = copy(self)
        other.folds, other._by_fold, other._pipelines = [roles], {}, {}
        return other

    def own_roles(self) -> Mapping[str, Speakers]:
        """Roles beyond `background` and `dev`."""
        return {}

    def supplies(self, fold: int) -> list[object]:
        """What the task has for methods that require it, beside the dev speakers and the condition."""
        return []

    def check(self, cell: Cell, metrics: Sequence[Metric]) -> None:
        """Raise `Unsuitable` for a cell that cannot work."""
        if self.task.enrols and not cell.adaptation.method.follows_speakers:
            raise Unsuitable(
                "The adaptation works on test utterances only, so nobody would be enrolled. "
                "Put one that learns the speaker before it, in a chain."
            )
        setting, methods = self.check_signals(cell), [choice.method for choice in cell.choices.values()]
        for method in (self.task, cell.model.method, cell.adaptation.method, cell.scoring.method, *metrics):
            setting.admit(method)
        learners = [each.name for top in methods for each in top.walk() if each.uses_background]
        if learners and not self.folds[0]["background"]:
            raise Unsuitable(f"{learners[-1]} learns from background speakers, but protocol.background is 0.")
        for metric in metrics:
            if absent := set(metric.columns) - self.columns(cell):
                raise Unsuitable(
                    f"The metric {metric.name} reads {listing(sorted(absent))}, which is not produced."
                )

    def check_signals(self, cell: Cell) -> Setting:
        """The part of `check` that is about the condition and the front-end."""
        if self.corpus.ready_made and cell.condition.method.alters_audio:
            raise Unsuitable("The condition works on audio, but the corpus holds ready-made features.")
        others = (choice.method for axis, choice in cell.choices.items() if axis != "condition")
        for each in (each for top in (*cell.condition.method.steps, *others) for each in [*top.walk()][1:]):
            if isinstance(each, Condition) and each.alters_sessions:
                raise Unsuitable(
                    f"{each.name} cannot be inside another condition or method. Put it in the chain of "
                    "the suite's condition."
                )
        setting = self.setting(cell)
        setting.admit(cell.frontend.method)
        setting.admit(cell.condition.method)
        return setting

    def setting(self, cell: Cell) -> Setting:
        frontend, model, scoring = cell.frontend.method, cell.model.method, cell.scoring.method
        description = _described(frontend, self.corpus.ready_made or self.rate)
        provided = (
            kind_of_features(description),
            EvaluationCondition,
            *([DevSpeakers] if self.task.dev else []),
            *map(type, self.supplies(0)),
            *(kind for top in (self.task, model, scoring) for each in top.walk() for kind in each.provides),
        )
        return Setting(self.task.name, description, frontend, model, provided)

    def pipeline(self, cell: Cell, fold: int, seed: int) -> Pipeline:
        key = (cell.frontend, cell.condition, fold, seed)
        if key not in self._pipelines:
            methods = (cell.frontend.method, cell.condition.method)
            self._pipelines[key] = Pipeline(self.graph, *methods, self._fold_data(fold), seed)
        return self._pipelines[key]

    def updates(self, speaker: str) -> Sequence[Sequence[Clip]]:
        """What the speaker adapts on at each step from 1 on."""
        return self.sessions[speaker][self.timeline.adapted.start : self.timeline.adapted.stop]

    def trainable(self, clips: Sequence[Clip]) -> Sequence[Clip]:
        """Those of the clips that methods may be fitted on."""
        return clips

    def _cast(self, counts: Mapping[str, int], background: Corpus | None) -> list[Roles]:
        protocol, needed = self.task, self.timeline.sessions
        complete = [name for name, count in counts.items() if count >= needed]
        short = [name for name, count in counts.items() if count < needed]
        wanted = protocol.background
        if background:
            refuse_shared_speakers(counts, background.speakers)
            if wanted:
                self.notes.append(
                    "protocol.background is not used, because the background is a corpus of its own."
                )
            wanted = 0
        elif wanted is None:
            wanted = max(1, len(short), round(len(counts) * protocol.background_share))
        folds = assign_roles(
            complete, short, {**self.own_roles(), "background": wanted, "dev": protocol.dev}, protocol.folds
        )
        if background:
            folds = [{**roles, "background": tuple(background.speakers)} for roles in folds]

        if len(folds[0]["targets"]) < protocol.fewest_targets or (wanted and not folds[0]["background"]):
            others = ", ".join(
                f"{len(names)} {role}" for role, names in folds[0].items() if names and role != "left_out"
            )
            raise InputError(
                f"{self.corpus.name} has {len(counts)} speakers ({listing(counts)}), {len(complete)} of them "
                f"with {needed} sessions. That gives {others or 'nobody a role'}; {protocol.name} needs "
                f"at least {protocol.fewest_targets} targets. Check the pattern; or "
                "change protocol.sessions or protocol.background; or give a separate --background."
            )
        if len(folds) < protocol.folds:
            self.notes.append(
                f"{len(folds)} of {protocol.folds} folds are run: the others would repeat the same roles."
            )
        if left_out := folds[0]["left_out"]:
            self.notes.append(
                f"{len(left_out)} speakers with under {needed} sessions are left out: {listing(left_out)}."
            )
        return folds

    def _fold_data(self, fold: int) -> FoldData:
        if fold not in self._by_fold:
            roles = self.folds[fold]
            firsts = [self.sessions[name][0] for name in scattered(roles["background"])[:_DONOR_SPEAKERS]]
            donors = [
                [next(batched(one, (seconds_in([clip]) for clip in one), _DONOR_SECONDS))] for one in firsts
            ]
            self._by_fold[fold] = FoldData(
                self._population(self.sessions[name] for name in roles["background"]),
                self._population(donors),
                self._population(self.sessions[name][: self.timeline.adapted.stop] for name in roles["dev"]),
                roles["dev"],
                self.supplies(fold),
            )
        return self._by_fold[fold]

    def _population(self, speakers: Iterable[Sequence[Sequence[Clip]]]) -> Population:
        kept = [own for sessions in speakers if (own := list(filter(None, map(self.trainable, sessions))))]
        excerpt = self.shards.excerpt([session for sessions in kept for session in sessions])
        return Population(excerpt, offsets_of([len(sessions) for sessions in kept]))


def _described(frontend: FrontEndChain, source: int | Description) -> Description:
    """What the front-end gives, which must be the same for speech in every role."""
    if any(isinstance(step, Extractor) and set(step.on) != set(ROLES) for step in frontend.steps):
        raise Unsuitable("An extractor applies to all speech, so it takes no `on`.")
    description = frontend.describe(source)
    for role in ROLES:
        found = FrontEndChain(steps=tuple(step for step in frontend.steps if role in step.on)).describe(
            source
        )
        if found.embedding != description.embedding or 0 < description.delta_orders != found.delta_orders:
            raise Unsuitable(f"The front-end's `on` would give the {role} speech other columns.")
    return description
