"""A folder of recordings whose names hold the labels."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from adaptbench import CorpusSource, InputPath, Note, Pattern, Utterance, read_folder


class Folder(CorpusSource):
    """A folder of audio files, or of ready-made features, labelled by their paths.

    The pattern holds `{speaker}`, and maybe `{session}`, `{text}`, other `{columns}`, `*` for part of a
    name and `**/` for any folders. The default fits LibriSpeech and VoxCeleb. Hidden files and files of
    other kinds are passed over; recordings that the pattern misses are counted.
    """

    last_resort: ClassVar[bool] = True

    path: InputPath = Field(description="The folder.")
    pattern: str = Field("{speaker}/{session}/*", description="Where the labels stand in each file's path.")

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.is_dir()

    def utterances(self, note: Note) -> list[Utterance]:
        return read_folder(self.path, Pattern(self.pattern), note)
