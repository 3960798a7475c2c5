"""Figures of the systems that `load_system` gives by default, read without their plugins."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from adaptbench.results.systems.store import Store


class DeployedParts:
    """The `deployed` parts that a task kept, for its sections of the report."""

    def __init__(self, run_folder: Path) -> None:
        self._store = Store(run_folder)
        systems = self._store.read_index()["systems"] if self._store.folder.is_dir() else []
        self._systems = [each for each in systems if each["fold"] is None]

    def get(self, labels: Mapping[str, str], part: str) -> Any:
        """Of the first seed of the cell with these labels; None if it has no deployed system."""
        found = next((each for each in self._systems if each["cell"] == labels), None)
        return found and self._store.get(found["parts"].get(part))
