"""One spelling for words that differ only in case, punctuation or width."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate

from adaptbench.data.corpus.text import tidy

_NOISE = r"\[.+\]|<.+>|\+\+.+\+\+"
_NOISE_LABEL = re.compile(_NOISE)
_PUNCTUATED_NOISE_LABEL = re.compile(rf"""["'(]*({_NOISE})["').,;:!?]*""")
# Chinese, Japanese, Thai, Lao, Burmese and Khmer. Korean has spaces.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u4dbf"
    "\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af]"
)
_SPACE_BESIDE_UNSPACED = re.compile(f"(?<={_UNSPACED.pattern}) | (?={_UNSPACED.pattern})")
_LOOKALIKES = str.maketrans("‘’ʼ´`−İ［］＜＞", "'''''-i[]<>")
# With spaces beside them, angle brackets mean less and greater.
_BRACKETED = re.compile(r"\[[^\[\]]+\]|<(?!\s)[^<>]+(?<!\s)>")
_SPOKEN_SIGNS = "%&#@"
_WITHIN_WORDS, _WITHIN_NUMBERS = "'_", ".,:"


def is_word(label: str) -> bool:
    """Transcripts may also mark sounds that are not words, as `[cough]`, `<unk>` or `++BREATH++`."""
    return not _NOISE_LABEL.fullmatch(label)


def normalise_text(text: str) -> str:
    """Words in lower case and Unicode's NFKC form, without punctuation, with one space between them.

    A hyphen divides words. `don't`, `3.5`, `-5`, `%` and labels of noises, such as `[cough]`, stay whole.
    `[background noise]` becomes one label, `[background_noise]`. In scripts that are written without spaces,
    each character is a word. Numbers are not spelt out.
    """
    text = _BRACKETED.sub(_as_one_label, text.translate(_LOOKALIKES))
    return " ".join(filter(None, map(_normalised, text.split())))


def _as_one_label(bracketed: re.Match[str]) -> str:
    opening, inside, closing = bracketed[0][0], bracketed[0][1:-1], bracketed[0][-1]
    return f" {opening}{'_'.join(inside.split())}{closing} "


def label_spans(words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The first and end places of each noise label that was split into several of these words."""
    text, starts = " ".join(words), list(accumulate((len(word) + 1 for word in words), initial=0))
    for label in _BRACKETED.finditer(text):
        first, end = bisect_right(starts, label.start()) - 1, bisect_left(starts, label.end())
        if end - first > 1:
            yield first, end


@lru_cache(maxsize=1 << 16)
def _normalised(token: str) -> str:
    token = unicodedata.normalize("NFKC", tidy(token))
    token = unicodedata.normalize("NFKC", token.translate(_LOOKALIKES).lower())
    if label := _PUNCTUATED_NOISE_LABEL.fullmatch(token):
        return "".join(label[1].split())
    spaced, alone = [], False
    for before, char, after in zip(f" {token}", token, f"{token[1:]} ", strict=False):
        kind = unicodedata.category(char)[0]
        if kind == "P" and not _is_kept(before, char, after):
            char = " "
        elif kind != "M":  # an accent stays with its letter
            was_alone, alone = alone, _UNSPACED.match(char) is not None
            char = f" {char}" if alone or was_alone else char
        spaced.append(char)
    return " ".join(filter(None, (word.strip(_WITHIN_WORDS) for word in "".join(spaced).split())))


def _is_kept(before: str, mark: str, after: str) -> bool:
    if mark in "-." and before == " ":
        return after.isdecimal()
    if mark in _WITHIN_NUMBERS:
        return (before + after).isdecimal() and (before + after).isascii()
    return mark in _SPOKEN_SIGNS + _WITHIN_WORDS


def is_unspaced(text: str) -> bool:
    """Whether some of it is in a script that is written without spaces between words."""
    return _UNSPACED.search(text) is not None


def characters(text: str) -> str:
    """What the character error rate counts: spaces too, but not in scripts that are written without them."""
    return text if text.isascii() else _SPACE_BESIDE_UNSPACED.sub("", text)


def as_spelt_in(known: Container[str], word: str) -> str:
    """A word that a user typed: as it is if `known` has it, and otherwise normalised."""
    return word if word in known else normalise_text(word)


def pronunciations(
    words: Iterable[str], lexicon: Mapping[str, Sequence[Sequence[str]]]
) -> dict[str, Sequence[Sequence[str]]]:
    """What the lexicon has for each word, under any spelling that is not itself one of the words.

    An entry with punctuation, such as `'M` or `"QUOTE`, serves only a word that has no plain entry.
    """
    wanted = dict.fromkeys(words)
    spellings: dict[str, list[str]] = {}
    for entry in lexicon:
        spellings.setdefault(normalise_text(entry) or entry, []).append(entry)
    found: dict[str, Sequence[Sequence[str]]] = {}
    for word in wanted:
        alike = spellings.get(normalise_text(word) or word, [])
        free = [entry for entry in alike if entry == word or entry not in wanted]
        if entries := [entry for entry in free if entry.lower() == word.lower()] or free or alike:
            found[word] = list(dict.fromkeys(tuple(way) for entry in entries for way in lexicon[entry]))
    return found
