"""The active speech level of ITU-T P.56, method B."""

from functools import cache

import numpy as np

from adaptbench.base import Floats

_ENVELOPE_SECONDS = 0.03
_HANGOVER_SECONDS = 0.2
_MARGIN_DB = 15.9
_STEP_SECONDS = 0.002


def active_power(samples: Floats, rate: int) -> float:
    """The mean square of speech over the time that it is active; 0 for digital silence.

    Speech is active while its envelope is, or was within the hangover, above a threshold that lies
    15.9 dB under the result. The standard interpolates between thresholds 6 dB apart; we try every
    value that the envelope takes, so the result follows the gain exactly. A constant offset is not speech.
    """
    if len(samples) == 0:
        return 0.0
    centred = samples - float(samples.mean())
    step = max(round(rate * _STEP_SECONDS), 1)
    rectified = np.zeros(-(-len(samples) // step) * step, centred.dtype)
    np.abs(centred, out=rectified[: len(samples)])
    coarse = rectified.reshape(-1, step) @ np.full(step, 1 / step, centred.dtype)

    held = np.convolve(coarse, _smoothing(rate / step))[: len(coarse)]
    covered, hangover = 0, round(_HANGOVER_SECONDS * rate / step)
    while shift := min(covered + 1, hangover - covered):
        held[shift:] = np.maximum(held[shift:], held[:-shift])
        covered += shift

    thresholds = np.sort(held)
    powers = float(centred @ centred) / len(samples) * len(held) / np.arange(len(held), 0, -1)
    reached = powers <= thresholds**2 * 10 ** (_MARGIN_DB / 10)
    return float(powers[reached.argmax()])  # a click too short to reach the margin gets its plain mean square


@cache
def _smoothing(rate: float) -> Floats:
    """The impulse response of the standard's two exponential averages."""
    decay = np.exp(-1 / (rate * _ENVELOPE_SECONDS))
    lags = np.arange(round(12 * _ENVELOPE_SECONDS * rate))
    return np.asarray((1 - decay) ** 2 * (lags + 1) * decay**lags)
