"""What every layer shares: array types, errors, seeds and pickle-free storage."""

from adaptbench.base.arrays import (
    Floats,
    Ints,
    Mask,
    Seconds,
    Table,
    blocks,
    joined_tables,
    offsets_of,
    owners,
    ragged,
    read_only,
    rows_in,
    rows_of,
    sum_by_utterance,
)
from adaptbench.base.errors import InputError, Unsuitable, counted, did_you_mean, listing
from adaptbench.base.seeds import seeded
from adaptbench.base.stored import Difference, Shared, State, Stored, stored_bytes

__all__ = [
    "Difference",
    "Floats",
    "InputError",
    "Ints",
    "Mask",
    "Seconds",
    "Shared",
    "State",
    "Stored",
    "Table",
    "Unsuitable",
    "blocks",
    "counted",
    "did_you_mean",
    "joined_tables",
    "listing",
    "offsets_of",
    "owners",
    "ragged",
    "read_only",
    "rows_in",
    "rows_of",
    "seeded",
    "stored_bytes",
    "sum_by_utterance",
]
