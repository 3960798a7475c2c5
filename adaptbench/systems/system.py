"""What the systems of both tasks do with new audio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from adaptbench.base import InputError, seeded
from adaptbench.corpus import tidy
from adaptbench.methods import Adaptation, Context, Role
from adaptbench.models import AcousticModel, Speaker
from adaptbench.signal import Speech
from adaptbench.systems.clips import Inlet, Sounds
from adaptbench.systems.enrolled import Enrolled, Maker
from adaptbench.systems.listener import Listener
from adaptbench.tasks.checks import sealed
from adaptbench.tasks.following import Adapt, advance, per_utterance


@dataclass(frozen=True, eq=False, repr=False)
class System:
    """One front-end, model, adaptation and scoring, with what they learned in a run."""

    name: str
    seed: int
    steps: int
    """How many the run measured."""
    maker: Maker
    inlet: Inlet
    listener: Listener
    adaptation: Adaptation
    scoring: Any
    parts: Mapping[str, Any]
    """The values of the task's `parts`."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    @property
    def model(self) -> AcousticModel:
        """The background model."""
        model: AcousticModel = self.parts["model"]
        return model

    def load_speaker(self, path: str | PathLike[str]) -> Enrolled:
        """A speaker whom this system saved. Those of any other system are refused."""
        return Enrolled.load(path, self.maker)

    def _newcomer(self, name: str, text: str | None = None) -> Enrolled:
        return Enrolled(name, 0, text, self.maker, Speaker(self.model))

    def _own(self, person: Enrolled) -> Speaker:
        if not isinstance(person, Enrolled):
            raise InputError(
                f"Expected a speaker whom this system made or loaded, not a {type(person).__name__}."
            )
        self.maker.require(person.maker, f'The speaker "{person.name}"')
        return person.speaker

    def _hear(self, sounds: Sounds, role: Role, words: str | Sequence[str] | None = None) -> Speech:
        batch = self.inlet.batch(sounds)
        texts = [words] if isinstance(words, str) else words
        if texts is not None and len(texts) != len(batch):
            raise InputError(f"There are {len(batch)} clips but {len(texts)} transcripts.")
        labels = None if texts is None else tuple(tuple(tidy(text).split()) for text in texts)
        speech = self.listener.hear(batch, role, labels)
        if speech.features.dimension != (expected := self.model.gaussians.dimension):
            raise InputError(f"The features have {speech.features.dimension} dimensions, not {expected}.")
        return speech

    def _advanced(self, person: Enrolled, session: Speech, step: int) -> Enrolled:
        before = sealed(self._own(person), self.adaptation)
        context = Context(self.model, self.parts["adaptation"], seeded(self.seed, person.name, step))
        after, _ = advance(self.adaptation, before, session, context, enrol=step == 0)
        if context.counters["silent_sessions"]:
            raise InputError("No speech was found in this session.")
        return replace(person, step=step, speaker=sealed(after, self.adaptation))

    def _scoring_context(self) -> Context:
        return Context(self.model, self.parts["scoring"], seeded(self.seed, "scoring"))

    def _per_utterance(self) -> Adapt | None:
        if not self.adaptation.per_utterance:
            return None
        return per_utterance(self.adaptation, self.parts["adaptation"], self.model, self.seed)
