"""A Kaldi data directory."""

import re
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from adaptbench import CorpusSource, InputError, InputPath, Note, Utterance
from adaptbench.base import counted, listing
from adaptbench.data import read_keyed, read_transcripts, split_position, tidy
from adaptbench_plugins.corpora.listings import recipe_folder, refuse_lines, span, split_ids

_SCRIPTS = ("wav.scp", "feats.scp", "xvector.scp", "ivector.scp")
_FILE = r"""(?P<file>"[^"$`]+"|'[^']+'|[^\s"'$`|;&<>-][^\s"'$`|;&<>]*)"""
_FLAC = re.compile(rf"(?:\S*/)?flac(?:\s+(?:-[cds]+|--(?:stdout|decode|silent)))+\s+{_FILE}\s*\|")
_SPH2PIPE = re.compile(
    rf"(?:\S*/)?sph2pipe(?:\s+(?:-p|-f\s*(?:wav|rif)|-c\s*(?P<side>[12])))*\s+{_FILE}\s*\|"
)


class Kaldi(CorpusSource):
    """A Kaldi data directory: `wav.scp` and `utt2spk`, and maybe `segments`, `text` and `utt2session`.

    Without `utt2session`, each recording is a session. No command is ever run: the file in a plain `flac` or
    `sph2pipe` pipe is read directly, and any other pipe is refused. For ready-made features or embeddings,
    give the path of `feats.scp` or `xvector.scp` itself.
    """

    path: InputPath = Field(description="The directory, or one .scp file in it.")
    pattern: str | None = Field(
        None, description='Splits speaker or utterance IDs, as "{speaker}-{session}".'
    )

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.suffix == ".scp" or any((path / name).is_file() for name in (*_SCRIPTS, "utt2spk"))

    def utterances(self, note: Note) -> list[Utterance]:
        scripts = [self.path] if self.path.is_file() else [self.path / name for name in _SCRIPTS]
        script = next(filter(Path.is_file, scripts), scripts[0])
        folder = script.parent
        speakers, sessions = _labels(folder / "utt2spk"), _optional_labels(folder / "utt2session")
        genders = _optional_labels(folder / "spk2gender")
        texts = read_transcripts(folder / "text") if (folder / "text").is_file() else {}
        stored = _stored(script, folder / "segments")

        if absent := [name for name in speakers if name not in stored]:
            raise InputError(
                f"{folder / 'utt2spk'} lists what {script.name} or segments does not: {listing(absent)}."
            )
        if sessions and (absent := [name for name in speakers if name not in sessions]):
            raise InputError(f"{folder / 'utt2session'} has no session for {listing(absent)}.")
        if spare := [name for name in stored if name not in speakers]:
            note(f"Left out, as not in utt2spk: {counted(len(spare), 'utterance')} ({listing(spare)}).")
        utterances = [
            replace(
                stored[name],
                speaker=speaker,
                session=sessions.get(name, stored[name].session),
                text=texts.get(name),
                extra={"gender": genders[speaker]} if speaker in genders else {},
            )
            for name, speaker in speakers.items()
        ]
        return split_ids(utterances, self.pattern)


def _labels(path: Path) -> dict[str, str]:
    entries = read_keyed(path)
    refuse_lines(path, {line: "has an ID and nothing else." for line, label in entries.values() if not label})
    return {name: tidy(label) for name, (_, label) in entries.items()}


def _optional_labels(path: Path) -> dict[str, str]:
    return _labels(path) if path.is_file() else {}


def _stored(script: Path, segments: Path) -> dict[str, Utterance]:
    """Where each utterance is, with its recording for a session and as yet no speaker."""
    files = _files(script)
    if not segments.is_file():
        return files
    stored, faults = {}, {}
    for name, (line, fields) in read_keyed(segments).items():
        try:
            recording, start, end, *channel = fields.split()
            times, side = span(float(start), float(end)), [int(side) for side in channel]
        except ValueError:
            faults[line] = 'is not "utterance recording start end", with times in seconds and in order.'
            continue
        if script.name != _SCRIPTS[0] and name in files:  # features are stored segment by segment
            stored[name] = replace(files[name], session=recording)
        elif whole := files.get(recording):
            stored[name] = replace(
                whole, id=name, start=times[0], end=times[1], channel=[*side, whole.channel][0]
            )
    refuse_lines(segments, faults)
    return stored


def _files(script: Path) -> dict[str, Utterance]:
    entries: dict[str, tuple[str, int | None, int | None]] = {}
    faults = {}
    for name, (line, entry) in read_keyed(script).items():
        if pipe := _FLAC.fullmatch(entry) or _SPH2PIPE.fullmatch(entry):
            side = pipe.groupdict().get("side")
            entries[name] = pipe["file"].strip("\"'"), None, int(side) - 1 if side else None
        elif "|" in entry:
            faults[line] = (
                "is a command, and commands are never run. Save its output as a file, and list that. "
                'Only "flac -c -d -s FILE |" and "sph2pipe -f wav -p -c N FILE |" are understood.'
            )
        elif not entry or entry.endswith("]"):
            faults[line] = "must name one whole file, or a place in an archive, as feats.ark:17."
        else:
            entries[name] = *split_position(entry.replace("\\", "/")), None
    refuse_lines(script, faults)
    folder = recipe_folder(script, (file for file, _, _ in entries.values()))
    return {
        name: Utterance(name, "", name, path=folder / file, position=position, channel=channel)
        for name, (file, position, channel) in entries.items()
    }
