"""`utterances.parquet`: what the corpus says of each clip, by which results can be split."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from adaptbench.data import Clip, Description

FILE = "utterances.parquet"
BUILT_IN = ("session", "text", "duration")
"""The columns that any corpus may have. The others are its own, such as `gender`."""


def write_utterances(folder: Path, clips: Sequence[Clip], ready_made: Description | None) -> None:
    """Labels stay text, as the corpus gave them. Ready-made embeddings have no `duration`."""
    own = dict.fromkeys(name for clip in clips for name in clip.utterance.extra if name != "id")
    columns = {
        name: pd.Categorical(values)
        for name in (*own, "session", "text")
        if any(values := [clip.utterance.column(name) or None for clip in clips])
    }
    table = pd.DataFrame(columns, index=pd.Index([clip.utterance.id for clip in clips]))
    if not (ready_made and ready_made.embedding):
        table["duration"] = np.array([clip.seconds for clip in clips], np.float32)
    table.to_parquet(folder / FILE)


def with_clip_columns(scores: pd.DataFrame, utterances: pd.DataFrame) -> pd.DataFrame:
    """Each trial with its test clip's columns. One whose name is taken becomes `corpus_NAME`."""
    rows = utterances.index.get_indexer(scores["utterance"].cat.categories)[scores["utterance"].cat.codes]
    return scores.assign(
        **{
            f"corpus_{name}" if name in scores else str(name): column.array.take(rows)
            for name, column in utterances.items()
        }
    )
