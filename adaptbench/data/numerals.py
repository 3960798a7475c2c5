"""English numbers in digits or in words: `21` is no error against `twenty one`."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from adaptbench.base import Ints
from adaptbench.data.hypotheses import edits
from adaptbench.data.speech import Words

_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_POWERS = {10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_ORDINALS = {
    **{word: re.sub("y$", "ie", word) + "th" for word in (*_SMALL, *_TENS, *_POWERS.values())},
    **{"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"},
    **{"nine": "ninth", "twelve": "twelfth"},
}
_PLURALS = {word: re.sub("y$", "ie", word) + "s" for word in _ORDINALS} | {"six": "sixes"}
_ENDINGS = {**dict.fromkeys(("st", "nd", "rd", "th"), _ORDINALS), "s": _PLURALS, "'s": _PLURALS}
_NUMBER_WORDS = {"oh", "nought", *_ORDINALS, *_ORDINALS.values(), *_PLURALS.values()}
_OTHER_READINGS = {
    "0": ("oh", "o", "nought"),
    "00": ("hundred",),
    "000": ("thousand",),
    ":00": ("o'clock", ""),
    ":": ("",),
    ".": ("point", "dot", ""),
    "-": ("minus", "negative"),
    "%": ("percent", "per cent"),
    "#": ("number",),
    "$": ("dollars", "dollar"),
    "£": ("pounds", "pound"),
    "€": ("euros", "euro"),
}
_DIGIT = re.compile("[0-9]")
_MOST_DIGITS = 12

Arc = tuple[int, int, Words]
"""The characters from one place up to another may be read as these words."""


def with_numbers_as_in(said: Sequence[str], recognised: Sequence[str]) -> list[tuple[str, int]]:
    """The recognised words with their numbers written as `said` writes them, each with its word's index.

    Digits do not tell how they were spoken: `176` may be "one seven six", "one seventy six" or "a hundred
    and seventy six". They get the reading with the fewest errors, as alternations do in NIST's sclite.
    Words become digits only if they are a reading of a whole number in `said`. Both sides are normalised.
    """
    spoken = [(word, index) for index, own in enumerate(_readings(recognised, said)) for word in own]
    words = [word for word, _ in spoken]
    readings = _readings(said, words)
    if readings == [(word,) for word in said]:
        return spoken
    marks = np.array(list(edits([word for own in readings for word in own], words)))
    steps, words_before = np.flatnonzero(marks != "I"), np.cumsum(marks != "D") - 1
    end = len(steps)
    for written, own in zip(said[::-1], readings[::-1], strict=True):  # from the end, so that places hold
        first, last = steps[end - len(own)], steps[end - 1]
        if (marks[first : last + 1] == "C").all():
            spoken[words_before[first] : words_before[last] + 1] = [(written, spoken[words_before[first]][1])]
        end -= len(own)
    return spoken


def may_differ_in_numbers(first: str, second: str) -> bool:
    """Whether one text has digits, and the other number words."""
    return any(
        _DIGIT.search(one) and not _NUMBER_WORDS.isdisjoint(other.split())
        for one, other in ((first, second), (second, first))
    )


def _readings(words: Sequence[str], other: Sequence[str]) -> list[Words]:
    """How to read each word for the fewest errors against `other`. On a tie, it stays as it is."""
    if _NUMBER_WORDS.isdisjoint(other) or not any(map(_DIGIT.search, words)):
        return [(word,) for word in words]
    target, graphs = np.array(list(other)), list(map(_arcs, words))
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


@lru_cache(maxsize=1 << 12)
def _arcs(word: str) -> tuple[Arc, ...]:
    """The word as it is, and then every way to read a part of it, by where that starts."""
    if not _DIGIT.search(word):
        return ((0, 1, (word,)),)
    text = re.sub(r"^([$£€])([0-9.]+)", r"\2\1", word.replace(",", ""))
    parts = (
        (start, end, tuple(reading.split()))
        for start in range(len(text))
        for end in range(start + 1, min(len(text), start + _MOST_DIGITS) + 1)
        for reading in _part_readings(text[start:end])
    )
    return ((0, len(text), (word,)), *parts)


def _part_readings(part: str) -> Iterator[str]:
    yield from _OTHER_READINGS.get(part, ())
    if part.isalpha() or (len(part) == 1 and not _DIGIT.match(part)):
        yield part
    if re.fullmatch(r"([0-9])\1\1?", part):
        times = "double" if len(part) == 2 else "triple"
        yield from (f"{times} {digit}" for digit in _part_readings(part[0]))
    if found := re.fullmatch("(0|[1-9][0-9]*)(|st|nd|rd|th|'?s)", part):
        *before, last = _cardinal(int(found[1]))
        full = " ".join([*before, _ENDINGS[found[2]][last] if found[2] else last])
        for reading in dict.fromkeys((full, full.replace(" and", ""))):
            yield reading
            if reading.startswith("one "):
                yield reading.replace("one", "a", 1)


def _cardinal(number: int) -> list[str]:
    if number < len(_SMALL):
        return [_SMALL[number]]
    if number < 100:
        return [_TENS[number // 10 - 2], *([_SMALL[number % 10]] if number % 10 else [])]
    power = next(each for each in _POWERS if each <= number)
    count, rest = divmod(number, power)
    link = ["and"] if rest < 100 else []
    return [*_cardinal(count), _POWERS[power], *([*link, *_cardinal(rest)] if rest else [])]
