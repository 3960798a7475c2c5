"""Every command, and its call in Python, on a small corpus of files and on one ten times larger."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import pandas as pd
import soundfile

import adaptbench
from adaptbench import seeded
from adaptbench_plugins.corpora.synthetic import Synthetic
from benchmarks.timing import ADAPTBENCH, run_process

HEADER = ("Seconds of wall time", "30 speakers", "300 speakers")

_SUITE = """
corpus.path = "corpus"
protocol.panel_size = 20
conditions = { clean = [], babble = { use = "noise", source = "babble", snr_db = 10 } }
frontends = { cmn = ["mfcc", "deltas", "vad", "cmn"], rasta = ["mfcc", "rasta", "deltas", "vad"] }
adaptations = { map = "map", robust = "robust-incremental" }
"""
_FUSED = """
corpus.path = "corpus"
protocol = { panel_size = 20, dev = 5 }
frontends.cmn = ["mfcc", "deltas", "vad", "cmn"]
adaptations.map = "map"
outside.other = "exported/scores.csv"
fusions.both = "logistic"
"""
_HOUSEHOLDS = """
task = "identification"
corpus.path = "corpus"
frontends.cmn = ["mfcc", "deltas", "vad", "cmn"]
adaptations.map = "map"
"""
_COMMANDS = {
    "--help": "--help",
    "suites": "suites",
    "plugins list": "plugins list",
    "plugins new": "plugins new mine --kind adaptation",
    "plugins check": "plugins check mine.py",
    "corpus inspect, cold": "corpus inspect corpus",
    "cache prune": "cache prune",
    "run, cold": "run suite.toml --out run",
    "run, unchanged": "run suite.toml --out run",
    "run --dry-run": "run suite.toml --dry-run",
    "report": "report run",
    "report --format html": "report run --format html",
    "report --by duration": "report run --by duration",
    "report --figures": "report run --figures figures",
    "compare": "compare run cmn/map rasta/map",
    "metrics": "metrics scores.txt",
    "metrics --text": "metrics recognised.txt --text said.txt",
    "run, identification": "run households.toml --out households",
    "export": "export fused.toml --out exported",
    "run, with an outside system and a fusion": "run fused.toml --out fused",
    "show": "show suite.toml corpus/s01/1/1.flac",
    "cache info": "cache info",
}
_CALLS: dict[str, Callable[[], object]] = {
    "run(), cold": lambda: adaptbench.run("suite.toml", out="run", quiet=True),
    "run(), unchanged": lambda: adaptbench.run("suite.toml", out="run", quiet=True),
    "load().leaderboard()": lambda: adaptbench.load("run").leaderboard(),
    "load().leaderboard(by='duration')": lambda: adaptbench.load("run").leaderboard(by="duration"),
    "load().compare()": lambda: adaptbench.load("run").compare("cmn/map", "rasta/map"),
    "load().scores()": lambda: adaptbench.load("run").scores(),
    "load_system().enrol()": lambda: adaptbench.load_system("run").enrol(
        list(Path("corpus/s01/1").iterdir())
    ),
}


def rows() -> Iterator[tuple[str, ...]]:
    small, large = (dict(_timings(speakers)) for speakers in (30, 300))
    return ((name, f"{small[name]:.2f}", f"{large[name]:.2f}") for name in small)


def _timings(speakers: int) -> Iterator[tuple[str, float]]:
    with TemporaryDirectory() as scratch, chdir(scratch):
        _write_corpus(speakers)
        for name, text in {"suite": _SUITE, "fused": _FUSED, "households": _HOUSEHOLDS}.items():
            Path(f"{name}.toml").write_text(text)
        _write_transcripts(speakers)
        with mock.patch.dict(os.environ, ADAPTBENCH_CACHE=str(Path(scratch, "python-cache"))):
            for name, call in _CALLS.items():
                start = time.perf_counter()
                call()
                yield _label(name), time.perf_counter() - start
        trials = (
            adaptbench.load("run")
            .scores(frontend="cmn", adaptation="map", condition="clean")
            .query("step == 0")
        )
        trials = trials.assign(target=trials["target"].map({True: "target", False: "nontarget"}))
        trials[["speaker", "utterance", "score", "target"]].to_csv(
            "scores.txt", sep=" ", header=False, index=False
        )
        for name, command in _COMMANDS.items():
            yield (
                _label(f"adaptbench {name}"),
                run_process([*ADAPTBENCH, *command.split()], Path(scratch)).seconds,
            )
            if name == "export":
                listed = pd.read_csv("exported/trials.csv")
                listed.assign(score=seeded("scores").normal(size=len(listed))).to_csv(
                    "exported/scores.csv", index=False
                )


def _label(name: str) -> str:
    code, comma, remark = name.partition(",")
    return f"`{code}`{comma}{remark}"


def _write_transcripts(speakers: int) -> None:
    """A hundred of ten words for each speaker, and the same with a tenth of the words changed."""
    rng = seeded("transcripts")
    said = rng.integers(1000, size=(100 * speakers, 10))
    for name, words in (("said", said), ("recognised", said + (rng.random(said.shape) < 0.1))):
        lines = (
            f"s{n // 100}-{n} {' '.join(f'w{word}' for word in own)}\n"
            for n, own in enumerate(words.tolist())
        )
        Path(f"{name}.txt").write_text("".join(lines))


def _write_corpus(speakers: int) -> None:
    voices = Synthetic(speakers=speakers, sessions=5, takes=4, words=3, rate=16000, seed=7)
    for utterance in voices.utterances(print):
        path = Path("corpus", f"{utterance.id}.flac")
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, voices.read(utterance).data, voices.rate)
