"""A stage is a pure function with its arguments; its key names its result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from adaptbench.engine.graph.cache import Cache
from adaptbench.engine.graph.keys import Keys, Node
from adaptbench.registry.source import framework_digest

T = TypeVar("T", covariant=True)


@dataclass(frozen=True, eq=False, repr=False)
class Stage(Node, Generic[T]):
    function: Callable[..., T]
    arguments: tuple[Any, ...]
    needs: tuple["Stage[Any]", ...]
    about: str
    """The methods at work, for progress and for blame."""
    cache: Cache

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
        self.cache.store(self.key, self.function(*self.arguments))

    def __repr__(self) -> str:
        return f"<stage {self.about} {self.key[:8]}>"


class Graph:
    """All the stages of a run. Asking twice for the same work gives the same stage."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.keys = Keys()
        self.stages: dict[str, Stage[Any]] = {}
        self._framework = framework_digest()

    def stage(
        self, about: str, function: Callable[..., T], *arguments: Any, keyed_by: Any = None
    ) -> Stage[T]:
        """`function(*arguments)`. The function is a module's own, and calls `value` on the stages it needs.

        The key covers the arguments, or `keyed_by` in their stead.
        """
        met: dict[str, Node] = {}
        key = self.keys.of((self._framework, function, arguments if keyed_by is None else keyed_by), met)
        if key not in self.stages:
            needs = tuple(node for node in met.values() if isinstance(node, Stage))
            self.stages[key] = Stage(key, function, arguments, needs, about, self.cache)
        return self.stages[key]
