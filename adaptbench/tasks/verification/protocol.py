"""The `[protocol]` keys of the verification task."""

import math
from collections.abc import Mapping
from typing import ClassVar, Self

from pydantic import BaseModel, Field, model_validator

from adaptbench.base import Floats
from adaptbench.methods import InputPath
from adaptbench.stats import threshold_for
from adaptbench.tasks.protocol import Protocol, Speakers, Timeline

# A rate that rests on this many independent errors is known to within about a third.
ENOUGH_ERRORS = 30
_DEV_SHARE = 1 / 4


class Threshold(BaseModel):
    """One threshold for every step: fitted at step 0 for a false accept rate, or given as a score."""

    model_config = Protocol.model_config

    error_metrics: ClassVar[tuple[str, ...]] = ("far", "frr")
    attack_metrics: ClassVar[tuple[str, ...]] = ("attacker-far", "absorbed")
    """What a report shows of a run with a threshold, whatever metrics the suite asks for."""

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


class VerificationProtocol(Protocol):
    impostors: Speakers = 0
    same_text: bool = False
    panel_size: int = Field(100, ge=4)
    cohort: int = Field(100, ge=2)
    threshold: Threshold | None = None
    trials: InputPath | None = None

    @property
    def far(self) -> float | None:
        return self.threshold.far if self.threshold else None

    @model_validator(mode="after")
    def _can_fit_its_threshold(self) -> Self:
        if self.far and not self.dev and "dev" in self.model_fields_set:
            raise ValueError("the threshold is fitted on dev speakers: raise dev, or leave it out")
        return self

    def settled(self, session_counts: Mapping[str, int]) -> Self:
        """With the number of sessions decided, and with dev speakers if a threshold needs them."""
        sessions = Timeline.of(self, list(session_counts.values()), enrolment=1).sessions
        complete = sum(count >= sessions for count in session_counts.values())
        dev = max(2, round(complete * _DEV_SHARE)) if self.far and not self.dev else self.dev
        return self.model_copy(update={"sessions": sessions, "dev": dev})
