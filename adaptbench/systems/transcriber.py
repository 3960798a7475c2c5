"""A system of the words task, on new audio."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from adaptbench.base import InputError, Seconds
from adaptbench.models import Speaker
from adaptbench.signal import Words
from adaptbench.systems.clips import Sounds, is_one
from adaptbench.systems.enrolled import Enrolled
from adaptbench.systems.system import System
from adaptbench.tasks.words.decoding import transcribed


@dataclass(frozen=True)
class Transcript:
    words: Words
    confidences: tuple[float, ...]
    times: tuple[tuple[Seconds, Seconds], ...]
    """Each word's start and end."""

    @property
    def text(self) -> str:
        return " ".join(self.words)


class Transcriber(System):
    """Adapts to speakers and recognises words as its run did."""

    def adapt(
        self,
        sounds: Sounds,
        words: str | Sequence[str] | None = None,
        person: Enrolled | None = None,
        name: str = "speaker",
    ) -> Enrolled:
        """A new speaker called `name`, or `person`, after one more session. `words` has each clip's text."""
        if words is None and self.adaptation.supervised and self.adaptation.follows_speakers:
            raise InputError(
                "This system's adaptation is supervised: give words=, a transcript for each clip."
            )
        person = person or self._newcomer(name)
        session = self._hear(sounds, "adapt", words if self.adaptation.supervised else None)
        return self._advanced(person, session, person.step + 1)

    def recognise(self, sounds: Sounds, person: Enrolled | None = None) -> Any:
        """A `Transcript` for one clip, a list for several. With no `person`, it is speaker-independent."""
        speaker = self._own(person) if person else Speaker(self.model)
        tests = [(speaker, self._hear(sounds, "test"))]
        heard, seconds = transcribed(self.scoring, tests, self._scoring_context(), self._per_utterance())
        confidences, times = heard.confidences.tolist(), [(start, end) for start, end in seconds.tolist()]
        transcripts = [
            Transcript(heard.words[start:end], tuple(confidences[start:end]), tuple(times[start:end]))
            for start, end in pairwise(heard.offsets)
        ]
        return transcripts[0] if is_one(sounds) else transcripts
