"""Measuring other tools' scores or transcripts with no suite. The result is a run like any other."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from adaptbench import DEFAULT_TASK
from adaptbench.base import InputError, Table, counted, listing
from adaptbench.base.archive import write_archive
from adaptbench.data import Utterance, read_keyed
from adaptbench.data.score_tables import TrialTable
from adaptbench.data.transcript_tables import HYPOTHESES, REFERENCES, hypotheses_for, read_texts, speakers_of
from adaptbench.engine import Task, UtteranceTask
from adaptbench.engine.measure import measure_table
from adaptbench.engine.suite.grammar import EntryParser
from adaptbench.methods import Metric, Transcripts
from adaptbench.registry import Plugin, Registry, build_method
from adaptbench.results import Run, load
from adaptbench.results.folder import Repetition, write_folder
from adaptbench.results.record import record_of_answers

__all__ = ["metrics"]

Source: TypeAlias = str | PathLike[str] | pd.DataFrame


@dataclass(eq=False)
class _Answered:
    """Some trials, and each system's answers to them."""

    name: str
    utterances: pd.Series
    speakers: tuple[pd.Series, pd.Series] | None
    """Whose model each trial used, and who spoke."""
    references: Table
    answers: dict[str, Table] = field(default_factory=dict)
    caveats: list[str] = field(default_factory=list)


def metrics(
    systems: Source | Sequence[Source] | Mapping[str, Source],
    *,
    trials: Source | None = None,
    text: Source | None = None,
    utt2spk: str | PathLike[str] | Mapping[str, str] | None = None,
    measure: Sequence[Any] = (),
    prior: float | None = None,
    protocol: Mapping[str, Any] | None = None,
    plugins: Iterable[Plugin] = (),
) -> Run:
    """Measure score files, or hypotheses against the references in `text`, as `adaptbench metrics` does.

    A DataFrame may stand for any file: with the columns `enrol`, `test`, `score` and `label`, or `utterance`
    and `text`. A dict names the systems. `measure` lists metrics as a suite does. `protocol` may set
    `threshold` for scores, or `spelling` for words. The run's folder is temporary, and goes with the run.
    """
    if trials is not None and text is not None:
        raise InputError("Give trials for scores, or text for hypotheses, but not both.")
    registry, named = Registry(plugins), _named(systems)
    if isinstance(utt2spk, str | PathLike):
        utt2spk = {key: speaker for key, (_, speaker) in read_keyed(Path(utt2spk)).items()}
    speakers = None if utt2spk is None else {str(key): str(speaker) for key, speaker in utt2spk.items()}
    task = _task(registry, text is not None, protocol or {})
    given = _scores(named, trials, speakers) if text is None else _hypotheses(named, text, speakers, task)
    usual = _for_scores(registry, decided=bool(task.threshold)) if text is None else task.defaults["metrics"]
    chosen = _metrics(measure or usual, registry, prior)
    folder = Path(tempfile.mkdtemp(prefix="adaptbench-"))
    try:
        run = _written(folder, given, task, chosen, registry)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(run, shutil.rmtree, folder, ignore_errors=True)
    return run


def _named(systems: Source | Sequence[Source] | Mapping[str, Source]) -> dict[str, Source]:
    """Files go by the parts of their paths that differ, as in exp/tri3/scores and exp/chain/scores."""
    if not isinstance(systems, Mapping):
        listed = [systems] if isinstance(systems, str | PathLike | pd.DataFrame) else list(systems)
        paths = [
            Path(f"system{number}") if isinstance(each, pd.DataFrame) else Path(each)
            for number, each in enumerate(listed, 1)
        ]
        shared = set.intersection(*(set(path.parts) for path in paths)) if paths else set()
        namings = (
            [path.name for path in paths],
            ["-".join(part for part in path.parts if part not in shared) or path.name for path in paths],
            [f"{number}-{path.name}" for number, path in enumerate(paths, 1)],
        )
        systems = dict(
            zip(next(each for each in namings if len(set(each)) == len(each)), listed, strict=True)
        )
    if not systems:
        raise InputError("Give at least one system.")
    return {str(name): source for name, source in systems.items()}


def _opened(source: Source, name: str) -> tuple[Path | pd.DataFrame, str]:
    """With what to call it in errors."""
    return (source, name) if isinstance(source, pd.DataFrame) else (Path(source), str(source))


def _task(registry: Registry, transcribes: bool, protocol: Mapping[str, Any]) -> Any:
    """Of its keys only one bears on finished answers. The others choose speakers, sessions and trials."""
    if transcribes:
        tasks = (entry.method for entry in registry.of_kind("task") if entry.built_in)
        task: Any = next(
            cls for cls in tasks if issubclass(cls, UtteranceTask) and Transcripts in cls.provides
        )
        key, answers = "spelling", "transcripts"
    else:
        task, key, answers = registry.find("task", DEFAULT_TASK), "threshold", "scores"
    if idle := [name for name in protocol if name != key]:
        raise InputError(f"With files of {answers}, only {key} can be set, and not {listing(idle)}.")
    return build_method(task, protocol, Path.cwd(), "protocol")


