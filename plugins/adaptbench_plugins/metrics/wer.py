"""Word and character error rates."""

import numpy as np

from adaptbench import Floats, Metric, Outcomes
from adaptbench.data import characters


class Wer(Metric):
    """Word error rate: `(substitutions + deletions + insertions) / words said`, over all test speech.

    Each utterance is aligned with its transcript so as to give the fewest errors. Case and punctuation
    do not count, unless `protocol.spelling` is `exact`. Insertions can take the rate past 100%.
    """

    columns = ("errors", "words")
    title = "WER"
    percent = True
    span = "positive"

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        return outcomes.total(outcomes["errors"], weights) / outcomes.total(outcomes["words"], weights)


class Cer(Metric):
    """Character error rate: as `wer`, with the characters of the transcripts in place of their words.

    The space between two words counts as a character, as in jiwer, except in Chinese, Japanese, Thai and
    other scripts that are written without spaces. For those it is the usual measure.
    """

    columns = ("reference", "hypothesis")
    title = "CER"
    percent = True
    span = "positive"

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        from rapidfuzz.distance import Levenshtein

        said, recognised = (list(map(characters, outcomes[column].tolist())) for column in self.columns)
        errors, lengths = np.array(list(map(Levenshtein.distance, said, recognised))), list(map(len, said))
        return outcomes.total(errors, weights) / outcomes.total(np.array(lengths), weights)
