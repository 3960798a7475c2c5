"""The words task's outputs, word by word."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from adaptbench import Floats, Ints, Mask, Outcomes
from adaptbench.data import as_spelt_in, hits


def recognised_words(outcomes: Outcomes) -> Outcomes:
    """A row for each `word` recognised: its `row`, its confidence as `score`, `target` if right."""
    words = [each.split() for each in outcomes["hypothesis"]]
    rows = np.repeat(np.arange(len(words)), [len(each) for each in words])
    columns = {
        "word": np.array([word for each in words for word in each], str),
        "row": rows,
        "score": np.concatenate([np.empty(0), *outcomes["confidences"]]),
        "target": hits("".join(outcomes["edits"])),
    }
    return Outcomes(columns, outcomes.speaker[rows], outcomes.talker[rows])


@dataclass(frozen=True, eq=False)
class Detections:
    """The keywords found, surest first. Of a keyword said n times in an utterance, the n surest are hits."""

    outcomes: Outcomes
    keywords: frozenset[str]
    said: Ints
    """(utterances,), the keywords in each."""
    speaker: Ints
    hit: Mask
    ends: Ints
    """Where a threshold can cut the list: at 0, and after each run of equal confidences."""

    @classmethod
    def of(cls, outcomes: Outcomes, keywords: Sequence[str] = ()) -> Self:
        """With no `keywords`, the words of the utterances that lie wholly within the vocabulary."""
        spoken = set(" ".join(outcomes["reference"]).split())
        keywords = [as_spelt_in(spoken, word) for word in keywords]
        wanted = frozenset(keywords or " ".join(outcomes["reference"][outcomes["untrained"] == 0]).split())
        unmet = [Counter(word for word in each.split() if word in wanted) for each in outcomes["reference"]]
        said = np.array([each.total() for each in unmet])
        recognised = recognised_words(outcomes)
        order = np.argsort(-recognised["score"], kind="stable")
        recognised = recognised.take(order[np.isin(recognised["word"][order], list(wanted))])
        hit = np.zeros(len(recognised.speaker), bool)
        for number, (row, word) in enumerate(
            zip(recognised["row"].tolist(), recognised["word"].tolist(), strict=True)
        ):
            hit[number] = unmet[row][word] > 0
            unmet[row][word] -= 1
        ends = np.flatnonzero(np.diff(recognised["score"], prepend=np.inf, append=-np.inf))
        return cls(outcomes, wanted, said, recognised.speaker, hit, ends)

    def curve(self, weights: Floats) -> tuple[Floats, Floats]:
        """False alarms for each keyword and hour, and the share missed, as the threshold falls.

        `weights` is one row of speaker weights.
        """
        own, of_utterance = weights[self.speaker], weights[self.outcomes.speaker]
        alarms, found = (np.append(0, np.cumsum(own * kind))[self.ends] for kind in (~self.hit, self.hit))
        hours = of_utterance @ self.outcomes["seconds"] / 3600
        with np.errstate(invalid="ignore", divide="ignore"):
            return alarms / (hours * len(self.keywords)), 1 - found / (of_utterance @ self.said)
