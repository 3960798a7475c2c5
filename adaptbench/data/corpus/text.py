"""Text files of one entry a line."""

import gzip
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path

from adaptbench.base import InputError

# Byte-order marks of joined files, zero-width spaces and direction marks. Not joiners, which spell words.
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u202a\u202b\u202c\u00ad"))


def tidy(label: str) -> str:
    """One spelling for labels that look alike: macOS and Windows compose `Zoë` differently."""
    if not label.isascii():
        label = unicodedata.normalize("NFC", label.translate(_INVISIBLE))
    return " ".join(label.split())


def refuse_placeholder(start: bytes, name: object = "It") -> None:
    """From a file's first bytes."""
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{name} is a Git LFS pointer, not the data. In its repository, run: git lfs pull")


def read_text(path: Path) -> str:
    """A UTF-8 file, gzipped if its name says so."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = str(file.read())
        if "\0" in text:
            raise UnicodeError
        refuse_placeholder(text[:64].encode(), path)
        return text
    except UnicodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").') from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    lines = enumerate(read_text(path).split("\n"), 1)
    return ((number, stripped) for number, line in lines if (stripped := line.strip()))


def read_keyed(path: Path) -> dict[str, tuple[int, str]]:
    """Lines of `key value…`, as each key's line number and value."""
    return by_key(path, ((number, *_first_word(line)) for number, line in numbered_lines(path)))


def _first_word(line: str) -> tuple[str, str]:
    first, *rest = line.split(maxsplit=1)
    return first, "".join(rest)


def by_key(path: Path, entries: Iterator[tuple[int, str, str]]) -> dict[str, tuple[int, str]]:
    found: dict[str, tuple[int, str]] = {}
    for number, key, value in entries:
        earlier, known = found.setdefault(tidy(key), (number, value))
        if known != value:
            raise InputError(f'{path}, line {number}: "{key}" is on line {earlier} too, with another value.')
    return found
