"""Writing a suite's protocol for another tool: the audio, who has which role, and the trials."""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import soundfile

from adaptbench import __version__
from adaptbench.base import InputError, counted, listing
from adaptbench.base.errors import StorageError
from adaptbench.data import Audio, Clip
from adaptbench.engine.experiment import Experiment
from adaptbench.engine.graph import Stage
from adaptbench.engine.kaldi_export import kaldi_ids, write_kaldi
from adaptbench.engine.plan import make_plan
from adaptbench.engine.protocol import PROTOCOL_FILE, TRIAL_KEYS, Protocol
from adaptbench.engine.suite import Cell, Choice, SuiteSource
from adaptbench.engine.workspace import Workspace
from adaptbench.methods import FrontEndChain, Role, Transcripts

_FULL_SCALE = 32768


@dataclass(frozen=True, eq=False)
class _Use:
    """Some clips in one role, in one fold."""

    role: Role
    clips: Sequence[Clip]
    step: int | None = None
    """From which a system may have learned from them."""


def export_protocol(source: SuiteSource, folder: Path, workspace: Workspace) -> None:
    """The folder appears whole, or not at all."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not empty, so it is left alone. Choose another --out.")
    plan = make_plan(source, workspace, grid_only=True)
    protocol, answers = Protocol(plan.suite, plan.experiment), plan.experiment.task.answers
    if not answers:
        raise InputError(f"{source.where}: the task {plan.suite.table.task} takes no outside `answers`.")
    if others := [each.label for each in protocol.conditions if each not in protocol.exportable]:
        problem = f"Audio files cannot hold {listing(others)}, which must act on the audio and nothing else."
        if not protocol.exportable:
            raise InputError(f"{source.where}: there is no condition to export. {problem}")
        workspace.say(f"{problem} An outside system that lacks a condition is shown, but not ranked.")
    try:
        folder.resolve().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.resolve().parent) as scratch:
            (new := Path(scratch, "export")).mkdir()
            trials = _write(protocol, new, folder.resolve(), workspace)
            if folder.exists():
                folder.rmdir()
            new.rename(folder)
    except (OSError, soundfile.LibsndfileError) as error:
        raise StorageError(f"Cannot write {folder}: {getattr(error, 'strerror', None) or error}.") from error
    workspace.say(
        f"Wrote {folder}, with {counted(trials, 'trial')}: {protocol.experiment.timeline}.\n"
        f"Add the column {listing(answers)} to a copy of trials.csv, and name that file under [outside]."
    )


def _write(protocol: Protocol, new: Path, final: Path, workspace: Workspace) -> int:
    experiment, tables, count = protocol.experiment, [], 0
    files, conditions = _AudioFiles(experiment), list(enumerate(protocol.exportable, 1))
    with (new / "trials.csv").open("w", encoding="utf-8", newline="") as listed:
        for fold in protocol.folds:
            trials, uses = protocol.trials(fold), list(_uses(experiment, fold))
            utterances = _utterances(experiment, uses, fold)
            for (number, condition), seed in product(conditions, protocol.seeds):
                place: dict[str, Any] = {"condition": condition.label, "fold": fold, "seed": seed}
                trials.assign(**place)[list(TRIAL_KEYS)].to_csv(listed, index=False, header=not count)
                count += len(trials)
                tables.append(pd.DataFrame({**place, **utterances}))
                if not experiment.corpus.ready_made:
                    tables[-1]["path"] = [
                        each for use in uses for each in files.paths(use, condition, fold, seed)
                    ]
                    label = re.sub(r"[^\w.+-]+", "_", condition.label)[:100]
                    own = new / "kaldi" / f"{number}-{label}" / f"fold{fold}-seed{seed}"
                    write_kaldi(own, tables[-1], trials, final)
    files.write(new, workspace)
    pd.concat(tables).to_csv(new / "utterances.csv", index=False)
    about = {"adaptbench": __version__, "timeline": str(experiment.timeline), "basis": protocol.basis()}
    (new / PROTOCOL_FILE).write_text(json.dumps(about, indent=1), encoding="utf-8")
    return count


def _uses(experiment: Experiment, fold: int) -> Iterator[_Use]:
    roles, sessions = experiment.folds[fold], experiment.sessions
    background = [clip for name in roles["background"] for session in sessions[name] for clip in session]
    yield _Use("background", experiment.trainable(background), 0)
    speakers = [*roles["targets"], *roles["dev"]]
    if experiment.task.enrols:
        yield _Use("enrol", [clip for name in speakers for clip in sessions[name][0]], 0)
    for step, updates in enumerate(zip(*map(experiment.updates, speakers), strict=True), 1):
        yield _Use("adapt", [clip for update in updates for clip in update], step)
    tested = np.unique(experiment.trials(fold).value()["utterance"])
    yield _Use("test", [experiment.utterances[number] for number in tested])


def _utterances(experiment: Experiment, uses: Sequence[_Use], fold: int) -> pd.DataFrame:
    """A test utterance's speaker and words are given only where they are not the question."""
    trials, task, dev = experiment.trials(fold).value(), experiment.task, set(experiment.folds[fold]["dev"])
    tell_speaker = bool(np.array_equal(trials["speaker"], trials["talker"])) and not task.enrols
    tell_text = task.enrols and Transcripts not in task.provides
    sessions = {
        id(clip): number
        for own in experiment.sessions.values()
        for number, session in enumerate(own, 1)
        for clip in session
    }
    rows = [
        {
            "role": use.role,
            "step": use.step,
            "dev": clip.utterance.speaker in dev,
            "speaker": clip.utterance.speaker if use.role != "test" or tell_speaker else "",
            "session": sessions[id(clip)],
            "utterance": clip.utterance.id,
            "text": clip.utterance.text if use.role != "test" or tell_text else None,
        }
        for use in uses
        for clip in use.clips
    ]
    table = pd.DataFrame(rows).astype({"step": "Int64"})
    return table.assign(kaldi_id=kaldi_ids(table))


