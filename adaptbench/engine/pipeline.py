"""The stages that every task shares: each role's features, and what is learned from the background."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, TypeVar

from adaptbench.base import Ints, State, Unsuitable
from adaptbench.data import Audio, Speech
from adaptbench.engine.feature_pipeline import FeaturePipeline, FeatureSource, Step, gather
from adaptbench.engine.graph import Graph, Stage
from adaptbench.engine.shards import Excerpt
from adaptbench.methods import (
    Adaptation,
    Background,
    Condition,
    ConditionChain,
    DevSpeakers,
    EvaluationCondition,
    FrontEnd,
    FrontEndChain,
    Method,
    Model,
    Role,
    Scoring,
    TrainedModel,
    names_in,
)
from adaptbench.methods.method import required_by
from adaptbench.methods.outputs import checked_model, sealed

T = TypeVar("T")
Placed = TypeVar("Placed", Condition, FrontEnd)


@dataclass(frozen=True, eq=False)
class Population:
    """Some background speakers' sessions, as parts of an excerpt."""

    excerpt: Excerpt
    bounds: Ints
    """Speaker `i` has parts `bounds[i]:bounds[i + 1]`."""


@dataclass(frozen=True, eq=False)
class FoldData:
    """What methods may be fitted on in one fold."""

    background: Population
    donors: Population
    """The few background clips that conditions may borrow."""
    dev: Population
    dev_names: Sequence[str]
    supplies: Sequence[object]


@dataclass(frozen=True, eq=False)
class PlannedBackground(Background):
    population: Population
    pipeline: FeaturePipeline
    seed: int

    def keyed_by(self) -> Any:
        return self._source, self.population.bounds, self.seed

    @property
    def _source(self) -> FeatureSource:
        return FeatureSource(self.population.excerpt, self.pipeline, labelled=True)

    def speakers(self) -> Sequence[Sequence[Speech]]:
        parts = self._source.open()
        return [parts[start:end] for start, end in pairwise(self.population.bounds)]

    def audio(self) -> Audio:
        excerpt = self.population.excerpt
        audio = gather(excerpt.places, cache(lambda number: excerpt.shards[number].recordings.value()))
        if not isinstance(audio, Audio):
            raise Unsuitable("The background is ready-made features, so it has no audio.")
        return audio

    def under(self, condition: Condition) -> "PlannedBackground":
        added = condition.steps if isinstance(condition, ConditionChain) else (condition,)
        conditions = (*self.pipeline.conditions, *map(_unplaced, added))
        return replace(self, pipeline=replace(self.pipeline, conditions=conditions))

    def trained(self, model: Model) -> TrainedModel:
        return self.pipeline.graph.stage(names_in(model), _train, model, self).value()


@dataclass(frozen=True, eq=False)
class _Supplied(Background):
    """A background, with what one method requires of the task."""

    background: Background
    supplies: Sequence[object]
    seed: int

    def speakers(self) -> Sequence[Sequence[Speech]]:
        return self.background.speakers()

    def supplied(self, kind: type[T]) -> T | None:
        return next((each for each in self.supplies if isinstance(each, kind)), None)

    def audio(self) -> Audio:
        return self.background.audio()

    def under(self, condition: Condition) -> Background:
        return replace(self, background=self.background.under(condition))

    def trained(self, model: Model) -> TrainedModel:
        required = required_by(model)
        return (
            model.train(self)
            if any(isinstance(each, required) for each in self.supplies)
            else self.background.trained(model)
        )


