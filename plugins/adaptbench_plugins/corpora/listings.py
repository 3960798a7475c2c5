"""What tables, Kaldi directories and Lhotse manifests have in common."""

import gzip
import json
import math
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from adaptbench import InputError, Pattern, Seconds, Utterance
from adaptbench.base import counted, listing
from adaptbench.data import AUDIO_SUFFIXES

_MOST_CAUSES = 10
_ENTRY_WITHIN = 1 << 20


def refuse_lines(path: Path, faults: Mapping[int, str]) -> None:
    """One message for all the bad lines of a file. Each fault reads on from "line 3"."""
    lines: dict[str, list[int]] = defaultdict(list)
    for line in sorted(faults):
        lines[faults[line]].append(line)
    causes = [
        f"Line {first}{f' (like {listing(others)})' if others else ''} {fault}"
        for fault, (first, *others) in list(lines.items())[:_MOST_CAUSES]
    ]
    if causes:
        raise InputError("\n  ".join([f"{path} has {counted(len(faults), 'bad line')}.", *causes]))


def span(start: Seconds | None, end: Seconds | None) -> tuple[Seconds | None, Seconds | None]:
    """A segment's times, checked. Kaldi writes an end of -1 for the end of the file."""
    end = None if end == -1 else end
    if not 0 <= (start or 0) < math.inf or (end is not None and not (start or 0) <= end < math.inf):
        raise ValueError("has a segment that starts before 0, or ends before it starts.")
    return start, end


def first_entry(path: Path) -> dict[str, Any]:
    """The first object of a manifest, by which its kind is known. Empty if there is none."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            entry, _ = json.JSONDecoder().raw_decode(str(file.read(_ENTRY_WITHIN)).lstrip("[ \t\n"))
    except (OSError, EOFError, ValueError, zlib.error):
        return {}
    return entry if isinstance(entry, dict) else {}


def recipe_folder(listed_in: Path, files: Iterable[str], also: str = "") -> Path:
    """Recipes write paths relative to where they ran: the nearest folder, going up, that has the files.

    `also` is a folder beside the listing, which is tried before those above it.
    """
    some = list(islice((file for file in files if not Path(file).is_absolute()), 20))
    folders = (listed_in.parent, listed_in.parent / also, *listed_in.parent.parents)
    return next((up for up in folders if any((up / file).exists() for file in some)), listed_in.parent)


def split_ids(utterances: list[Utterance], pattern: str | None) -> list[Utterance]:
    """With the labels that the pattern finds in the speakers' IDs, the utterances' IDs or their paths."""
    if pattern is None or not utterances:
        return utterances
    splitter, misfits = Pattern(pattern), []
    for kind, names in _names_of(utterances):
        found = [_fields(splitter, name) for name in names]
        if all(found):
            return list(map(_labelled, utterances, found))
        misfits += [
            f"the {kind} {name}" for name, fields in zip(names, found, strict=True) if name and not fields
        ][:1]
    raise InputError(f'The pattern "{pattern}" fits neither {" nor ".join(misfits)}.')


def _names_of(utterances: list[Utterance]) -> Iterator[tuple[str, list[str]]]:
    yield "speaker ID", [each.speaker for each in utterances]
    yield "utterance ID", [each.id for each in utterances]
    yield "path", [each.path.as_posix() if each.path else "" for each in utterances]


def _fields(pattern: Pattern, name: str) -> dict[str, str]:
    """Without a file's suffix first, so that "{speaker}_{session}" does not take "1.wav" for a session."""
    stem, _, suffix = name.rpartition(".")
    return (f".{suffix.lower()}" in AUDIO_SUFFIXES and pattern.match(stem)) or pattern.match(name) or {}


def _labelled(utterance: Utterance, fields: dict[str, str]) -> Utterance:
    return replace(
        utterance,
        speaker=fields.pop("speaker"),
        session=fields.pop("session", utterance.session),
        text=fields.pop("text", utterance.text),
        extra={**utterance.extra, **fields},
    )
