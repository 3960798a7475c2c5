"""A run's systems in order of one metric, and their figures as arrays."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from adaptbench.base import Floats, InputError, Mask, counted
from adaptbench.results.folder import SYSTEM_AXES
from adaptbench.results.metric_info import MetricInfo
from adaptbench.results.ranking import (
    ABSENT,
    RankedSystem,
    conditions_of,
    decided,
    find,
    sweeps_among,
    systems_of,
)
from adaptbench.stats import FEWEST_SPEAKERS, Estimate, confidence_set, mean_over_folds

if TYPE_CHECKING:
    from adaptbench.methods import Outcomes
    from adaptbench.results.run import Run


class Standings:
    """Arrays follow `systems`. A failed or excluded cell is NaN, and so is every mean that includes it."""

    def __init__(self, run: "Run", metric: MetricInfo) -> None:
        self.run, self.record, self.metric = run, run.record, metric
        self.metrics = [metric, *(other for other in run.metrics if other.column != metric.column)]
        self.conditions = conditions_of(run.record)
        self.steps: int = run.record["timeline"]["steps"]
        self.speakers: int = run.record["tested"]["speakers"]

        measured, systems = run.measured(metric), systems_of(run.record)
        sweeps = sweeps_among(systems, run.record)
        self.has_dev = any(roles["dev"] for roles in run.record["folds"])
        self.has_sweeps = len(sweeps) < len(systems)
        if self.has_dev:
            # By the suite's own first metric, so that a label means one system in every table.
            dev_losses = run.metrics[0].sign * run.measured(run.metrics[0]).dev
            systems = [system for sweep in sweeps for system in decided(sweep, dev_losses, run.record)]
        self.in_suite_order = systems
        losses = metric.sign * self.gathered(measured.value, systems).mean(axis=(1, 2, 3))
        self.systems = [systems[number] for number in np.argsort(losses, kind="stable")]
        """Best first, then those that cannot be ranked."""
        self.ranked = [system for system in self.systems if not system.problem]
        varying = [axis for axis in SYSTEM_AXES if len({system.labels[axis] for system in systems}) > 1]
        self.varying = varying or list(SYSTEM_AXES)
        """The axes that tell the systems apart."""

    @property
    def has_intervals(self) -> bool:
        return self.speakers >= FEWEST_SPEAKERS

    @property
    def caveats(self) -> list[str]:
        """What holds for every figure."""
        too_few = (
            f"Only {counted(self.speakers, 'speaker')} tested: intervals, ties and tests need at least "
            f"{FEWEST_SPEAKERS}, so there are none."
        )
        return [*self.record["caveats"], *([] if self.has_intervals else [too_few])]

    def short_name(self, system: RankedSystem) -> str:
        """Without the labels that all systems share."""
        axes = [a for a in SYSTEM_AXES if a in self.varying or system.labels[a] != self.systems[0].labels[a]]
        return "/".join(system.labels[axis] for axis in axes)

    def find(self, name: str) -> RankedSystem:
        try:
            return find(name, self.systems)
        except InputError as error:
            raise InputError(f"{self.run.folder}: {error}") from None

    def gathered(self, by_cell: Floats, systems: Sequence[RankedSystem] | None = None) -> Floats:
        """(systems, conditions, folds, ...) from (cells, folds, ...)."""
        cells = np.array([system.cells for system in systems or self.systems])
        values = by_cell[cells, np.arange(cells.shape[2])]
        values[cells == ABSENT] = np.nan
        return values

    def estimate_of(self, metric: MetricInfo, systems: Sequence[RankedSystem] | None = None) -> Estimate:
        """(systems, conditions, steps): the mean over seeds and folds."""
        measured = self.run.measured(metric)
        numbers = {name: number for number, name in enumerate(self.record["speakers"])}
        tested = [[numbers[name] for name in roles["targets"]] for roles in self.record["folds"]]
        value = self.gathered(measured.value, systems).mean(axis=2)
        resamples = mean_over_folds(self.gathered(measured.resamples, systems), tested, len(numbers))
        return Estimate(np.concatenate([value[..., None], resamples], axis=-1), self.speakers)

    @cached_property
    def estimate(self) -> Estimate:
        """Of the metric that ranks."""
        return self.estimate_of(self.metric)

    @cached_property
    def overall(self) -> Estimate:
        """(systems,): what the order follows."""
        return self.estimate.mean(1, 2)

    @cached_property
    def tied(self) -> Mask:
        """(systems,): who cannot be told from the best overall."""
        return self.tied_in(self.overall)

    def tied_in(self, estimate: Estimate) -> Mask:
        """The same for any `estimate`, (systems,), of the metric. All False with too few speakers to say."""
        tied = np.zeros(len(self.systems), bool)
        if self.has_intervals and self.ranked:
            losses = Estimate(self.metric.sign * estimate.figures[: len(self.ranked)], self.speakers)
            tied[: len(self.ranked)] = confidence_set(losses)
        return tied

    def column(self, name: str, systems: Sequence[RankedSystem] | None = None) -> Floats:
        """(systems, conditions, steps): a cost or a counter, as a mean over seeds and folds."""
        shape = (len(self.record["cells"]), len(self.record["seeds"]), -1, self.steps)
        by_cell = self.run.results[name].to_numpy(float).reshape(shape).mean(axis=1)
        return np.asarray(self.gathered(by_cell, systems).mean(axis=2))

    def outcomes(self, system: RankedSystem, condition: int, step: int) -> Iterator["Outcomes"]:
        """The trials behind one figure, for each fold and seed. Nothing if the cell did not run."""
        from adaptbench.methods import Outcomes

        cells = system.cells[condition]
        for cell in dict.fromkeys(cells.tolist()):
            if cell != ABSENT and not self.record["cells"][cell]["failure"]:
                own = (table for table in self.run.tables(cell) if cells[table["fold"][0]] == cell)
                yield from (Outcomes.at_step(table, step) for table in own)

    def by_speaker(self) -> Floats:
        """(systems, speakers): each one's own figure at the last step, as a mean over conditions."""
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # some are never tested
            over_folds = np.nanmean(self.gathered(self.run.measured(self.metric).by_speaker), axis=2)
        return np.asarray(over_folds.mean(axis=1))
