"""A system of the words task, on new audio."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from adaptbench import Seconds, Speech
from adaptbench.data import Words
from adaptbench.engine import Enrolled, Sounds, UtteranceSystem, is_one
from adaptbench.methods import Role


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

    def features(self, sounds: Sounds, role: Role, words: str | Sequence[str] | None = None) -> Speech:
        texts = [words] if isinstance(words, str) else words
        return super().features(sounds, role, texts and [self.task.spelt(text) for text in texts])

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
