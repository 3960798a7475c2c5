"""Joining another tool's scores to their trials, on the IDs and never on the line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from adaptbench.base import Floats, InputError, Ints, listing
from adaptbench.data.corpus.trials import Trials
from adaptbench.data.score_layouts import LABELLED_LAYOUTS, SCORE_LAYOUTS, TRIAL_LAYOUTS, read_fields

ID_SEPARATORS = "/\\-_"
"""What may follow the speaker at the start of an ID."""


@dataclass(frozen=True, eq=False)
class TrialTable:
    """A trial list or a score file, with the columns that `read_fields` gives."""

    where: str
    rows: pd.DataFrame

    @classmethod
    def of_trials(cls, source: Path | pd.DataFrame, where: str) -> Self:
        return cls(where, read_fields(source, where, TRIAL_LAYOUTS))

    @classmethod
    def of_scores(cls, source: Path | pd.DataFrame, where: str, labelled: bool) -> Self:
        return cls(where, read_fields(source, where, (() if labelled else SCORE_LAYOUTS) + LABELLED_LAYOUTS))

    def trials(self) -> Trials:
        self.check_labels()
        return Trials(self.rows["enrol"].tolist(), self.rows["test"].tolist(), self.rows["label"].to_numpy())

    def check_labels(self) -> None:
        self._refuse_disagreement(_numbered([self], self._ids)[0], "label")
        if (labels := self.rows["label"]).nunique() < 2:
            kind = "target" if labels.iloc[0] else "non-target"
            raise InputError(f"{self.where} has only {kind} trials; it needs both kinds.")

    def scores_for(self, listed: "TrialTable") -> tuple[Floats, int]:
        """A score for each row of `listed`, and how many scores belong to none of them."""
        ids = [field for field in self._ids if field in listed.rows]
        own, wanted = _numbered([self, listed], ids)
        if ids != listed._ids and len(np.unique(wanted)) < len(listed.rows.drop_duplicates(listed._ids)):
            raise InputError(
                f"{listed.where} uses both sides of a segment, so {self.where} must give the side."
            )
        self._refuse_disagreement(own, "score")
        places = np.full(max(own.max(), wanted.max()) + 1, -1)
        places[own] = np.arange(len(own))
        if len(missing := np.flatnonzero((rows := places[wanted]) < 0)):
            raise InputError(
                f"{self.where} has no score for {len(missing):,} of the {len(rows):,} trials in "
                f"{listed.where}, such as {listing(map(listed.name, missing[:3]))}. "
                f"Its first score is for {self.name(0)}."
            )
        if "label" in self.rows:
            for row in rows[self.rows["label"].to_numpy()[rows] != listed.rows["label"].to_numpy()][:1]:
                raise InputError(f"{self._place(row)}: {self.name(row)} has another label in {listed.where}.")
        places[wanted] = -1
        return self.rows["score"].to_numpy()[rows], int((places >= 0).sum())

    def speakers(self, of_utterance: Mapping[str, str] | None) -> tuple[pd.Series, pd.Series] | None:
        """Who enrolled and who spoke in each trial. None if neither the table nor its IDs tell."""
        rows = self.rows
        if of_utterance is not None:
            talker = speakers_in(rows["test"], of_utterance)
            # A model's name is no utterance's, but its target trials show whose it is.
            known = {
                **dict(zip(rows["enrol"][rows["label"]], talker[rows["label"]], strict=True)),
                **of_utterance,
            }
            speaker = rows["enrol"].map(known).fillna(rows["enrol"])
            for row in np.flatnonzero((speaker == talker) != rows["label"])[:1]:
                raise InputError(
                    f"{self._place(row)}: the label of {self.name(row)} does not fit its speakers, "
                    f'"{speaker.iloc[row]}" and "{talker.iloc[row]}".'
                )
            return speaker, talker
        if "talker" in rows and "speaker" in rows:
            return rows["speaker"], rows["talker"]
        for separator in ID_SEPARATORS:
            speaker, talker = (starts(rows[field], separator) for field in ("enrol", "test"))
            if np.array_equal(speaker == talker, rows["label"]):
                return speaker, talker
        return None

    def name(self, row: int) -> str:
        return " ".join(self.rows[field].iloc[row] for field in self._ids)

    @property
    def _ids(self) -> list[str]:
        return [field for field in ("enrol", "test", "side") if field in self.rows]

    def _place(self, row: int) -> str:
        return f"{self.where}, {self.rows.index.name} {self.rows.index[row]}"

    def _refuse_disagreement(self, numbers: Ints, field: str) -> None:
        """Published lists repeat some trials, so a repeat is refused only if it disagrees."""
        values = self.rows[field].to_numpy()
        last = np.empty(numbers.max() + 1, values.dtype)
        last[numbers] = values
        for row in np.flatnonzero(last[numbers] != values)[:1]:
            raise InputError(f"{self._place(row)}: {self.name(row)} comes again with another {field}.")


def starts(ids: pd.Series, separator: str) -> pd.Series:
    parts = compute.split_pattern(pa.array(ids), separator, max_splits=1)
    return pd.Series(compute.list_element(parts, 0), ids.index, "string[pyarrow]")


def speakers_in(utterances: pd.Series, of_utterance: Mapping[str, str]) -> pd.Series:
    speakers = utterances.map(dict(of_utterance))
    if speakers.isna().any():
        raise InputError(f"utt2spk gives no speaker for {listing(utterances[speakers.isna()].unique(), 3)}.")
    return speakers


def _numbered(tables: Sequence[TrialTable], ids: Sequence[str]) -> list[Ints]:
    """For each table, a number for each row, the same wherever the IDs are."""
    numbers = np.zeros(sum(len(table.rows) for table in tables), np.int64)
    for field in ids:
        codes, distinct = pd.factorize(pd.concat([table.rows[field] for table in tables]))
        numbers = numbers * len(distinct) + codes
    return np.split(pd.factorize(numbers)[0], np.cumsum([len(table.rows) for table in tables])[:-1])
