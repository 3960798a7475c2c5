"""A Kaldi data directory."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from adaptbench import CorpusSource, InputError, InputPath, Note, Utterance
from adaptbench.base import counted, listing
from adaptbench.data import read_keyed, read_transcripts, split_position, split_ranges, tidy
from adaptbench_plugins.corpora.listings import recipe_folder, refuse_lines, span, split_ids

_SCRIPTS = ("wav.scp", "feats.scp", "xvector.scp", "ivector.scp")
_COLUMN_FILE = re.compile(r"(spk|utt)2(?!(?:spk|utt|dur|num_frames|session|text|speaker)$)(\w+)")
_FOLDERS_UP = 4
_FILE = r"""(?P<file>"[^"$`]+"|'[^']+'|[^\s"'$`|;&<>-][^\s"'$`|;&<>]*)"""
_FLAC = re.compile(rf"(?:\S*/)?flac(?:\s+(?:-[cds]+|--(?:stdout|decode|silent)))+\s+{_FILE}\s*\|")
_SPH2PIPE = re.compile(
    rf"(?:\S*/)?sph2pipe(?:\s+(?:-p|-f\s*(?:wav|rif)|-c\s*(?P<side>[12])))*\s+{_FILE}\s*\|"
)


class Kaldi(CorpusSource):
    """A Kaldi data directory: `wav.scp` and `utt2spk`, and maybe `segments`, `text` and `utt2session`.

    Without `utt2session`, each recording is a session. No command is ever run: the file in a plain `flac` or
    `sph2pipe` pipe is read directly, and any other pipe is refused. For ready-made features or embeddings,
    give the path of `feats.scp` or `xvector.scp` itself. A file such as `spk2age` or `utt2lang` becomes a
    column, and the lengths in `utt2dur` or `reco2dur` are checked.
    """

    path: InputPath = Field(description="The directory, or one .scp file in it.")
    pattern: str | None = Field(
        None, description='Splits speaker or utterance IDs, as "{speaker}-{session}".'
    )
    labels: InputPath | None = Field(
        None, description="The directory with utt2spk. Default: the script's, or the recipe's that fits it."
    )

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.suffix == ".scp" or any((path / name).is_file() for name in (*_SCRIPTS, "utt2spk"))

    def utterances(self, note: Note) -> list[Utterance]:
        scripts = [self.path] if self.path.is_file() else [self.path / name for name in _SCRIPTS]
        script = next(filter(Path.is_file, scripts), scripts[0])
        files = _files(script)
        folder = self.labels or _labelling_folder(script, files)
        folder = folder.parent if folder.is_file() else folder
        speakers, sessions = _labels(folder / "utt2spk"), _optional_labels(folder / "utt2session")
        texts = read_transcripts(folder / "text") if (folder / "text").is_file() else {}
        stored = _stored(script, _with_lengths(files, folder), folder / "segments")

        absent = [name for name in speakers if name not in stored]
        if folder != script.parent and len(absent) < len(speakers):
            # An extractor skips an utterance in which it finds no speech.
            gaps = f" Left out, as not in {script.name}: {listing(absent)}." if absent else ""
            note(f"Speakers are read from {folder / 'utt2spk'}.{gaps}")
            speakers = {name: speaker for name, speaker in speakers.items() if name in stored}
        elif absent:
            raise InputError(
                f"{folder / 'utt2spk'} lists what {script.name} or segments does not: {listing(absent)}."
            )
        if sessions and (absent := [name for name in speakers if name not in sessions]):
            raise InputError(f"{folder / 'utt2session'} has no session for {listing(absent)}.")
        if spare := [name for name in stored if name not in speakers]:
            note(f"Left out, as not in utt2spk: {counted(len(spare), 'utterance')} ({listing(spare)}).")
        columns = {
            (match[1], match[2].lower()): read_keyed(file)
            for file in sorted(folder.iterdir())
            if (match := _COLUMN_FILE.fullmatch(file.name)) and file.is_file()
        }
        utterances = [
            replace(
                stored[name],
                speaker=speaker,
                session=sessions.get(name, stored[name].session),
                text=texts.get(name),
                extra={
                    column: tidy(entry[1])
                    for (kind, column), entries in columns.items()
                    if (entry := entries.get(speaker if kind == "spk" else name)) and entry[1]
                },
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


def _labelling_folder(script: Path, names: Collection[str]) -> Path:
    """Recipes write vectors under exp/, away from the data directory that labels them."""
    if (script.parent / "utt2spk").exists():
        return script.parent
    for up in script.parents[:_FOLDERS_UP]:
        files = [file for place in ("", "data/", "data/*/") for file in sorted(up.glob(f"{place}utt2spk"))]
        fitting = {file: labels for file in files if (labels := read_keyed(file)).keys() >= {*names}}
        if len({tuple(labels[name][1] for name in names) for labels in fitting.values()}) == 1:
            return min(fitting, key=lambda file: len(fitting[file])).parent
    raise InputError(
        f"{script.parent / 'utt2spk'} cannot be read: there is no such file, and no one data directory "
        f'nearby labels all of {script.name}. Name it with labels = "data/test" beside the corpus\'s path, '
        "or with --set corpus.labels=data/test."
    )


def _with_lengths(files: dict[str, Utterance], folder: Path) -> dict[str, Utterance]:
    listed = folder / ("reco2dur" if (folder / "segments").is_file() else "utt2dur")
    entries = read_keyed(listed) if listed.is_file() else {}
    faults = {
        line: "is not an ID and seconds."
        for line, text in entries.values()
        if not re.fullmatch(r"\d+\.?\d*", text)
    }
    refuse_lines(listed, faults)
    return {
        name: replace(each, file_seconds=float(entries[name][1])) if name in entries else each
        for name, each in files.items()
    }


def _stored(script: Path, files: dict[str, Utterance], segments: Path) -> dict[str, Utterance]:
    """Where each utterance is, with its recording for a session and as yet no speaker."""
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
    entries: dict[str, tuple[str, Utterance]] = {}
    faults = {}
    for name, (line, entry) in read_keyed(script).items():
        place, ranges = split_ranges(entry)
        if pipe := _FLAC.fullmatch(entry) or _SPH2PIPE.fullmatch(entry):
            side = pipe.groupdict().get("side")
            entries[name] = (
                pipe["file"].strip("\"'"),
                Utterance(name, "", name, channel=int(side) - 1 if side else None),
            )
        elif "|" in entry:
            faults[line] = (
                "is a command, and commands are never run. Save its output as a file, and list that. "
                'Only "flac -c -d -s FILE |" and "sph2pipe -f wav -p -c N FILE |" are understood.'
            )
        elif not place or place.endswith("]"):
            faults[line] = (
                "must name a file, or a place in an archive, as feats.ark:17 or feats.ark:17[0:20]."
            )
        else:
            file, position = split_position(place.replace("\\", "/"))
            entries[name] = file, Utterance(name, "", name, position=position, ranges=ranges)
    refuse_lines(script, faults)
    folder = recipe_folder(script, (file for file, _ in entries.values()))
    return {name: replace(each, path=folder / file) for name, (file, each) in entries.items()}
