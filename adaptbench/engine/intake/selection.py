"""Labelling and choosing utterances, before any is decoded."""

import fnmatch
import glob
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from adaptbench.base import InputError, counted, did_you_mean, listing
from adaptbench.data import LABELS, Utterance, tidy, with_transcripts
from adaptbench.engine.intake.options import Columns
from adaptbench.methods import Note

_UNDECODED = re.compile("[\udc80-\udcff]")


def require_sound_labels(utterances: list[Utterance]) -> None:
    if not utterances:
        raise InputError("It lists no utterances.")
    if twice := [name for name, count in Counter(u.id for u in utterances).items() if count > 1]:
        raise InputError(f"Each utterance must be listed once; these are not: {listing(twice)}.")
    if garbled := [ascii(u.id) for u in utterances if _UNDECODED.search(u.id)]:
        raise InputError(f"These names are not UTF-8; rename the files: {listing(garbled)}.")
    for label in ("speaker", "session"):
        if odd := [u.id for u in utterances if not isinstance(getattr(u, label), str)]:
            raise InputError(f"A {label} must be text, and is not for {listing(odd)}.")


def transcribed(utterances: list[Utterance], globs: list[str], folder: Path, note: Note) -> list[Utterance]:
    files = [file for pattern in globs for file in _matching(pattern, folder)]
    return with_transcripts(utterances, files, note) if files else utterances


def renamed(utterances: list[Utterance], rename: Mapping[str, Mapping[str, str]]) -> list[Utterance]:
    for column, names in rename.items():
        _require_values(utterances, "rename", column, list(names))
        utterances = [
            _with(u, column, names[old]) if (old := u.column(column) or "") in names else u
            for u in utterances
        ]
    return utterances


def kept(utterances: list[Utterance], keep: Columns, note: Note) -> list[Utterance]:
    if not keep:
        return utterances
    for column, values in keep.items():
        _require_values(utterances, "keep", column, values)
    chosen = list(filter(_having(keep), utterances))
    note(f"keep chose {len(chosen):,} of {counted(len(utterances), 'utterance')}.")
    return chosen


def undropped(utterances: list[Utterance], drop: Sequence[str | Columns], note: Note) -> list[Utterance]:
    ids = {utterance.id for utterance in utterances} if drop else set()
    dropped: set[str] = set()
    for rule in drop:
        if isinstance(rule, str):
            name = rule if rule in ids else tidy(rule).replace("\\", "/")
            hit = [name] if name in ids else list(filter(re.compile(fnmatch.translate(name)).match, ids))
            idle = [] if hit else [rule]
        else:
            known = {column: _values(utterances, "drop", column) for column in rule}
            hit = [utterance.id for utterance in filter(_having(rule), utterances)] if rule else []
            idle = [value for column in rule for value in rule[column] if value not in known[column]]
        if idle:
            note(f"drop names {listing(idle)}, which matches nothing.")
        dropped.update(hit)
    if dropped:
        note(f"drop left out {counted(len(dropped), 'utterance')}.")
    return [utterance for utterance in utterances if utterance.id not in dropped]


def _matching(pattern: str, folder: Path) -> list[Path]:
    path = folder / Path(pattern).expanduser()
    found = [path] if path.is_file() else glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    if not found:
        raise InputError(f"There are no transcripts at {path}.")
    return sorted(folder / name for name in found)


def _having(columns: Columns) -> Callable[[Utterance], bool]:
    wanted = [(column, set(values)) for column, values in columns.items()]
    return lambda utterance: all(utterance.column(column) in values for column, values in wanted)


def _with(utterance: Utterance, column: str, value: str) -> Utterance:
    change: dict[str, Any] = {column: value}
    return replace(utterance, **(change if column in LABELS else {"extra": {**utterance.extra, **change}}))


def _values(utterances: list[Utterance], option: str, column: str) -> set[str]:
    if values := {value for utterance in utterances if (value := utterance.column(column))}:
        return values
    columns = {name for u in utterances for name in (*LABELS, *u.extra) if u.column(name)}
    raise InputError(f'{option} names "{column}", which this corpus lacks. {did_you_mean(column, columns)}')


def _require_values(utterances: list[Utterance], option: str, column: str, values: list[str]) -> None:
    known = _values(utterances, option, column)
    for value in values:
        if value not in known:
            raise InputError(f'{option}: no utterance has {column} "{value}". {did_you_mean(value, known)}')
