"""A small working system, and ordinary and awkward speech for a method to be tried on within it."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from adaptbench.base import Unsuitable, seeded
from adaptbench.corpus import Clip
from adaptbench.intake.checking import SHORTEST_SECONDS
from adaptbench.methods import Background, Context, Method, Metric
from adaptbench.models import AcousticModel, Speaker
from adaptbench.runner.plan import Plan, make_plan
from adaptbench.runner.workspace import Workspace
from adaptbench.signal import Audio, Speech, Words
from adaptbench.suite import AXES, Cell, Choice, read_suite
from adaptbench.systems.listener import Listener
from adaptbench.tasks.checks import sealed
from adaptbench.tasks.shards import as_batch


@dataclass(frozen=True, eq=False)
class Sample:
    about: str
    audio: Audio
    words: tuple[Words, ...]


@dataclass(frozen=True, eq=False)
class Rig:
    plan: Plan
    cell: Cell

    @cached_property
    def background(self) -> Background:
        return self.plan.task.pipeline(self.cell, 0, 1).background

    @cached_property
    def model(self) -> AcousticModel:
        model: AcousticModel = self.plan.task.parts(self.cell, 0, 1)["model"].value()
        return model

    @cached_property
    def sessions(self) -> list[list[Sample]]:
        """Those of each target speaker."""
        task = self.plan.task
        return [[self._sample(each) for each in task.sessions[name]] for name in task.folds[0]["targets"]]

    @cached_property
    def awkward(self) -> Sample:
        """One batch: speech, digital silence, the shortest clip allowed, and speech that zeros lead into."""
        usual = self.sessions[0][-1]
        first, second, *_ = usual.audio
        rate, loudest = usual.audio.rate, int(np.abs(first).argmax())
        short = np.roll(first, -loudest)[: round(SHORTEST_SECONDS * rate)]
        clips = [first, np.zeros(1000), short, np.pad(second / 10, (rate // 5, 0))]
        words = (usual.words[0],) * 3 + (usual.words[1],)
        return Sample("speech beside silence and a short clip", Audio.of(clips, rate), words)

    @cached_property
    def short(self) -> Sample:
        return Sample("one short clip", self.awkward.audio.take([2]), self.awkward.words[2:3])

    @cached_property
    def speakers(self) -> list[Speaker]:
        """The targets, after a session with the rig's own adaptation."""
        method, context = self.cell.adaptation.method, self.context()
        return [sealed(method.enrol(self.hear(own[0]), context), method) for own in self.sessions]

    def hear(self, sample: Sample, labelled: bool = True) -> Speech:
        listener = Listener(self.cell.frontend.method, self._frontend_fits)
        return listener.hear(sample.audio, "test", sample.words if labelled else None)

    def context(self, learned: Any = None) -> Context:
        return Context(self.model, learned, seeded("rig"))

    def seat(self, method: Method) -> Any:
        """`method` alone, or else chained with this rig's own. Raises `Unsuitable` if nothing works."""
        if isinstance(method, Metric):
            self.plan.task.check(self.cell, [method])
            return method
        entry = self.cell.choices[method.kind].method.as_entry()
        own = entry if isinstance(entry, list) else [self.cell.choices[method.kind].method]
        reasons: dict[str, None] = {}
        for steps in ([method], [*own, method], [method, *own]):
            try:
                return self._seated(method.kind, steps)
            except Unsuitable as reason:
                reasons[str(reason)] = None
        raise Unsuitable(" ".join(reasons))

    def _seated(self, axis: str, steps: list[Method]) -> Method:
        chain = AXES[axis].chain(steps)
        self.plan.task.check(replace(self.cell, **{axis: Choice("tried", {}, chain)}), [])
        return chain

    @cached_property
    def _frontend_fits(self) -> list[Any]:
        return [fit and fit.value() for fit in self.plan.task.parts(self.cell, 0, 1)["frontend"]]

    def _sample(self, session: Sequence[Clip]) -> Sample:
        utterances = [clip.utterance for clip in session]
        audio: Any = as_batch(map(self.plan.corpus.source.read, utterances), self.plan.task.rate)
        return Sample(
            "ordinary speech", audio, tuple(tuple((each.text or "").split()) for each in utterances)
        )


@cache
def rigs() -> list[Rig]:
    suites = tomllib.loads(Path(__file__).with_name("rigs.toml").read_text(encoding="utf-8"))["rig"]
    with Workspace(jobs=0, quiet=True) as workspace:
        plans = [make_plan(read_suite(suite), workspace) for suite in suites]
    return [Rig(plan, cell) for plan in plans for cell in plan.repeats]


def seats(method: Method) -> Iterator[tuple[Rig, Any]]:
    """For each task, the first rig that suits the method, and the method as it stands there."""
    served: set[str] = set()
    reasons: dict[str, None] = {}
    for rig in rigs():
        if rig.plan.task.name not in served:
            try:
                seated = rig.seat(method)
            except Unsuitable as reason:
                reasons[str(reason)] = None
                continue
            served.add(rig.plan.task.name)
            yield rig, seated
    if not served:
        raise Unsuitable(f"It suits none of the systems that it could be checked in. {' '.join(reasons)}")
