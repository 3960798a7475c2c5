"""Runs that are reported together."""

from collections.abc import Mapping, Sequence

import pandas as pd

from adaptbench.base import InputError
from adaptbench.results import Run, Standings, frames
from adaptbench.results.headline import StepChoice, require_known


def named(
    runs: Sequence[Run], metric: str | None, step: StepChoice = None, only: Sequence[str] = ()
) -> dict[str, Standings]:
    """By their corpora, or else by their folders; all under one metric."""
    metric = metric or runs[0].metrics[0].name
    standings = [run.standings(metric) for run in runs]
    if step or step == 0 or only:
        # A name need be in only one of the runs.
        require_known(only, [system for each in standings for system in each.systems])
        standings = [Standings(each.run, each.metric, step, only) for each in standings]
    for other in standings[1:]:
        if other.metric.remark != standings[0].metric.remark:
            raise InputError(
                f"{runs[0].folder} and {other.run.folder} measure {metric} differently, so they cannot "
                f"share a table.\n  {standings[0].metric.remark}\n  {other.metric.remark}"
            )
    for names in (
        [run.record["corpus"]["name"] for run in runs],
        [run.folder.resolve().name for run in runs],
        [str(run.folder) for run in runs],
    ):
        if len(set(names)) == len(runs):
            return dict(zip(names, standings, strict=True))
    raise InputError("One run folder is given twice.")


def leaderboards(runs: Mapping[str, Standings], by: Sequence[str], against: Sequence[str]) -> pd.DataFrame:
    """One below the other, with a `run` column if there are several."""
    tables = {name: frames.leaderboard(standings, by, against) for name, standings in runs.items()}
    return pd.concat(tables, names=["run"]).reset_index("run", drop=len(runs) == 1)
