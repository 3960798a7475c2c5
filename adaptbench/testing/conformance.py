"""Choosing how to try a method, by its kind."""

import sys
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from adaptbench.base import Unsuitable
from adaptbench.engine import Task
from adaptbench.engine.graph.shipping import pickled
from adaptbench.methods import (
    Adaptation,
    Condition,
    CorpusSource,
    FrontEnd,
    Fusion,
    Gate,
    Method,
    Metric,
    Model,
    Normaliser,
)
from adaptbench.registry import build_method
from adaptbench.registry.hooks import methods_defined_in
from adaptbench.testing import fusions, metrics, signals, speakers, tasks
from adaptbench.testing.checks import Fault, blamed
from adaptbench.testing.fixtures import Fixture, not_installed, placements


def assert_conforms(method: Method | type[Method], companions: Iterable[type[Method]] | None = None) -> None:
    """Fail a test if the method could spoil a comparison. A class is tried with its default parameters.

    It may be tried together with its `companions`: by default, the other methods of its module.
    """
    __tracebackhide__ = True
    if fault := fault_in(method, companions):
        raise AssertionError(f'{method.name} fails the check "{fault.check}": {fault}') from fault.__cause__


def fault_in(method: Method | type[Method], companions: Iterable[type[Method]] | None = None) -> Fault | None:
    """The first fault found. Its `check` is a key of `ADVICE`."""
    if isinstance(method, type):
        method = build_method(method, {}, Path.cwd(), f"To check {method.name}, give it its parameters")
    if companions is None:
        companions = (
            methods_defined_in(module) if (module := sys.modules.get(type(method).__module__)) else ()
        )
    try:
        _require_portable(method)
        if isinstance(method, CorpusSource):
            signals.try_corpus(method)
        elif isinstance(method, Task):
            tasks.try_task(method, not_installed(tuple(companions)))
        else:
            _try_in_each_task(method, tuple(companions))
    except Unsuitable as refusal:
        return Fault("runs", str(refusal))
    except Fault as fault:
        return fault
    return None


def _try_in_each_task(method: Method, companions: tuple[type[Method], ...]) -> None:
    with blamed("Planning"):
        # What works on signals cannot tell one task from another.
        found = list(
            islice(placements(method, companions), 1 if isinstance(method, Condition | FrontEnd) else None)
        )
    for number, fixture in enumerate(found):
        try:
            try_in(method, fixture)
        except Fault as fault:
            if number:
                *served, other = (each.plan.experiment.task.name for each in found[: number + 1])
                names = str(tuple(served)).replace("'", '"')
                note = f"This is in the {other} task only. To stay out of it, set tasks = {names}."
                fault.args = (f"{fault} {note}",)
            raise


def try_in(method: Method, fixture: Fixture) -> None:
    match method:
        case Condition() if (method.requirements() or method.alters_sessions) and not (
            method.alters_audio or method.alters_features
        ):
            tasks.try_in_a_run(fixture)  # the task carries it out
        case Condition():
            _require_a_hook(method, Condition, "corrupt_audio", "corrupt_features")
            signals.try_condition(method, fixture.as_given)
        case FrontEnd():
            signals.try_frontend(method, fixture.as_given)
        case Model():
            speakers.try_model(method, fixture)
        case Adaptation():
            _require_a_hook(method, Adaptation, "update", "enrol", "for_utterance", "compensate")
            speakers.try_adaptation(fixture)
        case Gate():
            speakers.try_gate(method, fixture)
        case Normaliser():
            speakers.try_normaliser(method)
        case Fusion():
            fusions.try_fusion(method, fixture)
        case Metric():
            metrics.try_metric(method, fixture)
        case _:
            speakers.try_scoring(fixture, fixture.adapter())


def _require_a_hook(method: Method, base: type[Method], *hooks: str) -> None:
    if not any(method.overrides(base, hook) for hook in hooks):
        raise Fault("hooks", f"It defines none of {', '.join(hooks)}")


def _require_portable(method: Method) -> None:
    try:
        pickled(method)
    except Exception as error:
        raise Fault("storable", f"It cannot be sent to a worker: {error}") from error
