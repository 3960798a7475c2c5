"""Random generators named by what they are for, so that order of work never changes a draw."""

import numpy as np
import xxhash


def seeded(*names: str | int) -> np.random.Generator:
    """A generator that depends on `names` alone, the same in every process and on every machine."""
    return np.random.default_rng(xxhash.xxh3_128_intdigest("\x1f".join(map(str, names)).encode()))
