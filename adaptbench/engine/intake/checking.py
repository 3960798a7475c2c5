"""Decoding every clip once, in cached stages, to learn what it is and whether it can be used."""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import xxhash

from adaptbench.base import Floats, InputError, Ints, Seconds, offsets_of
from adaptbench.data import Recording, Utterance
from adaptbench.data.corpus.fingerprints import NO_FINGERPRINTS, Fingerprints, fingerprints
from adaptbench.data.corpus.recordings import in_file_order
from adaptbench.engine.graph import Graph, Stage
from adaptbench.methods import CorpusSource

Evaluate = Callable[[Sequence[Stage[Any]]], list[Any]]

SHORTEST_SECONDS = 0.1
_LEVEL_SECONDS = 0.025
_STEADY_DB = 5
_USUAL_CHUNK, _LARGEST_CHUNK = 256, 512


class Finding(NamedTuple):
    digest: str = ""
    length: float = 0
    """Seconds of audio, or frames of features."""
    rate: int | None = None
    dimension: int | None = None
    fault: str = ""
    """Why the corpus is refused."""
    unusable: str = ""
    """Why the clip is left out."""
    steady: bool = False
    """Its level hardly changes, as that of hiss or hum, and unlike that of speech."""
    fingerprints: Fingerprints = NO_FINGERPRINTS


def check(
    source: CorpusSource, utterances: list[Utterance], graph: Graph, evaluate: Evaluate
) -> dict[str, Finding]:
    """What each utterance turns out to be, by ID."""
    findings, unknown = {}, []
    for utterance in utterances:
        if promise := source.promise(utterance):
            findings[utterance.id] = _promised(graph.keys.of(source), utterance, *promise)
        else:
            unknown.append(utterance)

    chunks = list(_chunks(in_file_order(unknown)))
    stages = [
        graph.stage(
            "checking recordings",
            _check_chunk,
            *(source, chunk),
            keyed_by=_state(source, chunk, graph),
            reads=(each.path for each in chunk),
        )
        for chunk in chunks
    ]
    for chunk, (columns, prints, bounds) in zip(chunks, evaluate(stages) if stages else [], strict=True):
        prints = np.array(prints)  # a slice of the cache's mapped file would hold it open
        own = (prints[start:end] for start, end in pairwise(bounds.tolist()))
        findings.update(zip([utterance.id for utterance in chunk], map(Finding, *columns, own), strict=True))
    return findings


def _promised(source_key: str, utterance: Utterance, rate: int, seconds: Seconds) -> Finding:
    # Renaming may change what a generator makes of an ID.
    labels = (source_key, utterance.id, utterance.speaker, utterance.session, utterance.text)
    return Finding(xxhash.xxh3_128_hexdigest(repr(labels).encode()), seconds, rate)


def _chunks(utterances: list[Utterance]) -> Iterator[list[Utterance]]:
    """IDs decide where chunks end, so that adding or dropping a file leaves the other chunks cached."""
    chunk: list[Utterance] = []
    for utterance in utterances:
        chunk.append(utterance)
        if len(chunk) == _LARGEST_CHUNK or zlib.crc32(ascii(utterance.id).encode()) % _USUAL_CHUNK == 0:
            yield chunk
            chunk = []
    if chunk:
        yield chunk


def _state(source: CorpusSource, chunk: list[Utterance], graph: Graph) -> Any:
    """All that reading these utterances depends on, found without opening a file."""
    state: list[Any] = [
        (_stamp(u, graph), u.start, u.end, u.channel, u.position, u.ranges, u.file_seconds) for u in chunk
    ]
    own_reader = source.overrides(CorpusSource, "read")
    if own_reader:
        state.append(chunk)
    return xxhash.xxh3_128_hexdigest(ascii(state).encode()), source if own_reader else None


def _stamp(utterance: Utterance, graph: Graph) -> object:
    if utterance.path is not None and (stamp := graph.keys.stamp(utterance.path)):
        return os.fspath(utterance.path), *stamp
    return graph.keys.run_token  # nothing would tell us of a change


def _check_chunk(source: CorpusSource, chunk: list[Utterance]) -> tuple[list[list[Any]], Fingerprints, Ints]:
    findings = []
    for utterance in chunk:
        try:
            findings.append(_examine(source.read(utterance)))
        except InputError as error:
            findings.append(Finding(fault=str(error)))
    *columns, prints = map(list, zip(*findings, strict=True))
    return columns, np.concatenate(prints), offsets_of([len(each) for each in prints])


def _examine(recording: Recording) -> Finding:
    data, rate = np.ascontiguousarray(recording.data, np.float32), recording.rate
    if data.ndim != (1 if rate else 2):
        raise InputError("Its corpus plugin must give mono samples, or (frames, dimensions) with no rate.")
    if data.size == 0:
        return Finding(unusable="empty")
    lowest, highest = float(data.min()), float(data.max())
    if not -np.inf < lowest <= highest < np.inf:
        raise InputError("It holds NaN or infinite values. Make it again, or drop it.")
    digest = xxhash.xxh3_128(f"{rate}{data.shape}".encode())
    digest.update((data + 0).data)  # makes -0.0 into 0.0
    if rate is None:
        return Finding(
            digest.hexdigest(), len(data), None, data.shape[1], unusable="" if data.any() else "all zeros"
        )
    if len(data) < SHORTEST_SECONDS * rate:
        return Finding(unusable=f"shorter than {SHORTEST_SECONDS} s")
    if lowest == highest:
        return Finding(unusable="silent")
    steady, prints = _is_steady(data, rate), fingerprints(data, rate)
    return Finding(digest.hexdigest(), len(data) / rate, rate, steady=steady, fingerprints=prints)


def _is_steady(samples: Floats, rate: int) -> bool:
    size = max(round(_LEVEL_SECONDS * rate), 1)
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    energies = np.vecdot(frames, frames)
    return bool(energies.max() < energies.min() * 10 ** (_STEADY_DB / 10))
