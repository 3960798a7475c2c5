"""Text files of one entry a line: Kaldi's maps, transcripts and lexicons."""

import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path

from adaptbench.base import InputError

_SPHINX = re.compile(r"(.*?)\s*\(([^()\s]+)\)")
_MARKERS = re.compile(r"</?s>|<sil>")
_VARIANT = re.compile(r"(?<=\S)\(\d+\)(?!\S)")


def tidy(label: str) -> str:
    """One spelling for labels that look alike: macOS and Windows compose `Zoë` differently."""
    return " ".join(unicodedata.normalize("NFC", label).split())


def read_text(path: Path) -> str:
    """A UTF-8 file, gzipped if its name says so."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            return str(file.read())
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").') from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    lines = enumerate(read_text(path).split("\n"), 1)
    return ((number, stripped) for number, line in lines if (stripped := line.strip()))


def read_keyed(path: Path) -> dict[str, tuple[int, str]]:
    """Lines of `key value…`, as each key's line number and value."""
    return _unique(path, ((number, *_first_word(line)) for number, line in numbered_lines(path)))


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
        entries = _unique(path, words)
    return {tidy(key): tidy(_MARKERS.sub(" ", text)) for key, (_, text) in entries.items()}


def read_lexicon(path: Path) -> dict[str, list[tuple[str, ...]]]:
    """Each word's pronunciations, from CMU-style lines: `A AH`, then `A(2) EY` or `A EY` for a variant."""
    lexicon: dict[str, list[tuple[str, ...]]] = {}
    for number, line in numbered_lines(path):
        if line.startswith((";;", "##", "# ")):
            continue
        word, *phones = tidy(line).partition(" #")[0].split()
        if not phones:
            raise InputError(f'{path}, line {number}: "{word}" has no phones.')
        variants = lexicon.setdefault(_VARIANT.sub("", word), [])
        if tuple(phones) not in variants:
            variants.append(tuple(phones))
    if not lexicon:
        raise InputError(f"{path} holds no words. Each line is a word and then its phones.")
    return lexicon


def _first_word(line: str) -> tuple[str, str]:
    first, *rest = line.split(maxsplit=1)
    return first, "".join(rest)


def _unique(path: Path, entries: Iterator[tuple[int, str, str]]) -> dict[str, tuple[int, str]]:
    found: dict[str, tuple[int, str]] = {}
    for number, key, value in entries:
        earlier, known = found.setdefault(key, (number, value))
        if known != value:
            raise InputError(f'{path}, line {number}: "{key}" is on line {earlier} too, with another value.')
    return found
