"""What a reader must know of a result before comparing it with the others."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Mark:
    """A word that reports print beside a system or a condition, such as "bound" or "control"."""

    label: str
    reason: str
    """It follows "because": "it is told the test's noise"."""
    ranked: bool = False
    """If false, figures are shown, but a system gets no rank and a condition stays out of the headline."""
    of: Literal["system", "condition"] = "system"
