"""A table with a row for each utterance."""

import re
from dataclasses import replace
from functools import cache
from os.path import commonprefix
from pathlib import Path
from typing import Literal

from pydantic import Field

from adaptbench import CorpusSource, InputError, InputPath, Note, Seconds, Utterance
from adaptbench.base import listing
from adaptbench.data import day_of, lengths_agree, sample_rate, split_position, split_ranges, tidy
from adaptbench_plugins.corpora.listings import first_entry, recipe_folder, refuse_lines, span, split_ids
from adaptbench_plugins.corpora.rows import SPELLINGS, Rows, TableFile

_SIDES = {"left": 0, "l": 0, "a": 0, "right": 1, "r": 1, "b": 1}
_NO_VALUE = {"", "na", "n/a", "nan", "null", "none", "-"}
_TIMES = ("start", "end", "duration")
_LIKE_A_TIME = re.compile(r"(?<![a-z])(start|begin|onset|offset|end|stop|from|to|t0|t1)(?![a-z])")
_TIME = re.compile(r"[\d.,: ]+")
# Hugging Face's and Common Voice's, for which their folder may be given.
_USUAL_NAMES = ("metadata.csv", "metadata.jsonl", "validated.tsv")
_DATA_ROOT = re.compile(r"^(\$\w+|\$?\{\w+\})/")
# No segment lasts so many seconds, or so few samples.
_FEWEST_SAMPLES = 800


class Table(CorpusSource):
    """A table with the columns `path`, `speaker` and `session`, as CSV, TSV or JSON lines.

    Optional columns are `text`, `date`, `start` with `end` or `duration`, `channel` (from 0) and `id`; any
    other is kept. It knows the headings of Common Voice, Hugging Face, NeMo and SpeechBrain. A `duration`
    with no start is that of the whole file, and is checked. Paths may name ready-made features: `a.npy`,
    `a.htk`, `feats.ark:17`, or `vectors.npy:17` for one row of a matrix. Labels are always text.
    """

    path: InputPath = Field(description="The table, or a folder from Hugging Face or Common Voice.")
    columns: dict[str, str] = Field({}, description='Other headings, as in { speaker = "reader" }.')
    pattern: str | None = Field(None, description="Reads labels from the speakers, the IDs or the paths.")
    root: InputPath | None = Field(
        None, description="Where paths start. Default: the table's folder, its clips/, or a folder above."
    )
    time_unit: Literal["s", "ms", "samples"] | None = Field(
        None, description="Of start and end. Default: as their headings say, or else seconds."
    )

    @classmethod
    def recognises(cls, path: Path) -> bool:
        if path.is_dir():
            return _table_in(path) is not None
        name = path.name.lower().removesuffix(".gz")
        if name.endswith((".json", ".jsonl")):
            return first_entry(path).keys().isdisjoint({"supervisions", "sources", "recording_id", "tracks"})
        return name.endswith((".csv", ".tsv", ".tab", ".txt"))

    def utterances(self, note: Note) -> list[Utterance]:
        file = _table_in(self.path) or self.path
        table = TableFile(file, self.columns, ("path",) if self.pattern else ("path", "speaker")).rows()
        rows = table.cells
        self._refuse_unread_times(file, table)
        if table.headings.get("speaker") == "label":
            note('The column "label" is taken for the speaker.')
        for row in rows.values():
            if "path" in row:
                row["path"] = _DATA_ROOT.sub("", row["path"].replace("\\", "/").strip('"')).removeprefix("./")
        files = (split_position(split_ranges(row["path"])[0])[0] for row in rows.values() if "path" in row)
        folder = self.root or recipe_folder(file, files, also="clips")
        if folder != file.parent and not self.root:
            note(f"Paths are taken to start in {folder}.")

        sessions = next(
            (name for name in ("session", "date") if any(name in row for row in rows.values())), ""
        )
        required = ["path", *({"speaker"} & table.headings.keys()), *filter(None, [sessions])]
        times = _Times(table, self.time_unit, note)
        utterances, faults = [], {}
        for line, row in rows.items():
            try:
                if absent := [name for name in required if name not in row]:
                    raise ValueError(f"has no {absent[0]}.")
                utterances.append(_utterance(row, sessions, folder, times))
            except ValueError as error:
                faults[line] = str(error)
        refuse_lines(file, faults)
        if others := [name for name in table.headings if name not in SPELLINGS]:
            note(f"Columns for keep, drop and --by: {listing(others, 10)}.")
        return split_ids(_named(utterances), self.pattern)

    def _refuse_unread_times(self, file: Path, table: Rows) -> None:
        """Whole files would be read in place of the segments that such a column seems to give."""
        if "start" in table.headings or "start" in self.columns:
            return
        for name in table.headings.keys() - SPELLINGS.keys():
            cells = [row[name] for row in table.cells.values() if name in row]
            if _LIKE_A_TIME.search(name) and cells and all(map(_TIME.fullmatch, cells)):
                raise InputError(
                    f'{file}: the column "{name}" looks like the time of a segment. Say which columns give '
                    'those, as in columns = { start = "from", end = "to" }; or, to read whole files, add '
                    'columns = { start = "" }.'
                )