class Pipeline:
    """One front-end under one condition, in one fold and with one seed."""

    def __init__(
        self, graph: Graph, frontend: FrontEndChain, condition: ConditionChain, data: FoldData, seed: int
    ) -> None:
        self.graph, self.data, self.seed, self._condition = graph, data, seed, condition
        background = data.background
        self._feature_pipelines: dict[Role, FeaturePipeline] = {}
        self._sources: dict[tuple[Excerpt, Role, bool], FeatureSource] = {}
        self._trained_on: dict[str, Background] = {}
        self._steps: list[tuple[tuple[Role, ...], Step]] = []
        for placed in frontend.steps:
            step, learned = _unplaced(placed), None
            if step.uses_background:
                so_far: Background = PlannedBackground(
                    background, self._feature_pipeline("background", finished=False), seed
                )
                if DevSpeakers in required_by(step):
                    dev = PlannedBackground(data.dev, self._feature_pipeline("adapt", finished=False), seed)
                    so_far = _Supplied(so_far, [DevSpeakers(dev)], seed)
                learned = graph.stage(names_in(step), _fit_step, step, so_far)
            self._steps.append((placed.on, (step, learned)))
        self.background = PlannedBackground(background, self._feature_pipeline("background"), seed)

    @property
    def frontend_fits(self) -> list[Stage[State] | None]:
        return [learned for _, (_, learned) in self._steps]

    def features(self, excerpt: Excerpt, role: Role, labelled: bool = False) -> FeatureSource:
        if role not in self._feature_pipelines:
            self._feature_pipelines[role] = self._feature_pipeline(role)
        source = FeatureSource(excerpt, self._feature_pipelines[role], labelled)
        return self._sources.setdefault((excerpt, role, labelled), source)

    def model(self, method: Model) -> Stage[TrainedModel]:
        background = self.supplying(method, self.background)
        stage = self.graph.stage(names_in(method), _train, method, background)
        self._trained_on[stage.key] = method.training_data(background)
        return stage

    def learned(self, method: Adaptation | Scoring, model: Stage[TrainedModel]) -> Stage[State] | None:
        """What the method learns from the background speakers, if it has a `fit`."""
        if not method.overrides(Adaptation if isinstance(method, Adaptation) else Scoring, "fit"):
            return None
        background = self.supplying(method, self._trained_on[model.key])
        return self.graph.stage(names_in(method), _fit, method, model, background)

    def supplying(self, method: Method, background: Background) -> Background:
        """`background` with what the method requires and no more, so that equal work is still shared."""
        required = required_by(method)
        supplies = [each for each in self._supplies if isinstance(each, required)]
        return _Supplied(background, supplies, self.seed) if supplies else background

    @cached_property
    def _supplies(self) -> list[object]:
        unseen = [each for each in self._condition.steps if "test" in each.on and "background" not in each.on]
        dev = DevSpeakers(PlannedBackground(self.data.dev, self._feature_pipeline("adapt"), self.seed))
        condition = EvaluationCondition(ConditionChain.chain([_unplaced(each) for each in unseen]))
        return [*([dev] if self.data.dev_names else []), condition, *self.data.supplies]

    def _feature_pipeline(self, role: Role, finished: bool = True) -> FeaturePipeline:
        """Conditions on features act after the whole front-end, so an unfinished one does without them."""
        conditions = [_unplaced(each) for each in self._condition.steps if role in each.on]
        conditions = [each for each in conditions if finished or not each.alters_features]
        return FeaturePipeline(
            self.graph, tuple(conditions), self._steps_on(role), self.seed, role != "test", self._lend
        )

    def _steps_on(self, role: Role) -> tuple[Step, ...]:
        return tuple(step for roles, step in self._steps if role in roles)

    def _lend(self, with_features: bool) -> Background:
        steps = self._steps_on("background") if with_features else ()
        return PlannedBackground(
            self.data.donors, FeaturePipeline(self.graph, (), steps, self.seed, True, self._lend), self.seed
        )


def _unplaced(method: Placed) -> Placed:
    """Without its `on`, which has been acted on, and which would keep equal work from being shared."""
    return method.model_copy(update={"on": type(method).model_fields["on"].default})


def _fit_step(step: FrontEnd, background: Background) -> State:
    return sealed(step.fit(background), step)


def _train(method: Model, background: Background) -> TrainedModel:
    return checked_model(method.train(background), method)


def _fit(method: Adaptation | Scoring, model: Stage[TrainedModel], background: Background) -> State:
    return sealed(method.fit(model.value(), background), method)
