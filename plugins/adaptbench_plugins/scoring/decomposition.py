"""Speech and noise decomposition."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from pydantic import Field

from adaptbench import (
    AcousticModel,
    Background,
    Condition,
    Context,
    Evidence,
    Floats,
    Gaussians,
    HmmSet,
    Ints,
    Network,
    Paths,
    Setting,
    Speech,
    Stored,
    Unsuitable,
    best_paths,
    blocks,
)
from adaptbench_plugins.adaptation.pmc import _Bands
from adaptbench_plugins.models.noise_lessons import NOISE, NoiseLesson, clustered, likeliest
from adaptbench_plugins.scoring.viterbi import Viterbi

_UTTERANCES_AT_ONCE = 32
_LEAST_VARIANCE = 0.5
"""Of the clean one."""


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
    as loud as those of training. The counter `noisy_frames` says how often it heard the noise.
    """

    noise: Condition = NOISE
    states: int = Field(8, ge=1, le=64, description="Noise states, beside the quiet one.")

    def check(self, setting: Setting) -> None:
        NoiseLesson.check(self.noise, setting)
        try:
            _Bands(setting.description)
        except Unsuitable:
            raise Unsuitable(
                f"{self.name} adds noise to spectra, so it needs plain cepstra with c0, as from mfcc and "
                "deltas. Take out cmn and the like."
            ) from None

    def fit(self, model: AcousticModel, background: Background) -> NoiseHmm:
        _, noisy, swamped = NoiseLesson.of(self.noise, background)
        frames = noisy.frames[swamped]
        gaussians = clustered(frames, self.states, model.gaussians, background.rng("decomposition"))
        states = np.zeros(len(swamped), int)
        states[swamped] = 1 + likeliest(gaussians, frames)
        counts = np.ones((1 + len(gaussians),) * 2)
        np.add.at(counts, (states[:-1], states[1:]), 1)
        return NoiseHmm(gaussians, counts / counts.sum(axis=1, keepdims=True))

    def search(self, network: Network, evidence: Evidence, context: Context) -> tuple[Paths, Floats]:
        stay, found, shortfalls = evidence.hmms.stay, [], []
        for scores, offsets in _pair_scores(evidence, context.learned):
            found.append(best_paths(network, stay, scores, offsets, noise_moves=context.learned.moves))
            shortfalls.append(found[-1].shortfall(scores))
        totals, pairs, chains = (
            np.concatenate(each)
            for each in zip(*((one.scores, one.states, one.chains) for one in found), strict=True)
        )
        context.count("noisy_frames", (pairs >= len(stay)).sum())
        states = np.where(pairs < 0, pairs, pairs % len(stay))
        return Paths(evidence.offsets, totals, states, chains), np.concatenate(shortfalls)


def _pair_scores(evidence: Evidence, noise: NoiseHmm) -> Iterator[tuple[Floats, Ints]]:
    """The log densities of all pairs of states, and the offsets, for a few utterances at a time."""
    bands, states = _Bands(evidence.parts[0].features.description), noise.gaussians
    for model, own in groupby(zip(evidence.models, evidence.parts, strict=True), lambda pair: pair[0]):
        quiet, speech = HmmSet.required(model), Speech.join([part for _, part in own])
        noisy = [
            quiet.with_gaussians(added(quiet.gaussians, *state, bands))
            for state in zip(states.means, states.variances, strict=True)
        ]
        for block in blocks(len(speech), _UTTERANCES_AT_ONCE):
            some = speech.take(np.arange(len(speech))[block])
            yield np.vstack([each.state_scores(some) for each in (quiet, *noisy)]), some.features.offsets


def added(speech: Gaussians, mean: Floats, variance: Floats, bands: _Bands) -> Gaussians:
    """The Gaussians of speech plus one Gaussian noise. Unlike a steady noise, it has deltas of its own."""
    shape = (len(speech), -1, len(bands.dct))
    noisy = np.logaddexp(bands.of(speech.means), bands.of(mean))
    slopes = bands.slopes(np.exp(bands.of(speech.means) - noisy))
    others = np.eye(len(bands.dct)) - slopes
    means = speech.means.reshape(shape) @ slopes + mean.reshape(shape[1:]) @ others
    means[:, 0] = noisy @ bands.dct.T
    variances = speech.variances.reshape(shape) @ slopes**2 + variance.reshape(shape[1:]) @ others**2
    variances = np.maximum(variances.reshape(speech.means.shape), _LEAST_VARIANCE * speech.variances)
    return replace(speech, means=means.reshape(speech.means.shape), covariances=variances)
