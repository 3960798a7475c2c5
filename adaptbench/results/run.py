"""A finished run."""

import json
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from adaptbench.base import InputError
from adaptbench.results.folder import AXES, FORMAT


class Run:
    def __init__(self, folder: Path, record: dict[str, Any]) -> None:
        self.folder, self.record = folder, record

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row per cell, step, seed and fold. Rates are fractions."""
        return pd.read_parquet(self.folder / "results.parquet")

    @property
    def failed(self) -> bool:
        return any(cell["failure"] for cell in self.record["cells"])

    def scores(self) -> pd.DataFrame:
        """Every trial's output, in every cell that ran."""
        trials = pd.read_parquet(self.folder / "trials.parquet")
        trials = pd.concat([trials.assign(seed=seed) for seed in self.record["seeds"]], ignore_index=True)
        return pd.concat(
            [
                trials.join(pd.read_parquet(self.folder / "outputs" / f"{number}.parquet")).assign(
                    **{axis: cell[axis] for axis in AXES}
                )
                for number, cell in enumerate(self.record["cells"])
                if not cell["failure"]
            ],
            ignore_index=True,
        )


def load(folder: str | PathLike[str]) -> Run:
    """Open a run folder."""
    try:
        record = json.loads(Path(folder, "run.json").read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} is not a run folder: {error}") from None
    if record.get("format") != FORMAT:
        raise InputError(f"{folder} has format {record.get('format')}; this adaptbench reads {FORMAT}.")
    return Run(Path(folder), record)
