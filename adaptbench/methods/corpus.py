"""Corpus sources: where utterances come from."""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, TypeAlias

from adaptbench.base import Seconds
from adaptbench.data import Download, Recording, Utterance, read_recording
from adaptbench.methods.method import Method

Note: TypeAlias = Callable[[str], None]
"""Tells the user something about their input, before the run starts."""


class CorpusSource(Method):
    """Define `utterances`."""

    kind: ClassVar[str] = "corpus"

    simulated: ClassVar[bool] = False
    """Every output of a run on this corpus says that it is not real speech."""
    last_resort: ClassVar[bool] = False
    """It gets a path that it recognises only if no other source recognises it."""
    download: ClassVar[Download | None] = None
    """Where `adaptbench corpus fetch` gets it."""

    @classmethod
    def recognises(cls, path: Path) -> bool:
        """Whether `--corpus PATH` is in this source's format. If so, it is built with a parameter `path`."""
        return False

    @abstractmethod
    def utterances(self, note: Note) -> list[Utterance]:
        """List the corpus, in any order. Raise `InputError` for what cannot be read."""

    def read(self, utterance: Utterance) -> Recording:
        """By default from `utterance.path`. An `InputError` need only give the cause, not the file."""
        return read_recording(utterance)

    def promise(self, utterance: Utterance) -> tuple[int, Seconds] | None:
        """The rate and rough length of a generated clip, so that it need not be made to be checked."""
        return None
