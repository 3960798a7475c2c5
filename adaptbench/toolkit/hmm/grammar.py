"""Which word may follow which: what the training transcripts say, as a network to search."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal, Self, TypeAlias

import numpy as np

from adaptbench.base import Floats, Ints, Stored
from adaptbench.data import Words, is_word
from adaptbench.toolkit.hmm.network import Link, Network
from adaptbench.toolkit.hmm.topology import Topology

GrammarKind: TypeAlias = Literal["auto", "isolated", "loop", "bigram"]

LANGUAGE_WEIGHT = 12.0
"""Frames are scored as if independent, which overstates the acoustic evidence about this many times."""
WORD_PENALTY = 20.0
"""Without it, short words are found in breaths and in the ends of other words."""


@dataclass(frozen=True, eq=False)
class Grammar(Stored):
    """Counts of word pairs. Word 0 is the edge of an utterance; word `n` is `words[n - 1]`."""

    words: Words
    pairs: Ints
    """(pairs, 2), each word and its successor."""
    counts: Ints
    kind: GrammarKind = "auto"
    """What a search allows unless it asks for another kind. `auto`: what the transcripts call for."""

    @classmethod
    def of(cls, transcripts: Iterable[Words], kind: GrammarKind = "auto") -> Self:
        spoken = Counter(filter(None, (tuple(filter(is_word, labels)) for labels in transcripts)))
        vocabulary = tuple(sorted({word for words in spoken for word in words}))
        number = {word: position for position, word in enumerate(vocabulary, 1)}
        counts: Counter[tuple[int, int]] = Counter()
        for words, times in spoken.items():
            for pair in pairwise([0, *(number[word] for word in words), 0]):
                counts[pair] += times
        pairs = sorted(counts)
        return cls(vocabulary, np.array(pairs), np.array([counts[pair] for pair in pairs]), kind)

    @property
    def isolated(self) -> bool:
        """Whether every transcript was a single word."""
        return bool((self.pairs == 0).any(axis=1).all())

    def bigram(self) -> tuple[Floats, Floats, Floats]:
        """Witten-Bell: P(successor | word) for each pair; each word's share left for `unigram`; `unigram`."""
        before, after = self.pairs.T
        unigram = np.bincount(after, self.counts) / self.counts.sum()
        kinds = np.bincount(before)
        totals = np.bincount(before, self.counts) + kinds
        return (self.counts + kinds[before] * unigram[after]) / totals[before], kinds / totals, unigram

    @lru_cache(maxsize=2)  # noqa: B019 (every speaker's model searches the same one)
    def network(
        self,
        topology: Topology,
        kind: GrammarKind = "auto",
        weight: float = LANGUAGE_WEIGHT,
        penalty: float = WORD_PENALTY,
    ) -> Network:
        """Each word adds `weight × log P(word) - penalty` to a path. `auto` is the grammar's own kind."""
        kind = self.kind if kind == "auto" else kind
        if kind == "bigram" or (kind == "auto" and not self.isolated):
            return self._bigram_network(topology, weight, penalty)
        if kind == "loop":
            return self._loop_network(topology, weight * np.log(len(self.words) + 1) + penalty)
        chains = [chain for word in self.words for chain in topology.said(word, 0, 1)]
        return Network.of([*chains, *topology.pauses(0), *topology.pauses(1)], 1)

    def _loop_network(self, topology: Topology, cost: float) -> Network:
        if not topology.trees:
            return topology.connected([(word, 0, 0, -cost) for word in self.words], [0], 0)
        # Through a hub of links, or every word's end would need a link to every word's start.
        links = [Link(0, 1, 0.0), Link(1, 2, 0.0), Link(0, 3, 0.0)]
        return topology.connected([(word, 2, 0, -cost) for word in self.words], [0], 3, links)

    def _bigram_network(self, topology: Topology, weight: float, penalty: float) -> Network:
        """Hub `n` follows word `n`, and a pause there keeps it. Unseen pairs all pass one back-off hub."""
        size = len(self.words) + 1
        back_off, end = size, 2 * size
        leads_to = [end, *range(size + 1, end)]
        words = [(word, leads_to[number], number, -penalty) for number, word in enumerate(self.words, 1)]
        seen, spare, unigram = (weight * np.log(shares) for shares in self.bigram())
        links = [
            Link(word, leads_to[after], log) for (word, after), log in zip(self.pairs, seen, strict=True)
        ]
        links += [Link(word, back_off, log) for word, log in enumerate(spare)]
        links += [Link(back_off, leads_to[word], log) for word, log in enumerate(unigram)]
        return topology.connected(words, range(size), end, links)
