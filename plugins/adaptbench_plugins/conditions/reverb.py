"""Rooms and microphones: conditions that are an impulse response."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from adaptbench import Audio, Condition, Draws, Floats
from adaptbench.toolkit.dsp import convolve
from adaptbench_plugins.conditions.sounds import SoundPath, file_drawer, mean_square, scaled_to

ROOM_METRES = (6.0, 5.0, 3.0)

_FIRST_REFLECTION_SECONDS = 0.003
_RIPPLES = 6


def room_response(rate: int, rt60: float, distance: float, rng: np.random.Generator) -> Floats:
    """A direct sound of 1, then Gaussian noise that decays by 60 dB in `rt60` seconds."""
    times = np.arange(round(rt60 * rate)) / rate
    tail = rng.standard_normal(len(times)) * 10 ** (-3 * times / rt60) * (times >= _FIRST_REFLECTION_SECONDS)
    radius = 0.057 * np.sqrt(np.prod(ROOM_METRES) / rt60)
    response = tail * distance / radius / np.sqrt(tail @ tail)
    response[0] = 1
    return np.asarray(response)


def heard_through(clip: Floats, response: Floats, direct: int) -> Floats:
    """`clip` convolved, with its old length and power, and no delay up to the tap `direct`."""
    return scaled_to(convolve(clip, response, direct), mean_square(clip[0]))


class _Response(Condition):
    source: SoundPath | None = Field(
        None, description="A measured impulse response, or a folder of them. Default: simulated."
    )

    @abstractmethod
    def _simulated(self, rate: int, rng: np.random.Generator) -> tuple[Floats, int]:
        """A response, and the tap at which the direct sound arrives."""

    def _responses(self, rate: int, rngs: list[np.random.Generator]) -> Iterator[tuple[Floats, int]]:
        if self.source is None:
            return (self._simulated(rate, rng) for rng in rngs)
        measured = map(file_drawer(self.source, rate), rngs)
        return ((response, int(abs(response).argmax())) for response in measured)

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        one_of_each = {session: number for number, session in enumerate(draws.sessions)}
        rngs = [draws.session_rng(number) for number in one_of_each.values()]
        responses = dict(zip(one_of_each, self._responses(audio.rate, rngs), strict=True))
        return audio.with_clips(
            [
                heard_through(audio.channels(number), *responses[session])
                for number, session in enumerate(draws.sessions)
            ]
        )


class Reverb(_Response):
    """Reverberation, from measured impulse responses or a simulated room; each session draws its own.

    The simulation is Polack's statistical model: the direct sound, then exponentially decaying noise.
    They are equally strong at the reverberation radius, `0.057·√(V / rt60)` metres in a room of
    V = 90 m³. It has no distinct early echoes, and every frequency decays alike. The clip keeps its
    timing, length and power, so a trimmed clip loses the last word's tail.
    """

    rt60: float = Field(0.5, ge=0.05, le=5, description="Seconds to decay by 60 dB, if simulated.")
    distance: float = Field(2, gt=0, le=7, description="Metres from mouth to microphone, if simulated.")

    def _simulated(self, rate: int, rng: np.random.Generator) -> tuple[Floats, int]:
        return room_response(rate, self.rt60, self.distance, rng), 0


class Microphone(_Response):
    """Another microphone in each session: a measured response, or a smooth random one.

    A simulated gain, in dB, is a sum of six cosines over the logarithm of frequency. The clip keeps
    its power. Studio microphones are nearly flat in the speech band, and hardly test compensation.
    """

    ripple_db: float = Field(6, ge=0, le=20, description="Standard deviation of the gain, if simulated.")

    def _simulated(self, rate: int, rng: np.random.Generator) -> tuple[Floats, int]:
        half = round(0.008 * rate)
        height = np.log1p(np.fft.rfftfreq(2 * half, 1 / rate) / 700) / np.log1p(rate / 1400)
        orders = np.arange(1, _RIPPLES + 1)
        gain_db = np.cos(np.pi * np.outer(height, orders)) @ (rng.standard_normal(_RIPPLES) / orders)
        gain_db *= self.ripple_db / gain_db.std()
        return np.roll(np.fft.irfft(10 ** (gain_db / 20)), half), half
