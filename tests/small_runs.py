"""A suite that runs in a fraction of a second, and the command line in this process."""

from importlib import import_module
from unittest.mock import patch

from click.testing import CliRunner

from adaptbench.cli import main

SMALL = {
    "corpus": {"use": "synthetic", "speakers": 12, "sessions": 4, "takes": 4},
    "protocol": {"background": 5},
    "frontends": {"plain": [{"use": "mfcc", "ceps": 8}, "vad"]},
    "models": {"gmm": {"use": "gmm", "components": 8, "iterations": 3}},
    "adaptations": {"map": "map"},
}
SMALL_TOML = """
corpus = { use = "synthetic" }
protocol = { background = 5, sessions = 3 }
conditions.clean = []
frontends.plain = [{ use = "mfcc", ceps = 8 }, "vad"]
models.gmm = { use = "gmm", components = 8, iterations = 3 }
adaptations.map = "map"
scorings.llr = "llr"
"""


def adaptbench_command(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


def without_html():
    """A context in which runs skip report.html, whose plots take longer than a small run."""
    return patch.object(import_module("adaptbench.runner.run"), "write_html")
