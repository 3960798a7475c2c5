"""The third dimension of a search: the states of a noise that runs beside the speech."""

import numpy as np

from adaptbench.base import Floats, Ints


class NoiseAxis:
    """Moves paths between the columns of one search, which are laid out as (noise states, utterances).

    Speech and noise move independently, so the best pair of moves is the best of the speech's followed by
    the best of the noise's. That costs N + 2 sums for each pair of states, and not 2N.
    """

    def __init__(self, moves: Floats) -> None:
        self._log_moves = np.log(moves).astype(np.float32)
        self._before: list[Floats] = []

    def advance(self, scores: Floats) -> None:
        """Take a frame's scores, (nodes, columns), through one move of the noise, in place."""
        after = scores.reshape(len(scores), len(self._log_moves), -1)
        before = after.transpose(1, 0, 2).copy()
        self._before.append(before)
        best, other = np.empty_like(before), np.empty_like(before)
        np.add(before[0], self._log_moves[0, :, None, None], out=best)
        for source, log_moves in zip(before[1:], self._log_moves[1:], strict=True):
            np.maximum(best, np.add(source, log_moves[:, None, None], out=other), out=best)
        after[:] = best.transpose(1, 0, 2)

    def states(self, columns: Ints) -> Ints:
        return np.asarray(columns // self._before[0].shape[2])

    def origins(self, frame: int, nodes: Ints, columns: Ints) -> Ints:
        """The columns from which `advance` took these paths. It is worked out for them alone."""
        before = self._before[frame]
        states, utterances = np.divmod(columns, before.shape[2])
        sources = (before[:, nodes, utterances] + self._log_moves[:, states]).argmax(axis=0)
        return np.asarray(sources * before.shape[2] + utterances)
