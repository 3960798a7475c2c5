"""Households on a corpus."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from adaptbench import InputError, Metric, Unsuitable
from adaptbench.base import Table, counted
from adaptbench.engine import (
    Cell,
    Corpora,
    Outputs,
    Pipeline,
    PlannedAdapter,
    Roles,
    Schedule,
    SpeakerHistory,
    Stage,
    Stream,
    scattered,
    speaker_history,
)
from adaptbench.methods import names_in
from adaptbench_plugins.tasks.identification.routing import route, with_wrong_updates
from adaptbench_plugins.tasks.verification.panel_experiment import PanelExperiment
from adaptbench_plugins.tasks.verification.panels import Layout, Panel, list_trials
from adaptbench_plugins.tasks.verification.trial_blocks import TrialBlocks

if TYPE_CHECKING:
    from adaptbench_plugins.tasks.identification.task import Identification


class IdentificationExperiment(PanelExperiment):
    task: "Identification"

    def __init__(self, task: "Identification", corpora: Corpora) -> None:
        super().__init__(task, corpora)
        self._blocks = TrialBlocks(self)
        self._with_a_guest: dict[Panel, Schedule] = {}
        roles, needed = self.folds[0], (task.household or 2) + bool(task.guests)
        for role, who in (("targets", "targets"), ("dev", "dev speakers")):
            if 0 < len(roles[role]) < needed:
                raise InputError(
                    f"A household{' and a guest' if task.guests else ''} take {needed} {who}, and there "
                    f"are {len(roles[role])}. Lower protocol.household, or change protocol.dev or "
                    "protocol.background."
                )
        if spare := len(roles["targets"]) % (task.household or 1):
            only = "can only be guests" if task.guests else "are not tested"
            self.notes.append(f"Those who fill no household {only}: {counted(spare, 'target')} in each fold.")

    def lay_out(self, roles: Roles) -> list[Panel]:
        panels = []
        for role in ("targets", "dev"):
            names = scattered(roles[role])
            size = self.task.household or max(1, len(names))
            for start in range(0, len(names) - size + 1, size):
                members, others = names[start : start + size], names[start + size :] + names[:start]
                guests = others[: self.task.guests]
                if panel := self._blocks.panel(members, members + guests, None, role == "dev"):
                    panels.append(panel)
                    self._with_a_guest[panel] = self._visited(panel.schedule, guests)
        return panels

    def trials(self, fold: int) -> Stage[Table]:
        return self.graph.stage("listing trials", _trials, [panel.layout for panel in self.panels(fold)])

    def columns(self, cell: Cell) -> set[str]:
        return super().columns(cell) | {"chosen", "household", *(["guest"] if self.task.guests else [])}

    def check(self, cell: Cell, metrics: Sequence[Metric]) -> None:
        super().check(cell, metrics)
        if cell.adaptation.method.supervised:
            return
        if cell.frontend.method.pools_sessions:
            raise Unsuitable(
                "The front-end pools each member's session, which would tell an unsupervised adaptation "
                "who spoke. Make it work on single utterances."
            )
        if any(step.alters_sessions for step in cell.condition.method.steps):
            raise Unsuitable(
                "The condition changes whose session is whose, which this adaptation is not told."
            )

    def outputs(self, cell: Cell, fold: int, seed: int) -> Stage[Outputs]:
        outputs, pipeline = super().outputs(cell, fold, seed), self.pipeline(cell, fold, seed)
        routed = [
            (streams, self.history(cell, pipeline, panel))
            for panel in self.panels(fold)
            if not panel.layout.dev and (streams := self._streams(cell, pipeline, panel))
        ]
        return (
            self.graph.stage("counting updates", with_wrong_updates, outputs, routed) if routed else outputs
        )

    def parts(self, cell: Cell, fold: int, seed: int) -> dict[str, Any]:
        return {
            **super().parts(cell, fold, seed),
            "household": self.task.household if self.task.far else None,
        }

    def history(self, cell: Cell, pipeline: Pipeline, panel: Panel) -> Stage[SpeakerHistory]:
        if streams := self._streams(cell, pipeline, panel):
            return speaker_history(
                pipeline, PlannedAdapter.of(pipeline, cell), self._with_a_guest[panel], streams
            )
        return super().history(cell, pipeline, panel)

    def _streams(self, cell: Cell, pipeline: Pipeline, panel: Panel) -> Stage[list[Stream]] | None:
        adapter, scorer = PlannedAdapter.of(pipeline, cell), cell.scoring.method.scorer
        schedule = self._with_a_guest.get(panel)
        if adapter.adaptation.supervised or not schedule or not schedule.enrolment or not schedule.updates:
            return None
        return self.graph.stage(
            f"{names_in(adapter.adaptation)} with {names_in(scorer)}",
            route,
            scorer,
            pipeline.learned(scorer, adapter.model),
            adapter,
            schedule.names,
            pipeline.data.dev_names,
            pipeline.features(schedule.enrolment, "enrol", labelled=True),
            [pipeline.features(each, "adapt") for each in schedule.updates],
        )

    def _visited(self, schedule: Schedule, guests: Sequence[str]) -> Schedule:
        """With one guest's session after the members' own at each step."""
        if not guests:
            return schedule
        updates = (
            self.shards.excerpt(
                [self.sessions[name][session] for name in (*schedule.names, guests[turn % len(guests)])]
            )
            for turn, session in enumerate(self.timeline.adapted)
        )
        return replace(schedule, updates=tuple(updates))


def _trials(layouts: Sequence[Layout]) -> Table:
    """Verification's, with the `household` of each model, and whether the talker is a `guest` there."""
    table = list_trials(layouts)
    homes = np.full(max(table["speaker"].max(), table["talker"].max()) + 1, -1, np.int32)
    for number, layout in enumerate(layouts):
        homes[layout.speakers] = number
    household = homes[table["speaker"]]
    return {**table, "household": household, "guest": homes[table["talker"]] != household}
