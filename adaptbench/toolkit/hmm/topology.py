"""Which states make up each unit, and which units each word."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from adaptbench.base import Ints, Stored, offsets_of
from adaptbench.data import Words, is_word
from adaptbench.toolkit.hmm.network import Chain, Network

SILENCE = "<sil>"
UNKNOWN = "<unknown word>"
"""What an alignment calls the units that stand in for a word with no HMM."""


@dataclass(frozen=True, eq=False)
class Topology(Stored):
    """A unit is a left-to-right run of states: a phone, a whole word, silence or a noise."""

    units: tuple[str, ...]
    offsets: Ints
    """Unit `u` is states `offsets[u]:offsets[u + 1]`."""
    lexicon: Mapping[str, Sequence[Sequence[str]]]
    """Each word's pronunciations, as units."""
    fillers: Mapping[str, float]
    """The units that may stand before, between and after words, each with the log weight of doing so."""

    @classmethod
    def of(
        cls,
        sizes: Mapping[str, int],
        lexicon: Mapping[str, Sequence[Sequence[str]]],
        fillers: Mapping[str, float],
    ) -> Self:
        """From each unit's number of states."""
        plain = {word: [list(variant) for variant in variants] for word, variants in lexicon.items()}
        return cls(tuple(sizes), offsets_of(list(sizes.values())), plain, dict(fillers))

    def __len__(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def states(self) -> dict[str, range]:
        """The states of each unit."""
        return dict(zip(self.units, map(range, self.offsets[:-1], self.offsets[1:]), strict=True))

    def said(self, word: str, source: int, target: int, weight: float = 0.0) -> Iterator[Chain]:
        """A chain for each pronunciation of a word, or the one chain of a filler."""
        for units in [[word]] if word in self.fillers else self.lexicon[word]:
            yield Chain(
                word, [state for unit in units for state in self.states[unit]], source, target, weight
            )

    def pauses(self, hub: int) -> Iterator[Chain]:
        """Any run of fillers, or none, at this hub."""
        for filler, weight in self.fillers.items():
            yield from self.said(filler, hub, hub, weight)

    def transcribed(self, words: Words) -> Network | None:
        """Every way to say these words; None if there are some and all are unknown.

        Any run of units may stand in for an unknown word, so that the words around it can be found.
        A filler named here must occur. The label of a noise that has no model is passed over.
        """
        if words not in self._transcribed:
            chains = [*self.pauses(0)]
            said = [word for word in words if word in self.fillers or is_word(word)]
            unknown = {word for word in said if word not in self.lexicon and word not in self.fillers}
            if unknown and self.lexicon.keys().isdisjoint(said):
                return None
            for hub, word in enumerate(said):
                chains += self._anything(hub, hub + 1) if word in unknown else self.said(word, hub, hub + 1)
                chains += self.pauses(hub + 1)
            self._transcribed[words] = Network.of(chains, len(said)) if chains else None
        return self._transcribed[words]

    def _anything(self, source: int, target: int) -> Iterator[Chain]:
        """One unit of speech, and then any more."""
        for unit, states in self.states.items():
            if unit not in self.fillers:
                yield from (Chain(UNKNOWN, states, hub, target) for hub in (source, target))

    @cached_property
    def _transcribed(self) -> dict[Words, Network | None]:
        return {}
