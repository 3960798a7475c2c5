"""Recognising words with a pretrained network."""

from adaptbench import Context, Hypotheses, Recogniser
from adaptbench.methods import DecoderInput
from adaptbench.toolkit.networks import PretrainedNetwork


class Greedy(Recogniser):
    """The likeliest symbol at each frame of a CTC network, or at each step of Whisper's decoder.

    There is no beam and no language model. A word's confidence is the least probability among its
    symbols; it ranks words, but networks are far too sure. CTC gives each word's times, from its first
    symbol to its last, which is shorter than the word. Whisper gives none. Because it can repeat itself
    without end, it is stopped after 10 tokens and 20 more for each second.
    """

    requires = (PretrainedNetwork,)

    def recognise(self, batch: DecoderInput, context: Context) -> Hypotheses:
        pairs = zip(batch.models, batch.parts, strict=True)
        return Hypotheses.join([network.recognise(speech) for network, speech in pairs])
