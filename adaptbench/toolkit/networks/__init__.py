"""Pretrained networks: finding and running them, and moving a few of their weights for a speaker.

Importing this package does not import torch. Using it needs the extra `neural`.
"""

from adaptbench.toolkit.networks.checkpoint import Checkpoint, FromCheckpoint
from adaptbench.toolkit.networks.encoders import encoder_frame_rate, hidden_states
from adaptbench.toolkit.networks.examples import Example, Output
from adaptbench.toolkit.networks.network import AdapterKind, PretrainedNetwork
from adaptbench.toolkit.networks.training import GradientSteps

__all__ = [
    "AdapterKind",
    "Checkpoint",
    "Example",
    "FromCheckpoint",
    "GradientSteps",
    "Output",
    "PretrainedNetwork",
    "encoder_frame_rate",
    "hidden_states",
]
