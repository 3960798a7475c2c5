"""Lhotse's manifests of cuts, or of recordings and supervisions."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from adaptbench import CorpusSource, InputError, InputPath, Note, Seconds, Utterance
from adaptbench.base import counted, listing
from adaptbench.data import numbered_lines, tidy
from adaptbench_plugins.corpora.listings import first_entry, recipe_folder, refuse_lines, span, split_ids

_MANIFEST = re.compile(r"(?!\.)(.*)(?:recordings|supervisions)(.*\.jsonl?(?:\.gz)?)")
_CUTS = re.compile(r"(?!\.).*cuts.*")


class _Entry(BaseModel):
    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class _Source(_Entry):
    type: str
    channels: list[int]
    source: str


class _Recording(_Entry):
    id: str
    sources: list[_Source]
    duration: Seconds | None = None
    transforms: list[dict[str, Any]] | None = None


class _Supervision(_Entry):
    id: str
    recording_id: str
    start: Seconds
    duration: Seconds = Field(ge=0)
    speaker: str = Field(min_length=1)
    channel: int | list[int] = 0
    text: str | None = None
    gender: str | None = None
    language: str | None = None
    custom: dict[str, Any] | None = None


class _Cut(_Entry):
    id: str
    type: str = "MonoCut"
    start: Seconds = 0
    recording: _Recording | None = None
    supervisions: list[_Supervision] = []
    custom: dict[str, Any] | None = None


E = TypeVar("E", bound=_Entry)


class Lhotse(CorpusSource):
    """A Lhotse manifest of cuts, or a pair `…recordings….jsonl` and `…supervisions….jsonl`, gzipped or not.

    Each supervision is an utterance, read whole even where a cut holds only part of it. Its session is
    `custom.session`, or else its recording. Only sources of type `file` are read, and of the transforms only
    resampling is allowed. Mixed and padded cuts are refused.
    """

    path: InputPath = Field(description="A manifest, or a folder with one pair or one manifest of cuts.")
    channel: int | None = Field(
        None, ge=0, description="Which channel to read of a supervision that has several."
    )
    pattern: str | None = Field(
        None, description='Splits speaker or utterance IDs, as "{speaker}-{session}-*".'
    )

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return bool(_manifests(path) or _cut_files(path))

    def utterances(self, note: Note) -> list[Utterance]:
        cuts = [] if self.path.is_dir() and _manifests(self.path) else _cut_files(self.path)
        if len(cuts) > 1:
            raise InputError(
                f"{self.path} has several manifests. Give one of: {listing((c.name for c in cuts), 10)}."
            )
        if cuts:
            file, listed = cuts[0], _in_cuts(cuts[0], note)
        else:
            recordings_file, file = self._pair()
            known = {recording.id: recording for _, recording in _entries(recordings_file, _Recording)}
            listed = [
                (line, each, known.get(each.recording_id)) for line, each in _entries(file, _Supervision)
            ]
        folder = recipe_folder(file, (s.source for _, _, each in listed if each for s in each.sources))
        utterances, faults, spread = [], {}, 0
        for line, supervision, recording in listed:
            try:
                utterances.append(_utterance(supervision, recording, folder, self.channel))
                spread += recording is not None and len(_sources(supervision, recording)) > 1
            except ValueError as error:
                faults[line] = str(error)
        refuse_lines(file, faults)
        if spread and self.channel is None:
            note(
                f"Only the first channel is read of {counted(spread, 'utterance')} with a file for each. "
                "Choose another with --set corpus.channel=1."
            )
        return split_ids(utterances, self.pattern)

    def _pair(self) -> list[Path]:
        names = _manifests(self.path)
        if len({(name[1], name[2].removesuffix(".gz")) for name in names}) != 1:
            raise InputError(
                f"{self.path} must be one manifest, or a folder with one pair, named recordings.jsonl and "
                f"supervisions.jsonl or the like. Give one of: {listing((name[0] for name in names), 10)}."
            )
        folder = self.path if self.path.is_dir() else self.path.parent
        start, end = names[0][1], names[0][2].removesuffix(".gz")
        plain = [folder / f"{start}{kind}{end}" for kind in ("recordings", "supervisions")]
        either = [(path, path.with_name(f"{path.name}.gz")) for path in plain]
        return [zipped if zipped == self.path or not path.exists() else path for path, zipped in either]


def _manifests(path: Path) -> list[re.Match[str]]:
    files = sorted(path.glob("*.json*")) if path.is_dir() else [path]
    named = {file: match for file in files if (match := _MANIFEST.fullmatch(file.name))}
    return [match for file, match in named.items() if first_entry(file).keys() & {"sources", "recording_id"}]


def _cut_files(path: Path) -> list[Path]:
    files = (
        [each for each in sorted(path.glob("*.json*")) if _CUTS.fullmatch(each.name)]
        if path.is_dir()
        else [path]
    )
    manifests = (file for file in files if ".json" in file.name.lower())
    return [file for file in manifests if first_entry(file).keys() & {"supervisions", "tracks"}]


def _in_cuts(path: Path, note: Note) -> list[tuple[int, _Supervision, _Recording | None]]:
    """Each supervision once, with its line and its times within the recording."""
    found: dict[object, tuple[int, _Supervision, _Recording | None]] = {}
    faults, unlabelled = {}, []
    for line, cut in _entries(path, _Cut):
        if cut.type not in ("MonoCut", "MultiCut", "Cut"):
            faults[line] = (
                f"is a {cut.type}, which is not made here. Use the cuts from before mixing or padding."
            )
        elif cut.recording is None:
            faults[line] = "has no recording. Use the cuts from before their audio was dropped."
        elif not cut.supervisions:
            unlabelled.append(cut.id)
        for each in cut.supervisions:
            start, custom = round(cut.start + each.start, 6), {**(cut.custom or {}), **(each.custom or {})}
            placed = each.model_copy(update={"start": start, "custom": custom})
            found.setdefault((each.id, round(start, 3)), (line, placed, cut.recording))
    refuse_lines(path, faults)
    if unlabelled:
        note(
            f"Left out, as without a supervision: {counted(len(unlabelled), 'cut')} ({listing(unlabelled)})."
        )
    return list(found.values())


def _entries(path: Path, kind: type[E]) -> Iterator[tuple[int, E]]:
    faults = {}
    lines = list(numbered_lines(path))
    if lines and lines[0][1].startswith("["):  # one list, whose entries then stand for lines
        try:
            lines = list(enumerate(map(json.dumps, json.loads("".join(text for _, text in lines))), 1))
        except ValueError as error:
            raise InputError(f"{path} is not JSON: {error}.") from None
    for line, text in lines:
        try:
            yield line, kind.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            faults[line] = f"has a bad {'.'.join(map(str, first['loc'])) or 'entry'}: {first['msg']}."
    refuse_lines(path, faults)


def _channels(supervision: _Supervision) -> set[int]:
    return {supervision.channel} if isinstance(supervision.channel, int) else set(supervision.channel)


def _sources(supervision: _Supervision, recording: _Recording) -> list[_Source]:
    return [source for source in recording.sources if _channels(supervision) & set(source.channels)]


def _utterance(
    supervision: _Supervision, recording: _Recording | None, folder: Path, channel: int | None
) -> Utterance:
    if recording is None:
        raise ValueError("names a recording that the other manifest lacks.")
    if any(transform.get("name") != "Resample" for transform in recording.transforms or ()):
        raise ValueError(
            "has a recording with transforms, which are not applied. Save the audio that they make."
        )
    wanted = _channels(supervision)
    if len(wanted) > 1 and channel is not None:
        wanted &= {channel}
    elif len(_sources(supervision, recording)) > 1:
        wanted = {min(wanted)}
    source = next((source for source in recording.sources if wanted and wanted <= set(source.channels)), None)
    if source is None:
        raise ValueError("names channels that its recording lacks, or lacks the channel that was chosen.")
    if source.type != "file":
        raise ValueError(f'has a source of type "{source.type}". Only files are read: save the audio as one.')

    within = channel if len(recording.sources) == 1 else None
    if len(source.channels) > 1:
        within = source.channels.index(min(wanted)) if len(wanted) == 1 else None
    columns = {"gender": supervision.gender, "language": supervision.language, **(supervision.custom or {})}
    extra = {
        name: tidy(str(value)) for name, value in columns.items() if isinstance(value, str | int | float)
    }
    return Utterance(
        tidy(supervision.id),
        tidy(supervision.speaker),
        extra.pop("session", recording.id),
        supervision.text and tidy(supervision.text),
        folder / source.source,
        *span(supervision.start, supervision.start + supervision.duration),
        within,
        extra,
        # The files of one recording may differ in length.
        file_seconds=recording.duration if len(recording.sources) == 1 else None,
    )
