"""A stage is a pure function with its arguments; its key names its result."""

from collections import ChainMap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from adaptbench.base import InputError, listing
from adaptbench.base.files import Stamp, stamp_of
from adaptbench.engine.graph.cache import Cache
from adaptbench.engine.graph.keys import Declared, Defined, Keys, Node
from adaptbench.registry.source import Code, file_of, framework_digest
from adaptbench.registry.watch import WATCH, watching

T = TypeVar("T", covariant=True)


@dataclass(frozen=True, eq=False, repr=False)
class Stage(Node, Generic[T]):
    function: Callable[..., T]
    arguments: tuple[Any, ...]
    needs: tuple["Stage[Any]", ...]
    about: str
    """The methods at work, for progress and for blame."""
    cache: Cache
    defined: tuple[Defined, ...]
    """The plugins among its arguments."""
    codes: frozenset[Code]
    """Theirs, and those of the stages before it, whose results may be objects with code of their own."""
    declared: ChainMap[str, Stamp | None]
    """The files whose content its key stands for, as they were then."""
    size: int
    """Roughly how many bytes its result takes, if that is many."""

    def value(self) -> T:
        """The result, computed here and now if the cache lacks a sound copy.

        The scheduler only does this work early and in parallel. So a damaged or pruned entry mends
        itself, and a method may ask for work that nobody planned.
        """
        try:
            return cast(T, self.cache.load(self.key))
        except KeyError:
            pass
        self.compute()
        return cast(T, self.cache.load(self.key))

    def compute(self) -> None:
        with watching(self.declared) as activity, self.cache.gathering_inputs() as inherited:
            try:
                for each in self.defined:
                    for module, paths in each.named_files.items():
                        WATCH.suspect(file_of(module) or module, paths)
                value = self.function(*self.arguments)
            finally:
                edited = WATCH.edited(activity)
        edited += [path for path, stamp in self.declared.items() if stamp_of(path) != stamp]
        edited += [module for each in self.defined for code in each.codes for module in code.edited()]
        if edited:
            raise InputError(changed_meanwhile(edited))
        inherited.update(self.cache.inputs_of(need.key) for need in self.needs)
        self.cache.store(self.key, value, self.cache.inputs.record(self.codes, inherited))

    def __repr__(self) -> str:
        return f"<stage {self.about} {self.key[:8]}>"


def changed_meanwhile(names: Iterable[str]) -> str:
    return f"{listing(dict.fromkeys(names), 3)} changed during the run. Run the same command again."


class Graph:
    """All the stages of a run. Asking twice for the same work gives the same stage."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.keys = Keys()
        self.stages: dict[str, Stage[Any]] = {}
        self._framework = framework_digest()
        self._shared_codes: dict[frozenset[Code], frozenset[Code]] = {}

    def stage(
        self,
        about: str,
        function: Callable[..., T],
        *arguments: Any,
        keyed_by: Any = None,
        reads: Iterable[Path | None] = (),
        size: float = 0,
    ) -> Stage[T]:
        """`function(*arguments)`. The function is a module's own, and calls `value` on the stages it needs.

        The key covers the arguments, or `keyed_by` in their stead. `reads` are files whose content
        `keyed_by` stands for: if one changes during the run, the stage fails.
        """
        met: dict[str, Node] = {}
        key = self.keys.of((self._framework, function, arguments if keyed_by is None else keyed_by), met)
        if key not in self.stages:
            needs = tuple(node for node in met.values() if isinstance(node, Stage))
            defined = tuple(node for node in met.values() if isinstance(node, Defined))
            codes = frozenset[Code]().union(
                *(each.codes for each in defined), *(each.codes for each in needs)
            )
            declared = ChainMap(
                {str(path): self.keys.stamp(path) for path in reads if path},
                *(node.stamps for node in met.values() if isinstance(node, Declared)),
            )
            codes = self._shared_codes.setdefault(codes, codes)
            self.stages[key] = Stage(
                key, function, arguments, needs, about, self.cache, defined, codes, declared, int(size)
            )
        return self.stages[key]
