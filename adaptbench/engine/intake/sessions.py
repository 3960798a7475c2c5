"""Gathering each speaker's clips into sessions, in time order."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from adaptbench.base import InputError, counted, listing
from adaptbench.data import Clip, DayOrder, Utterance, has_date, looks_dated, natural, read_dates
from adaptbench.data.corpus.order import on_24_hours
from adaptbench.engine.intake.corpus import Session
from adaptbench.methods import Note

SessionOrder = dict[str, list[str]]
"""Speakers in natural order, each with the names of their sessions in time order."""

# A day's number, a year or a spreadsheet's serial day; 20210403; or seconds since 1970. Not 03042021.
_COUNTED_TIME = re.compile(r"\d{1,5}(\.\d+)?|(19|20)\d\d(0\d|1[012])\d\d|\d{9,}(\.\d+)?")


def timeline(utterances: list[Utterance], day_order: DayOrder | None, note: Note) -> SessionOrder:
    """Ordered by a `date` column; else by the dates in the sessions' names; else by their numbers."""
    stamps: dict[tuple[str, str], set[str]] = defaultdict(set)
    for utterance in utterances:
        stamps[utterance.speaker, utterance.session].add(utterance.extra.get("date", ""))
    names = {session for _, session in stamps}
    if written := set().union(*stamps.values()) - {""}:
        times = _times_in_column(stamps, written, day_order)
    else:
        dates = read_dates(names, day_order) if 2 * sum(map(has_date, names)) >= len(names) else {}
        if dates and (undated := sorted(names - dates.keys())):
            raise InputError(
                f'Some sessions are dates, such as "{min(dates)}", and others are not: {listing(undated)}. '
                "Their order is unknown, so name them all in one way."
            )
        if not dates and len(names) > 1 and all(map(looks_dated, names)):
            raise InputError(
                f"Sessions such as {listing(sorted(names), 3)} look like dates that could be read in several "
                "ways. Write them as 2021-04-03, or number them with rename."
            )
        times = {key: dates[key[1]] for key in stamps} if dates else {}
        if not dates and len(names) > 1 and not all(any(map(str.isdigit, name)) for name in names):
            note(
                "Sessions without numbers are taken in alphabetical order: "
                f"{listing(sorted(names, key=natural))}. "
                'If that is not their order in time, number them with rename, or add a "date" column.'
            )
    return ordered(utterances, times)


def ordered(utterances: list[Utterance], times: Mapping[tuple[str, str], Any]) -> SessionOrder:
    """By the time of each speaker's session, where that is known, and then by name."""
    pairs = {(utterance.speaker, utterance.session) for utterance in utterances}
    found: SessionOrder = {speaker: [] for speaker in sorted({speaker for speaker, _ in pairs}, key=natural)}
    for speaker, session in sorted(
        pairs, key=lambda pair: (times.get(pair, 0), natural(on_24_hours(pair[1])))
    ):
        found[speaker].append(session)
    return found


def _times_in_column(
    stamps: Mapping[tuple[str, str], set[str]], written: set[str], day_order: DayOrder | None
) -> dict[tuple[str, str], Any]:
    dates: Mapping[str, datetime | float]
    if all(map(_COUNTED_TIME.fullmatch, written)):
        dates = {stamp: float(stamp) for stamp in written}
    else:
        dates = read_dates(written, day_order)
    if unread := sorted(written - dates.keys()):
        raise InputError(f'The date "{unread[0]}" cannot be read. Write dates as 2021-04-03.')
    if undated := [f"{speaker}/{session}" for (speaker, session), some in stamps.items() if some == {""}]:
        raise InputError(f"These sessions have no date, so their order is unknown: {listing(undated)}.")
    return {key: min(dates[stamp] for stamp in some if stamp) for key, some in stamps.items()}


def gathered(clips: list[Clip], order: SessionOrder, note: Note) -> dict[str, tuple[Session, ...]]:
    """A session with no clip left does not count: the speaker's later ones move up."""
    sessions: dict[tuple[str, str], list[Clip]] = defaultdict(list)
    for clip in clips:
        sessions[clip.utterance.speaker, clip.utterance.session].append(clip)
    speakers, emptied = {}, []
    for speaker, names in order.items():
        if left := tuple(tuple(sessions[speaker, name]) for name in names if (speaker, name) in sessions):
            speakers[speaker] = left
            emptied += [f"{speaker}/{name}" for name in names if (speaker, name) not in sessions]
    if gone := [speaker for speaker in order if speaker not in speakers]:
        note(f"No clip is left of {counted(len(gone), 'speaker')}: {listing(gone)}.")
    if emptied:
        note(
            f"No clip is left of {counted(len(emptied), 'session')}, so later ones move up: "
            f"{listing(emptied)}."
        )
    return speakers


def dealt(sessions: tuple[Session, ...], count: int) -> tuple[Session, ...]:
    """Pseudo-sessions: the clips, sorted by their words, are dealt out in turn, so each gets its share."""
    clips = sorted(
        (clip for session in sessions for clip in session), key=lambda clip: clip.utterance.text or ""
    )
    return tuple(
        tuple(
            replace(clip, utterance=replace(clip.utterance, session=str(hand + 1)))
            for clip in clips[hand::count]
        )
        for hand in range(min(count, len(clips)))
    )
