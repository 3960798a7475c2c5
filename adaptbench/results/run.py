"""A finished run."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from pyarrow import parquet

from adaptbench.base import InputError, Table, counted, did_you_mean, listing
from adaptbench.base.archive import DamagedArchive, read_archive
from adaptbench.results import frames, utterances
from adaptbench.results.folder import AXES, FORMAT, by_cell_number, by_fold, earlier_runs, stored_record
from adaptbench.results.headline import StepChoice, require_known
from adaptbench.results.metric_info import MetricInfo
from adaptbench.results.migrations import (
    migrated_effective_speakers,
    migrated_outputs,
    migrated_record,
    migrated_sections,
)
from adaptbench.results.standings import Standings
from adaptbench.stats import Measured

if TYPE_CHECKING:
    from adaptbench.methods import Metric
    from adaptbench.registry import Plugin
    from adaptbench.report import Section


class Run:
    """Open one with `adaptbench.load`. In every table, rates are fractions."""

    def __init__(self, folder: Path, record: dict[str, Any], plugins: Iterable["Plugin"] = ()) -> None:
        self._folder, self.record, self._plugins = folder, record, list(plugins)
        self._seen: tuple[int, int] | None = None
        self.metrics = [MetricInfo.recorded(each) for each in record["metrics"]]
        """Those that the suite asked for. The first one ranks."""
        self._measured: dict[MetricInfo, Measured] = {}
        self._refusals: dict[MetricInfo, str] = {}
        self._methods: dict[MetricInfo, Metric] = {}
        self._standings: dict[MetricInfo, Standings] = {}

    def __repr__(self) -> str:
        return f"<Run of {self.record['name']} on {self.record['corpus']['name']}, in {self._folder}>"

    @property
    def folder(self) -> Path:
        """Where its files are now. They are read on demand, and a later run may have taken its place."""
        with suppress(OSError):
            status = (self._folder / "run.json").stat()
            if self._seen == (status.st_ino, status.st_mtime_ns):
                return self._folder
        for place in (self._folder, *sorted(earlier_runs(self._folder).glob("*"))):
            if (stored_record(place) or {}).get("key") == self.record["key"]:
                status = (place / "run.json").stat()
                self._folder, self._seen = place, (status.st_ino, status.st_mtime_ns)
                return place
        raise InputError(
            f"{self._folder} no longer holds this run. To keep several, give each its own `out`."
        )

    def moved_to(self, folder: Path) -> "Run":
        """This run, with all that it has read so far, once its folder has been renamed."""
        self._folder = folder
        return self

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row per cell, seed, fold and step."""
        return self._read("results.parquet")

    @property
    def failed(self) -> bool:
        return any(cell["failure"] for cell in self.record["cells"])

    @cached_property
    def effective_speakers(self) -> float:
        """How many speakers with equal test speech the tested ones are worth. Intervals rest on it."""
        stored = self.record["tested"].get("effective_speakers")
        return migrated_effective_speakers(self._folds) if stored is None else float(stored)

    @cached_property
    def utterances(self) -> pd.DataFrame:
        """The corpus's columns and the `duration` of each clip, by its ID. Format 1 kept none."""
        ids = self._trials["utterance"].cat.categories
        kept = (self.folder / utterances.FILE).exists()
        return self._read(utterances.FILE).loc[ids] if kept else pd.DataFrame(index=ids)

    @cached_property
    def tested_clips(self) -> pd.DataFrame:
        """Each clip that is tested, by its place in `utterances`: the number of its `talker`, and its
        `amount` of their own test speech, such as its words. A mere impostor's clip has none.
        """
        talkers, amounts = np.full(len(self.utterances), -1), np.zeros(len(self.utterances))
        weight = self.record["tested"].get("weight")
        for trials in self._folds:
            talkers[trials["utterance"][~trials["dev"]]] = trials["talker"][~trials["dev"]]
            own = ~trials["dev"] & (trials["speaker"] == trials["talker"])
            amounts[trials["utterance"][own]] = trials[weight][own] if weight else 1
        return pd.DataFrame({"talker": talkers, "amount": amounts})[talkers >= 0]

    def scores(self, **labels: str) -> pd.DataFrame:
        """Every trial's output, in every cell that ran; or only, say, where `condition="clean"`.

        Each row also has its test clip's columns from `utterances`.
        """
        for axis, label in labels.items():
            if axis not in AXES:
                raise InputError(f'There is no axis "{axis}". {did_you_mean(axis, AXES)}')
            if label not in (known := self.record["axes"][axis]):
                raise InputError(f'There is no {axis} "{label}". {did_you_mean(label, known)}')
        trials = pd.concat(
            [self._trials.assign(seed=seed) for seed in self.record["seeds"]], ignore_index=True
        )
        tables = [
            trials.join(self._outputs(number)).assign(**{axis: cell[axis] for axis in AXES})
            for number, cell in enumerate(self.record["cells"])
            if not cell["failure"] and labels.items() <= cell.items()
        ]
        whole = pd.concat(tables or [trials[:0].assign(**dict.fromkeys(AXES, ""))], ignore_index=True)
        return utterances.with_clip_columns(whole, self.utterances)

    def leaderboard(
        self,
        metric: "str | Metric | None" = None,
        by: str | Sequence[str] = (),
        against: str | Sequence[str] = (),
        step: StepChoice = None,
        only: str | Sequence[str] = (),
    ) -> pd.DataFrame:
        """A row per system, best first, with 95% intervals and who is `tied` with the best.

        `metric` ranks; one that the suite did not ask for is measured from the stored outputs. `by` is
        "condition", "step", a column of `utterances`, or several, for a row for each. `against` names
        baselines, to which each system's difference is tested. A figure is the mean over the adapted steps,
        unless `step` is a number, "last", "all" or a list of these. `only` keeps the systems that have the
        labels of one of its names.
        """
        return frames.leaderboard(self.standings(metric, step, only), _several(by), _several(against))

    def compare(
        self, first: str, second: str, metric: "str | Metric | None" = None, step: StepChoice = None
    ) -> pd.DataFrame:
        """The paired difference, first less second: overall, by condition and by step."""
        standings = self.standings(metric, step)
        return frames.comparison(standings, standings.find(first), standings.find(second))

    def effects(
        self, metric: "str | Metric | None" = None, step: StepChoice = None, only: str | Sequence[str] = ()
    ) -> pd.DataFrame:
        """What each choice on each axis changes from the axis's first, all else equal."""
        return frames.effects(self.standings(metric, step, only))

    def standings(
        self, metric: "str | Metric | None" = None, step: StepChoice = None, only: str | Sequence[str] = ()
    ) -> Standings:
        info = self.metrics[0] if metric is None else self._metric(metric)
        if info not in self._standings:
            self._standings[info] = Standings(self, info)
        if step is None and not only:
            return self._standings[info]
        require_known(_several(only), self._standings[info].systems)
        return Standings(self, info, step, _several(only))

    @cached_property
    def sections(self) -> list["Section"]:
        """The task's own parts of the report."""
        if self.record["format"] == 1:
            return migrated_sections(self)
        with self._reading("sections.part") as path:
            return list(read_archive(path))

    def measured(self, metric: MetricInfo) -> Measured:
        """(cells, folds, ...)."""
        if metric not in self._measured:
            with self._reading(f"metrics/{metric.column}.npz") as path, np.load(path) as arrays:
                self._measured[metric] = Measured(**arrays)
        return self._measured[metric]

    def caveats(self, metric: MetricInfo) -> list[str]:
        """The run's own, and why any cells lack a metric that was measured afterwards."""
        return [*self.record["caveats"], *filter(None, [self._refusals.get(metric)])]

    def tables(self, cell: int) -> Iterator[Table]:
        """A cell's trials and outputs as arrays: seed by seed, and within a seed fold by fold."""
        outputs = {name: column.to_numpy() for name, column in self._outputs(cell).items()}
        start = 0
        for trials in self._folds * len(self.record["seeds"]):
            rows = slice(start, start := start + len(trials["step"]))
            yield {**trials, **{str(name): column[rows] for name, column in outputs.items()}}

    def _metric(self, metric: "str | Metric") -> MetricInfo:
        if isinstance(metric, str):
            name = metric.lower().replace("_", "-")
            for info in self.metrics:
                if name in (info.name, info.title.lower()) or metric == info.column:
                    return info
            metric = self._built(name, {})
        return self._measure(metric)

    def measured_by(self, metrics: Sequence["Metric"]) -> "Run":
        """This run, told the suite's metrics themselves: one given in Python cannot be found by its name."""
        self._methods |= zip(self.metrics, metrics, strict=True)
        return self

    def method_of(self, metric: MetricInfo) -> "Metric":
        """The plugin behind a metric, to measure it on other trials."""
        if metric not in self._methods:
            entry = dict(self.record["metrics"][self.metrics.index(metric)]["method"])
            self._methods[metric] = self._built(entry.pop("use"), entry)
        return self._methods[metric]

    def _built(self, name: str, parameters: dict[str, Any]) -> "Metric":
        from adaptbench.registry import Registry, build_method

        return cast(
            "Metric", build_method(Registry(self._plugins).find("metric", name), parameters, Path.cwd(), name)
        )

    def _measure(self, metric: "Metric") -> MetricInfo:
        from adaptbench.engine.measure import measure_table

        by_cell, refusals, absent = {}, [], set()
        for number in (number for number, cell in enumerate(self.record["cells"]) if not cell["failure"]):
            tables = list(self.tables(number))
            # A cell is left blank if it lacks a column, as an outside system may, or the metric refuses it.
            if absent := set(metric.columns) - set(tables[0]):
                continue
            try:
                figures = [measure_table([metric], each, len(self.record["speakers"])) for each in tables]
            except InputError as refusal:
                refusals.append(str(refusal))
            else:
                by_cell[number] = by_fold([each[metric.column] for each in figures], len(self._folds))
        if not by_cell and refusals:
            raise InputError(refusals[0])
        if not by_cell and absent:
            raise InputError(
                f"{metric.name} reads {listing(sorted(absent))}, which {self.folder} does not hold."
            )
        info = MetricInfo.of(metric)
        if refusals:
            self._refusals[info] = f"No figure in {counted(len(refusals), 'cell')}. The first: {refusals[0]}"
        self._measured[info], self._methods[info] = by_cell_number(by_cell, self.record), metric
        return info

    @cached_property
    def _trials(self) -> pd.DataFrame:
        return self._read("trials.parquet")

    @cached_property
    def _folds(self) -> list[Table]:
        columns = {
            str(name): (column.cat.codes if column.dtype == "category" else column).to_numpy()
            for name, column in self._trials.items()
        }
        bounds = np.searchsorted(columns["fold"], np.arange(len(self.record["folds"]) + 1))
        return [{name: values[a:b] for name, values in columns.items()} for a, b in pairwise(bounds)]

    def _outputs(self, cell: int) -> pd.DataFrame:
        outputs = self._read(f"outputs/{cell}.parquet")
        return migrated_outputs(outputs) if self.record["format"] == 1 else outputs

    def _read(self, name: str) -> pd.DataFrame:
        # pandas' own reader loads pyarrow's dataset layer, which takes longer than most of these files.
        with self._reading(name) as path, parquet.ParquetFile(path) as file:
            return cast("pd.DataFrame", file.read(use_threads=False).to_pandas())

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        try:
            yield self.folder / name
        except (OSError, ValueError, EOFError, zipfile.BadZipFile, DamagedArchive) as error:
            raise InputError(f"{self.folder / name} is missing or damaged. Run the suite again.") from error


def load(folder: str | PathLike[str], plugins: Iterable["Plugin"] = ()) -> Run:
    """Open a run folder. `plugins` are needed only to name a metric of your own that the run lacks."""
    try:
        record = json.loads(Path(folder, "run.json").read_bytes())
    except (OSError, ValueError):
        inside = sorted(path.parent for path in Path(folder).glob("*/run.json"))
        hint = f" These are: {listing(inside)}." if inside else ""
        raise InputError(f"{folder} is not a run folder: it has no readable run.json.{hint}") from None
    if (found := record.get("format") if isinstance(record, dict) else None) not in range(1, FORMAT + 1):
        raise InputError(f"{folder} has format {found}; this adaptbench reads {FORMAT}.")
    return Run(Path(folder), migrated_record(record) if found == 1 else record, plugins)


def _several(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))
