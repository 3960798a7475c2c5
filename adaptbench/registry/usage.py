"""What to type to put a method into a suite."""

import tomllib
from importlib.resources import files


def usage(method: type, name: str) -> str:
    """The options that add a method called `name`, which derives from `method`, to a suite."""
    return _hint("options", method, name)


def first_run(method: type, name: str) -> str:
    """A built-in suite, and the options with which a scaffold's methods run in it."""
    return _hint("scaffolds", method, name) or f"{_hint('suites', method, name)} {usage(method, name)}"


def _hint(table: str, method: type, name: str) -> str:
    text = files("adaptbench_suites.hints").joinpath("usage.toml").read_text("utf-8")
    hints: dict[str, str] = tomllib.loads(text)[table]
    bases = [base.__name__ for base in method.__mro__ if base.__module__.startswith("adaptbench.")]
    return next((hints[base] for base in bases if base in hints), "").format(name=name)
