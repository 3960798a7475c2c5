"""Non-linear channels."""

from io import BytesIO
from typing import Literal

import numpy as np
from pydantic import Field

from adaptbench import Audio, Condition, Draws, Floats
from adaptbench.toolkit.dsp import active_power
from adaptbench_plugins.conditions.channel import Channel

_TELEPHONE_RATE = 8000
_LINE_POWER = 10 ** (-26 / 10)
_SUBTYPES = {"mu-law": "ULAW", "a-law": "ALAW", "gsm": "GSM610"}


class Telephone(Condition):
    """The 300-3400 Hz band, sampled at 8 kHz and passed through one of libsndfile's codecs.

    Speech enters the codec 26 dB under full scale, and is given its own level back afterwards.
    G.711 (`mu-law`, `a-law`) adds faint noise; GSM 06.10 full rate, at 13 kbit/s, distorts far more.
    """

    codec: Literal["mu-law", "a-law", "gsm"] = Field("mu-law", description="The codec.")

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        audio = Channel().corrupt_audio(audio, draws)
        return audio.with_clips(
            [
                np.stack([self._transmitted(channel, audio.rate) for channel in audio.channels(number)])
                for number in range(len(audio))
            ]
        )

    def _transmitted(self, samples: Floats, rate: int) -> Floats:
        import soundfile
        import soxr

        if not (power := active_power(samples, rate)):
            return samples
        gain = np.sqrt(_LINE_POWER / power)
        sent = np.clip(soxr.resample(samples, rate, _TELEPHONE_RATE) * gain, -0.999, 0.999)
        form = {"samplerate": _TELEPHONE_RATE, "format": "RAW", "subtype": _SUBTYPES[self.codec]}
        line = BytesIO()
        soundfile.write(line, sent, **form)
        line.seek(0)
        with soundfile.SoundFile(line, channels=1, **form) as call:
            received = soxr.resample(call.read(len(sent), "float32"), _TELEPHONE_RATE, rate)[: len(samples)]
        return np.pad(received / gain, (0, len(samples) - len(received)))


class Clipping(Condition):
    """Cuts off the peaks, as an overloaded input does. What stays under the limit is unchanged."""

    overload_db: float = Field(20, ge=0, le=60, description="How far the utterance's peak is over the limit.")

    def corrupt_audio(self, audio: Audio, draws: Draws) -> Audio:
        peaks = [abs(speech).max(initial=0) for speech in audio]
        limit = np.repeat(peaks, audio.lengths) / 10 ** (self.overload_db / 20)
        return audio.with_samples(np.clip(audio.samples, -limit, limit))
