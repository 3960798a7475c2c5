"""Verification on a corpus: enrol on the first session, adapt on the next ones, test on later ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from adaptbench import InputError, Metric, Unsuitable
from adaptbench.base import Table, counted
from adaptbench.engine import (
    Cell,
    Corpora,
    Experiment,
    Outputs,
    Pipeline,
    PlannedAdapter,
    SpeakerHistory,
    Speakers,
    Stage,
    corrupted,
    speaker_history,
)
from adaptbench.methods import Cohort, Role, ScorerChain, names_in
from adaptbench.stats import FEWEST_SPEAKERS
from adaptbench_plugins.tasks.verification.attacks import attackers, deal, intrusion_in, likeness
from adaptbench_plugins.tasks.verification.chains import refuse_meaningless_chains
from adaptbench_plugins.tasks.verification.decisions import Attack
from adaptbench_plugins.tasks.verification.intrusion import Intrusion
from adaptbench_plugins.tasks.verification.listed import TrialList
from adaptbench_plugins.tasks.verification.panels import Panel, list_trials
from adaptbench_plugins.tasks.verification.scores import (
    RawScores,
    ScoredPanel,
    cohort_against_itself,
    cohort_features,
    finish,
    score_panel,
    threshold_of,
)
from adaptbench_plugins.tasks.verification.threshold import too_few_trials
from adaptbench_plugins.tasks.verification.trial_blocks import TrialBlocks

if TYPE_CHECKING:
    from adaptbench_plugins.tasks.verification.task import Verification


class VerificationExperiment(Experiment):
    task: "Verification"

    def __init__(self, protocol: "Verification", corpora: Corpora) -> None:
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
        self._blocks = TrialBlocks(self)
        self._panels = [self._blocks.panels(roles) for roles in self.folds]
        self._cohorts: dict[tuple[int, str | None], Panel | None] = {}
        if self.listed:
            self._require_listed_trials(self.listed)
        for fold, roles in enumerate(self.folds):
            self._require_both_classes(fold, dev=False)
            if roles["dev"]:
                self._require_both_classes(fold, dev=True)
        if protocol.far:
            fewest = min(map(self._dev_impostor_trials, self._panels))
            self.notes += too_few_trials(protocol.far, fewest, "dev speakers")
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

    def supplies(self, fold: int) -> list[object]:
        texts = {panel.text for panel in self._panels[fold] if panel.text is not None}
        return [Cohort(self.task.cohort, tuple(sorted(texts)))]

    def columns(self, cell: Cell) -> set[str]:
        decided = {"threshold", "accepted"} if self.task.threshold else set()
        return {"score", "target", *decided, *(("attacker", "absorbed") if self._has_attackers else ())}

    def check(self, cell: Cell, metrics: Sequence[Metric]) -> None:
        super().check(cell, metrics)
        if intrusion := intrusion_in(cell.condition.method):
            self._check_intrusion(intrusion, cell)
        refuse_meaningless_chains(cell.adaptation.method)
        needs = cell.scoring.method.needs
        texts = {(fold, panel.text) for fold, panels in enumerate(self._panels) for panel in panels}
        if needs - {"dev"} and not all(self._cohort(fold, text) for fold, text in texts):
            which = " who say each text" if self.task.same_text else ""
            raise Unsuitable(f"Score normalisation needs a cohort of at least 2 background speakers{which}.")

    def trials(self, fold: int) -> Stage[Table]:
        return self.graph.stage("listing trials", list_trials, [panel.layout for panel in self._panels[fold]])

    def trial_counts(self, fold: int) -> list[int]:
        layouts = [panel.layout for panel in self._panels[fold]]
        return [
            sum(int(layout.kept(step).sum()) for layout in layouts) for step in range(self.timeline.steps)
        ]

    def outputs(self, cell: Cell, fold: int, seed: int) -> Stage[Outputs]:
        pipeline = self.pipeline(cell, fold, seed)
        scoring: ScorerChain = cell.scoring.method
        scored, panels = self._scoring(cell, pipeline), []
        for panel in self._panels[fold]:
            blocks = {"trials": scored(panel, panel)}
            cohort = self._cohort(fold, panel.text) if scoring.needs - {"dev"} else None
            if cohort and "cohort_models" in scoring.needs:
                blocks["cohort_models"] = scored(cohort, panel)
            if cohort and "cohort_speech" in scoring.needs:
                blocks["cohort_speech"] = scored(panel, cohort)
            if cohort and scoring.needs_cohort_both:
                blocks["cohort_both"] = scored(cohort, cohort)
            speakers, attack = self._history(cell, pipeline, panel), self._attack(cell, pipeline, panel)
            panels.append(
                ScoredPanel(panel.layout, speakers, blocks, cohort.layout if cohort else None, attack)
            )
        return self.graph.stage(names_in(scoring), finish, scoring, panels, self.task.threshold)

    def parts(self, cell: Cell, fold: int, seed: int) -> dict[str, Any]:
        parts, pipeline = super().parts(cell, fold, seed), self.pipeline(cell, fold, seed)
        adapter, scoring = PlannedAdapter.of(pipeline, cell), cell.scoring.method
        cohorts = []
        for text in dict.fromkeys(panel.text for panel in self._panels[fold]):
            if cohort := scoring.needs - {"dev"} and self._cohort(fold, text):
                kept: dict[str, Any] = {"text": text}
                if "cohort_models" in scoring.needs:
                    kept["models"] = self._history(cell, pipeline, cohort)
                if "cohort_speech" in scoring.needs:
                    speech = (pipeline.features(cohort.tests, "background"), adapter)
                    kept["speech"] = self.graph.stage("keeping the cohort", cohort_features, *speech)
                if scoring.needs_cohort_both:
                    both = (self._scoring(cell, pipeline)(cohort, cohort), cohort.layout)
                    kept["both"] = self.graph.stage("keeping the cohort", cohort_against_itself, *both)
                cohorts.append(kept)
        if self.task.threshold:
            outputs = self.outputs(cell, fold, seed)
            parts["threshold"] = self.graph.stage("keeping the threshold", threshold_of, outputs)
        return {**parts, "scoring": pipeline.learned(scoring.scorer, adapter.model), "cohorts": cohorts}

    def _scoring(self, cell: Cell, pipeline: Pipeline) -> Callable[[Panel, Panel], Stage[RawScores]]:
        """From the panel whose models, and the one whose speech, are used to the stage that scores them."""
        adapter, scorer = PlannedAdapter.of(pipeline, cell), cell.scoring.method.scorer
        system = (scorer, pipeline.learned(scorer, adapter.model), adapter)

        def scored(models: Panel, speech: Panel) -> Stage[RawScores]:
            role: Role = "background" if speech.schedule.background else "test"
            tests = (pipeline.features(speech.tests, role), speech.layout.spans)
            speakers = self._history(cell, pipeline, models)
            return self.graph.stage(adapter.beside(scorer), score_panel, *system, speakers, *tests)

        return scored

    def _history(self, cell: Cell, pipeline: Pipeline, panel: Panel) -> Stage[SpeakerHistory]:
        attack = self._attack(cell, pipeline, panel)
        streams = attack.streams if attack else None
        (schedule,) = corrupted([panel.schedule], cell.condition.method, pipeline.seed)
        return speaker_history(pipeline, PlannedAdapter.of(pipeline, cell), schedule, streams)

    @cached_property
    def _has_attackers(self) -> bool:
        """Attackers are others in a panel. A trial list need not try them, nor need they share a text."""
        if not self.task.threshold or self.listed:
            return False
        return all(
            any(panel.layout.all_meet for panel in panels if panel.layout.dev == dev)
            for panels in self._panels
            for dev in {panel.layout.dev for panel in panels}
        )

    def _attack(self, cell: Cell, pipeline: Pipeline, panel: Panel) -> Attack | None:
        schedule, intrusion = panel.schedule, intrusion_in(cell.condition.method)
        if not self._has_attackers or schedule.background or schedule.enrolment is None:
            return None
        about, model = "choosing attackers", pipeline.model(cell.model.method)
        alike = self.graph.stage(about, likeness, model, pipeline.features(schedule.enrolment, "enrol"))
        chosen = self.graph.stage(about, attackers, intrusion, alike, schedule.names, pipeline.seed)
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
        if cell.frontend.method.pools_sessions and not cell.adaptation.method.supervised:
            raise Unsuitable(
                "The front-end pools each true speaker's session, which would tell an unsupervised "
                "adaptation who spoke. Make it work on single utterances."
            )

    def _dev_impostor_trials(self, panels: Sequence[Panel]) -> int:
        return sum(int((~panel.layout.same_speaker(0)).sum()) for panel in panels if panel.layout.dev)

    def _require_listed_trials(self, listed: TrialList) -> None:
        planned = [
            (panel.schedule.names[row], self.utterances[panel.layout.utterances[column]].utterance.id)
            for panel in self._panels[0]
            if not panel.layout.dev
            for row, column in np.argwhere(panel.layout.kept(0))
        ]
        rule = f"Only test sessions can be tried, and the protocol is to {self.timeline}: see protocol.test."
        listed.require_all(
            planned, rule + (" A speaker must enrol on a trial's text." if self.task.same_text else "")
        )
        self.notes.append(f"{listed.path.name} gives {counted(len(planned), 'different trial')}.")

    def _cohort(self, fold: int, text: str | None) -> Panel | None:
        if (fold, text) not in self._cohorts:
            self._cohorts[fold, text] = self._blocks.cohort(self.folds[fold], text)
        return self._cohorts[fold, text]

    def _require_both_classes(self, fold: int, dev: bool) -> None:
        last = self.timeline.steps - 1
        layouts = [panel.layout for panel in self._panels[fold] if panel.layout.dev == dev]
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
