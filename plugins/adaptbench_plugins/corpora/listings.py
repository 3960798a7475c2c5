"""What tables, Kaldi directories and Lhotse manifests have in common."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from adaptbench import InputError, Pattern, Seconds, Utterance
from adaptbench.base import counted, listing

_CHAPTER = re.compile(r"(\d+)-\d+")
_MOST_CAUSES = 10


def refuse_lines(path: Path, faults: Mapping[int, str]) -> None:
    """One message for all the bad lines of a file. Each fault reads on from "line 3"."""
    lines: dict[str, list[int]] = defaultdict(list)
    for line in sorted(faults):
        lines[faults[line]].append(line)
    causes = [
        f"Line {first}{f' (like {listing(others)})' if others else ''} {fault}"
        for fault, (first, *others) in list(lines.items())[:_MOST_CAUSES]
    ]
    if causes:
        raise InputError("\n  ".join([f"{path} has {counted(len(faults), 'bad line')}.", *causes]))


def span(start: Seconds | None, end: Seconds | None) -> tuple[Seconds | None, Seconds | None]:
    """A segment's times, checked. Kaldi writes an end of -1 for the end of the file."""
    end = None if end == -1 else end
    if not 0 <= (start or 0) < math.inf or (end is not None and not (start or 0) <= end < math.inf):
        raise ValueError("has a segment that starts before 0, or ends before it starts.")
    return start, end


def recipe_folder(listed_in: Path, files: Iterable[str]) -> Path:
    """Recipes write paths relative to where they ran: the nearest folder, going up, that has the files."""
    some = [file for file in files if not Path(file).is_absolute()][:20]
    return next(
        (up for up in listed_in.parents if any((up / file).exists() for file in some)), listed_in.parent
    )


def split_ids(utterances: list[Utterance], pattern: str | None) -> list[Utterance]:
    """With the labels that the pattern finds in the speakers' IDs, or else in the utterances' IDs."""
    if pattern is not None:
        return _relabelled(utterances, Pattern(pattern))
    speakers = sorted({utterance.speaker for utterance in utterances})
    if speakers and all(map(_CHAPTER.fullmatch, speakers)):
        raise InputError(
            f"Speakers such as {speakers[0]} look like chapters, as in Kaldi's LibriSpeech "
            "recipe, so one person "
            'could be on both sides of a split. Use --pattern "{speaker}-{session}" to split these IDs, or '
            '--pattern "{speaker}" if each is a person.'
        )
    return utterances


def _relabelled(utterances: list[Utterance], pattern: Pattern) -> list[Utterance]:
    misfits = []
    for names in ([u.speaker for u in utterances], [u.id for u in utterances]):
        found = [fields for name in names if (fields := pattern.match(name))]
        if len(found) == len(names):
            return list(map(_labelled, utterances, found))
        misfits.append(next(name for name in names if not pattern.match(name)))
    raise InputError(
        f'The pattern "{pattern.text}" fits neither the speaker ID {misfits[0]} nor the utterance '
        f"ID {misfits[1]}."
    )


def _labelled(utterance: Utterance, fields: dict[str, str]) -> Utterance:
    return replace(
        utterance,
        speaker=fields.pop("speaker"),
        session=fields.pop("session", utterance.session),
        text=fields.pop("text", utterance.text),
        extra={**utterance.extra, **fields},
    )
