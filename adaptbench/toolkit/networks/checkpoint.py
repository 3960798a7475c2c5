"""Finding a pretrained network's files, and knowing exactly which weights they hold."""

import json
import re
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, TypeAlias

import psutil
import xxhash
from pydantic import Field, ValidationInfo, model_validator

from adaptbench.base import InputError, Stored, Unsuitable
from adaptbench.methods import Method

Precision: TypeAlias = Literal["auto", "float32", "bfloat16"]

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_COMMIT = re.compile(r"[0-9a-f]{40}")
# Never pickled weights, and never code.
_FILES = ("*.json", "*.txt", "*.model", "model*.safetensors")
_WORKER_BYTES = 3 << 30


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers"))):
        raise Unsuitable('Pretrained networks need the extra "neural". In the clone: pip install ".[neural]"')


@dataclass(frozen=True)
class Checkpoint(Stored):
    """A network's files, and how to compute with them. It names the weights and does not hold them."""

    source: str
    """A name on the Hugging Face hub, or the absolute path of a folder."""
    revision: str
    """The hub's commit, or a digest of the folder."""
    precision: str = "float32"
    device: str = "auto"

    def folder(self) -> Path:
        """Where the files are on this machine. A hub's are downloaded the first time."""
        require_extra()
        if not Path(self.source).is_absolute():
            return _downloaded(self.source, self.revision, _FILES)
        if _digest_of(Path(self.source)) != self.revision:
            raise Unsuitable(f"The files in {self.source} are not those of revision {self.revision}.")
        return Path(self.source)

    def settings(self, name: str = "config.json") -> dict[str, Any]:
        """One of its JSON files, read without loading the network."""
        try:
            return dict(json.loads((self.folder() / name).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise Unsuitable(f"{self.source} has no readable {name}: {error}") from None

    def require_weights(self) -> None:
        if not any(self.folder().glob("model*.safetensors")):
            raise Unsuitable(
                f"{self.source} has no model.safetensors. Other formats can hold code, and are not loaded: "
                "convert it with save_pretrained, and give that folder."
            )

    def is_a(self, *endings: str) -> bool:
        """Whether the class that saved it has a name with one of these endings."""
        return any(name.endswith(endings) for name in self.settings().get("architectures") or ())

    @property
    def depth(self) -> int:
        """The encoder's layers."""
        settings = self.settings()
        return int(
            settings.get("encoder_layers") or settings.get("encoder_config", settings)["num_hidden_layers"]
        )

    @property
    def device_in_use(self) -> str:
        import torch

        return self.device if self.device != "auto" else "cuda" if torch.cuda.is_available() else "cpu"


class FromCheckpoint(Method):
    """Base of a model or a front-end that loads a network. `revision` and `precision` are settled at once."""

    source: str = Field(description="A name on the Hugging Face hub, or a folder made by `save_pretrained`.")
    revision: str = Field("main", description="The hub's branch, tag or commit. A run records the commit.")
    precision: Precision = Field(
        "auto", description="Of the matrix products. `auto` is bfloat16 where the hardware has it."
    )
    device: str = Field(
        "auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="`auto` is a CUDA GPU if there is one."
    )

    @model_validator(mode="after")
    def _settled(self, info: ValidationInfo) -> "FromCheckpoint":
        """The parameters are the cache key, and neither a name nor `auto` says what will be computed."""
        try:
            require_extra()
            source, revision = _pinned(self.source, self.revision, (info.context or {}).get("folder", "."))
        except InputError as error:
            raise ValueError(str(error)) from None
        precision = self.precision
        if precision == "auto":
            precision = "bfloat16" if _has_bfloat16(self.checkpoint.device_in_use) else "float32"
        vars(self).update(source=source, revision=revision, precision=precision)
        return self

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.source, self.revision, self.precision, self.device)

    @property
    def most_workers(self) -> int:
        if self.checkpoint.device_in_use != "cpu":
            return 1
        weights = sum(each.stat().st_size for each in self.checkpoint.folder().glob("model*.safetensors"))
        return max(1, int(psutil.virtual_memory().available) // max(_WORKER_BYTES, 3 * weights))

    def require_usable(self) -> None:
        """For `check`. It downloads the weights, so that a failure stops the run before any work."""
        import torch

        self.checkpoint.settings()
        self.checkpoint.require_weights()
        kind, _, number = self.device.partition(":")
        if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
            raise Unsuitable(f'{self.name} has device = "{self.device}", but torch finds no such GPU.')


def _pinned(source: str, revision: str, relative_to: str | Path) -> tuple[str, str]:
    folder = Path(relative_to, Path(source).expanduser()).resolve()
    if folder.is_dir():
        return str(folder), _digest_of(folder) if revision == "main" else revision
    if not _HUB_NAME.fullmatch(source) or folder.exists():
        raise InputError(f"{folder} is not a folder.")
    if _COMMIT.fullmatch(revision):
        return source, revision
    return source, _downloaded(source, revision, ("config.json",)).name


@cache
def _downloaded(name: str, revision: str, files: tuple[str, ...]) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        with disable_progress_bars():
            return Path(snapshot_download(name, revision=revision, allow_patterns=list(files)))
    except Exception as error:  # the hub's client raises those of whichever HTTP library it is built on
        raise Unsuitable(
            f'"{name}" is no folder, and the Hugging Face hub did not give it. Check the name and the '
            f"connection, or give a folder that holds the model. The hub's client says: {error}"
        ) from None


def _digest_of(folder: Path) -> str:
    if not folder.is_dir():
        raise Unsuitable(f"The network's folder {folder} is gone. A run does not copy it, so put it back.")
    files = sorted(file for pattern in _FILES for file in folder.glob(pattern))
    return _digest(tuple((file, file.stat().st_size, file.stat().st_mtime_ns) for file in files))


@cache
def _digest(files: tuple[tuple[Path, int, int], ...]) -> str:
    digest = xxhash.xxh3_128()
    for file, size, _ in files:
        digest.update(f"{file.name}:{size}:".encode())
        with file.open("rb") as stream:
            while chunk := stream.read(1 << 22):
                digest.update(chunk)
    return digest.hexdigest()


def _has_bfloat16(device: str) -> bool:
    import torch

    if device != "cpu":
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
