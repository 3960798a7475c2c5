"""What goes into a network while it adapts, and what comes out."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from adaptbench.base import Floats

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Word:
    text: str
    confidence: float
    span: tuple[int, int] = (-1, -1)
    """Its first and end sample, if the network tells."""


@dataclass(frozen=True, eq=False)
class Example:
    """One utterance to adapt on. Its figures are from the network as it was before the session."""

    samples: Floats
    rate: float
    weight: float = 1.0
    tokens: tuple[int, ...] | None = None
    """The transcript in the network's symbols; None without labels."""
    loss: float = 0.0
    """The transcript's negative log-likelihood, for each token."""
    words: int = 0
    errors: int = 0
    """Word errors of the greedy hypothesis."""


@dataclass(frozen=True, eq=False)
class Output:
    """A network's output for one utterance, from which a loss is computed with torch."""

    logits: "Tensor"
    """(frames, symbols) for CTC. For Whisper (tokens, symbols), each row given the right tokens before it."""
    tokens: tuple[int, ...]
    """The transcript's symbols; none without labels."""
    blank: int | None
    """CTC's blank symbol. None for Whisper."""

    def negative_log_likelihood(self) -> "Tensor":
        """Of the whole transcript: the CTC loss, or Whisper's cross-entropy."""
        import torch
        from torch.nn import functional

        logs = self.logits.log_softmax(-1)
        tokens = torch.tensor(self.tokens, dtype=torch.long, device=logs.device)
        if self.blank is None:
            return functional.nll_loss(logs, tokens, reduction="sum")
        lengths = torch.tensor([len(logs)]), torch.tensor([len(tokens)])
        return functional.ctc_loss(logs[:, None], tokens[None], *lengths, self.blank, "sum")
