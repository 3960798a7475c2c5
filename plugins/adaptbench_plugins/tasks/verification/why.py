"""Where a panel's errors fall: on which speakers, pairs and clips."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from adaptbench import Mask, Outcomes
from adaptbench.report import Block, ReportTable, labels
from adaptbench.results import Standings
from adaptbench_plugins.tasks._why import MOST_ROWS, at_step, made_worse, rates, whose


def why(standings: Standings) -> Iterator[Block]:
    if not standings.ranked:
        return
    yield from made_worse(standings)
    pairs, clips = [], []
    for outcomes in at_step(standings, standings.ranked[0], standings.steps - 1):
        trials = pd.DataFrame({name: outcomes[name] for name in ("speaker", "talker", "utterance", "score")})
        trials["errors"], trials["trials"] = _accepted(outcomes) != outcomes["target"], 1
        pairs.append(trials.groupby(["speaker", "talker"], as_index=False)[["errors", "trials"]].sum())
        clips.append(trials[outcomes["target"]])
    by_pair = pd.concat(pairs).groupby(["speaker", "talker"], as_index=False).sum()
    if not by_pair["errors"].any():
        return
    decided = {"accepted", "chosen"} & set(outcomes.columns)
    note = whose(standings) + ("" if decided else " The threshold is that of the EER.")
    names = np.array(standings.record["speakers"], object)
    yield _speakers(by_pair, names, note)
    yield from _pairs(by_pair, names, note)
    yield from _clips(pd.concat(clips), standings, note)


def _accepted(outcomes: Outcomes) -> Mask:
    for decision in ("accepted", "chosen"):
        if decision in outcomes.columns:
            return outcomes[decision]
    return np.asarray(outcomes["score"] >= outcomes.roc.equal_error_threshold())


def _worst(counts: pd.DataFrame, most: int = MOST_ROWS) -> pd.DataFrame:
    """The rows that have errors, by falling rate. Ties keep their order."""
    rate = counts["errors"] / counts["trials"]
    return counts.loc[rate[rate > 0].sort_values(ascending=False, kind="stable").index[:most]]


def _speakers(by_pair: pd.DataFrame, names: np.ndarray, note: str) -> ReportTable:
    own = by_pair["speaker"] == by_pair["talker"]
    sides = {
        "Rejected %": by_pair[own].groupby("speaker"),
        "Lets others in %": by_pair[~own].groupby("speaker"),
        "Gets in as others %": by_pair[~own].groupby("talker"),
    }
    counts = {title: side[["errors", "trials"]].sum() for title, side in sides.items()}
    everyone = pd.unique(by_pair[["speaker", "talker"]].to_numpy().ravel())
    worst = [number for each in counts.values() for number in _worst(each).index]
    shown = list(dict.fromkeys([*worst, *(everyone if len(everyone) <= 3 * MOST_ROWS else ())]))
    columns = [
        rates(title, *each.reindex(shown, fill_value=0).to_numpy().T.tolist())
        for title, each in counts.items()
    ]
    some = [
        f"Of {len(everyone):,} speakers, these are the {MOST_ROWS} worst in each column; scores() has all."
    ]
    notes = [note, *(some if len(shown) < len(everyone) else [])]
    return ReportTable(
        "Each speaker's false rejects and false accepts", [labels("Speaker", names[shown]), *columns], notes
    )


def _pairs(by_pair: pd.DataFrame, names: np.ndarray, note: str) -> Iterator[Block]:
    if len(worst := _worst(by_pair[by_pair["speaker"] != by_pair["talker"]])):
        columns = [
            labels("Who spoke", names[worst["talker"]]),
            labels("Taken for", names[worst["speaker"]]),
            rates("Of their clips %", worst["errors"], worst["trials"]),
        ]
        yield ReportTable("The pairs that are confused most", columns, [note])


def _clips(own: pd.DataFrame, standings: Standings, note: str) -> Iterator[Block]:
    by_clip = own.groupby(["utterance", "talker"], as_index=False).agg(
        errors=("errors", "sum"), trials=("trials", "sum"), score=("score", "mean")
    )
    if len(worst := _worst(by_clip.sort_values("score", kind="stable"))):
        columns = [
            labels("Clip", standings.run.utterances.index[worst["utterance"]]),
            labels("Speaker", [standings.record["speakers"][number] for number in worst["talker"]]),
            labels(
                "Score",
                [f"{each:.4g}" if np.isfinite(each) else "no speech" for each in worst["score"]],
                False,
            ),
            rates("Rejected %", worst["errors"], worst["trials"]),
        ]
        yield ReportTable("The clips that fare worst against their own speaker", columns, [note])
