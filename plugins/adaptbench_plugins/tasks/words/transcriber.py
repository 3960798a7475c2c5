"""A system of the words task, on new audio."""

from dataclasses import dataclass
from typing import Any

from adaptbench import Seconds
from adaptbench.data import Words
from adaptbench.engine import Enrolled, Sounds, UtteranceSystem, is_one


@dataclass(frozen=True)
class Transcript:
    words: Words
    confidences: tuple[float, ...]
    times: tuple[tuple[Seconds, Seconds], ...]
    """Each word's start and end."""

    @property
    def text(self) -> str:
        return " ".join(self.words)


class Transcriber(UtteranceSystem):
    """Adapts to speakers and recognises words as its run did."""

    def recognise(self, sounds: Sounds, person: Enrolled | None = None) -> Any:
        """A `Transcript` for one clip, a list for several. With no `person`, it is speaker-independent."""
        table = self.test(sounds, person)
        transcripts = [
            Transcript(tuple(text.split()), tuple(confidences.tolist()), tuple(map(tuple, times.tolist())))
            for text, confidences, times in zip(
                table["hypothesis"].tolist(), table["confidences"], table["times"], strict=True
            )
        ]
        return transcripts[0] if is_one(sounds) else transcripts
