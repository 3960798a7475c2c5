"""The stage that turns a cell's outputs into metrics, under every resample of the speakers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from adaptbench.base import Floats, InputError, Table
from adaptbench.engine.experiment import Outputs
from adaptbench.engine.graph import Stage
from adaptbench.methods import BadOutput, Metric, Outcomes
from adaptbench.stats import Measured, speaker_weights


def measure(
    metrics: Sequence[Metric], trials: Stage[Table], outputs: Stage[Outputs], speakers: int
) -> dict[str, Measured]:
    return measure_table(metrics, {**trials.value(), **outputs.value().columns}, speakers)


def measure_table(metrics: Sequence[Metric], table: Table, speakers: int) -> dict[str, Measured]:
    """By the metrics' columns. `table` is one fold's trials and outputs."""
    weights = speaker_weights(speakers)
    plain = weights[:1]
    tested, dev = [], []
    for step in range(table["step"][-1] + 1):
        outcomes = Outcomes.at_step(table, step)
        tested.append([_checked(metric, outcomes, weights) for metric in metrics])
        own_dev = outcomes.dev and replace(outcomes.dev, dev=outcomes.dev)
        dev.append([_checked(metric, own_dev, plain)[0] if own_dev else np.nan for metric in metrics])

    by_speaker = np.full((len(metrics), speakers), np.nan)
    order = np.argsort(outcomes.speaker, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(outcomes.speaker[order])) + 1):
        own = outcomes.take(rows)
        by_speaker[:, own.speaker[0]] = [_if_defined(metric, own, plain) for metric in metrics]

    figures = zip(np.swapaxes(tested, 0, 1), np.transpose(dev), by_speaker, strict=True)
    return {
        metric.column: Measured(by_step[:, 0], by_step[:, 1:].astype(np.float32), on_dev, each)
        for metric, (by_step, on_dev, each) in zip(metrics, figures, strict=True)
    }


def _checked(metric: Metric, outcomes: Outcomes, weights: Floats) -> Floats:
    with np.errstate(all="ignore"):  # a draw may hold none of a fold's speakers
        values = np.asarray(metric.measure(outcomes, weights), np.float64)
    if values.shape != (len(weights),) or not np.isfinite(values[0]):
        raise BadOutput(metric, "something other than a finite figure for each row of weights")
    return np.where(np.isfinite(values), values, np.nan)


def _if_defined(metric: Metric, outcomes: Outcomes, weights: Floats) -> float:
    """One speaker's trials may lack a class, or hold no error to detect."""
    try:
        return float(_checked(metric, outcomes, weights)[0])
    except (InputError, BadOutput):
        return np.nan
