"""Writing a run's systems into its folder."""

import json
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import xxhash

from adaptbench.engine import Experiment
from adaptbench.engine.plan import SystemParts
from adaptbench.engine.suite import Choice
from adaptbench.registry import Registry
from adaptbench.results.systems.recipes import Recipes
from adaptbench.results.systems.store import Store
from adaptbench.results.systems.versions import Versions

# The model's method has done its work, and the condition belongs to the experiment.
_IN_USE = ("frontend", "adaptation", "scoring")


def write_systems(
    run_folder: Path, experiment: Experiment, registry: Registry, kept: Iterable[SystemParts]
) -> None:
    store = Store(run_folder)
    store.folder.mkdir()
    recipes, ready_made = Recipes(registry, store), experiment.corpus.ready_made
    methods: dict[str, dict[str, Any]] = {axis: {} for axis in _IN_USE}

    @cache
    def recipe(axis: str, choice: Choice) -> Any:
        return methods[axis].setdefault(choice.label, recipes.write(choice.method))

    def read_by(kept: SystemParts) -> dict[str, str]:
        files = kept.outputs.cache.inputs.data_files(kept.outputs.cache.inputs_of(kept.outputs.key))
        return {path: version.digest for path, version in files.items()}

    systems, versions = [], Versions()
    for each, fold, stages in _with_deployed(kept):
        parts, on_dev = store.put(stages), each.outputs.value().learned
        frontend, adaptation, _ = (recipe(axis, each.cell.choices[axis]) for axis in _IN_USE)
        # All that a speaker's model depends on. Systems that differ only in scoring share their speakers.
        basis = [
            experiment.rate,
            frontend,
            adaptation,
            parts["frontend"],
            parts["model"],
            parts["adaptation"],
        ]
        used = [experiment.task, *(each.cell.choices[axis].method for axis in ("model", *_IN_USE))]
        systems.append(
            {
                "cell": each.cell.labels,
                "seed": each.seed,
                "fold": fold,
                "identity": xxhash.xxh3_64_hexdigest(json.dumps(basis).encode()),
                "versions": versions.of(used, partial(read_by, each)),
                "libraries": versions.libraries_of(used),
                "parts": {"dev": store.put_state(on_dev) if on_dev else None, **parts},
            }
        )
    store.write_index(
        {
            "task": recipes.write(experiment.task.for_deployment()),
            "rate": experiment.rate,
            "lowest_rate": min(
                [experiment.rate, *{clip.rate for clip in experiment.utterances if clip.rate}]
            ),
            "ready_made": ready_made and store.put_state(ready_made),
            "steps": experiment.timeline.steps,
            "methods": methods,
            "systems": systems,
        }
    )


def _with_deployed(kept: Iterable[SystemParts]) -> Iterator[tuple[SystemParts, int | None, dict[str, Any]]]:
    """Each system with its fold and parts. A deployed one has no fold, and comes first, as the default."""
    for each in kept:
        parts = dict(each.parts)
        if deployed := parts.pop("deployed", None):
            yield each, None, parts | deployed
        yield each, each.fold, parts
