"""Trying the kinds that work on signals: corpora, conditions and front-ends."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from adaptbench.base import Unsuitable, read_only
from adaptbench.data import Audio, Features
from adaptbench.methods import Condition, CorpusSource, Draws, FeatureStep, FrontEnd
from adaptbench.methods.outputs import check_batch
from adaptbench.testing.checks import Fault, alone, blamed, checked, require_alike, require_finite, stored
from adaptbench.testing.fixtures import Fixture

Apply = Callable[[Any, list[int]], Any]
"""From a batch, and the numbers that its utterances have in the whole, to the method's output."""


def try_corpus(source: CorpusSource) -> None:
    utterances = checked("utterances", source.utterances, lambda note: None)
    if len({each.id for each in utterances}) < max(len(utterances), 1):
        raise Fault("runs", "utterances gave none, or two with one ID")
    for utterance in utterances[:: -(-len(utterances) // 5)]:
        about = f'read of "{utterance.id}"'
        require_finite(about, checked(about, source.read, utterance).data)


def try_condition(condition: Condition, fixture: Fixture) -> None:
    def drawing(corrupt: Callable[[Any, Draws], Any]) -> Apply:
        background = fixture.background(condition) if condition.uses_background else None
        everyone = Draws("abcd", "1122", "1", background, "1111", (1, 1, 2, 2))
        return lambda batch, numbers: corrupt(batch, everyone.take(numbers))

    if condition.alters_audio:
        _try_on_audio("corrupt_audio", drawing(condition.corrupt_audio), condition, fixture)
    if condition.alters_features:
        _try_on(
            "corrupt_features",
            drawing(condition.corrupt_features),
            condition,
            fixture.features(fixture.awkward).features,
        )


def try_frontend(step: FrontEnd, fixture: Fixture) -> None:
    # On a copy: a run fits in one process and applies in another.
    learned = stored("fit", checked("fit", step.model_copy(deep=True).fit, fixture.background(step)), step)

    def apply(batch: Any, numbers: list[int], learned: Any = learned) -> Any:
        return step(batch, learned)

    if isinstance(step, FeatureStep):
        _try_on("process", apply, step, fixture.features(fixture.awkward).features, learned)
    else:
        _try_on_audio("process", apply, step, fixture, learned)


def _try_on_audio(hook: str, apply: Apply, method: Any, fixture: Fixture, *given: Any) -> None:
    """A method may refuse one microphone or several, but not both."""
    refusals = []
    for audio in _microphones(fixture.awkward.audio):
        try:
            _try_on(hook, apply, method, audio, *given)
        except Unsuitable as refusal:
            refusals.append(refusal)
        if fixture.ordinary and not refusals:
            return
    if len(refusals) == 2:
        raise refusals[0]


def _microphones(audio: Audio) -> Iterator[Audio]:
    yield audio
    channels = [np.stack([np.roll(clip, delay) / (1 + delay) for delay in range(2)]) for clip in audio]
    yield replace(
        audio.with_clips(channels), far_end=read_only(np.concatenate([clip[::-1] for clip in audio]))
    )


def _try_on(hook: str, apply: Apply, method: Any, batch: Audio | Features, *given: Any) -> None:
    def applied(kind: str, numbers: list[int]) -> Any:
        about = f"{hook} on {kind}"
        result = checked(about, apply, batch.take(numbers), numbers, *given)
        with blamed(about):
            check_batch(result, len(numbers), method)
        return stored(about, result, method)

    everything = list(range(len(batch)))
    depends = f"{hook} gave an utterance one result alone, and another in a batch"
    kinds = ("speech", "digital silence", "a short clip", "speech after zeros")
    try:
        apart = [applied(kind, [number]) for number, kind in enumerate(kinds)]
    except Fault as fault:
        try:
            applied("a batch", everything)
        except Fault:
            raise fault from fault.__cause__
        with alone(depends):
            raise
    together = applied("a batch", everything)
    for number in everything:
        require_alike(depends, together.take([number]), apart[number])
