"""A whole grid from a cold cache, as wall time of whole processes."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import adaptbench
from benchmarks.race import Race
from benchmarks.timing import ADAPTBENCH, wall_clock

_HERE = Path(__file__).parent
_REPEATS = 3
# The mean absolute difference in a cell's EER. The two draw different noise and different k-means starts.
_CHANCE = 0.015


def races() -> Iterator[Race]:
    corpus = Path(os.environ.get("ADAPTBENCH_DATA", ""), "arabic-commands").resolve()
    if not corpus.is_dir():
        print(
            "The whole grid is left out: set ADAPTBENCH_DATA to the folder of arabic-commands.",
            file=sys.stderr,
        )
        return
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(number)) for number in range(_REPEATS)]
        command = [*ADAPTBENCH, "run", _HERE / "grid.toml", "--corpus", corpus, "--jobs", 2, "--out", "run"]
        ours = float(np.median([wall_clock(command, folder).seconds for folder in folders]))
        results = adaptbench.load(folders[0] / "run").results
        eer = results.groupby(["frontend", "condition", "adaptation"], observed=True)["eer"].mean()
        for jobs, name in ((1, "scikit-learn + librosa"), (2, "the same, in two processes")):
            peer = wall_clock([sys.executable, _HERE / "peer_grid.py", corpus, jobs], Path(scratch))
            gaps = [abs(eer[tuple(cell)] - np.mean(steps)) for *cell, steps in json.loads(peer.output)]
            yield Race("A whole grid, wall time", name, ours, peer.seconds, 4, float(np.mean(gaps)), _CHANCE)
