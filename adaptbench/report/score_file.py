"""Measuring another tool's scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adaptbench.base import Floats, Ints
from adaptbench.data import Trials
from adaptbench.methods import Metric, Outcomes
from adaptbench.report.document import Column, Document, ReportTable, Section, labels
from adaptbench.report.notes import INTERVALS
from adaptbench.report.wording import Digits
from adaptbench.results import MetricInfo
from adaptbench.stats import FEWEST_SPEAKERS, Estimate, SpeakerCount, speaker_weights


@dataclass(frozen=True, eq=False)
class Evaluation:
    trials: Trials
    metrics: Sequence[MetricInfo]
    estimate: Estimate
    """(metrics,). It has no speakers if the IDs do not name them."""

    @classmethod
    def of(cls, trials: Trials, scores: Floats, metrics: Sequence[Metric]) -> "Evaluation":
        known = _speakers(trials)
        speaker, talker = known or np.zeros((2, len(scores)), int)
        count = SpeakerCount.of(speaker[trials.is_target]) if known else 0
        weights = speaker_weights(int(max(speaker.max(), talker.max())) + 1)
        outcomes = Outcomes({"score": scores, "target": trials.is_target}, speaker, talker)
        figures = [
            metric.measure(outcomes, weights if count >= FEWEST_SPEAKERS else weights[:1])
            for metric in metrics
        ]
        return cls(trials, [MetricInfo.of(metric) for metric in metrics], Estimate(np.array(figures), count))

    def figures(self) -> dict[MetricInfo, tuple[float, float, float]]:
        """The figure and the ends of its interval."""
        return {
            metric: (float(self.estimate.value[number]), float(low), float(high))
            for number, metric in enumerate(self.metrics)
            for low, high in [self.estimate[number].interval(metric.span)]
        }

    def as_json(self) -> dict[str, float | None]:
        return {
            **{
                metric.column + suffix: value if np.isfinite(value) else None
                for metric, figures in self.figures().items()
                for suffix, value in zip(("", "_low", "_high"), figures, strict=True)
            },
            "trials": len(self.trials.is_target),
            "target_trials": int(self.trials.is_target.sum()),
            "speakers": self.estimate.speakers or None,
        }

    def document(self, name: str) -> Document:
        digits = {metric: Digits(metric, 2 if metric.percent else 4) for metric in self.metrics}
        columns = [
            labels("Metric", [each.heading for each in digits.values()]),
            Column("Value", [digits[metric].entry(*figures) for metric, figures in self.figures().items()]),
        ]
        speakers = self.estimate.speakers
        if speakers >= FEWEST_SPEAKERS:
            intervals = f"{INTERVALS} The IDs name {speakers} speakers with target trials."
        elif speakers:
            intervals = f"No intervals: they need {FEWEST_SPEAKERS} speakers, and the IDs name {speakers}."
        else:
            intervals = 'No intervals: they need IDs that start with the speaker and "/", "-" or "_".'
        is_target = self.trials.is_target
        caption = f"{name}: {len(is_target):,} trials, {is_target.sum():,} of them target trials"
        remarks = [intervals, *filter(None, (metric.remark for metric in self.metrics))]
        return Document(name, [Section("Metrics", [ReportTable(caption, columns, remarks)])])


def _speakers(trials: Trials) -> tuple[Ints, Ints] | None:
    """Who enrolled and who spoke, if the starts of the IDs agree in every target trial and in no other."""
    for separator in "/\\-_":
        numbers: dict[str, int] = {}
        speaker, talker = (
            np.array([numbers.setdefault(name.partition(separator)[0], len(numbers)) for name in names])
            for names in (trials.enrol, trials.test)
        )
        if np.array_equal(speaker == talker, trials.is_target):
            return speaker, talker
    return None
