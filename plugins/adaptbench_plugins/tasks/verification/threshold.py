"""The threshold that a login holds every step to."""

import math
from collections.abc import Mapping

from pydantic import BaseModel, ConfigDict, Field, model_validator

from adaptbench import Floats
from adaptbench.stats import threshold_for

# A rate that rests on this many independent errors is known to within about a third.
ENOUGH_ERRORS = 30


class Threshold(BaseModel):
    """One threshold for every step: fitted at step 0 for a false accept rate, or given as a score."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    far: float | None = Field(None, gt=0, lt=1)
    score: float | None = Field(None, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_one_rule(cls, given: object) -> object:
        if not isinstance(given, Mapping) or len(given) != 1 or not {"far", "score"} >= set(given):
            raise ValueError("should be like { far = 0.01 }, or like { score = 0.7 }")
        return given

    def value(self, dev_impostor_scores: Floats) -> float:
        return threshold_for(self.far, dev_impostor_scores) if self.far else self.score or 0.0


def too_few_trials(far: float, count: int, whose: str) -> list[str]:
    """A warning, if `count` non-target trials hold too few false accepts at the rate `far`."""
    needed = math.ceil(ENOUGH_ERRORS / far)
    if count >= needed:
        return []
    return [
        f"Too few trials for a false accept rate of {100 * far:g}%: the {whose} give {count:,} non-target "
        f"trials, and it takes {needed:,} to hold {ENOUGH_ERRORS} false accepts."
    ]
