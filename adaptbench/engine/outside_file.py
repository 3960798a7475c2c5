"""Matching an outside system's rows with the protocol's trials. Each trial must come exactly once."""

import json
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adaptbench.base import InputError, Ints, Table, counted, listing
from adaptbench.data import read_text, tidy
from adaptbench.data.answer_tables import as_scores, as_text, columns_of, read_table
from adaptbench.engine.protocol import PROTOCOL_FILE, TRIAL_KEYS, Protocol
from adaptbench.engine.suite import Choice

Answers: TypeAlias = dict[Choice, dict[tuple[int, int], Table]]
"""By condition, then by seed and fold."""

_NUMBERED = ("fold", "seed", "step")
_REMEDY = "Its rows must be those of the trials.csv that `adaptbench export` writes for this suite."


def read_outside(name: str, given: Any, protocol: Protocol) -> tuple[str, Answers]:
    """What `given`, a path or a DataFrame, is called, and its answers in the order of the trials."""
    source, kinds = protocol.suite.source, protocol.experiment.task.answers
    where = f"{source.where}: outside.{name}"
    if isinstance(given, pd.DataFrame):
        origin, frame = "a DataFrame", columns_of(given, [*TRIAL_KEYS, *kinds], where)
    elif isinstance(given, str | PathLike):
        path = Path(source.folder, Path(given).expanduser())
        origin, where, frame = path.name, str(path), read_table(path, [*TRIAL_KEYS, *kinds])
        _refuse_another_protocol(path, protocol)
    else:
        raise InputError(f"{where} must be the name of a file, not {given!r}.")

    keys = _Keys(protocol)
    frame = frame.assign(
        **{key: own[0] for key, own in keys.names.items() if len(own) == 1 and key not in frame}
    )
    if absent := [column for column in (*TRIAL_KEYS, *kinds) if column not in frame]:
        raise InputError(
            f"{where} has no column {listing(absent, 8)}. It is trials.csv, with {listing(kinds)} added."
        )
    conditions, order = _order(frame, keys, protocol, where)
    columns = {column: _values(frame, column, kind, where)[order] for column, kind in kinds.items()}
    answers: Answers = {condition: {} for condition in conditions}
    start = 0
    for condition in conditions:
        for fold in protocol.folds:
            for seed in protocol.seeds:
                rows = slice(start, start := start + sum(protocol.experiment.trial_counts(fold)))
                answers[condition][seed, fold] = {column: own[rows] for column, own in columns.items()}
    return origin, answers


class _Keys:
    """Gives each possible trial a number, so that millions are matched without comparing text."""

    def __init__(self, protocol: Protocol) -> None:
        experiment = protocol.experiment
        values: tuple[Iterable[object], ...] = (
            [each.label for each in protocol.conditions],
            protocol.folds,
            protocol.seeds,
            range(experiment.timeline.steps),
            experiment.speakers,
            [clip.utterance.id for clip in experiment.utterances],
        )
        self.names = {key: list(map(str, own)) for key, own in zip(TRIAL_KEYS, values, strict=True)}
        self._shape = tuple(map(len, self.names.values()))

    def positions(self, key: str, column: pd.Series) -> Ints:
        """Among the key's names; -1 for none of them."""
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        known = {tidy(name): number for number, name in enumerate(self.names[key])}
        if key in _NUMBERED:  # a table with a blank in it saves 1 as 1.0
            known |= {f"{name}.0": number for name, number in known.items()}
        known |= {name: number for number, name in enumerate(self.names[key])}
        found = [known.get(name, known.get(tidy(name), -1)) for name in map(str, distinct)]
        return np.array(found, np.int64)[codes]

    def numbers(self, *positions: Any) -> Ints:
        return np.asarray(np.ravel_multi_index(positions, self._shape))

    def frame(self, numbers: Ints) -> pd.DataFrame:
        positions = zip(self.names.items(), np.unravel_index(numbers, self._shape), strict=True)
        return pd.DataFrame({key: [names[n] for n in own] for (key, names), own in positions})


def _order(frame: pd.DataFrame, keys: _Keys, protocol: Protocol, where: str) -> tuple[list[Choice], Ints]:
    """The conditions that the file answers, and its row for each trial: by condition, fold and seed."""
    positions = {key: keys.positions(key, frame[key]) for key in TRIAL_KEYS}
    for key, own in positions.items():
        if (own < 0).any():
            odd = listing((f'"{name}"' for name in frame[key][own < 0].unique()), 3)
            raise InputError(
                f"{where} names the unknown {key} {odd}; "
                f"the protocol has {listing(keys.names[key], 3)}. {_REMEDY}"
            )
    # A condition that cannot be exported is not asked for, but a tool may have applied it itself.
    conditions = {
        number: each
        for number, each in enumerate(protocol.conditions)
        if each in protocol.exportable or number in positions["condition"]
    }
    if not conditions:
        raise InputError(f"{where} has no rows.")
    trials = [protocol.experiment.trials(fold).value() for fold in protocol.folds]
    wanted = np.concatenate(
        [
            keys.numbers(condition, fold, seed, table["step"], table["speaker"], table["utterance"])
            for condition in conditions
            for fold, table in enumerate(trials)
            for seed in range(len(protocol.seeds))
        ]
    )
    given = pd.Index(keys.numbers(*positions.values()))

    def refuse(numbers: Any, problem: str) -> None:
        if len(numbers):
            first = _trial(keys.frame(np.asarray(numbers[:1])), 0)
            raise InputError(
                f"{where} {problem.format(counted(len(numbers), 'trial'))}, first: {first}. {_REMEDY}"
            )

    refuse(given[~given.isin(wanted)], "has {} that this protocol lacks")
    refuse(given[given.duplicated()].unique(), "has {} more than once")
    order = given.get_indexer(pd.Index(wanted))
    refuse(wanted[order < 0], "lacks {}")
    return list(conditions.values()), order


def _values(frame: pd.DataFrame, column: str, kind: type, where: str) -> NDArray[Any]:
    if kind is str:
        return np.asarray(as_text(frame[column]).tolist(), str)
    scores = as_scores(frame[column])
    for row in np.flatnonzero(np.isnan(scores))[:1]:
        raise InputError(
            f'{where}: the {column} "{frame[column].iloc[row]}" is not a finite number, '
            f"for {_trial(frame, row)}. For a clip without speech, write -inf."
        )
    # Our own scores have single precision. More is kept only where rounding would tie two trials.
    with np.errstate(over="ignore"):
        single = scores.astype(np.float32)
    same_order = len(np.unique(single)) == len(np.unique(scores))
    return single if same_order and np.array_equal(np.isinf(single), np.isinf(scores)) else scores


def _trial(frame: pd.DataFrame, row: Any) -> str:
    return ", ".join(f"{key} {frame[key].iloc[row]}" for key in TRIAL_KEYS)


def _refuse_another_protocol(path: Path, protocol: Protocol) -> None:
    """Two protocols may name the same trials, as at two noise levels. The export beside the file tells."""
    if not (beside := path.with_name(PROTOCOL_FILE)).is_file():
        return
    try:
        then = dict(json.loads(read_text(beside))["basis"])
    except (ValueError, KeyError, TypeError):
        return  # another tool's file of that name
    if changed := [fact for fact, now in protocol.basis().items() if then.get(fact, now) != now]:
        raise InputError(
            f"{path} is for another protocol. These have changed since {beside} was written: "
            f"{listing(changed)}. Export the suite again, and run the outside system on that."
        )
