"""One clip under each condition, and after each step of each front-end."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adaptbench.base import InputError, Seconds, State, Unsuitable
from adaptbench.data import Audio, Features, Recording
from adaptbench.engine import Cell
from adaptbench.engine.deployment.audio_input import AudioInput
from adaptbench.engine.feature_pipeline import processed
from adaptbench.engine.plan import HIGHEST_DEFAULT_RATE, Plan, make_plan
from adaptbench.engine.suite import Choice, Suite, SuiteSource
from adaptbench.engine.workspace import Workspace
from adaptbench.methods import Background, Condition, ConditionChain, Draws, FrontEnd, Role
from adaptbench.methods.outputs import check_batch

CONDITION_STEP = "the condition"
"""The last step, if the condition corrupts features."""

_ROLES_BY_INTEREST: tuple[Role, ...] = ("test", "adapt", "enrol", "background")


@dataclass(frozen=True, eq=False)
class ClipViews:
    clip: str
    corrupted: dict[str, Audio]
    """By condition."""
    views: dict[str, dict[str, dict[str, Audio | Features]]]
    """By front-end, step and condition. A step that a condition's speech does not pass is absent."""


def clip_views(
    source: SuiteSource, file: Path | None, seconds: Seconds, channel: int | None, workspace: Workspace
) -> ClipViews:
    """The suite's corpus is opened only if there is no file, or a method needs background speech."""
    suite = Suite.check(source, workspace.registry)
    borrows = any(each.condition.method.uses_background or _learns(each.frontend) for each in suite.cells)
    if file:
        name, recording = file.name, AudioInput(HIGHEST_DEFAULT_RATE).read(file, channel=channel)
        plan = make_plan(source, workspace) if borrows else None
    else:
        plan = make_plan(source, workspace)
        name, recording = _tested_clip(plan)
    own_rate = recording.rate or HIGHEST_DEFAULT_RATE
    rate = suite.table.sample_rate or min(own_rate, HIGHEST_DEFAULT_RATE)
    if plan:
        suite, rate = plan.suite, plan.experiment.rate
    if plan and borrows:
        workspace.say(f"Background speech comes from {plan.corpora[-1].name}; see --corpus.")
    kept = recording.data[: round(seconds * own_rate)]
    cut = " (--seconds shows more)" if len(kept) < len(recording.data) else ""
    workspace.say(f"{name}: {len(kept) / own_rate:.1f} s{cut}, used at {rate} Hz")
    clean: Any = AudioInput(rate).batch((kept, own_rate))

    found = ClipViews(name, {}, {})
    for cell in {(cell.frontend, cell.condition): cell for cell in suite.cells}.values():
        try:
            _visit(found, cell, clean, plan, suite.table.seeds[0])
        except Unsuitable as reason:
            raise InputError(
                f"{source.where}: {cell.frontend.label} under {cell.condition.label}: {reason}"
            ) from None
    return found


def _tested_clip(plan: Plan) -> tuple[str, Recording]:
    """The first fold's first, so that no babble and no fitted front-end holds its voice."""
    if plan.corpus.ready_made:
        raise InputError(f"{plan.corpus.name} holds ready-made features, so it has no audio to show.")
    number = plan.experiment.trials(0).value()["utterance"][0]
    utterance = plan.experiment.utterances[number].utterance
    words = f' ("{utterance.text}")' if utterance.text and len(utterance.text) < 40 else ""
    return f"{plan.corpus.name} {utterance.id}{words}", plan.corpus.source.read(utterance)


def _learns(frontend: Choice) -> bool:
    return any(step.uses_background for step in frontend.method.steps)


def _visit(found: ClipViews, cell: Cell, clean: Audio, plan: Plan | None, seed: int) -> None:
    frontend, placed = cell.frontend.method, cell.condition.method.steps
    frontend.describe(clean.rate)
    role = next((role for role in _ROLES_BY_INTEREST if any(role in step.on for step in placed)), "test")
    condition = ConditionChain.chain([step for step in placed if role in step.on])
    label = cell.condition.label + ("" if role == "test" else f" (on {role})")
    learned: list[State] = [None] * len(frontend.steps)
    background: Background | None = None
    if plan:
        pipeline = plan.experiment.pipeline(cell, 0, seed)
        learned, background = [fit and fit.value() for fit in pipeline.frontend_fits], pipeline.background
    draws = Draws.numbered(1, seed, background)

    if label not in found.corrupted:
        found.corrupted[label] = condition.corrupt_audio(clean, draws)
        check_batch(found.corrupted[label], 1, condition)
    steps = [pair for pair in zip(frontend.steps, learned, strict=True) if role in pair[0].on]
    rows = found.views.setdefault(cell.frontend.label, {})
    names: list[str] = []
    for name, batch in _after_each(found.corrupted[label], steps, condition, draws):
        names.append(name)
        rows.setdefault(name + " again" * (names.count(name) - 1), {})[label] = batch


def _after_each(
    audio: Audio, steps: list[tuple[FrontEnd, State]], condition: Condition, draws: Draws
) -> Iterator[tuple[str, Audio | Features]]:
    batch: Any = audio
    for step in steps:
        batch = processed(batch, [step], None)
        yield step[0].name, batch
    if condition.alters_features:
        yield CONDITION_STEP, condition.corrupt_features(batch, draws)
