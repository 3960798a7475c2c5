"""Writing a run's systems into its folder."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

from adaptbench.graph import Stage
from adaptbench.registry import Registry
from adaptbench.suite import Cell, Choice
from adaptbench.systems.listener import signature
from adaptbench.systems.recipes import Recipes
from adaptbench.systems.store import Store
from adaptbench.tasks import Outputs, Task
from adaptbench.tasks.checks import names_in

# The model's method has done its work, and the condition belongs to the experiment.
_IN_USE = ("frontend", "adaptation", "scoring")


@dataclass(frozen=True, eq=False)
class Keep:
    """What one cell's system learned in one fold with one seed, as stages."""

    cell: Cell
    seed: int
    fold: int
    parts: Mapping[str, Any]
    outputs: Stage[Outputs]

    @classmethod
    def of(cls, task: Task, cell: Cell, seed: int, fold: int, outputs: Stage[Outputs]) -> "Keep":
        parts = task.parts(cell, fold, seed)
        frontend = cell.frontend.method
        if not task.corpus.ready_made:
            arguments = (frontend, parts["frontend"], task.rate)
            parts["signature"] = task.graph.stage(names_in(frontend), signature, *arguments)
        return cls(cell, seed, fold, parts, outputs)

    def stages(self) -> Iterator[Stage[Any]]:
        return _stages_in(self.parts)


def _stages_in(tree: Any) -> Iterator[Stage[Any]]:
    if isinstance(tree, Stage):
        yield tree
    elif isinstance(tree, Mapping | list):
        for item in tree.values() if isinstance(tree, Mapping) else tree:
            yield from _stages_in(item)


def write_systems(run_folder: Path, task: Task, registry: Registry, kept: Iterable[Keep]) -> None:
    store = Store(run_folder)
    store.folder.mkdir()
    recipes, ready_made = Recipes(registry, store), task.corpus.ready_made
    methods: dict[str, dict[str, Any]] = {axis: {} for axis in _IN_USE}

    @cache
    def recipe(axis: str, choice: Choice) -> Any:
        return methods[axis].setdefault(choice.label, recipes.write(choice.method))

    systems = []
    for each in kept:
        parts, on_dev = store.put(each.parts), each.outputs.value().learned
        frontend, adaptation, _ = (recipe(axis, each.cell.choices[axis]) for axis in _IN_USE)
        # All that a speaker's model depends on. Systems that differ only in scoring share their speakers.
        basis = [task.rate, frontend, adaptation, parts["frontend"], parts["model"], parts["adaptation"]]
        systems.append(
            {
                "cell": each.cell.labels,
                "seed": each.seed,
                "fold": each.fold,
                "identity": xxhash.xxh3_64_hexdigest(json.dumps(basis).encode()),
                "parts": {**parts, "dev": store.put_state(on_dev) if on_dev else None},
            }
        )
    store.write_index(
        {
            "task": task.name,
            "rate": task.rate,
            "lowest_rate": min([task.rate, *{clip.rate for clip in task.utterances if clip.rate}]),
            "ready_made": ready_made and store.put_state(ready_made),
            "steps": task.timeline.steps,
            "methods": methods,
            "systems": systems,
        }
    )
