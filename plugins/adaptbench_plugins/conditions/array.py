"""A microphone array in a simulated room."""

from functools import lru_cache
from importlib.util import find_spec

import numpy as np
from pydantic import Field

from adaptbench import Audio, Draws, Floats, Setting, Unsuitable, seeded
from adaptbench.toolkit.dsp import convolve
from adaptbench_plugins.conditions.noise import SOURCES, Interference, Source
from adaptbench_plugins.conditions.reverb import ROOM_METRES, heard_through
from adaptbench_plugins.conditions.sounds import padded, scaled_to

_SENSOR_NOISE_DB = -25


class Array(Interference):
    """A circle of microphones in a room, with the speaker and one noise source in different directions.

    The 6 x 5 x 3 m room is simulated by pyroomacoustics' image method. Each session draws one of
    `placements` arrangements, with the noise 2 m away and at least 60° from the speaker. Each microphone
    adds white noise of its own, 25 dB under that noise. The SNR is that at the first microphone, which is
    all that single-microphone systems get. Nobody moves, and real noise comes from more than one point.
    """

    source: Source = Field("pink", description=SOURCES)
    microphones: int = Field(4, ge=1, le=16, description="Microphones on the circle.")
    radius: float = Field(0.05, gt=0, le=0.25, description="Of the circle, in metres.")
    distance: float = Field(1.5, ge=0.3, le=2, description="Metres from the speaker to its centre.")
    rt60: float = Field(0.25, ge=0.1, le=0.8, description="Seconds for the room to decay by 60 dB.")
    pad_seconds: float = Field(0, ge=0, le=10, description="Noise alone, before and after the utterance.")
    placements: int = Field(8, ge=1, le=1000, description="Arrangements; each takes time to simulate.")

    def check(self, setting: Setting) -> None:
        if find_spec("pyroomacoustics") is None:
            raise Unsuitable('array needs the extra "rooms": pip install ".[rooms]"')

    def responses(self, rate: int, draws: Draws, utterance: int) -> Floats:
        """(2, microphones, taps): from the speaker and from the noise, in that utterance's session."""
        placement = f"{draws.stream}/{draws.session_rng(utterance).integers(self.placements)}"
        return _responses(rate, self.microphones, self.radius, self.distance, self.rt60, placement)

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        responses = [self.responses(audio.rate, draws, number) for number in range(len(audio))]
        audio = audio.with_clips(
            [
                heard_through(speech[None], paths[0], _direct(paths[0, 0]))
                for speech, paths in zip(audio, responses, strict=True)
            ]
        )
        powers, play = self._powers(audio), self._player(audio.rate, draws)
        pad = round(self.pad_seconds * audio.rate)
        audio = padded(audio, pad, pad)
        clips = []
        for number, paths in enumerate(responses):
            rng, clip, taps = draws.rng(number), audio.channels(number), paths.shape[-1]
            played = play(taps + clip.shape[1], rng)
            noise = scaled_to(convolve(played, paths[1])[:, taps:], 1)  # the room is full of it already
            noise += 10 ** (_SENSOR_NOISE_DB / 20) * rng.standard_normal(noise.shape, np.float32)
            clips.append(clip + scaled_to(noise, powers[number]))
        return audio.with_clips(clips)


def _direct(response: Floats) -> int:
    """The first strong tap: reflections that coincide can be stronger than the direct sound."""
    return int((abs(response) > 0.5 * abs(response).max()).argmax())


@lru_cache(maxsize=64)
def _responses(
    rate: int, microphones: int, radius: float, distance: float, rt60: float, placement: str
) -> Floats:
    rng = seeded("array", placement)
    centre = np.array([3, 2.5, 1.0]) + rng.uniform(-0.25, 0.25, 3)
    facing = rng.uniform(0, 2 * np.pi)
    directions = facing + np.array([0, rng.uniform(np.pi / 3, 5 * np.pi / 3)])
    sources = centre + _around(directions) * [[distance], [2]] + [0, 0, 0.1]
    circle = centre + radius * _around(2 * np.pi * np.arange(microphones) / microphones)
    return _simulate(rate, rt60, _absorption(rate, rt60), sources, circle)


def _around(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(angles))])


@lru_cache(maxsize=16)
def _absorption(rate: int, rt60: float) -> float:
    """Found by measuring, because the image method decays more slowly than Eyring's formula says."""
    from pyroomacoustics.experimental import measure_rt60

    length, width, height = ROOM_METRES
    surface = 2 * (length * width + length * height + width * height)
    loss = 0.161 * length * width * height / (surface * rt60)
    for _ in range(2):
        trial = _simulate(
            rate, rt60, -np.expm1(-loss), np.array([[1.6, 1.9, 1.3]]), np.array([[3.1, 2.6, 1]])
        )
        loss *= measure_rt60(trial[0, 0], rate, decay_db=20) / rt60
    return float(-np.expm1(-loss))


def _simulate(rate: int, rt60: float, absorption: float, sources: Floats, microphones: Floats) -> Floats:
    import pyroomacoustics as pra

    pra.constants.set("num_threads", 1)  # the order of its sums follows the number of threads
    order = int(np.ceil(343 * rt60 / max(ROOM_METRES)))
    room = pra.ShoeBox(ROOM_METRES, fs=rate, materials=pra.Material(absorption), max_order=order)
    for source in sources:
        room.add_source(source)
    room.add_microphone_array(microphones.T)
    room.compute_rir()
    responses = np.zeros((len(sources), len(microphones), round((rt60 + 0.02) * rate)), np.float32)
    for source, microphone in np.ndindex(responses.shape[:2]):
        taps = room.rir[microphone][source][: responses.shape[2]]
        responses[source, microphone, : len(taps)] = taps
    return responses
