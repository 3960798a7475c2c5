"""RASTA filtering."""

from pydantic import Field

from adaptbench import Features, Floats, Ints, State
from adaptbench.toolkit.dsp import deltas, leaky_sum
from adaptbench_plugins.frontends.deltas import AlongTime

POLE: float = Field(0.94, gt=0, lt=1, description="Of the RASTA filter; nearer 1 remembers longer.")


def rasta_filter(frames: Floats, offsets: Ints, pole: float) -> Floats:
    # The numerator is the usual delta, and centring it removes its delay of two frames.
    return leaky_sum(deltas(frames, offsets, window=2), offsets, pole)


class Rasta(AlongTime):
    """Band-passes each column along time: `(0.2 + 0.1/z - 0.1/z³ - 0.2/z⁴) / (1 - pole/z)`.

    After Hermansky and Morgan (1994). A fixed channel is a constant in log spectra and cepstra, and
    vanishes from the first frame on. The output is moved two frames earlier, to stay in step with the
    voice marks. It also removes the speaker's mean spectrum, and does nothing about additive noise.
    """

    pole: float = POLE

    def process(self, features: Features, learned: State = None) -> Features:
        return features.with_frames(rasta_filter(features.frames, features.offsets, self.pole))
