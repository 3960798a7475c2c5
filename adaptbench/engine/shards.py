"""A corpus cut into shards, the units in which audio and features are computed and stored.

A shard holds the nth sessions of some speakers who share a role. So no stage depends on a later session
than it reads, and the background model on no tested speaker. Shards never follow the number of workers:
a GEMM's shape moves its last digits.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import xxhash

from adaptbench.base import Ints, Seconds, offsets_of
from adaptbench.data import Audio, Clip, Description, Features, Recording, Utterance, Words
from adaptbench.data.corpus.recordings import in_file_order
from adaptbench.engine.graph import Graph, Stage
from adaptbench.engine.intake import Corpus, Session
from adaptbench.engine.sizes import Size
from adaptbench.methods import CorpusSource

_SHARD_SECONDS = 600
# An embedding has no length, so a count bounds its shards instead.
_LEAST_CLIP_SECONDS = 0.1

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Shard:
    recordings: Stage[Any]
    """Audio, or ready-made features."""
    utterance_ids: tuple[str, ...]
    session_ids: tuple[str, ...]
    pools: tuple[str, ...]
    """A front-end may pool the utterances that have the same one. Usually it is their session."""
    size: Size


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Some utterances, in parts that are read one at a time: a session, or a block of test speech."""

    shards: tuple[Shard, ...]
    places: Ints
    """(utterances, 2): a position in `shards`, and a position in that shard."""
    bounds: Ints
    """Part `i` is utterances `bounds[i]:bounds[i + 1]`. A part may be empty."""
    labels: tuple[Words, ...] | None

    def apart(self) -> "Excerpt":
        """With no front-end pooling over the rest of a session that it holds only some of."""
        shards = list(self.shards)
        for number, shard in enumerate(shards):
            rows = set(self.places[self.places[:, 0] == number, 1].tolist())
            split = {shard.pools[row] for row in rows} & {
                pool for row, pool in enumerate(shard.pools) if row not in rows
            }
            pools = (
                f"{pool}/{row in rows}" if pool in split else pool for row, pool in enumerate(shard.pools)
            )
            shards[number] = replace(shard, pools=tuple(pools)) if split else shard
        return replace(self, shards=tuple(shards))


class ShardIndex:
    """Knows which shard holds each clip."""

    def __init__(self, graph: Graph, rate: int) -> None:
        self._graph, self._rate = graph, rate
        self._places: dict[int, tuple[Shard, int]] = {}

    def add(self, corpus: Corpus, speakers: Mapping[str, Sequence[Session]]) -> None:
        order = scattered(speakers)
        for number in range(max(map(len, speakers.values()))):
            sessions = [speakers[name][number] for name in order if number < len(speakers[name])]
            for group in batched(sessions, map(seconds_in, sessions), _SHARD_SECONDS):
                self._add_shard(corpus, [clip for session in group for clip in session], number)

    def _add_shard(self, corpus: Corpus, clips: list[Clip], number: int) -> None:
        utterances = [clip.utterance for clip in clips]
        meaning = corpus.ready_made or self._rate
        size = Size.of(seconds_in(clips), meaning, corpus.dimension)
        reader = type(corpus.source) if corpus.source.overrides(CorpusSource, "read") else None
        stage = self._graph.stage(
            "reading",
            _read,
            *(corpus.source, utterances, meaning),
            keyed_by=(" ".join(clip.digest for clip in clips), meaning, reader),
            reads=(each.path for each in utterances),
            size=size.bytes,
        )
        sessions = tuple(f"{each.speaker}/{number}" for each in utterances)
        shard = Shard(stage, tuple(each.id for each in utterances), sessions, sessions, size)
        self._places.update({id(clip): (shard, row) for row, clip in enumerate(clips)})

    def excerpt(self, parts: Sequence[Sequence[Clip]]) -> Excerpt:
        clips = [clip for part in parts for clip in part]
        numbers: dict[Shard, int] = {}
        found = (self._places[id(clip)] for clip in clips)
        places = np.array([(numbers.setdefault(shard, len(numbers)), row) for shard, row in found], np.int64)
        texts = [clip.utterance.text for clip in clips]
        labels = None if None in texts else tuple(tuple((text or "").split()) for text in texts)
        return Excerpt(
            tuple(numbers), places.reshape(-1, 2), offsets_of([len(part) for part in parts]), labels
        )


def scattered(speakers: Iterable[str]) -> list[str]:
    """A fixed order that owes nothing to sex, site or date. Neighbours in it share shards."""
    return sorted(speakers, key=lambda name: xxhash.xxh3_64_intdigest(name.encode()))


def seconds_in(clips: Iterable[Clip]) -> Seconds:
    return sum(max(clip.seconds, _LEAST_CLIP_SECONDS) for clip in clips)


def batched(items: Iterable[T], lengths: Iterable[Seconds], most: Seconds) -> Iterator[list[T]]:
    """Runs of items that last at most `most` together. A longer item stands alone."""
    batch: list[T] = []
    total = 0.0
    for item, length in zip(items, lengths, strict=True):
        if batch and total + length > most:
            yield batch
            batch, total = [], 0.0
        batch.append(item)
        total += length
    if batch:
        yield batch


def _read(source: CorpusSource, utterances: list[Utterance], meaning: int | Description) -> Audio | Features:
    read = {each.id: _at(source.read(each), meaning) for each in in_file_order(utterances)}
    return as_batch((read[each.id] for each in utterances), meaning)


def _at(recording: Recording, meaning: int | Description) -> Recording:
    import soxr

    if isinstance(meaning, Description) or recording.rate == meaning:
        return recording
    return Recording(soxr.resample(recording.data, recording.rate, meaning), meaning)


def as_batch(recordings: Iterable[Recording], meaning: int | Description) -> Audio | Features:
    """As audio at the rate `meaning`, or as the features that it describes."""
    clips = [_at(each, meaning).data for each in recordings]
    return Features.of(clips, meaning) if isinstance(meaning, Description) else Audio.of(clips, meaning)
