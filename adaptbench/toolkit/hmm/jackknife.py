"""Jackknife folds of the background. HMMs make almost no errors on their own training speech."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from adaptbench.base import Unsuitable
from adaptbench.data import Speech, Words
from adaptbench.methods import Background, Condition
from adaptbench.toolkit.hmm.grammar import Grammar
from adaptbench.toolkit.hmm.model import EmissionScores, HmmSet

_GROUPS = 10
_GROUP_FRAMES = 30_000
# As a Gaussian's weight it costs 230 nats a frame, and still has a finite log.
_NEVER = 1e-100


def jackknife_folds(
    hmms: HmmSet, background: Background, unknown: float = 0, conditions: Sequence[Condition] = ()
) -> Iterator[tuple[EmissionScores, tuple[Words, ...]]]:
    """The background speakers in groups, each with HMMs estimated from the others; and what they said.

    The groups' HMMs also lack, in turn, a share `unknown` of the words on average.
    A group comes as it is and under each of the `conditions`.
    """
    groups = _grouped(background)
    if len(groups) < 2:
        raise Unsuitable("Confidences are fitted on held-out background speakers, so they need at least 2.")
    statistics = [hmms.statistics(group, hmms.gaussians.covariance) for group in groups]
    styles = [groups, *(_grouped(background.under(condition)) for condition in conditions)]
    rng = background.rng("rehearsal")
    words = rng.permutation(hmms.grammar.words)
    turns = np.ceil((np.arange(len(groups) + 1) * unknown * len(words)).round(6)).astype(int)
    for number, group in enumerate(zip(*styles, strict=True)):
        first, *rest = (each for other, each in enumerate(statistics) if other != number)
        held_out = hmms.with_gaussians(hmms.gaussians.estimated(sum(rest, first)))
        known = set(words) - set(words.take(np.arange(*turns[number : number + 2]), mode="wrap"))
        transcripts = [
            kept
            for other, each in enumerate(groups)
            for said in each.labels or ()
            if other != number and (kept := tuple(word for word in said if word in known))
        ]
        for speech in map(hmms.select, group if transcripts else ()):
            order = rng.permutation(len(speech))
            lengths = speech.features.lengths[order]
            sample = speech.take(order[np.cumsum(lengths) - lengths < _GROUP_FRAMES])
            model = _knowing_only(held_out, Grammar.of(transcripts, held_out.grammar.kind))
            yield EmissionScores([model], [replace(sample, labels=None)]), sample.labels or ()


def _grouped(background: Background) -> list[Speech]:
    speakers = background.speakers()
    count = min(_GROUPS, len(speakers))
    return [Speech.join([each for own in speakers[first::count] for each in own]) for first in range(count)]


def _knowing_only(hmms: HmmSet, grammar: Grammar) -> HmmSet:
    """States that only other words use are switched off, or a filler would still know those words."""
    topology, gaussians = hmms.topology, hmms.gaussians
    used = grammar.network(topology).states
    weights = np.where(np.isin(np.asarray(gaussians.mixtures), used), gaussians.weights, _NEVER)
    return replace(hmms, gaussians=replace(gaussians, weights=weights), grammar=grammar)
