"""Adapting a CTC network without labels, by making it surer."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field, model_validator

from adaptbench import Context, Speaker, Speech, State
from adaptbench.toolkit.networks import Example, GradientSteps, Output, PretrainedNetwork
from adaptbench_plugins.adaptation.scoped import Scoped

if TYPE_CHECKING:
    from torch import Tensor

_PASSES_OVER_A_SESSION = 3
_SHARE_OF_RATE = 0.5


class Suta(Scoped, GradientSteps):
    """Single-utterance test-time adaptation (Lin, Li and Lee, 2022): no labels, for CTC networks.

    With p the frames' posteriors at the `temperature`, it minimises α·H + (1 - α)·C. H is the mean entropy
    of the frames whose best symbol is not the blank. C is the class confusion: the mean share of a row of
    Σ w·p·pᵀ that lies off the diagonal, where a frame's weight w is 1 + exp(-entropy).

    By default it takes ten steps on each test utterance, and then forgets them. The authors move all the
    norms and convolutions. We move the model's `adapter`, at half of `fine-tune`'s highest rate, and the
    first convolution's norm, which weighs the frequencies. It can only sharpen what the network nearly has
    right, and costs some twenty times as much as recognising.

    On speech that the network is sure of, steps can overshoot until it writes nothing. So, unlike the
    source, we drop an update that has not lowered the loss, and count it in `loss_rose`. An output of
    blanks alone has the highest H.
    """

    requires: ClassVar[tuple[type, ...]] = (PretrainedNetwork,)

    scope: Literal["speaker", "session", "utterance"] = Field(
        "utterance", description="Learn from each test utterance, each test session, or earlier sessions."
    )
    rate: float | None = Field(
        None,
        gt=0,
        le=1,
        description="Adam's step; the first norm's is in proportion. Default: by the adapter.",
    )
    passes: int = Field(10, ge=1, le=1000, description="Over the speech. With a wider `scope`, 3.")
    temperature: float = Field(2.5, gt=0, description="The logits are divided by it before the loss.")
    first_norm: bool = Field(True, description="Also move the first convolution's norm, at twice the cost.")
    entropy: float = Field(0.3, ge=0, le=1, description="α, the entropy's share of the loss.")

    @model_validator(mode="before")
    @classmethod
    def _fewer_passes_over_sessions(cls, given: dict[str, Any]) -> dict[str, Any]:
        return (
            given
            if given.get("scope", "utterance") == "utterance"
            else {"passes": _PASSES_OVER_A_SESSION, **given}
        )

    @property
    def supervised(self) -> bool:
        return False

    def rate_for(self, network: PretrainedNetwork, examples: Sequence[Example]) -> float:
        return self.rate or _SHARE_OF_RATE * super().rate_for(network, examples)

    def adapted(self, speech: Speech, state: State, context: Context) -> Speaker:
        network = context.model.with_first_norm() if self.first_norm else context.model
        network = network if state is None else network.with_offsets(state)
        if examples := network.examples(speech, context, labelled=False):
            moved = self.trained(network, examples, context)[0]
            if self.total_loss(moved, examples) < self.total_loss(network, examples):
                network = moved
            else:
                context.count("loss_rose")
        return Speaker(network, network.offsets)

    def loss(self, output: Output) -> "Tensor":
        logs = output.logits.log_softmax(-1)
        posteriors = logs.exp()
        entropies = -(posteriors * logs).sum(-1)
        sounding = logs.argmax(-1).ne(output.blank or 0)
        entropy = entropies[sounding].mean() if sounding.any() else math.log(logs.shape[-1])
        together = (posteriors * (1 + (-entropies.detach()).exp())[:, None]).T @ posteriors
        confusion: Tensor = 1 - (together.diagonal() / together.sum(1).clamp(min=1e-30)).mean()
        return self.entropy * entropy + (1 - self.entropy) * confusion
