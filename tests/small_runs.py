"""Suites and corpora that run in a fraction of a second, and ways to run and watch them."""

import sys
from contextlib import contextmanager, nullcontext
from importlib import import_module
from unittest import mock

import numpy as np
import soundfile
from click.testing import CliRunner

import adaptbench
from adaptbench.cli import main
from adaptbench.engine import Stage

COMMAND = [sys.executable, "-m", "adaptbench"]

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
SMALL_WORDS_TOML = """
task = "words"
corpus = { use = "synthetic", speakers = 12, sessions = 3 }
frontends.plain = ["mfcc", "deltas"]
adaptations.none = "none"
"""

SUITE_FILE = """
[corpus]
use = "synthetic"
speakers = 8
sessions = 3
takes = 2

[conditions]
clean = []
noisy = { use = "noise", source = "babble", snr_db = 10 }

[frontends]
mfcc = ["mfcc", "vad"]

[models]
gmm = { use = "gmm", components = 8 }

[adaptations]
map = "map"
robust = { use = "robust-incremental", components = 4 }

[scorings]
normed = ["llr", "s-norm"]
"""


def small_suite(**tables):
    return {
        "corpus": {"use": "synthetic", "speakers": 8, "sessions": 3, "takes": 2},
        "frontends": {"mfcc": ["mfcc", "vad"]},
        "models": {"gmm": {"use": "gmm", "components": 4, "iterations": 3}},
        "adaptations": {"map": "map"},
        **tables,
    }


def run(suite, out, checked=False, **options):
    """Unless `checked`, a test's own methods are not tried on other speech, which they might record."""
    unchecked = mock.patch.object(import_module("adaptbench.runner"), "unfair_cells", return_value={})
    with nullcontext() if checked else unchecked:
        return adaptbench.run(suite, out=out, **{"jobs": 0, "quiet": True, **options})


def scores_of(result):
    return result.scores()["score"].to_numpy()


def write_corpus(folder):
    """Speakers p1 to p8 with sessions 1 to 3, of which p1, p4 and p7 will be the background."""
    rng = np.random.default_rng(0)
    for speaker, session, take in np.ndindex(8, 3, 2):
        path = folder / f"p{speaker + 1}" / f"{session + 1}" / f"{take + 1}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, np.hanning(4000) * rng.normal(0, 0.1, 4000), 8000)
    return folder


@contextmanager
def computed_stages():
    """What each stage that is computed in this process is about."""
    abouts, compute = [], Stage.compute

    def watched(stage):
        abouts.append(stage.about)
        compute(stage)

    with mock.patch.object(Stage, "compute", watched):
        yield abouts


def adaptbench_command(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


def printed(*arguments):
    """By a command that must succeed."""
    result = adaptbench_command(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def without_html():
    """A context in which runs skip report.html, whose plots take longer than a small run."""
    return mock.patch.object(import_module("adaptbench.runner"), "write_html")
