"""A source-filter voice: a pulse train and breath noise, shaped by moving formants."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adaptbench import Floats, Seconds
from adaptbench.toolkit.dsp import istft, stft, stft_size

# F1, F2, F3 (Hz) in a tract of 17.5 cm; voicing; friction; the friction's centre (Hz); duration (s)
PHONES = {
    "IY": (280, 2250, 2950, 0.8, 0, 3000, 0.16),
    "IH": (400, 1950, 2550, 0.9, 0, 3000, 0.12),
    "EH": (540, 1800, 2480, 1, 0, 3000, 0.13),
    "AA": (720, 1150, 2450, 1, 0, 3000, 0.16),
    "AH": (620, 1250, 2400, 1, 0, 3000, 0.12),
    "AO": (560, 850, 2400, 1, 0, 3000, 0.17),
    "UW": (310, 900, 2250, 0.8, 0, 3000, 0.18),
    "R": (420, 1200, 1600, 0.6, 0, 3000, 0.09),
    "W": (300, 650, 2200, 0.5, 0, 3000, 0.09),
    "N": (250, 1500, 2600, 0.35, 0, 3000, 0.10),
    "V": (250, 1100, 2300, 0.2, 0.04, 1800, 0.07),
    "Z": (250, 1600, 2600, 0.2, 0.15, 3600, 0.09),
    "S": (350, 1600, 2600, 0, 0.25, 3700, 0.11),
    "F": (350, 1100, 2300, 0, 0.08, 1800, 0.10),
    "TH": (350, 1400, 2600, 0, 0.07, 2700, 0.10),
    "T": (350, 1700, 2650, 0, 0.2, 3100, 0.06),
    "K": (350, 1900, 2400, 0, 0.15, 1600, 0.06),
}
LEXICON = {
    "zero": "Z IH R AO UW",
    "one": "W AH N",
    "two": "T UW",
    "three": "TH R IY",
    "four": "F AO R",
    "five": "F AA IY V",
    "six": "S IH K S",
    "seven": "S EH V AH N",
    "eight": "EH IY T",
    "nine": "N AA IY N",
}
REFERENCE_TRACT_CM = 17.5
WORD_SECONDS = 0.4

_TABLE = np.array(list(PHONES.values()))
_ROWS = {word: [list(PHONES).index(phone) for phone in phones.split()] for word, phones in LEXICON.items()}
_UPPER_FORMANTS = np.array([3500.0, 4500.0, 5500.0, 6500.0])
_BANDWIDTHS = np.array([90, 120, 170, 250, 300, 350, 400], np.float32)
_FORMANT_GAINS = np.array([1, 0.7, 0.4, 0.25, 0.12, 0.08, 0.05], np.float32)
_PITCH_SCATTER = 0.04
_REVERBERATION_SECONDS = 0.4
_LOW_CUT_HZ = 100


@dataclass(frozen=True)
class Style:
    """What all voices and rooms of a corpus share. A pair is a mean and a standard deviation."""

    tilt_db: tuple[float, float]
    flat_below_hz: float
    """The tilt starts here."""
    friction_db: float
    friction_width_hz: float
    formant_scatter: float
    """No two sayings of a phone are alike. This and the next are deviations of a logarithm."""
    loudness_scatter: float
    pause: Seconds
    snr_db: tuple[float, float]
    reverberation_db: float | None
    """The room's echoes over the direct sound, or None for no room."""


STYLES = {
    "clear": Style(
        tilt_db=(-3, 1),
        flat_below_hz=200,
        friction_db=0,
        friction_width_hz=700,
        formant_scatter=0.02,
        loudness_scatter=0.2,
        pause=0.15,
        snr_db=(38, 2),
        reverberation_db=None,
    ),
    # Noise harms real words in two ways, and this style has both. It covers the upper formants, which are
    # some 40 dB below the first. And a noisy pause resembles a weak, broad fricative more than it does a
    # quiet room, so that one word's model takes in the whole clip.
    "natural": Style(
        tilt_db=(-17, 6),
        flat_below_hz=600,
        friction_db=-33,
        friction_width_hz=2500,
        formant_scatter=0.08,
        loudness_scatter=1,
        pause=0.45,
        snr_db=(55, 5),
        reverberation_db=-15,
    ),
}


@dataclass(frozen=True, eq=False)
class Voice:
    """A speaker's true parameters."""

    tract_cm: float
    """Formants scale as 17.5 cm over this."""
    pitch_hz: float
    tilt_db: float
    """Of the glottal source, per octave."""
    habits: Floats
    """(phones, 3): the logarithm of each formant over its usual value."""
    tempo: float
    style: Style


@dataclass(frozen=True, eq=False)
class Sitting:
    """A session's true parameters."""

    voice: Voice
    """The speaker's, as it has drifted by this session."""
    channel_db: Floats
    """The gain is `Σ channel_db[k]·cos((k + 1)·π·f / 4 kHz)`."""
    level_db: float
    """Of the speech, relative to full scale."""
    snr_db: float
    """Over the room's own noise."""


