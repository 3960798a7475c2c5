"""One piece of work, done by adaptbench and by a peer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Race:
    work: str
    peer: str
    ours: float
    theirs: float
    target: float
    """The ratio that we mean to reach."""
    difference: float
    """Between the two results: `relative_difference`, or for error rates the absolute one."""
    tolerance: float
    floor: float | None = None
    """Seconds for its matrix products alone."""

    HEADER = ("Work", "Peer", "Peer s", "Ours s", "Ratio", "Target", "Over GEMM floor", "Difference")

    @property
    def agrees(self) -> bool:
        return self.difference <= self.tolerance

    def cells(self) -> tuple[str, ...]:
        ratio = self.theirs / self.ours
        return (
            self.work,
            self.peer,
            f"{self.theirs:.3g}",
            f"{self.ours:.3g}",
            f"{ratio:.1f}x",
            f"{self.target:g}x" + ("" if ratio >= self.target else ", missed"),
            f"{self.ours / self.floor:.1f}x" if self.floor else "",
            f"{self.difference:.0e}" + ("" if self.agrees else ", TOO LARGE"),
        )


def relative_difference(ours: ArrayLike, theirs: ArrayLike) -> float:
    """The root mean square of the difference, over the spread of their numbers."""
    return float(np.sqrt(np.mean(np.square(np.subtract(ours, theirs)))) / np.std(np.asarray(theirs)))
