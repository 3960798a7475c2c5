"""The stages that every task shares: what each role hears, and what is learned from the background."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

from adaptbench.base import Ints, State, Unsuitable
from adaptbench.graph import Graph, Stage
from adaptbench.methods import (
    Adaptation,
    Background,
    Condition,
    ConditionChain,
    FrontEnd,
    FrontEndChain,
    Model,
    Role,
    Scoring,
)
from adaptbench.models import AcousticModel
from adaptbench.signal import Audio, Speech
from adaptbench.tasks.checks import BadOutput, check_finite, names_in, sealed
from adaptbench.tasks.hearing import Heard, Hearing, Step, gather
from adaptbench.tasks.shards import Excerpt

Placed = TypeVar("Placed", Condition, FrontEnd)


@dataclass(frozen=True, eq=False)
class Population:
    """Some background speakers' sessions, as parts of an excerpt."""

    excerpt: Excerpt
    bounds: Ints
    """Speaker `i` has parts `bounds[i]:bounds[i + 1]`."""


@dataclass(frozen=True, eq=False)
class Strangers:
    """Speakers who trained nothing and are not reported on."""

    names: Sequence[str]
    population: Population


@dataclass(frozen=True, eq=False)
class PlannedBackground(Background):
    population: Population
    hearing: Hearing
    seed: int

    def keyed_by(self) -> Any:
        return self._heard, self.population.bounds, self.seed

    @property
    def _heard(self) -> Heard:
        return Heard(self.population.excerpt, self.hearing, labelled=True)

    def speakers(self) -> Sequence[Sequence[Speech]]:
        parts = self._heard.open()
        return [parts[start:end] for start, end in pairwise(self.population.bounds)]

    def audio(self) -> Audio:
        excerpt = self.population.excerpt
        audio = gather(excerpt.places, cache(lambda number: excerpt.shards[number].recordings.value()))
        if not isinstance(audio, Audio):
            raise Unsuitable("The background is ready-made features, so it has no audio.")
        return audio

    def under(self, condition: Condition) -> "PlannedBackground":
        added = condition.steps if isinstance(condition, ConditionChain) else (condition,)
        conditions = (*self.hearing.conditions, *map(_unplaced, added))
        return replace(self, hearing=replace(self.hearing, conditions=conditions))

    def trained(self, model: Model) -> AcousticModel:
        return self.training(model).value()

    def training(self, model: Model) -> Stage[AcousticModel]:
        return self.hearing.graph.stage(names_in(model), _train, model, self)


@dataclass(frozen=True, eq=False)
class _WithStrangers(Background):
    background: Background
    held_out: Background
    seed: int

    def speakers(self) -> Sequence[Sequence[Speech]]:
        return self.background.speakers()

    def strangers(self) -> Sequence[Sequence[Speech]]:
        return self.held_out.speakers()

    def audio(self) -> Audio:
        return self.background.audio()

    def under(self, condition: Condition) -> Background:
        return self.background.under(condition)

    def trained(self, model: Model) -> AcousticModel:
        return self.background.trained(model)


class Pipeline:
    """One front-end under one condition, in one fold and with one seed."""

    def __init__(
        self,
        graph: Graph,
        frontend: FrontEndChain,
        condition: ConditionChain,
        background: Population,
        donors: Population,
        seed: int,
        strangers: Strangers | None = None,
    ) -> None:
        self.graph, self.seed, self._strangers = graph, seed, strangers
        self._condition, self._donors = condition, donors
        self._hearings: dict[Role, Hearing] = {}
        self._heard: dict[tuple[Excerpt, Role, bool], Heard] = {}
        self._trained_on: dict[str, Background] = {}
        self._steps: list[tuple[tuple[Role, ...], Step]] = []
        for placed in frontend.steps:
            step, learned = _unplaced(placed), None
            if step.learns:
                so_far = PlannedBackground(background, self._hearing("background", finished=False), seed)
                learned = graph.stage(names_in(step), _fit_step, step, so_far)
            self._steps.append((placed.on, (step, learned)))
        self.background = PlannedBackground(background, self._hearing("background"), seed)

    @property
    def frontend_fits(self) -> list[Stage[State] | None]:
        return [learned for _, (_, learned) in self._steps]

    def heard(self, excerpt: Excerpt, role: Role, labelled: bool = False) -> Heard:
        if role not in self._hearings:
            self._hearings[role] = self._hearing(role)
        heard = Heard(excerpt, self._hearings[role], labelled)
        return self._heard.setdefault((excerpt, role, labelled), heard)

    def model(self, method: Model) -> Stage[AcousticModel]:
        unheard = [
            each for each in self._condition.steps if "test" in each.on and "background" not in each.on
        ]
        method = method.tested_under(ConditionChain.chain([_unplaced(each) for each in unheard]))
        stage = self.background.training(method)
        self._trained_on[stage.key] = method.heard(self.background)
        return stage

    def learned(self, method: Adaptation | Scoring, model: Stage[AcousticModel]) -> Stage[State] | None:
        """What the method learns from the background speakers, if it has a `fit`."""
        if not method.overrides(Adaptation if isinstance(method, Adaptation) else Scoring, "fit"):
            return None
        background = self._trained_on[model.key]
        if strangers := self.strangers_for(method):  # heard as the updates that they will be set beside
            held_out = PlannedBackground(strangers.population, self._hearing("adapt"), self.seed)
            background = _WithStrangers(background, held_out, self.seed)
        return self.graph.stage(names_in(method), _fit, method, model, background)

    def strangers_for(self, method: Adaptation | Scoring) -> Strangers | None:
        wanted = isinstance(method, Adaptation) and any(each.needs_strangers for each in method.parts())
        return self._strangers if wanted else None

    def _hearing(self, role: Role, finished: bool = True) -> Hearing:
        """Conditions on features act after the whole front-end, so an unfinished one does without them."""
        conditions = [_unplaced(each) for each in self._condition.steps if role in each.on]
        conditions = [each for each in conditions if finished or not each.alters_features]
        return Hearing(
            self.graph, tuple(conditions), self._steps_on(role), self.seed, role != "test", self._lend
        )

    def _steps_on(self, role: Role) -> tuple[Step, ...]:
        return tuple(step for roles, step in self._steps if role in roles)

    def _lend(self, with_features: bool) -> Background:
        steps = self._steps_on("background") if with_features else ()
        return PlannedBackground(
            self._donors, Hearing(self.graph, (), steps, self.seed, True, self._lend), self.seed
        )


def _unplaced(method: Placed) -> Placed:
    """Without its `on`, which has been acted on, and which would keep equal work from being shared."""
    return method.model_copy(update={"on": type(method).model_fields["on"].default})


def _fit_step(step: FrontEnd, background: Background) -> State:
    return sealed(step.fit(background), step)


def _train(method: Model, background: Background) -> AcousticModel:
    model = method.train(background)
    if not isinstance(model, AcousticModel):
        raise BadOutput(method, f"a {type(model).__name__}, not an AcousticModel")
    for values in (model.gaussians.weights, model.gaussians.means, model.gaussians.covariances):
        check_finite(values, method)
    return model


def _fit(method: Adaptation | Scoring, model: Stage[AcousticModel], background: Background) -> State:
    return sealed(method.fit(model.value(), background), method)
