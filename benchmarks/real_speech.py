"""Where the benchmarks find real speech."""

import os
import sys
from pathlib import Path


def corpus_folder(name: str) -> Path | None:
    """None, with a message, if `ADAPTBENCH_DATA` does not hold it."""
    if (folder := Path(os.environ.get("ADAPTBENCH_DATA", ""), name).resolve()).is_dir():
        return folder
    print(f"Rows on {name} are left out: set ADAPTBENCH_DATA to the folder that holds it.", file=sys.stderr)
    return None
