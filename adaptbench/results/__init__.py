"""Run folders: writing them, and reading them as pandas tables."""

from adaptbench.results.run import Run, load

__all__ = ["Run", "load"]
