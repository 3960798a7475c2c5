"""The stages of systems that are added to the grid: those from outside, and fusions."""

from collections.abc import Iterable, Sequence

import numpy as np

from adaptbench.base import InputError, Ints, Table, joined_tables, listing, read_only
from adaptbench.engine.experiment import Outputs
from adaptbench.engine.graph import Stage
from adaptbench.engine.measure import measure_table
from adaptbench.engine.task import Task
from adaptbench.methods import BadOutput, Fusion, Metric
from adaptbench.methods.outputs import sealed
from adaptbench.stats.measured import COSTS, Measured


def outside_outputs(task: Task, trials: Stage[Table], answers: Table) -> Outputs:
    table = trials.value()
    unknown_costs = [dict.fromkeys(COSTS, np.nan) for _ in range(table["step"][-1] + 1)]
    return _outputs(task, table, answers, unknown_costs)


def fused_outputs(
    task: Task, fusion: Fusion, trials: Stage[Table], parts: Sequence[Stage[Outputs]]
) -> Outputs:
    table, outputs = trials.value(), [part.value() for part in parts]
    answers = [answers_in({**each.columns, **(each.unmarked or {})}, task) for each in outputs]
    steps, fused = range(table["step"][-1] + 1), []
    for step in steps:
        rows = np.arange(*np.searchsorted(table["step"], [step, step + 1]))
        learned = None
        if len(dev := rows[table["dev"][rows]]):
            *on_dev, dev_trials = taken([*answers, table], dev)
            learned = sealed(fusion.fit(on_dev, dev_trials), fusion)
        fused.append(checked_answers(fusion.fuse(taken(answers, rows), learned), len(rows), task, fusion))
    costs = [{cost: sum(each.steps[step][cost] for each in outputs) for cost in COSTS} for step in steps]
    return _outputs(task, table, joined_tables(fused), costs)


def _outputs(task: Task, trials: Table, answers: Table, costs: list[dict[str, float]]) -> Outputs:
    return Outputs.of(task.answers_from(answers), task.outputs_from({**trials, **answers}), costs)


def measure_added(
    metrics: Sequence[Metric], trials: Stage[Table], outputs: Stage[Outputs], speakers: int
) -> dict[str, Measured]:
    """Without the metrics that read what only a system of the grid gives, such as the times of words."""
    table = {**trials.value(), **outputs.value().columns}
    if absent := set(metrics[0].columns) - set(table):
        raise InputError(f"{metrics[0].name} ranks, but this system does not give {listing(sorted(absent))}.")
    return measure_table([each for each in metrics if set(each.columns) <= set(table)], table, speakers)


def answers_in(outputs: Table, task: Task) -> Table:
    """Without the columns that come from marking, which would give the references away."""
    return {name: outputs[name] for name in (*task.answers, *task.answer_details) if name in outputs}


def taken(tables: Iterable[Table], rows: Ints) -> list[Table]:
    return [{name: read_only(column[rows]) for name, column in table.items()} for table in tables]


def checked_answers(answers: Table, rows: int, task: Task, fusion: Fusion) -> Table:
    answers = {name: np.asarray(column) for name, column in answers_in(answers, task).items()}
    if task.answers.keys() - answers.keys() or any(each.shape != (rows,) for each in answers.values()):
        raise BadOutput(fusion, f"no {' and '.join(task.answers)} for each of the {rows} trials")
    if any(column.dtype.kind == "f" and np.isnan(column).any() for column in answers.values()):
        raise BadOutput(fusion, "NaN")
    return answers
