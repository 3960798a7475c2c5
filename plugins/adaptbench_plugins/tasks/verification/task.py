"""The verification task, and its `[protocol]` keys."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, model_validator

from adaptbench import InputPath, ScoreMatrix, Task
from adaptbench.base import Table
from adaptbench.engine import Corpora, Experiment, Speakers, Timeline, TrainedSystem
from adaptbench.methods import Enrolment
from adaptbench.report import Section
from adaptbench_plugins.tasks.verification.decisions import decide
from adaptbench_plugins.tasks.verification.experiment import VerificationExperiment
from adaptbench_plugins.tasks.verification.intrusion import Attacks
from adaptbench_plugins.tasks.verification.threshold import Threshold
from adaptbench_plugins.tasks.verification.verifier import Verifier

if TYPE_CHECKING:
    from adaptbench.results import Standings

_DEV_SHARE = 1 / 4

_SMALL = {
    "corpus": {"use": "synthetic", "speakers": 12, "sessions": 4, "takes": 4},
    "protocol": {"background": 6, "dev": 3, "test": 1},
    "models": {"small": {"use": "gmm", "components": 8, "iterations": 4}},
    "adaptations": {"usual": "map"},
}
_MFCC = {"use": "mfcc", "ceps": 8}


class Verification(Task):
    """Is this the claimed speaker? Each target enrols on a session, adapts on the next, and is tested later.

    A trial is one test utterance against one target's model. Every target's test speech is tried against
    every target of their panel, unless `trials` lists the pairs.
    """

    requires = (ScoreMatrix,)
    provides = (Enrolment, Attacks)
    defaults: ClassVar[Mapping[str, Any]] = {
        "metrics": ["eer", "min-dcf"],
        "models": {"gmm": "gmm"},
        "scorings": {"llr": "llr"},
    }
    examples = (
        {
            **_SMALL,
            "protocol": {"background": 6, "dev": 3, "test": 1, "threshold": {"far": 0.1}},
            "frontends": {"usual": [_MFCC, "deltas", "vad"], "static": [_MFCC, "vad"]},
        },
        {
            **_SMALL,
            "corpus": {"use": "synthetic", "speakers": 12, "sessions": 4, "takes": 4, "rate": 16000},
            "frontends": {"wideband": [_MFCC, "deltas", "vad"]},
        },
        {
            **_SMALL,
            "frontends": {"vector": [_MFCC, "vad", {"use": "ivector", "dimensions": 8, "components": 4}]},
            "models": {"small": "template"},
            "adaptations": {"usual": "incremental"},
            "scorings": {"usual": "cosine"},
        },
    )
    background_share = 1 / 3
    fewest_targets = 2
    trial_noun = "trials"
    trial_kinds: ClassVar[Mapping[str, str]] = {"target": "target trials"}
    answers: ClassVar[Mapping[str, type]] = {"score": float}

    impostors: Speakers = Field(0, description="Speakers who are tested but never enrol.")
    same_text: bool = Field(False, description="A model for each speaker and text, tried only on that text.")
    panel_size: int = Field(100, ge=4, description="Targets meet in fixed groups of at most this many.")
    cohort: int = Field(100, ge=2, description="The most background speakers in a cohort.")
    threshold: Threshold | None = Field(
        None, description="One for every step: `{ far = 0.01 }` or a `score`."
    )
    trials: InputPath | None = Field(None, description="A trial list, in place of all against all.")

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

    def outputs_from(self, table: Table) -> Table:
        scores = table["score"]
        return {"score": scores, **(decide(self.threshold, scores, table) if self.threshold else {})}

    def for_deployment(self) -> Self:
        return type(self)()

    def experiment(self, corpora: Corpora) -> Experiment:
        return VerificationExperiment(self, corpora)

    def system(self, trained: TrainedSystem) -> Verifier:
        return Verifier(trained)

    def sections(self, standings: "Standings") -> Iterable["Section"]:
        # The report's modules need pandas, which workers do without.
        from adaptbench.report import Section
        from adaptbench_plugins.tasks.verification.sections import det_curves, fixed_threshold

        yield Section("Fixed threshold", list(fixed_threshold(standings, self.threshold)))
        yield Section("DET curves", list(det_curves(standings)))
