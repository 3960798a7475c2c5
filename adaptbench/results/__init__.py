"""Run folders: writing them, reading them as pandas tables, and loading their systems."""

from adaptbench.results.metric_info import MetricInfo
from adaptbench.results.ranking import RankedSystem
from adaptbench.results.run import Run, load
from adaptbench.results.standings import Standings
from adaptbench.results.systems.deployed import DeployedParts
from adaptbench.results.systems.opening import load_system

__all__ = ["DeployedParts", "MetricInfo", "RankedSystem", "Run", "Standings", "load", "load_system"]
