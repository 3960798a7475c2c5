"""Taking speakers through their sessions, one at a time, and measuring what that costs."""

import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from adaptbench.base import Floats, Ints, State, Stored, seeded, stored_bytes
from adaptbench.graph import Stage
from adaptbench.methods import Adaptation, Context
from adaptbench.methods.adaptation import admitted
from adaptbench.models import AcousticModel, Speaker
from adaptbench.signal import Speech
from adaptbench.stats.measured import COSTS
from adaptbench.tasks.checks import BadOutput, names_in, sealed
from adaptbench.tasks.hearing import Heard
from adaptbench.tasks.pipeline import Pipeline
from adaptbench.tasks.shards import Excerpt
from adaptbench.tasks.streams import Stream

# CPU time, so that a busy machine does not skew the costs. On Windows that ticks only every 16 ms.
_clock = time.perf_counter if os.name == "nt" else time.process_time

Adapt: TypeAlias = Callable[[Speaker, Speech, Counter[str]], Speaker]
"""From a speaker and one test utterance, the speaker to use for that utterance."""


@dataclass(frozen=True, eq=False)
class Course:
    """All that some speakers' models learn from. Part `i` of each excerpt belongs to speaker `i`."""

    names: tuple[str, ...]
    enrolment: Excerpt | None
    updates: tuple[Excerpt, ...]
    """One for each step from 1 on."""
    background: bool = False
    """Background speakers, such as a cohort, are heard as the background is."""


@dataclass(frozen=True, eq=False)
class Followed(Stored):
    """Every speaker at every step."""

    distinct: list[Speaker]
    index: Ints
    """(steps, speakers), into `distinct`. A speaker whom a step left alone is stored once."""
    tallies: list[dict[str, float]]
    """For each step, `COSTS` and the method's counters, summed over the speakers."""
    admitted: list[Floats]
    """For each step from 1 on, how much the updates took of each utterance that they were given."""

    def at(self, step: int) -> list[Speaker]:
        return [self.distinct[number] for number in self.index[step]]


def following(
    pipeline: Pipeline,
    adaptation: Adaptation,
    model: Stage[AcousticModel],
    course: Course,
    streams: Stage[list[Stream]] | None = None,
) -> Stage[Followed]:
    """`streams` deal the updates' utterances anew. The adaptation is handed only the speech."""
    enrolment = course.enrolment and pipeline.heard(
        course.enrolment, "background" if course.background else "enrol", True
    )
    updates = [
        pipeline.heard(excerpt, "background" if course.background else "adapt", adaptation.supervised)
        for excerpt in course.updates
    ]
    learned = pipeline.learned(adaptation, model)
    strangers = pipeline.strangers_for(adaptation)
    arguments = (adaptation, model, learned, course.names, enrolment, updates, streams, pipeline.seed)
    return pipeline.graph.stage(
        names_in(adaptation), _follow, *arguments, strangers.names if strangers else ()
    )


def advance(
    adaptation: Adaptation, speaker: Speaker, session: Speech, context: Context, enrol: bool
) -> tuple[Speaker, float]:
    """The speaker after one session, and the seconds that took. A session with no speech changes nothing."""
    if not len(context.model.select(session).frames):
        context.count("silent_sessions")
        return speaker, 0.0
    start = _clock()
    adapted = adaptation.enrol(session, context) if enrol else adaptation.update(speaker, session, context)
    seconds = _clock() - start
    if not isinstance(adapted, Speaker):
        raise BadOutput(adaptation, f"a {type(adapted).__name__}, not a Speaker")
    return adapted, seconds


def _follow(
    adaptation: Adaptation,
    model: Stage[AcousticModel],
    fitted: Stage[State] | None,
    names: Sequence[str],
    enrolment: Heard | None,
    updates: Sequence[Heard],
    streams: Stage[list[Stream]] | None,
    seed: int,
    strangers: Sequence[str],
) -> Followed:
    background, learned = model.value(), fitted and fitted.value()
    if streams:
        updates = [stream.applied_to(heard) for stream, heard in zip(streams.value(), updates, strict=True)]
    sessions = [enrolment, *updates]
    taken: list[list[Floats]] = [[np.empty(0)] for _ in sessions]
    parts = [heard.open() if heard else [None] * len(names) for heard in sessions]
    distinct, index = [Speaker(background)], np.zeros((len(sessions), len(names)), np.int64)
    tallies: list[Counter[str]] = [Counter(dict.fromkeys(COSTS, 0)) for _ in sessions]
    for number, name in enumerate(names):
        speaker, size = distinct[0], 0
        place = strangers.index(name) if name in strangers else None
        for step, tally in enumerate(tallies):
            if (session := parts[step][number]) is not None:
                context = Context(background, learned, seeded(seed, name, step), tally, among_strangers=place)
                before = speaker
                speaker, seconds = advance(adaptation, speaker, session, context, enrol=step == 0)
                tally.update({"update_seconds": seconds})
                taken[step].append(admitted(before, speaker, session, context))
                if speaker is not before:
                    size = stored_bytes(speaker, shared=(background, learned))
                    # Scoring needs the state only for a per-utterance hook, and it may be large.
                    kept = speaker if adaptation.per_utterance else replace(speaker, state=None)
                    sealed(speaker, adaptation)
                    distinct.append(sealed(kept, adaptation))
                    index[step:, number] = len(distinct) - 1
            tally["state_bytes"] += size
    return Followed(distinct, index, [dict(tally) for tally in tallies], list(map(np.concatenate, taken[1:])))


def step_figures(followed: Sequence[Followed], step: int) -> dict[str, float]:
    """Costs as means a speaker, and counters as totals."""
    totals: Counter[str] = Counter()
    for each in followed:
        totals.update(each.tallies[step])
    speakers = sum(each.index.shape[1] for each in followed)
    return {name: total / speakers if name in COSTS else total for name, total in totals.items()}


@dataclass(frozen=True, eq=False)
class UtteranceHook:
    """An adaptation's `for_utterance`, as a stage that reads test speech is given it."""

    adaptation: Adaptation
    fitted: Stage[State] | None

    @classmethod
    def of(
        cls, pipeline: Pipeline, adaptation: Adaptation, model: Stage[AcousticModel]
    ) -> "UtteranceHook | None":
        return cls(adaptation, pipeline.learned(adaptation, model)) if adaptation.per_utterance else None

    def open(self, background: AcousticModel, seed: int) -> Adapt:
        return per_utterance(self.adaptation, self.fitted and self.fitted.value(), background, seed)


def per_utterance(adaptation: Adaptation, learned: State, background: AcousticModel, seed: int) -> Adapt:
    def adapt(speaker: Speaker, utterance: Speech, counters: Counter[str]) -> Speaker:
        # A fresh generator and a copy of the state: nothing carries over to the next utterance.
        context = Context(background, learned, seeded(seed, "utterance"), counters)
        own = replace(speaker, state=sealed(speaker.state, adaptation))
        return adaptation.for_utterance(own, utterance, context)

    return adapt
