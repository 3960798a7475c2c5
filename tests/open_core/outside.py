"""A model family and a task that the framework knows nothing of. There is no Gaussian here."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from adaptbench import Adaptation, Hypotheses, Metric, Model, Recogniser, Speaker, TrainedModel, UtteranceTask
from adaptbench.engine import transcribed
from adaptbench.methods import Frames, Transcripts
from adaptbench.report import ReportTable, Section

POINTS = 16


def outline(frames):
    return frames[np.linspace(0, len(frames) - 1, POINTS).round().astype(int)].ravel()


def outlines(speech):
    pairs = [(" ".join(w), outline(f)) for w, f in zip(speech.labels, speech.features, strict=True) if len(f)]
    return tuple(text for text, _ in pairs), np.array([each for _, each in pairs])


@dataclass(frozen=True, eq=False)
class Exemplars(TrainedModel):
    texts: tuple[str, ...]
    shared: np.ndarray
    own_texts: tuple[str, ...] = ()
    own: np.ndarray | None = None

    def nearest(self, frames):
        points = self.shared if self.own is None else np.vstack([self.shared, self.own])
        return (self.texts + self.own_texts)[np.square(points - outline(frames)).sum(axis=1).argmin()]


class Memorise(Model):
    requires = (Transcripts, Frames)
    provides = (Exemplars,)

    def train(self, background):
        speech = background.speech()
        return Exemplars(*outlines(speech.only(speech.features.speech)))


class AddExemplars(Adaptation):
    requires = (Exemplars,)

    def update(self, speaker, session, context):
        model, (texts, points) = speaker.model, outlines(speaker.model.select(session))
        own = points if model.own is None else np.vstack([model.own, points])
        return Speaker(replace(model, own_texts=model.own_texts + texts, own=own))


class Nearest(Recogniser):
    requires = (Exemplars,)

    def recognise(self, batch, context):
        pairs = zip(batch.models, batch.parts, strict=True)
        return Hypotheses.of(
            [m.nearest(f).split() if len(f) else [] for m, part in pairs for f in part.features]
        )


class WakeErrors(Metric):
    columns = ("wake", "woke")
    percent = True
    span = "fraction"

    def measure(self, outcomes, weights):
        return outcomes.mean(
            outcomes["wake"] != outcomes["woke"], np.ones(len(outcomes.speaker), bool), weights
        )


class WakeWord(UtteranceTask):
    """Does the device wake for its word, and for no other?"""

    requires = (Hypotheses,)
    provides = (Transcripts,)
    columns = ("wake", "woke")
    trial_kinds: ClassVar = {"wake": "wake words"}
    defaults: ClassVar = {
        "metrics": ["wake-errors"],
        "models": {"m": "memorise"},
        "scorings": {"s": "nearest"},
    }
    examples = (
        {
            "corpus": {"use": "synthetic", "speakers": 9, "sessions": 3, "takes": 4},
            "frontends": {"mfcc": ["mfcc", "vad"]},
            "adaptations": {"none": "none"},
        },
    )

    word: str = "one"

    def references(self, utterances):
        return {"wake": [each.text == self.word for each in utterances]}

    def test_speech(self, scoring, tests, context):
        return {"woke": [self.word in words for words in transcribed(scoring, tests, context)[0].transcripts]}

    def sections(self, standings):
        woken = Counter()
        for system in standings.ranked:
            for each in standings.outcomes(system, 0, standings.steps - 1):
                woken[standings.short_name(system)] += int((each["woke"] & ~each["wake"]).sum())
        yield Section(
            "Woken in vain", [ReportTable.of("False wakes", {"System": woken, "Times": woken.values()})]
        )
