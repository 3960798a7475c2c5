"""What to type to put a method into a suite."""

import tomllib
from pathlib import Path


def usage(method: type, name: str) -> str:
    """For a method called `name` that derives from `method`."""
    table: dict[str, str] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    bases = [base.__name__ for base in method.__mro__ if base.__module__.startswith("adaptbench.")]
    return next((table[base] for base in bases if base in table), "").format(name=name)
