"""A whole grid from a cold cache, as wall time of whole processes."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import adaptbench
from benchmarks.race import Race
from benchmarks.real_speech import corpus_folder
from benchmarks.timing import ADAPTBENCH, run_process

_HERE = Path(__file__).parent
_REPEATS = 3
# The mean absolute difference in a cell's EER. The two draw different noise and different k-means starts.
_CHANCE = 0.015


def races() -> Iterator[Race]:
    if not (corpus := corpus_folder("arabic-commands")):
        return
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(number)) for number in range(_REPEATS)]
        command = [*ADAPTBENCH, "run", _HERE / "grid.toml", "--corpus", corpus, "--jobs", 2, "--out", "run"]
        ours = float(np.median([run_process(command, folder).seconds for folder in folders]))
        results = adaptbench.load(folders[0] / "run").results
        eer = results.groupby(["frontend", "condition", "adaptation"], observed=True)["eer"].mean()
        for jobs, name in ((1, "scikit-learn + librosa"), (2, "the same, in two processes")):
            peer = run_process([sys.executable, _HERE / "peer_grid.py", corpus, jobs], Path(scratch))
            gaps = [abs(eer[tuple(cell)] - np.mean(steps)) for *cell, steps in json.loads(peer.output)]
            yield Race("A whole grid, wall time", name, ours, peer.seconds, 4, float(np.mean(gaps)), _CHANCE)
