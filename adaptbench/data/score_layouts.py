"""Telling what each column of a trial list or a score file holds.

The fields are `enrol` and `test`, the two IDs; `score`; `label`; `side`, the channel of a NIST segment; and
`speaker` and `talker`, who enrolled and who spoke, which Bob gives in place of a label.
"""

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from adaptbench.base import InputError, Ints
from adaptbench.data.answer_tables import MOST_TITLE_LINES, SEPARATORS, as_scores, as_text
from adaptbench.data.corpus.text import read_text

TRIAL_LAYOUTS = ("enrol test label", "label enrol test", "enrol test side label")
SCORE_LAYOUTS = ("enrol test score", "score enrol test", "enrol test side score")
LABELLED_LAYOUTS = (
    "enrol test score label",
    "enrol test label score",
    "label enrol test score",
    "speaker talker test score",
    "speaker enrol talker test score",
)

_LABELS = {
    **dict.fromkeys(["target", "tgt", "genuine", "true", "yes", "1"], True),
    **dict.fromkeys(
        ["nontarget", "non-target", "imp", "impostor", "imposter", "false", "no", "0", "-1"], False
    ),
}
# Without spaces and underscores. Where a table has several, the first counts.
_HEADINGS = {
    "enrol": "enrol enroll enrolment enrollment modelid model bioreftemplateid biorefreferenceid",
    "test": "test probe segmentid segment utterance probekey probetemplateid probereferenceid",
    "side": "side",
    "score": "score llr",
    "label": "label target targettype key",
    "speaker": "speaker claimedid biorefsubjectid biorefreferenceid",
    "talker": "talker realid probesubjectid probereferenceid",
}
_FIRST_LOOK = 100
"""Rows that rule out most layouts, which are then not tried on the millions after them."""
_PROBLEMS = {
    "score": "is not a finite number",
    "label": "is not a label: write target or nontarget, or 1 or 0",
    "side": "is not a side: write a or b",
}


def read_fields(source: Path | pd.DataFrame, where: str, layouts: Sequence[str]) -> pd.DataFrame:
    """A column for each field, under the header, or else by the one of `layouts` that fits.

    The index, which is named, says where in `source` a row is.
    """
    if isinstance(source, pd.DataFrame):
        if not (named := _named(map(str, source.columns), layouts)):
            raise InputError(f"{where} needs the columns {layouts[0].replace(' ', ', ')}.")
        cells, options = source.reset_index(drop=True).rename_axis("row"), [named]
    else:
        cells, options = _cells(source, layouts)
    if cells.empty:
        raise InputError(f"{where} has no trials.")

    # Any four words would pass for Bob's columns, but only his have one speaker twice on a line.
    options = [each for each in options if len(options) == 1 or _plausible(each, cells)] or options
    reach = [_reach(_read(each, cells.head(_FIRST_LOOK))) for each in options]
    options = [each for each, rows in zip(options, reach, strict=True) if rows == max(reach)]
    readings = [_read(each, cells) for each in options]
    reach = list(map(_reach, readings))
    best = int(np.argmax(reach))
    if (row := reach[best]) < len(cells):
        field = next(field for field, column in readings[best].items() if _first_fault(column) == row)
        raise InputError(
            f'{where}, {cells.index.name} {cells.index[row]}: "{cells.iloc[row, options[best][field]]!s}" '
            f"{_PROBLEMS.get(field, 'is not an ID')}."
        )
    # Numeric IDs also read as scores, and there the join with the trial list catches a wrong guess.
    if reach.count(row) > 1 and "label" in options[best]:
        header = " ".join(options[best])
        raise InputError(f'{where}: two columns could be the label. Add a header, such as "{header}".')
    return _completed(pd.DataFrame(readings[best]))


def _completed(fields: pd.DataFrame) -> pd.DataFrame:
    if "label" not in fields and {"speaker", "talker"} <= set(fields):
        fields["label"] = fields["speaker"] == fields["talker"]
        fields["test"] = fields["talker"] + " " + fields["test"]  # a name need only differ within a speaker
        if "enrol" not in fields:  # a speaker may have several models, which such a file does not name
            model = fields.groupby(["speaker", "test"]).cumcount().astype("string")
            fields["enrol"] = fields["speaker"].where(model == "0", fields["speaker"] + " " + model)
    if "enrol" not in fields:
        fields["enrol"] = fields["speaker"]
    return fields.astype({"label": bool}) if "label" in fields else fields


