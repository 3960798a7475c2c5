"""A gate on the recogniser's own confidence."""

from collections.abc import Callable
from itertools import pairwise
from typing import cast

import numpy as np
from pydantic import Field, field_validator

from adaptbench import Background, Context, Gate, GateScores, Recogniser, Speaker, Speech, State, TrainedModel
from adaptbench.methods import Scoring, Transcripts
from adaptbench_plugins.scoring.viterbi import Viterbi


class WordConfidence(Gate):
    """An utterance is as sure as its least sure word, and its hypothesis becomes its transcript.

    One with no words scores 0. A recogniser that is confidently wrong, as in a noise that it never met,
    gets its errors past the gate.
    """

    requires = (Transcripts,)

    scoring: Scoring = Field(default_factory=Viterbi, description="A recogniser, and any confidence measure.")

    @field_validator("scoring")
    @classmethod
    def _recognises(cls, scoring: Scoring) -> Scoring:
        if not isinstance(scoring, Recogniser):
            raise ValueError("should start with a recogniser")
        return scoring

    @property
    def uses_background(self) -> bool:
        return False  # `scoring` answers for itself

    def fit(self, model: TrainedModel, background: Background, enrol: Callable[[Speech], Speaker]) -> State:
        return self.scoring.fit(model, background)

    def score(self, speaker: Speaker, session: Speech, context: Context) -> GateScores:
        hypotheses = cast("Recogniser", self.scoring).transcribe([speaker], [session], context)
        least = [min(hypotheses.confidences[a:b], default=0.0) for a, b in pairwise(hypotheses.offsets)]
        return GateScores(np.array(least), hypotheses.transcripts)
