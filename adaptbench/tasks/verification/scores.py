"""The stages that score panels, and that normalise the scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from adaptbench.base import Floats, State, Stored, read_only, seeded
from adaptbench.graph import Stage
from adaptbench.methods import Context, Normaliser, ScoreMatrix, Scorer
from adaptbench.models import AcousticModel, Speaker
from adaptbench.signal import Features, Speech
from adaptbench.tasks.checks import BadOutput, check_finite
from adaptbench.tasks.following import Adapt, Followed, UtteranceHook, step_figures
from adaptbench.tasks.hearing import Heard
from adaptbench.tasks.task import Outputs
from adaptbench.tasks.verification.decisions import Attack, attack_columns, decide
from adaptbench.tasks.verification.panels import Layout, list_trials
from adaptbench.tasks.verification.protocol import Threshold

# What an utterance without speech scores. It stays a trial, so that no system gains by dropping it.
NEUTRAL_SCORE = 0.0


@dataclass(frozen=True, eq=False)
class RawScores(Stored):
    matrices: list[Floats]
    """For each step, (speakers, that step's utterances); NaN for an utterance with no speech."""
    counters: list[dict[str, int]]


def score_panel(
    scorer: Scorer,
    fitted: Stage[State] | None,
    model: Stage[AcousticModel],
    following: Stage[Followed],
    hook: UtteranceHook | None,
    tests: Heard,
    first_columns: Sequence[int],
    seed: int,
) -> RawScores:
    background, learned, followed = model.value(), fitted and fitted.value(), following.value()
    adapt = hook.open(background, seed) if hook else None
    blocks: list[list[Floats]] = [[] for _ in first_columns]
    counters: list[Counter[str]] = [Counter() for _ in first_columns]
    for start, block in zip(tests.excerpt.bounds, tests.open(), strict=False):
        block = for_scoring(block, background, bool(adapt))
        for step in (step for step, first in enumerate(first_columns) if start >= first):
            if step == 0 or not np.array_equal(followed.index[step], followed.index[step - 1]):
                context = Context(background, learned, seeded(seed, "scoring"))
                scores = score_block(scorer, followed.at(step), block, context, adapt)
            blocks[step].append(scores)
            counters[step].update(context.counters)
    nothing = np.empty((followed.index.shape[1], 0), np.float32)
    return RawScores([np.hstack([nothing, *each]) for each in blocks], [dict(each) for each in counters])


def for_scoring(speech: Speech, background: AcousticModel, per_utterance: bool) -> Speech:
    """Only the frames that are scored, unless a per-utterance hook may want the pauses."""
    return speech if per_utterance else background.select(speech)


def score_block(
    scorer: Scorer, speakers: Sequence[Speaker], block: Speech, context: Context, adapt: Adapt | None
) -> Floats:
    """(speakers, utterances); NaN for an utterance with no speech."""
    background = context.model
    block = for_scoring(block, background, bool(adapt))
    spoken = np.flatnonzero(background.select(block).features.lengths)
    speech = block if len(spoken) == len(block) else block.take(spoken)
    scores = np.full((len(speakers), len(block)), np.nan, np.float32)
    if adapt:
        for number, column in enumerate(spoken):
            utterance = speech.take([number])
            rival, *adapted = (
                adapt(speaker, utterance, context.counters) for speaker in (Speaker(background), *speakers)
            )
            own = replace(context, model=rival.model)
            scores[:, column] = checked_scores(scorer, adapted, utterance, own)[:, 0]
    elif len(spoken):
        scores[:, spoken] = checked_scores(scorer, speakers, speech, context)
    return scores


def checked_scores(scorer: Scorer, speakers: Sequence[Speaker], speech: Speech, context: Context) -> Floats:
    scores = np.asarray(scorer.score(speakers, speech, context), np.float32)
    if scores.shape != (len(speakers), len(speech)):
        raise BadOutput(
            scorer, f"shape {scores.shape} for {len(speakers)} speakers and {len(speech)} utterances"
        )
    check_finite(scores, scorer)
    return scores


@dataclass(frozen=True, eq=False)
class ScoredPanel:
    layout: Layout
    following: Stage[Followed]
    blocks: dict[str, Stage[RawScores]] = field(default_factory=dict)
    """By the name of their field in `ScoreMatrix`."""
    cohort: Layout | None = None
    attack: Attack | None = None


def finish(
    normalisers: Sequence[Normaliser], panels: Sequence[ScoredPanel], threshold: Threshold | None
) -> Outputs:
    raw = [{name: stage.value() for name, stage in panel.blocks.items()} for panel in panels]
    followed, layouts = [panel.following.value() for panel in panels], [panel.layout for panel in panels]
    tested = [speakers for speakers, layout in zip(followed, layouts, strict=True) if not layout.dev]
    scores, neutrals, steps, learned = [], [], [], []
    for step in range(len(layouts[0].first_columns)):
        matrices = [_matrix(panel, blocks, step) for panel, blocks in zip(panels, raw, strict=True)]
        silent = [np.isnan(matrix.trials) for matrix in matrices]
        fits = []
        for normaliser in normalisers:
            matrices, fit = _normalised(normaliser, matrices, layouts, silent, step)
            fits.append(fit)
        learned.append(fits)
        counters: Counter[str] = Counter(neutral_trials=0)
        for layout, matrix, neutral, blocks in zip(layouts, matrices, silent, raw, strict=True):
            kept = layout.kept(step)
            scores.append(np.where(neutral, NEUTRAL_SCORE, matrix.trials)[kept].astype(np.float32))
            neutrals.append(neutral[kept])
            if not layout.dev:
                counters.update(blocks["trials"].counters[step], neutral_trials=int(neutral[kept].sum()))
        counters.update(step_figures(tested, step))
        steps.append({name: float(value) for name, value in counters.items()})
    columns = {"score": np.concatenate(scores)}
    if threshold:
        columns |= decide(threshold, columns["score"], np.concatenate(neutrals), list_trials(layouts))
    if attacks := [panel.attack for panel in panels if panel.attack]:
        columns |= attack_columns(layouts, attacks, followed)
    return Outputs(columns, steps, learned if normalisers else None)


def threshold_of(outputs: Stage[Outputs]) -> float:
    """As a loaded system needs it."""
    return float(outputs.value().columns["threshold"][0])


def _matrix(panel: ScoredPanel, blocks: dict[str, RawScores], step: int) -> ScoreMatrix:
    matrices = {name: block.matrices[step] for name, block in blocks.items()}
    if panel.cohort and "cohort_both" in matrices:
        matrices["cohort_both"] = _without_own_speech(blocks["cohort_both"], panel.cohort, step)
    return ScoreMatrix(**{name: read_only(matrix) for name, matrix in matrices.items()})


def _without_own_speech(both: RawScores, cohort: Layout, step: int) -> Floats:
    return np.where(cohort.same_speaker(step), np.nan, both.matrices[step])


def cohort_against_itself(both: Stage[RawScores], cohort: Layout) -> list[Floats]:
    """For each step, as a loaded system needs it."""
    return [_without_own_speech(both.value(), cohort, step) for step in range(len(cohort.first_columns))]


def cohort_features(speech: Heard, model: Stage[AcousticModel], per_utterance: bool) -> list[Features]:
    """The cohort's speech, as a loaded system needs it."""
    return [for_scoring(block, model.value(), per_utterance).features for block in speech.open()]


def _normalised(
    normaliser: Normaliser,
    matrices: list[ScoreMatrix],
    layouts: list[Layout],
    silent: list[np.ndarray],
    step: int,
) -> tuple[list[ScoreMatrix], State]:
    learned = None
    if "dev" in normaliser.needs:
        dev = [
            (matrix.trials[used], layout.same_speaker(step)[used])
            for matrix, layout, neutral in zip(matrices, layouts, silent, strict=True)
            if layout.dev
            for used in [layout.kept(step) & ~neutral]
        ]
        learned = normaliser.fit_dev(*(np.concatenate(column) for column in zip(*dev, strict=True)))
    results = [normaliser.normalise(matrix, learned) for matrix in matrices]
    for result, neutral in zip(results, silent, strict=True):
        if result.trials.shape != neutral.shape:
            raise BadOutput(normaliser, f"shape {result.trials.shape} for {neutral.shape}")
        check_finite(result.trials[~neutral], normaliser)
    return results, learned
