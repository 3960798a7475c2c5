"""What follows from the checks: a refusal that lists every bad file, or the clips that can be used."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from adaptbench.base import counted, listing
from adaptbench.data import Clip, Description, Utterance
from adaptbench.engine.intake.checking import Finding
from adaptbench.methods import Note

_MOST_NAMED = 20


def faults(utterances: list[Utterance], findings: Mapping[str, Finding]) -> list[str]:
    """A paragraph for each cause, with its remedy and its files."""
    usual = usual_dimension(findings)
    by_cause: dict[str, list[Utterance]] = defaultdict(list)
    for utterance in utterances:
        finding = findings[utterance.id]
        if finding.fault:
            by_cause[finding.fault].append(utterance)
        elif finding.digest and finding.dimension != usual:
            by_cause[_unlike(finding.dimension, usual)].append(utterance)
    return [_paragraph(cause, bad) for cause, bad in by_cause.items()]


def usual_dimension(findings: Mapping[str, Finding]) -> int | None:
    """None for audio."""
    shapes = Counter(finding.dimension for finding in findings.values() if finding.digest)
    return max(shapes, key=shapes.__getitem__, default=None)


def usable(
    utterances: list[Utterance], findings: Mapping[str, Finding], frame_rate: float, note: Note
) -> list[Clip]:
    clips, steady = [], []
    left_out: dict[str, list[str]] = defaultdict(list)
    for utterance in utterances:
        finding = findings[utterance.id]
        if finding.unusable:
            left_out[finding.unusable].append(utterance.id)
        elif not finding.fault:
            seconds = finding.length if finding.rate else finding.length / frame_rate
            clips.append(Clip(utterance, finding.digest, seconds, finding.rate))
        if finding.steady:
            steady.append(utterance.id)
    for reason, names in left_out.items():
        note(f"Left out of every system, as {reason}: {counted(len(names), 'clip')} ({listing(names)}).")
    if steady:
        note(
            f"Kept, though too steady in level to be speech: {counted(len(steady), 'clip')} "
            f"({listing(steady)}). Listen, and drop any that hold only noise."
        )
    return clips


def ready_made(findings: Mapping[str, Finding], frame_rate: float) -> Description | None:
    lengths = {finding.length for finding in findings.values() if finding.dimension}
    return Description(frame_rate, embedding=lengths == {1}) if lengths else None


def _unlike(dimension: int | None, usual: int | None) -> str:
    if dimension is None or usual is None:
        return "Audio and ready-made features are mixed. List one kind, or end the pattern with its suffix."
    return f"Most features have {usual} dimensions, and these do not. A matrix is (frames, dimensions)."


def _paragraph(cause: str, bad: list[Utterance]) -> str:
    names = [
        u.id if u.path is None or u.path.as_posix().endswith(f"/{u.id}") else f"{u.id} ({u.path})"
        for u in bad[:_MOST_NAMED]
    ]
    more = [f"and {len(bad) - _MOST_NAMED:,} more"] if len(bad) > _MOST_NAMED else []
    return "\n    ".join([f"{counted(len(bad), 'clip')}: {cause}", *names, *more])
