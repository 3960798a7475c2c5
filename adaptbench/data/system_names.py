"""Finding a system by what a user calls it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeVar

from adaptbench.base import InputError, did_you_mean, listing


class Named(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def labels(self) -> Mapping[str, str]: ...


T = TypeVar("T", bound=Named)


def find_system(wanted: str, systems: Sequence[T], otherwise: Sequence[T] = ()) -> T:
    """By its name, or any part that is unambiguous. Whole labels come first: `map` is not `robust-map`."""
    parts = wanted.split("/")
    tests: tuple[Callable[[T], bool], ...] = (
        lambda system: wanted == system.name,
        lambda system: f"/{wanted}/" in f"/{system.name}/",
        lambda system: all(part in system.labels.values() for part in parts),
        lambda system: all(
            any(part in (label, label.partition("[")[0]) for label in system.labels.values())
            for part in parts
        ),
        lambda system: all(part in system.name for part in parts),
    )
    for matches in tests:
        for among in (systems, otherwise):
            found = list(filter(matches, among))
            if len(found) == 1:
                return found[0]
            if found:
                names = listing((system.name for system in found), 8)
                raise InputError(f'"{wanted}" could be any of {len(found)} systems: {names}.')
    known = {name for system in systems for name in (system.name, *system.labels.values())}
    raise InputError(f'There is no system "{wanted}". {did_you_mean(wanted, known)}')
