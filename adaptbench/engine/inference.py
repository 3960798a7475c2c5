"""Giving test speech to a scorer or a recogniser, with any test-time adaptation. No label reaches here."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeAlias

import numpy as np

from adaptbench.base import Floats, blocks
from adaptbench.data import Features, Hypotheses, Speech
from adaptbench.data.spelling import label_spans
from adaptbench.engine.adaptation_loop import Adapter
from adaptbench.methods import BadOutput, Context, Recogniser, Scorer, Speaker, TrainedModel
from adaptbench.methods.outputs import check_finite

# A model adapted to one utterance is a hundred times the size of its frames.
_UTTERANCES_AT_ONCE = 64

Tests: TypeAlias = Sequence[tuple[Speaker, Speech]]
"""Unlabelled speech, each part from one session and with the speaker whose model is to be used on it."""


def compensated(tests: Tests, adapter: Adapter, counters: Counter[str]) -> Iterator[Tests]:
    """The tests in batches, in order. If the adaptation works at test time, each part has its own model.

    A part is then one utterance, or for an adaptation that works `per_session` one session.
    """
    if not adapter.adaptation.per_utterance:
        yield tests
        return
    utterances = ((speaker, whole.take([each])) for speaker, whole in tests for each in range(len(whole)))
    waiting = iter(tests) if adapter.adaptation.per_session else utterances
    while batch := list(islice(waiting, _UTTERANCES_AT_ONCE)):
        spoken = [n for n, (_, part) in enumerate(batch) if len(adapter.model.select(part).frames)]
        speakers, parts = [batch[n][0] for n in spoken], [batch[n][1] for n in spoken]
        for number, found in zip(
            spoken, adapter.estimate(speakers, parts, counters) if spoken else (), strict=True
        ):
            batch[number] = adapter.compensate(batch[number][0], found, counters), batch[number][1]
        yield batch


def transcribed(recogniser: Recogniser, tests: Tests, context: Context) -> tuple[Hypotheses, Floats]:
    """The words in the tests, and the seconds at which each starts and ends; NaN where those are unknown."""
    speakers, parts = [speaker for speaker, _ in tests], [part for _, part in tests]
    hypotheses = recogniser.transcribe(speakers, parts, context)
    confidences = hypotheses.confidences
    if len(hypotheses) != sum(map(len, parts)) or confidences.shape != (len(hypotheses.words),):
        raise BadOutput(recogniser, "the wrong number of utterances, or of confidences")
    if not ((confidences >= 0) & (confidences <= 1)).all():
        raise BadOutput(recogniser, "a confidence outside 0 to 1")
    hypotheses = _with_whole_labels(hypotheses)
    return hypotheses, _seconds(hypotheses, Speech.join(parts).features, context.model)


def _with_whole_labels(hypotheses: Hypotheses) -> Hypotheses:
    """A recogniser that splits its text at spaces cuts `[background noise]` into what look like words."""
    words, spans = list(hypotheses.words), hypotheses.spans.copy()
    kept = np.ones(len(words), bool)
    for start, own in zip(hypotheses.offsets.tolist(), hypotheses.transcripts, strict=False):
        # From the end, since one word may close a label and open the next.
        for first, end in ((start + first, start + end) for first, end in [*label_spans(own)][::-1]):
            words[first], spans[first, 1] = " ".join(words[first:end]), spans[end - 1, 1]
            kept[first + 1 : end] = False
    return replace(hypotheses, words=tuple(words), spans=spans).only(kept)


def _seconds(hypotheses: Hypotheses, features: Features, model: TrainedModel) -> Floats:
    # Spans count the frames that the model selects; numbering the frames first finds them in the recording.
    numbers = np.arange(len(features.frames)) - np.repeat(features.offsets[:-1], features.lengths)
    selected = model.select(Speech(features.with_frames(numbers[:, None].astype(np.float32)))).features
    timed, frames = hypotheses.spans[:, 0] >= 0, np.full(hypotheses.spans.shape, np.nan)
    frames[timed] = selected.frames[hypotheses.rows(selected.offsets)[timed] - np.array([0, 1]), 0] + [0, 1]
    return np.asarray(frames / features.description.frame_rate)


def for_scoring(speech: Speech, adapter: Adapter) -> Speech:
    """Only the frames that are scored, unless test-time adaptation may want the pauses."""
    return speech if adapter.adaptation.per_utterance else adapter.model.select(speech)


def score_block(
    scorer: Scorer, speakers: Sequence[Speaker], block: Speech, context: Context, adapter: Adapter
) -> Floats:
    """(speakers, utterances); NaN for an utterance with no speech."""
    block, counters = for_scoring(block, adapter), context.counters
    spoken = np.flatnonzero(adapter.model.select(block).features.lengths)
    speech = block if len(spoken) == len(block) else block.take(spoken)
    scores = np.full((len(speakers), len(block)), np.nan, np.float32)
    if not adapter.adaptation.per_utterance:
        if len(spoken):
            scores[:, spoken] = _scores(scorer, speakers, speech, context)
        return scores
    plain = Speaker(adapter.model)
    for some in blocks(len(spoken), _UTTERANCES_AT_ONCE):
        utterances = [speech.take([number]) for number in range(len(spoken))[some]]
        found = adapter.estimate([plain] * len(utterances), utterances, counters)
        for column, utterance, compensation in zip(spoken[some], utterances, found, strict=True):
            rival = adapter.compensate(plain, compensation, counters)
            # Features are compensated once, for both sides of the ratio, so that the Jacobian cancels.
            claimed = [
                replace(adapter.compensate(each, compensation, counters), transforms=each.transforms)
                for each in speakers
            ]
            own = replace(context, model=rival.model)
            scores[:, column] = _scores(scorer, claimed, rival.transformed(utterance), own)[:, 0]
    return scores


def _scores(scorer: Scorer, speakers: Sequence[Speaker], speech: Speech, context: Context) -> Floats:
    scores = np.asarray(scorer.score(speakers, speech, context), np.float32)
    if scores.shape != (len(speakers), len(speech)):
        raise BadOutput(
            scorer, f"shape {scores.shape} for {len(speakers)} speakers and {len(speech)} utterances"
        )
    check_finite(scores, scorer)
    return scores
