"""Keeping words out of training, so that tests hold words outside the vocabulary."""

from collections import Counter
from collections.abc import Iterable

from adaptbench import InputError
from adaptbench.base import did_you_mean


def unknown_words(wanted: int | tuple[str, ...], spoken: Iterable[str]) -> frozenset[str]:
    """The words named, or so many of the rarest. Among equally rare ones, the last in the alphabet."""
    counts = Counter(spoken if wanted else ())
    if isinstance(wanted, int):
        wanted = tuple(sorted(sorted(counts, reverse=True), key=counts.__getitem__)[:wanted])
    for word in wanted:
        if word not in counts:
            raise InputError(f'protocol.unknown_words: nobody says "{word}". {did_you_mean(word, counts)}')
    if wanted and len(set(wanted)) == len(counts):
        raise InputError(f"protocol.unknown_words leaves none of the corpus's {len(counts)} words to train.")
    return frozenset(wanted)
