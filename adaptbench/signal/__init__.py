"""Batches of audio and of features, and the signal processing that several methods share."""

from adaptbench.signal.audio import Audio
from adaptbench.signal.features import Description, Features
from adaptbench.signal.speech import Speech, Words

__all__ = ["Audio", "Description", "Features", "Speech", "Words"]
