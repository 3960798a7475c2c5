"""Which files a plugin's code really imports and opens, as Python's audit events tell.

A file is put down to every module on the stack, and stays there for the life of that module. So a later stage
that gets its content from `functools.cache`, or from a global, still depends on it.
"""

import os
import re
import sys
import sysconfig
import time
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache, wraps
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple

import xxhash

from adaptbench import IMPORTED_NS
from adaptbench.base.files import Stamp, file_digest, stamp_of

NUMERIC_LIBRARIES = ("numpy", "scipy", "soundfile", "soxr")
"""Their versions are in every key."""
LIBRARIES = "<libraries>"
"""Stands for all other installed libraries, as the reader of a file."""

_STANDARD = sysconfig.get_path("stdlib") + os.sep
_FRAMEWORK = re.escape(str(Path(__file__).parents[1]) + os.sep)
_NO_INPUT = re.compile(rf"^(<|/proc/|/sys/|/dev/(?!shm/)|{_FRAMEWORK})|__pycache__|\.(pyc|stage)$")
_BUILT_IN = tuple(getattr(find_spec("adaptbench_plugins"), "submodule_search_locations", ()))
_CALLERS_OF_PLUGINS = ("adaptbench.engine.graph.", "adaptbench.registry.")
_MODULE_FINDERS = ("importlib._bootstrap", "importlib.metadata", "importlib_metadata", "pkgutil", "zipimport")
_WRITING = os.O_WRONLY | os.O_RDWR
_LARGEST_DIGESTED = 32 << 20
# Files' times come from a coarser clock than `time.time_ns`.
_CLOCK_TICK_NS = 20_000_000


class Version(NamedTuple):
    """Of a file, or of a folder's list of names. With no stamp, it did not exist."""

    stamp: Stamp | None
    digest: str = ""
    """Lets it pass after a touch, or an edit that was undone. Large files and libraries go without."""

    def holds(self, path: str) -> bool:
        now = stamp_of(path)
        return now == self.stamp or bool(now and self.digest and self.digest == _digest(path, now))


UNKNOWN = Version(Stamp(-1, 0, 0, 0))
"""What is in memory may be older than the file."""


@dataclass
class Activity:
    """What happened within one `watching` block."""

    declared: Container[str] = ()
    read: set[tuple[str, Version]] = field(default_factory=set)
    """Each file, as it was whenever it was opened."""
    spawned_ns: int | None = None


