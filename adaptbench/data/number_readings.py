"""The ways to read a number aloud in English, as a lattice of words."""

import re
from collections.abc import Iterator
from functools import lru_cache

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
NUMBER_WORDS = {"oh", "nought", *_ORDINALS, *_ORDINALS.values(), *_PLURALS.values()}
DIGIT = re.compile("[0-9]")

_VALUES = {
    form: value
    for value, word in (*enumerate(_SMALL), *zip(range(20, 100, 10), _TENS, strict=True))
    for form in (word, _ORDINALS[word], _PLURALS[word])
}
# A number under so much would be heard as the end of the one before: "twenty" and "five" are 25, not 205.
_ROOM_AFTER = {**dict.fromkeys(_TENS, 10), **dict.fromkeys(_POWERS.values(), 100)}
_OTHER_READINGS = {
    "0": ("oh", "o", "nought"),
    ":": ("",),
    ",": ("",),
    ".": ("point", "dot"),
    "-": ("minus", "negative"),
    "%": ("percent", "per cent"),
    "#": ("number",),
    "$": ("dollars", "dollar"),
    "£": ("pounds", "pound"),
    "€": ("euros", "euro"),
}
# These hold only where the pattern matches at the part's start.
_READINGS_IN_PLACE = {
    "00": (re.compile("(?<![^:])00(?![0-9])"), ("hundred",)),
    "000": (re.compile("^000$"), ("thousand",)),
    ":00": (re.compile("(?<=[0-9]):00(?![0-9])"), ("o'clock", "")),
    ".": (re.compile(r"(?<=[0-9])\."), ("",)),
    ".00": (re.compile(r"(?<=[0-9])\.00(?![0-9])"), ("",)),
    "0.": (re.compile(r"(?<![0-9.])0\."), ("point",)),
}
_THOUSANDS_COMMA = re.compile("(?<=[0-9]),(?=[0-9]{3}(?![0-9]))")
_MOST_DIGITS = 12

Arc = tuple[int, int, Words]
"""From one node to a later one, with the words that are said on the way."""


@lru_cache(maxsize=1 << 12)
def lattice(word: str) -> tuple[Arc, ...]:
    """In order of their starts. The first is the word as it is, from node 0 to the last node."""
    if not DIGIT.search(word):
        return ((0, 1, (word,)),)
    text = re.sub(r"^([$£€])([0-9.]+)", r"\2\1", _THOUSANDS_COMMA.sub("", word))
    # A node is a place in the text, with the room that the last word left.
    last = (len(text), 0)
    arcs, reached = [], {(0, 0)}
    for start in range(len(text)):
        ends = range(start + 1, min(len(text), start + _MOST_DIGITS) + 1)
        ways = [(end, tuple(each.split())) for end in ends for each in _readings_at(text, start, end)]
        for room in (each for each in (0, 10, 100) if (start, each) in reached):
            for end, words in ways:
                if not words or not 0 < _VALUES.get(words[0], 0) < room:
                    node = min(last, (end, _ROOM_AFTER.get(words[-1], 0) if words else room))
                    arcs.append(((start, room), node, words))
                    reached.add(node)
    leading_on = {last}
    for first, node, _ in reversed(arcs):
        if node in leading_on:
            leading_on.add(first)
    numbers = {node: number for number, node in enumerate(sorted({(0, 0), *leading_on}))}
    kept = ((numbers[first], numbers[node], words) for first, node, words in arcs if node in leading_on)
    return ((0, numbers[last], (word,)), *kept)


def _readings_at(text: str, start: int, end: int) -> Iterator[str]:
    if (part := text[start:end]) in _READINGS_IN_PLACE:
        place, readings = _READINGS_IN_PLACE[part]
        yield from readings if place.match(text, start) else ()
    yield from _readings(part)


def _readings(part: str) -> Iterator[str]:
    yield from _OTHER_READINGS.get(part, ())
    if part.isalpha() or (len(part) == 1 and not DIGIT.match(part)):
        yield part
    if re.fullmatch(r"([0-9])\1\1?", part):
        times = "double" if len(part) == 2 else "triple"
        yield from (f"{times} {digit}" for digit in _readings(part[0]))
    if found := re.fullmatch("(0|[1-9][0-9]*)(|st|nd|rd|th|'?s)", part):
        number = int(found[1])
        in_hundreds = [_counted_in(100, number)] if 1000 < number < 10_000 and number % 1000 >= 100 else []
        for *before, last in (_cardinal(number), *in_hundreds):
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
    return _counted_in(next(each for each in _POWERS if each <= number), number)


def _counted_in(power: int, number: int) -> list[str]:
    count, rest = divmod(number, power)
    link = ["and"] if rest < 100 else []
    return [*_cardinal(count), _POWERS[power], *([*link, *_cardinal(rest)] if rest else [])]
