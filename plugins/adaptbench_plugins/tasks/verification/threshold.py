"""The threshold that a login holds every step to."""

import math
from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from adaptbench import Floats, InputError, Ints, Mask
from adaptbench.base import Table
from adaptbench.stats import threshold_bound, threshold_for

# A rate that rests on this many independent errors is known to within about a third.
ENOUGH_ERRORS = 30
CONFIDENCE = 0.9


def _zero_or_likely(confidence: float) -> float:
    if confidence and not 0.5 <= confidence <= 0.999:
        raise ValueError("should be from 0.5 to 0.999, or 0 for the plain estimate")
    return confidence


Sureness = Annotated[float, AfterValidator(_zero_or_likely)]


class Threshold(BaseModel):
    """One threshold for every step: fitted on the dev speakers for a false accept rate, or a given score."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    far: float | None = Field(None, gt=0, lt=1)
    confidence: Sureness = CONFIDENCE
    """That `far` holds for new speakers at every step. 0 gives the plain estimate at step 0."""
    score: float | None = Field(None, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_one_rule(cls, given: object) -> object:
        keys = (
            {key for key, value in given.items() if value is not None} if isinstance(given, Mapping) else {""}
        )
        if keys - {"confidence"} not in ({"far"}, {"score"}):
            raise ValueError("should be like { far = 0.01 }, or like { score = 0.7 }")
        return given

    def columns(self, scores: Floats, trials: Table, impostor: Mask, models: int = 1) -> Table:
        """`threshold`, `accepted`, and the `margin` that the threshold has above the plain estimate.

        An impostor who is tried against several `models` has that many chances, so each gets its share.
        """
        value, margin = self.score or 0.0, 0.0
        if self.far:
            rows = np.flatnonzero(impostor & trials["dev"] & np.isfinite(scores))
            value, margin = self._fitted(self.far / models, scores, trials, rows)
        return {
            "threshold": np.full(len(scores), value, np.float32),
            "margin": np.full(len(scores), margin, np.float32),
            "accepted": scores >= scores.dtype.type(value),
        }

    def _fitted(self, far: float, scores: Floats, trials: Table, rows: Ints) -> tuple[float, float]:
        if not trials["dev"].any():
            raise InputError("A threshold for `far` is fitted on dev speakers. With none, give its `score`.")
        if not len(rows):
            raise InputError(
                "The threshold is fitted on dev speakers, and no speech was found in their tests."
            )
        steps = np.split(rows, np.flatnonzero(np.diff(trials["step"][rows])) + 1)
        if not self.confidence:
            return threshold_for(far, scores[steps[0]]), 0.0
        # The highest bound holds whenever the truly worst step's does, so many steps need no correction.
        bound = max(
            threshold_bound(far, self.confidence, scores[own], trials["speaker"][own], trials["talker"][own])
            for own in steps
        )
        return bound, bound - max(threshold_for(far, scores[own]) for own in steps)


def too_few_trials(far: float, count: int, whose: str) -> list[str]:
    """A warning, if `count` non-target trials hold too few false accepts at the rate `far`."""
    needed = math.ceil(ENOUGH_ERRORS / far)
    if count >= needed:
        return []
    return [
        f"Too few trials for a false accept rate of {100 * far:g}%: the {whose} give {count:,} non-target "
        f"trials, and it takes {needed:,} to hold {ENOUGH_ERRORS} false accepts."
    ]
