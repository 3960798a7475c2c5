"""Trial lists and score files, as Kaldi, VoxCeleb and spreadsheets write them."""

import csv
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from adaptbench.base import Floats, InputError, Mask, listing
from adaptbench.data.corpus.text import numbered_lines

_LABELS = {
    **dict.fromkeys(["target", "tgt", "genuine", "true", "yes", "1"], True),
    **dict.fromkeys(
        ["nontarget", "non-target", "imp", "impostor", "imposter", "false", "no", "0", "-1"], False
    ),
}
_HEADINGS = {
    **dict.fromkeys(["enrol", "enroll", "enrolment", "enrollment", "model", "modelid"], "enrol"),
    **dict.fromkeys(["test", "probe", "segment", "segmentid"], "test"),
    **dict.fromkeys(["score", "llr"], "score"),
    **dict.fromkeys(["label", "target", "targettype", "key"], "label"),
}
_TRIAL_LAYOUTS = ("enrol test label", "label enrol test")
_SCORE_LAYOUTS = ("enrol test score", "score enrol test")
_LABELLED_LAYOUTS = ("enrol test score label", "enrol test label score", "label enrol test score")


@dataclass(frozen=True, eq=False)
class Trials:
    """Which test recording is tried against which enrolment, by their IDs, in the file's order."""

    enrol: Sequence[str]
    test: Sequence[str]
    is_target: Mask


def read_trials(path: Path) -> Trials:
    """Kaldi's `enrol test target|nontarget`, or VoxCeleb's `1|0 enrol test`."""
    return _trials_in(_read_columns(path, _TRIAL_LAYOUTS), path)


def read_scores(path: Path, trial_list: Path | None = None) -> tuple[Trials, Floats, int]:
    """The trials, the score of each, and how many scores belong to no trial.

    Without a `trial_list`, lines are `enrol test score label`. With one, they are joined to it on the IDs.
    """
    columns = _read_columns(path, (_SCORE_LAYOUTS if trial_list else ()) + _LABELLED_LAYOUTS)
    scores = _by_pair(columns, "score", path)
    if trial_list is None:
        return _trials_in(columns, path), np.array(columns["score"]), 0
    trials = read_trials(trial_list)
    pairs = list(zip(trials.enrol, trials.test, strict=True))
    if missing := [" ".join(pair) for pair in pairs if pair not in scores]:
        raise InputError(
            f"{path} has no score for {len(missing):,} of the {len(pairs):,} trials in {trial_list}: "
            f"{listing(missing, most=3)}. Its first score is for {' '.join(next(iter(scores)))}."
        )
    return trials, np.array([scores[pair] for pair in pairs]), len(scores) - len(set(pairs))


def _trials_in(columns: dict[str, Sequence[Any]], path: Path) -> Trials:
    _by_pair(columns, "label", path)
    is_target = np.array(columns["label"])
    if is_target.all() or not is_target.any():
        raise InputError(
            f"{path} has only {'' if is_target[0] else 'non-'}target trials; it needs both kinds."
        )
    return Trials(columns["enrol"], columns["test"], is_target)


def _by_pair(columns: dict[str, Sequence[Any]], field: str, path: Path) -> dict[tuple[str, str], Any]:
    """Published lists repeat some trials, so a repeat is refused only if it disagrees."""
    pairs = list(zip(columns["enrol"], columns["test"], strict=True))
    values = dict(zip(pairs, columns[field], strict=True))
    if len(values) < len(pairs):
        for line, pair, value in zip(columns["line"], pairs, columns[field], strict=True):
            if values[pair] != value:
                raise InputError(f"{path}, line {line}: {' '.join(pair)} comes again with another {field}.")
    return values


def _name(text: str) -> str:
    if not text:
        raise ValueError(text)
    return text


def _score(text: str) -> float:
    if not math.isfinite(score := float(text.replace(",", ".").replace("−", "-"))):
        raise ValueError(text)
    return score


_FIELDS: dict[str, tuple[Callable[[str], Any], str]] = {
    "enrol": (_name, "is not an ID"),
    "test": (_name, "is not an ID"),
    "score": (_score, "is not a finite number"),
    "label": (lambda text: _LABELS[text.lower()], "is not a label: write target or nontarget, or 1 or 0"),
}


def _read_columns(path: Path, layouts: Sequence[str]) -> dict[str, Sequence[Any]]:
    """The file's columns by name, under its header, or else under the one of `layouts` that fits."""
    lines, rows = _rows(path)
    options = [layout.split() for layout in layouts]
    for number, row in enumerate(rows[:10]):
        named = [_HEADINGS.get(cell.lower().replace("_", "").replace(" ", ""), "") for cell in row]
        if any(set(fields) <= set(named) for fields in options):
            options, lines, rows = [named], lines[number + 1 :], rows[number + 1 :]
            break
    if not rows:
        raise InputError(f"{path} has no trials.")

    options = [fields for fields in options if len(fields) == len(rows[0])]
    if not options:
        wanted = " or ".join(f'"{layout}"' for layout in layouts[:2])
        hint = " Scores without labels need a trial list." if layouts == _LABELLED_LAYOUTS else ""
        raise InputError(f"{path}, line {lines[0]}: expected {wanted}, not {len(rows[0])} fields.{hint}")
    for line, row in zip(lines, rows, strict=True):
        if len(row) != len(rows[0]):
            raise InputError(f"{path}, line {line}: expected {len(rows[0])} fields, not {len(row)}.")

    cells = [[row[column] for row in rows] for column in range(len(rows[0]))]
    readings = [
        {field: _parsed(field, column) for field, column in zip(fields, cells, strict=True) if field}
        for fields in options
    ]
    reach = [min(map(len, reading.values())) for reading in readings]
    furthest = max(reach)
    fields, reading = options[reach.index(furthest)], readings[reach.index(furthest)]
    if furthest < len(rows):
        field = min(reading, key=lambda name: len(reading[name]))
        cell = rows[furthest][fields.index(field)]
        raise InputError(f'{path}, line {lines[furthest]}: "{cell}" {_FIELDS[field][1]}.')
    # Numeric IDs also read as scores, and there the join with the trial list catches a wrong guess.
    if reach.count(furthest) > 1 and "label" in fields:
        header = " ".join(fields)
        raise InputError(f'{path}: two columns could be the label. Add a header, such as "{header}".')
    return {"line": lines, **reading}


def _parsed(field: str, cells: Iterable[str]) -> list[Any]:
    """The values of `cells`, up to the first that is not a valid `field`."""
    values: list[Any] = []
    with suppress(KeyError, ValueError):
        values.extend(map(_FIELDS[field][0], cells))
    return values


def _rows(path: Path) -> tuple[list[int], list[tuple[str, ...]]]:
    """Line numbers and fields, without comments and empty lines."""
    kept = {
        number: line for number, line in numbered_lines(path) if line.lstrip(" \t,;")[:1] not in ("", "#")
    }
    lines, texts = list(kept), list(kept.values())
    separator = next((mark for mark in "\t;," if texts and texts[-1].count(mark) >= 2), None)
    if not separator:
        return lines, [tuple(text.split()) for text in texts]
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    rows: list[tuple[str, ...]] = []
    with suppress(csv.Error):  # an open quote can swallow more than a field may hold
        for row in reader:
            if reader.line_num > len(rows) + 1:
                break
            rows.append(tuple(map(str.strip, row)))
    if len(rows) < len(lines):
        raise InputError(f"{path}, line {lines[len(rows)]}: a quote is not closed on this line.")
    return lines, rows
