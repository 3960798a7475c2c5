"""Taking speakers through their sessions, one at a time, and measuring what that costs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from adaptbench.base import Difference, Floats, Ints, Mask, Shared, State, Stored, seeded
from adaptbench.data import Speech
from adaptbench.engine.feature_pipeline import FeatureSource
from adaptbench.engine.graph import Stage
from adaptbench.engine.pipeline import Pipeline
from adaptbench.engine.shards import Excerpt
from adaptbench.engine.suite import Cell
from adaptbench.methods import (
    Adaptation,
    BadOutput,
    Claim,
    Context,
    DevSpeakers,
    Scoring,
    Speaker,
    TrainedModel,
    names_in,
)
from adaptbench.methods.method import required_by
from adaptbench.methods.outputs import frozen, sealed
from adaptbench.stats.measured import COSTS


@dataclass(frozen=True, eq=False)
class Schedule:
    """All that some speakers' models learn from. Part `i` of each excerpt belongs to speaker `i`."""

    names: tuple[str, ...]
    enrolment: Excerpt | None
    updates: tuple[Excerpt, ...]
    """One for each step from 1 on."""
    background: bool = False
    """Background speakers, such as a cohort, get the background's condition and front-end."""
    text: str | None = None
    """What everyone says, if trials are text-dependent."""


@dataclass(frozen=True, eq=False)
class Stream(Stored):
    """One step's utterances, dealt anew to the speakers. No method sees it."""

    utterances: Ints
    """Positions in the step's excerpt."""
    bounds: Ints
    """Speaker `i` is given `utterances[bounds[i]:bounds[i + 1]]`."""
    talkers: Ints
    """Who really spoke each."""

    def applied_to(self, source: FeatureSource) -> FeatureSource:
        places = source.excerpt.places[self.utterances]
        return replace(
            source, excerpt=replace(source.excerpt, places=places, bounds=self.bounds, labels=None)
        )


@dataclass(frozen=True, eq=False)
class SpeakerHistory(Stored):
    """Every speaker at every step, each as a difference from the model that they share."""

    distinct: list[Difference]
    index: Ints
    """(steps, speakers), into `distinct`. A speaker whom a step left alone is stored once."""
    tallies: list[dict[str, float]]
    """For each step, `COSTS` and the method's counters, summed over the speakers."""
    logs: list[list[dict[str, list[Floats]]]]
    """For each step and speaker, the update's `context.log`."""

    def at(self, step: int, shared: Shared) -> list[Speaker]:
        numbers = self.index[step].tolist()
        speakers = {number: self.distinct[number].added_to(shared) for number in set(numbers)}
        return [speakers[number] for number in numbers]

    def changed(self, step: int) -> Mask:
        """(speakers,): whom this step's update changed."""
        return np.asarray(self.index[step] != (self.index[step - 1] if step else 0))


@dataclass(frozen=True, eq=False)
class Adapter:
    """An adaptation with the model that it starts from, and what it learned in advance."""

    adaptation: Adaptation
    model: TrainedModel
    learned: State
    seed: int

    @cached_property
    def shared(self) -> Shared:
        """What no speaker need keep."""
        return Shared((self.model, self.learned))

    def advance(
        self, speaker: Speaker, session: Speech, context: Context, enrol: bool
    ) -> tuple[Speaker, float]:
        """The speaker after one session, and the seconds that took. One with no speech changes nothing."""
        if not len(self.model.select(session).frames):
            context.count("silent_sessions")
            return speaker, 0.0
        adaptation, start = self.adaptation, self.model.clock()
        adapted = (
            adaptation.enrol(session, context) if enrol else adaptation.update(speaker, session, context)
        )
        seconds = self.model.clock() - start
        if not isinstance(adapted, Speaker):
            raise BadOutput(adaptation, f"a {type(adapted).__name__}, not a Speaker")
        return adapted, seconds

    def update_context(self, name: str, step: int, claim: Claim) -> Context:
        return Context(self.model, self.learned, seeded(self.seed, name, step), claim=claim)

    def estimate(
        self, speakers: Sequence[Speaker], utterances: Sequence[Speech], counters: Counter[str]
    ) -> Sequence[Any]:
        found = self.adaptation.estimate(list(map(self._copy, speakers)), utterances, self._context(counters))
        if len(found) != len(utterances):
            raise BadOutput(self.adaptation, f"{len(found)} compensations for {len(utterances)} utterances")
        return found

    def compensate(self, speaker: Speaker, compensation: Any, counters: Counter[str]) -> Speaker:
        return self.adaptation.compensate(self._copy(speaker), compensation, self._context(counters))

    # A fresh generator and a copy of the state: nothing carries over from one test utterance to the next.
    def _context(self, counters: Counter[str]) -> Context:
        return Context(self.model, self.learned, seeded(self.seed, "utterance"), counters)

    def _copy(self, speaker: Speaker) -> Speaker:
        if speaker.state is None:
            return speaker
        return replace(speaker, state=sealed(speaker.state, self.adaptation, self.shared))


