"""From a shard's audio to features, under one condition and through one front-end."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np

from adaptbench.base import Ints, State, Unsuitable
from adaptbench.data import Audio, Features, Speech
from adaptbench.engine.graph import Graph, Stage
from adaptbench.engine.shards import Excerpt, Shard
from adaptbench.engine.sizes import Size
from adaptbench.methods import (
    Background,
    Condition,
    ConditionChain,
    Draws,
    Extractor,
    FeatureStep,
    FrontEnd,
    FrontEndChain,
    names_in,
)
from adaptbench.methods.outputs import check_batch

Step: TypeAlias = tuple[FrontEnd, Stage[State] | None]
"""A front-end step, and what it learned from the background speakers."""

Batch = TypeVar("Batch", Audio, Features)

# Each holds memory and a file descriptor.
_OPEN_SHARDS = 64


@dataclass(frozen=True, eq=False)
class FeaturePipeline:
    """How speech in one role reaches a system."""

    graph: Graph
    conditions: tuple[Condition, ...]
    steps: tuple[Step, ...]
    seed: int
    pooled: bool
    """Whether a front-end may pool a session's utterances. Never for test speech."""
    donors: Callable[[bool], Background]
    """Clean speech for a condition to borrow from; with features, if asked for."""
    _features: dict[Shard, Stage[Any]] = field(default_factory=dict, init=False)

    def features(self, shard: Shard) -> Stage[Any]:
        if shard not in self._features:
            stage, size = self._corrupted(shard.recordings, shard, on_features=False), shard.size
            # Cut after the extractor, which front-ends often share and which may be slow.
            for _, group in groupby(self.steps, lambda step: isinstance(step[0], FeatureStep)):
                steps = tuple(group)
                size = size.after(step for step, _ in steps)
                stage = self._processed(stage, shard, steps, size)
            self._features[shard] = self._corrupted(stage, shard, on_features=True)
        return self._features[shard]

    def with_extractor(self, changes: Mapping[str, Any]) -> Self:
        return replace(self, steps=with_extractor_changed(self.steps, changes))

    def _corrupted(self, stage: Stage[Any], shard: Shard, on_features: bool) -> Stage[Any]:
        steps = [
            each for each in self.conditions if (each.alters_features if on_features else each.alters_audio)
        ]
        if not steps:
            return stage
        chain = ConditionChain.chain(steps)
        donors = self.donors(on_features) if chain.uses_background else None
        speakers, positions = zip(*(each.rsplit("/", 1) for each in shard.session_ids), strict=True)
        draws = Draws(
            shard.utterance_ids, shard.session_ids, str(self.seed), donors, speakers, [*map(int, positions)]
        )
        return self.graph.stage(names_in(chain), _corrupt, stage, chain, draws, size=stage.size)

    def _processed(self, stage: Stage[Any], shard: Shard, steps: tuple[Step, ...], size: Size) -> Stage[Any]:
        chain = FrontEndChain.chain([step for step, _ in steps])
        pools = self.pooled and chain.pools_sessions
        sessions = np.unique(shard.pools, return_inverse=True)[1] if pools else None
        return self.graph.stage(names_in(chain), _process, stage, steps, sessions, size=size.bytes)


def with_extractor_changed(
    steps: Sequence[tuple[FrontEnd, Any]], changes: Mapping[str, Any]
) -> tuple[tuple[FrontEnd, Any], ...]:
    extractors = [step for step, _ in steps if isinstance(step, Extractor)]
    if not extractors or changes.keys() - type(extractors[0]).model_fields.keys():
        raise Unsuitable(f"The front-end has no extractor with the parameter {', '.join(changes)}.")
    changed = type(extractors[0])(**{**dict(extractors[0]), **changes})
    return tuple((changed if step is extractors[0] else step, learned) for step, learned in steps)


def _corrupt(source: Stage[Any], condition: Condition, draws: Draws) -> Audio | Features:
    batch = source.value()
    result = (
        condition.corrupt_audio(batch, draws)
        if isinstance(batch, Audio)
        else condition.corrupt_features(batch, draws)
    )
    check_batch(result, len(batch), condition)
    return result


def _process(source: Stage[Any], steps: Sequence[Step], sessions: Ints | None) -> Any:
    return processed(source.value(), [(step, fit and fit.value()) for step, fit in steps], sessions)


def processed(batch: Audio | Features, steps: Sequence[tuple[FrontEnd, State]], sessions: Ints | None) -> Any:
    """`batch` after each step, which is given what it learned."""
    batch = replace(batch, sessions=sessions)
    utterances = len(batch)
    for step, learned in steps:
        batch = step(batch, learned)
        check_batch(batch, utterances, step)
    return replace(batch, sessions=None)


@dataclass(frozen=True, eq=False)
class FeatureSource:
    """An excerpt and its pipeline: what a stage is given in place of the features themselves."""

    excerpt: Excerpt
    pipeline: FeaturePipeline
    labelled: bool = False

    def keyed_by(self) -> Any:
        excerpt = self.excerpt
        stages = [self.pipeline.features(shard) for shard in excerpt.shards]
        return stages, excerpt.places, excerpt.bounds, excerpt.labels if self.labelled else None

    def open(self) -> "Parts":
        return Parts(self)


class Parts(Sequence[Speech]):
    """The parts of a `FeatureSource`, each gathered from memory-mapped shards when it is asked for."""

    def __init__(self, source: FeatureSource) -> None:
        self._source = source
        self._numbers = range(len(source.excerpt.bounds) - 1)
        self._shard = lru_cache(_OPEN_SHARDS)(
            lambda number: source.pipeline.features(source.excerpt.shards[number]).value()
        )
        self._variants: dict[str, Parts] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        """A part as `Speech`; None for an empty one. A slice gathers nothing yet."""
        if isinstance(index, slice):
            some = copy(self)
            some._numbers = self._numbers[index]
            return some
        excerpt, number = self._source.excerpt, self._numbers[index]
        start, end = excerpt.bounds[number], excerpt.bounds[number + 1]
        if start == end:
            return None
        return Speech(
            gather(excerpt.places[start:end], self._shard),
            excerpt.labels[start:end] if excerpt.labels and self._source.labelled else None,
            extract=lambda changes: self._variant(changes)[number].features,
        )

    def _variant(self, changes: Mapping[str, Any]) -> "Parts":
        name = repr(sorted(changes.items()))
        if name not in self._variants:
            self._variants[name] = replace(
                self._source, pipeline=self._source.pipeline.with_extractor(changes)
            ).open()
        return self._variants[name]


def gather(places: Ints, shard: Callable[[int], Batch]) -> Batch:
    """A copy of the utterances at `places`, so that it leads back to no other speech in their shards."""
    runs = np.split(places, np.flatnonzero(np.diff(places[:, 0])) + 1)
    pieces = [shard(int(run[0, 0])).take(run[:, 1]) for run in runs]
    return type(pieces[0]).join(pieces)