def _table_in(folder: Path) -> Path | None:
    """Only one with the usual headings: any other leaves the folder to be read by its pattern."""
    for path in filter(Path.is_file, (folder / name for name in _USUAL_NAMES)):
        with path.open("rb") as file:
            first = file.readline(10_000)
        if re.search(rb"file_name|client_id\tpath", first) and re.search(rb"speaker|client_id", first):
            return path
    return None


def _named(utterances: list[Utterance]) -> list[Utterance]:
    # A column "id" may as well number the speakers.
    if len({u.extra.get("id") for u in utterances} - {None}) == len(utterances):
        return [replace(u, id=u.extra["id"]) for u in utterances]
    # Noise is drawn by ID, so an ID must not say where the corpus happens to be.
    shared = "/".join(commonprefix([u.id.split("/")[:-1] for u in utterances]))  # noqa: RUF071
    if Path(shared).is_absolute():
        return [replace(u, id=u.id.removeprefix(f"{shared}/")) for u in utterances]
    return utterances


class _Times:
    """Reads a row's segment, in the units of its table."""

    def __init__(self, table: Rows, unit: str | None, note: Note) -> None:
        self._commas, self._rate = table.decimal_commas, cache(_rate_of)
        if unit is None and _is_speechbrains(table):
            unit = "samples"
            note("start and stop are taken to count samples, as in SpeechBrain.")
        unit = unit or table.unit("start") or table.unit("end")
        self._units = [unit, unit, table.unit("duration") or (None if unit == "samples" else unit)]

    def of(self, cells: list[str], path: Path) -> tuple[Seconds | None, Seconds | None, Seconds | None]:
        """The start, the end, and the length of the whole file, as far as they are given."""
        start, end, duration = (
            self._in_seconds(*each, path) for each in zip(cells, self._units, strict=True)
        )
        duration = None if duration == -1 else duration
        if start is None:
            if end is not None:
                raise ValueError("has an end but no start. Write 0 for the start of the file.")
            return None, None, duration
        if end == start and self._units[0] == "samples":  # SpeechBrain then reads to the end
            return *span(start, None), None
        start, end = span(start, start + duration if end is None and duration is not None else end)
        # A duration that is not the segment's must be the file's, as in some of SpeechBrain's recipes.
        own = duration is None or end is None or lengths_agree(duration, end - (start or 0))
        return start, end, None if own else duration

    def _in_seconds(self, cell: str, unit: str | None, path: Path) -> Seconds | None:
        if (number := _number(cell, self._commas)) is None or number == -1:
            return None if number is None else -1
        return number / (self._rate(path) if unit == "samples" else 1000 if unit == "ms" else 1)


def _is_speechbrains(table: Rows) -> bool:
    if (table.headings["path"], table.headings.get("end")) != ("wav", "stop"):
        return False
    pairs = [(row.get("start", "0"), row.get("end", "0")) for row in table.cells.values()]
    counts = all(cell.removesuffix(".0").isdecimal() for pair in pairs for cell in pair)
    return counts and any(float(stop) - float(start) >= _FEWEST_SAMPLES for start, stop in pairs)


def _rate_of(path: Path) -> int:
    try:
        return sample_rate(path)
    except (InputError, OSError):  # it is named with its remedy when it is read, unless it is dropped
        return 16_000


def _utterance(row: dict[str, str], sessions: str, folder: Path, times: _Times) -> Utterance:
    written = row.pop("path")
    place, ranges = split_ranges(written)
    file, position = split_position(place)
    labels = {name: tidy(cell) for name, cell in row.items()}
    # Where a date stands in for the session, one day is one sitting.
    session = day_of(labels["date"]) if sessions == "date" else labels.pop("session", "")
    path = folder / file
    start, end, whole = times.of([labels.pop(name, "") for name in _TIMES], path)
    channel = _channel(labels.pop("channel", ""))

    name = tidy(written.removeprefix(f"{folder.as_posix()}/"))
    name += f"@{start or 0:.10g}-{'' if end is None else f'{end:.10g}'}" if start or end else ""
    name += "" if channel is None else f"#{channel}"
    speaker, text = labels.pop("speaker", ""), labels.pop("text", None)
    return Utterance(name, speaker, session, text, path, start, end, channel, labels, position, ranges, whole)


def _number(cell: str, decimal_commas: bool) -> float | None:
    if cell.lower() in _NO_VALUE:
        return None
    if not decimal_commas and re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise ValueError(
            f'has "{cell}", where the comma could mark thousands or decimals. Write 1.5 or 1500.'
        )
    # A mark is for thousands if three digits and the other mark follow it.
    number = re.sub(r"\s(?=\d{3}|s$)|,(?=\d{3}\.)|\.(?=\d{3},)|s$", "", cell).replace(",", ".")
    try:
        parts = [float(part) for part in number.split(":", 2)]
    except ValueError:
        raise ValueError(f'has "{cell}" for a time. Write seconds, as 83.5, or 1:23.5.') from None
    return sum(part * 60.0**power for power, part in enumerate(reversed(parts)))


def _channel(cell: str) -> int | None:
    if cell.lower() in _NO_VALUE:
        return None
    if (number := cell.removesuffix(".0")).isdecimal():
        return int(number)
    if cell.lower() not in _SIDES:
        raise ValueError(
            f'has "{cell}" for a channel. Write 0 for the first, or left or right; or give the '
            "column another name."
        )
    return _SIDES[cell.lower()]
