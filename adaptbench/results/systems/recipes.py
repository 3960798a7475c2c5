"""Methods as JSON, and back. A run folder names code; it never holds any."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from adaptbench.base import InputError
from adaptbench.base.files import content_digest, files_of
from adaptbench.engine.suite import AXES
from adaptbench.methods import Method
from adaptbench.registry import Registry, build_method
from adaptbench.results.systems.store import Store


@dataclass(frozen=True)
class Recipes:
    registry: Registry
    store: Store

    def write(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self.write(item) for item in value]
        if isinstance(value, Path):
            name = self.store.put_file(value)
            stays = Path(name).is_absolute()
            return {"path": name, **({"digest": content_digest(files_of(value))} if stays else {})}
        if not isinstance(value, Method):
            return {"value": to_jsonable_python(value, fallback=repr)}
        if isinstance(entry := value.as_entry(), list):
            return {"kind": value.kind, "chain": self.write(entry)}
        parameters = {name: self.write(item) for name, item in value}
        return {"kind": value.kind, "use": value.name, "from": self._home(type(value)), "with": parameters}

    def read(self, recipe: Any, own: list[type[Method]]) -> Any:
        """`own` are the user's methods. One that was theirs never falls back on an installed namesake."""
        if isinstance(recipe, list):
            return [self.read(item, own) for item in recipe]
        if "value" in recipe:
            return recipe["value"]
        if "path" in recipe:
            path = self.store.folder.resolve() / str(recipe["path"])
            if "digest" in recipe and path.exists() and content_digest(files_of(path)) != recipe["digest"]:
                raise InputError(f"{path} has changed since the run. Restore it, or run the suite again.")
            return path
        if "chain" in recipe:
            return AXES[recipe["kind"]].chain(self.read(recipe["chain"], own))
        kind, name, home = recipe["kind"], recipe["use"], recipe["from"]
        found = [each for each in own if (each.kind, each.name) == (kind, name)]
        if home and not found:
            wanted = f'"{home}"' if home.endswith(".py") else home
            raise InputError(f'The {kind} "{name}" was not an installed plugin. Pass plugins=[{wanted}].')
        parameters = {key: self.read(item, own) for key, item in recipe["with"].items()}
        cls = found[0] if home else self.registry.find(kind, name)
        return build_method(cls, parameters, self.store.folder, f"{self.store.folder}: {name}")

    def _home(self, cls: type[Method]) -> str | None:
        """The file or class to ask the user for; None for an installed method."""
        entry = self.registry.entries.get((cls.kind, cls.name))
        if entry is None or entry.method is not cls or entry.origin == "Python":
            return cls.__name__
        return None if entry.origin in sys.modules else Path(entry.origin).name
