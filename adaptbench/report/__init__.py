"""Showing results."""

from pathlib import Path

from adaptbench.results import Run


def _table(run: Run) -> str:
    metric, system = run.record["metrics"][0]["column"], ["frontend", "model", "adaptation", "scoring"]
    return (100 * run.results.pivot_table(metric, system, "condition")).round(1).to_string()


def write_html(run: Run, path: Path) -> None:
    path.write_text("", encoding="utf-8")


def print_summary(run: Run) -> None:
    print(_table(run))
