"""Keeping a report from overwriting a run's own files, or what the run was made from."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import xxhash

from adaptbench.base import InputError
from adaptbench.data.corpus.matrices import MATRIX_SUFFIXES
from adaptbench.data.corpus.recordings import AUDIO_SUFFIXES
from adaptbench.results.folder import stored_record


def path_digests(paths: Iterable[str | Path]) -> list[str]:
    """For run.json. They recognise the files that a run read, and do not tell where those lie."""
    return sorted({xxhash.xxh3_64_hexdigest(bytes(Path(path).resolve())) for path in paths})


def require_overwritable(out: Path, given: Iterable[Path]) -> None:
    """`given` are the files and run folders that the command reads."""
    if out.is_file() and (what := next(_roles(out.resolve(), list(given)), None)):
        raise InputError(f"{out} is {what}, so it is left alone. Choose another --out.")


def _roles(out: Path, given: list[Path]) -> Iterator[str]:
    if out.suffix.lower() in AUDIO_SUFFIXES | MATRIX_SUFFIXES:
        yield "a recording, or a file of features"
    for folder in out.parents:
        own = (stored_record(folder) or {}).get("files", ())
        if own and out.relative_to(folder).as_posix() in {"run.json", *own} - {"report.html"}:
            yield f"part of the run in {folder}"
    for path in given:
        if path.is_file() and path.samefile(out):
            yield "an input of this command"
        elif record := stored_record(path):
            named = (text for text in _texts(record["suite"]) if "\0" not in text)
            if path_digests([out])[0] in {*record.get("inputs", ()), *path_digests(named)}:
                yield f"an input of the run in {path}"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
