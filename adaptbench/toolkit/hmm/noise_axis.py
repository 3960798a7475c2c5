"""The third dimension of a search: the states of a noise that runs beside the speech."""

import numpy as np

from adaptbench.base import Floats, Ints


class NoiseAxis:
    """Moves paths between the columns of one search, which are laid out as (utterances, noise states).

    Speech and noise move independently, so the best pair of moves is the speech's best followed by the
    noise's best. With N noise states that is N + 2 ways into a pair of states to compare, and not 2N.
    """

    def __init__(self, moves: Floats) -> None:
        self.size = len(moves)
        self._log_moves = np.log(moves).astype(np.float32)
        self._before: list[Floats] = []

    def advance(self, scores: Floats) -> None:
        """Take a frame's scores, (nodes, columns), through one move of the noise, in place."""
        before = scores.reshape(-1, self.size).T.copy()
        self._before.append(before.reshape(self.size, len(scores), -1))
        best, other = before[0] + self._log_moves[0, :, None], np.empty_like(before)
        for source, log_moves in zip(before[1:], self._log_moves[1:], strict=True):
            np.maximum(best, np.add(source, log_moves[:, None], out=other), out=best)
        for state, row in enumerate(best):
            scores.reshape(-1, self.size)[:, state] = row

    def origins(self, frame: int, nodes: Ints, columns: Ints) -> Ints:
        """The columns from which `advance` took these paths. It is worked out for them alone."""
        utterances, states = np.divmod(columns, self.size)
        sources = (self._before[frame][:, nodes, utterances] + self._log_moves[:, states]).argmax(axis=0)
        return np.asarray(utterances * self.size + sources)
