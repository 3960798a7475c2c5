"""Speech and noise decomposition."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from pydantic import Field

from adaptbench import AcousticModel, Background, Condition, Context, Floats, Ints, Setting, Speech, Stored
from adaptbench.base import blocks
from adaptbench.toolkit.gmm import Gaussians
from adaptbench.toolkit.hmm import EmissionScores, HmmSet, Network, Paths, best_paths
from adaptbench_plugins.adaptation.log_add import Bands
from adaptbench_plugins.models.stereo_data import NOISE, StereoData, clustered, likeliest
from adaptbench_plugins.scoring.viterbi import Viterbi

_UTTERANCES_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class NoiseHmm(Stored):
    """State 0 is quiet. Each of the others has one of the Gaussians."""

    gaussians: Gaussians
    moves: Floats
    """(states, states), the transition probabilities."""


class Decomposition(Viterbi):
    """`viterbi` over time, speech states and the states of a noise that may come at any moment.

    The idea is Varga and Moore's (1990), as in Salvi's lecture "Adaptation and Environmental Robustness"
    (KTH, 2016). The noise is an HMM of its own, in which any state may follow any. One state is quiet;
    the others are fitted to `noise` added to the training speech. A pair of states emits the log-add
    combination of their Gaussians, as in `pmc`. Nothing is known of the test's noise.

    It explains a noise over a word, which `noise-models` cannot, at `states + 1` times the cost of
    `viterbi` or more. It needs cepstra that still describe a spectrum, so not `cmn`, and recordings about
    as loud as those of training. The counter `noisy_frames` says how often it found the noise. The search
    is always exact, so `beam` has no effect.
    """

    noise: Condition = NOISE
    states: int = Field(8, ge=1, le=64, description="Noise states, beside the quiet one.")

    def check(self, setting: Setting) -> None:
        StereoData.check(self.noise, setting)
        Bands(setting.description)

    def fit(self, model: AcousticModel, background: Background) -> NoiseHmm:
        _, noisy, swamped = StereoData.of(self.noise, background)
        frames = noisy.frames[swamped]
        gaussians = clustered(frames, self.states, model.gaussians, background.rng("decomposition"))
        states = np.zeros(len(swamped), int)
        states[swamped] = 1 + likeliest(gaussians, frames)
        counts = np.ones((1 + len(gaussians),) * 2)
        np.add.at(counts, (states[:-1], states[1:]), 1)
        return NoiseHmm(gaussians, counts / counts.sum(axis=1, keepdims=True))

    def search(self, network: Network, emissions: EmissionScores, context: Context) -> tuple[Paths, Floats]:
        stay, found, shortfalls = emissions.hmms.stay, [], []
        for scores, offsets in _pair_scores(emissions, context.learned):
            found.append(best_paths(network, stay, scores, offsets, noise_moves=context.learned.moves))
            shortfalls.append(found[-1].shortfall(scores))
        totals, pairs, chains = (
            np.concatenate(each)
            for each in zip(*((one.scores, one.states, one.chains) for one in found), strict=True)
        )
        context.count("noisy_frames", (pairs >= len(stay)).sum())
        states = np.where(pairs < 0, pairs, pairs % len(stay))
        return Paths(emissions.offsets, totals, states, chains), np.concatenate(shortfalls)


def _pair_scores(emissions: EmissionScores, noise: NoiseHmm) -> Iterator[tuple[Floats, Ints]]:
    """The log densities of all pairs of states, and the offsets, for a few utterances at a time."""
    bands, states = Bands(emissions.parts[0].features.description), noise.gaussians
    for model, own in groupby(zip(emissions.models, emissions.parts, strict=True), lambda pair: pair[0]):
        quiet, speech = HmmSet.required(model), Speech.join([part for _, part in own])
        noisy = [
            quiet.with_gaussians(bands.added(quiet.gaussians, bands.of(mean), mean, variance))
            for mean, variance in zip(states.means, states.variances, strict=True)
        ]
        for block in blocks(len(speech), _UTTERANCES_AT_ONCE):
            some = speech.take(np.arange(len(speech))[block])
            yield np.vstack([each.state_scores(some) for each in (quiet, *noisy)]), some.features.offsets