class _AudioFiles:
    """Numbers the clips as they reach a front-end. One that is the same in several places is written once."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._files: dict[Stage[Any], dict[int, str]] = {}
        self._folders: dict[Stage[Any], int] = {}
        self._nothing = Choice("", {}, FrontEndChain())

    def paths(self, use: _Use, condition: Choice, fold: int, seed: int) -> Iterator[str]:
        cell = Cell(self._nothing, self._nothing, self._nothing, self._nothing, condition)
        excerpt = self._experiment.shards.excerpt([use.clips])
        pipeline = self._experiment.pipeline(cell, fold, seed).features(excerpt, use.role).pipeline
        for shard, row in excerpt.places.tolist():
            stage = pipeline.features(excerpt.shards[shard])
            number = self._folders.setdefault(stage, len(self._folders))
            yield self._files.setdefault(stage, {}).setdefault(row, f"audio/{number}/{row}.wav")

    def write(self, folder: Path, workspace: Workspace) -> None:
        for failure in workspace.compute(self._files, "Exporting").values():
            raise InputError(str(failure))
        too_loud = 0
        for stage, files in self._files.items():
            audio: Audio = stage.value()
            (folder / "audio" / str(self._folders[stage])).mkdir(parents=True)
            for row, name in files.items():
                samples = audio.channels(row).T
                peak = max(float(np.abs(samples).max(initial=0)), 1)
                too_loud += peak > 1
                # Kaldi reads nothing but 16 bits.
                whole = np.rint(samples * (_FULL_SCALE / peak)).clip(-_FULL_SCALE, _FULL_SCALE - 1)
                soundfile.write(folder / name, whole.astype(np.int16), audio.rate)
        if too_loud:
            workspace.say(
                f"To fit in 16 bits without clipping, {counted(too_loud, 'clip')} had to be made quieter."
            )
