"""Confidence measures: from cues about each word to the probability that it is right."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from adaptbench.base import Floats, Mask, State, Unsuitable
from adaptbench.data import Hypotheses
from adaptbench.methods import Background, Condition, Context, Recogniser, Reviser
from adaptbench.stats import logistic, logistic_regression
from adaptbench.toolkit.hmm.hypotheses import HmmHypotheses
from adaptbench.toolkit.hmm.jackknife import jackknife_folds
from adaptbench.toolkit.hmm.model import EmissionScores, HmmSet

_RIDGE = 10.0


class Confidence(Reviser):
    """Define `cues`. A logistic regression weighs them, fitted on errors made on held-out speakers."""

    requires = (HmmSet,)

    unknown: float = Field(
        0.05, ge=0, le=0.5, description="The share of words outside the vocabulary that the fit expects."
    )
    conditions: tuple[Condition, ...] = Field(
        (), description="Fit also on the background speech under each of these, such as a noise."
    )

    @property
    def uses_background(self) -> bool:
        return True

    @abstractmethod
    def cues(
        self, hypotheses: HmmHypotheses, emissions: EmissionScores, context: Context
    ) -> Sequence[Floats]:
        """Finite figures on any scale, each (words,), or (figures, words) for several that share a scale.

        There is at least one word. `context.learned` is what `fit` returned.
        """

    def fit_after(self, before: Recogniser, context: Context, background: Background) -> State:
        hmms = HmmSet.required(context.model)
        own = Context(hmms, self.fit(hmms, background))
        cues, marks = [], [np.empty(0, bool)]
        for emissions, said in jackknife_folds(hmms, background, self.unknown, self.conditions):
            if (hypotheses := _searched(before.recognise(emissions, context))).words:
                cues.append(self.cues(hypotheses, emissions, own))
                marks.append(hypotheses.right(said))
        right = np.concatenate(marks)
        if right.all() or not right.any():
            raise Unsuitable(
                f"{self.name} learns from right and wrong words, but {right.sum()} of the {len(right)} "
                "recognised from held-out background speakers were right. "
                + (
                    "Raise its `unknown`, or give it `conditions`."
                    if right.any()
                    else "Check the recogniser."
                )
            )
        line = _line([np.atleast_2d(np.hstack(cue)) for cue in zip(*cues, strict=True)], right)
        return {"own": own.learned, "slopes": line[:-1], "offset": float(line[-1])}

    def revise(self, hypotheses: Hypotheses, emissions: EmissionScores, context: Context) -> Hypotheses:
        if not hypotheses.words:
            return hypotheses
        if (learned := context.learned) is None:
            raise Unsuitable(
                f"{self.name} has not been fitted: pass what its chain's `fit` returns as `learned`."
            )
        cues = np.vstack(
            self.cues(_searched(hypotheses), emissions, replace(context, learned=learned["own"]))
        )
        return replace(hypotheses, confidences=logistic(learned["slopes"] @ cues + learned["offset"]))


def _searched(hypotheses: Hypotheses) -> HmmHypotheses:
    # A cue that reads only the words and their spans also serves a recogniser that gives no path.
    return HmmHypotheses(**vars(hypotheses))


def _line(cues: Sequence[Floats], right: Mask) -> Floats:
    """Slopes and offset in the cues' own units. The ridge acts on cues scaled to a deviation of 1."""
    scales = np.concatenate([np.full(len(cue), np.ptp(cue) and cue.std(axis=1).max()) for cue in cues])
    scales[scales == 0] = np.inf
    inputs = np.vstack(cues)
    centres = inputs.mean(axis=1)
    scaled = (inputs - centres[:, None]) / scales[:, None]
    line = logistic_regression(scaled, right.astype(float), np.ones(len(right)), _RIDGE)
    slopes = line[:-1] / scales
    return np.append(slopes, line[-1] - slopes @ centres)
