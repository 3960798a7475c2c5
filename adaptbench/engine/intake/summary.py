"""What `corpus inspect` prints."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from statistics import median

from rich.cells import cell_len

from adaptbench.base import Seconds, counted, listing
from adaptbench.data import Clip, normalise_text
from adaptbench.engine.intake.corpus import Corpus

_MOST_SPEAKERS, _MOST_SESSIONS = 40, 12


def summary(corpus: Corpus, problems: list[str], everyone: bool) -> Iterator[str]:
    clips = list(corpus.clips())
    sessions = sum(map(len, corpus.speakers.values()))
    sizes = {"speaker": len(corpus.speakers), "session": sessions, "usable clip": len(clips)}
    yield f"{corpus.name} ({corpus.source.name}): " + ", ".join(
        counted(size, noun) for noun, size in sizes.items()
    )
    if clips:
        yield from _contents(corpus, clips)
        yield ""
        yield from _speakers(corpus, everyone)
    for title, lines in {"Notes": corpus.notes, "Warnings": corpus.caveats, "Problems": problems}.items():
        if lines:
            yield f"\n{title}"
            yield from (_wrapped(line) for line in lines)
    yield "\nA run would refuse this corpus." if problems else "\nEvery file can be read."


def _wrapped(paragraph: str) -> str:
    """Its first line is prose; any others are files."""
    prose, *files = paragraph.split("\n")
    lines = textwrap.wrap(
        prose,
        100,
        initial_indent="- ",
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join([*lines, *files])


def _contents(corpus: Corpus, clips: list[Clip]) -> Iterator[str]:
    if corpus.ready_made:
        kind = (
            "one vector a clip"
            if corpus.ready_made.embedding
            else f"{corpus.ready_made.frame_rate:g} frames a second"
        )
        yield f"Features  ready-made, {kind}"
    else:
        rates = Counter(clip.rate for clip in clips).most_common()
        yield "Rates     " + listing(f"{rate} Hz ({counted(count, 'clip')})" for rate, count in rates)
    if _is_timed(corpus):
        seconds = [clip.seconds for clip in clips]
        spread = f"{min(seconds):.2f} to {max(seconds):.2f} s, median {median(seconds):.2f} s"
        yield f"Duration  {_duration(sum(seconds))}; clips of {spread}"
    texts = [clip.utterance.text for clip in clips if clip.utterance.text]
    if texts:
        words = Counter(word for text in texts for word in normalise_text(text).split())
        common = listing((word for word, _ in words.most_common()), 8)
        yield f"Text      for {counted(len(texts), 'clip')}; {counted(len(words), 'word')}: {common}"


def _speakers(corpus: Corpus, everyone: bool) -> Iterator[str]:
    shown = list(corpus.speakers)[: None if everyone else _MOST_SPEAKERS]
    rows = [("Speaker", "Clips", "Duration", "Sessions in the order of use (clips)")]
    for speaker in shown:
        sessions = corpus.speakers[speaker]
        clips = [clip for session in sessions for clip in session]
        names = [f"{session[0].utterance.session or 'unnamed'} ({len(session)})" for session in sessions]
        duration = _duration(sum(clip.seconds for clip in clips)) if _is_timed(corpus) else "-"
        rows.append(
            (speaker, f"{len(clips):,}", duration, listing(names, len(names) if everyone else _MOST_SESSIONS))
        )
    width = max(cell_len(row[0]) for row in rows)
    for speaker, count, duration, order in rows:
        yield f"{speaker}{' ' * (width - cell_len(speaker))}  {count:>6}  {duration:>8}  {order}"
    if len(shown) < len(corpus.speakers):
        yield f"and {len(corpus.speakers) - len(shown):,} more; --all lists them"


def _is_timed(corpus: Corpus) -> bool:
    return not (corpus.ready_made and corpus.ready_made.embedding)


def _duration(seconds: Seconds) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
