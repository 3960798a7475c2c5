"""One utterance: as a corpus lists it, and once its content is known."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from adaptbench.base import Seconds


@dataclass(frozen=True, slots=True)
class Utterance:
    id: str
    """Unique in its corpus, and the same wherever the corpus is kept: noise is drawn by it."""
    speaker: str
    session: str = ""
    text: str | None = None
    path: Path | None = None
    start: Seconds | None = None
    end: Seconds | None = None
    channel: int | None = None
    extra: Mapping[str, str] = field(default_factory=dict)
    """Any other columns, such as `date`."""


@dataclass(frozen=True, slots=True)
class Clip:
    """An utterance that was found usable."""

    utterance: Utterance
    digest: str
    """Of its decoded content, so equal for one recording under two names."""
    seconds: Seconds
    rate: int | None
    """None for ready-made features."""
