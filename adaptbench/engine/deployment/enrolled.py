"""A speaker's model outside a run, and its file."""

import json
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Self

from adaptbench.base import InputError, Shared
from adaptbench.base.archive import DamagedArchive, read_archive, write_archive
from adaptbench.base.errors import StorageError
from adaptbench.base.stored import flatten, rebuild
from adaptbench.methods import Speaker

# Format 1 holds the whole model, which is a difference that shares nothing.
FORMAT = 2
_HOLDS = "adaptbench speaker"


@dataclass(frozen=True)
class SystemIdentity:
    """The system that a speaker's model belongs to."""

    identity: str
    """A digest of its front-end, background model and adaptation, with all they learned."""
    title: str

    def require(self, other: Self, what: object) -> None:
        if other.identity != self.identity:
            alike = " They have one name, but their parameters or what they learned differ."
            raise InputError(
                f"{what} was made by the system {other.title}, and means nothing to {self.title}."
                f"{alike if other.title == self.title else ''} Use the system that made it, or enrol again."
            )


@dataclass(frozen=True, eq=False)
class Enrolled:
    """A speaker as one system knows them. It never changes: an update returns a new one."""

    name: str
    step: int
    """The sessions adapted on, not counting enrolment."""
    text: str | None
    """The pass phrase, in a text-dependent system."""
    made_by: SystemIdentity = field(repr=False)
    speaker: Speaker = field(repr=False)
    shared: Shared = field(repr=False)
    """The system's model, from which the file holds only the difference."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, free of pickles, for `System.load_speaker`."""
        # The model is packed apart, so that a reader can refuse the file before it builds any class.
        tree, arrays = flatten(self.speaker, self.shared)
        content = {
            "holds": _HOLDS,
            "format": FORMAT,
            "system": vars(self.made_by),
            "about": {"name": self.name, "step": self.step, "text": self.text},
            "tree": json.dumps(tree),
            "arrays": arrays,
        }
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            write_archive(Path(path), content)
        except OSError as error:
            raise StorageError(f"Cannot write {path}: {error.strerror}.") from error

    @classmethod
    def load(cls, path: str | PathLike[str], made_by: SystemIdentity, shared: Shared) -> Self:
        try:
            content = read_archive(Path(path))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        except (DamagedArchive, LookupError):
            content = None
        if not isinstance(content, dict) or content.get("holds") != _HOLDS:
            raise InputError(f"{path} is damaged, or is not a saved speaker.")
        if content["format"] not in range(1, FORMAT + 1):
            raise InputError(
                f"{path} has format {content['format']}; this adaptbench reads {FORMAT}. Upgrade it."
            )
        made_by.require(SystemIdentity(**content["system"]), path)
        # Copies, because Windows cannot save over a file that is still mapped.
        speaker = rebuild(json.loads(content["tree"]), [array.copy() for array in content["arrays"]], shared)
        return cls(**content["about"], made_by=made_by, speaker=speaker, shared=shared)
