"""Time and memory for 1,000 speakers, and for a tenth of them; and one worker against two."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import adaptbench
from benchmarks.timing import ADAPTBENCH, wall_clock

HEADER = ("Speakers", "Hours", "Trials", "Workers", "Seconds", "Largest process, MB", "Cache, MB")

_SUITE = """
corpus = { use = "synthetic", sessions = 5, takes = 11 }
conditions = { clean = [], noisy = { use = "noise", source = "pink", snr_db = 10 } }
frontends.cmn = ["mfcc", "deltas", "vad", "cmn"]
adaptations = { map = "map", robust = "robust-incremental" }
"""


def rows() -> Iterator[tuple[str, ...]]:
    for speakers, jobs in ((100, 2), (1000, 2), (1000, 1)):
        with TemporaryDirectory() as scratch:
            Path(scratch, "size.toml").write_text(_SUITE)
            command = [
                *ADAPTBENCH,
                "run",
                "size.toml",
                "--set",
                f"corpus.speakers={speakers}",
                "--jobs",
                jobs,
            ]
            done = wall_clock(command, Path(scratch), watch_memory=True)
            record = adaptbench.load(Path(scratch, "runs", "size")).record
            cached = sum(path.stat().st_size for path in Path(scratch, "cache").rglob("*.stage"))
        hours, trials = (
            record["corpus"]["seconds"] / 3600,
            sum(record["tested"]["trials"]) * len(record["cells"]),
        )
        figures = (f"{done.seconds:.1f}", f"{done.peak_bytes / 1e6:,.0f}", f"{cached / 1e6:,.0f}")
        yield (f"{speakers:,}", f"{hours:.1f}", f"{trials:,}", str(jobs), *figures)
