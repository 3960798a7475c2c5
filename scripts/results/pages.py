"""The marked blocks of a results page."""

import re
import shlex
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from adaptbench import InputError

_COMMANDS = re.compile(r"^```sh (run|slow)\b.*\n((?:.*\n)*?)```$", re.MULTILINE)
_TABLE = re.compile(r"^(<!-- table\s((?s:.*?))-->\n)((?:\n?\|.*\n)*)", re.MULTILINE)


@dataclass(frozen=True)
class Command:
    words: list[str]
    slow: bool

    @property
    def run(self) -> str:
        """The name of the run folder that it writes."""
        out = PurePosixPath([*self.words, ""][self.words.index("--out") + 1] if "--out" in self.words else "")
        if out.parent.name != "runs":
            raise InputError(f"{shlex.join(self.words)} needs --out runs/NAME.")
        return out.name


def commands(page: str) -> Iterator[Command]:
    for mark, code in _COMMANDS.findall(page):
        for line in code.replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                yield Command(words, slow=mark == "slow")


def tables(page: str) -> list[tuple[dict[str, Any], str]]:
    """Each table's description, and the table as it now stands."""
    return [(tomllib.loads(found[2]), found[3]) for found in _TABLE.finditer(page)]


def with_tables(page: str, table: Callable[[dict[str, Any]], str | None]) -> str:
    """The page with a new table after each description. Where `table` gives None, the old one stays."""

    def renewed(found: re.Match[str]) -> str:
        new = table(tomllib.loads(found[2]))
        return found[0] if new is None else f"{found[1]}\n{new}"

    return _TABLE.sub(renewed, page)
