"""One person under several names, who could then be on both sides of a split."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from adaptbench.base import counted, listing
from adaptbench.data import Pattern, Utterance
from adaptbench.methods import Note

_CHANGE = r"(?:sp|speed|tp|tempo|vp|pitch)[01]\.\d+"
_PERTURBED = re.compile(rf"(?:^|(?<=/)){_CHANGE}[-_]|[-_]{_CHANGE}(?![^-_./])")
_AUGMENTED = re.compile(r"^rev\d+[-_]|-(?:reverb|noise|music|babble)$")
_WITH_A_SESSION = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"(?P<before>(?:[^\W_]*[^\W\d_][^\W_]*[-_])*?)(?P<person>\d+)(?P<between>[-_])\d+",  # LibriSpeech
        r"(?P<before>)(?P<person>id\d{5})(?P<between>[-_]).{11}",  # VoxCeleb's videos
        r"(?P<before>)(?P<person>.+)(?P<between>[-_ ](?:sess?|session|day|chapter|take|visit|mic)[-_ ]?)\d+",
        r"(?P<before>)(?P<person>\D+)(?P<between>_)(?:19|20)\d\d[a-z]?",  # TED-LIUM's talks
    )
]
# As ann_1 and ann_2; but male_1 and male_2 are two people, so it takes many stems with few names each.
_NUMBERED = re.compile(r"(?P<before>)(?P<person>.+)(?P<between>[-_ ])\d+")
_FEWEST_STEMS = 4
_CONFIRM = "If each name is another person, add distinct_speakers = true beside the corpus's path."


def with_copies_joined(utterances: list[Utterance], note: Note) -> list[Utterance]:
    """An augmented copy takes the speaker and the session of its original, so that they share a role.

    Copies are known by the column `uniq`, as from Kaldi's `utt2uniq`, or by names such as `sp0.9-ann`.
    """
    ids = {utterance.id for utterance in utterances}
    plain = {label: _PERTURBED.sub("", label) for u in utterances for label in (u.speaker, u.session)}
    families: dict[str, list[Utterance]] = defaultdict(list)
    for each in utterances:
        origin = _PERTURBED.sub("", each.id) if "." in each.id else each.id
        origin = clean if (clean := _AUGMENTED.sub("", origin)) in ids else origin
        families[each.extra.get("uniq", origin)].append(each)
    if len(families) == len(utterances) and all(label == same for label, same in plain.items()):
        return utterances

    joined: dict[str, Utterance] = {}
    for origin, family in families.items():
        original = min(family, key=lambda each: (each.id != origin, len(each.id), each.id))
        tie = {"uniq": origin} if len(family) > 1 else {}
        speaker, session = plain[original.speaker], plain[original.session]
        joined |= {
            each.id: replace(each, speaker=speaker, session=session, extra={**each.extra, **tie})
            for each in family
        }
    if moved := [
        u for u in utterances if (u.speaker, u.session) != (joined[u.id].speaker, joined[u.id].session)
    ]:
        note(
            f"{counted(len(moved), 'augmented utterance')} took the speaker and session of the original: "
            f'{listing((u.id for u in moved), 3)}. To leave copies out, give drop a glob, as "sp0.9-*".'
        )
    return [joined[utterance.id] for utterance in utterances]


def essence(speaker: str) -> str:
    """The same for `s3`, `S3` and `S 3`, and for `3` and a spreadsheet's `3.0`."""
    return "".join(speaker.casefold().split()).removesuffix(".0")


def among(speakers: Iterable[str], others: Iterable[str]) -> list[str]:
    """Those of `others` who are one of the speakers: spelt alike, or named for one of their sessions."""
    people = set(map(essence, speakers))

    def readings(name: str) -> set[str]:
        return {name, *(match["person"] for form in _WITH_A_SESSION if (match := form.fullmatch(name)))}

    return [name for name in others if not people.isdisjoint(map(essence, readings(name)))]


def aliases(speakers: list[str], pattern: str | None, has_pattern: bool) -> Iterator[str]:
    """A refusal for names that seem to be one person's. `pattern` is the one that read them, if any."""
    if respelt := synonyms({name: essence(name) for name in speakers}):
        pairs = listing((" and ".join(f'"{name}"' for name in names) for names in respelt.values()), 3)
        yield (
            f"The speakers {pairs} differ only in spelling, so one person could be on both sides of a split. "
            f"Join them with the line below. {_CONFIRM}\n    "
            + _rename({name: names[0] for names in respelt.values() for name in names[1:]})
        )
    for form in (*_WITH_A_SESSION, _NUMBERED) if pattern != "{speaker}" else ():
        matches = [match for name in speakers if (match := form.fullmatch(name))]
        people = {match.string: match["person"] for match in matches}
        shared, stems = synonyms(people), len(set(people.values()))
        if form is _NUMBERED and len(shared) < max(_FEWEST_STEMS, len(people) / max(stems, 1)):
            continue
        if shared and stems > 1:  # with one, as in 2021-001 and 2021-002, the rest tells people apart
            names, layout = next(iter(shared.values())), "{before}{{speaker}}{between}{{session}}"
            layout = layout.format_map(matches[0].groupdict())
            remedy, line = "Join them with the line below", f"\n    {_rename(people)}"
            if has_pattern and (advice := _advice(layout, pattern, speakers, people)):
                remedy, line = f'Use --pattern "{advice}" to split these names', ""
            yield (
                f"Speakers such as {names[0]} and {names[1]} look like chapters or sessions of one person, "
                f"who could then be on both sides of a split. {remedy}. {_CONFIRM}{line}"
            )
            return


def _advice(layout: str, pattern: str | None, speakers: list[str], people: Mapping[str, str]) -> str | None:
    """A pattern that is known to give every name its person."""
    splitter = Pattern(layout)
    if any((splitter.match(name) or {}).get("speaker", "") != people.get(name) for name in speakers):
        return None
    if pattern is None:
        return layout
    return pattern.replace("{session}", "*").replace("{speaker}", layout) if "{speaker}" in pattern else None


def synonyms(meanings: Mapping[str, str]) -> dict[str, list[str]]:
    """From what each name stands for, the names of whatever has several."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, meaning in meanings.items():
        names[meaning].append(name)
    return {meaning: some for meaning, some in names.items() if len(some) > 1}


def _rename(names: Mapping[str, str]) -> str:
    quoted: Iterable[Iterable[str]] = (
        (json.dumps(x, ensure_ascii=False) for x in pair) for pair in names.items()
    )
    return f"rename.speaker = {{ {', '.join(map(' = '.join, quoted))} }}"
