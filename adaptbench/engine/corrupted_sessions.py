"""Conditions that change which recordings a speaker adapts on, or what they are said to say."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from adaptbench.base import offsets_of
from adaptbench.engine.adaptation_loop import Schedule
from adaptbench.engine.shards import Excerpt, Shard
from adaptbench.methods import ConditionChain, Labelled


def corrupted(schedules: Sequence[Schedule], condition: ConditionChain, seed: int) -> Sequence[Schedule]:
    """The schedules after `corrupt_sessions`. Give all of one role together, since they may swap speech."""
    steps = [step for step in condition.steps if step.alters_sessions and "adapt" in step.on]
    if not steps or schedules[0].background:
        return schedules
    bounds = list(pairwise(offsets_of([len(each.names) for each in schedules])))
    by_step = []
    for excerpts in zip(*(each.updates for each in schedules), strict=True):
        places: dict[str, tuple[Shard, int]] = {}
        sessions: Sequence[Sequence[Labelled]] = [one for each in excerpts for one in _sessions(each, places)]
        for number, step in enumerate(steps):
            name = f"{step.name}{[each.name for each in steps[:number]].count(step.name)}"
            sessions = step.corrupt_sessions(sessions, f"{seed}/{name}")
        by_step.append([_excerpt(sessions[start:end], places) for start, end in bounds])
    return [replace(each, updates=tuple(step[n] for step in by_step)) for n, each in enumerate(schedules)]


def _sessions(excerpt: Excerpt, places: dict[str, tuple[Shard, int]]) -> list[list[Labelled]]:
    """Its parts. Where each recording lies is added to `places`."""
    found = []
    for number, (shard, row) in enumerate(excerpt.places.tolist()):
        recording = excerpt.shards[shard].utterance_ids[row]
        places[recording] = excerpt.shards[shard], row
        found.append(Labelled(recording, excerpt.labels[number] if excerpt.labels else None))
    return [found[start:end] for start, end in pairwise(excerpt.bounds)]


def _excerpt(sessions: Sequence[Sequence[Labelled]], places: Mapping[str, tuple[Shard, int]]) -> Excerpt:
    everything = [each for session in sessions for each in session]
    numbers: dict[Shard, int] = {}
    found = (places[each.recording] for each in everything)
    rows = np.array([(numbers.setdefault(shard, len(numbers)), row) for shard, row in found], np.int64)
    labels = tuple(each.words for each in everything if each.words is not None)
    return Excerpt(
        tuple(numbers),
        rows.reshape(-1, 2),
        offsets_of([len(session) for session in sessions]),
        labels if len(labels) == len(everything) else None,
    )
