"""Errors that are the user's to mend, and helpers for wording them."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Input refused before any work. The message names the file, the cause and the remedy."""


class Unsuitable(InputError):
    """Raised by a method's `check` or `describe`: it cannot work in this combination."""


class StorageError(Exception):
    """The cache or the run folder cannot be written, as on a full disk. No method is at fault."""


def printable(text: str) -> str:
    """Without the control characters by which a name in a user's file could drive the terminal."""
    return "".join(char if char.isprintable() or char in "\n\t" else repr(char)[1:-1] for char in text)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or all of them when none is near."""
    choices = sorted(known)
    if nearest := get_close_matches(name.lower(), choices, n=1, cutoff=0.55):
        return f'Did you mean "{nearest[0]}"?'
    return f"Choose from: {listing(choices, most=40)}." if choices else "There are none to choose from."


def listing(items: Iterable[object], most: int = 5) -> str:
    """`a, b, c and 7 more`."""
    names = [str(item) for item in items]
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def counted(number: int, noun: str) -> str:
    """`1 clip`, `3,900 clips`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
