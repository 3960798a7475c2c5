"""One recording under two names: exactly, in part, at another gain or encoded again."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from adaptbench.base import counted, listing
from adaptbench.data import Clip, Utterance
from adaptbench.data.corpus.fingerprints import (
    NO_FINGERPRINTS,
    Fingerprints,
    alike_pairs,
    is_copy,
    overlap_counts,
)
from adaptbench.engine.graph import Graph
from adaptbench.engine.intake.checking import Evaluate
from adaptbench.engine.intake.corpus import Corpus
from adaptbench.methods import CorpusSource

_PAIRS_A_STAGE = 256
_MOST_NAMED = 20


class Copy(NamedTuple):
    first: str
    second: str
    relation: str
    """Reads as: `second` is so related to `first`."""

    def __str__(self) -> str:
        return f"{self.second} {self.relation} {self.first}"


class _Entry(NamedTuple):
    clip: Clip
    source: CorpusSource
    fingerprints: Fingerprints
    corpus: int


def find_copies(corpora: Sequence[Corpus], graph: Graph, evaluate: Evaluate) -> list[Copy]:
    """Within one corpus; or, given two, between them."""
    entries = [
        _Entry(clip, corpus.source, corpus.fingerprints.get(clip.digest, NO_FINGERPRINTS), number)
        for number, corpus in enumerate(corpora)
        for clip in corpus.clips()
    ]

    def wanted(pair: tuple[int, int]) -> bool:
        return len(corpora) == 1 or entries[pair[0]].corpus != entries[pair[1]].corpus

    found: dict[tuple[int, int], str] = {}
    originals: dict[str, int] = {}
    derived: dict[tuple[int, str], int] = {}
    for number, entry in enumerate(entries):
        if origin := entry.clip.utterance.extra.get("uniq"):
            found[derived.setdefault((entry.corpus, origin), number), number] = "has the same origin as"
        if (original := originals.setdefault(entry.clip.digest, number)) != number:
            found[original, number] = "is the same as"
    found = {pair: relation for pair, relation in found.items() if pair[0] != pair[1]}
    found = dict.fromkeys(_overlapping(entries), "overlaps") | found

    suspects = [
        pair
        for pair in _alike(entries)
        if wanted(pair) and pair not in found and not _same_file(*(entries[n].clip.utterance for n in pair))
    ]
    stages = [
        graph.stage(
            "comparing recordings",
            _compare,
            [[(entries[n].source, entries[n].clip.utterance) for n in pair] for pair in some],
            keyed_by=" ".join(entries[n].clip.digest for pair in some for n in pair),
            reads=(entries[n].clip.utterance.path for pair in some for n in pair),
        )
        for start in range(0, len(suspects), _PAIRS_A_STAGE)
        for some in [suspects[start : start + _PAIRS_A_STAGE]]
    ]
    verdicts = (verdict for some in (evaluate(stages) if stages else []) for verdict in some)
    found |= {pair: "holds the same audio as" for pair, same in zip(suspects, verdicts, strict=True) if same}
    ids = [entry.clip.utterance.id for entry in entries]
    return [Copy(ids[pair[0]], ids[pair[1]], found[pair]) for pair in sorted(filter(wanted, found))]


def in_two_sessions(copies: list[Copy], corpus: Corpus) -> list[Copy]:
    """Any session may be given another role than the next, so these could be on both sides of a split."""
    if not copies:
        return []
    places = {clip.utterance.id: (clip.utterance.speaker, clip.utterance.session) for clip in corpus.clips()}
    return [copy for copy in copies if places[copy.first] != places[copy.second]]


def refusal(copies: list[Copy], table: str, other_remedy: str = "") -> str:
    repeats = list(dict.fromkeys(copy.second for copy in copies))
    more = [f"and {len(copies) - _MOST_NAMED:,} more"] if len(copies) > _MOST_NAMED else []
    drop = [] if more and other_remedy else [f"drop = {json.dumps(repeats, ensure_ascii=False)}"]
    remedy = " or ".join(filter(None, [other_remedy, "the line below" if drop else ""]))
    prose = (
        f"{counted(len(repeats), 'clip')}: One recording would be in two roles, which flatters every system. "
        f"To leave out the repeats, add {remedy} to {table}."
    )
    return "\n    ".join([prose, *map(str, copies[:_MOST_NAMED]), *more, *drop])


def mention(copies: list[Copy]) -> str:
    recordings = counted(len({copy.first for copy in copies}), "recording")
    return f"Under more than one name: {recordings} ({listing(copies, 3)})."


def _alike(entries: list[_Entry]) -> list[tuple[int, int]]:
    prints = [entry.fingerprints for entry in entries]
    owners = np.repeat(np.arange(len(prints)), [len(each) for each in prints])
    if not len(owners):
        return []
    pairs = alike_pairs(np.concatenate(prints), owners).tolist()
    return [(one, other) for one, other in pairs if entries[one].clip.digest != entries[other].clip.digest]


def _compare(pairs: list[list[tuple[CorpusSource, Utterance]]]) -> list[bool]:
    return [is_copy(*(source.read(utterance) for source, utterance in pair)) for pair in pairs]


def _same_file(one: Utterance, other: Utterance) -> bool:
    """Then the listing tells whether they overlap."""
    places = [(each.path, each.position, each.channel) for each in (one, other)]
    return one.path is not None and places[0] == places[1]


def _overlapping(entries: list[_Entry]) -> Iterator[tuple[int, int]]:
    """Segments of one file that share audio, and ranges of one matrix that share rows."""
    utterances = [entry.clip.utterance for entry in entries]
    if not any(each.start or each.end or each.ranges for each in utterances):
        return
    real = cache(os.path.realpath)
    by_file: dict[object, list[int]] = defaultdict(list)
    for number, each in enumerate(utterances):
        if each.path:
            by_file[real(each.path), each.position].append(number)
    for numbers in by_file.values():
        spans = {number: _span(entries[number].clip) for number in numbers}
        # Of each session's segments so far, only the one that ends last can overlap the next the most.
        open_: Mapping[object, int] = {}
        for number in sorted(numbers, key=spans.__getitem__):
            (start, end), this = spans[number], utterances[number]
            open_ = {place: other for place, other in open_.items() if spans[other][1] > start}
            for other in open_.values():
                shorter = min(end - start, spans[other][1] - spans[other][0])
                apart = len({this.channel, utterances[other].channel} - {None}) == 2
                if not apart and overlap_counts(min(end, spans[other][1]) - start, shorter):
                    yield min(number, other), max(number, other)
            place = (entries[number].corpus, this.speaker, this.session, this.channel)
            if place not in open_ or spans[open_[place]][1] < end:
                open_ = {**open_, place: number}


def _span(clip: Clip) -> tuple[float, float]:
    """In seconds."""
    start = clip.utterance.start or 0.0
    if clip.utterance.ranges and (rows := clip.utterance.ranges[0]):
        start = rows[0] * clip.seconds / (rows[1] + 1 - rows[0])
    return start, start + clip.seconds
