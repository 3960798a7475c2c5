"""The utterances in a folder, labelled by a pattern."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

from adaptbench.base import InputError, counted, listing
from adaptbench.base.files import files_under
from adaptbench.data.corpus.matrices import MATRIX_SUFFIXES
from adaptbench.data.corpus.order import natural
from adaptbench.data.corpus.pattern import Pattern
from adaptbench.data.corpus.recordings import AUDIO_SUFFIXES
from adaptbench.data.corpus.utterance import Utterance

_SUFFIXES = tuple(AUDIO_SUFFIXES | MATRIX_SUFFIXES)
_HIDDEN = (".", "__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found", "@eaDir")


def read_folder(root: Path, pattern: Pattern, note: Callable[[str], None]) -> list[Utterance]:
    """An utterance for each audio or feature file that fits. Its ID is its path within the folder."""
    utterances, missed = [], []
    for name, path in _files(root):
        # Without its suffix first, so that "{speaker}_{session}" does not take "1.wav" for a session.
        if fields := pattern.match(name.rpartition(".")[0]) or pattern.match(name):
            speaker, session = fields.pop("speaker"), fields.pop("session", "")
            utterances.append(Utterance(name, speaker, session, fields.pop("text", None), path, extra=fields))
        else:
            missed.append(name)
    missed.sort(key=natural)
    if not utterances and not missed:
        raise InputError(f"{root} holds no audio or feature files, nor a wav.scp or Lhotse manifests.")
    if not utterances:
        raise InputError(
            f'The pattern "{pattern.text}" fits no file in {root}, which holds {listing(missed, 3)}.\n'
            f'Start from --pattern "{_shape(missed[0])}", and write {{speaker}}, {{session}} and {{text}} '
            "for the stars that hold them."
        )
    if missed:
        note(f'The pattern "{pattern.text}" misses {counted(len(missed), "file")}: {listing(missed, 3)}.')
    return utterances


def _shape(name: str) -> str:
    """`one/ann_3.wav` as `*/*_*.wav`."""
    stem, _, suffix = name.rpartition("/")[2].rpartition(".")
    return "*/" * name.count("/") + re.sub(r"[^-_. ]+", "*", stem) + f".{suffix}"


def _files(folder: Path) -> list[tuple[str, Path]]:
    try:
        found = [
            (name, path) for name, path in files_under(folder, _HIDDEN) if name.lower().endswith(_SUFFIXES)
        ]
    except OSError as error:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}.") from None
    return [(unicodedata.normalize("NFC", name), path) for name, path in found]
