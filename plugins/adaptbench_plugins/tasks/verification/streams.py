"""How much impostor speech the updates let in."""

from collections.abc import Sequence

import numpy as np

from adaptbench import Floats, Ints
from adaptbench.base import owners
from adaptbench.engine import Excerpt, SpeakerHistory, Stream

ADMITTED = "admitted"
"""The name under which a gated update logs how much it took of each utterance, from 0 to 1."""


def absorbed(streams: Sequence[Stream], history: SpeakerHistory) -> Floats:
    """(steps from 1 on, speakers): of the impostor speech offered so far, the share that was let in."""
    taken = taken_from_others(streams, history)
    offered = [_of_impostors(each, np.ones(len(each.talkers))) for each in streams]
    with np.errstate(invalid="ignore"):
        return np.asarray(np.cumsum(taken, axis=0) / np.cumsum(offered, axis=0))


def taken_from_others(streams: Sequence[Stream], history: SpeakerHistory) -> Floats:
    """(steps from 1 on, speakers): how many of other people's utterances were let in."""
    return np.array(
        [_of_impostors(each, _admitted(each, history, step)) for step, each in enumerate(streams, 1)]
    )


def talkers_in(given: Excerpt, own: Excerpt) -> Ints:
    """For each utterance that is `given` to an update, the speaker in whose `own` session it is."""
    talkers = dict(zip(_recordings(own), owners(own.bounds).tolist(), strict=True))
    return np.array([talkers[each] for each in _recordings(given)], np.int64)


def in_order(bounds: Sequence[Ints], talkers: Sequence[Ints]) -> list[Stream]:
    """For each step, the stream of sessions that are taken as they come."""
    return [Stream(np.arange(len(who)), each, who) for each, who in zip(bounds, talkers, strict=True)]


def _recordings(excerpt: Excerpt) -> list[str]:
    return [excerpt.shards[shard].utterance_ids[row] for shard, row in excerpt.places.tolist()]


def _admitted(stream: Stream, history: SpeakerHistory, step: int) -> Floats:
    """What any gate let in reaches the model. With no gate that is all, unless nothing changed."""
    speakers = zip(np.diff(stream.bounds), history.changed(step), history.logs[step], strict=True)
    return np.concatenate(
        [changed * np.max(log.get(ADMITTED) or [np.ones(count)], axis=0) for count, changed, log in speakers]
    )


def _of_impostors(stream: Stream, values: Floats) -> Floats:
    """For each speaker, the sum of `values` over the utterances that are someone else's."""
    speakers = owners(stream.bounds)
    return np.bincount(speakers, values * (speakers != stream.talkers), len(stream.bounds) - 1).astype(float)
