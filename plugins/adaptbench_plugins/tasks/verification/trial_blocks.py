"""Dividing a fold's trials into panels, and choosing their cohorts."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from adaptbench.data import Clip
from adaptbench.engine import Experiment, Roles, Schedule, batched, scattered, seconds_in
from adaptbench_plugins.tasks.verification.listed import TrialList
from adaptbench_plugins.tasks.verification.panels import Layout, Panel

_TEST_BLOCK_SECONDS = 300
_COHORT_UTTERANCES = 500


class TrialBlocks:
    def __init__(
        self, experiment: Experiment, same_text: bool = False, listed: TrialList | None = None
    ) -> None:
        self._experiment, self._same_text, self._listed = experiment, same_text, listed
        self._speaker_numbers = {name: number for number, name in enumerate(experiment.speakers)}

    @cached_property
    def _clip_numbers(self) -> dict[int, int]:
        return {id(clip): number for number, clip in enumerate(self._experiment.utterances)}

    def panels(self, roles: Roles, size: int) -> list[Panel]:
        """All against all within groups of bounded size, so that cost grows in step with the corpus."""
        panels: list[Panel] = []
        for role, impostors in (("targets", scattered(roles["impostors"])), ("dev", [])):
            speakers = scattered(roles[role])
            count = math.ceil(len(speakers) / size)
            for number in range(count):
                group = set(speakers[number * len(speakers) // count : (number + 1) * len(speakers) // count])
                members = sorted(group, key=self._speaker_numbers.__getitem__)
                talkers = [name for name in speakers if name in group] + impostors[number::count]
                if role == "targets" and self._listed:
                    talkers = speakers + impostors
                panels += filter(
                    None,
                    (self.panel(members, talkers, text, role == "dev") for text in self._texts(members)),
                )
        return panels

    def cohort(self, roles: Roles, text: str | None, size: int) -> Panel | None:
        """Background speakers, taken through as many of the steps as they have sessions for."""
        names = self._enrolled(scattered(roles["background"]), text)[:size]
        if len(names) < 2:
            return None
        share = math.ceil(_COHORT_UTTERANCES / len(names))
        spoken = [
            [clip for session in self._experiment.sessions[name] for clip in _saying(session, text)]
            for name in names
        ]
        spoken = [clips[:: math.ceil(len(clips) / share)] for clips in spoken]
        talkers = np.repeat(np.arange(len(names)), [len(clips) for clips in spoken])
        layout = Layout(
            np.arange(len(names)),
            talkers,
            np.arange(len(talkers)),
            ((0, len(talkers)),) * self._experiment.timeline.steps,
        )
        tests = self._experiment.shards.excerpt(_blocks([clip for clips in spoken for clip in clips]))
        return Panel(self.schedule(names, text, background=True), tests, layout, text)

    def _texts(self, speakers: Sequence[str]) -> Sequence[str | None]:
        if not self._same_text:
            return [None]
        return sorted(
            {clip.utterance.text or "" for name in speakers for clip in self._experiment.sessions[name][0]}
        )

    def _enrolled(self, speakers: Sequence[str], text: str | None) -> list[str]:
        return [name for name in speakers if _saying(self._experiment.sessions[name][0], text)]

    def panel(
        self, speakers: Sequence[str], talkers: Sequence[str], text: str | None, dev: bool
    ) -> Panel | None:
        """The models of `speakers` against the test speech of `talkers`. None if there is no such speech."""
        timeline, speakers = self._experiment.timeline, self._enrolled(speakers, text)
        listed = None if dev else self._listed
        wanted = {test for name in speakers for test in listed.tests[name]} if listed else None
        by_session = [
            [
                clip
                for name in talkers
                for clip in _saying(self._test_session(name, number), text)
                if wanted is None or clip.utterance.id in wanted
            ]
            for number in timeline.tested
        ]
        clips = [clip for session in by_session for clip in session]
        if not clips:
            return None
        bounds = dict(enumerate(accumulate(map(len, by_session), initial=0), timeline.tested.start))
        layout = Layout(
            np.array([self._speaker_numbers[name] for name in speakers], np.int32),
            np.array([self._speaker_numbers[clip.utterance.speaker] for clip in clips], np.int32),
            np.array([self._clip_numbers[id(clip)] for clip in clips], np.int32),
            tuple((bounds[each.start], bounds[each.stop]) for each in timeline.tests),
            dev,
            listed.pairs(speakers, clips) if listed else None,
        )
        tests = self._experiment.shards.excerpt(
            [block for session in by_session for block in _blocks(session)]
        )
        return Panel(self.schedule(speakers, text), tests, layout, text)

    def _test_session(self, name: str, number: int) -> Sequence[Clip]:
        """An impostor who is short of sessions is lined up by their last one."""
        sessions = self._experiment.sessions[name]
        own = number - (self._experiment.timeline.sessions - len(sessions))
        return sessions[own] if own >= 0 else ()

    def schedule(self, names: Sequence[str], text: str | None, background: bool = False) -> Schedule:
        everyone = [self._experiment.sessions[name] for name in names]
        enrolment, *updates = (
            self._experiment.shards.excerpt(
                [_saying(own[number], text) if number < len(own) else () for own in everyone]
            )
            for number in (0, *self._experiment.timeline.adapted)
        )
        return Schedule(tuple(names), enrolment, tuple(updates), background, text)


def _saying(session: Sequence[Clip], text: str | None) -> Sequence[Clip]:
    return session if text is None else [clip for clip in session if clip.utterance.text == text]


def _blocks(clips: Sequence[Clip]) -> list[list[Clip]]:
    return list(batched(clips, (seconds_in([clip]) for clip in clips), _TEST_BLOCK_SECONDS))
