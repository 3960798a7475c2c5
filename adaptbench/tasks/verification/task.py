"""The verification task: enrol on the first session, adapt on the next ones, test on later ones."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from adaptbench.base import InputError, Table, Unsuitable, counted
from adaptbench.graph import Graph, Stage
from adaptbench.intake import Corpus
from adaptbench.methods import Intrusion, Metric, Role, ScorerChain
from adaptbench.suite import Cell
from adaptbench.tasks.checks import names_in
from adaptbench.tasks.following import Followed, UtteranceHook, following
from adaptbench.tasks.pipeline import Pipeline, Strangers
from adaptbench.tasks.protocol import Speakers
from adaptbench.tasks.task import Outputs, Task
from adaptbench.tasks.verification.attacks import attackers, deal, intrusion_in, likeness
from adaptbench.tasks.verification.decisions import Attack
from adaptbench.tasks.verification.listed import TrialList
from adaptbench.tasks.verification.panels import Panel, list_trials
from adaptbench.tasks.verification.protocol import VerificationProtocol, too_few_trials
from adaptbench.tasks.verification.scores import (
    RawScores,
    ScoredPanel,
    cohort_against_itself,
    cohort_features,
    finish,
    score_panel,
    threshold_of,
)
from adaptbench.tasks.verification.seating import Seating


class Verification(Task):
    name = "verification"
    protocol_type = VerificationProtocol
    defaults: ClassVar[Mapping[str, Any]] = {
        "metrics": ["eer", "min-dcf"],
        "conditions": {"clean": []},
        "models": {"gmm": "gmm"},
        "scorings": {"llr": "llr"},
    }
    enrols = True
    background_share = 1 / 3
    fewest_targets = 2

    protocol: VerificationProtocol

    def __init__(
        self,
        protocol: VerificationProtocol,
        corpus: Corpus,
        background: Corpus | None,
        graph: Graph,
        rate: int,
    ) -> None:
        protocol = protocol.settled({name: len(own) for name, own in corpus.speakers.items()})
        self.listed = TrialList.read(protocol.trials, corpus) if protocol.trials else None
        if self.listed:
            protocol, corpus = self.listed.cast(protocol, corpus, own_background=background is None)
        super().__init__(protocol, corpus, background, graph, rate)
        if protocol.same_text and (
            silent := [clip for clip in self.utterances if clip.utterance.text is None]
        ):
            raise InputError(f'protocol.same_text needs texts, but "{silent[0].utterance.id}" has none.')
        self._seating = Seating(self)
        self._panels = [self._seating.panels(roles) for roles in self.folds]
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

    def own_roles(self) -> Mapping[str, Speakers]:
        return {"impostors": self.protocol.impostors}

    def strangers(self, fold: int) -> Strangers | None:
        """The dev speakers, with the sessions that they enrol and update on."""
        names, numbers = tuple(self.folds[fold]["dev"]), (0, *self.timeline.adapted)
        sessions = [[self.sessions[name][number] for number in numbers] for name in names]
        return Strangers(names, self._population(sessions)) if names else None

    def columns(self, cell: Cell) -> set[str]:
        decided = {"threshold", "accepted"} if self.protocol.threshold else set()
        return {"score", "target", *decided, *(("attacker", "absorbed") if self._has_attackers else ())}

    def check(self, cell: Cell, metrics: Sequence[Metric]) -> None:
        super().check(cell, metrics)
        if intrusion := intrusion_in(cell.condition.method):
            self._check_intrusion(intrusion, cell)
        needs = cell.scoring.method.needs
        if "dev" in needs and not self.protocol.dev:
            raise Unsuitable("The scoring is fitted on dev speakers: set protocol.dev.")
        if not self.protocol.dev and any(each.needs_strangers for each in cell.adaptation.method.parts()):
            raise Unsuitable(
                "A gate's far is set on dev speakers, since the background trained the system and scores "
                "too low: set protocol.dev, or give the gate a threshold."
            )
        texts = {(fold, panel.text) for fold, panels in enumerate(self._panels) for panel in panels}
        if needs - {"dev"} and not all(self._cohort(fold, text) for fold, text in texts):
            which = " who say each text" if self.protocol.same_text else ""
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
            speakers, attack = self._following(cell, pipeline, panel), self._attack(cell, pipeline, panel)
            panels.append(
                ScoredPanel(panel.layout, speakers, blocks, cohort.layout if cohort else None, attack)
            )
        return self.graph.stage(
            names_in(scoring), finish, scoring.normalisers, panels, self.protocol.threshold
        )

    def parts(self, cell: Cell, fold: int, seed: int) -> dict[str, Any]:
        parts, pipeline = super().parts(cell, fold, seed), self.pipeline(cell, fold, seed)
        adaptation, scoring, model = cell.adaptation.method, cell.scoring.method, parts["model"]
        cohorts = []
        for text in dict.fromkeys(panel.text for panel in self._panels[fold]):
            if cohort := scoring.needs - {"dev"} and self._cohort(fold, text):
                kept: dict[str, Any] = {"text": text}
                if "cohort_models" in scoring.needs:
                    kept["models"] = following(pipeline, adaptation, model, cohort.course)
                if "cohort_speech" in scoring.needs:
                    speech = (pipeline.heard(cohort.tests, "background"), model, adaptation.per_utterance)
                    kept["speech"] = self.graph.stage("keeping the cohort", cohort_features, *speech)
                if scoring.needs_cohort_both:
                    both = (self._scoring(cell, pipeline)(cohort, cohort), cohort.layout)
                    kept["both"] = self.graph.stage("keeping the cohort", cohort_against_itself, *both)
                cohorts.append(kept)
        if self.protocol.threshold:
            outputs = self.outputs(cell, fold, seed)
            parts["threshold"] = self.graph.stage("keeping the threshold", threshold_of, outputs)
        return {**parts, "scoring": pipeline.learned(scoring.scorer, model), "cohorts": cohorts}

    def _scoring(self, cell: Cell, pipeline: Pipeline) -> Callable[[Panel, Panel], Stage[RawScores]]:
        """From the panel whose models, and the one whose speech, are used to the stage that scores them."""
        adaptation, scorer = cell.adaptation.method, cell.scoring.method.scorer
        model = pipeline.model(cell.model.method)
        hook, learned = UtteranceHook.of(pipeline, adaptation, model), pipeline.learned(scorer, model)
        about = names_in(scorer) + (f" with {names_in(adaptation)}" if hook else "")

        def scored(models: Panel, speech: Panel) -> Stage[RawScores]:
            role: Role = "background" if speech.course.background else "test"
            speakers = self._following(cell, pipeline, models)
            tests = (pipeline.heard(speech.tests, role), speech.layout.first_columns)
            return self.graph.stage(
                about, score_panel, scorer, learned, model, speakers, hook, *tests, pipeline.seed
            )

        return scored

    def _following(self, cell: Cell, pipeline: Pipeline, panel: Panel) -> Stage[Followed]:
        attack, model = self._attack(cell, pipeline, panel), pipeline.model(cell.model.method)
        streams = attack.streams if attack else None
        return following(pipeline, cell.adaptation.method, model, panel.course, streams)

    @cached_property
    def _has_attackers(self) -> bool:
        """Attackers are others in a panel. A trial list need not try them, nor need they share a text."""
        if not self.protocol.threshold or self.listed:
            return False
        return all(
            any(panel.layout.all_meet for panel in panels if panel.layout.dev == dev)
            for panels in self._panels
            for dev in {panel.layout.dev for panel in panels}
        )

    def _attack(self, cell: Cell, pipeline: Pipeline, panel: Panel) -> Attack | None:
        course, intrusion = panel.course, intrusion_in(cell.condition.method)
        if not self._has_attackers or course.background or course.enrolment is None:
            return None
        about, model = "choosing attackers", pipeline.model(cell.model.method)
        alike = self.graph.stage(about, likeness, model, pipeline.heard(course.enrolment, "enrol"))
        chosen = self.graph.stage(about, attackers, intrusion, alike, course.names, pipeline.seed)
        if intrusion is None or cell.adaptation.method.supervised:
            return Attack(chosen)
        arguments = (intrusion, chosen, course.names, [each.bounds for each in course.updates], pipeline.seed)
        return Attack(chosen, self.graph.stage(names_in(intrusion), deal, *arguments))

    def _check_intrusion(self, intrusion: Intrusion, cell: Cell) -> None:
        if not self._has_attackers:
            raise Unsuitable(
                f"{intrusion.name} is judged by how often each attacker gets in, so it needs "
                "protocol.threshold, such as { far = 0.01 }, and cannot follow protocol.trials."
                + " With same_text, speakers must share a text."
                * self.protocol.same_text
            )
        if cell.frontend.method.pools_sessions and not cell.adaptation.method.supervised:
            raise Unsuitable(
                "The front-end pools each true speaker's session, which would tell an unsupervised "
                "adaptation who spoke. Make it work on single utterances."
            )

    def _dev_impostor_trials(self, panels: Sequence[Panel]) -> int:
        return sum(int((~panel.layout.same_speaker(0)).sum()) for panel in panels if panel.layout.dev)

    def _require_listed_trials(self, listed: TrialList) -> None:
        seated = [
            (panel.course.names[row], self.utterances[panel.layout.utterances[column]].utterance.id)
            for panel in self._panels[0]
            if not panel.layout.dev
            for row, column in np.argwhere(panel.layout.kept(0))
        ]
        rule = f"Only test sessions can be tried, and the protocol is to {self.timeline}: see protocol.test."
        listed.require_all(
            seated, rule + " A speaker must enrol on a trial's text." * self.protocol.same_text
        )
        self.notes.append(f"{listed.path.name} gives {counted(len(seated), 'different trial')}.")

    def _cohort(self, fold: int, text: str | None) -> Panel | None:
        if (fold, text) not in self._cohorts:
            self._cohorts[fold, text] = self._seating.cohort(self.folds[fold], text)
        return self._cohorts[fold, text]

    def _require_both_classes(self, fold: int, dev: bool) -> None:
        last = self.timeline.steps - 1
        layouts = [panel.layout for panel in self._panels[fold] if panel.layout.dev == dev]
        classes = [layout.same_speaker(last)[layout.kept(last)] for layout in layouts]
        for name, wanted in (("target", True), ("non-target", False)):
            if not any((each == wanted).any() for each in classes):
                who = "dev speakers (at least 2 are needed)" if dev else "targets"
                cause = (
                    " With same_text, speakers must repeat their enrolment texts." * self.protocol.same_text
                )
                raise InputError(f"The protocol gives no {name} trials among the {who}.{cause}")
