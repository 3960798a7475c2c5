"""The first HMMs: their sizes, and Gaussians from an even spread of states over each utterance."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from adaptbench import Features, Ints, Mask, Speech, Unsuitable, offsets_of, robust_variance
from adaptbench.base import listing, owners, sum_by_utterance
from adaptbench.data import Words, is_word, pronunciations
from adaptbench.toolkit.dsp import sorted_by_utterance
from adaptbench.toolkit.gmm import Gaussians, Statistics
from adaptbench.toolkit.hmm import SILENCE, Grammar, GrammarKind, HmmSet, Topology

_PHONE_STATES = 3
_STATE_SECONDS = 0.03
_WORD_STATES = (3, 30)
# A single state fits the shortest gap; three can follow a breath, or the dying away of a room.
SILENCES = {SILENCE: 1, "<long-sil>": 3}
NOISE_STATES = 3
NOISE_PENALTY = 20.0
_LOUD_RANGE_DB = 35
FIRST_STAY = 0.7


def flat_start(
    speech: Speech,
    lexicon: Mapping[str, Sequence[Sequence[str]]],
    states: int | None,
    variance_floor: float,
    kind: GrammarKind,
) -> HmmSet:
    labels, features = speech.labels, speech.features
    audible = [words for words, length in zip(labels or (), features.lengths, strict=False) if length]
    if not labels or not any(is_word(word) for words in audible for word in words):
        raise Unsuitable("HMMs are trained on transcribed speech, and the background speakers have none.")
    loud = loud_frames(features)
    loud_counts = sum_by_utterance(loud, features.offsets).astype(int)
    grammar = Grammar.of(audible, kind)
    spellings = _spellings(grammar.words, lexicon)
    sizes = {unit: states or _PHONE_STATES for word in spellings.values() for way in word for unit in way}
    for word, size in _word_sizes(labels, features, loud_counts).items():
        if word not in spellings and is_word(word):
            unit = f"{word} (word)" if word in sizes else word
            spellings[word], sizes[unit] = [[unit]], states or size
    noises = sorted({word for words in labels for word in words if not is_word(word)} - SILENCES.keys())
    fillers = dict.fromkeys(SILENCES, 0.0) | dict.fromkeys(noises, -NOISE_PENALTY)
    topology = Topology.of(sizes | SILENCES | dict.fromkeys(noises, NOISE_STATES), spellings, fillers)

    variance, count = robust_variance(speech.frames), len(topology)
    means = np.tile(speech.frames.mean(axis=0, dtype=np.float64), (count, 1))
    broad = Gaussians(
        np.ones(count), means, np.tile(variance, (count, 1)), variance_floor * variance, np.arange(count)
    )
    owner = np.resize([state for unit in SILENCES for state in topology.states[unit]], len(loud))
    owner[loud] = _even_spread(topology, labels, loud_counts)
    first, second = (
        np.array([np.bincount(owner, column**power, count) for column in speech.frames.T], np.float64).T
        for power in (1, 2)
    )
    seen = Statistics(np.bincount(owner, minlength=count).astype(np.float64), first, second)
    # A frame's worth of the overall Gaussian keeps a state that was given few frames from being narrow.
    gaussians = broad.estimated(seen + broad.as_statistics(1.0))
    return HmmSet(gaussians, topology, np.full(count, FIRST_STAY), grammar)


def loud_frames(features: Features) -> Mask:
    """Frames in the upper two thirds of their utterance's range of levels, and near enough its peak."""
    levels, offsets = sorted_by_utterance(features.energy_db, features.offsets, features.audible)
    floor, peak = (
        levels.take(offsets[:-1] + (share * (np.diff(offsets) - 1)).astype(int), mode="clip")
        for share in (0.05, 0.95)
    )
    threshold = np.maximum(peak - _LOUD_RANGE_DB, floor + (peak - floor) / 3)
    return np.asarray(features.energy_db >= np.repeat(threshold, features.lengths))


def _spellings(
    words: Words, lexicon: Mapping[str, Sequence[Sequence[str]]]
) -> dict[str, Sequence[Sequence[str]]]:
    found = pronunciations(words, lexicon)
    if lexicon and not found:
        raise Unsuitable(f"The lexicon has none of the transcripts' words: {listing(words)}.")
    return found


def _word_sizes(labels: Sequence[Words], features: Features, loud_counts: Ints) -> dict[str, int]:
    """A state for every so many loud frames, but few enough for nearly all of a word's recordings."""
    lengths = defaultdict(list)
    for words, loud, every in zip(labels, loud_counts, features.lengths, strict=True):
        for word in words if every else ():
            lengths[word].append((loud / len(words), every / len(words)))
    frames_a_state, sizes = _STATE_SECONDS * features.description.frame_rate, {}
    for word in sorted(lengths):
        loud, every = np.transpose(lengths[word])
        wanted = np.clip(round(np.median(loud) / frames_a_state), *_WORD_STATES)
        sizes[word] = max(1, int(min(wanted, 0.75 * np.quantile(every, 0.02))))
    return sizes


def _even_spread(topology: Topology, labels: Sequence[Words], counts: Ints) -> Ints:
    """The state of each of `counts` frames. A word's pronunciations take turns."""
    chains = []
    for number, words in enumerate(labels):
        ways = [
            list(topology.said(word, 0, 0)) for word in (words if words and counts[number] else [SILENCE])
        ]
        chains.append([state for way in ways for state in way[number % len(way)].states])
    frames, nodes = offsets_of(counts), offsets_of([len(chain) for chain in chains])
    owner = owners(frames)
    place = (np.arange(frames[-1]) - frames[owner]) * np.diff(nodes)[owner] // counts[owner]
    return np.asarray(np.concatenate(chains)[nodes[owner] + place])
