"""An exported protocol as Kaldi data directories."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from adaptbench.base import InputError, listing


def kaldi_ids(utterances: pd.DataFrame) -> pd.Series:
    """Kaldi wants each ID to start with its speaker. `+` sorts before all that is usual in their names."""
    speakers, own = _token(utterances["speaker"]), _token(utterances["utterance"])
    ids = own.where(speakers == "", speakers + "+" + own)
    for names, tokens in ((utterances["utterance"], ids), (utterances["speaker"], speakers)):
        if (alike := names.groupby(tokens).transform("nunique") > 1).any():
            raise InputError(
                f"These names differ only in spaces, which Kaldi forbids: {listing(names[alike].unique())}."
            )
    return ids


def write_kaldi(folder: Path, utterances: pd.DataFrame, trials: pd.DataFrame, audio_root: Path) -> None:
    """A directory for each role and step, and each step's trials in the order of trials.csv."""
    names = utterances["role"].where(utterances["role"] != "adapt", "adapt" + utterances["step"].astype(str))
    for name, own in utterances.groupby(names):
        own, directory = own.sort_values("kaldi_id"), folder / str(name)
        directory.mkdir(parents=True)
        ids = own["kaldi_id"]
        speakers = _token(own["speaker"]).where(own["speaker"] != "", ids)
        _write(directory / "wav.scp", ids, (f"{audio_root / path}" for path in own["path"]))
        _write(directory / "utt2spk", ids, speakers)
        by_speaker = ids.groupby(speakers).agg(" ".join)
        _write(directory / "spk2utt", by_speaker.index, by_speaker)
        if own["text"].notna().all():
            _write(directory / "text", ids, own["text"])
    tests = utterances[utterances["role"] == "test"].set_index("utterance")["kaldi_id"]
    for step, own in trials.groupby("step"):
        _write(folder / f"trials{step}", _token(own["speaker"]), own["utterance"].map(tests))


def _token(names: pd.Series) -> pd.Series:
    return names.str.replace(r"\s", "_", regex=True)


def _write(path: Path, keys: Iterable[str], values: Iterable[str]) -> None:
    lines = (f"{key} {value}\n" for key, value in zip(keys, values, strict=True))
    path.write_text("".join(lines), encoding="utf-8", newline="\n")