class _Watch:
    def __init__(self) -> None:
        self.read_by: dict[str, dict[str, Version]] = {}
        """By the file of a local module, or by `LIBRARIES`."""
        self.sources: dict[str, bytes | None] = {}
        """By a local module's file: what this process executed."""
        self.supplied: dict[str, bytes] = {}
        """Files that are executed from this source, and not from the disk."""
        self.changes = 0
        """Grows whenever anything here does."""
        self.active: list[Activity] = []
        self.listening: list[set[str]] = []
        self._written: set[str] = set()
        self._loaded_ns: dict[str, int] = {}
        self._libraries: dict[str, Version] = {}
        self._library_data: set[str] = set()
        self._handlers: dict[str, Callable[..., None]] = {
            "exec": self._on_exec,
            "import": self._on_import,
            "open": self._on_open,
            "os.listdir": self._on_listing,
            "os.scandir": self._on_listing,
            "sqlite3.connect": self._on_native_open,
            "ctypes.dlopen": self._on_native_open,
            "subprocess.Popen": lambda _, arguments, *__: self._on_spawn(arguments),
            "os.system": self._on_spawn,
        }

    def hook(self) -> Callable[[str, tuple[Any, ...]], None]:
        handlers = self._handlers

        def on_event(event: str, arguments: tuple[Any, ...]) -> None:  # called for every `id()` too
            if event in handlers:
                with suppress(OSError, IndexError):  # no working folder; another thread's block has ended
                    handlers[event](*arguments)

        return on_event

    def source_of(self, file: str) -> bytes | None:
        """What this process executed, or would. None if the file has changed since, to what is not known."""
        if file in self.sources:
            return self.sources[file]
        if file in self.supplied:
            return self.supplied[file]
        self.sources[file] = None if self._newer_than_loaded(file, file) else Path(file).read_bytes()
        return self.sources[file]

    def libraries(self) -> dict[str, Version]:
        """The files of every library in this process. Which of them another one uses cannot be seen."""
        namespaces = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
        files = {each.get("__file__") for each in namespaces} | self._library_data
        for file in files - self._libraries.keys():
            if isinstance(file, str) and is_library(file):
                is_stale = file not in self._library_data and self._newer_than_loaded(file, file)
                self._libraries[file] = UNKNOWN if is_stale else Version(stamp_of(file))
        return self._libraries

    def suspect(self, module_file: str, paths: Iterable[str]) -> None:
        """Take these files as read by the module, since compiled code may do that unseen.

        It may write them too, so they get no digest: a change reruns the stage, and does not fail it.
        """
        known = self.read_by.setdefault(module_file, {})
        for path in paths:
            if path not in known and path not in self._written and path not in self.active[-1].declared:
                known[path] = (
                    UNKNOWN if self._newer_than_loaded(path, module_file) else Version(stamp_of(path))
                )
                self.changes += 1

    def begin_run(self) -> None:
        """What a plugin wrote in an earlier run is an input like any other."""
        self._written.clear()

    def edited(self, activity: Activity) -> list[str]:
        """Files that changed under the block. Those that it made or removed itself are no inputs."""
        edited = []
        for path, version in list(activity.read):
            if version.stamp and path not in self._written and (now := stamp_of(path)) != version.stamp:
                if now is None or self._made_by_child(now, activity):
                    self._forget(path)
                elif version.digest and Path(path).is_file() and not version.holds(path):
                    edited.append(path)
        return edited

    def _newer_than_loaded(self, path: str, module_file: str) -> bool:
        stamp = stamp_of(path)
        return bool(stamp and stamp.changed_ns > self._loaded_ns.get(module_file, IMPORTED_NS))

    def _on_exec(self, code: Any) -> None:
        if not isinstance(code, CodeType) or code.co_name != "<module>":
            return
        file = code.co_filename
        if _NO_INPUT.search(file) or _is_standard(file):
            return
        self._on_import("", file)
        self.read_by.pop(file, None)
        self.sources.pop(file, None)
        if not is_library(file):
            with suppress(OSError):
                self.sources[file] = self.supplied.get(file) or Path(file).read_bytes()

    def _on_import(self, _: str, file: str | None, *__: Any) -> None:
        """The event has a file only for a compiled module."""
        if file:
            self._loaded_ns[file] = time.time_ns()
            self._libraries.pop(file, None)
            self.changes += 1
            if self.active and file not in self.supplied and not is_library(file) and not _is_standard(file):
                self._note(file, [] if file.startswith(_BUILT_IN) else _readers(importing=True))

    def _on_open(self, target: Any, _: Any, flags: int) -> None:
        if (self.active or self.listening) and isinstance(target, str | bytes | os.PathLike):
            path = os.fsdecode(target)
            if _NO_INPUT.search(path) or _is_standard(path):
                return
            if self.listening and not self.active and not is_library(path):
                self.listening[-1].add(path)
            if not self.active or not (readers := _readers()):
                return
            if flags & _WRITING:
                self._forget(path)
            elif not is_library(path):
                self._note(path, readers)
            elif path not in self._library_data:
                self._library_data.add(path)
                self.changes += 1

    def _on_listing(self, target: Any) -> None:
        self._on_open(target, None, os.O_RDONLY)

    def _on_native_open(self, target: Any) -> None:
        if (
            self.active
            and isinstance(target, str | os.PathLike)
            and not is_library(path := os.fspath(target))
        ):
            for reader in _readers() if stamp_of(path) else ():
                self.suspect(reader, [path])

    def _on_spawn(self, command: Any) -> None:
        if self.active and (readers := _readers()):
            words = os.fsdecode(command).split() if isinstance(command, str | bytes) else command
            for word in words:
                if isinstance(word, str | bytes | os.PathLike) and os.path.isfile(word):  # noqa: PTH113
                    self._note(os.fsdecode(word), readers)
            self.active[-1].spawned_ns = self.active[-1].spawned_ns or time.time_ns()

    def _note(self, path: str, readers: list[str]) -> None:
        activity = self.active[-1]
        if not readers or path in self._written or path in activity.declared:
            return
        stamp = stamp_of(path)
        if stamp and self._made_by_child(stamp, activity):
            self._forget(path)
            return
        version = Version(stamp, _digest(path, stamp) if stamp else "")
        activity.read.add((path, version))
        # A path that was built from the working folder leads elsewhere in another.
        for name in {path, path.removeprefix(os.getcwd() + os.sep)}:  # noqa: PTH109
            for reader in readers:
                if (known := self.read_by.setdefault(reader, {})).get(name) != version:
                    known[name] = version
                    self.changes += 1

    def _forget(self, path: str) -> None:
        if path not in self._written:
            self._written.add(path)
            for known in list(self.read_by.values()):
                for name in {path, path.removeprefix(os.getcwd() + os.sep)} & known.keys():  # noqa: PTH109
                    del known[name]
                    self.changes += 1

    @staticmethod
    def _made_by_child(stamp: Stamp, activity: Activity) -> bool:
        return activity.spawned_ns is not None and stamp.changed_ns > activity.spawned_ns - _CLOCK_TICK_NS


