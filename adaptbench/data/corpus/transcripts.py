"""Transcripts and lexicons."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from adaptbench.base import InputError, counted, listing
from adaptbench.data.corpus.text import by_key, numbered_lines, read_keyed, tidy
from adaptbench.data.corpus.utterance import Utterance

_SPHINX = re.compile(r"(.*?)\s*\(([^()\s]+)\)")
_MARKERS = re.compile(r"</?s>|<sil>")
_VARIANT = re.compile(r"(?<=\S)\(\d+\)(?!\S)")
_NUMBER = re.compile(r"-?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_OUTPUT_SYMBOL = re.compile(r"\[.*\]")


def with_transcripts(
    utterances: list[Utterance], files: list[Path], note: Callable[[str], None]
) -> list[Utterance]:
    """With the words that the files give for each one's ID, or else for its file's name."""
    texts: dict[str, str] = {}
    for file in files:
        for key, text in read_transcripts(file).items():
            if texts.setdefault(key, text) != text:
                raise InputError(
                    f'{file} gives "{key}" other words than an earlier file of transcripts does.'
                )

    def entry(utterance: Utterance) -> str | None:
        bare = utterance.id.rpartition(".")[0]
        names = (utterance.id, bare, bare.rpartition("/")[2])
        return next((name for name in names if name in texts), None)

    entries = [entry(utterance) for utterance in utterances]
    if not any(entries):
        raise InputError(
            f"No transcript belongs to an utterance. Transcripts are for {listing(texts, 2) or 'nothing'}; "
            f"utterances are {listing((u.id for u in utterances), 2)}."
        )
    owners: dict[str, str] = {}
    for utterance, name in zip(utterances, entries, strict=True):
        if name and owners.setdefault(name, utterance.id) != utterance.id:
            raise InputError(
                f'The transcript of "{name}" could belong to both {owners[name]} and {utterance.id}. '
                "List transcripts by these whole names."
            )
    if lacking := [u.id for u, name in zip(utterances, entries, strict=True) if name is None]:
        note(f"No transcript for {counted(len(lacking), 'utterance')}: {listing(lacking, 3)}.")
    pairs = zip(utterances, entries, strict=True)
    return [u if name is None else replace(u, text=texts[name]) for u, name in pairs]


def read_transcripts(path: Path) -> dict[str, str]:
    """Words by ID, from lines of `id words…` (Kaldi, LibriSpeech) or `<s> words </s> (id)` (Sphinx)."""
    lines = list(numbered_lines(path))
    sphinx = {number: match for number, line in lines if (match := _SPHINX.fullmatch(line))}
    if 2 * len(sphinx) <= len(lines):
        entries = read_keyed(path)
    elif odd := [number for number, _ in lines if number not in sphinx]:
        raise InputError(f"{path}, line {odd[0]}: unlike the other lines, it does not end in (ID).")
    else:
        words = ((number, match[2], _VARIANT.sub("", match[1])) for number, match in sphinx.items())
        entries = by_key(path, words)
    return {key: tidy(_MARKERS.sub(" ", text)) for key, (_, text) in entries.items()}


def read_lexicon(path: Path) -> dict[str, list[tuple[str, ...]]]:
    """Each word's pronunciations, from CMU-style lines: `A AH`, then `A(2) EY` or `A EY` for a variant.

    The probabilities in Kaldi's and the Montreal Forced Aligner's files, and HTK's `[output]`, are skipped.
    """
    lines = {number: line for number, line in numbered_lines(path) if not line.startswith((";;", "##", "# "))}
    # Where a tab ends each word, a word may hold a space.
    tabbed = all("\t" in line for line in lines.values())
    entries = {number: _entry(line, tabbed) for number, line in lines.items()}
    # A bare digit may also be a phone, as in X-SAMPA.
    firsts = [fields[0] for _, fields in entries.values() if fields]
    weighted = set(firsts) == {"1"} or any(
        _NUMBER.fullmatch(each) and not each.isdecimal() for each in firsts
    )
    lexicon: dict[str, list[tuple[str, ...]]] = {}
    for number, (word, fields) in entries.items():
        phones = _without_probabilities(fields) if weighted else fields
        if not phones:
            raise InputError(f'{path}, line {number}: "{word}" has no phones.')
        variants = lexicon.setdefault(_VARIANT.sub("", word), [])
        if tuple(phones) not in variants:
            variants.append(tuple(phones))
    if not lexicon:
        raise InputError(f"{path} holds no words. Each line is a word and then its phones.")
    return lexicon


def _entry(line: str, tabbed: bool) -> tuple[str, list[str]]:
    word, *rest = line.split("\t" if tabbed else None, 1)
    fields = f" {tidy(''.join(rest))}".partition(" #")[0].split()
    return tidy(word), fields[1:] if len(fields) > 1 and _OUTPUT_SYMBOL.fullmatch(fields[0]) else fields


def _without_probabilities(fields: list[str]) -> list[str]:
    """There is one, of the pronunciation; or that and three about silence."""
    numbers = list(takewhile(_NUMBER.fullmatch, fields[:4]))
    if len(numbers) == 4:
        return fields[4:]
    return fields[1:] if numbers and (numbers[0] == "1" or not numbers[0].isdecimal()) else fields
