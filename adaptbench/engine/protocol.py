"""A suite's protocol as another tool meets it: the trials by name, and what they rest on."""

import json
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np
import xxhash

from adaptbench.engine.experiment import Experiment
from adaptbench.engine.suite import Choice, Suite
from adaptbench.methods import Method

if TYPE_CHECKING:
    import pandas as pd

TRIAL_KEYS = ("condition", "fold", "seed", "step", "speaker", "utterance")
PROTOCOL_FILE = "protocol.json"


@dataclass(frozen=True, eq=False)
class Protocol:
    suite: Suite
    experiment: Experiment

    @property
    def seeds(self) -> list[int]:
        return self.suite.table.seeds

    @property
    def folds(self) -> range:
        return range(len(self.experiment.folds))

    @property
    def conditions(self) -> list[Choice]:
        used = {cell.condition for cell in self.suite.cells}
        return [each for each in self.suite.axes["condition"] if each in used or not used]

    @property
    def exportable(self) -> list[Choice]:
        """The conditions that audio files can hold: not those on features, or on what is adapted on."""
        has_audio = not self.experiment.corpus.ready_made
        return [
            each
            for each in self.conditions
            if all(has_audio and step.alters_audio and not step.alters_features for step in each.method.steps)
        ]

    def trials(self, fold: int) -> "pd.DataFrame":
        """The columns `step`, `speaker` and `utterance`, row for row with the fold's trials."""
        import pandas as pd

        table, experiment = self.experiment.trials(fold).value(), self.experiment
        names = {"speaker": experiment.speakers, "utterance": [c.utterance.id for c in experiment.utterances]}
        named = {key: pd.Categorical.from_codes(table[key], pd.Index(own)) for key, own in names.items()}
        return pd.DataFrame({"step": table["step"].astype(np.int64), **named})

    def basis(self) -> dict[str, Any]:
        """What an outside system's answers depend on, though the trials' names may not show it."""
        experiment = self.experiment
        speech = [
            [(clip.utterance.id, clip.digest) for clip in session]
            for sessions in experiment.sessions.values()
            for session in sessions
        ]
        adapted = [
            [clip.utterance.id for clip in step]
            for name in experiment.speakers
            for step in experiment.updates(name)
        ]
        trained = [
            [(clip.utterance.id, clip.utterance.text) for clip in experiment.trainable(session)]
            for roles in experiment.folds
            for name in roles["background"]
            for session in experiment.sessions[name]
        ]
        facts = {
            "task": experiment.task.name,
            "sample rate": experiment.rate,
            "speech": _digest(speech),
            "choice of roles": _digest(experiment.folds),
            "speech and words to train on": _digest(trained),
            "speech to adapt on": _digest(adapted),
            **{f"condition {each.label}": each.method for each in self.exportable},
        }
        return dict(json.loads(json.dumps(facts, default=_portable)))


def _digest(value: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value).encode())


def _portable(value: Any) -> Any:
    if isinstance(value, Method):
        return value.as_entry()
    return value.name if isinstance(value, PurePath) else str(value)
