"""What a person should know about a corpus, and signs that its labels were misread."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from statistics import median_low

from adaptbench.base import counted, listing
from adaptbench.data import Utterance, has_date, natural, normalise_text
from adaptbench.engine.intake.corpus import Corpus
from adaptbench.engine.intake.people import synonyms
from adaptbench.engine.intake.sessions import SessionOrder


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
        yield f"Speakers have from {counts[0]} to {counts[-1]} sessions; the median is {median_low(counts)}."

    rates = Counter(clip.rate for clip in clips)
    if len(rates) > 1 and None not in rates:
        mix = listing(f"{count:,} at {rate} Hz" for rate, count in rates.most_common())
        yield f"Sample rates differ ({mix}); all are resampled to one."


def lookalikes(order: SessionOrder) -> Iterator[str]:
    """Slips of spelling, which would put one sitting on both sides of a split."""
    pairs = [
        " and ".join(names)
        for own in order.values()
        for names in synonyms({f'"{name}"': natural(name.removesuffix(".0"))[0] for name in own}).values()
    ]
    if pairs:
        yield (
            f"These count as different sessions: {listing(dict.fromkeys(pairs), 3)}. "
            "If they are the same, join them with rename."
        )


def likely_slips(utterances: list[Utterance]) -> Iterator[str]:
    """Where nearly every transcript is one of a fixed set, such as ten digits, those that are far rarer."""
    counts: Counter[str] = Counter()
    written: dict[str, Utterance] = {}
    for each in utterances:
        if each.text:
            counts[text := normalise_text(each.text)] += 1
            written.setdefault(text, each)
    usual = median_low([count for count in counts.values() for _ in range(count)] or [0])
    rare = [text for text, count in counts.items() if 5 * count <= usual]
    if rare and 10 * sum(counts[text] for text in rare) <= counts.total():
        named = (f'"{written[text].text}" ({written[text].id})' for text in rare)
        yield (
            f"Likely slips, since most labels occur about {usual} times and these far less: "
            f"{listing(named, 20)}. Mend them with rename, or drop them."
        )


def merged_speakers(utterances: list[Utterance]) -> Iterator[str]:
    """Folders such as north/S1 and south/S1, where no label accounts for what stands above the speaker."""
    homes: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    one_a_folder = {(u.speaker, u.path.parts[:-1]): u for u in utterances if u.path}
    for (speaker, folders), u in one_a_folder.items():
        if speaker in folders:
            above = folders[: -1 - folders[::-1].index(speaker)]
            labels = {u.session, u.text, *u.extra.values()}
            homes[speaker].add(tuple(folder for folder in above if folder not in labels))
    if split := {speaker: sorted(places) for speaker, places in homes.items() if len(places) > 1}:
        speaker, (first, second, *_) = next(iter(split.items()))
        shared = next(depth for depth, (a, b) in enumerate(zip_longest(first, second)) if a != b)
        both = " and ".join("/".join([*place[shared:], speaker]) for place in (first, second))
        yield (
            f"The folders {both} were read as one speaker ({counted(len(split), 'such name')} in all). For "
            'different people, use a pattern such as "{speaker.1}/{speaker.2}/{session}/*"; for one person, '
            'give the upper folder a label, as in "{place}/{speaker}/{session}/*".'
        )


def sessions_of_one(utterances: list[Utterance], order: SessionOrder) -> Iterator[str]:
    """What a list of recordings with no sessions looks like, once each recording is taken for one."""
    if sum(map(len, order.values())) == len(utterances) > len(order):
        yield (
            "Each utterance is a session of its own. If some were recorded together, the figures are "
            "optimistic: list their sessions, or read them from the IDs, as with "
            '--pattern "{speaker}-{session}-*".'
        )


def session_order(order: SessionOrder) -> Iterator[str]:
    speaker, sessions = max(order.items(), key=lambda item: len(item[1]))
    if len(sessions) > 1:
        yield f'Sessions are taken in this order, as for "{speaker}": {listing(sessions, 8)}.'


def folders_one_too_high(utterances: list[Utterance], order: SessionOrder) -> Iterator[str]:
    """A few "speakers" with many "sessions" each may be subsets, such as train and test, of speakers."""
    names = [name for sessions in order.values() for name in sessions]
    unshared = len(order) <= 10 and len(set(names)) == len(names) > 4 * (len(order) + 1)
    unnumbered = len(order) <= 3 and len(names) >= 2 * len(order) and not all(map(str.isdecimal, names))
    nested = all(u.id.startswith(f"{u.speaker}/{u.session}/") for u in utterances)
    if (unshared or unnumbered) and nested and not has_date(names[0]):
        found = listing(f"{speaker} with {len(sessions)}" for speaker, sessions in order.items())
        yield (
            f"The default pattern found only {counted(len(order), 'speaker')}, with many sessions "
            f"each ({found}). "
            f"If {listing(names[:2])} and the like are the speakers, they lie one folder deeper: use "
            '--pattern "*/{speaker}/*". If it is right, confirm it with --pattern "{speaker}/{session}/*".'
        )
