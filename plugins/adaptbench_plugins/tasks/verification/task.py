"""The verification task, and its `[protocol]` keys."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from adaptbench import InputPath
from adaptbench.base import Table
from adaptbench.engine import Corpora, Experiment, Speakers, TrainedSystem
from adaptbench.methods import Enrolment
from adaptbench_plugins.metrics.login import Absorbed, AttackerFar, Far, Frr
from adaptbench_plugins.tasks.verification.experiment import VerificationExperiment
from adaptbench_plugins.tasks.verification.intrusion import Attacks
from adaptbench_plugins.tasks.verification.panel_task import PanelTask
from adaptbench_plugins.tasks.verification.verifier import Verifier

if TYPE_CHECKING:
    from adaptbench.report import Section
    from adaptbench.results import Standings

_SMALL = {
    "corpus": {"use": "synthetic", "speakers": 12, "sessions": 4, "takes": 4},
    "protocol": {"background": 6, "dev": 3, "test": 1},
    "models": {"small": {"use": "gmm", "components": 8, "iterations": 4}},
    "adaptations": {"usual": "map"},
}
_MFCC = {"use": "mfcc", "ceps": 8}


class Verification(PanelTask):
    """Is this the claimed speaker? Each target enrols on a session, adapts on the next, and is tested later.

    A trial is one test utterance against one target's model. Every target's test speech is tried against
    every target of their panel, unless `trials` lists the pairs.
    """

    provides = (Enrolment, Attacks)
    defaults: ClassVar[Mapping[str, Any]] = {**PanelTask.defaults, "metrics": ["eer", "min-dcf"]}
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

    impostors: Speakers = Field(0, description="Speakers who are tested but never enrol.")
    same_text: bool = Field(False, description="A model for each speaker and text, tried only on that text.")
    panel_size: int = Field(100, ge=4, description="Targets meet in fixed groups of at most this many.")
    trials: InputPath | None = Field(None, description="A trial list, in place of all against all.")

    def outputs_from(self, table: Table) -> Table:
        scores = table["score"]
        decided = self.threshold.columns(scores, table, ~table["target"]) if self.threshold else {}
        return {"score": scores, **decided}

    def experiment(self, corpora: Corpora) -> Experiment:
        return VerificationExperiment(self, corpora)

    def system(self, trained: TrainedSystem) -> Verifier:
        return Verifier(trained)

    def sections(self, standings: "Standings") -> Iterable["Section"]:
        # The report's modules need pandas, which workers do without.
        from adaptbench.report import Section
        from adaptbench_plugins.tasks.verification.sections import det_curves
        from adaptbench_plugins.tasks.verification.threshold_sections import fixed_threshold
        from adaptbench_plugins.tasks.verification.why import why

        if self.threshold:
            firsts = (next(standings.outcomes(each, 0, 0)) for each in standings.complete)
            attacked = any("attacker" in each.columns for each in firsts)
            shown = [Far(), Frr(), *([AttackerFar(), Absorbed()] if attacked else [])]
            yield Section("Fixed threshold", list(fixed_threshold(standings, self.threshold, shown)))
        yield Section("DET curves", list(det_curves(standings)))
        yield Section("Why", list(why(standings)))