def _named(header: Iterable[str], layouts: Sequence[str]) -> dict[str, int]:
    """Each field's place, if the header has those of some layout."""
    names = [re.sub(r"[\s_]", "", cell.lower()) for cell in header]
    places = {
        field: names.index(found[0])
        for field, headings in _HEADINGS.items()
        if (found := [each for each in headings.split() if each in names])
    }
    if "speaker" in places and "utterance" in names:  # our own tables, where `model` is an axis of the grid
        places.pop("enrol", None)
    present = {*places, *(["enrol"] if "speaker" in places else [])}
    return places if any(set(layout.split()) <= present for layout in layouts) else {}


def _plausible(layout: dict[str, int], cells: pd.DataFrame) -> bool:
    if "talker" not in layout:
        return True
    return bool((cells.iloc[:, layout["speaker"]] == cells.iloc[:, layout["talker"]]).any())


def _parsed(field: str, cells: pd.Series) -> pd.Series:
    """Missing wherever a cell is not valid."""
    if field == "score":
        return pd.Series(as_scores(cells), cells.index)
    text = as_text(cells)
    if field not in _PROBLEMS:
        return text.where(text != "")
    codes, distinct = pd.factorize(text.str.lower())
    meanings = pd.Series(distinct).map(_LABELS if field == "label" else {"a": "a", "b": "b"})
    return meanings.take(codes).set_axis(cells.index)


def _read(layout: dict[str, int], cells: pd.DataFrame) -> dict[str, pd.Series]:
    return {field: _parsed(field, cells.iloc[:, place]) for field, place in layout.items()}


def _reach(reading: dict[str, pd.Series]) -> int:
    return min(map(_first_fault, reading.values()))


def _first_fault(column: pd.Series) -> int:
    return int(np.append(column.isna(), True).argmax())


def _cells(path: Path, layouts: Sequence[str]) -> tuple[pd.DataFrame, list[dict[str, int]]]:
    """The text below any header, by line number, and the ways in which it might be read."""
    lines, rows = _rows(path)
    options = [{field: n for n, field in enumerate(layout.split())} for layout in layouts]
    width = None
    for number, row in enumerate(rows[:MOST_TITLE_LINES].to_pylist()):
        if named := _named(row, layouts):
            options, width, lines, rows = [named], len(row), lines[number + 1 :], rows[number + 1 :]
            break
    if not len(rows):
        return pd.DataFrame(), options
    widths = compute.list_value_length(rows).to_numpy()
    if width is None:
        width = int(widths[0])
        if not (options := [each for each in options if len(each) == width]):
            wanted = " or ".join(f'"{layout}"' for layout in layouts[:2])
            hint = " Scores without labels need a trial list." if layouts == LABELLED_LAYOUTS else ""
            raise InputError(f"{path}, line {lines[0]}: expected {wanted}, not {width} fields.{hint}")
    for odd in np.flatnonzero(widths != width)[:1]:
        raise InputError(f"{path}, line {lines[odd]}: expected {width} fields, not {widths[odd]}.")
    columns = {n: pd.array(compute.list_element(rows, n), "string[pyarrow]") for n in range(width)}
    return pd.DataFrame(columns, pd.Index(lines, name="line")), options


def _rows(path: Path) -> tuple[Ints, pa.ListArray]:
    """Line numbers and fields, without comments and empty lines."""
    text = read_text(path)
    texts = compute.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    kept = compute.match_substring_regex(texts, r"^[\s,;]*[^\s,;#]")
    lines, texts = np.flatnonzero(kept.to_numpy(zero_copy_only=False)) + 1, texts.filter(kept)
    last = texts[-1].as_py() if len(texts) else ""
    separator = next((mark for mark in SEPARATORS if last.strip().count(mark) >= 2), None)
    if not separator:
        return lines, compute.utf8_split_whitespace(compute.utf8_trim_whitespace(texts))
    if '"' not in text:
        return lines, compute.split_pattern(texts, separator)
    reader = csv.reader(texts.to_pylist(), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    with suppress(csv.Error):  # an open quote can swallow more than a field may hold
        for row in reader:
            if reader.line_num > len(rows) + 1:
                break
            rows.append(row)
    if len(rows) < len(lines):
        raise InputError(f"{path}, line {lines[len(rows)]}: a quote is not closed on this line.")
    return lines, pa.array(rows)
