"""What the systems of every task do with new audio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from adaptbench.base import Difference, InputError, seeded
from adaptbench.data import Speech, tidy
from adaptbench.engine.adaptation_loop import Adapter
from adaptbench.engine.deployment.audio_input import AudioInput, Sounds
from adaptbench.engine.deployment.enrolled import Enrolled, SystemIdentity
from adaptbench.engine.deployment.frontend import FittedFrontEnd
from adaptbench.methods import Claim, Context, Role, Speaker
from adaptbench.methods.outputs import sealed


@dataclass(frozen=True, eq=False)
class TrainedSystem:
    """One front-end, model, adaptation and scoring, with what they learned in a run."""

    identity: SystemIdentity
    task: Any
    steps: int
    """How many the run measured."""
    audio_input: AudioInput
    frontend: FittedFrontEnd
    adapter: Adapter
    scoring: Any
    parts: Mapping[str, Any]
    """The values of the experiment's `parts`."""


class System:
    """Base of what `load_system` returns. A task derives one with the calls that its users make."""

    def __init__(self, trained: TrainedSystem) -> None:
        self.trained, self.name = trained, trained.identity.title
        self.task, self.adapter, self.scoring = trained.task, trained.adapter, trained.scoring
        self.model = trained.adapter.model

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    def load_speaker(self, path: str | PathLike[str]) -> Enrolled:
        """A speaker whom this system saved. Those of any other system are refused."""
        return Enrolled.load(path, self.trained.identity, self.adapter.shared)

    def newcomer(self, name: str, text: str | None = None) -> Enrolled:
        """Someone who has only the shared model."""
        return Enrolled(name, 0, text, self.trained.identity, Speaker(self.model), self.adapter.shared)

    def speaker_of(self, person: Enrolled) -> Speaker:
        """Refuses someone whom another system made."""
        if not isinstance(person, Enrolled):
            raise InputError(
                f"Expected a speaker whom this system made or loaded, not a {type(person).__name__}."
            )
        self.trained.identity.require(person.made_by, f'The speaker "{person.name}"')
        return person.speaker

    def features(self, sounds: Sounds, role: Role, words: str | Sequence[str] | None = None) -> Speech:
        """The sounds as one session, through the front-end of this role."""
        batch = self.trained.audio_input.batch(sounds)
        texts = [words] if isinstance(words, str) else words
        if texts is not None and len(texts) != len(batch):
            raise InputError(f"There are {len(batch)} clips but {len(texts)} transcripts.")
        labels = None if texts is None else tuple(tuple(tidy(text).split()) for text in texts)
        speech = self.trained.frontend.features(batch, role, labels)
        if (expected := self.model.dimension) not in (None, speech.features.dimension):
            raise InputError(f"The features have {speech.features.dimension} dimensions, not {expected}.")
        return speech

    def advanced(self, person: Enrolled, session: Speech, step: int) -> Enrolled:
        """The person after the session. Step 0 enrols."""
        adapter = self.adapter
        self.speaker_of(person)
        before = Difference.of(person.speaker, person.shared).added_to(adapter.shared)
        context = adapter.update_context(person.name, step, Claim(text=person.text))
        after, _ = adapter.advance(before, session, context, enrol=step == 0)
        if context.counters["silent_sessions"]:
            raise InputError("No speech was found in this session.")
        after = sealed(after, adapter.adaptation, adapter.shared)
        return replace(person, step=step, speaker=after, shared=adapter.shared)

    def scoring_context(self) -> Context:
        return Context(self.model, self.trained.parts["scoring"], seeded(self.adapter.seed, "scoring"))
