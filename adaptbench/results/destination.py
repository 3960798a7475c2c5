"""Where a run is written, without ever harming what is there."""

import errno
import json
import os
import platform
import re
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import xxhash

from adaptbench.base import InputError
from adaptbench.base.errors import StorageError
from adaptbench.results.folder import earlier_runs, stored_record

_MACHINE = xxhash.xxh3_64_hexdigest(platform.node().encode())[:8]
_WORK_FOLDER = re.compile(
    r"\.(?P<run>.+?)\.(?:(?P<pid>\d+)@(?P<machine>\w{8})\.)?[0-9a-f]{8}\.(?P<tag>new|old)"
)
_ABANDONED_SECONDS = 24 * 3600
_TAKEN = (errno.ENOTEMPTY, errno.EEXIST)


def default_folder(*names: str) -> Path:
    """`runs/suite-corpus`. Names are users' text, so they cannot lead elsewhere."""
    return Path("runs", "-".join(re.sub(r"[^\w+-]+", "_", name) for name in names))


def require_replaceable(folder: Path) -> None:
    if _holds_something_else(folder):
        raise InputError(
            f"{folder} exists and is not a run folder, so it is left alone. Choose another --out."
        )
    if Path.cwd().is_relative_to(folder.resolve()):
        raise InputError(
            f"{folder} is replaced as a whole, so it cannot hold the working folder. Choose another --out."
        )


@contextmanager
def replacing(folder: Path, say: Callable[[str], None], keep_users_files: bool) -> Iterator[Path]:
    """An empty folder to fill. It takes the place of `folder` only once the block has ended well.

    A run with other results moves aside. So do the user's files in it, unless they are to be kept in place.
    """
    named, folder = folder, folder.resolve()
    new = _work_folder(folder, "new")
    try:
        new.mkdir(parents=True)
        _clear_abandoned(folder.parent, say)
        yield new
        _list_files(new)
        key = (stored_record(new) or {})["key"]
        # Each step is one rename, so runs that finish together take turns, and none is lost.
        displaced = []
        while not _renamed(new, folder):
            require_replaceable(folder)
            with suppress(FileNotFoundError):
                same = (stored_record(folder) or {}).get("key") == key
                displaced.append(folder.rename(_work_folder(folder, "old")) if same else _set_aside(folder))
        for old in displaced:
            same = (stored_record(old) or {}).get("key") == key
            if (same or keep_users_files) and _carry_over(old, folder) and same:
                shutil.rmtree(old)
            else:
                place = _set_aside(old, folder) if old.parent == folder.parent else old
                say(f"The earlier run in {named} is now in {_beside(named, place)}")
    except OSError as error:
        raise StorageError(
            f"Cannot write {folder}: {error.strerror}. Earlier results are intact, and the new ones are in "
            "the cache: make room or choose another --out, and run the same command again."
        ) from error
    finally:
        shutil.rmtree(new, ignore_errors=True)


def _holds_something_else(folder: Path) -> bool:
    """Another run may be taking its place just now, so a folder is judged only if it stayed put."""
    while True:
        try:
            inode = folder.stat().st_ino
            other = not folder.is_dir() or (any(folder.iterdir()) and not stored_record(folder))
            if not other or folder.stat().st_ino == inode:
                return other
        except (FileNotFoundError, NotADirectoryError):
            return False


def _work_folder(folder: Path, tag: str) -> Path:
    return folder.with_name(f".{folder.name}.{os.getpid()}@{_MACHINE}.{uuid.uuid4().hex[:8]}.{tag}")


def _renamed(source: Path, target: Path) -> bool:
    """False if something is there already."""
    with suppress(OSError):
        target.rmdir()  # only if it is empty
    try:
        source.rename(target)
    except OSError as error:
        if error.errno not in _TAKEN:
            raise
        return False
    return True


def _set_aside(run: Path, home: Path | None = None) -> Path:
    """Move a run to a free name among the earlier ones of `home`, which is by default where it is."""
    home, record = home or run, stored_record(run) or {}
    stamp = re.sub(r"\W", "", f"{record.get('created')}"[:19] + f"_{record.get('key')}"[:7])
    earlier_runs(home).mkdir(exist_ok=True)
    places = (earlier_runs(home) / f"{home.name}-{stamp}{f'-{n}' if n > 1 else ''}" for n in count(1))
    return next(place for place in places if _renamed(run, place))


def _beside(named: Path, place: Path) -> Path:
    """`place` as the user would spell it."""
    spelt = earlier_runs(named) / place.name
    return spelt if spelt.exists() else place


def _carry_over(old: Path, folder: Path) -> bool:
    """Move whatever the user had put among a run's files. False if some of it had to stay."""
    written, whole = {"run.json", *(stored_record(old) or {}).get("files", ())}, True
    for path in list(old.rglob("*")):
        name = path.relative_to(old)
        if name.as_posix() not in written and (path.is_symlink() or not path.is_dir()):
            try:
                (folder / name).parent.mkdir(exist_ok=True, parents=folder.exists())
                if moved := not os.path.lexists(folder / name):
                    path.rename(folder / name)
            except OSError:
                moved = False
            whole &= moved
    return whole


def _clear_abandoned(parent: Path, say: Callable[[str], None]) -> None:
    """Delete the unfinished folders of killed runs, and bring back any whole run that one had hidden."""
    for path in list(parent.glob(".*")):
        with suppress(OSError):  # another run got there first
            if (name := _WORK_FOLDER.fullmatch(path.name)) and _is_abandoned(path, name):
                if name["tag"] == "new":
                    shutil.rmtree(path)
                else:
                    say(f"A run that was interrupted left {_set_aside(path, parent / name['run'])}")


def _is_abandoned(path: Path, name: re.Match[str]) -> bool:
    import psutil

    if name["machine"] == _MACHINE:
        return not psutil.pid_exists(int(name["pid"]))
    return time.time() - path.stat().st_ctime > _ABANDONED_SECONDS


def _list_files(folder: Path) -> None:
    """Note in run.json which files the run wrote: any other is the user's."""
    record = stored_record(folder) or {}
    record["files"] = sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )
    (folder / "run.json").write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")
