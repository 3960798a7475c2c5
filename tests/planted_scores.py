"""Scores with speaker effects, whose true EER is known."""

import numpy as np
from scipy.special import ndtri

from adaptbench import Outcomes

# Shares of a score's unit variance. The rest is each trial's own noise.
TARGET_SPEAKER = 0.25
EACH_OTHER_SPEAKER = 0.1
OTHER_PAIR = 0.1


def planted_trials(random, eers, speakers=20, utterances=20, correlation=0.8):
    """One `Outcomes` for each of `eers`, on the same trials. Both classes are normal with variance 1.

    `utterances` is one count for all speakers, or a count for each.
    """
    talkers = np.repeat(np.arange(speakers), utterances)
    speaker, talker = np.repeat(np.arange(speakers), len(talkers)), np.tile(talkers, speakers)
    target = speaker == talker
    own_noise = np.sqrt(np.where(target, 1 - TARGET_SPEAKER, 1 - 2 * EACH_OTHER_SPEAKER - OTHER_PAIR))

    def noise():
        ease, lure = random.normal(size=(2, speakers))
        likeness = random.normal(size=(speakers, speakers))
        likeness = (likeness + likeness.T) * np.sqrt(OTHER_PAIR / 2)
        effects = np.sqrt(EACH_OTHER_SPEAKER) * (lure + lure[:, None]) + likeness
        np.fill_diagonal(effects, np.sqrt(TARGET_SPEAKER) * ease)
        return effects[speaker, talker] + own_noise * random.normal(size=len(target))

    shared = np.sqrt(correlation) * noise()
    scores = [shared + np.sqrt(1 - correlation) * noise() - 2 * ndtri(eer) * target for eer in eers]
    return [Outcomes({"score": score, "target": target}, speaker, talker) for score in scores]
