"""Lhotse's manifests of recordings and supervisions."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from adaptbench import CorpusSource, InputError, InputPath, Note, Seconds, Utterance
from adaptbench.base import listing
from adaptbench.data import numbered_lines, tidy
from adaptbench_plugins.corpora.listings import recipe_folder, refuse_lines, split_ids

_MANIFEST = re.compile(r"(?!\.)(.*)(?:recordings|supervisions)(.*\.jsonl(?:\.gz)?)")


class _Entry(BaseModel):
    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class _Source(_Entry):
    type: str
    channels: list[int]
    source: str


class _Recording(_Entry):
    id: str
    sources: list[_Source]
    transforms: list[dict[str, Any]] | None = None


class _Supervision(_Entry):
    id: str
    recording_id: str
    start: Seconds = Field(ge=0)
    duration: Seconds = Field(ge=0)
    speaker: str = Field(min_length=1)
    channel: int | list[int] = 0
    text: str | None = None
    gender: str | None = None
    language: str | None = None
    custom: dict[str, Any] | None = None


E = TypeVar("E", bound=_Entry)


class Lhotse(CorpusSource):
    """A pair of Lhotse manifests, `…recordings….jsonl` and `…supervisions….jsonl`, gzipped or not.

    Each supervision is an utterance. Its session is `custom.session`, or else its recording. Only sources of
    type `file` are read, and of the transforms only resampling is allowed.
    """

    path: InputPath = Field(description="Either manifest, or a folder with one pair.")
    pattern: str | None = Field(
        None, description='Splits speaker or utterance IDs, as "{speaker}-{session}-*".'
    )

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return bool(_manifests(path))

    def utterances(self, note: Note) -> list[Utterance]:
        recordings_file, supervisions_file = self._pair()
        recordings = {recording.id: recording for _, recording in _entries(recordings_file, _Recording)}
        folder = recipe_folder(recordings_file, (s.source for r in recordings.values() for s in r.sources))
        utterances, faults = [], {}
        for line, supervision in _entries(supervisions_file, _Supervision):
            try:
                utterances.append(_utterance(supervision, recordings.get(supervision.recording_id), folder))
            except ValueError as error:
                faults[line] = str(error)
        refuse_lines(supervisions_file, faults)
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
    files = sorted(path.glob("*.jsonl*")) if path.is_dir() else [path]
    return [match for file in files if (match := _MANIFEST.fullmatch(file.name))]


def _entries(path: Path, kind: type[E]) -> Iterator[tuple[int, E]]:
    faults = {}
    for line, text in numbered_lines(path):
        try:
            yield line, kind.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            faults[line] = f"has a bad {'.'.join(map(str, first['loc'])) or 'entry'}: {first['msg']}."
    refuse_lines(path, faults)


def _utterance(supervision: _Supervision, recording: _Recording | None, folder: Path) -> Utterance:
    if recording is None:
        raise ValueError("names a recording that the other manifest lacks.")
    if any(transform.get("name") != "Resample" for transform in recording.transforms or ()):
        raise ValueError(
            "has a recording with transforms, which are not applied. Save the audio that they make."
        )
    wanted = {supervision.channel} if isinstance(supervision.channel, int) else set(supervision.channel)
    source = next((source for source in recording.sources if wanted <= set(source.channels)), None)
    if source is None:
        raise ValueError("names channels that no one file of its recording has.")
    if source.type != "file":
        raise ValueError(f'has a source of type "{source.type}". Only files are read: save the audio as one.')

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
        supervision.start,
        supervision.start + supervision.duration,
        source.channels.index(min(wanted)) if len(wanted) == 1 < len(source.channels) else None,
        extra,
    )
