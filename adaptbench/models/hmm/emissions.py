"""The log densities of HMM states, each a mixture of its own Gaussians."""

import numpy as np

from adaptbench.base import Floats, Ints, blocks
from adaptbench.models.gaussians import Gaussians
from adaptbench.models.hmm.network import IMPOSSIBLE
from adaptbench.models.kernel import Expansion, normalise_columns

_BLOCK_CELLS = 150_000


class Emissions:
    """The states' mixtures, padded to one size so that they are summed side by side."""

    def __init__(self, gaussians: Gaussians) -> None:
        states = np.zeros(len(gaussians), int) if gaussians.mixtures is None else gaussians.mixtures
        sizes, order = np.bincount(states), np.argsort(states, kind="stable")
        self.slots: Ints = np.full((len(sizes), sizes.max()), len(gaussians))
        """(states, components), the Gaussians of each state. Padding is one past the last Gaussian."""
        self.slots[np.arange(sizes.max()) < sizes[:, None]] = order
        self.expansion = Expansion.around(gaussians)
        coefficients = np.zeros((len(gaussians) + 1, self.expansion.size), np.float32)
        coefficients[:-1], coefficients[-1, 0] = self.expansion.coefficients(gaussians), IMPOSSIBLE
        self._coefficients = coefficients[self.slots]

    def of_terms(self, terms: Floats, states: Ints | slice = slice(None)) -> tuple[Floats, Floats | None]:
        """(states, frames) log densities; and each Gaussian's share of its state's, unless it is alone."""
        coefficients = self._coefficients[states]
        densities = coefficients.reshape(-1, len(terms)) @ terms
        if coefficients.shape[1] == 1:
            return densities, None
        densities = densities.reshape(*coefficients.shape[:2], -1)
        log_densities, totals = normalise_columns(densities)
        densities /= totals[:, None]
        return log_densities, densities

    def of_frames(self, frames: Floats) -> Floats:
        """(states, frames)."""
        scores = np.empty((len(self.slots), len(frames)), np.float32)
        for block in blocks(len(frames), max(256, _BLOCK_CELLS // self.slots.size)):
            scores[:, block], _ = self.of_terms(self.expansion.terms(frames[block]))
        return scores
