"""Trying a metric."""

from typing import Any

import numpy as np

from adaptbench.base import Floats, Table, read_only, seeded
from adaptbench.methods import Metric, Outcomes
from adaptbench.stats import speaker_weights
from adaptbench.testing.checks import Fault, checked, require_alike, require_finite
from adaptbench.testing.fixtures import Fixture


def try_metric(metric: Metric, fixture: Fixture) -> None:
    experiment = fixture.plan.experiment
    table = {**experiment.trials(0).value(), **experiment.outputs(fixture.cell, 0, 1).value().columns}
    weights = read_only(speaker_weights(len(experiment.speakers))[:20])
    tables = {"ordinary trials": table}
    if "score" in table:
        tables["tied scores"] = {**table, "score": table["score"].round()}
        tables["scores that are all equal"] = {**table, "score": np.zeros_like(table["score"])}

    for kind, table in tables.items():
        about, rows = f"measure on {kind}", np.flatnonzero(table["step"] == 0)
        figures = _measured(about, metric, _outcomes(table, rows), weights)
        require_finite(about, figures[0])  # a resample may lack a class
        alone = [_measured(about, metric, _outcomes(table, rows), weights[[row]])[0] for row in range(3)]
        require_alike("A figure depends on the other rows of weights", figures[:3], np.array(alone))
        shuffled = _outcomes(table, seeded("order").permutation(rows))
        about_order = f"The figure for {kind} depends on their order"
        require_alike(about_order, figures[:1], _measured(about, metric, shuffled, weights[:1]))


def _measured(about: str, metric: Metric, outcomes: Outcomes, weights: Floats) -> Floats:
    figures = np.asarray(checked(about, metric.measure, outcomes, weights), np.float64)
    if figures.shape != (len(weights),):
        raise Fault(
            "runs", f"{about} must give one figure for each row of weights, not shape {figures.shape}"
        )
    return figures


def _outcomes(table: Table, rows: Any) -> Outcomes:
    def of(chosen: Any, dev: Outcomes | None) -> Outcomes:
        columns = {name: read_only(values[chosen]) for name, values in table.items()}
        return Outcomes(columns, columns["speaker"], columns["talker"], dev)

    is_dev = table["dev"][rows]
    return of(rows[~is_dev], of(rows[is_dev], None))
