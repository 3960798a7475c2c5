"""The stages that score panels, and that normalise the scores."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from adaptbench import Context, Features, Floats, ScoreMatrix, Scorer, Speech, State, Stored, seeded
from adaptbench.base import Table, read_only
from adaptbench.engine import (
    FeatureSource,
    Outputs,
    PlannedAdapter,
    SpeakerHistory,
    Stage,
    for_scoring,
    score_block,
    step_figures,
)
from adaptbench.methods import ScorerChain
from adaptbench_plugins.tasks.verification.attack_columns import Attack, attack_columns
from adaptbench_plugins.tasks.verification.panel_task import PanelTask
from adaptbench_plugins.tasks.verification.panels import Layout

# An utterance without speech stays a trial, so that no system gains by dropping it, and fails any threshold.
NO_SPEECH = -np.inf
_MODELS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class RawScores(Stored):
    matrices: list[Floats]
    """For each step, (speakers, that step's utterances); NaN for an utterance with no speech."""
    counters: list[dict[str, int]]


def score_panel(
    scorer: Scorer,
    fitted: Stage[State] | None,
    planned: PlannedAdapter,
    speakers: Stage[SpeakerHistory],
    tests: FeatureSource,
    spans: Sequence[tuple[int, int]],
) -> RawScores:
    adapter, learned, history = planned.open(), fitted and fitted.value(), speakers.value()
    models = cache(lambda step: history.at(step, adapter.shared))
    at_once = 1 if adapter.adaptation.per_utterance else max(1, _MODELS_AT_ONCE // history.index.shape[1])

    def by_step(
        steps: list[int], block: Speech, most: int = at_once
    ) -> Iterator[tuple[Floats, Counter[str]]]:
        """Several steps' models in one call share the work on the speech and the background model."""
        for some in (steps[start : start + most] for start in range(0, len(steps), most)):
            context = Context(adapter.model, learned, seeded(adapter.seed, "scoring"))
            scores = score_block(
                scorer, [each for step in some for each in models(step)], block, context, adapter
            )
            if context.counters and len(some) > 1:  # counts belong to a step
                yield from by_step(some, block, 1)
            else:
                yield from ((own, context.counters) for own in np.split(scores, len(some)))

    blocks: list[list[Floats]] = [[] for _ in spans]
    counters: list[Counter[str]] = [Counter() for _ in spans]
    for start, block in zip(tests.excerpt.bounds, tests.open(), strict=False):
        block = for_scoring(block, adapter)
        steps = [step for step, (first, end) in enumerate(spans) if first <= start < end]
        changes = [step for step in steps if step == steps[0] or history.changed(step).any()]
        found = dict(zip(changes, by_step(changes, block), strict=True))
        for step in steps:
            scores, counted = found[step] = found.get(step) or found[step - 1]
            blocks[step].append(scores)
            counters[step].update(counted)
    nothing = np.empty((history.index.shape[1], 0), np.float32)
    return RawScores([np.hstack([nothing, *each]) for each in blocks], [dict(each) for each in counters])


@dataclass(frozen=True, eq=False)
class ScoredPanel:
    layout: Layout
    speakers: Stage[SpeakerHistory]
    blocks: dict[str, Stage[RawScores]] = field(default_factory=dict)
    """By the name of their field in `ScoreMatrix`."""
    cohort: Layout | None = None
    attack: Attack | None = None


def finish(
    scoring: ScorerChain, panels: Sequence[ScoredPanel], task: PanelTask, trials: Stage[Table]
) -> Outputs:
    raw = [{name: stage.value() for name, stage in panel.blocks.items()} for panel in panels]
    histories, layouts = [panel.speakers.value() for panel in panels], [panel.layout for panel in panels]
    tested = [history for history, layout in zip(histories, layouts, strict=True) if not layout.dev]
    scores, steps, learned = [], [], []
    for step in range(len(layouts[0].spans)):
        matrices = [_matrix(panel, blocks, step) for panel, blocks in zip(panels, raw, strict=True)]
        normalised, fits = _normalised(scoring, matrices, layouts, step)
        learned.append(fits)
        counters: list[dict[str, int]] = []
        for layout, matrix, blocks in zip(layouts, normalised, raw, strict=True):
            kept = matrix[layout.kept(step)]
            silent = np.isnan(kept)
            scores.append(np.where(silent, NO_SPEECH, kept).astype(np.float32))
            if not layout.dev:
                counters += [blocks["trials"].counters[step], {"neutral_trials": int(silent.sum())}]
        steps.append(step_figures(tested, step, counters))
    columns = dict(task.outputs_from({**trials.value(), "score": np.concatenate(scores)}))
    if attacks := [panel.attack for panel in panels if panel.attack]:
        columns |= attack_columns(layouts, attacks, histories)
    return Outputs(columns, steps, learned if scoring.normalisers else None)


def threshold_of(outputs: Stage[Outputs]) -> float:
    """As a loaded system needs it."""
    return float(outputs.value().columns["threshold"][0])


def learned_on_dev(outputs: Stage[Outputs]) -> State:
    return outputs.value().learned


def false_rejects_of(trials: Stage[Table], outputs: Stage[Outputs]) -> Floats:
    """The rate at each step. The threshold was fitted on impostors alone, so these trials are a fair test."""
    table, accepted = trials.value(), outputs.value().columns["accepted"]
    steps = table["step"][table["target"]]
    return np.bincount(steps, ~accepted[table["target"]]) / np.maximum(np.bincount(steps), 1)


def _matrix(panel: ScoredPanel, blocks: dict[str, RawScores], step: int) -> ScoreMatrix:
    matrices = {name: block.matrices[step] for name, block in blocks.items()}
    if panel.cohort and "cohort_both" in matrices:
        matrices["cohort_both"] = _without_own_speech(blocks["cohort_both"], panel.cohort, step)
    return ScoreMatrix(**{name: read_only(matrix) for name, matrix in matrices.items()})


def _without_own_speech(both: RawScores, cohort: Layout, step: int) -> Floats:
    return np.where(cohort.same_speaker(step), np.nan, both.matrices[step])


def cohort_against_itself(both: Stage[RawScores], cohort: Layout) -> list[Floats]:
    """For each step, as a loaded system needs it."""
    return [_without_own_speech(both.value(), cohort, step) for step in range(len(cohort.spans))]


def cohort_features(speech: FeatureSource, planned: PlannedAdapter) -> list[Features]:
    """The cohort's speech, as a loaded system needs it."""
    adapter = planned.open()
    return [for_scoring(block, adapter).features for block in speech.open()]


def _normalised(
    scoring: ScorerChain, raw: Sequence[ScoreMatrix], layouts: Sequence[Layout], step: int
) -> tuple[list[Floats], list[State]]:
    """Each panel's trials, and what each normaliser learned from the dev speakers' panels."""
    fits: list[State] = []

    def fit(number: int, matrices: Sequence[ScoreMatrix]) -> State:
        normaliser = scoring.normalisers[number]
        fits.append(None)
        if "dev" in normaliser.needs:
            dev = [
                (matrix.trials[used], layout.same_speaker(step)[used])
                for matrix, layout, before in zip(matrices, layouts, raw, strict=True)
                if layout.dev
                for used in [layout.kept(step) & ~np.isnan(before.trials)]
            ]
            fits[-1] = normaliser.fit_dev(*(np.concatenate(column) for column in zip(*dev, strict=True)))
        return fits[-1]

    return scoring.normalised(raw, fit), fits
