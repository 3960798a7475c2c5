"""The rows of a table, from CSV, TSV or JSON, with the headings that we know under their usual names."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adaptbench import InputError
from adaptbench.base import listing
from adaptbench.data import read_text
from adaptbench_plugins.corpora.listings import refuse_lines

_UNITS = {
    "s": ("", "s", "sec", "secs", "seconds"),
    "ms": ("ms", "msec", "millis", "milliseconds"),
    "samples": ("sample", "samples"),
}
_TIMES = {
    "start": "start starttime begin begintime onset segmentstart segstart tstart tmin offset",
    "end": "end endtime stop stoptime segmentend segend tend tmax offset",
    "duration": "duration dur",
}
SPELLINGS = {
    "path": "path filepath file filename audio audiopath audiofile audiofilepath wav wavpath",
    "speaker": "speaker speakerid spk spkid clientid",
    "session": "session sessionid sessionnumber sessionno",
    "text": "text transcript transcription sentence wrd words",
    "date": "date recordingdate sessiondate",
    **{
        name: " ".join(word + unit for word in words.split() for units in _UNITS.values() for unit in units)
        for name, words in _TIMES.items()
    },
    "channel": "channel",
    "id": "id utterance utteranceid uttid",
}
_HEADER_WITHIN = 50
_NOT_SPACE = re.compile(r"\S")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


@dataclass(frozen=True)
class Rows:
    headings: dict[str, str]
    """For each column's usual name, its heading in lower case and without punctuation."""
    cells: dict[int, dict[str, str]]
    """By line, the cells that are not empty."""
    decimal_commas: bool = False

    def unit(self, column: str) -> str | None:
        """That of a time, if its heading gives one other than seconds."""
        heading = self.headings.get(column, "")
        return next((unit for unit in ("ms", "samples") if heading.endswith(_UNITS[unit])), None)


