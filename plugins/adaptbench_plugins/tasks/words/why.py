"""Where a recogniser's errors fall: on which words and clips."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from adaptbench.report import Block, ReportTable, labels
from adaptbench.results import Standings
from adaptbench_plugins.tasks._why import MOST_ROWS, at_step, made_worse, rates, whose

_NOTHING = "(nothing)"
_LONGEST = 60


def why(standings: Standings) -> Iterator[Block]:
    if not standings.ranked:
        return
    yield from made_worse(standings)
    names = ("utterance", "reference", "hypothesis", "edits", "errors", "words")
    last = at_step(standings, standings.ranked[0], standings.steps - 1)
    clips = pd.concat(pd.DataFrame({name: each[name] for name in names}) for each in last)
    if clips["errors"].any():
        yield _confusions(clips, whose(standings))
        yield _worst_clips(clips, standings)


def _confusions(clips: pd.DataFrame, note: str) -> ReportTable:
    said: Counter[str] = Counter()
    confused: Counter[tuple[str, str]] = Counter()
    for reference, hypothesis, edits in clips[["reference", "hypothesis", "edits"]].to_numpy():
        said.update(reference.split())
        spoken, recognised = iter(reference.split()), iter(hypothesis.split())
        for edit in edits:
            pair = (_NOTHING if edit == "I" else next(spoken), _NOTHING if edit == "D" else next(recognised))
            if edit != "C":
                confused[pair] += 1
    said[_NOTHING] = said.total()
    pairs, counts = zip(*confused.most_common(MOST_ROWS), strict=True)
    columns = [
        labels("Said", [word for word, _ in pairs]),
        labels("Recognised as", [word for _, word in pairs]),
        rates("Of the times said %", counts, [said[word] for word, _ in pairs]),
    ]
    return ReportTable(
        "The commonest word errors", columns, [note, "Insertions are counted against all words."]
    )


def _worst_clips(clips: pd.DataFrame, standings: Standings) -> ReportTable:
    clips = clips.assign(rate=clips["errors"] / clips["words"].clip(lower=1))
    worst = clips[clips["errors"] > 0].sort_values(["rate", "errors"], ascending=False, kind="stable")
    worst = worst.drop_duplicates("utterance")[:MOST_ROWS]
    columns = [
        labels("Clip", standings.run.utterances.index[worst["utterance"]]),
        labels("Said", map(_shortened, worst["reference"]), False),
        labels("Recognised as", map(_shortened, worst["hypothesis"]), False),
        rates("WER %", worst["errors"], worst["words"]),
    ]
    return ReportTable("The worst clips, each at its worst", columns, [whose(standings)])


def _shortened(text: str) -> str:
    return (text or _NOTHING) if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."
