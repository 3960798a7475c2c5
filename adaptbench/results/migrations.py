"""Reading what format 1 wrote as today's format. The files on disk are never changed.

Format 1 had two tasks and built them in, so this is the one place in the core that names plugins.
"""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adaptbench.base import Table
from adaptbench.stats import FEWEST_SPEAKERS
from adaptbench.stats.speaker_count import effective_speakers

if TYPE_CHECKING:
    from adaptbench.report import Section
    from adaptbench.results.run import Run


_EARLIER_VALUES: dict[str, dict[str, Any]] = {
    "robust-map": {"centre": "background"},
    "unsupervised": {"confidence": 0},
    "words": {"spelling": "exact"},
}
"""By method: the values with which a new parameter does what format 1's systems were trained with."""


def migrated_record(record: dict[str, Any]) -> dict[str, Any]:
    """Format 1 left it to the report to name the trials, and to warn of few targets."""
    tested, caveats = dict(record["tested"]), list(record["caveats"])
    if targets := tested.pop("target_trials", None):
        tested |= {"noun": "trials", "kinds": {"target trials": targets}}
        if (together := min(len(roles["targets"]) for roles in record["folds"])) < FEWEST_SPEAKERS:
            caveats.append(f"A fold has only {together} targets, which flatters EER and minDCF.")
    return {**record, "tested": {"noun": "utterances", "kinds": {}, **tested}, "caveats": caveats}


def migrated_effective_speakers(folds: list[Table]) -> float:
    """Format 1 took every speaker to have as much test speech as the others."""
    return effective_speakers(folds, "words" if "words" in folds[0] else None)


def migrated_outputs(outputs: pd.DataFrame) -> pd.DataFrame:
    """Format 1 kept each utterance's confidences and times as text: `0.9 0.7` and `0.10-0.35 0.41-0.80`."""
    if "confidences" not in outputs:
        return outputs
    confidences = outputs["confidences"].map(lambda text: np.array(text.split(), float))
    times = outputs["times"].map(lambda text: np.array(text.replace("-", " ").split(), float).reshape(-1, 2))
    return outputs.assign(confidences=confidences, times=times)


def migrated_sections(run: "Run") -> list["Section"]:
    """Format 1 stored no sections, so the built-in task makes them from the stored outputs."""
    from adaptbench.registry import Registry

    # A trial list may be gone by now, and is not needed.
    protocol = _without_nulls({**run.record["suite"]["protocol"], "trials": None})
    task: Any = Registry().find("task", run.record["task"]).model_validate(protocol)
    return list(task.sections(run.standings()))


def migrated_part(tree: Any, arrays: int) -> Any:
    """Format 1 kept a cohort's speakers whole, in a class of another name."""
    if not isinstance(tree, dict) or tree.get("class") != "adaptbench.Followed":
        return tree
    every = [{"array": number} for number in range(arrays)]
    distinct = [
        {"class": "adaptbench.Difference", "fields": {"tree": json.dumps(speaker), "arrays": every}}
        for speaker in tree["fields"]["distinct"]
    ]
    kept = {name: tree["fields"][name] for name in ("index", "tallies")}
    return {"class": "adaptbench.SpeakerHistory", "fields": {"distinct": distinct, **kept, "logs": []}}


def migrated_index(index: dict[str, Any]) -> dict[str, Any]:
    """Format 1 gave only the name of the task, and its methods lack the parameters that came later."""
    task = {"kind": "task", "use": index["task"], "from": None, "with": {}}
    return {**index, "task": _as_it_behaved(task), "methods": _as_it_behaved(index["methods"])}


def _as_it_behaved(recipe: Any) -> Any:
    if isinstance(recipe, list):
        return list(map(_as_it_behaved, recipe))
    if not isinstance(recipe, dict) or "value" in recipe:
        return recipe
    recipe = {key: _as_it_behaved(item) for key, item in recipe.items()}
    if isinstance(recipe.get("use"), str) and recipe["from"] is None:
        recipe["with"] |= {
            key: {"value": value} for key, value in _EARLIER_VALUES.get(recipe["use"], {}).items()
        }
    return recipe


def _without_nulls(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(item) for key, item in value.items() if item is not None}
