"""The threshold that holds false accepts to a rate."""

import numpy as np

from adaptbench.base import Floats


def threshold_for(far: float, impostor_scores: Floats) -> float:
    """The lowest threshold that a new score like these reaches with a probability of at most `far`.

    A new score exceeds the kth highest of n with probability k/(n + 1). With too few scores for `far`,
    the threshold lies just above them all.
    """
    ranked = np.sort(np.asarray(impostor_scores, np.float32))
    rank = max(1, int(far * (len(ranked) + 1)))
    return float(np.nextafter(ranked[-rank], np.float32(np.inf)))
