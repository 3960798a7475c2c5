"""A user's trial list, in place of all against all. Every trial in it is run, or the run is refused."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from adaptbench import InputError, Mask
from adaptbench.base import counted, did_you_mean, listing
from adaptbench.data import Clip, read_trials
from adaptbench.engine import Corpus, Speakers, scattered

if TYPE_CHECKING:
    from adaptbench_plugins.tasks.verification.task import Verification


@dataclass(frozen=True, eq=False)
class TrialList:
    path: Path
    tests: dict[str, set[str]]
    """For each enrolled speaker, the IDs of the utterances that are tried against them."""
    talkers: set[str]
    """Who spoke those."""

    @classmethod
    def read(cls, path: Path, corpus: Corpus) -> Self:
        trials, spoken_by = (
            read_trials(path),
            {clip.utterance.id: clip.utterance.speaker for clip in corpus.clips()},
        )
        if unknown := [name for name in dict.fromkeys(trials.enrol) if name not in corpus.speakers]:
            hint = did_you_mean(unknown[0], corpus.speakers)
            if unknown[0] in spoken_by:
                hint = "A model is a speaker, enrolled on their first session: name them, not a recording."
            raise InputError(f"{path}: {corpus.name} has no speaker {_quoted(unknown)}. {hint}")
        if unknown := [name for name in dict.fromkeys(trials.test) if name not in spoken_by]:
            raise InputError(
                f"{path}: {corpus.name} has no usable utterance {_quoted(unknown)}. "
                f'Its IDs are like "{next(iter(spoken_by))}".'
            )
        tests = defaultdict(set)
        for speaker, test, is_target in zip(trials.enrol, trials.test, trials.is_target, strict=True):
            if is_target != (spoken_by[test] == speaker):
                raise InputError(
                    f'{path} calls "{speaker} {test}" a {"" if is_target else "non-"}target trial, '
                    f'but in {corpus.name} that utterance is by "{spoken_by[test]}".'
                )
            tests[speaker].add(test)
        return cls(path, dict(tests), {spoken_by[test] for test in trials.test})

    def cast(
        self, protocol: "Verification", corpus: Corpus, own_background: bool
    ) -> tuple["Verification", Corpus]:
        """Every role by name, and only the speakers who have one. Dev and background are not in the list."""
        named = self.talkers | set(self.tests)
        complete = {name for name, own in corpus.speakers.items() if len(own) >= (protocol.sessions or 0)}
        if protocol.impostors:
            raise InputError(f"{self.path} says who the impostors are: leave protocol.impostors out.")
        if short := [name for name in self.tests if name not in complete]:
            raise InputError(
                f"{self.path} enrols speakers who have under {protocol.sessions} sessions: {listing(short)}. "
                "Lower protocol.sessions, or take them out of the list."
            )
        fixed = [
            name for role in (protocol.dev, protocol.background) if isinstance(role, tuple) for name in role
        ]
        if both := [name for name in fixed if name in named]:
            raise InputError(f"{self.path} tests {listing(both)}, who cannot be dev or background speakers.")
        spare = scattered(corpus.speakers.keys() - named - set(fixed))
        dev = self._filled("dev", protocol.dev, [name for name in spare if name in complete])
        spare = [name for name in spare if name not in dev]
        wanted = max(1, len(spare)) if protocol.background is None else protocol.background
        background = self._filled("background", wanted, spare) if own_background else protocol.background
        impostors = tuple(name for name in corpus.speakers if name in named and name not in self.tests)
        cast = {*named, *dev, *(background if own_background and isinstance(background, tuple) else ())}
        return (
            protocol.model_copy(update={"dev": dev, "background": background, "impostors": impostors}),
            replace(corpus, speakers={name: own for name, own in corpus.speakers.items() if name in cast}),
        )

    def pairs(self, speakers: Sequence[str], clips: Sequence[Clip]) -> Mask:
        """(speakers, clips): those in the list."""
        columns = {clip.utterance.id: number for number, clip in enumerate(clips)}
        listed = np.zeros((len(speakers), len(clips)), bool)
        for row, name in zip(listed, speakers, strict=True):
            row[[columns[test] for test in self.tests[name] if test in columns]] = True
        return listed

    def require_all(self, planned: Iterable[tuple[str, str]], rule: str) -> None:
        missing = {(name, test) for name, tests in self.tests.items() for test in tests} - set(planned)
        if missing:
            examples = _quoted(sorted(" ".join(pair) for pair in missing))
            raise InputError(
                f"{self.path} has {counted(len(missing), 'trial')} that cannot be run: {examples}. {rule}"
            )

    def _filled(self, role: str, wanted: Speakers, spare: Sequence[str]) -> tuple[str, ...]:
        if isinstance(wanted, tuple):
            return wanted
        if wanted > len(spare):
            raise InputError(
                f"protocol.{role} needs {counted(wanted, 'speaker')} whom {self.path} does not name, and "
                f"{len(spare)} are left. Add speakers to the corpus"
                + (", or give a separate --background." if role == "background" else ".")
            )
        return tuple(spare[:wanted])


def _quoted(names: Sequence[str]) -> str:
    return listing((f'"{name}"' for name in names), most=3)
