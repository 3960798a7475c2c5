"""Bringing one system of a run folder back to life."""

import warnings
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np

from adaptbench.base import InputError, listing
from adaptbench.engine import Adapter, TrainedSystem
from adaptbench.engine.deployment.audio_input import AudioInput
from adaptbench.engine.deployment.enrolled import SystemIdentity
from adaptbench.engine.deployment.frontend import FittedFrontEnd
from adaptbench.methods import Method
from adaptbench.registry import Plugin, Registry
from adaptbench.registry.registry import listed
from adaptbench.registry.source import is_built_in
from adaptbench.results.run import Run, load
from adaptbench.results.systems.recipes import Recipes
from adaptbench.results.systems.store import Store
from adaptbench.results.systems.versions import changed_libraries, what_changed

# Machines differ in the last digits; an edit differs by far more.
_SIGNATURE_TOLERANCE = 0.005


def load_system(
    run: Run | str | PathLike[str],
    name: str | None = None,
    *,
    condition: str | None = None,
    seed: int | None = None,
    fold: int | None = None,
    plugins: Iterable[Plugin] = (),
) -> Any:
    """A system of a run or its folder, for use on new audio. Its task decides what it can do.

    `name` is any unambiguous part of the system's name; by default, the first on the leaderboard. Of the
    conditions, seeds and folds that it was trained in, the default is the first; but if the run fitted a
    threshold, the default is fitted on the speakers of all folds. `plugins` are the files
    and classes that it uses and that are not installed. It warns if a library that its methods import, such
    as torch, has another version than in the run.
    """
    run = run if isinstance(run, Run) else load(run)
    run_folder, labels, store = run.folder, _labels(run, name, fold), Store(run.folder)
    index, name = store.read_index(), "/".join(labels.values())
    found = [{**each["cell"], **each} for each in index["systems"] if labels.items() <= each["cell"].items()]
    if not found:
        raise InputError(f"{name} failed in {run_folder}, so there is no system to load.")
    for key, wanted in (("condition", condition), ("seed", seed), ("fold", fold)):
        known = dict.fromkeys(each[key] for each in found if each[key] is not None)
        if wanted is not None and wanted not in known:
            raise InputError(f"{name} has no result with {key} {wanted}. Choose from: {listing(known, 20)}.")
        found = [each for each in found if wanted in (None, each[key])]
    entry = found[0]

    given = listed(plugins)
    registry = Registry(each for each in given if not isinstance(each, type))
    own = [*(each for each in given if isinstance(each, type)), *registry.given]
    methods = {
        axis: Recipes(registry, store).read(by_label[labels[axis]], own)
        for axis, by_label in index["methods"].items()
    }
    parts = store.get(entry["parts"])
    frontend = FittedFrontEnd(methods["frontend"], parts["frontend"])
    if parts.get("signature") is not None and _differs(frontend.signature(index["rate"]), parts["signature"]):
        raise InputError(
            f'The front-end "{labels["frontend"]}" no longer computes the features that {name} was trained '
            f"on: its code has changed since {run_folder} was written. Restore it, or run the suite again."
        )
    _refuse_changed(
        entry.get("versions", ()), [*own, *(each.method for each in registry.entries.values())], name
    )
    if changed := list(changed_libraries(entry.get("libraries", {}))):
        warnings.warn(
            f"{name} was tested with {listing(changed)}, so its figures and any threshold may no longer "
            "hold. Install those versions, or run the suite again.",
            stacklevel=2,
        )
    fitted_on = "all speakers" if entry["fold"] is None else f"fold {entry['fold']}"
    title = f"{name} (condition {entry['condition']}, seed {entry['seed']}, {fitted_on})"
    task = Recipes(registry, store).read(index["task"], own)
    trained = TrainedSystem(
        SystemIdentity(entry["identity"], title),
        task,
        index["steps"],
        AudioInput(index["rate"], index["lowest_rate"], store.get(index["ready_made"])),
        frontend,
        Adapter(methods["adaptation"], parts["model"], parts["adaptation"], entry["seed"]),
        methods["scoring"],
        parts,
    )
    return task.system(trained)


def _labels(run: Run, name: str | None, fold: int | None) -> Mapping[str, str]:
    standings = run.standings()
    system = standings.systems[0] if name is None else standings.find(name)
    if system.source:
        raise InputError(
            f"{system.name} cannot be loaded: a run keeps only the answers of a fusion or an outside system. "
            f"Name one of: {listing(each.name for each in standings.systems if not each.source)}."
        )
    # Each fold's dev speakers decide a sweep for themselves.
    return next((each for n, each in enumerate(system.chosen) if n == fold), system.deployed).labels


def _refuse_changed(versions: Iterable[Mapping[str, Any]], known: list[type[Method]], system: str) -> None:
    for recorded in versions:
        # A model's method may be absent: its work is done, and no class of its own was stored.
        cls = next(
            (each for each in known if (each.kind, each.name) == (recorded["kind"], recorded["name"])), None
        )
        if cls and not is_built_in(cls.__module__) and (what := what_changed(recorded, cls)):
            raise InputError(
                f'The {cls.kind} "{cls.name}" is not the one that {system} was tested with: {what} '
                "has changed since. Restore it, or run the suite again."
            )


def _differs(now: Any, then: Any) -> bool:
    if now is None or now.shape != then.shape:
        return True
    return bool(np.abs(now - then).sum() > _SIGNATURE_TOLERANCE * np.abs(then).sum())
