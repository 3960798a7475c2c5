"""Gathering a computed plan into what a run folder holds."""

import platform
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from pathlib import PurePath
from typing import Any

import numpy as np
import xxhash
from pydantic import BaseModel

from adaptbench import __version__
from adaptbench.engine import Cell, Corpus, Task
from adaptbench.engine.added_systems import AddedCell
from adaptbench.engine.graph.attempt import Failure
from adaptbench.engine.plan import Plan
from adaptbench.methods import Mark, Method, Metric
from adaptbench.results.folder import SYSTEM_AXES, CellResult, Repetition
from adaptbench.results.metric_info import MetricInfo


def record_of(plan: Plan, failures: Mapping[str, Failure]) -> dict[str, Any]:
    """The content of run.json."""
    suite, experiment = plan.suite, plan.experiment
    outside = [cell.scoring for cell in plan.added if not cell.parts]
    record = {
        **_heading(suite.source.name, experiment.task, suite.metrics),
        "suite": {
            **dict(suite.table),
            "sample_rate": experiment.rate,
            "protocol": dict(experiment.task),
            "outside": {each.entry: each.method.file for each in outside},
        },
        "corpus": _corpus(plan.corpus),
        "background": plan.background and _corpus(plan.background),
        "caveats": list(dict.fromkeys(caveat for corpus in plan.corpora for caveat in corpus.caveats))
        + experiment.caveats,
        "notes": experiment.notes,
        "timeline": {
            **asdict(experiment.timeline),
            "steps": experiment.timeline.steps,
            "test_set_changes": experiment.timeline.test_set_changes,
            "summary": str(experiment.timeline),
        },
        "seeds": suite.table.seeds,
        "speakers": experiment.speakers,
        "folds": experiment.folds,
        "axes": {
            axis: {each.label: vars(each) for each in (*own, *(cell.choices[axis] for cell in plan.added))}
            for axis, own in suite.axes.items()
        },
        "cells": [
            {
                **cell.labels,
                **_origin(cell, plan),
                "failure": (failure := failure_of(plan, cell, failures)) and asdict(failure),
                "marks": [asdict(mark) for mark in dict.fromkeys(_marks(cell, plan))],
            }
            for cell in plan.measured
        ],
    }
    plain_record: dict[str, Any] = plain(record)
    return plain_record


def record_of_answers(
    name: str,
    task: Task,
    systems: Sequence[str],
    speakers: Sequence[str],
    metrics: Sequence[Metric],
    caveats: Sequence[str],
) -> dict[str, Any]:
    """The content of run.json for answers that came with no suite: one condition, fold, seed and step."""
    choices = {system: {"entry": system, "swept": {}, "method": {"use": "outside"}} for system in systems}
    shared: dict[str, Any] = {"condition": "given", "source": "outside", "failure": None, "marks": []}
    record: dict[str, Any] = {
        **_heading("metrics", task, metrics),
        "key": uuid.uuid4().hex,
        "suite": {"protocol": dict(task), "sample_rate": None},
        "corpus": {
            "name": name,
            "digest": "",
            "speakers": len(speakers),
            "clips": 0,
            "seconds": 0,
            "notes": [],
        },
        "background": None,
        "caveats": caveats,
        "notes": [],
        "timeline": {"steps": 1, "test_set_changes": False, "summary": "the trials that were given"},
        "seeds": [1],
        "speakers": speakers,
        "folds": [{"targets": speakers, "dev": []}],
        "axes": {
            **dict.fromkeys(SYSTEM_AXES, choices),
            "condition": {"given": {"entry": "given", "swept": {}, "method": []}},
        },
        "cells": [{**dict.fromkeys(SYSTEM_AXES, system), **shared} for system in systems],
    }
    return dict(plain(record))


def _heading(name: str, task: Task, metrics: Sequence[Metric]) -> dict[str, Any]:
    libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "soundfile", "soxr")}
    return {
        "name": name,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"adaptbench": __version__, "python": platform.python_version(), **libraries},
        "task": task.name,
        "metrics": [{**asdict(MetricInfo.of(each)), "method": each} for each in metrics],
    }


def _origin(cell: Cell, plan: Plan) -> dict[str, Any]:
    if not isinstance(cell, AddedCell):
        return {}
    parts = [number for number, each in enumerate(plan.measured) if each in cell.parts]
    return {"source": cell.source, "parts": parts}


def _marks(cell: Cell, plan: Plan) -> Iterator[Mark]:
    """A fusion bears those of its systems: one with a bound in it is a bound."""
    yield from plan.suite.marks(cell)
    for part in cell.parts if isinstance(cell, AddedCell) else ():
        yield from _marks(part, plan)


def failure_of(plan: Plan, cell: Cell, failures: Mapping[str, Failure]) -> Failure | None:
    return next((failures[stage.key] for stage in plan.targets(cell) if stage.key in failures), None)


def cell_results(plan: Plan, failures: Mapping[str, Failure]) -> Iterator[CellResult | None]:
    """One at a time, so that memory does not grow with the grid. None for a cell that failed anywhere."""
    for cell, repeats in plan.measured.items():
        if failure_of(plan, cell, failures):
            yield None
        else:
            yield [
                Repetition(each.seed, each.fold, outputs.columns, outputs.steps, each.figures.value())
                for each in repeats
                for outputs in [each.outputs.value()]
            ]


def plain(value: Any) -> Any:
    """As JSON can hold it. A method becomes the table that would name it in a suite."""
    if isinstance(value, Method):
        return plain(value.as_entry())
    if isinstance(value, BaseModel | Mapping):
        return {str(key): plain(item) for key, item in dict(value).items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    return value.as_posix() if isinstance(value, PurePath) else str(getattr(value, "name", value))


def _corpus(corpus: Corpus) -> dict[str, Any]:
    clips = list(corpus.clips())
    content = "\n".join(
        f"{c.utterance.speaker}\t{c.utterance.session}\t{c.utterance.text}\t{c.digest}" for c in clips
    )
    return {
        "name": corpus.name,
        "digest": xxhash.xxh3_128_hexdigest(content.encode()),
        "speakers": len(corpus.speakers),
        "clips": len(clips),
        "seconds": sum(clip.seconds for clip in clips),
        "notes": corpus.notes,
    }
