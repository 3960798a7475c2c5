"""From a suite's `[corpus]` table to checked clips, in sessions, in order."""

from adaptbench.intake.corpus import Corpus, Session
from adaptbench.intake.opening import Intake

__all__ = ["Corpus", "Intake", "Session"]