def _scores(
    named: Mapping[str, Source], trials: Source | None, utt2spk: Mapping[str, str] | None
) -> _Answered:
    tables = {
        name: TrialTable.of_scores(*_opened(source, name), labelled=trials is None and not number)
        for number, (name, source) in enumerate(named.items())
    }
    listed = (
        next(iter(tables.values())) if trials is None else TrialTable.of_trials(*_opened(trials, "trials"))
    )
    listed.check_labels()
    is_target = listed.rows["label"].to_numpy()
    given = _Answered(
        Path(listed.where).name, listed.rows["test"], listed.speakers(utt2spk), {"target": is_target}
    )
    for name, table in tables.items():
        scores, spare = table.scores_for(listed)
        if spare and trials is None:
            raise InputError(f"{table.where} has {counted(spare, 'trial')} that {listed.where} lacks.")
        if spare:
            given.caveats.append(f"Scores of no trial in {name}, which are left out: {spare:,}.")
        spoken = np.ma.masked_invalid(scores)
        if spoken[is_target].mean() < spoken[~is_target].mean():
            given.caveats.append(
                f"In {name}, targets score lower than non-targets. If these are distances, negate them."
            )
        given.answers[name] = {"score": scores}
    return given


def _hypotheses(
    named: Mapping[str, Source], text: Source, utt2spk: Mapping[str, str] | None, task: UtteranceTask
) -> _Answered:
    source, where = _opened(text, "text")
    said = read_texts(source, where, REFERENCES)
    speakers, guessed = speakers_of(said, utt2spk)
    references = task.references([Utterance("", "", text=each) for each in said["text"].tolist()])
    if task.trial_weight and not references[task.trial_weight].any():
        raise InputError(f"{where} holds no words.")
    given = _Answered(
        Path(where).name, said.index.to_series(), (speakers,) * 2 if len(speakers) else None, references
    )
    if guessed:
        given.caveats.append(
            f'The speakers are read from the starts of the IDs, as "{speakers.iloc[0]}" from '
            f'"{said.index[0]}". If that is wrong, so are the intervals: give --utt2spk.'
        )
    for name, system in named.items():
        source, where = _opened(system, name)
        hypotheses, spare = hypotheses_for(read_texts(source, where, HYPOTHESES), said.index, where)
        if spare:
            given.caveats.append(f"Hypotheses of no reference in {name}, which are left out: {spare:,}.")
        given.answers[name] = {"hypothesis": hypotheses.to_numpy(object)}
    return given


def _for_scores(registry: Registry, decided: bool) -> list[type[Metric]]:
    """Every metric that needs only labels, and scores or a threshold's decisions. Rates come first."""
    readable = [{"score", "target"}, *([{"accepted", "target"}] if decided else [])]
    methods = [
        method
        for method in (entry.method for entry in registry.entries.values())
        if issubclass(method, Metric)
        and set(method.columns) in readable
        and not (method.needs_dev or method.requires)
        and not any(each.is_required() for each in method.model_fields.values())
    ]
    return sorted(methods, key=lambda each: (not each.percent, each.span))


def _metrics(entries: Iterable[Any], registry: Registry, prior: float | None) -> list[Metric]:
    parser = EntryParser(registry, Path.cwd())
    methods = [choice.method for entry in entries for choice in parser.choices(Metric, "", entry, "metrics")]
    by_column = {each.column: each for each in methods}
    for each in methods:
        if each != by_column[each.column]:
            raise InputError(f"{each.name} is asked for with two settings. Measure one at a time.")
    if prior is not None:
        takers = [each for each in by_column.values() if "prior" in type(each).model_fields]
        if not takers:
            raise InputError(f"A prior has no effect on {listing(each.name for each in methods)}.")
        for each in takers:
            parameters = {**dict(each), "prior": prior}
            by_column[each.column] = build_method(type(each), parameters, Path.cwd(), each.name)
    return list(by_column.values())


def _written(folder: Path, given: _Answered, task: Task, chosen: Sequence[Metric], registry: Registry) -> Run:
    count = len(given.utterances)
    numbers, speakers = np.zeros(2 * count, np.int32), [""]
    if given.speakers:
        # Sorted, so that the order of the lines does not change who is drawn in a resample.
        numbers, names = pd.factorize(pd.concat(given.speakers), sort=True)
        speakers = names.tolist()
    else:
        given.caveats.append(
            'No intervals, ties or tests: they need --utt2spk, or IDs that start with the speaker and "/", '
            '"-" or "_".'
        )
    utterance, utterances = pd.factorize(given.utterances)
    trials = {
        "step": np.zeros(count, np.int16),
        "dev": np.zeros(count, bool),
        "speaker": numbers[:count],
        "talker": numbers[count:],
        "utterance": utterance,
        **given.references,
    }

    def measured(answers: Table) -> list[Repetition]:
        outputs = task.outputs_from({**trials, **answers})
        for metric in chosen:
            if absent := set(metric.columns) - {*trials, *outputs}:
                raise InputError(
                    f"{metric.name} reads {listing(sorted(absent))}, which these files do not give."
                )
        return [Repetition(1, 0, outputs, [{}], measure_table(chosen, {**trials, **outputs}, len(speakers)))]

    record = record_of_answers(given.name, task, list(given.answers), speakers, chosen, given.caveats)
    write_folder(folder, record, [trials], utterances.tolist(), map(measured, given.answers.values()), task)
    run = load(folder, registry.given)
    write_archive(folder / "sections.part", list(task.sections(run.standings())))
    return run
