"""The folder that `show` writes: pictures, sounds, and a page that holds both."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from jinja2 import Environment, PackageLoader

from adaptbench.base import InputError, blocks
from adaptbench.base.errors import StorageError
from adaptbench.cli.clip_views.drawing import Row, draw
from adaptbench.cli.clip_views.views import ClipViews
from adaptbench.data import Audio

_MARK = "adaptbench show"
_CONDITIONS_ABREAST = 4


def write_views(clip_views: ClipViews, folder: Path) -> list[Path]:
    """The files written, the page first."""
    page = folder / "index.html"
    ours = page.is_file() and f'content="{_MARK}"'.encode() in page.read_bytes()
    if folder.exists() and not ours and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} holds other files, so it is left alone. Choose another --out.")
    written: list[Path] = []

    def new_file(suffix: str, *labels: str) -> Path:
        stem = "_".join(re.sub(r"[^\w+=-]+", "-", label).strip("-")[:60] for label in labels)
        while (folder / f"{stem}{suffix}").name.casefold() in {each.name.casefold() for each in written}:
            stem += "_"
        written.append(folder / f"{stem}{suffix}")
        return written[-1]

    sounds = [each for row in _all_rows(clip_views) for each in row.values() if isinstance(each, Audio)]
    # One gain for all, so that loudness can be compared and nothing clips.
    gain = 1 / max(1.0, *(float(np.abs(each.mono).max()) for each in sounds))

    def sound(audio: Any, *labels: str) -> str | None:
        if not isinstance(audio, Audio):
            return None
        soundfile.write(path := new_file(".wav", *labels), audio.mono * gain, audio.rate, "PCM_24")
        return path.name

    def pictures(frontend: str) -> Iterator[str]:
        rows: dict[str, Row] = {
            "input": clip_views.corrupted,
            **{f"after {step}": row for step, row in clip_views.views[frontend].items()},
        }
        for some in blocks(len(clip_views.corrupted), _CONDITIONS_ABREAST):
            figure = draw(
                f"{clip_views.clip} through the front-end {frontend}", rows, list(clip_views.corrupted)[some]
            )
            more = [str(some.start // _CONDITIONS_ABREAST + 1)] if some.start else []
            figure.savefig(path := new_file(".png", frontend, *more), dpi=110)
            yield path.name

    try:
        folder.mkdir(parents=True, exist_ok=True)
        page.write_text(
            f'<meta name="generator" content="{_MARK}">'
        )  # so that a stopped command can be repeated
        listening = {"input": [sound(audio, label) for label, audio in clip_views.corrupted.items()]}
        for frontend, rows in clip_views.views.items():
            for step, row in rows.items():
                if any(
                    files := [sound(row.get(label), label, frontend, step) for label in clip_views.corrupted]
                ):
                    listening[f"{frontend}: after {step}"] = files
        looking = {frontend: list(pictures(frontend)) for frontend in clip_views.views}
        template = Environment(loader=PackageLoader(__package__, "."), autoescape=True).get_template(
            "page.jinja"
        )
        page.write_text(
            template.render(clip_views=clip_views, listening=listening, looking=looking, mark=_MARK), "utf-8"
        )
    except (OSError, soundfile.SoundFileError) as error:
        raise StorageError(f"Cannot write {folder}: {error}") from error
    return [page, *written]


def _all_rows(clip_views: ClipViews) -> list[Row]:
    return [clip_views.corrupted, *(row for rows in clip_views.views.values() for row in rows.values())]
