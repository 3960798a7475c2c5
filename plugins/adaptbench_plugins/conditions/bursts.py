"""Short, loud noises."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from adaptbench import Audio, Condition, Draws, Floats
from adaptbench.toolkit.dsp import active_power
from adaptbench_plugins.conditions.sounds import SoundPath, coloured, file_drawer, mean_square, scaled_to

# Usual length in seconds, the exponent of the spectrum, and the share of the length before the peak
_SHAPES = {"slam": (0.25, 1.5, 0.02), "click": (0.03, -0.5, 0.05), "breath": (0.3, 0.5, 0.4)}
_LONGEST_SECONDS = 0.4
_EDGE_SHARE = 0.005
_SEARCH_SECONDS = 10  # of a longer clip, for each burst: all of it would cost the square of its length


class Bursts(Condition):
    """Adds door slams, clicks, breaths or recorded noises, between the words or over them.

    The built-in kinds are coloured noise under an envelope. From a file comes its loudest 0.4 s, without
    the silence around it. The SNR is the active speech level (ITU-T P.56) over each burst's own power.
    A burst goes between words only if a pause has room for it, else where it covers least speech. To
    give trimmed clips pauses, put a faint `noise` with `pad_seconds` first.
    """

    source: Literal["mixed", "slam", "click", "breath"] | SoundPath = Field(
        "mixed", description="A kind of burst, all three mixed, or an audio file or a folder of them."
    )
    snr_db: float = Field(0, ge=-30, le=100, description="Active speech level over a burst's power.")
    per_second: float = Field(1, gt=0, le=20, description="Mean rate. Every utterance gets at least one.")
    where: Literal["anywhere", "between", "over"] = Field("anywhere", description="Relative to the words.")

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        noisy, draw = audio.samples.copy(), self._drawer(audio.rate)
        for number, speech in enumerate(audio):
            rng = draws.rng(number)
            power = active_power(speech, audio.rate) / 10 ** (self.snr_db / 10)
            count = max(int(self.per_second * len(speech) / audio.rate + rng.random()), 1)
            for _ in range(count if power else 0):
                burst = scaled_to(draw(rng)[: len(speech)], power)
                start = audio.offsets[number] + self._place(speech, len(burst), audio.rate, rng)
                noisy[:, start : start + len(burst)] += burst
        return audio.with_samples(noisy)

    def _drawer(self, rate: int) -> Callable[[np.random.Generator], Floats]:
        if isinstance(source := self.source, Path):
            draw_file = file_drawer(source, rate)
            return lambda rng: _loudest_event(draw_file(rng), round(_LONGEST_SECONDS * rate))
        return lambda rng: _simulated(source, rate, rng)

    def _place(self, speech: Floats, length: int, rate: int, rng: np.random.Generator) -> int:
        if self.where == "anywhere":
            return int(rng.integers(len(speech) - length + 1))
        spare = len(speech) - _SEARCH_SECONDS * rate
        first = int(rng.integers(spare + 1)) if spare > 0 else 0
        speech = speech[first : first + _SEARCH_SECONDS * rate]
        covered = _window_energies(speech, length)
        if self.where == "over":
            fits = covered >= covered.max() / 2
        else:
            fits = covered <= 1.25 * covered.min() + 0.001 * length * mean_square(speech)
        return first + int(rng.choice(np.flatnonzero(fits)))


def _simulated(kind: str, rate: int, rng: np.random.Generator) -> Floats:
    if kind == "mixed":
        kind = list(_SHAPES)[rng.integers(len(_SHAPES))]
    seconds, exponent, attack = _SHAPES[kind]
    length = round(seconds * rng.uniform(0.7, 1.3) * rate)
    envelope_db = np.interp(np.linspace(0, 1, length), [0, attack, 1], [-25, 0, -25])
    return np.asarray(coloured(length, rate, exponent, rng) * 10 ** (envelope_db / 20))


def _window_energies(sound: Floats, length: int) -> Floats:
    total = np.concatenate([[0], np.cumsum(np.square(sound, dtype=np.float64))])
    return np.asarray(total[length:] - total[:-length])


def _loudest_event(sound: Floats, longest: int) -> Floats:
    start = _window_energies(sound, min(longest, len(sound))).argmax()
    event = sound[start : start + longest]
    total = np.cumsum(np.square(event, dtype=np.float64))
    first, last = np.searchsorted(total, [_EDGE_SHARE * total[-1], (1 - _EDGE_SHARE) * total[-1]])
    return event[first : last + 1]
