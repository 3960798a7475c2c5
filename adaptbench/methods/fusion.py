"""Fusions: one system made from the answers of several."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from adaptbench.base import Floats, Mask, State, Table
from adaptbench.methods.method import Method
from adaptbench.methods.outputs import check_finite
from adaptbench.methods.scoring import ScoreMatrix


class Fusion(Method):
    """Define `fuse`. To fuse scores, derive from `ScoreFusion`.

    It is fitted anew for each condition, fold, seed and step. What it `requires` must be provided by each
    of its systems, or by the run.
    """

    kind: ClassVar[str] = "fusion"

    of: tuple[str, ...] = Field(
        (), description="The systems, each by any unambiguous part of its name. Default: all."
    )

    def fit(self, answers: Sequence[Table], trials: Table) -> State:
        """From each system's answers to the dev speakers' `trials`. Not called if there are none."""
        return None

    @abstractmethod
    def fuse(self, answers: Sequence[Table], learned: State) -> Table:
        """The task's answer, such as `hypothesis`, for each row. A row may depend on no other row."""


class ScoreFusion(Fusion):
    """Define `fuse_scores`. It never meets a trial in which a system found no speech: that is rejected."""

    requires: ClassVar[tuple[type, ...]] = (ScoreMatrix,)

    def fit_scores(self, scores: Floats, is_target: Mask) -> State:
        """From the dev speakers' scores, (systems, trials). Not called if there are none."""
        return None

    @abstractmethod
    def fuse_scores(self, scores: Floats, learned: State) -> Floats:
        """(trials,) from (systems, trials)."""

    def fit(self, answers: Sequence[Table], trials: Table) -> State:
        scores, spoken = _with_speech(answers)
        return self.fit_scores(scores, trials["target"][spoken])

    def fuse(self, answers: Sequence[Table], learned: State) -> Table:
        scores, spoken = _with_speech(answers)
        fused = np.full(len(spoken), -np.inf, np.float32)
        fused[spoken] = self.fuse_scores(scores, learned)
        check_finite(fused[spoken], self)
        return {"score": fused}


def _with_speech(answers: Sequence[Table]) -> tuple[Floats, Mask]:
    scores = np.array([each["score"] for each in answers], np.float64)
    spoken = np.asarray(np.isfinite(scores).all(axis=0))
    return scores[:, spoken], spoken
