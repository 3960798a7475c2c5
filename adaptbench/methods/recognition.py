"""Scoring for the words task: recognisers, and the methods that revise what they heard."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import ClassVar, Self

import numpy as np

from adaptbench.base import Floats, Ints, State, Unsuitable
from adaptbench.methods.background import Background
from adaptbench.methods.context import Context
from adaptbench.methods.scoring import Scoring, Verdict
from adaptbench.models import AcousticModel, GrammarKind, HmmSet, Hypotheses, Speaker
from adaptbench.signal import Speech


@dataclass(frozen=True, eq=False)
class Evidence:
    """Unlabelled utterances in parts, each with the model that hears it. The models differ in Gaussians only.

    One search then serves many speakers, or utterances that each have an adapted model of their own.
    """

    models: Sequence[AcousticModel]
    parts: Sequence[Speech]
    """After the speaker's feature transforms, and with only the frames that the model selects."""

    @classmethod
    def of(cls, speakers: Sequence[Speaker], tests: Sequence[Speech]) -> Iterator[Self]:
        """`tests[i]` as `speakers[i]` hears it, in order, in as few batches as their models allow."""
        for _, alike in groupby(zip(speakers, tests, strict=True), lambda pair: _structure(pair[0].model)):
            heard = [(one.model, one.model.select(one.transformed(test))) for one, test in alike]
            yield cls([model for model, _ in heard], [replace(part, labels=None) for _, part in heard])

    @cached_property
    def speech(self) -> Speech:
        return Speech.join(self.parts)

    @property
    def offsets(self) -> Ints:
        return self.speech.features.offsets

    @property
    def hmms(self) -> HmmSet:
        """The first model, for the topology, transitions and grammar that all share."""
        return HmmSet.required(self.models[0])

    @cached_property
    def scores(self) -> Floats:
        """(states, frames): each HMM state's log density."""
        pairs = zip(self.models, self.parts, strict=True)
        return np.hstack([HmmSet.required(model).state_scores(part) for model, part in pairs])

    def along(self, states: Ints) -> Floats:
        """(frames,): the log density of one state at each frame."""
        return np.asarray(self.scores[states, np.arange(len(states))])


def _structure(model: AcousticModel) -> object:
    return (model.topology.units, model.stay.tobytes()) if isinstance(model, HmmSet) else None


class Recogniser(Scoring):
    """Says which words were spoken."""

    tasks: ClassVar[tuple[str, ...] | None] = ("words",)

    @property
    def grammar_kind(self) -> GrammarKind:
        """The kind of grammar that it searches. `auto` is the model's."""
        return "auto"

    def followed_by(self, steps: Sequence[Scoring]) -> "Recogniser":
        revisers = tuple(step for step in steps if isinstance(step, Reviser))
        if len(revisers) < len(steps):
            raise Unsuitable(f"Only confidence measures and the like can follow {self.name}.")
        return RecogniserChain(recogniser=self, revisers=revisers) if revisers else self

    @abstractmethod
    def recognise(self, evidence: Evidence, context: Context) -> Hypotheses:
        """An utterance's words must not depend on the other utterances. Some may have no frames."""

    def transcribe(
        self, speakers: Sequence[Speaker], tests: Sequence[Speech], context: Context
    ) -> Hypotheses:
        """The words in `tests[i]` under `speakers[i]`, for all utterances in order."""
        return Hypotheses.join([self.recognise(each, context) for each in Evidence.of(speakers, tests)])

    def judge(self, speaker: Speaker, session: Speech, context: Context) -> Verdict:
        """An utterance is as sure as its least sure word. One with no words scores 0."""
        heard = self.transcribe([speaker], [session], context)
        least = [min(heard.confidences[start:end], default=0.0) for start, end in pairwise(heard.offsets)]
        return Verdict(np.array(least), heard.transcripts)


class Reviser(Scoring):
    """Follows a recogniser, and gives its words new confidences or takes some away."""

    tasks: ClassVar[tuple[str, ...] | None] = ("words",)

    def fit_after(self, before: Recogniser, context: Context, background: Background) -> State:
        """Learn from the background speakers. `before` is the chain so far, and `context` is its context."""
        return self.fit(context.model, background)

    @abstractmethod
    def revise(self, heard: Hypotheses, evidence: Evidence, context: Context) -> Hypotheses: ...


class RecogniserChain(Recogniser):
    """A recogniser and the revisers that follow it."""

    recogniser: Recogniser
    revisers: tuple[Reviser, ...] = ()

    @property
    def grammar_kind(self) -> GrammarKind:
        return self.recogniser.grammar_kind

    def fit(self, model: AcousticModel, background: Background) -> State:
        learned = [self.recogniser.fit(model, background)]
        for number, reviser in enumerate(self.revisers):
            before = RecogniserChain(recogniser=self.recogniser, revisers=self.revisers[:number])
            learned.append(reviser.fit_after(before, Context(model, list(learned)), background))
        return learned

    def recognise(self, evidence: Evidence, context: Context) -> Hypotheses:
        first, *others = context.learned or [None] * (1 + len(self.revisers))
        heard = self.recogniser.recognise(evidence, replace(context, learned=first))
        for reviser, own in zip(self.revisers, others, strict=True):
            heard = reviser.revise(heard, evidence, replace(context, learned=own))
        return heard
