"""A simulated corpus that needs no download."""

from dataclasses import replace
from functools import lru_cache
from typing import ClassVar

import numpy as np
from pydantic import Field

from adaptbench import CorpusSource, Note, Recording, Seconds, Utterance, seeded
from adaptbench_plugins.corpora.synthetic_voice import (
    LEXICON,
    PAUSE_SECONDS,
    PHONES,
    REFERENCE_TRACT_CM,
    WORD_SECONDS,
    Sitting,
    Voice,
    say,
)


class Synthetic(CorpusSource):
    """Simulated voices that say the ten digits, from a seeded source-filter model.

    Speakers differ in vocal-tract length, pitch, glottal tilt, tempo and formant habits. From session
    to session the voice drifts, and the channel, level and room noise are drawn anew. `voice` and
    `sitting` give the true parameters. It is for trying things out and for planting a truth: how
    methods rank on it says little about real speech.
    """

    simulated: ClassVar[bool] = True

    speakers: int = Field(30, ge=1, le=100_000, description="Speakers.")
    sessions: int = Field(7, ge=1, le=1000, description="Sessions of each speaker.")
    takes: int = Field(10, ge=1, le=10_000, description="Utterances in each session.")
    words: int = Field(1, ge=1, le=100, description="Words in each utterance; each adds about 0.55 s.")
    rate: int = Field(8000, ge=8000, le=48_000, description="Sample rate.")
    drift: float = Field(1, ge=0, le=5, description="How fast voices change; 0 for not at all.")
    channel_db: float = Field(1.2, ge=0, le=12, description="The size of the ripple in a session's channel.")
    seed: int = Field(1, description="Another seed gives other speakers.")

    def utterances(self, note: Note) -> list[Utterance]:
        return [
            self._utterance(f"s{speaker:02}", str(session), take)
            for speaker in range(1, self.speakers + 1)
            for session in range(1, self.sessions + 1)
            for take in range(self.takes)
        ]

    def promise(self, utterance: Utterance) -> tuple[int, Seconds]:
        return self.rate, PAUSE_SECONDS + self.words * (WORD_SECONDS + PAUSE_SECONDS)

    def read(self, utterance: Utterance) -> Recording:
        sitting = self.sitting(utterance.speaker, utterance.session)
        rng = seeded("synthetic", self.seed, "sound", utterance.id)
        return Recording(say((utterance.text or "").split(), sitting, self.rate, rng), self.rate)

    def voice(self, speaker: str) -> Voice:
        """A speaker's true parameters, before any drift."""
        rng = seeded("synthetic", self.seed, "voice", speaker)
        size = rng.uniform(-1, 1)
        return Voice(
            tract_cm=REFERENCE_TRACT_CM * float(np.exp(0.1 * size - 0.05)),
            pitch_hz=150 * float(np.exp(-0.3 * size + 0.1 * rng.standard_normal())),
            tilt_db=rng.normal(-3, 1),
            habits=0.1 * rng.standard_normal((len(PHONES), 3)),
            tempo=float(np.exp(0.1 * rng.standard_normal())),
        )

    def sitting(self, speaker: str, session: str) -> Sitting:
        """A session's true parameters."""
        return _sittings(self, speaker)[int(session) - 1]

    def _utterance(self, speaker: str, session: str, take: int) -> Utterance:
        name = f"{speaker}/{session}/{take + 1}"
        vocabulary = list(LEXICON)
        words = [vocabulary[take % len(vocabulary)]]
        if self.words > 1:
            words += seeded("synthetic", self.seed, "text", name).choice(vocabulary, self.words - 1).tolist()
        return Utterance(name, speaker, session, " ".join(words))


@lru_cache(maxsize=256)
def _sittings(corpus: Synthetic, speaker: str) -> list[Sitting]:
    rng = seeded("synthetic", corpus.seed, "sessions", speaker)
    voice = corpus.voice(speaker)
    sittings = []
    for _ in range(corpus.sessions):
        today = replace(
            voice,
            pitch_hz=voice.pitch_hz * float(np.exp(corpus.drift * 0.05 * rng.standard_normal())),
            tilt_db=voice.tilt_db + corpus.drift * 0.4 * rng.standard_normal(),
        )
        channel_db = corpus.channel_db * rng.standard_normal(4) / np.sqrt(np.arange(1, 5))
        sittings.append(Sitting(today, channel_db, rng.normal(-28, 3), rng.normal(38, 2)))
        step = corpus.drift * 0.01 * rng.standard_normal(voice.habits.shape)
        voice = replace(voice, habits=voice.habits + step)
    return sittings
