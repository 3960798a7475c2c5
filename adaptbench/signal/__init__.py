"""Batches of audio and of features, and the signal processing that several methods share."""

from adaptbench.signal.audio import Audio
from adaptbench.signal.cepstra import all_pole_cepstra, dct_matrix, levinson, mel_bank, warped_bins
from adaptbench.signal.features import Description, Features
from adaptbench.signal.framing import Framing
from adaptbench.signal.levels import active_power
from adaptbench.signal.spectra import convolve, istft, stft, stft_size, unit_rfft
from adaptbench.signal.speech import Speech, Words
from adaptbench.signal.trajectories import delta_weights, deltas, leaky_sum, neighbours, sorted_by_utterance

__all__ = [
    "Audio",
    "Description",
    "Features",
    "Framing",
    "Speech",
    "Words",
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
