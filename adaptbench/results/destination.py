"""Where a run is written, without ever harming what is there."""

import json
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from adaptbench.base import InputError
from adaptbench.base.errors import StorageError
from adaptbench.results.folder import stored_record


def default_folder(*names: str) -> Path:
    """`runs/suite-corpus`. Names are users' text, so they cannot lead elsewhere."""
    return Path("runs", "-".join(re.sub(r"[^\w+-]+", "_", name) for name in names))


def require_replaceable(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or (any(folder.iterdir()) and not stored_record(folder))):
        raise InputError(
            f"{folder} exists and is not a run folder, so it is left alone. Choose another --out."
        )
    if Path.cwd().is_relative_to(folder.resolve()):
        raise InputError(
            f"{folder} is replaced as a whole, so it cannot hold the working folder. Choose another --out."
        )


@contextmanager
def replacing(folder: Path, keep_earlier_as: Path | None) -> Iterator[Path]:
    """An empty folder to fill. It takes the place of `folder` only once the block has ended well."""
    folder = folder.resolve()
    new, old = (folder.with_name(f".{folder.name}.{uuid.uuid4().hex[:8]}.{tag}") for tag in ("new", "old"))
    try:
        new.mkdir(parents=True)
        yield new
        _list_files(new)
        require_replaceable(folder)
        if folder.exists():
            old = keep_earlier_as or old
            old.parent.mkdir(exist_ok=True)
            folder.rename(old)
        new.rename(folder)
        if old.exists() and not keep_earlier_as:
            _clear_away(old, folder)
    except OSError as error:
        raise StorageError(
            f"Cannot write {folder}: {error.strerror}. Earlier results are intact, and the new ones are in "
            "the cache: make room or choose another --out, and run the same command again."
        ) from error
    finally:
        shutil.rmtree(new, ignore_errors=True)


def _clear_away(old: Path, folder: Path) -> None:
    """Delete the earlier run's files, and carry over whatever the user had put among them."""
    written = {"run.json", *(stored_record(old) or {}).get("files", ())}
    for path in list(old.rglob("*")):
        name = path.relative_to(old)
        if name.as_posix() not in written and (path.is_symlink() or not path.is_dir()):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if not (folder / name).exists():
                path.rename(folder / name)
    shutil.rmtree(old)


def _list_files(folder: Path) -> None:
    """Note in run.json which files the run wrote: any other is the user's."""
    record = stored_record(folder) or {}
    record["files"] = sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )
    (folder / "run.json").write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")
