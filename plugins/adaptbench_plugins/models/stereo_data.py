"""Stereo data: the background speech without and with a noise, from which the noise is modelled."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from adaptbench import (
    Background,
    Condition,
    Features,
    Floats,
    Ints,
    Mask,
    Mixture,
    Setting,
    Speech,
    Unsuitable,
)
from adaptbench.toolkit.gmm import Expansion, Gaussians
from adaptbench_plugins.conditions.bursts import Bursts
from adaptbench_plugins.conditions.one_of import OneOf
from adaptbench_plugins.models.corrupted import check_applicable

_SWAMPED_DB = 6
_EM_ITERATIONS = 5


def _usual_noise() -> Condition:
    return OneOf(choices=tuple(Bursts(snr_db=snr_db, where="between") for snr_db in (-10, 0, 10)))


NOISE: Condition = Field(
    default_factory=_usual_noise,
    description="Added to the training speech, to learn from. Default: `bursts` between words, at -10, 0 or "
    "10 dB.",
)


class StereoData(NamedTuple):
    """The same frames without and with a noise. Only training may know both."""

    clean: Speech
    noisy: Speech
    swamped: Mask
    """Frames in which the noise is most of the power."""

    @classmethod
    def of(cls, noise: Condition, background: Background) -> Self:
        clean, noisy = background.speech(), background.under(noise).speech()
        if not np.array_equal(clean.features.offsets, noisy.features.offsets):
            raise Unsuitable("The `noise` to learn from must leave each recording as long as it was.")
        swamped = noisy.features.energy_db > clean.features.energy_db + _SWAMPED_DB
        if not swamped.any():
            raise Unsuitable(
                f"The `noise` to learn from never raises a frame's level by {_SWAMPED_DB} dB. Make it louder."
            )
        return cls(clean, noisy, swamped)

    @staticmethod
    def check(noise: Condition, setting: Setting) -> None:
        if not noise.alters_audio:
            raise Unsuitable("The `noise` to learn from must add a sound to the audio, as `bursts` does.")
        check_applicable(noise, setting)


def clustered(frames: Floats, count: int, like: Gaussians, rng: np.random.Generator) -> Gaussians:
    """At most `count` Gaussians fitted to the frames, with the variance floor of `like`."""
    start = Mixture.from_k_means(frames, count, frames.var(axis=0, dtype=np.float64), like.floor, rng)
    return start.trained(Speech(Features.of([frames])), _EM_ITERATIONS)[0].gaussians


def likeliest(gaussians: Gaussians, frames: Floats) -> Ints:
    """The Gaussian that each frame most probably came from."""
    expansion = Expansion.around(gaussians)
    return np.asarray((expansion.coefficients(gaussians) @ expansion.terms(frames)).argmax(axis=0))
