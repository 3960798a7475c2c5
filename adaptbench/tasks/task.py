"""What every task does: cast the speakers, list the trials, and plan each cell's stages."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from adaptbench.base import InputError, State, Stored, Table, Unsuitable, listing, offsets_of
from adaptbench.graph import Graph, Stage
from adaptbench.intake import Corpus, Session
from adaptbench.methods import ROLES, Extractor, FrontEndChain, Metric, Setting
from adaptbench.suite import Cell
from adaptbench.tasks.pipeline import Pipeline, Population, Strangers
from adaptbench.tasks.protocol import Protocol, Speakers, Timeline
from adaptbench.tasks.roles import (
    Roles,
    alike_in_every_fold,
    assign_roles,
    refuse_shared_recordings,
    refuse_shared_speakers,
)
from adaptbench.tasks.shards import Shelves, batched, scattered, seconds_in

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
    """For each step, what each normaliser learned from the dev speakers."""


class Task(ABC):
    name: ClassVar[str]
    protocol_type: ClassVar[type[Protocol]] = Protocol
    defaults: ClassVar[Mapping[str, Any]]
    """What a suite may leave out."""
    enrols: ClassVar[bool]
    background_share: ClassVar[float]
    """Of the speakers, when the protocol does not say."""
    fewest_targets: ClassVar[int]

    def __init__(
        self, protocol: Protocol, corpus: Corpus, background: Corpus | None, graph: Graph, rate: int
    ) -> None:
        self.protocol, self.corpus, self.graph, self.rate = protocol, corpus, graph, rate
        self.notes: list[str] = []
        counts = {name: len(sessions) for name, sessions in corpus.speakers.items()}
        self.timeline = Timeline.of(protocol, list(counts.values()), int(self.enrols))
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
        refuse_shared_recordings(
            self.sessions, self.sessions.keys() - evaluated, self.timeline.first_tests[-1]
        )

        self.speakers = [name for name in own if name in evaluated]
        """Those who are ever tested. A trial refers to them by position."""
        self.utterances = [clip for name in self.speakers for session in own[name] for clip in session]
        """Their clips. A trial refers to them by position."""
        self.shelves = Shelves(graph, rate)
        for names in alike_in_every_fold(own, self.folds):
            self.shelves.add(corpus, {name: own[name] for name in names})
        if background:
            self.shelves.add(background, background.speakers)
        self._populations = [self._background_of(roles) for roles in self.folds]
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
        """The stages of all that the cell's system learns from the background, for the run folder to keep."""
        pipeline = self.pipeline(cell, fold, seed)
        model = pipeline.model(cell.model.method)
        fits = {
            axis: pipeline.learned(cell.choices[axis].method, model) for axis in ("adaptation", "scoring")
        }
        return {"frontend": pipeline.frontend_fits, "model": model, **fits}

    def own_roles(self) -> Mapping[str, Speakers]:
        """Roles beyond `background` and `dev`."""
        return {}

    def strangers(self, fold: int) -> Strangers | None:
        """Whom an adaptation that `needs_strangers` is given."""
        return None

    def check(self, cell: Cell, metrics: Sequence[Metric]) -> None:
        """Raise `Unsuitable` for a cell that cannot work."""
        frontend: FrontEndChain = cell.frontend.method
        if any(isinstance(step, Extractor) and set(step.on) != set(ROLES) for step in frontend.steps):
            raise Unsuitable("An extractor applies to all speech, so it takes no `on`.")
        if self.corpus.ready_made and cell.condition.method.alters_audio:
            raise Unsuitable("The condition works on audio, but the corpus holds ready-made features.")
        if self.enrols and not cell.adaptation.method.follows_speakers:
            raise Unsuitable(
                "The adaptation works on test utterances only, so nobody would be enrolled. "
                'Put one that learns the speaker before it, as in ["map", ...].'
            )
        description = frontend.describe(self.corpus.ready_made or self.rate)
        for role in ROLES:
            own = FrontEndChain(steps=tuple(step for step in frontend.steps if role in step.on))
            found = own.describe(self.corpus.ready_made or self.rate)
            if found.embedding != description.embedding or 0 < description.delta_orders != found.delta_orders:
                raise Unsuitable(f"The front-end's `on` would give the {role} speech other columns.")
        setting = Setting(self.name, description, frontend, cell.model.method)
        for top in (*(choice.method for choice in cell.choices.values()), *metrics):
            for method in top.walk():
                if method.tasks is not None and self.name not in method.tasks:
                    raise Unsuitable(
                        f"{method.name} serves the task {listing(method.tasks)}, not {self.name}."
                    )
                method.check(setting)
        for metric in metrics:
            if absent := set(metric.columns) - self.columns(cell):
                raise Unsuitable(
                    f"The metric {metric.name} reads {listing(sorted(absent))}, which is not produced."
                )
            if metric.needs_dev and not self.protocol.dev:
                raise Unsuitable(f"The metric {metric.name} is fitted on dev speakers: set protocol.dev.")

    def pipeline(self, cell: Cell, fold: int, seed: int) -> Pipeline:
        key = (cell.frontend, cell.condition, fold, seed)
        if key not in self._pipelines:
            methods = (cell.frontend.method, cell.condition.method)
            self._pipelines[key] = Pipeline(
                self.graph, *methods, *self._populations[fold], seed, self.strangers(fold)
            )
        return self._pipelines[key]

    def _cast(self, counts: Mapping[str, int], background: Corpus | None) -> list[Roles]:
        protocol, needed = self.protocol, self.timeline.sessions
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
            wanted = max(1, len(short), round(len(counts) * self.background_share))
        folds = assign_roles(
            complete, short, {**self.own_roles(), "background": wanted, "dev": protocol.dev}, protocol.folds
        )
        if background:
            folds = [{**roles, "background": tuple(background.speakers)} for roles in folds]

        if len(folds[0]["targets"]) < self.fewest_targets or not folds[0]["background"]:
            others = ", ".join(
                f"{len(names)} {role}" for role, names in folds[0].items() if names and role != "left_out"
            )
            raise InputError(
                f"{self.corpus.name} has {len(counts)} speakers ({listing(counts)}), {len(complete)} of them "
                f"with {needed} sessions. That gives {others or 'nobody a role'}; {self.name} needs at least "
                f"{self.fewest_targets} targets and 1 background speaker. Check the pattern; or change "
                "protocol.sessions or protocol.background; or give a separate --background."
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

    def _background_of(self, roles: Roles) -> tuple[Population, Population]:
        """The background speakers, and the few of their clips that conditions may borrow."""
        everyone = [self.sessions[name] for name in roles["background"]]
        firsts = [self.sessions[name][0] for name in scattered(roles["background"])[:_DONOR_SPEAKERS]]
        donors = [
            [next(batched(first, (seconds_in([clip]) for clip in first), _DONOR_SECONDS))] for first in firsts
        ]
        return self._population(everyone), self._population(donors)

    def _population(self, speakers: Sequence[Sequence[Sequence[Any]]]) -> Population:
        excerpt = self.shelves.excerpt([session for sessions in speakers for session in sessions])
        return Population(excerpt, offsets_of([len(sessions) for sessions in speakers]))