@dataclass(frozen=True, eq=False)
class PlannedAdapter:
    """An `Adapter` as a stage is given it."""

    adaptation: Adaptation
    model: Stage[TrainedModel]
    fitted: Stage[State] | None
    seed: int

    @classmethod
    def of(cls, pipeline: Pipeline, cell: Cell) -> Self:
        adaptation, model = cell.adaptation.method, pipeline.model(cell.model.method)
        return cls(adaptation, model, pipeline.learned(adaptation, model), pipeline.seed)

    def open(self) -> Adapter:
        return Adapter(self.adaptation, self.model.value(), self.fitted and self.fitted.value(), self.seed)

    def beside(self, scoring: Scoring) -> str:
        """The methods at work when this one's speakers are tested."""
        at_test_time = f" with {names_in(self.adaptation)}" if self.adaptation.per_utterance else ""
        return names_in(scoring) + at_test_time


def speaker_history(
    pipeline: Pipeline,
    adapter: PlannedAdapter,
    schedule: Schedule,
    streams: Stage[list[Stream]] | None = None,
) -> Stage[SpeakerHistory]:
    """`streams` deal the updates' utterances anew. The adaptation is handed only the speech."""
    adaptation, background = adapter.adaptation, schedule.background
    enrolment = schedule.enrolment and pipeline.features(
        schedule.enrolment, "background" if background else "enrol", labelled=True
    )
    updates = [
        pipeline.features(excerpt, "background" if background else "adapt", adaptation.supervised)
        for excerpt in schedule.updates
    ]
    dev = pipeline.data.dev_names if DevSpeakers in required_by(adaptation) else ()
    claims = {name: Claim(dev.index(name) if name in dev else None, schedule.text) for name in schedule.names}
    return pipeline.graph.stage(names_in(adaptation), _adapt, adapter, claims, enrolment, updates, streams)


def _adapt(
    planned: PlannedAdapter,
    claims: Mapping[str, Claim],
    enrolment: FeatureSource | None,
    updates: Sequence[FeatureSource],
    streams: Stage[list[Stream]] | None,
) -> SpeakerHistory:
    adapter, adaptation = planned.open(), planned.adaptation
    if streams:
        updates = [stream.applied_to(each) for stream, each in zip(streams.value(), updates, strict=True)]
    parts = [source.open() if source else [None] * len(claims) for source in (enrolment, *updates)]
    distinct = [Difference.of(Speaker(adapter.model), adapter.shared)]
    index = np.zeros((len(parts), len(claims)), np.int64)
    tallies: list[Counter[str]] = [Counter(dict.fromkeys(COSTS, 0)) for _ in parts]
    logs: list[list[dict[str, list[Floats]]]] = [[{} for _ in claims] for _ in parts]
    for number, (name, claim) in enumerate(claims.items()):
        speaker, size = Speaker(adapter.model), 0
        for step, tally in enumerate(tallies):
            if (session := parts[step][number]) is not None:
                before, context = speaker, adapter.update_context(name, step, claim)
                speaker, seconds = adapter.advance(speaker, session, context, enrol=step == 0)
                tally.update({**context.counters, "update_seconds": seconds})
                logs[step][number] = dict(context.log)
                if speaker is not before:
                    size = sum(array.nbytes for array in frozen(speaker, adaptation, adapter.shared)[1])
                    # Testing needs the state only to adapt at test time, and it may be large.
                    kept = speaker if adaptation.per_utterance else replace(speaker, state=None)
                    distinct.append(Difference.of(kept, adapter.shared))
                    index[step:, number] = len(distinct) - 1
            tally["state_bytes"] += size
    return SpeakerHistory(distinct, index, [dict(tally) for tally in tallies], logs)


def step_figures(
    histories: Sequence[SpeakerHistory], step: int, counters: Iterable[Mapping[str, float]]
) -> dict[str, float]:
    """Costs as means a speaker; and as totals, the updates' counters and those of the tests."""
    totals: Counter[str] = Counter()
    for each in (*counters, *(history.tallies[step] for history in histories)):
        totals.update(each)
    speakers = sum(each.index.shape[1] for each in histories)
    return {name: float(total / speakers if name in COSTS else total) for name, total in totals.items()}
