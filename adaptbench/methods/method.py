"""A method is a frozen pydantic class: its fields are its parameters, its docstring its manual."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo

from adaptbench.base import Unsuitable, listing
from adaptbench.data import Description
from adaptbench.methods.mark import Mark
from adaptbench.methods.trained_model import TrainedModel

Role: TypeAlias = Literal["background", "enrol", "adapt", "test"]
ROLES: tuple[Role, ...] = ("background", "enrol", "adapt", "test")


def kebab_case(identifier: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_", "-", identifier).lower()


def _existing(path: Path, info: ValidationInfo) -> Path:
    folder = (info.context or {}).get("folder", Path.cwd())
    found = Path(folder, path.expanduser()).resolve()
    if not found.exists():
        raise ValueError(f"{found} does not exist")
    return found


InputPath: TypeAlias = Annotated[Path, AfterValidator(_existing)]
"""A file or folder, relative to the suite. Its content, not its name, goes into cache keys."""


@dataclass(frozen=True)
class Setting:
    """The system that a method is about to be part of, as far as it is known while planning."""

    task: str
    description: Description
    """Of the front-end's output."""
    frontend: "Method"
    model: "Method"
    provided: tuple[type, ...] = ()
    """What the task, the front-end, the model and the scoring provide."""

    def provides(self, kind: type) -> bool:
        return any(issubclass(each, kind) for each in self.provided)

    def require(self, method: "Method", kind: type) -> None:
        # A model that does not say what it trains is taken on trust.
        unknown = issubclass(kind, TrainedModel) and not self.provides(TrainedModel)
        if not unknown and not self.provides(kind):
            raise Unsuitable(f"{method.name} needs {getattr(kind, 'needed_as', kind.__name__)}.")

    def admit(self, top: "Method") -> None:
        """Raise `Unsuitable` unless `top`, and every method nested in it, can work here."""
        for method in top.walk():
            if method.tasks is not None and self.task not in method.tasks:
                raise Unsuitable(f"{method.name} serves the task {listing(method.tasks)}, not {self.task}.")
            for kind in method.requirements():
                self.require(method, kind)
            method.check(self)


class Method(BaseModel):
    """Base of every plugin. Derive from one of its kinds, not from this."""

    # Defaults are validated so that a float parameter has one cache key, whether it is 16 or 16.0.
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False, validate_default=True
    )

    kind: ClassVar[str]
    name: ClassVar[str]
    """What suites call it. By default the class name: `RobustMap` is `robust-map`."""
    tasks: ClassVar[tuple[str, ...] | None] = None
    """The names of the tasks that it is kept to. None: any that meets its requirements."""
    requires: ClassVar[tuple[type, ...]] = ()
    """What it cannot work without: a kind of model, of features or of output, or something of the task's."""
    provides: ClassVar[tuple[type, ...]] = ()
    """What it gives the other methods: for a model, the class that `train` returns."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls):
            cls.name = kebab_case(cls.__name__)

    @classmethod
    def chain(cls, steps: Sequence[Any]) -> "Method":
        """The one method that a suite's list of methods stands for."""
        if len(steps) != 1:
            raise Unsuitable(f"A {cls.kind} is one method; it cannot be a list of {len(steps)}.")
        only: Method = steps[0]
        return only

    def as_entry(self) -> Any:
        """What a suite would say to get this method: a table, or for a chain a list."""
        if type(self).__module__.startswith("adaptbench."):  # the framework's only methods are chains
            fields = [value if isinstance(value, tuple) else (value,) for _, value in self]
            return [step for steps in fields for step in steps if isinstance(step, Method)]
        return {"use": self.name, **dict(self)}

    def requirements(self) -> tuple[type, ...]:
        """`requires`. Override it if what the method needs depends on its parameters."""
        return self.requires

    @property
    def uses_background(self) -> bool:
        """Whether it learns from, or borrows, the background speakers' speech."""
        return False

    @property
    def most_workers(self) -> int | None:
        """How many workers a run with it should start at most, as when each would fill a GPU."""
        return None

    def check(self, setting: Setting) -> None:
        """Raise `Unsuitable`, with the reason, if the method cannot work in `setting`."""

    def marks(self, cell: Mapping[str, Any]) -> Iterable[Mark]:
        """What reports must say of a result that it is part of. `cell` has the method on each axis.

        A fusion or an outside system stands on every axis but the condition.
        """
        return ()

    def overrides(self, base: type["Method"], hook: str) -> bool:
        """Whether this method has its own version of one of `base`'s optional hooks."""
        return getattr(type(self), hook) is not getattr(base, hook)

    def walk(self) -> Iterator["Method"]:
        """This method and every method nested in its parameters."""
        yield self
        for _, value in self:
            for item in value if isinstance(value, tuple | list) else (value,):
                if isinstance(item, Method):
                    yield from item.walk()


def required_by(top: Method) -> tuple[type, ...]:
    """What a method, and those nested in it, require."""
    return tuple(kind for method in top.walk() for kind in method.requirements())
