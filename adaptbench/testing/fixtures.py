"""A small working system, and ordinary and awkward speech for a method to be tried on within it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, islice, product
from typing import Any

import numpy as np

from adaptbench.base import InputError, Unsuitable, seeded
from adaptbench.data import Audio, Clip, Speech, Words
from adaptbench.engine import Adapter, Cell, Pipeline, Task
from adaptbench.engine.deployment.frontend import FittedFrontEnd
from adaptbench.engine.graph.cache import Cache
from adaptbench.engine.intake.checking import SHORTEST_SECONDS
from adaptbench.engine.plan import Plan, make_plan
from adaptbench.engine.shards import as_batch
from adaptbench.engine.suite import AXES, Choice, read_suite
from adaptbench.engine.workspace import Workspace
from adaptbench.methods import Background, Condition, Context, FrontEnd, Method, Metric, Speaker, TrainedModel
from adaptbench.methods.method import required_by
from adaptbench.methods.outputs import sealed
from adaptbench.registry import Registry

_REPLACEABLE = ("frontend", "model", "adaptation", "scoring")
_MOST_VARIANTS = 500


@dataclass(frozen=True, eq=False)
class Sample:
    about: str
    audio: Audio
    words: tuple[Words, ...]


@dataclass(frozen=True, eq=False)
class Fixture:
    """One cell of a task's example."""

    plan: Plan
    cell: Cell
    example: Cell | None = None
    """The cell that this one was made from, by putting other methods in."""
    ordinary: bool = False
    """Its `awkward` and `short` samples are then plain speech, so that no lesser fault hides another."""

    @property
    def as_given(self) -> "Fixture":
        return replace(self, cell=self.example or self.cell, example=None)

    @cached_property
    def model(self) -> TrainedModel:
        return self._pipeline.model(self.cell.model.method).value()

    @cached_property
    def sessions(self) -> list[list[Sample]]:
        """Those of each target speaker."""
        experiment = self.plan.experiment
        return [
            [self._sample(each) for each in experiment.sessions[name]]
            for name in experiment.folds[0]["targets"]
        ]

    @cached_property
    def awkward(self) -> Sample:
        """One batch: speech, digital silence, the shortest clip allowed, and speech that zeros lead into."""
        usual = self.sessions[0][-1]
        if self.ordinary:
            other = self.sessions[-1][0]
            audio = Audio.join([each.audio.take([0, 1]) for each in (usual, other)])
            return Sample("ordinary speech", audio, usual.words[:2] + other.words[:2])
        first, second, *_ = usual.audio
        rate, loudest = usual.audio.rate, int(np.abs(first).argmax())
        short = np.roll(first, -loudest)[: round(SHORTEST_SECONDS * rate)]
        clips = [first, np.zeros(1000), short, np.pad(second / 10, (rate // 5, 0))]
        words = (usual.words[0],) * 3 + (usual.words[1],)
        return Sample("speech beside silence and a short clip", Audio.of(clips, rate), words)

    @cached_property
    def short(self) -> Sample:
        if self.ordinary:
            return self.sessions[0][0]
        return Sample("one short clip", self.awkward.audio.take([2]), self.awkward.words[2:3])

    def background(self, method: Method) -> Background:
        return self._pipeline.supplying(method, self._pipeline.background)

    def adapter(self, model: TrainedModel | None = None) -> Adapter:
        """The cell's own adaptation, starting from its model or from another."""
        method, model = self.cell.adaptation.method, model or self.model
        return Adapter(method, model, sealed(method.fit(model, self.background(method)), method), 1)

    def speakers(self, adapter: Adapter) -> list[Speaker]:
        """The targets, after one session."""
        enrols, method = self.plan.experiment.task.enrols, adapter.adaptation
        sessions = (self.features(own[0], enrols or method.supervised) for own in self.sessions)
        adapted = (
            adapter.advance(
                Speaker(adapter.model), each, self.context(adapter.learned, adapter.model), enrols
            )
            for each in sessions
        )
        return [sealed(speaker, method) for speaker, _ in adapted]

    def features(self, sample: Sample, labelled: bool = True) -> Speech:
        frontend = FittedFrontEnd(self.cell.frontend.method, self._frontend_fits)
        return frontend.features(sample.audio, "test", sample.words if labelled else None)

    def context(self, learned: Any = None, model: TrainedModel | None = None) -> Context:
        return Context(model or self.model, learned, seeded("fixture"))

    def with_method(self, axis: str, steps: Sequence[Method]) -> "Fixture":
        cell = replace(self.cell, **{axis: Choice("tried", {}, AXES[axis].chain(steps))})
        return Fixture(self.plan, cell, self.example or self.cell)

    def placed(self, method: Method) -> "Fixture":
        """With `method` alone, or else chained with this cell's own. Raises `Unsuitable` if nothing works."""
        experiment = self.plan.experiment
        if method.kind not in AXES:
            experiment.check(self.cell, [method] if isinstance(method, Metric) else [])
            experiment.setting(self.cell).admit(method)
            return self
        entry = self.cell.choices[method.kind].method.as_entry()
        own = entry if isinstance(entry, list) else [self.cell.choices[method.kind].method]
        reasons: dict[str, None] = {}
        for steps in ([method], [*own, method], [method, *own]):
            try:
                fixture = self.with_method(method.kind, steps)
                # A method on signals is tried by itself, so the rest of the cell need not suit its output.
                if isinstance(method, Condition | FrontEnd):
                    experiment.check_signals(fixture.cell)
                else:
                    experiment.check(fixture.cell, [])
                return fixture
            except Unsuitable as reason:
                reasons[str(reason)] = None
        raise Unsuitable(" ".join(reasons))

    def variants(self, companions: Sequence[Method]) -> Iterator["Fixture"]:
        """This cell, and then with some of the `companions` in place of its own methods."""
        axes = [[None, *(each for each in companions if each.kind == axis)] for axis in _REPLACEABLE]
        for chosen in islice(product(*axes), _MOST_VARIANTS):
            with suppress(Unsuitable):
                fixture = self
                for method in filter(None, chosen):
                    fixture = fixture.with_method(method.kind, [method])
                yield fixture

    @cached_property
    def _pipeline(self) -> Pipeline:
        return self.plan.experiment.pipeline(self.cell, 0, 1)

    @cached_property
    def _frontend_fits(self) -> list[Any]:
        return [fit and fit.value() for fit in self._pipeline.frontend_fits]

    def _sample(self, session: Sequence[Clip]) -> Sample:
        utterances = [clip.utterance for clip in session]
        audio: Any = as_batch(map(self.plan.corpus.source.read, utterances), self.plan.experiment.rate)
        return Sample(
            "ordinary speech", audio, tuple(tuple((each.text or "").split()) for each in utterances)
        )


@cache
def fixtures(
    task: type[Task], plugins: tuple[type[Method], ...] = (), family: type[TrainedModel] = TrainedModel
) -> list[Fixture]:
    """The task's examples, or the first of them with the model `family`'s own example in it."""
    tables = _example_of(family)
    suites = [{**suite, **tables, "task": task} for suite in task.examples[: 1 if tables else None]]
    with Workspace(plugins, jobs=0, quiet=True) as workspace:
        plans = [make_plan(read_suite(suite), workspace) for suite in suites]
    return [Fixture(plan, cell) for plan in plans for cell in plan.repeats]


def _example_of(family: type[TrainedModel]) -> Mapping[str, Any]:
    return family.example(Cache.default().folder / "examples")


@cache
def installed_tasks() -> list[Any]:
    return [entry.method for entry in Registry().of_kind("task")]


def placements(method: Method, companions: Sequence[type[Method]] = ()) -> Iterator[Fixture]:
    """For each task, the first of its examples that suits the method, with the method in place.

    `companions` come with the method, as a recogniser does with a new kind of model.
    """
    instances = [
        each()
        for each in companions
        if each.kind in _REPLACEABLE
        and each.kind != method.kind
        and not any(field.is_required() for field in each.model_fields.values())
    ]
    new: list[Any] = [each for each in companions if each.kind == "task" and each not in installed_tasks()]
    reasons: dict[str, None] = {}
    families: list[Any] = [kind for kind in required_by(method) if issubclass(kind, TrainedModel)]
    served = False
    for task in (*installed_tasks(), *new):
        own = fixtures(task, not_installed(companions) if task in new else ())
        for family in filter(_example_of, dict.fromkeys(families)):
            with suppress(InputError):  # the family does not suit this task
                own = [*own, *fixtures(task, not_installed(companions), family)]
        # The examples as they are come first.
        for fixture in chain(
            own, (variant for each in own for variant in islice(each.variants(instances), 1, None))
        ):
            try:
                placed = fixture.placed(method)
            except Unsuitable as reason:
                if fixture in own:
                    reasons[str(reason)] = None
            else:
                served = True
                yield placed
                break
    if not served:
        raise Unsuitable(f"It suits none of the systems that it could be checked in. {' '.join(reasons)}")


def not_installed(methods: Sequence[type[Method]]) -> tuple[type[Method], ...]:
    installed = Registry().entries
    return tuple(each for each in methods if (each.kind, each.name) not in installed)
