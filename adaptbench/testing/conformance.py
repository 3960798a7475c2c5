"""Choosing how to try a method, by its kind."""

from itertools import islice
from pathlib import Path
from typing import Any

import cloudpickle

from adaptbench.base import Unsuitable
from adaptbench.methods import (
    Adaptation,
    Condition,
    CorpusSource,
    FrontEnd,
    Intrusion,
    Method,
    Metric,
    Model,
    Normaliser,
    Recogniser,
    Scorer,
)
from adaptbench.registry import build_method
from adaptbench.testing import figures, signals, speakers
from adaptbench.testing.exam import Fault, blamed
from adaptbench.testing.rig import Rig, seats


def assert_conforms(method: Method | type[Method]) -> None:
    """Fail a test if the method could spoil a comparison. A class is tried with its default parameters."""
    __tracebackhide__ = True
    if fault := fault_in(method):
        raise AssertionError(f'{method.name} fails the check "{fault.check}": {fault}') from fault.__cause__


def fault_in(method: Method | type[Method]) -> Fault | None:
    """The first fault found. Its `check` is a key of `ADVICE`."""
    if isinstance(method, type):
        method = build_method(method, {}, Path.cwd(), f"To check {method.name}, give it its parameters")
    try:
        _require_portable(method)
        if isinstance(method, CorpusSource):
            signals.try_corpus(method)
            return None
        with blamed("Planning"):
            # What works on signals cannot tell one task from another.
            found = list(islice(seats(method), 1 if isinstance(method, Condition | FrontEnd) else None))
        for number, (rig, seated) in enumerate(found):
            try:
                _try(method, seated, rig)
            except Fault as fault:
                if number:
                    served, other = (each.plan.task.name for each in (found[0][0], rig))
                    note = f'This is in the {other} task only. To stay out of it, set tasks = ("{served}",).'
                    fault.args = (f"{fault} {note}",)
                raise
    except Unsuitable as refusal:
        return Fault("runs", str(refusal))
    except Fault as fault:
        return fault
    return None


def _try(method: Method, seated: Any, rig: Rig) -> None:
    match method:
        case Intrusion():
            speakers.try_intrusion(method)
        case Condition():
            _require_a_hook(method, Condition, "corrupt_audio", "corrupt_features")
            signals.try_condition(method, rig)
        case FrontEnd():
            signals.try_frontend(method, rig)
        case Model():
            speakers.try_model(method, rig)
        case Adaptation():
            _require_a_hook(method, Adaptation, "update", "enrol", "for_utterance")
            speakers.try_adaptation(seated, rig)
        case Scorer():
            speakers.try_scorer(method, rig)
        case Normaliser():
            speakers.try_normaliser(method)
        case Metric():
            figures.try_metric(method, rig)
        case _ if isinstance(seated, Recogniser):
            speakers.try_recogniser(seated, rig)
        case _:
            raise Fault("runs", "It must derive from Scorer, Normaliser, Recogniser or Reviser")


def _require_a_hook(method: Method, base: type[Method], *hooks: str) -> None:
    if not any(method.overrides(base, hook) for hook in hooks):
        raise Fault("hooks", f"It defines none of {', '.join(hooks)}")


def _require_portable(method: Method) -> None:
    try:
        cloudpickle.dumps(method)
    except Exception as error:
        raise Fault("storable", f"It cannot be sent to a worker: {error}") from error
