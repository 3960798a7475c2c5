"""The `systems` folder of a run.

index.json   each system's methods, and a tree that names the files of what it learned
DIGEST.part  an archive, named by its content, so that what cells share is stored once
DIGEST.*     a small file that one of the methods reads
"""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from adaptbench.base import InputError, State
from adaptbench.base.archive import DamagedArchive, read_flattened, write_archive
from adaptbench.base.stored import flatten, rebuild
from adaptbench.engine import Stage
from adaptbench.results.folder import FORMAT
from adaptbench.results.migrations import migrated_index, migrated_part

_LARGEST_COPY = 10_000_000


class Store:
    def __init__(self, run_folder: Path) -> None:
        self.folder = run_folder / "systems"
        self._names: dict[str, str] = {}

    def put(self, tree: Any) -> Any:
        """`tree` with each stage's value written out, and the file's name in its place."""
        if isinstance(tree, Stage):
            if tree.key not in self._names:
                self._names[tree.key] = self.put_state(tree.value())["part"]
            return {"part": self._names[tree.key]}
        if isinstance(tree, Mapping):
            return {key: self.put(item) for key, item in tree.items()}
        return [self.put(item) for item in tree] if isinstance(tree, list | tuple) else tree

    def put_state(self, state: State) -> dict[str, str]:
        tree, arrays = flatten(state)
        digest = xxhash.xxh3_64(
            json.dumps([tree, [(each.dtype.str, each.shape) for each in arrays]]).encode()
        )
        for array in arrays:
            digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        path = self.folder / f"{digest.hexdigest()}.part"
        if not path.exists():
            write_archive(path, state)
        return {"part": path.name}

    def put_file(self, path: Path) -> str:
        """The name of a copy; or the whole path of a folder or a large file, which stays where it is."""
        if not path.is_file() or path.stat().st_size > _LARGEST_COPY:
            return path.resolve().as_posix()
        name = xxhash.xxh3_64_hexdigest(path.read_bytes()) + "".join(path.suffixes)
        return Path(shutil.copyfile(path, self.folder / name)).name

    def get(self, tree: Any) -> Any:
        """The inverse of `put`."""
        if isinstance(tree, list):
            return [self.get(item) for item in tree]
        if not isinstance(tree, dict):
            return tree
        if "part" not in tree:
            return {key: self.get(item) for key, item in tree.items()}
        path = self.folder / Path(tree["part"]).name
        try:
            stored, arrays = read_flattened(path)
            return rebuild(migrated_part(stored, len(arrays)), arrays)
        except (OSError, DamagedArchive):
            raise _damaged(path) from None
        except LookupError as error:
            raise InputError(f"{path}: {error}") from None

    def write_index(self, index: Mapping[str, Any]) -> None:
        text = json.dumps({"format": FORMAT, **index}, ensure_ascii=False)
        (self.folder / "index.json").write_text(text, encoding="utf-8")

    def read_index(self) -> dict[str, Any]:
        try:
            index: dict[str, Any] = json.loads((self.folder / "index.json").read_bytes())
        except (OSError, ValueError):
            raise _damaged(self.folder / "index.json") from None
        if index.get("format") not in range(1, FORMAT + 1):
            raise InputError(
                f"{self.folder} has format {index.get('format')}; this adaptbench reads {FORMAT}."
            )
        return migrated_index(index) if index["format"] == 1 else index


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is missing or damaged. Copy the whole run folder, or run the suite again.")
