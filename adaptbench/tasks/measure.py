"""The stage that turns a cell's outputs into metrics, under every resample of the speakers."""

from collections.abc import Sequence

import numpy as np

from adaptbench.base import Floats
from adaptbench.graph import Stage
from adaptbench.methods import Metric, Outcomes
from adaptbench.stats import speaker_weights
from adaptbench.tasks.checks import BadOutput
from adaptbench.tasks.task import Outputs, Table


def measure(
    metrics: Sequence[Metric], trials: Stage[Table], outputs: Stage[Outputs], speakers: int
) -> dict[str, Floats]:
    """By metric column, (steps, 1 + draws), the figure itself first; and `dev_<column>`, (steps, 1)."""
    table = {**trials.value(), **outputs.value().columns}
    weights = speaker_weights(speakers)
    figures: dict[str, list[Floats]] = {}
    for step in range(table["step"][-1] + 1):
        rows = slice(*np.searchsorted(table["step"], [step, step + 1]))
        is_dev = table["dev"][rows]

        def outcomes(kept: np.ndarray, dev: Outcomes | None, rows: slice = rows) -> Outcomes:
            columns = {name: values[rows][kept] for name, values in table.items()}
            return Outcomes(columns, columns["speaker"], columns["talker"], dev)

        dev = outcomes(is_dev, None) if is_dev.any() else None
        groups = {"": (outcomes(~is_dev, dev), weights)}
        if dev:
            groups["dev_"] = (outcomes(is_dev, dev), weights[:1])
        for metric in metrics:
            for prefix, (group, draws) in groups.items():
                values = np.asarray(metric.measure(group, draws), np.float64)
                if values.shape != (len(draws),) or not np.isfinite(values[0]):
                    raise BadOutput(metric, "something other than a finite figure for each row of weights")
                figures.setdefault(prefix + metric.column, []).append(values)
    return {column: np.array(by_step) for column, by_step in figures.items()}
