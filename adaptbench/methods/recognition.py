"""Scorings that give words: recognisers, and the methods that revise their hypotheses."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from adaptbench.base import State, Unsuitable
from adaptbench.data import Hypotheses, Speech
from adaptbench.methods.background import Background
from adaptbench.methods.context import Context
from adaptbench.methods.scoring import Scoring
from adaptbench.methods.speaker import Speaker


class Recogniser(Scoring):
    """Says which words were spoken."""

    provides = (Hypotheses,)

    def followed_by(self, steps: Sequence[Scoring]) -> "Recogniser":
        revisers = tuple(step for step in steps if isinstance(step, Reviser))
        if len(revisers) < len(steps):
            raise Unsuitable(f"Only confidence measures and the like can follow {self.name}.")
        return RecogniserChain(recogniser=self, revisers=revisers) if revisers else self

    @abstractmethod
    def recognise(self, batch: Any, context: Context) -> Hypotheses:
        """`batch` is the model's kind of `DecoderInput`. Some utterances may have no frames.

        An utterance's words must not depend on the others.
        """

    def transcribe(
        self, speakers: Sequence[Speaker], tests: Sequence[Speech], context: Context
    ) -> Hypotheses:
        """The words in `tests[i]` under `speakers[i]`, for all utterances in order."""
        models = [speaker.model for speaker in speakers]
        parts = [
            replace(speaker.model.select(speaker.transformed(test)), labels=None)
            for speaker, test in zip(speakers, tests, strict=True)
        ]
        batches = context.model.decoder_inputs(models, parts)
        return Hypotheses.join([self.recognise(batch, context) for batch in batches])


class Reviser(Scoring):
    """Follows a recogniser, and gives its words new confidences or takes some away."""

    def fit_after(self, before: Recogniser, context: Context, background: Background) -> State:
        """Learn from the background speakers. `before` is the chain so far, and `context` is its context."""
        return self.fit(context.model, background)

    @abstractmethod
    def revise(self, hypotheses: Hypotheses, batch: Any, context: Context) -> Hypotheses: ...


class RecogniserChain(Recogniser):
    """A recogniser and the revisers that follow it."""

    recogniser: Recogniser
    revisers: tuple[Reviser, ...] = ()

    @property
    def uses_background(self) -> bool:
        return False  # its members answer for themselves

    def fit(self, model: Any, background: Background) -> State:
        learned = [self.recogniser.fit(model, background)]
        for number, reviser in enumerate(self.revisers):
            before = RecogniserChain(recogniser=self.recogniser, revisers=self.revisers[:number])
            learned.append(reviser.fit_after(before, Context(model, list(learned)), background))
        return learned

    def recognise(self, batch: Any, context: Context) -> Hypotheses:
        first, *others = context.learned or [None] * (1 + len(self.revisers))
        hypotheses = self.recogniser.recognise(batch, replace(context, learned=first))
        for reviser, own in zip(self.revisers, others, strict=True):
            hypotheses = reviser.revise(hypotheses, batch, replace(context, learned=own))
        return hypotheses