WATCH = _Watch()
sys.addaudithook(WATCH.hook())


@contextmanager
def watching(declared: Container[str] = ()) -> Iterator[Activity]:
    """Record what plugins read within the block, apart from the files that are `declared` to the caller."""
    _audit_soundfile()
    WATCH.active.append(activity := Activity(declared))
    try:
        yield activity
    finally:
        WATCH.active.pop()


@contextmanager
def opened_files() -> Iterator[set[str]]:
    """Whatever this process opens within the block, outside its stages."""
    WATCH.listening.append(set())
    try:
        yield WATCH.listening[-1]
    finally:
        WATCH.listening.pop()


def is_library(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


def is_covered(module: str) -> bool:
    """Whether the framework's own digest, or Python's version, stands for this module."""
    top = module.partition(".")[0]
    return top in sys.stdlib_module_names or top in ("adaptbench", "pydantic", *NUMERIC_LIBRARIES)


def _is_standard(file: str) -> bool:
    return file.startswith(_STANDARD) and not is_library(file)


def _readers(importing: bool = False) -> list[str]:
    """The plugins' modules and libraries on whose behalf the present call is made."""
    readers: dict[str, None] = {}
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals is globals():
        frame = frame.f_back
    while frame and not (name := str(frame.f_globals.get("__name__"))).startswith(_CALLERS_OF_PLUGINS):
        if not readers and not importing and name.startswith(_MODULE_FINDERS):
            break
        if not is_covered(name):
            file = frame.f_code.co_filename
            readers[file] = None
            if is_library(file):
                readers[LIBRARIES] = None
        frame = frame.f_back
    return list(readers)


@lru_cache(maxsize=4096)
def _digest(path: str, stamp: Stamp) -> str:
    with suppress(OSError):
        if (found := Path(path)).is_dir():
            names = sorted(each.name for each in found.iterdir() if each.name != "__pycache__")
            return xxhash.xxh3_128_hexdigest(ascii(names).encode())
        if found.is_file() and stamp.size <= _LARGEST_DIGESTED:
            return file_digest(found)
    return ""


@cache
def _audit_soundfile() -> None:
    """libsndfile opens files itself, so Python raises no event for them."""
    import soundfile

    construct = soundfile.SoundFile.__init__

    @wraps(construct)
    def audited(self: Any, file: Any, mode: str | None = "r", *more: Any, **options: Any) -> None:
        WATCH._on_open(file, mode, os.O_RDONLY if mode in ("r", None) else os.O_RDWR)
        construct(self, file, mode, *more, **options)

    soundfile.SoundFile.__init__ = audited
