"""Logistic regression: the linear classifier whose outputs are probabilities."""

import numpy as np

from adaptbench.base import Floats


def logistic(log_odds: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def logistic_regression(inputs: Floats, labels: Floats, weights: Floats, ridge: float = 0) -> Floats:
    """A slope for each row of `inputs`, (inputs, cases), then the offset. Labels run from 0 to 1.

    It minimises the weighted cross-entropy plus `ridge / 2` times the squared slopes, by Newton's method,
    halving any step that does not lower the loss.
    """
    design = np.vstack([inputs, np.ones(len(labels))])
    pull = np.append(np.full(len(inputs), ridge), 0)

    def loss(line: Floats) -> float:
        log_odds = line @ design
        return float(weights @ (np.logaddexp(0, log_odds) - labels * log_odds) + pull @ line**2 / 2)

    line = np.zeros(len(design))
    lowest = loss(line)
    for _ in range(100):
        posterior = logistic(line @ design)
        curvature = (design * (weights * posterior * (1 - posterior))) @ design.T + np.diag(pull)
        step = np.linalg.lstsq(curvature, design @ (weights * (labels - posterior)) - pull * line)[0]
        while np.abs(step).max() > 1e-7 and (reached := loss(line + step)) > lowest:
            step /= 2
        if np.abs(step).max() <= 1e-7:
            break
        line, lowest = line + step, reached
    return line
