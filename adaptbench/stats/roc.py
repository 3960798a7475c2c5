"""The trade between misses and false accepts. A trial is accepted if its score reaches the threshold."""

from dataclasses import dataclass

import numpy as np

from adaptbench.base import Floats, InputError, Ints, Mask
from adaptbench.stats.resampling import Pairs

# Resamples only give the spread of a figure, which this many points of the curve settle.
_RESAMPLED_POINTS = 192


@dataclass(frozen=True, eq=False)
class Roc:
    """Error rates at rising thresholds, from accepting everything to accepting nothing.

    The rates are (draws, points). The curve is straight between its points.
    """

    thresholds: Floats
    miss: Floats
    false_accept: Floats

    @classmethod
    def of(cls, scores: Floats, is_target: Mask) -> "Roc":
        """The exact curve, as one draw. Tied scores move together, so the order of rows does not matter."""
        targets, others = scores[is_target], scores[~is_target]
        if not len(targets) or not len(others):
            raise InputError(f"There are no {'non-' if len(targets) else ''}target trials to measure.")
        targets.sort()
        others.sort()
        # The curve bends only at the two ends of a run of targets with no other score among them.
        below = np.searchsorted(others, targets)
        up_to = below.copy()
        tied = np.flatnonzero(others[np.minimum(below, len(others) - 1)] == targets)
        up_to[tied] = np.searchsorted(others, targets[tied], "right")
        starts = np.flatnonzero(np.diff(below + up_to, prepend=-1))
        ends = np.append(starts[1:], len(targets))
        next_score = np.minimum(_at(targets, ends), _at(others, up_to[starts]))

        missed = _woven(0, starts, ends, len(targets))
        rejected = _woven(0, below[starts], up_to[starts], len(others))
        thresholds = _woven(-np.inf, targets[starts], next_score, np.inf)
        return cls(thresholds, missed[None] / len(targets), (len(others) - rejected[None]) / len(others))

    def eer(self) -> Floats:
        """(draws,): where the curve crosses miss = false accept."""
        after = np.argmax(self.miss >= self.false_accept, axis=1)
        points = np.arange(len(after))[:, None], after[:, None] - [1, 0]
        miss = self.miss[points].T
        gap = miss - self.false_accept[points].T
        return np.asarray(miss[0] + (miss[1] - miss[0]) * gap[0] / (gap[0] - gap[1]))

    def equal_error_threshold(self) -> float:
        """Of the first draw: the lowest threshold at which misses are as common as false accepts."""
        return float(self.thresholds[np.argmax(self.miss[0] >= self.false_accept[0])])


def _at(ordered: Floats, positions: Ints) -> Floats:
    return np.where(positions < len(ordered), ordered.take(positions, mode="clip"), np.inf)


def _woven(first: float, even: Floats | Ints, odd: Floats | Ints, last: float) -> Floats:
    woven = np.empty(2 * len(even) + 2)
    woven[0], woven[1:-1:2], woven[2::2], woven[-1] = first, even, odd, last
    return woven


@dataclass(frozen=True, eq=False)
class RocByPair:
    """Errors of each pair of speakers, counted once, so that all resamples cost one matrix product."""

    thresholds: Floats
    target_pairs: Pairs
    missed: Floats
    other_pairs: Pairs
    accepted: Floats

    @classmethod
    def of(cls, roc: Roc, scores: Floats, is_target: Mask, speaker: Ints, talker: Ints) -> "RocByPair":
        thresholds = _thinned(roc.thresholds)

        def rejections(rows: Mask) -> tuple[Pairs, Floats]:
            pairs = Pairs.of(speaker[rows], talker[rows])
            rejected_from = np.searchsorted(thresholds[:-1], scores[rows], "right")
            counts = np.zeros((len(pairs), len(thresholds)), np.float32)
            np.add.at(counts.reshape(-1), pairs.of_row * len(thresholds) + rejected_from, np.float32(1))
            return pairs, counts.cumsum(axis=1, out=counts)

        other_pairs, rejected = rejections(~is_target)
        return cls(thresholds, *rejections(is_target), other_pairs, rejected[:, -1:] - rejected)

    def under(self, weights: Floats) -> Roc:
        """A curve for each row of `weights`. It is NaN where a draw leaves one class without trials."""
        miss = self.target_pairs.totals(self.missed, weights)
        false_accept = self.other_pairs.totals(self.accepted, weights)
        with np.errstate(invalid="ignore"):
            miss /= miss[:, -1:].copy()
            false_accept /= false_accept[:, :1].copy()
        return Roc(self.thresholds, miss, false_accept)


def _thinned(thresholds: Floats) -> Floats:
    """Keeps the corners where a cost can be lowest, and most of those in the tails, where trials are few."""
    if len(thresholds) > _RESAMPLED_POINTS:
        corners = thresholds[1:-1:2]
        places = np.sin(np.linspace(0, np.pi / 2, _RESAMPLED_POINTS)) ** 2 * (len(corners) - 1)
        thresholds = np.concatenate([[-np.inf], corners[places.round().astype(int)], [np.inf]])
    return np.unique(thresholds)
