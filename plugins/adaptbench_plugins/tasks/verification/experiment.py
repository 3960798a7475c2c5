"""Verification on a corpus: enrol on the first session, adapt on the next ones, test on later ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from adaptbench import InputError, Metric, Unsuitable
from adaptbench.base import counted
from adaptbench.data import normalise_text
from adaptbench.engine import (
    Cell,
    Corpora,
    Pipeline,
    Roles,
    Speakers,
    corrupted,
)
from adaptbench.methods import names_in
from adaptbench.stats import FEWEST_SPEAKERS
from adaptbench_plugins.tasks.verification.attack_columns import Attack
from adaptbench_plugins.tasks.verification.attacks import attackers, deal, intrusion_in, likeness
from adaptbench_plugins.tasks.verification.intrusion import Intrusion
from adaptbench_plugins.tasks.verification.listed import TrialList
from adaptbench_plugins.tasks.verification.panel_experiment import PanelExperiment
from adaptbench_plugins.tasks.verification.panels import Panel
from adaptbench_plugins.tasks.verification.streams import in_order, talkers_in
from adaptbench_plugins.tasks.verification.trial_blocks import TrialBlocks

if TYPE_CHECKING:
    from adaptbench_plugins.tasks.verification.task import Verification

# So many targets give pairs enough among themselves, without also meeting the dev speakers.
_ENOUGH_PAIRED = 50


class VerificationExperiment(PanelExperiment):
    task: "Verification"

    def __init__(self, protocol: "Verification", corpora: Corpora) -> None:
        if protocol.same_text:  # "Open" and "open." are one pass phrase
            background = corpora.background and corpora.background.respelt(normalise_text)
            corpora = replace(corpora, corpus=corpora.corpus.respelt(normalise_text), background=background)
        corpus = corpora.corpus
        protocol = protocol.settled({name: len(own) for name, own in corpus.speakers.items()})
        self.listed = TrialList.read(protocol.trials, corpus) if protocol.trials else None
        if self.listed:
            protocol, corpus = self.listed.cast(protocol, corpus, own_background=corpora.background is None)
        super().__init__(protocol, replace(corpora, corpus=corpus))
        if protocol.same_text and (
            silent := [clip for clip in self.utterances if clip.utterance.text is None]
        ):
            raise InputError(f'protocol.same_text needs texts, but "{silent[0].utterance.id}" has none.')
        if self.listed:
            self._require_listed_trials(self.listed)
        for fold, roles in enumerate(self.folds):
            self._require_both_classes(fold, dev=False)
            if roles["dev"]:
                self._require_both_classes(fold, dev=True)
        if not self.listed and len(self.folds[0]["targets"]) > protocol.panel_size:
            self.notes.append(
                f"Non-target trials are sampled: speakers meet in panels of at most {protocol.panel_size}."
            )

        if (together := min(len(roles["targets"]) for roles in self.folds)) < FEWEST_SPEAKERS:
            self.caveats.append(
                f"A fold has only {together} targets. A threshold that need suit only so few flatters EER "
                "and minDCF."
            )

    def own_roles(self) -> Mapping[str, Speakers]:
        return {"impostors": self.task.impostors}

    def lay_out(self, roles: Roles) -> list[Panel]:
        return TrialBlocks(self, self.task.same_text, self.listed).panels(roles, self.task.panel_size)

    def keeps_panels_for_deployment(self) -> bool:
        return not self.listed and len(self.folds[0]["targets"]) >= _ENOUGH_PAIRED

    def columns(self, cell: Cell) -> set[str]:
        return super().columns(cell) | ({"attacker", "absorbed"} if self._has_attackers else set())

    def check(self, cell: Cell, metrics: Sequence[Metric]) -> None:
        super().check(cell, metrics)
        if intrusion := intrusion_in(cell.condition.method):
            self._check_intrusion(intrusion, cell)
        pools, told = cell.frontend.method.pools_sessions, cell.adaptation.method.supervised
        if pools and not told and self._mixes_speakers(cell):
            raise Unsuitable(
                "The front-end pools each true speaker's session, which would tell an unsupervised "
                "adaptation who spoke. Make it work on single utterances."
            )

    @cached_property
    def _has_attackers(self) -> bool:
        """Attackers are others in a panel. A trial list need not try them, nor need they share a text."""
        if not self.task.threshold or self.listed:
            return False
        return all(
            any(panel.layout.all_meet for panel in panels if panel.layout.dev == dev)
            for panels in map(self.panels, range(len(self.folds)))
            for dev in {panel.layout.dev for panel in panels}
        )

    def attack(self, cell: Cell, pipeline: Pipeline, panel: Panel) -> Attack | None:
        schedule, intrusion = panel.schedule, intrusion_in(cell.condition.method)
        if not self._has_attackers or schedule.background or schedule.enrolment is None:
            return None
        about, model = "choosing attackers", pipeline.model(cell.model.method)
        alike = self.graph.stage(about, likeness, model, pipeline.features(schedule.enrolment, "enrol"))
        chosen = self.graph.stage(about, attackers, intrusion, alike, schedule.names, pipeline.seed)
        if any(step.alters_sessions for step in cell.condition.method.steps):
            (given,) = corrupted([schedule], cell.condition.method, pipeline.seed)
            talkers = list(map(talkers_in, given.updates, schedule.updates))
            bounds = [each.bounds for each in given.updates]
            return Attack(chosen, swapped=self.graph.stage("tracing speech", in_order, bounds, talkers))
        if intrusion is None or cell.adaptation.method.supervised:
            return Attack(chosen)
        arguments = (
            intrusion,
            chosen,
            schedule.names,
            [each.bounds for each in schedule.updates],
            pipeline.seed,
        )
        return Attack(chosen, self.graph.stage(names_in(intrusion), deal, *arguments))

    def _check_intrusion(self, intrusion: Intrusion, cell: Cell) -> None:
        if any(step.alters_sessions for step in cell.condition.method.steps):
            raise Unsuitable(f"{intrusion.name} cannot share a chain with another change of who speaks.")
        if not self._has_attackers:
            raise Unsuitable(
                f"{intrusion.name} is judged by how often each attacker gets in, so it needs "
                "protocol.threshold, such as { far = 0.01 }, and cannot follow protocol.trials."
                + (" With same_text, speakers must share a text." if self.task.same_text else "")
            )

    def _mixes_speakers(self, cell: Cell) -> bool:
        """Whether some session to adapt on holds the speech of several people."""
        if intrusion_in(cell.condition.method):
            return True
        for panel in self.panels(0):
            (given,) = corrupted([panel.schedule], cell.condition.method, seed=0)
            for step, own in zip(given.updates, panel.schedule.updates, strict=True):
                if any(len(set(each)) > 1 for each in np.split(talkers_in(step, own), step.bounds)):
                    return True
        return False

    def _require_listed_trials(self, listed: TrialList) -> None:
        planned = [
            (panel.schedule.names[row], self.utterances[panel.layout.utterances[column]].utterance.id)
            for panel in self.panels(0)
            if not panel.layout.dev
            for row, column in np.argwhere(panel.layout.kept(0))
        ]
        rule = f"Only test sessions can be tried, and the protocol is to {self.timeline}: see protocol.test."
        listed.require_all(
            planned, rule + (" A speaker must enrol on a trial's text." if self.task.same_text else "")
        )
        self.notes.append(f"{listed.path.name} gives {counted(len(planned), 'different trial')}.")

    def _require_both_classes(self, fold: int, dev: bool) -> None:
        last = self.timeline.steps - 1
        layouts = [panel.layout for panel in self.panels(fold) if panel.layout.dev == dev]
        classes = [layout.same_speaker(last)[layout.kept(last)] for layout in layouts]
        for name, wanted in (("target", True), ("non-target", False)):
            if not any((each == wanted).any() for each in classes):
                who = "dev speakers (at least 2 are needed)" if dev else "targets"
                cause = (
                    " With same_text, speakers must repeat their enrolment texts."
                    if self.task.same_text
                    else ""
                )
                raise InputError(f"The protocol gives no {name} trials among the {who}.{cause}")
