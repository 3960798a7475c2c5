"""Trying a fusion."""

import numpy as np

from adaptbench.base import Table, seeded
from adaptbench.engine.added_stages import answers_in, checked_answers, taken
from adaptbench.methods import Fusion
from adaptbench.testing.checks import blamed, checked, require_alike, stored
from adaptbench.testing.fixtures import Fixture


def try_fusion(fusion: Fusion, fixture: Fixture) -> None:
    """Its systems are the example's, with some of the answers moved to other trials."""
    experiment = fixture.plan.experiment
    task, trials = experiment.task, experiment.trials(0).value()
    own = answers_in(experiment.outputs(fixture.cell, 0, 1).value().columns, task)
    every, systems = np.arange(len(trials["step"])), []
    for number in range(len(fusion.of) or 3):
        rng = seeded("fusion", number)
        systems += taken([own], np.where(rng.random(len(every)) < 0.2, rng.permutation(every), every))

    rows, learned = np.flatnonzero(trials["step"] == 0), None
    if len(dev := rows[trials["dev"][rows]]):
        *on_dev, dev_trials = taken([*systems, trials], dev)
        learned = stored("fit", checked("fit", fusion.fit, on_dev, dev_trials), fusion)

    def fused(chosen: slice) -> Table:
        answers = checked("fuse", fusion.fuse, taken(systems, rows[chosen]), learned)
        with blamed("fuse"):
            return checked_answers(answers, len(rows[chosen]), task, fusion)

    some, together = slice(None, None, 3), fused(slice(None))
    about = "A trial's answer depends on the other trials, so it is fitted on the test"
    require_alike(about, {name: column[some] for name, column in together.items()}, fused(some))
