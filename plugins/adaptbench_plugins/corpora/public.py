"""Public corpora that `adaptbench corpus fetch` can download."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from adaptbench import CorpusSource, InputError, Note, Pattern, Utterance, read_folder
from adaptbench.data import Download, with_transcripts
from adaptbench_plugins.corpora.kaldi import Kaldi


class _Fetched(CorpusSource):
    download: ClassVar[Download]
    layout: ClassVar[str]
    transcript_files: ClassVar[str | None] = None

    def utterances(self, note: Note) -> list[Utterance]:
        folder = self.download.folder(self.name)
        if not folder.is_dir():
            raise InputError(f"{self.name} has not been downloaded. Run: adaptbench corpus fetch {self.name}")
        return self._listed(folder, note)

    def _listed(self, folder: Path, note: Note) -> list[Utterance]:
        utterances = read_folder(folder, Pattern(self.layout), note)
        return (
            with_transcripts(utterances, sorted(folder.glob(self.transcript_files)), note)
            if self.transcript_files
            else utterances
        )


class ArabicCommands(_Fetched):
    """Arabic Speech Commands: 30 speakers say 40 commands in each of 10 rounds, at 16 kHz.

    The rounds serve as sessions, though they are not documented as separate days.
    """

    layout: ClassVar[str] = "{text}/{speaker}_NO_{session}.wav"
    download: ClassVar[Download] = Download.from_github(
        "abdulkaderghandoura/arabic-speech-commands-dataset",
        "72f3438212ff6cf8fbe5ae8068361840646429bd",
        inside="dataset",
        recordings=12_000,
        size="about 390 MB unpacked",
        licence="CC BY 4.0",
        credit="Arabic Speech Commands Dataset: Ghandoura, Hjabo and Al Dakkak, 2021",
    )


class Fsdd(_Fetched):
    """The Free Spoken Digit Dataset: 6 speakers say each English digit 50 times, at 8 kHz.

    A "session" is one take of the ten digits, not a day. Clips are trimmed to about 0.4 s.
    """

    layout: ClassVar[str] = "{text}_{speaker}_{session}.wav"
    download: ClassVar[Download] = Download.from_github(
        "Jakobovski/free-spoken-digit-dataset",
        "26eb9aaf76e81b692f806f9140c2d2777410d7a1",
        inside="recordings",
        recordings=3000,
        size="about 20 MB unpacked",
        licence="CC BY-SA 4.0",
        credit="Free Spoken Digit Dataset: its contributors",
    )


class An4(_Fetched):
    """CMU's AN4: 84 speakers spell names and read numbers, with transcripts and a lexicon, at 16 kHz.

    The column `part` is `an4_clstk` (training) or `an4test_clstk`. It has no sessions.
    """

    layout: ClassVar[str] = "wav/{part}/{speaker}/*"
    transcript_files: ClassVar[str] = "etc/*.transcription"
    download: ClassVar[Download] = Download.from_github(
        "cmusphinx/an4",
        "b567d132f43304e70a2b2eca6077f22255311812",
        inside="",
        recordings=1078,
        size="about 95 MB unpacked",
        licence="BSD-style (see its LICENSE)",
        credit="Carnegie Mellon University",
    )


class Speechocean762(_Fetched):
    """speechocean762: 250 Mandarin speakers, about half of them children, read 20 English sentences each.

    It is at 16 kHz and has no sessions. The columns are `age`, `gender` and `part` (`train` or `test`).
    """

    download: ClassVar[Download] = Download.from_github(
        "jimbozhang/speechocean762",
        "613968e3b0b789fc33936fb5eba1973176ba7d11",
        inside="",
        recordings=5000,
        size="about 600 MB unpacked",
        licence="CC BY 4.0",
        credit="speechocean762: Zhang, Zhang, Wang, Yan, Song, Huang, Li, Povey and Wang, 2021",
    )

    def _listed(self, folder: Path, note: Note) -> list[Utterance]:
        return [
            replace(each, session="", extra={**each.extra, "part": part})
            for part in ("train", "test")
            for each in Kaldi(path=folder / part).utterances(note)
        ]


class LibrispeechTestClean(_Fetched):
    """LibriSpeech's test-clean: 40 readers of English audiobooks, at 16 kHz. Chapters serve as sessions."""

    layout: ClassVar[str] = "{speaker}/{session}/*"
    transcript_files: ClassVar[str] = "*/*/*.trans.txt"
    download: ClassVar[Download] = Download(
        "https://www.openslr.org/resources/12/test-clean.tar.gz",
        sha256="39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23",
        inside="LibriSpeech/test-clean",
        size="346 MB",
        licence="CC BY 4.0",
        credit="LibriSpeech: Panayotov, Chen, Povey and Khudanpur, 2015; read by LibriVox volunteers",
    )


class LibrispeechDevClean(LibrispeechTestClean):
    """LibriSpeech's dev-clean: other readers than test-clean's, so it can be that corpus's background."""

    download: ClassVar[Download] = replace(
        LibrispeechTestClean.download,
        url="https://www.openslr.org/resources/12/dev-clean.tar.gz",
        sha256="76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3",
        inside="LibriSpeech/dev-clean",
        size="337 MB",
    )
