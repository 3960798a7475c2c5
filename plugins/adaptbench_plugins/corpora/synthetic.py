"""A simulated corpus that needs no download."""

from dataclasses import replace
from functools import lru_cache
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from adaptbench import CorpusSource, Note, Recording, Seconds, Utterance, seeded
from adaptbench_plugins.corpora.synthetic_voice import (
    LEXICON,
    PHONES,
    REFERENCE_TRACT_CM,
    STYLES,
    WORD_SECONDS,
    Sitting,
    Voice,
    say,
)

MOST_UTTERANCES = 500_000


class Synthetic(CorpusSource):
    """Simulated voices that say the ten digits, from a seeded source-filter model.

    Speakers differ in vocal-tract length, pitch, glottal tilt, tempo and formant habits. From session
    to session the voice drifts, and the channel, level and room noise are drawn anew. `voice` and
    `sitting` give the true parameters. It is for trying things out and for planting a truth: how
    methods rank on it says little about real speech.

    `clear` voices are bright and regular, so that they are easy to tell apart and noise hardly harms
    their words. `natural` voices have the falling spectrum, weak consonants, uneven loudness and quiet,
    echoing rooms of real recordings. They were fitted to spoken Arabic words, by the mean and spread of
    the spectrum and by the errors of the suite `lab`.
    """

    simulated: ClassVar[bool] = True

    speakers: int = Field(30, ge=1, le=100_000, description="Speakers.")
    sessions: int = Field(7, ge=1, le=1000, description="Sessions of each speaker.")
    takes: int = Field(10, ge=1, le=10_000, description="Utterances in each session.")
    words: int = Field(1, ge=1, le=100, description="Words in each utterance; each lasts about 0.4 s.")
    rate: int = Field(8000, ge=8000, le=48_000, description="Sample rate.")
    drift: float = Field(1, ge=0, le=5, description="How fast voices change; 0 for not at all.")
    channel_db: float = Field(1.2, ge=0, le=12, description="The size of the ripple in a session's channel.")
    style: Literal["clear", "natural"] = Field(
        "clear", description="`natural` suffers from noise as real speech does."
    )
    seed: int = Field(1, description="Another seed gives other speakers.")

    @model_validator(mode="after")
    def _within_the_limit(self) -> Self:
        if (count := self.speakers * self.sessions * self.takes) > MOST_UTTERANCES:
            raise ValueError(
                f"speakers × sessions × takes is {count:,} utterances; the limit is {MOST_UTTERANCES:,}"
            )
        return self

    def utterances(self, note: Note) -> list[Utterance]:
        return [
            self._utterance(f"s{speaker:02}", str(session), take)
            for speaker in range(1, self.speakers + 1)
            for session in range(1, self.sessions + 1)
            for take in range(self.takes)
        ]

    def promise(self, utterance: Utterance) -> tuple[int, Seconds]:
        pause = STYLES[self.style].pause
        return self.rate, pause + self.words * (WORD_SECONDS + pause)

    def read(self, utterance: Utterance) -> Recording:
        sitting = self.sitting(utterance.speaker, utterance.session)
        rng = seeded("synthetic", self.seed, "sound", utterance.id)
        return Recording(say((utterance.text or "").split(), sitting, self.rate, rng), self.rate)

    def voice(self, speaker: str) -> Voice:
        """A speaker's true parameters, before any drift."""
        rng = seeded("synthetic", self.seed, "voice", speaker)
        size, style = rng.uniform(-1, 1), STYLES[self.style]
        return Voice(
            tract_cm=REFERENCE_TRACT_CM * float(np.exp(0.1 * size - 0.05)),
            pitch_hz=150 * float(np.exp(-0.3 * size + 0.1 * rng.standard_normal())),
            tilt_db=rng.normal(*style.tilt_db),
            habits=0.1 * rng.standard_normal((len(PHONES), 3)),
            tempo=float(np.exp(0.1 * rng.standard_normal())),
            style=style,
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
        sittings.append(Sitting(today, channel_db, rng.normal(-28, 3), rng.normal(*voice.style.snr_db)))
        step = corpus.drift * 0.01 * rng.standard_normal(voice.habits.shape)
        voice = replace(voice, habits=voice.habits + step)
    return sittings