def say(words: Sequence[str], sitting: Sitting, rate: int, rng: np.random.Generator) -> Floats:
    """The words, with a pause before, between and after them."""
    size = stft_size(rate)
    times, targets, seconds = _targets(words, sitting.voice, rng)
    length = round(seconds * rate)
    breath, friction = rng.standard_normal((2, length), np.float32)
    source = stft(_pulses(length, sitting.voice, rate, rng) + 0.35 * breath, size)
    place = np.interp(np.arange(len(source)) * size / 2 / rate, times, np.arange(len(times)))
    before = np.minimum(place.astype(int), len(times) - 2)
    tracks = targets[before] + (place - before)[:, None] * (targets[before + 1] - targets[before])

    hertz = np.fft.rfftfreq(size, 1 / rate).astype(np.float32)
    voiced, hissed = _envelopes(tracks.astype(np.float32), hertz, sitting.voice)
    orders = np.arange(1, len(sitting.channel_db) + 1)
    channel = 10 ** (np.cos(np.outer(hertz * np.pi / 4000, orders)) @ sitting.channel_db / 20)
    speech = istft((source * voiced + stft(friction, size) * hissed) * channel.astype(np.float32), length)
    if (echoes_db := sitting.voice.style.reverberation_db) is not None:
        speech = _in_a_room(speech, echoes_db, rate, rng)

    speech /= np.sqrt(speech @ speech / (length - rate * sitting.voice.style.pause * (len(words) + 1) / 2))
    speech += 10 ** (-sitting.snr_db / 20) * rng.standard_normal(length, np.float32)
    return np.asarray(speech * 10 ** (sitting.level_db / 20), np.float32)


def _in_a_room(speech: Floats, echoes_db: float, rate: int, rng: np.random.Generator) -> Floats:
    """With a tail of echoes, through a microphone that passes no hum."""
    size = 2 ** int(np.ceil(np.log2(len(speech) + _REVERBERATION_SECONDS * rate)))
    decay = np.geomspace(1, 1e-3, round(_REVERBERATION_SECONDS * rate))
    tail = decay * rng.standard_normal(len(decay))
    room = 1 + np.fft.rfft(tail * 10 ** (echoes_db / 20) / np.linalg.norm(tail), size)
    above_cut = 1j * np.fft.rfftfreq(size, 1 / rate) / _LOW_CUT_HZ
    response = room * (above_cut / (1 + above_cut)) ** 2
    return np.fft.irfft(np.fft.rfft(speech, size) * response)[: len(speech)]


def _targets(words: Sequence[str], voice: Voice, rng: np.random.Generator) -> tuple[Floats, Floats, Seconds]:
    """Times, the first six columns of `PHONES` at those times, and the whole duration."""
    rows = [_ROWS[words[0]][0]]
    pauses = [0]
    for word in words:
        rows += [*_ROWS[word], _ROWS[word][-1]]
        pauses.append(len(rows) - 1)
    targets = _TABLE[rows]
    scatter = rng.standard_normal((len(rows), 5))
    targets[:, :3] *= np.exp(voice.habits[rows] + voice.style.formant_scatter * scatter[:, :3])
    targets[:, 3:5] *= np.exp(voice.style.loudness_scatter * scatter[:, 3:4])
    targets[pauses, 3:] = 0, 0, 3000, voice.style.pause * voice.tempo
    durations = targets[:, 6] * np.exp(0.15 * scatter[:, 4]) / voice.tempo
    ends = np.cumsum(durations)
    glides = np.minimum(0.35 * durations, 0.03)
    times = np.column_stack([ends - durations + glides, ends - glides]).ravel()
    return times, np.repeat(targets[:, :6], 2, axis=0), float(ends[-1])


def _pulses(length: int, voice: Voice, rate: int, rng: np.random.Generator) -> Floats:
    """A pulse train of unit power, whose pitch falls a little."""
    period = rate / voice.pitch_hz * np.exp(_PITCH_SCATTER * rng.standard_normal())
    count = int(1.2 * length / period) + 1
    places = np.cumsum(period * (np.linspace(0.92, 1.1, count) + 0.01 * rng.standard_normal(count)))
    train = np.zeros(length, np.float32)
    train[places[places < length].astype(int)] = np.sqrt(period)
    return train


def _envelopes(tracks: Floats, hertz: Floats, voice: Voice) -> tuple[Floats, Floats]:
    """(frames, bins) gains for the voiced source and for friction."""
    scale = REFERENCE_TRACT_CM / voice.tract_cm
    formants = np.empty((len(_BANDWIDTHS), len(tracks), 1), np.float32)
    formants[:3, :, 0], formants[3:, :, 0] = tracks[:, :3].T, _UPPER_FORMANTS[:, None]
    distance = (hertz / scale - formants) / _BANDWIDTHS[:, None, None]
    resonance = np.einsum("k,ktb->tb", _FORMANT_GAINS, 1 / (1 + distance * distance))
    glottis = 10 ** (voice.tilt_db / 20 * np.log2(np.maximum(hertz, voice.style.flat_below_hz) / 500))
    hiss = (
        0.5
        * 10 ** (voice.style.friction_db / 20)
        / (1 + ((hertz / scale - tracks[:, 5:6]) / voice.style.friction_width_hz) ** 2)
    )
    return tracks[:, 3:4] * resonance * glottis, tracks[:, 4:5] * hiss
