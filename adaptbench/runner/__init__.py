"""From a suite to a run folder."""

from adaptbench.results import Run, load
from adaptbench.runner.run import run
from adaptbench.runner.workspace import Workspace

__all__ = ["Run", "Workspace", "load", "run"]
