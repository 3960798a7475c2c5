"""Reading one utterance from its file."""

from dataclasses import dataclass

import soundfile

from adaptbench.base import Floats
from adaptbench.corpus.utterance import Utterance


@dataclass(frozen=True, eq=False)
class Recording:
    """Mono float32 samples at `rate`; or, with no rate, ready-made (frames, dimensions) features."""

    data: Floats
    rate: int | None


def read_recording(utterance: Utterance) -> Recording:
    samples, rate = soundfile.read(utterance.path, dtype="float32")
    return Recording(samples, rate)
