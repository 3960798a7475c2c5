"""The tables that `Run` hands out, as pandas frames."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from adaptbench.base import Floats, InputError
from adaptbench.results.folder import SYSTEM_AXES
from adaptbench.results.groups import PLACES, by_group, places_in
from adaptbench.results.ranking import RankedSystem
from adaptbench.results.standings import Standings, mark_labels
from adaptbench.stats import Estimate, Span, holm
from adaptbench.stats.measured import COSTS


def leaderboard(standings: Standings, by: Sequence[str], against: Sequence[str]) -> pd.DataFrame:
    """A row per system, and within it per condition or step, if `by` has them."""
    if set(by) - set(PLACES):
        return by_group(standings, by, against)
    systems, metric = standings.systems, standings.metric
    split = places_in(standings, by)
    places = list(product(*split.values()))

    def spread(estimate: Estimate) -> Estimate:
        """(systems, places)."""
        figures = standings.headline(estimate, by).figures
        figures = figures[..., standings.listed_steps, :] if "step" in by else figures
        return Estimate(figures.reshape(len(figures), len(places), -1), estimate.speakers)

    def each_place(by_system: Sequence[Any]) -> list[Any]:
        return [value for value in by_system for _ in places]

    estimate = spread(standings.estimate)
    losses = metric.sign * estimate.value
    losses[len(standings.ranked) :] = np.nan
    columns: dict[str, Any] = {
        "rank": pd.DataFrame(losses.round(12)).rank(method="min").to_numpy().ravel(),
        "system": each_place([system.name for system in systems]),
        **{axis: each_place([system.labels[axis] for system in systems]) for axis in SYSTEM_AXES},
        **{place: [each[number] for each in places] * len(systems) for number, place in enumerate(split)},
        **_with_interval(metric.column, estimate, metric.span),
    }
    tied = [standings.tied_in(estimate[:, place]) for place in range(len(places))] if by else [standings.tied]
    columns["tied"] = np.transpose(tied).ravel() if standings.has_intervals else pd.NA
    if "step" not in by and 0 not in standings.headline_steps:
        unadapted = standings.headline(standings.estimate, [*by, "step"])
        at_start = Estimate(unadapted.figures[..., 0, :], unadapted.speakers)
        columns |= _with_interval(f"{metric.column}_step0", at_start, metric.span)
    for other in standings.metrics[1:]:
        columns |= _with_interval(other.column, spread(standings.estimate_of(other)), other.span)

    baselines = list(dict.fromkeys(standings.find(name).whole() for name in against))
    differences = [estimate - spread(standings.estimate_of(metric, [each])) for each in baselines]
    for baseline, difference in zip(baselines, differences, strict=True):
        difference.figures[[system is baseline or bool(system.problem) for system in systems]] = np.nan
    p_values = holm(np.array([difference.p_value() for difference in differences]))
    for baseline, difference, p in zip(baselines, differences, p_values, strict=True):
        columns |= _with_interval(f"minus_{baseline.name}", difference) | {f"p_{baseline.name}": p.ravel()}

    if not by and len(counting := standings.headline_conditions) > 1:
        by_condition = standings.headline(standings.estimate, ["condition"])
        worst = np.take(counting, (metric.sign * by_condition.value[:, counting]).argmax(axis=1))
        names = zip(systems, worst, strict=True)
        columns["worst_condition"] = [None if each.problem else standings.conditions[n] for each, n in names]
        columns |= _with_interval("worst", by_condition[np.arange(len(systems)), worst], metric.span)
    for name in (*COSTS, *standings.record["counters"]):
        values = standings.column(name)
        if name in COSTS and "step" not in by:
            values = np.broadcast_to(values[..., standings.headline_steps[-1], None], values.shape)
        columns[name] = spread(Estimate(values[..., None], standings.speakers)).value.ravel()
    if any(system.chosen for system in systems):
        columns["chosen"] = each_place([system.choices for system in systems])
    columns["marks"] = each_place([mark_labels(standings.marks(system)) for system in systems])
    columns["status"] = each_place([system.problem or "ok" for system in systems])
    return _framed(columns, standings).astype({"rank": "Int64", "tied": "boolean"})


def comparison(standings: Standings, first: RankedSystem, second: RankedSystem) -> pd.DataFrame:
    """A row overall, then for each condition and each step, whose p-values are corrected together."""
    if first is second:
        raise InputError(f"Both names are the system {first.name}.")
    places, both = by_place(
        standings, standings.estimate_of(standings.metric, [first.whole(), second.whole()])
    )
    difference = both[0] - both[1]
    p_values = difference.p_value()
    columns = {
        "by": [by for by, _ in places],
        "label": [label for _, label in places],
        "first": both.value[0],
        "second": both.value[1],
        **_with_interval("difference", difference),
        "p": p_values,
        "p_corrected": corrected(p_values),
    }
    return _framed(columns, standings)


def by_place(standings: Standings, estimate: Estimate) -> tuple[list[tuple[str, str]], Estimate]:
    """The places of a comparison, each as a kind and a label, and the `estimate` there: (systems, places)."""
    parts = [("overall", "", standings.headline(estimate))]
    by_condition, by_step = (standings.headline(estimate, [place]) for place in PLACES)
    if len(standings.conditions) > 1:
        parts += [("condition", name, by_condition[:, n]) for n, name in enumerate(standings.conditions)]
    if standings.steps > 1:
        parts += [("step", str(step), by_step[:, step]) for step in range(standings.steps)]
    figures = np.stack([part.figures for *_, part in parts], axis=1)
    return [(by, label) for by, label, _ in parts], Estimate(figures, standings.speakers)


def corrected(p_values: Floats) -> Floats:
    """By place: the overall test stands alone, and the rest are one family."""
    return np.append(p_values[0], holm(p_values[1:]))


def effects(standings: Standings) -> pd.DataFrame:
    """Each label's mean difference from its axis's first, over the pairs that differ in nothing else."""
    rows: list[tuple[str, str, str, Estimate]] = []
    place = {tuple(system.labels.values()): number for number, system in enumerate(standings.ranked)}
    ranked = set(standings.ranked)
    for index, axis in enumerate(SYSTEM_AXES):
        labels = list(dict.fromkeys(each.labels[axis] for each in standings.in_suite_order if each in ranked))
        for label in labels[1:]:
            pairs = [
                (number, place[twin])
                for own, number in place.items()
                if own[index] == label and (twin := (*own[:index], labels[0], *own[index + 1 :])) in place
            ]
            if pairs:
                these, twins = np.transpose(pairs)
                rows.append((axis, label, labels[0], standings.overall[these] - standings.overall[twins]))
    by_condition = standings.headline(standings.estimate, ["condition"])[: len(standings.ranked)]
    for number, label in enumerate(standings.conditions[1:] if standings.ranked else (), 1):
        rows.append(
            ("condition", label, standings.conditions[0], by_condition[:, number] - by_condition[:, 0])
        )

    width = standings.overall.figures.shape[-1]
    mean = Estimate(np.reshape([row[3].mean(0).figures for row in rows], (-1, width)), standings.speakers)
    columns = {
        **{name: [row[n] for row in rows] for n, name in enumerate(("axis", "label", "reference"))},
        **_with_interval("difference", mean),
        "p_corrected": holm(mean.p_value()),
        "pairs": [len(row[3].value) for row in rows],
        "better_in": [int((standings.metric.sign * row[3].value < 0).sum()) for row in rows],
    }
    return _framed(columns, standings)


def _with_interval(name: str, estimate: Estimate, span: Span = "any") -> dict[str, Floats]:
    low, high = estimate.interval(span)
    return {name: estimate.value.ravel(), f"{name}_low": low.ravel(), f"{name}_high": high.ravel()}


def _framed(columns: dict[str, Any], standings: Standings) -> pd.DataFrame:
    caveats = " ".join(standings.caveats)
    return pd.DataFrame({**columns, "speakers": standings.speakers, "caveats": caveats})
