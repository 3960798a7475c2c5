"""Bringing one system of a run folder back to life."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from adaptbench.base import InputError, listing
from adaptbench.registry import Plugin, Registry
from adaptbench.registry.registry import listed
from adaptbench.systems.clips import Inlet
from adaptbench.systems.enrolled import Maker
from adaptbench.systems.listener import Listener
from adaptbench.systems.recipes import Recipes
from adaptbench.systems.store import Store
from adaptbench.systems.system import System
from adaptbench.systems.transcriber import Transcriber
from adaptbench.systems.verifier import Verifier

_SYSTEMS: dict[str, type[System]] = {"verification": Verifier, "words": Transcriber}
# Machines differ in the last digits; an edit differs by far more.
_SIGNATURE_TOLERANCE = 0.005


def open_system(
    run_folder: Path,
    labels: Mapping[str, str],
    condition: str | None = None,
    seed: int | None = None,
    fold: int | None = None,
    plugins: Iterable[Plugin] = (),
) -> System:
    """The system with these labels. Where `condition`, `seed` or `fold` is None, the run's first."""
    store = Store(run_folder)
    index, name = store.read_index(), "/".join(labels.values())
    found = [{**each["cell"], **each} for each in index["systems"] if labels.items() <= each["cell"].items()]
    if not found:
        raise InputError(f"{name} failed in {run_folder}, so there is no system to load.")
    for key, wanted in (("condition", condition), ("seed", seed), ("fold", fold)):
        known = dict.fromkeys(each[key] for each in found)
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
    listener = Listener(methods["frontend"], parts["frontend"])
    if parts.get("signature") is not None and _differs(listener.signature(index["rate"]), parts["signature"]):
        raise InputError(
            f'The front-end "{labels["frontend"]}" no longer computes the features that {name} was trained '
            f"on: its code has changed since {run_folder} was written. Restore it, or run the suite again."
        )
    title = f"{name} (condition {entry['condition']}, seed {entry['seed']}, fold {entry['fold']})"
    return _SYSTEMS[index["task"]](
        title,
        entry["seed"],
        index["steps"],
        Maker(entry["identity"], title),
        Inlet(index["rate"], index["lowest_rate"], store.get(index["ready_made"])),
        listener,
        methods["adaptation"],
        methods["scoring"],
        parts,
    )


def _differs(now: Any, then: Any) -> bool:
    if now is None or now.shape != then.shape:
        return True
    return bool(np.abs(now - then).sum() > _SIGNATURE_TOLERANCE * np.abs(then).sum())
