"""Networks in which the phones at the ends of a word depend on the words beside it.

A word leads from its source hub to its target hub in the form that it has between pauses. Beside that, it is
joined straight to each neighbour through hubs that stand for the two phones that meet. It is laid out as its
first phone in each form, its middle, and its last phone in each form, so its size grows with the sum of its
contexts and not with their product.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from itertools import count, product, takewhile
from typing import NamedTuple, TypeAlias

from adaptbench.toolkit.hmm.network import CONTINUED, Chain, Link
from adaptbench.toolkit.hmm.tying import EDGE

StatesOf: TypeAlias = Callable[[str, str, str], tuple[int, ...]]
"""A phone's states, from its left neighbour, itself and its right neighbour."""
Meeting: TypeAlias = tuple[str, str]
"""The last phone of one word and the first of the next."""


class Pronunciation(NamedTuple):
    word: str
    phones: Sequence[str]
    source: int
    target: int
    weight: float


class CrossWord:
    """Lays out pronunciations. The hubs that it adds are numbered from `first_hub`."""

    def __init__(self, states_of: StatesOf, words: Sequence[Pronunciation], first_hub: int) -> None:
        self._states_of, self._words, self._unused = states_of, words, count(first_hub)

    def in_sequence(self) -> list[Chain]:
        """For a transcript, where a word has few neighbours. It needs no links."""
        last, first = defaultdict(list), defaultdict(list)
        for word in self._words:
            last[word.target].append(word.phones[-1])
            first[word.source].append(word.phones[0])
        hubs: dict[tuple[int, str, str], int] = defaultdict(lambda: next(self._unused))
        chains: list[Chain] = []
        for word in self._words:
            starts = {phone: hubs[word.source, phone, word.phones[0]] for phone in last[word.source]}
            ends = {phone: hubs[word.target, word.phones[-1], phone] for phone in first[word.target]}
            chains += self._laid_out(word, starts, ends)
        return chains

    def linked(self, links: Sequence[Link]) -> tuple[list[Chain], list[Link]]:
        """For a grammar, whose `links` lead from word to word. Neighbours to the same effect share a hub."""
        lefts = sorted({word.phones[-1] for word in self._words})
        rights = sorted({word.phones[0] for word in self._words})
        entries: dict[int, dict[Meeting, list[int]]] = defaultdict(lambda: defaultdict(list))
        exits: dict[int, dict[Meeting, list[int]]] = defaultdict(lambda: defaultdict(list))
        chains: list[Chain] = []
        for word in self._words:
            first, last = word.phones[0], word.phones[-1]
            after, before = word.phones[1:2] or [EDGE, *rights], word.phones[-2:-1] or [EDGE, *lefts]
            starts = self._grouped({a: [self._states_of(a, first, b) for b in after] for a in lefts})
            ends = self._grouped({b: [self._states_of(a, last, b) for a in before] for b in rights})
            for phone, hub in starts.items():
                entries[word.source][phone, first].append(hub)
            for phone, hub in ends.items():
                exits[word.target][last, phone].append(hub)
            chains += self._laid_out(word, _one_for_each_hub(starts), _one_for_each_hub(ends))
        between = {link.source for link in links} & {link.target for link in links}
        for hub in sorted(between):
            entries[hub] = exits[hub] = {pair: [next(self._unused)] for pair in product(lefts, rights)}
        return chains, [
            Link(source, target, way.weight)
            for way in links
            for meeting in _common(exits[way.source], entries[way.target])
            for source, target in product(exits[way.source][meeting], entries[way.target][meeting])
        ]

    def among(self, phones: Sequence[str]) -> list[Chain]:
        """For words whose neighbours are not known, and may be any of these phones."""
        chains: list[Chain] = []
        for word in self._words:
            forms = self._laid_out(
                word, dict.fromkeys(phones, word.source), dict.fromkeys(phones, word.target)
            )
            chains += dict.fromkeys(forms)
        return chains

    def _grouped(self, forms: dict[str, list[tuple[int, ...]]]) -> dict[str, int]:
        hubs: dict[Hashable, int] = defaultdict(lambda: next(self._unused))
        return {phone: hubs[tuple(own)] for phone, own in forms.items()}

    def _laid_out(self, word: Pronunciation, starts: dict[str, int], ends: dict[str, int]) -> Iterator[Chain]:
        """`starts` and `ends` have the hub for each neighbouring phone."""
        name, phones, source, target, weight = word
        starts, ends = {EDGE: source, **starts}, {EDGE: target, **ends}
        if len(phones) == 1:
            for (left, start), (right, end) in product(starts.items(), ends.items()):
                yield Chain(name, self._states_of(left, phones[0], right), start, end, weight)
            return
        heads = [self._states_of(left, phones[0], phones[1]) for left in starts]
        tails = [self._states_of(phones[-2], phones[-1], right) for right in ends]
        inner = [
            state
            for three in zip(phones, phones[1:], phones[2:], strict=False)
            for state in self._states_of(*three)
        ]
        # States that every form has at its inner end need be there only once.
        head, tail = len(heads[0]) - _shared(each[:0:-1] for each in heads), _shared(t[:-1] for t in tails)
        middle = (*heads[0][head:], *inner, *tails[0][:tail])
        opened = next(self._unused)
        closed = next(self._unused) if middle else opened
        for states, start in zip(heads, starts.values(), strict=True):
            yield Chain(name, states[:head], start, opened, weight)
        if middle:
            yield Chain(CONTINUED, middle, opened, closed)
        for states, end in zip(tails, ends.values(), strict=True):
            yield Chain(CONTINUED, states[tail:], closed, end)


def _shared(runs: Iterable[tuple[int, ...]]) -> int:
    """How many states all the runs have in common at their start."""
    return len(list(takewhile(lambda states: len(set(states)) == 1, zip(*runs, strict=True))))


def _one_for_each_hub(hubs: dict[str, int]) -> dict[str, int]:
    return {phone: hub for hub, phone in {hub: phone for phone, hub in hubs.items()}.items()}


def _common(one: Collection[Meeting], other: Collection[Meeting]) -> list[Meeting]:
    fewer, more = sorted((one, other), key=len)
    return [meeting for meeting in fewer if meeting in more]
