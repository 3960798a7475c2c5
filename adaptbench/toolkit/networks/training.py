"""Moving a speaker's adapter by gradient steps."""

from abc import ABC
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from adaptbench.base import Floats, Unsuitable
from adaptbench.data import Speech
from adaptbench.methods import Adaptation, Context, Setting, Speaker
from adaptbench.toolkit.networks.checkpoint import FromCheckpoint
from adaptbench.toolkit.networks.examples import Example, Output
from adaptbench.toolkit.networks.network import RATES, PretrainedNetwork

if TYPE_CHECKING:
    from torch import Tensor

_MOMENTUM = 0.9
_FULL_RATE_FROM = 0.25
_LEAST_SHARE = 0.1


class GradientSteps(Adaptation, ABC):
    """Fine-tunes a network's adapter on each session. Override `loss` for a method of your own."""

    requires: ClassVar[tuple[type, ...]] = (PretrainedNetwork,)

    rate: float | None = Field(
        None, gt=0, le=1, description="Adam's step. Default: by the adapter, and lower with few word errors."
    )
    passes: int = Field(3, ge=1, le=1000, description="Over the speech, with a step for each utterance.")
    temperature: float = Field(3.0, gt=0, description="The logits are divided by it before the loss.")

    def loss(self, output: Output) -> "Tensor":
        """What is minimised for one utterance, as a torch scalar."""
        return output.negative_log_likelihood()

    def check(self, setting: Setting) -> None:
        model = setting.model
        if not self.supervised and isinstance(model, FromCheckpoint) and not model.checkpoint.is_a("ForCTC"):
            raise Unsuitable(f"{self.name} needs a CTC network: {model.source} has no output without words.")

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        examples = speaker.model.examples(session, context, labelled=self.supervised)
        return Speaker(self.trained(speaker.model, examples, context)[0]) if examples else speaker

    def rate_for(self, network: PretrainedNetwork, examples: Sequence[Example]) -> float:
        """Adam steps as far when there is nothing to mend, so the default shrinks with the word error."""
        if self.rate is not None:
            return self.rate
        words, errors = (
            sum(each.weight * vars(each)[name] for each in examples) for name in ("words", "errors")
        )
        share = errors / words / _FULL_RATE_FROM if words else 1
        return RATES[network.adapter] * min(1, max(_LEAST_SHARE, share))

    def trained(
        self,
        network: PretrainedNetwork,
        examples: Sequence[Example],
        context: Context,
        curvature: Floats | None = None,
    ) -> tuple[PretrainedNetwork, Floats]:
        """The network after minimising Σ weight·loss + ½ Σ curvature·(θ - θ₀)²; and the examples' curvature.

        That is the diagonal of their empirical Fisher information: Σ weight·gradient², averaged over passes.
        """
        start = offsets = network.offsets_or_zeros()
        rate, total = self.rate_for(network, examples), sum(each.weight for each in examples)
        momentum, squares, seen, averaged = (np.zeros_like(start) for _ in range(4))
        order = [examples[n] for _ in range(self.passes) for n in context.rng.permutation(len(examples))]
        for step, example in enumerate(order, 1):
            gradient = network.with_offsets(offsets).gradient(example, self._tempered_loss)
            seen += example.weight * gradient**2
            if curvature is not None:
                gradient = gradient + curvature * (offsets - start) / total
            # The weight stays out of Adam's divisor, which would cancel it.
            momentum += (1 - _MOMENTUM) * (example.weight * gradient - momentum)
            squares += (gradient**2 - squares) / step
            offsets = offsets - rate / (1 - _MOMENTUM**step) * momentum / (np.sqrt(squares) + 1e-12)
            if step > len(order) - len(examples):
                averaged += offsets / len(examples)
        return network.with_offsets(averaged), seen / self.passes

    def total_loss(self, network: PretrainedNetwork, examples: Sequence[Example]) -> float:
        return sum(each.weight * network.loss(each, self._tempered_loss) for each in examples)

    def _tempered_loss(self, output: Output) -> "Tensor":
        return self.loss(replace(output, logits=output.logits / self.temperature))
