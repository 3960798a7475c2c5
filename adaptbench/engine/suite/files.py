"""Finding and reading a suite, and changing it from the command line."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

from adaptbench.base import InputError, did_you_mean
from adaptbench.base.errors import printable

# These describe how to read any corpus, so they survive a change of corpus. A source's parameters do not.
_READING_KEYS = (
    "pattern",
    "keep",
    "drop",
    "rename",
    "transcripts",
    "channel",
    "dates",
    "frame_rate",
    "copies",
)


@dataclass(frozen=True)
class SuiteSource:
    """A suite as written, not yet checked."""

    name: str
    where: str
    """What to call it in errors."""
    folder: Path
    """What its paths are relative to."""
    table: Mapping[str, Any]
    settings: tuple[tuple[str, Any], ...] = ()
    """Key paths and values, from `--set`."""

    def amended(self, defaults: Mapping[str, Any] = {}) -> dict[str, Any]:
        """The table with the settings made. They add to `defaults` where the suite left a table out."""
        table = {**defaults, **self.table}
        for key, value in self.settings:
            table = _assigned(table, key.split("."), value)
        corpus = table.get("corpus")
        path = corpus.get("path") if isinstance(corpus, Mapping) else None
        if not path:
            return table
        is_listing = Path(self.folder, Path(str(path)).expanduser()).is_file()
        return dict(_beside_corpus(table, str(Path(path).parent if is_listing else path)))


def _beside_corpus(value: Any, path: str) -> Any:
    """A text that starts with `{corpus}` is a path within the corpus's folder, such as its lexicon."""
    if isinstance(value, str) and value.partition("/")[0] == "{corpus}":
        return path + value.removeprefix("{corpus}")
    if isinstance(value, Mapping):
        return {key: _beside_corpus(item, path) for key, item in value.items()}
    return [_beside_corpus(item, path) for item in value] if isinstance(value, list) else value


def built_in_suites() -> dict[str, Path]:
    spec = find_spec("adaptbench_suites")
    folders = (spec and spec.submodule_search_locations) or ()
    return {path.stem: path for folder in folders for path in sorted(Path(folder).glob("*.toml"))}


def read_suite(suite: str | PathLike[str] | Mapping[str, Any]) -> SuiteSource:
    """From a file, the name of a built-in suite, or a dict shaped like a suite file."""
    if isinstance(suite, Mapping):
        return SuiteSource("suite", "the suite", Path.cwd(), suite)
    path, built_in = Path(suite), built_in_suites()
    if path.is_file():
        folder = path.resolve().parent
    elif str(suite) in built_in:
        path, folder = built_in[str(suite)], Path.cwd()
    else:
        known = [*built_in, *map(str, path.parent.glob("*.toml"))]
        raise InputError(
            f'There is no suite file or built-in suite "{suite}". {did_you_mean(str(suite), known)}'
        )
    try:
        table = tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{suite} cannot be read as UTF-8 text: {error}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{suite} is not valid TOML: {error}.{_line_at_fault(text, error)}") from None
    return SuiteSource(path.stem, str(suite), folder, table)


def _line_at_fault(text: str, error: tomllib.TOMLDecodeError) -> str:
    """With what cannot be seen, such as a no-break space from a web page, spelled out."""
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    hint = "\nWrite paths with / or in 'single quotes'." if "\\" in line else ""
    return f"\n  {printable(line[:200])}{hint}".rstrip()


def with_overrides(
    source: SuiteSource,
    corpus: str | PathLike[str] | None = None,
    pattern: str | None = None,
    background: str | PathLike[str] | None = None,
    settings: Iterable[str] | Mapping[str, Any] = (),
) -> SuiteSource:
    """`settings` are `key.path=value` strings, or a dict from key paths to values."""
    table = dict(source.table)
    for key, place in (("corpus", corpus), ("background", background)):
        if place is not None:
            before = table.get(key)
            kept = (
                {k: v for k, v in before.items() if k in _READING_KEYS} if isinstance(before, Mapping) else {}
            )
            # Typed in a shell, so relative to the working folder and not to the suite.
            table[key] = {**kept, "path": str(Path(place).resolve() if Path(place).exists() else place)}
    if pattern is not None:
        table = _assigned(table, ["corpus", "pattern"], pattern)
    parsed = settings.items() if isinstance(settings, Mapping) else map(_parsed, settings)
    return replace(source, table=table, settings=(*source.settings, *parsed))


def _parsed(setting: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not key or not equals:
        raise InputError(f'--set "{setting}" needs the form key=value, such as protocol.sessions=5.')
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError as error:
        if text.startswith(("[", "{")):
            raise InputError(
                f"--set \"{setting}\" is not valid TOML: {error}. Quote text within it: ['one', 'two']."
            ) from None
        return key, text  # a bare word needs no quotes


def _assigned(table: Any, keys: list[str], value: Any) -> dict[str, Any]:
    if isinstance(table, str):  # a method's bare name is short for a table
        table = {"use": table}
    if not isinstance(table, Mapping):
        raise InputError(f'--set cannot reach "{keys[0]}" inside {table!r}: set that whole entry.')
    first, *rest = keys
    return {**table, first: _assigned(table.get(first, {}), rest, value) if rest else value}
