"""From a suite's `[corpus]` table to checked clips, in sessions, in order."""

from adaptbench.engine.intake.corpus import Corpus, Session
from adaptbench.engine.intake.opening import Intake

__all__ = ["Corpus", "Intake", "Session"]
