"""Downloading, verifying and unpacking a public corpus."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from adaptbench.base import InputError
from adaptbench.base.errors import StorageError
from adaptbench.data.corpus.recordings import AUDIO_SUFFIXES

STALL_SECONDS = 30.0
"""A download is given up when the server sends nothing for so long."""

Received = Callable[[int, int], None]
"""Told the bytes received so far and their total, which is 0 if the server does not say."""


@dataclass(frozen=True)
class Download:
    """A corpus as a .tar.gz archive on the web."""

    url: str
    inside: str
    """The archive's folder that holds the corpus."""
    size: str
    licence: str
    credit: str
    sha256: str | None = None
    commit: str | None = None
    """For an archive that Git makes on demand, whose bytes, and so its checksum, may change."""
    recordings: int = 1
    """The fewest audio files that it can hold."""

    @classmethod
    def from_github(cls, repository: str, commit: str, inside: str, **facts: Any) -> Self:
        url = f"https://github.com/{repository}/archive/{commit}.tar.gz"
        return cls(url, f"{repository.partition('/')[2]}-{commit}/{inside}", commit=commit, **facts)

    @staticmethod
    def folder(name: str) -> Path:
        """Where the corpus of this name is, once fetched."""
        from platformdirs import user_data_path

        home = os.environ.get("ADAPTBENCH_CORPORA") or user_data_path("adaptbench") / "corpora"
        return Path(home).expanduser().resolve() / name

    def fetch(self, name: str, origin: str, received: Received) -> None:
        """From an address, or a copy of the archive. The corpus's folder appears whole or not at all."""
        from tempfile import TemporaryDirectory

        target = self.folder(name)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=f".{name}-", dir=target.parent) as scratch:
                archive = (
                    _download(origin, Path(scratch, "archive"), received) if "://" in origin else Path(origin)
                )
                self._unpack(archive, Path(scratch, "unpacked")).rename(target)
        except ValueError as error:
            raise InputError(
                f"{origin} is not a whole copy of {name}: {error}. Nothing was kept; try again."
            ) from None
        except OSError as error:
            raise StorageError(
                f"Cannot write to {target.parent}: {error.strerror}. Set ADAPTBENCH_CORPORA to "
                "another folder."
            ) from None

    def _unpack(self, archive: Path, into: Path) -> Path:
        import gzip
        import tarfile
        import zlib

        import pooch

        if not archive.is_file():
            raise InputError(f"{archive} does not exist.")
        if self.sha256 and pooch.file_hash(str(archive)) != self.sha256:
            raise ValueError("its SHA-256 is not the published one")
        try:
            with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
                if self.commit and tar.pax_headers.get("comment") != self.commit:
                    raise ValueError(f"it is not of commit {self.commit}")
                for member in tar:
                    if member.isfile() and (content := tar.extractfile(member)):  # no links, no devices
                        _save(content, into, member.name)
                stream.read()  # gzip checks its CRC only at the very end
        except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"it cannot be unpacked ({error})") from None
        corpus = into / self.inside
        found = sum(path.suffix.lower() in AUDIO_SUFFIXES for path in corpus.rglob("*"))
        if found < self.recordings:
            raise ValueError(f"it has {found:,} of {self.recordings:,} recordings")
        return corpus


def _save(content: IO[bytes], folder: Path, name: str) -> None:
    path = (folder / name).resolve()
    if not path.is_relative_to(folder):
        raise ValueError(f"its file {name} lies outside it")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)


@dataclass
class _Bar:
    """The progress bar that pooch expects."""

    received: Received
    total: int = 0
    done: int = 0

    def update(self, size: int) -> None:
        self.done += size
        self.received(self.done, self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass


def _download(url: str, archive: Path, received: Received) -> Path:
    import pooch
    from requests import RequestException

    try:
        downloader = pooch.HTTPDownloader(_Bar(received), chunk_size=1 << 16, timeout=STALL_SECONDS)
        downloader(url, str(archive), None)
    except RequestException as error:
        raise InputError(
            f"The download from {url} failed: {error}\nTry again, or get the archive another way "
            "and give it with --from."
        ) from None
    return archive
