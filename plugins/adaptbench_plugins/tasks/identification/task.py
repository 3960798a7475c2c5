"""The identification task, and its `[protocol]` keys."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from adaptbench import Floats, Mask
from adaptbench.base import Table
from adaptbench.engine import Corpora, Experiment, TrainedSystem
from adaptbench.methods import Enrolment
from adaptbench_plugins.tasks.identification.experiment import IdentificationExperiment
from adaptbench_plugins.tasks.identification.identifier import Identifier
from adaptbench_plugins.tasks.identification.metrics import Dir, GuestFar
from adaptbench_plugins.tasks.verification.panel_task import PanelTask
from adaptbench_plugins.tasks.verification.task import Verification

if TYPE_CHECKING:
    from adaptbench.report import Section
    from adaptbench.results import Standings


class Identification(PanelTask):
    """Which member of the household is this? Members enrol, adapt and are tested as in verification.

    A clip is given to the member whose model scores highest; with a `threshold`, to nobody if that score
    falls short. `far` is then the share of guests' clips that are taken for a member.

    An unsupervised adaptation is not told who spoke. Each utterance of the household's session goes to the
    member whom the scorer, before any normaliser, puts first. So does that of one guest, in turn.
    """

    provides = (Enrolment,)
    defaults: ClassVar[Mapping[str, Any]] = {**PanelTask.defaults, "metrics": ["id-error"]}
    examples = (
        {
            **Verification.examples[0],
            "protocol": {"background": 4, "dev": 4, "test": 1, "household": 2, "guests": 2}
            | {"threshold": {"far": 0.2}},
        },
    )

    household: int | None = Field(None, ge=2, description="The members of each. Default: all the targets.")
    guests: int = Field(0, ge=0, description="The most visitors to each, from other homes. 0: closed set.")

    @model_validator(mode="after")
    def _has_guests_to_turn_away(self) -> Self:
        if self.guests and not (self.household and self.threshold):
            raise ValueError("guests need a household size, and a threshold such as { far = 0.05 }")
        if self.far and not self.guests:
            raise ValueError("far is the share of guests who are taken for a member: set guests")
        return self

    def dev_count(self, wanted: int) -> int:
        size = self.household or 2
        return size * max(2, round(wanted / size))

    def outputs_from(self, table: Table) -> Table:
        scores = table["score"]
        columns: dict[str, Any] = {"score": scores, "chosen": _highest(scores, table)}
        if self.threshold:
            columns |= self.threshold.columns(scores, table, table["guest"], self.household or 1)
            columns["accepted"] = columns["accepted"] & columns["chosen"]
        return columns

    def experiment(self, corpora: Corpora) -> Experiment:
        counts = {name: len(own) for name, own in corpora.corpus.speakers.items()}
        return IdentificationExperiment(self.settled(counts), corpora)

    def system(self, trained: TrainedSystem) -> Identifier:
        return Identifier(trained)

    def sections(self, standings: "Standings") -> Iterable["Section"]:
        # The report's modules need pandas, which workers do without.
        from adaptbench.report import Section
        from adaptbench_plugins.tasks.verification.threshold_sections import fixed_threshold
        from adaptbench_plugins.tasks.verification.why import why

        shown = [GuestFar(), Dir()] if self.guests else [Dir()]
        tables = fixed_threshold(standings, self.threshold, shown, self.household or 1)
        yield Section("Fixed threshold", list(tables))
        yield Section("Why", list(why(standings)))


def _highest(scores: Floats, trials: Table) -> Mask:
    """The best trial of each clip in each household at each step. A clip without speech has none."""
    clip = np.stack([trials["utterance"], trials["household"], trials["step"]])
    order = np.lexsort([-scores, *clip])
    chosen = np.zeros(len(scores), bool)
    chosen[order[np.diff(clip[:, order], prepend=-1).any(axis=0)]] = True
    return np.asarray(chosen & np.isfinite(scores))
