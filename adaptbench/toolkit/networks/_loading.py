"""A network in this process's memory."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import soxr
import torch
import transformers

from adaptbench.base import Floats, Unsuitable, listing
from adaptbench.toolkit.networks.checkpoint import Checkpoint

# The convolutions need some samples to give a frame.
_LEAST_SECONDS = 0.1
# These neither rotate nor normalise their keys.
_KEY_BIAS_CANCELS = ("wav2vec2", "hubert", "wavlm", "data2vec-audio", "unispeech", "unispeech-sat")


class Loaded:
    """The network stays in evaluation mode: training mode would add dropout and random masks."""

    def __init__(self, checkpoint: Checkpoint, auto_class: Any) -> None:
        self.checkpoint, self.device = checkpoint, torch.device(checkpoint.device_in_use)
        self.preprocessor = self.part(transformers.AutoFeatureExtractor)
        self.rate: int = self.preprocessor.sampling_rate
        model, report = self.part(
            auto_class, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
        if missing := sorted(name for name in report["missing_keys"] if "masked_spec_embed" not in name):
            raise Unsuitable(f"{checkpoint.source} lacks weights, which would be random: {listing(missing)}.")
        self.model = model.eval().requires_grad_(False).to(self.device)
        self.exact = {
            id(module): module.weight for module in model.modules() if type(module) is torch.nn.Linear
        }
        """The float32 matrices, since a small change to a rounded one would be rounded away."""
        if checkpoint.precision == "bfloat16":
            for module in model.modules():
                if id(module) in self.exact:  # or autocast would convert them at every call
                    module.weight = torch.nn.Parameter(module.weight.bfloat16(), requires_grad=False)
            if model.config.model_type in _KEY_BIAS_CANCELS:
                # A key's bias adds the same to all of a query's scores, and so changes nothing. But in
                # wav2vec2 it makes them so large that rounding them spoils the gradients.
                for name, weight in model.named_parameters():
                    if name.endswith("k_proj.bias"):
                        weight.zero_()

    def part(self, auto_class: Any, **options: Any) -> Any:
        with quiet():
            return auto_class.from_pretrained(self.checkpoint.folder(), trust_remote_code=False, **options)

    def precision(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, self.checkpoint.precision == "bfloat16")

    def inputs(self, samples: Floats, rate: float) -> dict[str, torch.Tensor]:
        """One utterance. Padding it to a batch's length would change what some networks make of it."""
        if rate != self.rate:
            samples = soxr.resample(samples, rate, self.rate)
        samples = np.pad(samples, (0, max(0, round(_LEAST_SECONDS * self.rate) - len(samples))))
        found = self.preprocessor(samples, sampling_rate=self.rate, return_tensors="pt")
        return {name: value.to(self.device) for name, value in found.items()}

    def now(self) -> float:
        """CPU seconds; on a GPU, wall seconds once its queued work is done."""
        if self.device.type == "cpu":
            return time.process_time()
        torch.cuda.synchronize(self.device)
        return time.perf_counter()


@contextmanager
def quiet() -> Iterator[None]:
    """Each worker would draw a progress bar, and warn of weights that we check ourselves."""
    logging: Any = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
