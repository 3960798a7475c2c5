"""Everything that is kept of one metric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

from adaptbench.base import Floats, Stored

COSTS = ("state_bytes", "update_seconds")
"""What is measured of every adaptation, beside the metrics."""


@dataclass(frozen=True, eq=False)
class Measured(Stored):
    """In one cell and fold; or, with leading axes, in several."""

    value: Floats
    """(..., steps)."""
    resamples: Floats
    """(..., steps, draws), under the draws of `speaker_weights`."""
    dev: Floats
    """(..., steps): on the `dev` speakers. NaN without them."""
    by_speaker: Floats
    """(..., speakers): on each one's own trials at the last step. NaN for those who were not tested."""

    @classmethod
    def combine(cls, several: Sequence["Measured"], how: Callable[[list[Floats]], Floats]) -> "Measured":
        return cls(*(how([getattr(each, field.name) for each in several]) for field in fields(cls)))
