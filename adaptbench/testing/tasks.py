"""Trying a task, and what a task carries out, in whole runs."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import adaptbench
from adaptbench.base import listing
from adaptbench.engine import Outputs, SpeakerHistory, Stage, Task
from adaptbench.engine.plan import make_plan
from adaptbench.engine.suite import read_suite
from adaptbench.engine.workspace import Workspace
from adaptbench.methods import Method
from adaptbench.testing.checks import Fault, blamed, checked
from adaptbench.testing.fixtures import Fixture


def try_task(task: Task, plugins: tuple[type[Method], ...]) -> None:
    """Its first example must run, give the same twice, and leave a system that loads."""
    if not task.examples:
        raise Fault("runs", "It has no `examples`: give it a small suite to be checked in")
    example = task.examples[0]
    protocol = {
        **example.get("protocol", {}),
        **{name: getattr(task, name) for name in task.model_fields_set},
    }
    suite = {**example, "task": type(task), "protocol": protocol}
    with TemporaryDirectory() as folder, blamed("Its example"):
        result = adaptbench.run(suite, out=Path(folder, "run"), plugins=plugins, jobs=0, quiet=True)
        if result.failed:
            raise Fault("runs", f"Its example {result.results['status'].min()}")
        adaptbench.load_system(result, plugins=[type(task), *plugins])
        with Workspace(plugins, jobs=0, quiet=True) as workspace:
            plan = make_plan(read_suite(suite), workspace)
    for cell in plan.repeats:
        outputs, trials = plan.experiment.outputs(cell, 0, 1), plan.experiment.trials(0).value()
        _require_repeatable("Its outputs", outputs)
        if absent := plan.experiment.columns(cell) - {*trials, *outputs.value().columns}:
            raise Fault("runs", f"It names the columns {listing(sorted(absent))}, but does not give them")


def try_in_a_run(fixture: Fixture) -> None:
    with blamed("Planning"):
        outputs = fixture.plan.experiment.outputs(fixture.cell, 0, 1)
    _require_repeatable("A run with it", outputs)


def _require_repeatable(about: str, outputs: Stage[Outputs]) -> None:
    """The last stage, and those that feed it, are computed twice more."""
    for stage in (*outputs.needs, outputs):
        checked(about, partial(_without_costs, stage))


def _without_costs(stage: Stage[Any]) -> Any:
    value = stage.function(*stage.arguments)
    if isinstance(value, SpeakerHistory):
        return value.distinct
    return value.columns if isinstance(value, Outputs) else value
