"""Suites: TOML files, or dicts, that say what to compare on what."""

from adaptbench.engine.suite.files import SuiteSource, built_in_suites, read_suite, with_overrides
from adaptbench.engine.suite.grammar import Choice
from adaptbench.engine.suite.suite import AXES, Cell, Suite

__all__ = [
    "AXES",
    "Cell",
    "Choice",
    "Suite",
    "SuiteSource",
    "built_in_suites",
    "read_suite",
    "with_overrides",
]
