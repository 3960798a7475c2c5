"""The stages that recognise test speech, and that then mark it. Only the marking sees test labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from adaptbench.base import Floats, State, Stored, Table, seeded
from adaptbench.graph import Stage
from adaptbench.methods import Context, Recogniser
from adaptbench.models import AcousticModel, Hypotheses, Speaker, edits
from adaptbench.signal import Speech
from adaptbench.tasks.checks import BadOutput
from adaptbench.tasks.following import Adapt, Followed, UtteranceHook, step_figures
from adaptbench.tasks.hearing import Heard
from adaptbench.tasks.task import Outputs

HEARD_COLUMNS = ("hypothesis", "confidences", "times", "seconds")
MARKED_COLUMNS = ("edits", "errors")

# A model adapted to one utterance is a hundred times the size of its frames.
_MODELS_AT_ONCE = 64


@dataclass(frozen=True)
class Block:
    """A part of the test excerpt: one speaker's utterances from one session."""

    speaker: int
    """As a position in the course."""
    session: int


@dataclass(frozen=True, eq=False)
class Decoded(Stored):
    columns: list[Table]
    """For each step, `HEARD_COLUMNS`, with a row for each of its utterances."""
    counters: list[dict[str, int]]


def decode(
    recogniser: Recogniser,
    fitted: Stage[State] | None,
    model: Stage[AcousticModel],
    following: Stage[Followed],
    hook: UtteranceHook | None,
    tests: Heard,
    blocks: Sequence[Block],
    first_tests: Sequence[int],
    seed: int,
) -> Decoded:
    background, learned, followed = model.value(), fitted and fitted.value(), following.value()
    adapt, parts = hook.open(background, seed) if hook else None, tests.open()
    decoded = Decoded([], [])
    for step, first in enumerate(first_tests):
        if (
            step
            and first == first_tests[step - 1]
            and (followed.index[step] == followed.index[step - 1]).all()
        ):
            decoded.columns.append(decoded.columns[-1])
            decoded.counters.append(decoded.counters[-1])
            continue
        context, everyone = Context(background, learned, seeded(seed, "scoring")), followed.at(step)
        pairs = [
            (everyone[block.speaker], parts[number])
            for number, block in enumerate(blocks)
            if block.session >= first
        ]
        heard, seconds = transcribed(recogniser, pairs, context, adapt)
        context.count("empty_hypotheses", (np.diff(heard.offsets) == 0).sum())
        lengths = [test.features.lengths / test.features.description.frame_rate for _, test in pairs]
        decoded.columns.append({**_as_text(heard, seconds), "seconds": np.concatenate(lengths)})
        decoded.counters.append(dict(context.counters))
    return decoded


def transcribed(
    recogniser: Recogniser, tests: Sequence[tuple[Speaker, Speech]], context: Context, adapt: Adapt | None
) -> tuple[Hypotheses, Floats]:
    """The words in each speaker's test speech, and the seconds at which each starts and ends."""
    batches = _adapted_batches(tests, context, adapt) if adapt else [tests]
    heard = Hypotheses.join(
        [
            recogniser.transcribe([one for one, _ in batch], [part for _, part in batch], context)
            for batch in batches
        ]
    )
    speech = [part for _, part in tests]
    if len(heard) != sum(map(len, speech)) or not ((heard.confidences >= 0) & (heard.confidences <= 1)).all():
        raise BadOutput(recogniser, "the wrong number of utterances, or a confidence outside 0 to 1")
    return heard, _seconds(heard, Speech.join(speech), context.model)


def _adapted_batches(
    tests: Sequence[tuple[Speaker, Speech]], context: Context, adapt: Adapt
) -> Iterator[Sequence[tuple[Speaker, Speech]]]:
    """Every utterance, with its speaker adapted to it."""
    utterances = ((speaker, whole.take([each])) for speaker, whole in tests for each in range(len(whole)))
    while batch := list(islice(utterances, _MODELS_AT_ONCE)):
        yield [
            (
                adapt(speaker, part, context.counters) if len(context.model.select(part).frames) else speaker,
                part,
            )
            for speaker, part in batch
        ]


def _seconds(heard: Hypotheses, speech: Speech, model: AcousticModel) -> Floats:
    features = speech.features
    # Spans count the frames that the model selects; numbering the frames first finds them in the recording.
    numbers = np.arange(len(features.frames)) - np.repeat(features.offsets[:-1], features.lengths)
    selected = model.select(Speech(features.with_frames(numbers[:, None].astype(np.float32)))).features
    frames = selected.frames[heard.rows(selected.offsets) - np.array([0, 1]), 0] + [0, 1]
    return np.asarray(frames / features.description.frame_rate)


def _as_text(heard: Hypotheses, seconds: Floats) -> Table:
    """An utterance is one row, so what belongs to its words is listed with spaces between."""
    confidences = [f"{each:.7g}" for each in heard.confidences.tolist()]
    times = [f"{start:.2f}-{end:.2f}" for start, end in seconds.tolist()]
    return {
        name: np.array([" ".join(items[start:end]) for start, end in pairwise(heard.offsets.tolist())])
        for name, items in {"hypothesis": heard.words, "confidences": confidences, "times": times}.items()
    }


def mark(trials: Stage[Table], groups: Sequence[tuple[bool, Stage[Followed], Stage[Decoded]]]) -> Outputs:
    """Each group says whether it is of dev speakers, who stay out of the costs and counters."""
    decoded = [(dev, stage.value()) for dev, _, stage in groups]
    followed = [stage.value() for dev, stage, _ in groups if not dev]
    steps = range(len(decoded[0][1].columns))
    columns = {
        name: np.concatenate([group.columns[step][name] for step in steps for _, group in decoded])
        for name in HEARD_COLUMNS
    }
    pairs = zip(trials.value()["reference"].tolist(), columns["hypothesis"].tolist(), strict=True)
    marks = [edits(said.split(), heard.split()) for said, heard in pairs]
    errors = np.array([len(each) - each.count("C") for each in marks], np.int32)
    figures = []
    for step in steps:
        counters: Counter[str] = Counter()
        for counted in (group.counters[step] for dev, group in decoded if not dev):
            counters.update(counted)
        counters.update(step_figures(followed, step))
        figures.append({name: float(value) for name, value in counters.items()})
    return Outputs({**columns, "edits": np.array(marks), "errors": errors}, figures)
