"""Run folders: writing them, and reading them as pandas tables."""

from adaptbench.results.metric_info import MetricInfo
from adaptbench.results.run import Run, load
from adaptbench.results.standings import Standings
from adaptbench.results.systems import System

__all__ = ["MetricInfo", "Run", "Standings", "System", "load"]
