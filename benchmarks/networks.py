"""Adapting and testing wav2vec2 from a cold cache, as wall time of whole processes on two cores."""

import csv
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import adaptbench
from benchmarks import peer_networks
from benchmarks.race import Race
from benchmarks.real_speech import corpus_folder
from benchmarks.timing import ADAPTBENCH, run_process

_SPEAKERS = 8
_HALF_A_POINT = 0.005
_SUITE = """
task = "words"
corpus = {{ use = "table", path = "list.csv" }}
protocol = {{ background = 0 }}
frontends.audio = "waveform"
models.w2v = {{ use = "pretrained", source = "{source}", precision = "{precision}", device = "cpu" }}
adaptations.fine-tune = {{ use = "fine-tune", rate = {rate} }}
scorings.greedy = "greedy"
"""


def races() -> Iterator[Race]:
    if not (corpus := corpus_folder("speechocean762")):
        return
    with TemporaryDirectory() as scratch:
        listed = write_list(corpus, Path(scratch, "list.csv"), _SPEAKERS)
        peer = run_process([sys.executable, peer_networks.__file__, listed, 2], listed.parent)
        for precision, target in (("auto", 2.5), ("float32", 1)):
            suite, folder = write_suite(listed.parent, precision), listed.with_name(precision)
            ours = run_process([*ADAPTBENCH, "run", suite, "--jobs", 2, "--out", "run"], folder, True)
            gap = np.abs(adaptbench.load(folder / "run").results["wer"] - json.loads(peer.output)).max()
            work = f"Adapting wav2vec2, precision {precision}, {ours.peak_bytes / 1e9:.1f} GB a worker"
            yield Race(work, "transformers, float32", ours.seconds, peer.seconds, target, gap, _HALF_A_POINT)


def write_list(corpus: Path, path: Path, speakers: int) -> Path:
    """The first speakers, whose sentences go in turn to a session to adapt on and one to test."""
    rows = list(csv.DictReader((corpus / "utterances.csv").read_text().splitlines()))
    chosen = sorted({row["speaker"] for row in rows})[:speakers]
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["path", "speaker", "session", "text"])
        for number, row in enumerate(row for row in rows if row["speaker"] in chosen):
            table.writerow([corpus / row["path"], row["speaker"], 1 + number % 2, row["text"]])
    return path


def write_suite(folder: Path, precision: str) -> Path:
    path = folder / f"{precision}.toml"
    path.write_text(_SUITE.format(source=peer_networks.SOURCE, precision=precision, rate=peer_networks.RATE))
    return path
