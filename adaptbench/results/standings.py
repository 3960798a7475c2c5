"""A run's systems in order of one metric, and their figures as arrays."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from adaptbench.base import Floats, InputError, Mask, counted, listing
from adaptbench.results.folder import SYSTEM_AXES
from adaptbench.results.headline import StepChoice, chosen_steps, has_labels, marks_in, set_aside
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
from adaptbench.stats import FEWEST_SPEAKERS, Estimate, SpeakerCount, confidence_set, mean_over_folds

if TYPE_CHECKING:
    from adaptbench.methods import Outcomes
    from adaptbench.results.run import Run


class Standings:
    """Arrays follow `systems`. A cell with no figure is NaN, and so is every mean that includes it."""

    def __init__(
        self, run: "Run", metric: MetricInfo, step: StepChoice = None, only: Sequence[str] = ()
    ) -> None:
        self.run, self.record, self.metric = run, run.record, metric
        self.metrics = [metric, *(other for other in run.metrics if other.column != metric.column)]
        self.conditions = conditions_of(run.record)
        self.steps: int = run.record["timeline"]["steps"]
        self.speakers = SpeakerCount(run.record["tested"]["speakers"], run.effective_speakers)
        try:
            self.headline_steps = chosen_steps(step, self.steps)
        except InputError as error:
            raise InputError(f"{run.folder}: {error}") from None
        self.listed_steps = list(range(self.steps)) if step in (None, (), []) else self.headline_steps
        """Those that a table by step shows."""
        aside = set_aside([self.condition_marks(label) for label in self.conditions])
        self.headline_conditions = [n for n, out in enumerate(aside) if not out] or list(range(len(aside)))

        measured, systems = run.measured(metric), systems_of(run.record)
        sweeps = sweeps_among(systems, run.record)
        self.has_dev = any(roles["dev"] for roles in run.record["folds"])
        self.has_sweeps = len(sweeps) < len(systems)
        if self.has_dev:
            # By the suite's own first metric, so that a label means one system in every table.
            dev_losses = run.metrics[0].sign * run.measured(run.metrics[0]).dev[..., self.headline_steps]
            systems = [
                system
                for sweep in sweeps
                for system in decided(sweep, dev_losses, run.record, self.headline_conditions)
            ]
        # With no figure a system would sort last, and no test could tell it or any other from the best.
        blank = np.isnan(self.in_headline(self.gathered(measured.value, systems).mean(axis=2)))
        labels = np.array(self.conditions)[self.headline_conditions]
        systems = [
            replace(system, problem=f"unmeasured under {listing(labels[own.any(axis=1)].tolist(), 3)}")
            if own.any() and not system.problem
            else system
            for system, own in zip(systems, blank, strict=True)
        ]
        self.varying = varying_axes(systems) or list(SYSTEM_AXES)
        """The axes that tell the run's systems apart."""
        self._every = systems
        systems = [each for each in systems if not only or any(has_labels(each, name) for name in only)]
        if not systems:
            raise InputError(f"{run.folder} has none of the chosen systems.")
        self.in_suite_order = systems
        losses = metric.sign * self.in_headline(self.gathered(measured.value, systems).mean(axis=2))
        order = [systems[number] for number in np.argsort(losses.mean(axis=(1, 2)), kind="stable")]
        whole = [system for system in order if not system.problem]
        aside = set_aside([self.marks(system) for system in whole])
        self.ranked = [system for system, out in zip(whole, aside, strict=True) if not out]
        self.complete = self.ranked + [system for system, out in zip(whole, aside, strict=True) if out]
        """Those with a figure under every condition: the ranked ones, then the likes of bounds."""
        self.systems = self.complete + [system for system in order if system.problem]
        """Best first, then those that are not ranked."""

    def marks(self, system: RankedSystem) -> list[Mapping[str, Any]]:
        """The fields of each `Mark` on the system."""
        numbers = sorted(set(system.cells.ravel().tolist()) - {ABSENT})
        return marks_in([self.record["cells"][number] for number in numbers], "system")

    def condition_marks(self, label: str) -> list[Mapping[str, Any]]:
        return marks_in([cell for cell in self.record["cells"] if cell["condition"] == label], "condition")

    def in_headline(self, figures: Floats) -> Floats:
        """The conditions and steps that count, of (systems, conditions, steps, ...)."""
        return figures[:, self.headline_conditions][:, :, self.headline_steps]

    def headline(self, estimate: Estimate, by: Sequence[str] = ()) -> Estimate:
        """The mean of (systems, conditions, steps) over the adapted, or chosen, steps and over the
        conditions that are no controls. An axis that `by` names, "condition" or "step", is kept whole.
        """
        if "step" not in by:
            estimate = estimate[:, :, self.headline_steps].mean(2)
        return estimate if "condition" in by else estimate[:, self.headline_conditions].mean(1)

    @property
    def name_heading(self) -> str:
        """For a column of short names."""
        return "system" if any(system.source for system in self.systems) else "/".join(self.varying)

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
        return self.run.caveats(self.metric) + ([too_few] if self.speakers and not self.has_intervals else [])

    def short_name(self, system: RankedSystem) -> str:
        """Without the labels that all systems share."""
        usual = next((each for each in self.systems if not each.source), system).labels
        return name_on(system, [a for a in SYSTEM_AXES if a in self.varying or system.labels[a] != usual[a]])

    def row_name(self, system: RankedSystem) -> str:
        """The short name with its marks: `matched (bound)`."""
        return marked(self.short_name(system), self.marks(system))

    def condition_name(self, label: str) -> str:
        """With its marks: `other-speaker (control)`."""
        return marked(label, self.condition_marks(label))

    def find(self, name: str) -> RankedSystem:
        """Among those shown, or else among all: a baseline need not be shown."""
        with suppress(InputError):
            return find(name, self.systems)
        try:
            return find(name, self._every)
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
        return self.headline(self.estimate)

    @cached_property
    def tied(self) -> Mask:
        """(systems,): who cannot be told from the best overall."""
        return self.tied_in(self.overall)

    def tied_in(self, estimate: Estimate) -> Mask:
        """The same for any `estimate`, (systems,), of the metric. All False with too few speakers to say."""
        tied = np.zeros(len(self.systems), bool)
        known = np.flatnonzero(np.isfinite(estimate.value[: len(self.ranked)]))  # a control may lack some
        if self.has_intervals and len(known):
            tied[known] = confidence_set(Estimate(self.metric.sign * estimate.figures[known], self.speakers))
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
        return np.asarray(over_folds[:, self.headline_conditions].mean(axis=1))


def varying_axes(systems: Sequence[RankedSystem]) -> list[str]:
    """Those on which the systems of the grid differ."""
    return [
        axis for axis in SYSTEM_AXES if len({each.labels[axis] for each in systems if not each.source}) > 1
    ]


def name_on(system: RankedSystem, axes: Sequence[str]) -> str:
    return system.name if system.source else "/".join(system.labels[axis] for axis in axes)


def marked(name: str, marks: Sequence[Mapping[str, Any]]) -> str:
    return name if mark_labels(marks) in ("", name) else f"{name} ({mark_labels(marks)})"


def mark_labels(marks: Sequence[Mapping[str, Any]]) -> str:
    return ", ".join(dict.fromkeys(mark["label"] for mark in marks))
