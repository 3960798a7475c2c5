"""Which states make up each unit, and which units each word."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from adaptbench.base import Ints, Stored, offsets_of
from adaptbench.data import Words, is_word
from adaptbench.toolkit.hmm.cross_word import CrossWord, Pronunciation
from adaptbench.toolkit.hmm.network import Chain, Link, Network
from adaptbench.toolkit.hmm.tying import EDGE, Tree, leaf_of, leaves_of

SILENCE = "<sil>"
UNKNOWN = "<unknown word>"
"""What an alignment calls the units that stand in for a word with no HMM."""


@dataclass(frozen=True, eq=False)
class Topology(Stored):
    """A unit is a left-to-right run of states: a phone, a whole word, silence or a noise.

    A phone with `trees` has a choice of states at each place in the run, and its neighbours decide.
    """

    units: tuple[str, ...]
    offsets: Ints
    """Unit `u` owns states `offsets[u]:offsets[u + 1]`."""
    lexicon: Mapping[str, Sequence[Sequence[str]]]
    """Each word's pronunciations, as units."""
    fillers: Mapping[str, float]
    """The units that may stand before, between and after words, each with the log weight of doing so."""
    trees: Mapping[str, Sequence[Tree]] = field(default_factory=dict)
    """For each phone that depends on its neighbours, a tree for each place in its run."""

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

    @cached_property
    def places(self) -> Ints:
        """(states,): each state's place in its unit's run."""
        return np.array(
            [
                place
                for unit, states in self.states.items()
                for place, tree in enumerate(self.trees.get(unit, range(len(states))))
                for _ in leaves_of(tree)
            ]
        )

    def between(self, left: str, unit: str, right: str) -> tuple[int, ...]:
        """A unit's run of states between two others. A neighbour that has no trees counts as `EDGE`."""
        if (key := (left, unit, right)) not in self._between:
            left, right = (each if each in self.trees else EDGE for each in (left, right))
            states = self.states[unit]
            trees = self.trees.get(unit, range(len(states)))
            self._between[key] = tuple(states[leaf_of(tree, left, right)] for tree in trees)
        return self._between[key]

    @cached_property
    def runs(self) -> dict[str, list[tuple[int, ...]]]:
        """For each unit, a few of its runs that between them have all its states."""
        found: dict[str, list[tuple[int, ...]]] = {}
        for unit in self.units:
            around = [EDGE, *self.trees] if unit in self.trees else [EDGE]
            forms = sorted({self.between(left, unit, right) for left, right in product(around, around)})
            found[unit], missing = [], {state for form in forms for state in form}
            while missing:
                found[unit].append(max(forms, key=lambda form: len(missing.intersection(form))))
                missing.difference_update(found[unit][-1])
        return found

    def with_filler(self, name: str, states: int, weight: float) -> Self:
        """With one more filler, whose states come last."""
        offsets, fillers = np.append(self.offsets, len(self) + states), {**self.fillers, name: weight}
        return replace(self, units=(*self.units, name), offsets=offsets, fillers=fillers)

    def said(self, word: str, source: int, target: int, weight: float = 0.0) -> Iterator[Chain]:
        """A chain for each pronunciation of a word between pauses, or the one chain of a filler."""
        for units in [[word]] if word in self.fillers else self.lexicon[word]:
            threes = zip([EDGE, *units[:-1]], units, [*units[1:], EDGE], strict=True)
            yield Chain(
                word, [state for three in threes for state in self.between(*three)], source, target, weight
            )

    def anywhere(self, words: Iterable[str], weight: float) -> list[Chain]:
        """These words in every context, as loops at hub 0. They may use further hubs."""
        if not self.trees:
            return [chain for word in words for chain in self.said(word, 0, 0, weight)]
        spoken = self._pronunciations((word, 0, 0, weight) for word in words)
        return CrossWord(self.between, spoken, 1).among(list(self.trees))

    def connected(
        self,
        words: Iterable[tuple[str, int, int, float]],
        pauses: Iterable[int],
        end: int,
        links: Sequence[Link] = (),
    ) -> Network:
        """A grammar's network, from the arguments of `said` for each word and the hubs that have pauses."""
        chains = [chain for hub in pauses for chain in self.pauses(hub)]
        if not self.trees:
            return Network.of([*chains, *(chain for word in words for chain in self.said(*word))], end, links)
        spoken, joins = CrossWord(self.between, self._pronunciations(words), end + 1).linked(links)
        return Network.of([*chains, *spoken], end, [*links, *joins])

    def pauses(self, hub: int) -> Iterator[Chain]:
        """Any run of fillers, or none, at this hub."""
        for filler, weight in self.fillers.items():
            yield from self.said(filler, hub, hub, weight)

    def knows(self, label: str) -> bool:
        return label in self.lexicon or label in self.fillers

    def aligned_labels(self, words: Words) -> Words:
        """Without the labels of noises that have no model."""
        return tuple(word for word in words if word in self.fillers or is_word(word))

    def transcribed(self, words: Words) -> Network | None:
        """Every way to say these words; None if there are some and all are unknown.

        Any run of units may stand in for an unknown word, so that the words around it can be found.
        A filler named here must occur.
        """
        if words not in self._transcribed:
            chains = [*self.pauses(0)]
            said = self.aligned_labels(words)
            unknown = {word for word in said if not self.knows(word)}
            if unknown and self.lexicon.keys().isdisjoint(said):
                return None
            in_context = []
            for hub, word in enumerate(said):
                if self.trees and word in self.lexicon:
                    in_context.append((word, hub, hub + 1, 0.0))
                else:
                    chains += (
                        self._anything(hub, hub + 1) if word in unknown else self.said(word, hub, hub + 1)
                    )
                chains += self.pauses(hub + 1)
            chains += CrossWord(self.between, self._pronunciations(in_context), len(said) + 1).in_sequence()
            self._transcribed[words] = Network.of(chains, len(said)) if chains else None
        return self._transcribed[words]

    def _anything(self, source: int, target: int) -> Iterator[Chain]:
        """One unit of speech, and then any more."""
        for unit, runs in self.runs.items():
            if unit not in self.fillers:
                yield from (Chain(UNKNOWN, run, hub, target) for run in runs for hub in (source, target))

    def _pronunciations(self, words: Iterable[tuple[str, int, int, float]]) -> list[Pronunciation]:
        return [Pronunciation(each[0], way, *each[1:]) for each in words for way in self.lexicon[each[0]]]

    @cached_property
    def _between(self) -> dict[tuple[str, str, str], tuple[int, ...]]:
        return {}

    @cached_property
    def _transcribed(self) -> dict[Words, Network | None]:
        return {}
