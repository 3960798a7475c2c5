"""Loudspeaker echo."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from adaptbench import Audio, Draws, Unsuitable
from adaptbench.toolkit.dsp import convolve
from adaptbench_plugins.conditions.noise import SOURCES, Interference, Source
from adaptbench_plugins.conditions.reverb import room_response
from adaptbench_plugins.conditions.sounds import mean_square, padded


class Echo(Interference):
    """A loudspeaker plays while the user speaks, and what it plays is kept as the far-end signal.

    It starts `lead_seconds` early, which lets a canceller converge. The echo's path is a simulated room,
    as in `reverb`, and stays still for a session. The loudspeaker is linear, which real ones are not.
    A later `noise` counts the echo as part of the speech.
    """

    comes_before = ("echo",)

    source: Source = Field("talker", description=SOURCES)
    snr_db: float = Field(0, ge=-30, le=100, description="Active speech level over the echo's power.")
    lead_seconds: float = Field(2, ge=0, le=30, description="Far-end sound alone, before the utterance.")
    rt60: float = Field(0.2, ge=0.05, le=2, description="Seconds for the room to decay by 60 dB.")
    distance: float = Field(0.5, gt=0, le=7, description="Metres from loudspeaker to microphone.")

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        if audio.far_end is not None:
            raise Unsuitable("There is one far-end signal, so a chain can hold only one echo.")
        powers, play = self._powers(audio), self._player(audio.rate, draws)
        audio = padded(audio, round(self.lead_seconds * audio.rate), 0)
        recorded, far_end = audio.samples.copy(), np.zeros_like(audio.mono)
        for number in np.flatnonzero(powers).tolist():
            rows = slice(*audio.offsets[number : number + 2])
            played = play(len(far_end[rows]), draws.rng(number))
            room = draws.session_rng(number)
            paths = np.stack([room_response(audio.rate, self.rt60, self.distance, room) for _ in recorded])
            delay = round(self.distance / 343 * audio.rate)
            echo = convolve(played, np.pad(paths, ((0, 0), (delay, 0))))
            gain = np.sqrt(powers[number] / mean_square(echo[0]))
            recorded[:, rows] += gain * echo
            # The reference has a fixed level, as a loudspeaker's feed does: it tells nothing of the speech.
            far_end[rows] = played * 0.05 / np.sqrt(mean_square(played))
        return replace(audio.with_samples(recorded), far_end=far_end)
