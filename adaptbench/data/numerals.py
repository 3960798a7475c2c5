"""English numbers in digits or in words: `21` is no error against `twenty one`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from adaptbench.base import Ints
from adaptbench.data.number_readings import DIGIT, NUMBER_WORDS, lattice
from adaptbench.data.speech import Words

_LONG_WORDS = 100
_AGREEING_WORDS = 4

Traced: TypeAlias = list[tuple[str, int]]
"""Words, each with the index of the recognised word that it comes from."""


def with_numbers_as_in(said: Sequence[str], recognised: Sequence[str]) -> list[tuple[str, int]]:
    """The recognised words with their numbers written as `said` writes them, each with its word's index.

    Digits do not tell how they were spoken: `176` may be "one seven six", "one seventy six" or "a hundred
    and seventy six". They get the reading with the fewest errors, as alternations do in NIST's sclite.
    Words become digits only if they are a reading of a whole number in `said`. Both sides are normalised.
    """
    found: Traced = []
    for (first, start), (last, end) in pairwise(
        [(0, 0), *_cuts(said, recognised), (len(said), len(recognised))]
    ):
        own = said[first:last]
        spoken = _in_words(own, [(recognised[index], index) for index in range(start, end)])
        written = _in_digits(own, spoken)
        # Where both sides mix digits and words, a number may fall into line only now.
        found += spoken if written == spoken else _in_words(own, written)
    return found


def _cuts(said: Sequence[str], recognised: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Places on both sides, amid words that agree, which keep a long transcript's tables small."""
    if len(said) > _LONG_WORDS:
        from rapidfuzz.distance import Levenshtein

        for first, start, size in Levenshtein.opcodes(said, recognised).as_matching_blocks():
            middle = first + size // 2
            if size >= _AGREEING_WORDS and NUMBER_WORDS.isdisjoint(said[middle - 1 : middle + 1]):
                yield middle, start + size // 2


def may_differ_in_numbers(first: str, second: str) -> bool:
    """Whether one text has digits, and the other number words."""
    return any(
        DIGIT.search(one) and not NUMBER_WORDS.isdisjoint(other.split())
        for one, other in ((first, second), (second, first))
    )


def _in_words(said: Sequence[str], traced: Traced) -> Traced:
    readings = _readings([word for word, _ in traced], said)
    return [(word, index) for (_, index), own in zip(traced, readings, strict=True) for word in own]


def _in_digits(said: Sequence[str], traced: Traced) -> Traced:
    """An alignment with the fewest errors, in which a number matches any run of words that reads it."""
    words = [word for word, _ in traced]
    if not may_differ_in_numbers(" ".join(said), " ".join(words)):
        return traced
    target, places = np.array(words), np.arange(len(words) + 1)
    runs = {word: _runs(word, words) for word in set(said) if DIGIT.search(word)}
    rows: list[Ints] = [places]
    for word in said:
        row = _advanced(rows[-1], (word,), target)
        for first, end in runs.get(word, ()):
            row[end] = min(row[end], rows[-1][first])
        rows.append(np.minimum.accumulate(row - places) + places)

    written, done, place = list(traced), len(said), len(words)
    while done and place:  # from the end, so that places hold
        word, above, cost = said[done - 1], rows[done - 1], rows[done][place]
        if firsts := [first for first, end in runs.get(word, ()) if end == place and above[first] == cost]:
            written[firsts[0] : place] = [(word, traced[firsts[0]][1])]
            done, place = done - 1, firsts[0]
        elif cost == above[place - 1] + (word != words[place - 1]):
            done, place = done - 1, place - 1
        elif cost == above[place] + 1:
            done -= 1
        else:
            place -= 1
    return written


def _runs(number: str, words: Sequence[str]) -> list[tuple[int, int]]:
    """The first and end places of each run of `words` that is a reading of the whole number."""
    arcs = lattice(number)
    known = {word for _, _, reading in arcs for word in reading}
    reached: dict[int, set[tuple[int, int]]] = defaultdict(set)
    reached[0] = {(place, place) for place, word in enumerate(words) if word in known}
    for start, end, reading in arcs:
        for first, place in reached[start]:
            if tuple(words[place : place + len(reading)]) == reading:
                reached[end].add((first, place + len(reading)))
    return sorted(reached[arcs[0][1]])


def _readings(words: Sequence[str], other: Sequence[str]) -> list[Words]:
    """How to read each word for the fewest errors against `other`. On a tie, it stays as it is."""
    if NUMBER_WORDS.isdisjoint(other) or not any(map(DIGIT.search, words)):
        return [(word,) for word in words]
    target, graphs = np.array(list(other)), list(map(lattice, words))
    # For each place in each word: the fewest errors of all that follows, against each ending of `other`.
    costs: Ints = np.arange(len(target) + 1)
    remaining: list[dict[int, Ints]] = []
    for arcs in graphs[::-1]:
        own = {arcs[0][1]: costs}
        for start, end, reading in arcs[::-1]:
            costs = _advanced(own[end], reading[::-1], target[::-1])
            own[start] = np.minimum(costs, own.get(start, costs))
        costs = own[0]
        remaining.append(own)
    costs = np.arange(len(target) + 1)
    found: list[Words] = []
    for arcs, own in zip(graphs, remaining[::-1], strict=True):
        place, chosen = 0, list[str]()
        while place < arcs[0][1]:
            ways = [
                (end, said, _advanced(costs, said, target)) for start, end, said in arcs if start == place
            ]
            place, reading, costs = min(ways, key=lambda way: (way[2] + own[way[0]][::-1]).min())
            chosen += reading
        found.append(tuple(chosen))
    return found


def _advanced(costs: Ints, words: Words, target: np.ndarray) -> Ints:
    """A row of the table of edit distances to each beginning of `target`, after some more words."""
    places = np.arange(len(costs))
    for word in words:
        row = np.append(costs[0] + 1, np.minimum(costs[1:] + 1, costs[:-1] + (target != word)))
        costs = np.minimum.accumulate(row - places) + places
    return costs
