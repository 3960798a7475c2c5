"""What a person should know about a corpus, and signs that its labels were misread."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator

from adaptbench.base import counted, listing
from adaptbench.corpus import Utterance, has_date
from adaptbench.intake.corpus import Corpus
from adaptbench.intake.sessions import Timeline


def examples(utterances: list[Utterance]) -> Iterator[str]:
    """How the first, the middle and the last utterance were read."""
    for number in sorted({0, len(utterances) // 2, len(utterances) - 1}):
        u = utterances[number]
        text = u.text if u.text is None or len(u.text) < 40 else f"{u.text[:36]}..."
        labels = {"speaker": u.speaker, "session": u.session, "text": text}
        yield (
            f"Read {u.id} as "
            + ", ".join(f'{name} "{value}"' for name, value in labels.items() if value)
            + "."
        )


def remarks(corpus: Corpus) -> Iterator[str]:
    counts = sorted(map(len, corpus.speakers.values()))
    clips = list(corpus.clips())
    if counts and not any(clip.utterance.session for clip in clips):
        yield "There are no session labels, so each speaker has one session. See protocol.pseudo_sessions."
    elif counts and counts[0] != counts[-1]:
        yield f"Speakers have from {counts[0]} to {counts[-1]} sessions; the median is {counts[(len(counts) - 1) // 2]}."

    rates = Counter(clip.rate for clip in clips)
    if len(rates) > 1 and None not in rates:
        mix = listing(f"{count:,} at {rate} Hz" for rate, count in rates.most_common())
        yield f"Sample rates differ ({mix}); all are resampled to one."

    copies: dict[str, list[str]] = defaultdict(list)
    for clip in clips:
        copies[clip.digest].append(clip.utterance.id)
    if twins := [" = ".join(names[:3]) for names in copies.values() if len(names) > 1]:
        yield f"Under more than one name: {counted(len(twins), 'recording')} ({listing(twins, 3)})."


def lookalike_speakers(order: Timeline) -> Iterator[str]:
    spellings: dict[str, list[str]] = defaultdict(list)
    for speaker in order:
        spellings["".join(speaker.casefold().split())].append(speaker)
    if alike := [
        " and ".join(f'"{name}"' for name in names) for names in spellings.values() if len(names) > 1
    ]:
        yield (
            f"Speakers whose names differ only in case or spaces count as different people: {listing(alike, 3)}. "
            "If they are one person, join them with rename."
        )


def merged_speakers(utterances: list[Utterance]) -> Iterator[str]:
    """Folders such as north/S1 and south/S1, where no label accounts for what stands above the speaker."""
    homes: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for folder, u in {
        (u.speaker, str(u.path).rpartition(os.sep)[0]): u for u in utterances if u.path
    }.items():
        parts = folder[1].split(os.sep)
        if u.speaker in parts:
            above = parts[: len(parts) - parts[::-1].index(u.speaker) - 1]
            labels = {u.session, u.text, *u.extra.values()}
            homes[u.speaker].add(tuple(part for part in above if part not in labels))
    if split := {speaker: sorted(places) for speaker, places in homes.items() if len(places) > 1}:
        speaker, places = next(iter(split.items()))
        shared = len(os.path.commonprefix(places))
        folders = " and ".join("/".join([*place[shared:], speaker]) for place in places[:2])
        yield (
            f"The folders {folders} were read as one speaker ({counted(len(split), 'name')} in all). If they are "
            'different people, use a pattern such as "{speaker.1}/{speaker.2}/{session}/*"; if one, give the '
            'upper folder a label, such as "{session}/{speaker}/*" or "{place}/{speaker}/{session}/*".'
        )


def folders_one_too_high(utterances: list[Utterance], order: Timeline) -> Iterator[str]:
    """A few "speakers", each with many "sessions" that no other has, are subsets holding speakers."""
    names = [name for sessions in order.values() for name in sessions]
    if (
        len(order) <= 10
        and len(names) >= 4 * len(order) + 4
        and len(set(names)) == len(names)
        and not has_date(names[0])
        and all(u.id.startswith(f"{u.speaker}/{u.session}/") for u in utterances)
    ):
        found = listing(f"{speaker} with {len(sessions)}" for speaker, sessions in order.items())
        yield (
            f"The default pattern found only {counted(len(order), 'speaker')}, with many sessions each ({found}). "
            f"If {listing(names[:2])} and the like are the speakers, they lie one folder deeper: use "
            '--pattern "*/{speaker}/*". If it is right, confirm it with --pattern "{speaker}/{session}/*".'
        )
