"""One utterance: as a corpus lists it, and once its content is known."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from adaptbench.base import Seconds

LABELS = ("speaker", "session", "text")

Ranges: TypeAlias = tuple[tuple[int, int] | None, ...]


@dataclass(frozen=True, slots=True)
class Utterance:
    id: str
    """Unique in its corpus, and the same wherever the corpus is kept: noise is drawn by it."""
    speaker: str
    session: str = ""
    text: str | None = None
    """The transcript: words with one space between them."""
    path: Path | None = None
    start: Seconds | None = None
    end: Seconds | None = None
    channel: int | None = None
    """Counted from 0."""
    extra: Mapping[str, str] = field(default_factory=dict)
    """Any other columns, such as `date` or `gender`."""
    position: int | None = None
    """Where in a file of many utterances: a byte of a Kaldi archive, or a row of a `.npy` matrix."""
    ranges: Ranges = ()
    """The first and last row of a matrix to keep, and then of its columns. None keeps them all."""
    file_seconds: Seconds | None = None
    """How long the listing says that the whole file is. A file of another length is refused."""

    def column(self, name: str) -> str | None:
        value: str | None = getattr(self, name) if name in LABELS else self.extra.get(name)
        return value


@dataclass(frozen=True, slots=True)
class Clip:
    """An utterance that was found usable."""

    utterance: Utterance
    digest: str
    """Of its decoded content, so equal for one recording under two names."""
    seconds: Seconds
    rate: int | None
    """None for ready-made features."""
