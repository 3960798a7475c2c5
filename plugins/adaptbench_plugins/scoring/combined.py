"""Combining confidences, and acting on them."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field, field_validator

from adaptbench import AcousticModel, Background, Confidence, Context, Floats, Hypotheses, Reviser, State
from adaptbench.methods import DecoderInput
from adaptbench.toolkit.hmm import EmissionScores, HmmHypotheses
from adaptbench_plugins.scoring.anti_words import AntiWord
from adaptbench_plugins.scoring.cues import Acoustic, Duration
from adaptbench_plugins.scoring.filler import Posterior, Subword
from adaptbench_plugins.scoring.rivals import ActiveHypotheses, Margin, Stability

_BUILT_IN = (Acoustic, Margin, Duration, ActiveHypotheses, Stability, Posterior, Subword, AntiWord)


class Combined(Confidence):
    """A linear classifier on the cues of several confidence measures: `P(right) = σ(w · cues + b)`.

    It is a logistic regression with a ridge, fitted on the hypotheses for held-out background speakers.
    Those are decoded by unadapted HMMs, and in no noise but that of `conditions`. In other noise the order
    of the confidences holds up better than their values do.
    """

    of: tuple[Confidence, ...] = Field(
        default_factory=lambda: tuple(measure() for measure in _BUILT_IN),
        min_length=1,
        description="The measures whose cues it weighs. Default: all eight built-in ones.",
    )

    @field_validator("of")
    @classmethod
    def _fitted_as_one(cls, measures: tuple[Confidence, ...]) -> tuple[Confidence, ...]:
        for measure in measures:
            for name, field in Confidence.model_fields.items():
                if getattr(measure, name) != field.default:
                    raise ValueError(
                        f"there is one fit for all cues: give {name} to combined, not {measure.name}"
                    )
        return measures

    def fit(self, model: AcousticModel, background: Background) -> State:
        return [measure.fit(model, background) for measure in self.of]

    def cues(
        self, hypotheses: HmmHypotheses, emissions: EmissionScores, context: Context
    ) -> Sequence[Floats]:
        return [
            cue
            for measure, own in zip(self.of, context.learned, strict=True)
            for cue in measure.cues(hypotheses, emissions, replace(context, learned=own))
        ]


class Reject(Reviser):
    """Takes away the words whose confidence is under `threshold`, and counts them as `rejected_words`.

    After a measure that gives probabilities, the threshold is `c / (1 + c)` if letting a wrong word pass
    costs c times as much as losing a right one. Word error counts a rejected word as a deletion.
    """

    threshold: float = Field(0.5, ge=0, le=1, description="The least confidence of a word that is kept.")

    def revise(self, hypotheses: Hypotheses, batch: DecoderInput, context: Context) -> Hypotheses:
        kept = hypotheses.confidences >= self.threshold
        context.count("rejected_words", int((~kept).sum()))
        return hypotheses.only(kept)
