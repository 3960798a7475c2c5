"""The word error rate."""

from adaptbench import Floats, Metric, Outcomes


class Wer(Metric):
    """Word error rate: `(substitutions + deletions + insertions) / words said`, over all test speech.

    Each utterance is aligned with its transcript so as to give the fewest errors. Words are compared
    exactly as they are spelt. Insertions can take the rate past 100%.
    """

    columns = ("errors", "words")
    title = "WER"
    percent = True
    span = "positive"

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        return outcomes.total(outcomes["errors"], weights) / outcomes.total(outcomes["words"], weights)
