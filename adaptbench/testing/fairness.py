"""A run's own check of other people's methods, for the faults that would flatter them on a leaderboard."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from adaptbench.base import Unsuitable
from adaptbench.engine import Cell
from adaptbench.engine.plan import Plan
from adaptbench.engine.workspace import Workspace
from adaptbench.methods import Mark, Method
from adaptbench.registry.source import is_built_in

_UNFAIR = ("batch", "repeatable")


def unfair_cells(
    plan: Plan, cells: Iterable[Cell], workspace: Workspace, most_workers: int | None
) -> dict[Cell, list[Mark]]:
    """Those with a method whose results depend on its batch or on earlier calls. Verdicts are cached."""
    graph, task = workspace.graph, plan.experiment.task.name
    used = {cell: list(_outside_methods(cell)) for cell in cells}
    methods = {graph.keys.of(method): method for own in used.values() for method in own}
    companions = tuple(dict.fromkeys([*map(type, methods.values()), type(plan.experiment.task)]))
    stages = {
        key: graph.stage(f"checking {each.name}", _verdict, each, task, companions, keyed_by=(each, task))
        for key, each in methods.items()
    }
    failures = workspace.compute(stages.values(), "Checking methods", most_workers)

    marks: dict[str, Mark] = {}
    notes: dict[str, None] = {}
    for key, stage in stages.items():
        name = f'the {methods[key].kind} "{methods[key].name}"'
        failure = failures.get(stage.key)
        check, detail = ("runs", failure.reason) if failure else stage.value()
        if check in _UNFAIR:
            marks[key] = Mark(
                "failed checks", f'{name} fails the check "{check}": {detail.partition(". ")[0]}'
            )
            notes[f'Not ranked: {name} fails the check "{check}". {detail}'] = None
        elif check:
            notes[f"The run could not check {name} on simulated speech. {detail}"] = None
    for note in notes:
        workspace.say(note)
    found = {
        cell: [marks[key] for key in map(graph.keys.of, own) if key in marks] for cell, own in used.items()
    }
    return {cell: list(dict.fromkeys(own)) for cell, own in found.items() if own}


def _outside_methods(cell: Cell) -> Iterator[Method]:
    """A condition is left out, since it is the same for every system. A fusion has those of its parts."""
    for axis, choice in cell.choices.items():
        if axis != "condition":
            yield from (each for each in choice.method.walk() if not is_built_in(type(each).__module__))
    for part in getattr(cell, "parts", ()):
        yield from _outside_methods(part)


def _verdict(method: Method, task: str, companions: tuple[type[Method], ...]) -> tuple[str, str]:
    """The check that it fails on ordinary speech, and why; or two empty texts."""
    from adaptbench.testing.checks import Fault, blamed
    from adaptbench.testing.conformance import try_in
    from adaptbench.testing.fixtures import placements

    try:
        with blamed("Planning"):
            found = list(placements(method, companions))
        in_task = (each for each in found if each.plan.experiment.task.name == task)
        try_in(method, replace(next(in_task, found[0]), ordinary=True))
    except Unsuitable as refusal:
        return "runs", str(refusal)
    except Fault as fault:
        return fault.check, str(fault)
    return "", ""
