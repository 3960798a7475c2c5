"""The stages of a task whose speakers enrol, adapt, and are scored in panels."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from adaptbench import Metric, Task, Unsuitable
from adaptbench.base import Table
from adaptbench.engine import (
    Cell,
    Corpora,
    Experiment,
    Outputs,
    Pipeline,
    PlannedAdapter,
    Roles,
    SpeakerHistory,
    Stage,
    corrupted,
    speaker_history,
)
from adaptbench.methods import Cohort, Role, ScorerChain, names_in
from adaptbench_plugins.tasks.verification.attack_columns import Attack
from adaptbench_plugins.tasks.verification.chains import refuse_meaningless_chains
from adaptbench_plugins.tasks.verification.panels import Panel, list_trials
from adaptbench_plugins.tasks.verification.scores import (
    RawScores,
    ScoredPanel,
    cohort_against_itself,
    cohort_features,
    false_rejects_of,
    finish,
    learned_on_dev,
    score_panel,
    threshold_of,
)
from adaptbench_plugins.tasks.verification.trial_blocks import TrialBlocks

if TYPE_CHECKING:
    from adaptbench_plugins.tasks.verification.panel_task import PanelTask


class PanelExperiment(Experiment):
    """Define `lay_out`."""

    task: "PanelTask"

    def __init__(self, task: "PanelTask", corpora: Corpora) -> None:
        super().__init__(task, corpora)
        self._panels: dict[int, list[Panel]] = {}
        self._cohorts: dict[tuple[int, str | None], Panel | None] = {}

    @abstractmethod
    def lay_out(self, roles: Roles) -> list[Panel]:
        """The panels of a fold's targets, then those of its dev speakers."""

    def panels(self, fold: int) -> list[Panel]:
        if fold not in self._panels:
            self._panels[fold] = self.lay_out(self.folds[fold])
        return self._panels[fold]

    def supplies(self, fold: int) -> list[object]:
        texts = {panel.text for panel in self.panels(fold) if panel.text is not None}
        return [Cohort(self.task.cohort, tuple(sorted(texts)))]

    def columns(self, cell: Cell) -> set[str]:
        return {"score", "target", *(("threshold", "margin", "accepted") if self.task.threshold else ())}

    def check(self, cell: Cell, metrics: Sequence[Metric]) -> None:
        super().check(cell, metrics)
        refuse_meaningless_chains(cell.adaptation.method)
        needs = cell.scoring.method.needs
        texts = {(fold, panel.text) for fold in range(len(self.folds)) for panel in self.panels(fold)}
        if needs - {"dev"} and not all(self._cohort(fold, text) for fold, text in texts):
            which = " who say each text" if any(text for _, text in texts) else ""
            raise Unsuitable(f"Score normalisation needs a cohort of at least 2 background speakers{which}.")

    def trials(self, fold: int) -> Stage[Table]:
        return self.graph.stage("listing trials", list_trials, [panel.layout for panel in self.panels(fold)])

    def trial_counts(self, fold: int) -> list[int]:
        layouts = [panel.layout for panel in self.panels(fold)]
        return [
            sum(int(layout.kept(step).sum()) for layout in layouts) for step in range(self.timeline.steps)
        ]

    def outputs(self, cell: Cell, fold: int, seed: int) -> Stage[Outputs]:
        pipeline = self.pipeline(cell, fold, seed)
        scoring: ScorerChain = cell.scoring.method
        scored, panels = self._scoring(cell, pipeline), []
        for panel in self.panels(fold):
            blocks = {"trials": scored(panel, panel)}
            cohort = self._cohort(fold, panel.text) if scoring.needs - {"dev"} else None
            if cohort and "cohort_models" in scoring.needs:
                blocks["cohort_models"] = scored(cohort, panel)
            if cohort and "cohort_speech" in scoring.needs:
                blocks["cohort_speech"] = scored(panel, cohort)
            if cohort and scoring.needs_cohort_both:
                blocks["cohort_both"] = scored(cohort, cohort)
            speakers, attack = self.history(cell, pipeline, panel), self.attack(cell, pipeline, panel)
            panels.append(
                ScoredPanel(panel.layout, speakers, blocks, cohort.layout if cohort else None, attack)
            )
        deciding = Task.for_deployment(self.task)  # so that more folds do not change this one's key
        return self.graph.stage(names_in(scoring), finish, scoring, panels, deciding, self.trials(fold))

    def parts(self, cell: Cell, fold: int, seed: int) -> dict[str, Any]:
        parts = self._parts(cell, fold, seed)
        if self.task.far and fold == 0:
            everyone, about = self._on_everyone, "fitting the threshold on everyone"
            outputs = everyone.outputs(cell, 0, seed)
            parts["deployed"] = {
                **everyone._parts(cell, 0, seed),
                "dev": self.graph.stage(about, learned_on_dev, outputs),
                "false_rejects": self.graph.stage(about, false_rejects_of, everyone.trials(0), outputs),
            }
        return parts

    def attack(self, cell: Cell, pipeline: Pipeline, panel: Panel) -> Attack | None:
        """Who tries to get into the panel's models, if anyone does."""
        return None

    def keeps_panels_for_deployment(self) -> bool:
        """Whether the first fold's panels serve as they are, and so need not be scored again."""
        return False

    def history(self, cell: Cell, pipeline: Pipeline, panel: Panel) -> Stage[SpeakerHistory]:
        attack = self.attack(cell, pipeline, panel)
        (schedule,) = corrupted([panel.schedule], cell.condition.method, pipeline.seed)
        adapter = PlannedAdapter.of(pipeline, cell)
        return speaker_history(pipeline, adapter, schedule, attack.streams if attack else None)

    @cached_property
    def _on_everyone(self) -> Self:
        """The first fold with its targets as dev speakers too. Nobody is left to test, and nothing is."""
        roles = self.folds[0]
        held_out = {*roles["dev"], *roles["targets"]}
        dev = tuple(name for name in self.speakers if name in held_out)
        everyone = self.recast({**roles, "dev": dev, "targets": ()})
        everyone._panels, everyone._cohorts = {}, {}
        if self.keeps_panels_for_deployment():
            everyone._panels[0] = [replace(p, layout=replace(p.layout, dev=True)) for p in self.panels(0)]
        return everyone

    def _parts(self, cell: Cell, fold: int, seed: int) -> dict[str, Any]:
        parts, pipeline = super().parts(cell, fold, seed), self.pipeline(cell, fold, seed)
        adapter, scoring = PlannedAdapter.of(pipeline, cell), cell.scoring.method
        cohorts = []
        for text in dict.fromkeys(panel.text for panel in self.panels(fold)):
            if cohort := scoring.needs - {"dev"} and self._cohort(fold, text):
                kept: dict[str, Any] = {"text": text}
                if "cohort_models" in scoring.needs:
                    kept["models"] = self.history(cell, pipeline, cohort)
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
            speakers = self.history(cell, pipeline, models)
            return self.graph.stage(adapter.beside(scorer), score_panel, *system, speakers, *tests)

        return scored

    def _cohort(self, fold: int, text: str | None) -> Panel | None:
        if (fold, text) not in self._cohorts:
            self._cohorts[fold, text] = TrialBlocks(self).cohort(self.folds[fold], text, self.task.cohort)
        return self._cohorts[fold, text]
