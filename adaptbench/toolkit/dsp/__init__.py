"""Signal processing that several methods share."""

from adaptbench.toolkit.dsp.cepstra import all_pole_cepstra, dct_matrix, levinson, mel_bank, warped_bins
from adaptbench.toolkit.dsp.framing import Framing
from adaptbench.toolkit.dsp.levels import active_power
from adaptbench.toolkit.dsp.spectra import convolve, istft, stft, stft_size, unit_rfft
from adaptbench.toolkit.dsp.trajectories import (
    delta_weights,
    deltas,
    leaky_sum,
    neighbours,
    sorted_by_utterance,
)

__all__ = [
    "Framing",
    "active_power",
    "all_pole_cepstra",
    "convolve",
    "dct_matrix",
    "delta_weights",
    "deltas",
    "istft",
    "leaky_sum",
    "levinson",
    "mel_bank",
    "neighbours",
    "sorted_by_utterance",
    "stft",
    "stft_size",
    "unit_rfft",
    "warped_bins",
]
