"""A corpus that has been read and checked."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self, TypeAlias

from adaptbench.data import Clip, Description
from adaptbench.data.corpus.fingerprints import Fingerprints
from adaptbench.methods import CorpusSource

Session: TypeAlias = tuple[Clip, ...]


@dataclass(frozen=True, eq=False)
class Corpus:
    name: str
    """Short, for titles: a folder's or a file's name, never a whole path."""
    source: CorpusSource
    speakers: Mapping[str, tuple[Session, ...]]
    """Speakers in natural order, each with their sessions in time order. No session is empty."""
    notes: tuple[str, ...] = ()
    """How a few paths were read, and what was left out: shown before a run and kept with it."""
    caveats: tuple[str, ...] = ()
    """What every output must say, such as that the speech is simulated."""
    ready_made: Description | None = None
    """The meaning of the features, if the corpus holds features and not audio."""
    fingerprints: Mapping[str, Fingerprints] = field(default_factory=dict, repr=False)
    """By each clip's digest, for finding copies."""
    dimension: int | None = None
    """Of ready-made features."""

    def clips(self) -> Iterator[Clip]:
        return (clip for sessions in self.speakers.values() for session in sessions for clip in session)

    def respelt(self, spell: Callable[[str], str]) -> Self:
        """With each transcript as `spell` gives it."""

        def changed(clip: Clip) -> Clip:
            text = clip.utterance.text
            if text is None or (spelt := spell(text)) == text:
                return clip
            return replace(clip, utterance=replace(clip.utterance, text=spelt))

        speakers = {
            name: tuple(tuple(map(changed, session)) for session in own)
            for name, own in self.speakers.items()
        }
        return replace(self, speakers=speakers)
