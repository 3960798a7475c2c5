"""The layout of a run folder.

run.json          the format version, the resolved suite, versions, corpus digests, roles, cells
results.parquet   a row per cell, step, seed and fold
trials.parquet    every fold's trials, which are the same for every cell
outputs/N.parquet cell N's outputs: for each seed, row for row with the trials
resamples.npz     by metric, (cells, steps, draws): its mean over seeds and folds under each resample
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adaptbench.base import Floats

FORMAT = 1
AXES = ("frontend", "model", "adaptation", "scoring", "condition")

Table: TypeAlias = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Repetition:
    """One cell with one seed in one fold."""

    seed: int
    fold: int
    outputs: Table
    steps: Sequence[Mapping[str, float]]
    """Costs and counters."""
    figures: Mapping[str, Floats]
    """By column, (steps, 1 + draws)."""


CellResult: TypeAlias = Sequence[Repetition]


def write_folder(
    folder: Path,
    record: Mapping[str, Any],
    trials: Sequence[Table],
    utterances: Sequence[str],
    cells: Iterable[CellResult | None],
) -> None:
    """`trials` has a table a fold. `cells` follows `record["cells"]`, with None for a failed one."""
    _write_trials(folder, trials, record["speakers"], utterances)
    (folder / "outputs").mkdir()
    steps, metrics = range(record["timeline"]["steps"]), [metric["column"] for metric in record["metrics"]]
    rows: list[dict[str, Any]] = []
    resamples: dict[str, dict[int, Floats]] = {column: {} for column in metrics}
    for number, (cell, repetitions) in enumerate(zip(record["cells"], cells, strict=True)):
        labels = {axis: cell[axis] for axis in AXES}
        if repetitions is None:
            status = "failed in {about}: {reason}".format(**cell["failure"])
            places = (
                (step, seed, fold)
                for seed in record["seeds"]
                for fold in range(len(trials))
                for step in steps
            )
            rows += [
                {**labels, "step": step, "seed": seed, "fold": fold, "status": status}
                for step, seed, fold in places
            ]
            continue
        for each in repetitions:
            for step in steps:
                figures = {column: values[step, 0] for column, values in each.figures.items()}
                place = {"step": step, "seed": each.seed, "fold": each.fold}
                rows.append({**each.steps[step], **labels, **place, **figures, "status": "ok"})
        outputs = {
            name: np.concatenate([each.outputs[name] for each in repetitions])
            for name in repetitions[0].outputs
        }
        pd.DataFrame(outputs).to_parquet(folder / "outputs" / f"{number}.parquet", use_dictionary=False)
        for column in metrics:
            resamples[column][number] = np.mean([each.figures[column][:, 1:] for each in repetitions], axis=0)

    _results(rows, metrics).to_parquet(folder / "results.parquet")
    stacked: dict[str, Any] = {
        column: _stacked(by_cell, len(record["cells"])) for column, by_cell in resamples.items()
    }
    np.savez(folder / "resamples.npz", **stacked)
    text = json.dumps({"format": FORMAT, **record}, indent=1, ensure_ascii=False)
    (folder / "run.json").write_text(text, encoding="utf-8")


def _write_trials(
    folder: Path, trials: Sequence[Table], speakers: Sequence[str], utterances: Sequence[str]
) -> None:
    folds = np.repeat(np.arange(len(trials), dtype=np.int16), [len(table["step"]) for table in trials])
    columns: dict[str, Any] = {name: np.concatenate([table[name] for table in trials]) for name in trials[0]}
    for name, names in (("speaker", speakers), ("talker", speakers), ("utterance", utterances)):
        columns[name] = pd.Categorical.from_codes(columns[name], pd.Index(names))
    pd.DataFrame({"fold": folds, **columns}, copy=False).to_parquet(folder / "trials.parquet")


def _results(rows: list[dict[str, Any]], metrics: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    leading = [*AXES, "step", "seed", "fold", *metrics, "state_bytes", "update_seconds"]
    counters = sorted(set(table.columns) - {*leading, "status"})
    table = table.reindex(columns=[*leading, *counters, "status"])
    ran = table["status"] == "ok"
    table.loc[ran, counters] = table.loc[ran, counters].fillna(0)
    return table


def _stacked(by_cell: Mapping[int, Floats], cells: int) -> Floats:
    shape = next(iter(by_cell.values())).shape if by_cell else (0, 0)
    return np.array([by_cell.get(number, np.full(shape, np.nan)) for number in range(cells)], np.float32)
