"""Utterances, and reading the files that hold them."""

from adaptbench.corpus.recordings import Recording, read_recording
from adaptbench.corpus.utterance import Clip, Utterance

__all__ = ["Clip", "Recording", "Utterance", "read_recording"]
