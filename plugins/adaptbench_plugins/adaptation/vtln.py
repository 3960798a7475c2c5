"""Vocal-tract length normalisation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from adaptbench import (
    Context,
    Effect,
    Extractor,
    FeatureTransform,
    Floats,
    Setting,
    Speaker,
    Speech,
    State,
    Unsuitable,
)
from adaptbench.toolkit.hmm import HmmSet
from adaptbench_plugins.adaptation.scoped import Scoped, total_log_likelihoods

_SECONDS_AT_ONCE = 30


@dataclass(frozen=True, eq=False)
class Warp(FeatureTransform):
    """Extracts the features again, with every frequency divided by `factor`."""

    factor: float

    def apply(self, speech: Speech) -> Speech:
        return speech.re_extracted(warp=self.factor)


class Vtln(Scoped):
    """Stretch the frequency axis by the factor under which the speech is likeliest.

    α = argmax p(features warped by α | words), over a grid of equal ratios that includes 1 (Lee and Rose,
    1998). A short vocal tract gets α above 1. With `scope = "utterance"` it needs no adaptation data: the
    recogniser runs once for each α. Wrap the model in `sat` to normalise the training speakers too.
    A choice at either end of the grid is counted in `vtln_at_limit`.

    As is usual, the warp's Jacobian is left out, so likelihoods under different warps are not quite
    comparable. That is harmless for choosing words, but would bias a likelihood ratio: it does not serve
    verification. Noise and channels are warped with the voice, and mislead it.
    """

    requires = (HmmSet,)

    lowest: float = Field(0.8, ge=0.5, le=1, description="The least α.")
    highest: float = Field(1.25, ge=1, le=2, description="The greatest α: 1.7 for children.")
    step: float = Field(0.04, ge=0.005, le=0.5, description="Neighbouring α differ by at most this share.")

    @model_validator(mode="after")
    def _has_a_choice(self) -> Self:
        if self.lowest == self.highest:
            raise ValueError("`lowest` and `highest` are both 1, which leaves nothing to choose")
        return self

    @property
    def effect(self) -> Effect:
        return "transforms"

    @property
    def needs_audio(self) -> bool:
        return True

    @property
    def factors(self) -> Floats:
        below, above = (
            np.geomspace(1, end, 1 + int(np.ceil(abs(np.log(end)) / np.log1p(self.step))))
            for end in (self.lowest, self.highest)
        )
        return np.unique(np.concatenate([below, above]).round(4))

    def check(self, setting: Setting) -> None:
        extractors = [step for step in setting.frontend.walk() if isinstance(step, Extractor)]
        if not any("warp" in type(step).model_fields for step in extractors):
            raise Unsuitable("vtln needs an extractor with a `warp` parameter, such as mfcc or plp.")
        if any(dict(step)["warp"] != 1 for step in extractors):
            raise Unsuitable("vtln chooses the extractor's `warp`, so leave that at 1.")

    def adapted(self, speech: Speech, state: State, context: Context) -> Speaker:
        (totals,) = self._totals([speech], context.model)
        return self._chosen(totals + (0 if state is None else state), context)

    def each_adapted(self, parts: Sequence[Speech], context: Context) -> list[Speaker]:
        seconds = [len(part.frames) / part.features.description.frame_rate for part in parts]
        together = groupby(
            zip(parts, np.cumsum(seconds), strict=True), lambda pair: pair[1] // _SECONDS_AT_ONCE
        )
        return [
            self._chosen(totals, context)
            for _, some in together
            for totals in self._totals([part for part, _ in some], context.model)
        ]

    def _totals(self, parts: Sequence[Speech], model: HmmSet) -> Floats:
        """(parts, factors): the log-likelihoods."""
        each = [Warp(factor).apply(part) for part in parts for factor in self.factors.tolist()]
        return total_log_likelihoods(model, each).reshape(len(parts), -1)

    def _chosen(self, totals: Floats, context: Context) -> Speaker:
        model, factors, best = context.model, self.factors, int(totals.argmax())
        context.count("vtln_at_limit", best in (0, len(factors) - 1))
        return Speaker(model, totals, (Warp(float(factors[best])),))