@dataclass(frozen=True)
class TableFile:
    path: Path
    columns: Mapping[str, str]
    """The user's own heading for a column. An empty one switches the column off."""
    required: tuple[str, ...]

    def rows(self) -> Rows:
        text = read_text(self.path)
        is_json = self.path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl"))
        return self._from_json(text) if is_json else self._from_csv(io.StringIO(text).readlines())

    def _from_csv(self, lines: list[str]) -> Rows:
        skipped, delimiter, header = self._header(lines)
        names = self._checked_names(header)
        rows, faults = {}, {}
        for line, cells in self._split(lines, skipped, delimiter):
            if any(cells[len(header) :]):
                faults[line] = f'has more cells than the header. Put quotes around a cell with "{delimiter}".'
            elif any(cells) and [cell.strip('"') for cell in cells] != header:
                rows[line] = {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}
        refuse_lines(self.path, faults)
        for name in names if delimiter == "\t" else ():
            _unquote([row for row in rows.values() if '"' in row.get(name, "")], name)
        return Rows(_headings(names, header), rows, decimal_commas=delimiter == ";")

    def _header(self, lines: list[str]) -> tuple[int, str, list[str]]:
        """The first line that names the required columns. Titles may stand above it."""
        widest: list[str] = []
        for number, line in enumerate(lines[:_HEADER_WITHIN]):
            for delimiter in ",;\t|":
                cells = _stripped(
                    next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
                )
                if {*self.required} <= {*self._names(cells)}:
                    return number, delimiter, cells
                widest = max(widest, list(filter(None, cells)), key=len)
        raise self._lacking(widest)

    def _split(self, lines: list[str], skipped: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        # Transcripts in TSV files hold stray quotes, which would swallow the rows after them.
        quote = None if delimiter == "\t" else '"'
        reader = csv.reader(
            lines[skipped:], delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True
        )
        line = skipped + 1
        try:
            for cells in reader:
                yield line, _stripped(cells)
                line = skipped + reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"{self.path}, line {line}: a quote is not closed at the end of its cell."
            ) from None

    def _from_json(self, text: str) -> Rows:
        records = self._records(text)
        header = list(dict.fromkeys(key for record in records.values() for key in record))
        # NeMo's manifests for speaker recognition call the speaker a label.
        nemo = {"audio_filepath", "label"} <= {*header} and "speaker" not in self._names(header)
        table = (
            TableFile(self.path, {"speaker": "label", **self.columns}, ())
            if nemo and "speaker" in self.required
            else self
        )
        if not {*self.required} <= {*table._names(header)}:
            raise self._lacking(header)
        names = dict(zip(header, table._checked_names(header), strict=True))
        cells = {
            line: {names[key]: cell for key, value in record.items() if names[key] and (cell := _cell(value))}
            for line, record in records.items()
        }
        return Rows(_headings(names.values(), header), cells)

    def _records(self, text: str) -> dict[int, dict[str, Any]]:
        """One object a line; or one list of them; or, as SpeechBrain has it, one object of them by ID."""
        # Numbers stay as they are written, so that a label such as 1.10 is not changed.
        decoder = json.JSONDecoder(parse_float=str, parse_int=str)
        records, place, line = {}, 0, 1
        while found := _NOT_SPACE.search(text, place):
            line += text.count("\n", place, found.start())
            if line in records:
                raise InputError(f"{self.path}, line {line}, holds two entries. Give each a line of its own.")
            try:
                records[line], place = decoder.raw_decode(text, found.start())
            except json.JSONDecodeError as error:
                raise InputError(f"{self.path}, line {error.lineno}, is not JSON: {error.msg}.") from None
            line += text.count("\n", found.start(), place)
        if len(records) == 1 and isinstance(whole := next(iter(records.values())), list | dict):
            if isinstance(whole, list):
                records = dict(enumerate(whole, 1))
            elif all(isinstance(each, dict) for each in whole.values()):
                records = {number: {"id": key, **each} for number, (key, each) in enumerate(whole.items(), 1)}
        refuse_lines(
            self.path,
            {n: "is not a JSON object." for n, each in records.items() if not isinstance(each, dict)},
        )
        return records

    def _names(self, header: list[str]) -> list[str]:
        names, bare = [cell.lower() for cell in header], list(map(_bare, header))
        claimed = set(map(_bare, self.columns.values()))
        for name, spellings in SPELLINGS.items():
            wanted = [each for each in spellings.split() if each not in claimed]
            # An offset is an end only beside an onset.
            if name == "end" and not any(each.startswith("onset") for each in claimed):
                wanted = [each for each in wanted if not each.startswith("offset")]
            wanted = [_bare(self.columns[name])] if name in self.columns else wanted
            found = next((spelling for spelling in wanted if spelling and spelling in bare), None)
            claimed.add(found or "")
            names = [name if b == found else "" if n == name else n for n, b in zip(names, bare, strict=True)]
        return names

    def _checked_names(self, header: list[str]) -> list[str]:
        names = self._names(header)
        if absent := [name for name, heading in self.columns.items() if heading and name not in names]:
            raise InputError(
                f"{self.path}: columns names no heading for {listing(absent)}. It has {listing(header, 10)}."
            )
        if twice := [name for name, count in Counter(names).items() if name and count > 1]:
            raise InputError(f'{self.path} has two columns "{twice[0]}".')
        return names

    def _lacking(self, header: list[str]) -> InputError:
        return InputError(
            f'{self.path} needs a header with the columns "path" and "speaker"; it has '
            f"{listing(header, 10) or 'none'}. Rename them, or say which they are, as in "
            'columns = { speaker = "reader" }. If the paths hold the speakers, give a pattern, as in '
            '--pattern "**/{speaker}/{session}/*".'
        )


def _unquote(rows: list[dict[str, str]], column: str) -> None:
    """A spreadsheet quotes every cell of a TSV file that holds a quote. Common Voice quotes none."""
    if all(_QUOTED.fullmatch(row[column]) for row in rows):
        for row in rows:
            row[column] = row[column][1:-1].replace('""', '"').strip()
            if not row[column]:
                del row[column]


def _headings(names: Iterable[str], header: list[str]) -> dict[str, str]:
    return {name: _bare(heading) for name, heading in zip(names, header, strict=True) if name}


def _cell(value: Any) -> str:
    if isinstance(value, dict):  # Hugging Face's audio column
        value = value.get("path")
    return value.strip() if isinstance(value, str) else json.dumps(value) if isinstance(value, bool) else ""


def _stripped(cells: Iterable[str]) -> list[str]:
    return [cell.strip() for cell in cells]


def _bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())
