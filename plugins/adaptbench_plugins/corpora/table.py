"""A table with a row for each utterance."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from os.path import commonprefix
from pathlib import Path

from pydantic import Field

from adaptbench import CorpusSource, InputError, InputPath, Note, Seconds, Utterance
from adaptbench.base import listing
from adaptbench.data import read_text, split_position, tidy
from adaptbench_plugins.corpora.listings import refuse_lines, span

_SPELLINGS = {
    "path": "path filepath file filename audio audiopath audiofile audiofilepath wav wavpath",
    "speaker": "speaker speakerid spk spkid",
    "session": "session sessionid sessionnumber sessionno",
    "text": "text transcript transcription",
    "date": "date recordingdate sessiondate",
    "start": "start starts startsec startseconds starttime begin",
    "end": "end ends endsec endseconds endtime stop",
    "duration": "duration",
    "channel": "channel",
    "id": "id utterance utteranceid uttid",
}
_SIDES = {"left": 0, "l": 0, "a": 0, "right": 1, "r": 1, "b": 1}
_NO_VALUE = {"", "na", "n/a", "nan", "null", "none", "-"}
_HEADER_WITHIN = 50
_TIME_OF_DAY = re.compile(r"[T, ]+\d\d?:\d\d.*")


class Table(CorpusSource):
    """A CSV or TSV table with the columns `path`, `speaker` and `session`.

    Optional columns are `text`, `date`, `start` and `end` (seconds), `channel` (from 0) and `id`; any other
    can be used by `keep` and `drop`. Paths are relative to the table, and may name ready-made features:
    `a.npy`, `a.htk`, `feats.ark:17`, or `vectors.npy:17` for one row of a matrix. Labels are always text.
    """

    path: InputPath = Field(description="The table.")
    columns: dict[str, str] = Field({}, description='Other headings, as in { speaker = "client_id" }.')

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.is_file() and path.name.lower().removesuffix(".gz").endswith(
            (".csv", ".tsv", ".tab", ".txt")
        )

    def utterances(self, note: Note) -> list[Utterance]:
        lines = io.StringIO(read_text(self.path)).readlines()
        skipped, delimiter, header = self._header(lines)
        names = self._names(header)
        rows, faults = {}, {}
        for line, cells in self._rows(lines, skipped, delimiter):
            if any(cells[len(header) :]):
                faults[line] = f'has more cells than the header. Put quotes around a cell with "{delimiter}".'
            elif any(cells) and cells != header:
                rows[line] = {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}

        sessions = next(
            (name for name in ("session", "date") if any(name in row for row in rows.values())), ""
        )
        utterances, folder = [], self.path.parent
        for line, row in rows.items():
            try:
                utterances.append(_utterance(row, sessions, folder, delimiter))
            except ValueError as error:
                faults[line] = str(error)
        refuse_lines(self.path, faults)
        if unused := [name for name in names if name and name not in _SPELLINGS]:
            note(f"Columns that only keep and drop will use: {listing(unused, 10)}.")
        # A column "id" may as well number the speakers.
        if len({u.extra.get("id") for u in utterances} - {None}) == len(utterances):
            return [replace(u, id=u.extra["id"]) for u in utterances]
        # Noise is drawn by ID, so an ID must not say where the corpus happens to be.
        shared = "/".join(commonprefix([u.id.split("/")[:-1] for u in utterances]))  # noqa: RUF071
        if Path(shared).is_absolute():
            return [replace(u, id=u.id.removeprefix(f"{shared}/")) for u in utterances]
        return utterances

    def _header(self, lines: list[str]) -> tuple[int, str, list[str]]:
        """The first line that names a path and a speaker. Titles may stand above it."""
        widest: list[str] = []
        for number, line in enumerate(lines[:_HEADER_WITHIN]):
            for delimiter in ",;\t|":
                cells = _cells(
                    next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
                )
                if {"path", "speaker"} <= set(self._names(cells, strict=False)):
                    return number, delimiter, cells
                widest = max(widest, list(filter(None, cells)), key=len)
        raise InputError(
            f'{self.path} needs a header with the columns "path" and "speaker"; it has '
            f"{listing(widest, 10) or 'none'}. "
            'Rename them, or say which they are, as in columns = { speaker = "client_id" }.'
        )

    def _names(self, header: list[str], strict: bool = True) -> list[str]:
        """The headings, with those that we know under their usual names."""
        names = [cell.lower() for cell in header]
        bare = list(map(_bare, header))
        for name, spellings in _SPELLINGS.items():
            wanted = [_bare(self.columns[name])] if name in self.columns else spellings.split()
            if found := next((spelling for spelling in wanted if spelling in bare), None):
                names = [
                    name if b == found else "" if n == name else n for n, b in zip(names, bare, strict=True)
                ]
        if strict and (absent := self.columns.keys() - names):
            raise InputError(
                f"{self.path}: columns names no heading for {listing(absent)}. It has {listing(header, 10)}."
            )
        if strict and (twice := [name for name, count in Counter(names).items() if name and count > 1]):
            raise InputError(f'{self.path} has two columns "{twice[0]}".')
        return names

    def _rows(self, lines: list[str], skipped: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        # Transcripts in TSV files hold stray quotes, which would swallow the rows after them.
        quote = None if delimiter == "\t" else '"'
        reader = csv.reader(
            lines[skipped:], delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True
        )
        line = skipped + 1
        try:
            for cells in reader:
                yield line, _cells(map(_unquoted, cells) if delimiter == "\t" else cells)
                line = skipped + reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"{self.path}, line {line}: a quote is not closed at the end of its cell."
            ) from None


def _cells(cells: Iterable[str]) -> list[str]:
    return [cell.strip() for cell in cells]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def _utterance(row: dict[str, str], sessions: str, folder: Path, delimiter: str) -> Utterance:
    for required in ("path", "speaker", sessions):
        if required and required not in row:
            raise ValueError(f"has no {required}.")
    written = row.pop("path").replace("\\", "/").strip('"').removeprefix("./")
    file, position = split_position(written)
    labels = {name: tidy(cell) for name, cell in row.items()}
    # Where a date stands in for the session, one day is one sitting.
    session = _TIME_OF_DAY.sub("", labels["date"]) if sessions == "date" else labels.get("session", "")
    start, end, duration = (
        _seconds(labels.pop(name, ""), delimiter) for name in ("start", "end", "duration")
    )
    if end is None and start is not None and duration is not None:
        end = start + duration
    if start is None and end is not None:
        raise ValueError("has an end but no start. Write 0 for the start of the file.")
    start, end = span(start, end)
    channel = _channel(labels.pop("channel", ""))

    name = tidy(written.removeprefix(f"{folder.as_posix()}/"))
    name += f"@{start or 0:.10g}-{'' if end is None else f'{end:.10g}'}" if start or end else ""
    name += "" if channel is None else f"#{channel}"
    labels.pop("session", None)
    speaker, text = labels.pop("speaker"), labels.pop("text", None)
    return Utterance(name, speaker, session, text, folder / file, start, end, channel, labels, position)


def _seconds(cell: str, delimiter: str) -> Seconds | None:
    if cell.lower() in _NO_VALUE:
        return None
    if delimiter != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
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
