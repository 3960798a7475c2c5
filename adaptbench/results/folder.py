"""The layout of a run folder.

run.json             the format version, the resolved suite, versions, corpus digests, roles, cells
results.parquet      a row per cell, seed, fold and step, in that order
trials.parquet       every fold's trials, which are the same for every cell
utterances.parquet   the corpus's columns and each clip's duration
outputs/N.parquet    cell N's outputs: for each seed, row for row with the trials
sections.part        the task's own sections of the report
metrics/COLUMN.npz   a metric's `Measured`, (cells, folds, ...), as a mean over the seeds
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import parquet

from adaptbench.base import Table, joined_tables, offsets_of
from adaptbench.base.arrays import is_ragged
from adaptbench.stats import Measured
from adaptbench.stats.measured import COSTS
from adaptbench.stats.speaker_count import effective_speakers

if TYPE_CHECKING:
    from adaptbench.engine import Task

FORMAT = 2
SYSTEM_AXES = ("frontend", "model", "adaptation", "scoring")
AXES = (*SYSTEM_AXES, "condition")


@dataclass(frozen=True, eq=False)
class Repetition:
    """One cell with one seed in one fold."""

    seed: int
    fold: int
    outputs: Table
    steps: Sequence[Mapping[str, float]]
    """Costs and counters."""
    figures: Mapping[str, Measured]
    """By column."""


CellResult: TypeAlias = Sequence[Repetition]
"""Seed by seed, and within a seed fold by fold."""


def stored_record(folder: Path) -> dict[str, Any] | None:
    """The record of the run in `folder`; None if it holds no run of ours."""
    try:
        record = json.loads((folder / "run.json").read_bytes())
    except (OSError, ValueError):
        return None
    return record if isinstance(record, dict) and "adaptbench" in record.get("versions", ()) else None


def earlier_runs(folder: Path) -> Path:
    """Where the runs that had to make way in `folder` are kept."""
    return folder.parent / "earlier"


def write_folder(
    folder: Path,
    record: Mapping[str, Any],
    trials: Sequence[Table],
    utterances: Sequence[str],
    cells: Iterable[CellResult | None],
    task: "Task",
) -> None:
    """`trials` has a table a fold. `cells` follows `record["cells"]`, with None for a failed one."""
    _write_trials(folder, trials, record["speakers"], utterances)
    (folder / "outputs").mkdir()
    steps, metrics = range(record["timeline"]["steps"]), [metric["column"] for metric in record["metrics"]]
    rows: list[dict[str, Any]] = []
    measured: dict[str, dict[int, Measured]] = {column: {} for column in metrics}
    for number, (cell, repetitions) in enumerate(zip(record["cells"], cells, strict=True)):
        labels = {axis: cell[axis] for axis in AXES}
        if repetitions is None:
            status = "failed in {about}: {reason}".format(**cell["failure"])
            rows += [
                {**labels, "step": step, "seed": seed, "fold": fold, "status": status}
                for seed, fold, step in product(record["seeds"], range(len(trials)), steps)
            ]
            continue
        for each, step in product(repetitions, steps):
            figures = {column: figure.value[step] for column, figure in each.figures.items()}
            place = {"step": step, "seed": each.seed, "fold": each.fold}
            rows.append({**each.steps[step], **labels, **place, **figures, "status": "ok"})
        outputs = joined_tables([each.outputs for each in repetitions])
        columns = {
            name: _as_lists(values) if is_ragged(values) else values for name, values in outputs.items()
        }
        parquet.write_table(pa.table(columns), folder / "outputs" / f"{number}.parquet", use_dictionary=False)
        for column in repetitions[0].figures:
            measured[column][number] = by_fold([each.figures[column] for each in repetitions], len(trials))

    results, counters = _results(rows, metrics)
    of_the_grid = [not cell.get("source") for cell in record["cells"]]
    counted = (results["status"] == "ok") & np.repeat(of_the_grid, len(results) // len(of_the_grid))
    results.loc[counted, counters] = results.loc[counted, counters].fillna(0)
    results.to_parquet(folder / "results.parquet")
    (folder / "metrics").mkdir()
    for column, by_cell in measured.items():
        np.savez(folder / "metrics" / f"{column}.npz", **vars(by_cell_number(by_cell, record)))
    tested = _tested(trials, task, named=any(record["speakers"]))
    whole = {"format": FORMAT, **record, "counters": counters, "tested": tested}
    (folder / "run.json").write_text(json.dumps(whole, indent=1, ensure_ascii=False), encoding="utf-8")


def by_fold(repetitions: Sequence[Measured], folds: int) -> Measured:
    """(folds, ...): the mean over seeds."""
    return Measured.combine(
        repetitions, lambda arrays: np.reshape(arrays, (-1, folds, *arrays[0].shape)).mean(axis=0)
    )


def by_cell_number(by_cell: Mapping[int, Measured], record: Mapping[str, Any]) -> Measured:
    """(cells, folds, ...), with NaN for a cell that failed."""
    folds, steps = len(record["folds"]), record["timeline"]["steps"]
    draws = next((each.resamples.shape[-1] for each in by_cell.values()), 1)
    no_steps, no_speakers = np.full((folds, steps), np.nan), np.full((folds, len(record["speakers"])), np.nan)
    failed = Measured(no_steps, np.full((folds, steps, draws), np.nan, np.float32), no_steps, no_speakers)
    return Measured.combine([by_cell.get(number, failed) for number in range(len(record["cells"]))], np.stack)


def _write_trials(
    folder: Path, trials: Sequence[Table], speakers: Sequence[str], utterances: Sequence[str]
) -> None:
    folds = np.repeat(np.arange(len(trials), dtype=np.int16), [len(table["step"]) for table in trials])
    columns: dict[str, Any] = dict(joined_tables(trials))
    for name, names in (("speaker", speakers), ("talker", speakers), ("utterance", utterances)):
        columns[name] = pd.Categorical.from_codes(columns[name], pd.Index(names))
    pd.DataFrame({"fold": folds, **columns}, copy=False).to_parquet(folder / "trials.parquet")


def _results(rows: list[dict[str, Any]], metrics: list[str]) -> tuple[pd.DataFrame, list[str]]:
    table = pd.DataFrame(rows)
    leading = [*AXES, "step", "seed", "fold", *metrics, *COSTS]
    counters = sorted(set(table.columns) - {*leading, "status"})
    return table.reindex(columns=[*leading, *counters, "status"]), counters


def _tested(trials: Sequence[Table], task: "Task", named: bool) -> dict[str, Any]:
    """How many speakers were tested, and the trials at each step over all folds. `dev` ones do not count."""

    def kept(column: str) -> NDArray[Any]:
        return np.concatenate([table[column][~table["dev"]] for table in trials])

    steps = kept("step")
    counts = np.bincount(steps).tolist()
    kinds = {
        noun: np.bincount(steps[kept(column)], minlength=len(counts)).tolist()
        for column, noun in task.trial_kinds.items()
    }
    return {
        "speakers": len(np.unique(kept("speaker")[kept("speaker") == kept("talker")])) if named else 0,
        "effective_speakers": effective_speakers(trials, task.trial_weight),
        "weight": task.trial_weight,
        "trials": counts,
        "noun": task.trial_noun,
        "kinds": kinds,
    }


def _as_lists(column: NDArray[np.object_]) -> Any:
    values = np.concatenate(column.tolist())
    items = pa.array(values.ravel())
    for width in reversed(values.shape[1:]):
        items = pa.FixedSizeListArray.from_arrays(items, width)
    return pa.ListArray.from_arrays(offsets_of(list(map(len, column))).astype(np.int32), items)
