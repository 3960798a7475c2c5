"""What the tasks share in which enrolled speakers' models are scored against test speech."""

from abc import ABC
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from adaptbench import ScoreMatrix, Task
from adaptbench.engine import Timeline
from adaptbench_plugins.tasks.verification.threshold import Threshold

_DEV_SHARE = 1 / 4


class PanelTask(Task, ABC):
    """Speakers meet in panels, and a trial is one test utterance against one of its panel's models."""

    requires = (ScoreMatrix,)
    defaults: ClassVar[Mapping[str, Any]] = {"models": {"gmm": "gmm"}, "scorings": {"llr": "llr"}}
    answers: ClassVar[Mapping[str, type]] = {"score": float}
    background_share = 1 / 3
    fewest_targets = 2
    trial_noun = "trials"
    trial_kinds: ClassVar[Mapping[str, str]] = {"target": "target trials"}

    cohort: int = Field(100, ge=2, description="The most background speakers in a cohort.")
    threshold: Threshold | None = Field(
        None, description="One for every step: `{ far = 0.01, confidence = 0.9 }` or `{ score = 0.7 }`."
    )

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
        dev = self.dev_count(round(complete * _DEV_SHARE)) if self.far and not self.dev else self.dev
        return self.model_copy(update={"sessions": sessions, "dev": dev})

    def dev_count(self, wanted: int) -> int:
        """The number of dev speakers nearest to `wanted` on which a threshold can be fitted."""
        return max(2, wanted)

    def for_deployment(self) -> Self:
        return type(self)()
