"""Thresholds that hold false accepts to a rate: the plain estimate, and a bound that allows for luck."""

import math
from functools import lru_cache

import numpy as np

from adaptbench.base import Floats, Ints
from adaptbench.stats.resampling import Pairs

# The mean of the top 2.6·far is near the quantile at `far`, for a normal tail and an exponential one alike.
_TAIL_WIDTH = 2.6
_PAIRS_IN_TAIL = 8


def threshold_for(far: float, impostor_scores: Floats) -> float:
    """The lowest threshold that a new score like these reaches with a probability of at most `far`.

    A new score exceeds the kth highest of n with probability k/(n + 1). With too few scores for `far`,
    the threshold lies just above them all.
    """
    ranked = np.sort(np.asarray(impostor_scores, np.float32))
    rank = max(1, int(far * (len(ranked) + 1)))
    return float(np.nextafter(ranked[-rank], np.float32(np.inf)))


def threshold_bound(far: float, confidence: float, scores: Floats, speaker: Ints, talker: Ints) -> float:
    """A threshold that other speakers' impostors reach at a rate of at most `far`, with this `confidence`.

    Each finite score is of `talker` against the model of `speaker`. For one model, give the talkers twice.

    It is the higher of two bounds. One allows for the luck of who was sampled, and the other for look-alike
    voices that the sample lacks. Neither allows for twins: if such pairs alone exceed `far`, it fails.
    """
    scores, pairs = np.asarray(scores, np.float64), Pairs.of(speaker, talker)
    return max(bound(far, confidence, scores, pairs) for bound in (_tolerance_bound, _unseen_pairs_bound))


def _unseen_pairs_bound(far: float, confidence: float, scores: Floats, pairs: Pairs) -> float:
    """The quantile at `far`, once pairs of voices that are more alike than any of these are mixed in.

    All of m pairs may miss a share 1 - (1 - confidence)^(1/m) of the population's (Wilks, 1941). That share
    gets the scores of the most alike pair, plus an exponential excess whose mean is the scores' deviation.
    """
    from scipy.optimize import bisect

    unseen, deviation = 1 - (1 - confidence) ** (1 / len(pairs)), scores.std()
    closest = scores[pairs.of_row == (np.bincount(pairs.of_row, scores) / np.bincount(pairs.of_row)).argmax()]
    ranked = np.sort(scores)
    if ranked[0] == ranked[-1]:
        return float(ranked[0])

    def excess_rate(threshold: float) -> float:
        seen = 1 - np.searchsorted(ranked, threshold) / len(ranked)
        alike = np.exp(np.minimum(closest - threshold, 0) / deviation).mean()
        return float((1 - unseen) * seen + unseen * alike - far)

    return float(
        bisect(excess_rate, ranked[0], ranked[-1] - deviation * math.log(far), xtol=1e-6 * deviation)
    )


def _tolerance_bound(far: float, confidence: float, scores: Floats, pairs: Pairs) -> float:
    """The quantile at `far`, raised by k standard errors, where k follows from `tolerance_margin`.

    A normal tail is fitted to the share and the mean excess of the highest scores: the top 2.6·far, or as
    many as 8 pairs of speakers hold. Its quantile counts, or the plain one if that is higher. Bias and
    standard error come from leaving out one speaker at a time. A tail can be smooth by luck, so the standard
    error is at least what the mean and deviation of all the scores imply, and what normal speaker effects of
    the size seen would give, both at the tail's own scale.
    """
    from scipy.special import ndtri

    plain, z = threshold_for(far, scores), -ndtri(far)
    share = min(max(_TAIL_WIDTH * far, _PAIRS_IN_TAIL / len(pairs)), max(far, 0.5))
    start = np.quantile(scores, 1 - share)
    above = scores - start
    count, in_tail, excess, first, second = _leaving_out_each_speaker(
        pairs, [np.ones(len(scores)), above > 0, np.maximum(above, 0), above, above**2]
    )
    speakers = len(count) - 1
    if not in_tail[0]:
        return plain
    with np.errstate(invalid="ignore", divide="ignore"):
        rate = np.clip(in_tail, 0.5, count - 0.5) / count
        edge = -ndtri(rate)
        scale = excess / count / (np.exp(-(edge**2) / 2) / math.sqrt(2 * math.pi) - edge * rate)
        mean = first / count
        deviation = np.sqrt(np.maximum(second / count - mean**2, 0))
        from_tail = scale * (z - edge)
    factor = tolerance_margin(far, confidence, speakers)
    if not count.all():  # one pair of speakers: all of the spread may be theirs
        return float(max(plain, start + from_tail[0]) + factor * scale[0])
    of_tail, of_all, of_mean = (speakers - 1) * np.stack([from_tail, mean + z * deviation, mean])[:, 1:].var(
        1
    )
    between = min(1, speakers * of_mean / deviation[0] ** 2)
    variance = max(of_tail, max(of_all, of_mean * (1 + z**2 * between / 2)) * (scale[0] / deviation[0]) ** 2)
    bias = (speakers - 1) * min(0, from_tail[1:].mean() - from_tail[0])
    k = factor / _normal_error(z, speakers)
    return float(max(plain, start + from_tail[0] - bias) + k * math.sqrt(variance))


@lru_cache
def tolerance_margin(far: float, confidence: float, speakers: int) -> float:
    """How many deviations the bound lies above the plain quantile, if scores differ only by speaker.

    It is that of a one-sided normal tolerance limit, but never less than a quarter of the risk would ask of
    a known standard error: where a few speakers hold the tail, a sample that lacks them looks too sure.
    """
    from scipy.special import nctdtrit, ndtri

    z, speakers = -ndtri(far), max(2, speakers)
    limit = nctdtrit(speakers - 1, z * math.sqrt(speakers), confidence) / math.sqrt(speakers)
    return float(max(limit - z, -ndtri((1 - confidence) / 4) * _normal_error(z, speakers)))


def _normal_error(z: float, count: int) -> float:
    """The standard error of mean + z·deviation, from so many independent standard normal values."""
    return math.sqrt(1 / count + z**2 / (2 * (count - 1)))


def _leaving_out_each_speaker(pairs: Pairs, columns: list[Floats]) -> Floats:
    """(columns, 1 + speakers): the sums over all rows, then over those that each speaker has no part in."""
    names, places = np.unique([pairs.first, pairs.second], return_inverse=True)
    first, second = places.reshape(2, -1)
    sums = []
    for column in columns:
        by_pair = np.bincount(pairs.of_row, column, len(pairs))
        own = np.bincount(first, by_pair, len(names))
        own += np.bincount(second, by_pair * (first != second), len(names))
        sums.append(by_pair.sum() - np.append(0, own))
    return np.array(sums)
