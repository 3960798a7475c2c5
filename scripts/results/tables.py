"""A Markdown table from its description and the runs that it names."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from adaptbench import InputError, Run
from adaptbench.base import did_you_mean
from adaptbench.report import Digits, ReportTable
from adaptbench.report.wording import amount, duration, size
from adaptbench.results import MetricInfo, RankedSystem
from adaptbench.results.groups import in_group
from adaptbench.stats import Estimate

Selection = Mapping[str, Any]
"""Some of `_KEYS`. A figure is chosen by those of its table, its row and its column together."""
Runs = Callable[[str], Run]

_KEYS = ("run", "system", "metric", "condition", "step", "minus", "counter", "group")
_COSTS = {"state_bytes": size, "update_seconds": duration}


@dataclass(frozen=True)
class Figure:
    metric: MetricInfo
    estimate: Estimate
    is_difference: bool

    def text(self, digits: Digits) -> str:
        low, high = self.estimate.interval("any" if self.is_difference else self.metric.span)
        entry = digits.entry(
            self.estimate.value.item(), low.item(), high.item(), "+" if self.is_difference else ""
        )
        return f"{entry.text} {entry.detail}".strip()


def table(description: Mapping[str, Any], runs: Runs) -> str:
    shared = dict(description)
    if "caption" in shared:
        return _of_the_task(runs(shared["run"]), shared["caption"])
    title, rows, columns = (
        shared.pop("title", ""),
        shared.pop("rows", "system"),
        shared.pop("columns", "metric"),
    )
    rows, columns = _lines(rows, shared, runs), _lines(columns, shared, runs)
    grid = [
        [_figure(_merged(shared, row, column), runs) for column in columns.values()] for row in rows.values()
    ]

    figures = [each for row in grid for each in row if isinstance(each, Figure)]
    digits = {
        name: Digits.suiting(metric, np.array([f.estimate.value for f in figures if f.metric.column == name]))
        for name, metric in {each.metric.column: each.metric for each in figures}.items()
    }
    texts = [[f if isinstance(f, str) else f.text(digits[f.metric.column]) for f in row] for row in grid]
    body = [[label, *row] for label, row in zip(rows, texts, strict=True)]
    return _markdown([title, *columns], [True] + [False] * len(columns), body)


def _lines(given: Any, shared: Selection, runs: Runs) -> dict[str, Selection]:
    """Rows or columns, by their headings."""
    if isinstance(given, Mapping):
        return {
            heading: {"system": each} if isinstance(each, str) else each for heading, each in given.items()
        }
    if isinstance(given, list):
        return {f"`{name}`": {"system": name} for name in given}
    run = runs(shared["run"])
    standings = run.standings()
    lines: dict[str, dict[str, Selection]] = {
        "system": {f"`{standings.short_name(s)}`": {"system": s.name} for s in standings.in_suite_order},
        "condition": {f"`{label}`": {"condition": label} for label in standings.conditions},
        "step": {f"Step {step}": {"step": step} for step in range(run.record["timeline"]["steps"])},
        "metric": {Digits(metric, 0).heading: {"metric": metric.name} for metric in run.metrics},
    }
    return lines[_one_of(given, lines)]


def _merged(*selections: Selection) -> Selection:
    """A later key wins, but the parts of a system's name add up."""
    merged = {_one_of(key, _KEYS): value for each in selections for key, value in each.items()}
    return merged | {"system": "/".join(each["system"] for each in selections if "system" in each)}


def _figure(chosen: Selection, runs: Runs) -> Figure | str:
    run = runs(chosen["run"])
    standings = run.standings(chosen.get("metric"))
    systems = [standings.find(chosen["system"])]
    labels = _several(chosen.get("condition", standings.conditions))
    conditions = [standings.conditions.index(_one_of(label, standings.conditions)) for label in labels]
    count = run.record["timeline"]["steps"]
    steps = _several(chosen.get("step", list(range(1, count)) or 0))
    places = np.ix_(conditions, steps)

    if name := chosen.get("counter"):
        return _COSTS.get(name, amount)(float(standings.column(name, systems)[0][places].mean()))

    def estimate_of(system: RankedSystem) -> Estimate:
        if "group" in chosen:
            return in_group(standings, system, chosen["group"])
        return standings.estimate_of(standings.metric, [system])

    estimate = estimate_of(systems[0])
    if "minus" in chosen:
        baseline = standings.find(chosen["minus"])
        if baseline is systems[0]:
            return ""
        estimate -= estimate_of(baseline)
    return Figure(standings.metric, estimate[0][places].mean(0, 1), "minus" in chosen)


def _of_the_task(run: Run, caption: str) -> str:
    blocks = [block for section in run.sections for block in section.blocks if isinstance(block, ReportTable)]
    found = [block for block in blocks if caption in block.caption]
    if len(found) != 1:
        raise InputError(f'"{caption}" must match one of these: {[block.caption for block in blocks]}')
    columns = found[0].columns
    body = [[f"{entry.text} {entry.detail}".strip() for entry in row] for row in found[0].rows]
    return _markdown([column.title for column in columns], [column.is_label for column in columns], body)


def _markdown(headings: Sequence[str], is_label: Sequence[bool], body: Iterable[Sequence[str]]) -> str:
    rows = [headings, [":--" if label else "--:" for label in is_label], *body]
    return "".join("| " + " | ".join(text.replace("|", r"\|") for text in row) + " |\n" for row in rows)


def _one_of(name: str, known: Iterable[str]) -> str:
    if name not in known:
        raise InputError(f'"{name}" is unknown here. {did_you_mean(name, known)}')
    return name


def _several(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
