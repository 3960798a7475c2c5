"""A figure with its resamples, and the interval and p-value that follow from them."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from adaptbench.base import Floats

ALPHA = 0.05
FEWEST_SPEAKERS = 5
"""With fewer, the resamples say too little about other speakers, and there is no interval or test."""
_ROUNDING = 1e-7

Span: TypeAlias = Literal["fraction", "positive", "any"]
"""The values that a figure can take: 0 to 1, 0 and above, or any."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """Figures of any shape, measured under the same `speaker_weights`. What cannot be known is NaN."""

    figures: Floats
    """(..., 1 + draws): the figure itself, then its resamples."""
    speakers: int
    """How many were tested: a `SpeakerCount`, or a plain number if all have as much test speech."""

    def __getitem__(self, index: Any) -> "Estimate":
        return Estimate(self.figures[index], self.speakers)

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference: what the two share, such as a hard speaker, cancels in each draw."""
        return Estimate(self.figures - other.figures, self.speakers)

    def mean(self, *axes: int) -> "Estimate":
        return Estimate(self.figures.mean(axis=axes, dtype=np.float64), self.speakers)

    @property
    def value(self) -> Floats:
        return self.figures[..., 0]

    @property
    def degrees_of_freedom(self) -> float:
        """A speaker with much of the speech leaves the figure as doubtful as few speakers would."""
        return float(getattr(self.speakers, "effective", self.speakers)) - 1

    @cached_property
    def standard_error(self) -> Floats:
        if self.speakers < FEWEST_SPEAKERS:
            return np.full(self.value.shape, np.nan)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a failed cell is all NaN
            spread = np.nanstd(self.figures[..., 1:] - self.figures[..., :1], axis=-1)
        return np.asarray(spread * np.sqrt(1 + 1 / self.degrees_of_freedom))

    def interval(self, span: Span = "any") -> tuple[Floats, Floats]:
        """The 95% interval: Student's, bent as Wilson's is so that it keeps within `span`.

        It holds each truth within t standard errors of the figure, where the variance is scaled from the
        figure's to that truth's: by x(1 - x) for a fraction, and by x for a positive figure. There is none
        if every resample agrees, as when no errors were seen, since that is no proof of certainty.

        A positive figure's upper end lies further out, as if the variance went with x², to second order.
        Speakers' error rates are skewed, and a sample that lacks the hard ones looks both low and steady.
        """
        from scipy.special import stdtrit

        value = self.value
        half = stdtrit(self.degrees_of_freedom, 1 - ALPHA / 2) * self.standard_error
        half = np.where(half > _ROUNDING, half, np.nan)
        if span == "any":
            return value - half, value + half
        top = 1 if span == "fraction" else np.inf
        variance = value * (1 - value / top)
        # At the very end of the span there is no variance to scale, and the plain interval is cut there.
        bend = half**2 / np.where(variance > 0, variance, np.inf)
        centre = (value + bend / 2) / (1 + bend / top)
        reach = np.sqrt(half**2 + bend**2 / 4) / (1 + bend / top)
        high = centre + reach if span == "fraction" else value + half + bend
        return np.maximum(centre - reach, 0), np.minimum(high, top)

    def p_value(self) -> Floats:
        """Two-sided, for a difference: the chance of one this large between equally good systems."""
        from scipy.special import stdtr

        statistic = in_errors(self.value, self.standard_error)
        return np.asarray(2 * stdtr(self.degrees_of_freedom, -np.abs(statistic)))


def in_errors(difference: Floats, standard_error: Floats) -> Floats:
    """A t statistic. Twins, which never differ, give 0 rather than 0/0."""
    return difference / np.maximum(standard_error, _ROUNDING)
