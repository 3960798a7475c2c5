"""A run's metrics on groups of its test clips, such as each gender's or each device's."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from adaptbench.base import Floats, InputError, Ints, did_you_mean, listing
from adaptbench.results.ranking import RankedSystem
from adaptbench.stats import Estimate, SpeakerCount, holm, speaker_weights
from adaptbench.stats.gaps import gaps

if TYPE_CHECKING:
    from adaptbench.methods import Metric, Outcomes
    from adaptbench.results.run import Run
    from adaptbench.results.standings import Standings

PLACES = ("condition", "step")
MOST_GROUPS = 100
NOT_GIVEN = "(not given)"
_MOST_NUMBERS = 8
_QUANTILES = 4


@dataclass(frozen=True, eq=False)
class Groups:
    """The tested clips, divided by some of the corpus's columns."""

    labels: pd.DataFrame
    """A row for each group, with its value in each column."""
    of_clip: Ints
    """By the number that trials give a clip; -1 for one that is not tested."""
    speakers: list[SpeakerCount]
    disjoint: bool
    """No speaker is in two groups."""

    @classmethod
    def of(cls, run: "Run", columns: Sequence[str]) -> Self:
        known = list(map(str, run.utterances))
        if unknown := [name for name in columns if name not in known]:
            raise InputError(
                f'{run.folder} cannot be split by "{unknown[0]}", only by {listing([*PLACES, *known], 20)}. '
                + (did_you_mean(unknown[0], known) if known else "Run the suite again to keep its columns.")
            )
        clips = run.tested_clips
        values = pd.DataFrame({name: _categories(run.utterances[name].iloc[clips.index]) for name in columns})
        grouped = values.groupby(list(columns), observed=True)
        if grouped.ngroups > MOST_GROUPS:
            raise InputError(
                f"{listing(columns)} would make {grouped.ngroups:,} groups; the limit is {MOST_GROUPS}."
            )
        numbers, of_clip = grouped.ngroup().to_numpy(), np.full(len(run.utterances), -1)
        of_clip[clips.index] = numbers
        members = [clips[numbers == number] for number in range(grouped.ngroups)]
        disjoint = sum(own["talker"].nunique() for own in members) == clips["talker"].nunique()
        labels = grouped.size().index.to_frame(index=False).astype(str)
        return cls(labels, of_clip, list(map(_speakers_among, members)), disjoint)


def _speakers_among(clips: pd.DataFrame) -> SpeakerCount:
    """As for a whole run, those with trials of their own: no number of impostors steadies a miss rate."""
    amounts = clips["amount"].to_numpy()
    return SpeakerCount.of(clips["talker"].to_numpy(), amounts if amounts.any() else None)


def _categories(column: pd.Series) -> pd.Categorical:
    """Numbers in order, and in quartiles if there are many; any other text as it is."""
    given = column.astype(object)
    numbers = pd.to_numeric(given, errors="coerce").round(6)
    if numbers.count() < given.count() or not np.isfinite(numbers.dropna()).all():
        found = pd.Categorical(given)
    elif numbers.nunique() > _MOST_NUMBERS:
        edges = np.unique(numbers.dropna().quantile(np.arange(1, _QUANTILES) / _QUANTILES, "lower"))
        bins = numbers.groupby(np.searchsorted(edges, numbers))
        low, high = (bins.transform(end).map(_written) for end in ("min", "max"))
        found = _in_order(low.where(low == high, low + " to " + high), numbers)
    else:
        found = _in_order(numbers.map(_written) if column.dtype.kind == "f" else given, numbers)
    return found.set_categories(pd.unique(pd.Index([*found.categories, NOT_GIVEN]))).fillna(NOT_GIVEN)


def _written(number: float) -> str:
    """A whole number in full: two dates such as 20240105 may differ in the last digit alone."""
    return f"{number:.0f}" if float(number).is_integer() else f"{number:.6g}"


def _in_order(texts: pd.Series, numbers: pd.Series) -> pd.Categorical:
    return pd.Categorical(texts.where(numbers.notna()), texts[numbers.dropna().sort_values().index].unique())


def places_in(standings: "Standings", by: Sequence[str]) -> dict[str, Sequence[Any]]:
    """The conditions and the steps that get rows of their own, if `by` names them."""
    along: dict[str, Sequence[Any]] = {"condition": standings.conditions, "step": standings.listed_steps}
    return {place: along[place] for place in PLACES if place in by}


def by_group(
    standings: "Standings",
    by: Sequence[str],
    against: Sequence[str] = (),
    systems: Sequence[RankedSystem] | None = None,
) -> pd.DataFrame:
    """A row per system and group, and per condition or step if `by` has those too.

    `METRIC_gap` is the group's figure less the mean of the other groups', and `METRIC_gap_p` its p-value,
    with Holm's correction over the whole table.
    """
    groups = Groups.of(standings.run, [name for name in by if name not in PLACES])
    systems = list(standings.complete if systems is None else systems)
    if not systems:
        raise InputError(f"{standings.run.folder} has no system that ran under every condition.")
    baselines = list(dict.fromkeys(standings.find(name).whole() for name in against))
    measured = list(dict.fromkeys([*systems, *baselines]))  # a baseline need not be shown
    figures = np.stack([_figures(standings, system, groups, by) for system in measured], axis=2)
    of_all = [Estimate(own, count) for own, count in zip(figures, groups.speakers, strict=True)]
    estimates = [each[:, : len(systems)] for each in of_all]

    def flat(values: Any) -> Floats:
        """From (groups, systems, places) to the order of the rows."""
        return np.moveaxis(np.array(values), 0, -1).ravel()

    rows = pd.DataFrame([{"system": each.name, **each.labels} for each in systems])
    for place, values in places_in(standings, by).items():
        rows = rows.merge(pd.DataFrame({place: values}), how="cross")
    taken = {*rows, "speakers", "caveats", *(metric.column for metric in standings.metrics)}
    labels = groups.labels.rename(columns=lambda name: f"corpus_{name}" if name in taken else name)
    rows = rows.merge(labels.assign(speakers=list(map(int, groups.speakers))), how="cross")

    differences, p_values = gaps(estimates, groups.disjoint)
    tested = np.flatnonzero(np.isfinite(p_values).any(axis=(1, 2, 3)))
    if len(tested) == 2:  # one test, seen from both sides
        p_values[tested] = holm(p_values[tested].max(axis=0))
    else:
        p_values = holm(p_values)
    for number, metric in enumerate(standings.metrics):
        # At everyone's threshold a group's cost can pass the most that the metric otherwise reaches.
        beyond = any((each.value[number] > 1).any() for each in estimates)
        span = "positive" if beyond and metric.span == "fraction" else metric.span
        rows = rows.assign(**_with_interval(metric.column, [each[number] for each in estimates], span))
        rows[f"{metric.column}_gap"] = flat(differences[:, number])
        rows[f"{metric.column}_gap_p"] = flat(p_values[:, number])

    changes = [
        [each[0, : len(systems)] - each[0, [measured.index(baseline)]] for each in of_all]
        for baseline in baselines
    ]
    for baseline, own in zip(baselines, changes, strict=True):
        for change in own:
            change.figures[[system is baseline for system in systems]] = np.nan
    corrected = holm(np.array([flat([each.p_value() for each in own]) for own in changes]))
    for baseline, own, p in zip(baselines, changes, corrected, strict=True):
        rows = rows.assign(
            **_with_interval(f"minus_{baseline.name}", own, "any"), **{f"p_{baseline.name}": p}
        )
    return rows.assign(caveats=" ".join(standings.caveats))


def in_group(standings: "Standings", system: RankedSystem, group: Mapping[str, str]) -> Estimate:
    """(1, conditions, listed steps): the metric that ranks, on the clips that have these values."""
    groups = Groups.of(standings.run, list(group))
    known: list[Any] = groups.labels.to_dict("records")
    if dict(group) not in known:
        raise InputError(f"{standings.run.folder} has no group {dict(group)}. It has {listing(known)}.")
    number = known.index(dict(group))
    figures = _figures(standings, system, groups, PLACES)[number, 0]
    return Estimate(
        figures.reshape(1, len(standings.conditions), -1, figures.shape[-1]), groups.speakers[number]
    )


def _with_interval(name: str, groups: Sequence[Estimate], span: Any) -> dict[str, Floats]:
    figures = np.array([[each.value, *each.interval(span)] for each in groups])
    columns = np.moveaxis(figures, 0, -1).reshape(3, -1)
    return dict(zip((name, f"{name}_low", f"{name}_high"), columns, strict=True))


def _figures(standings: "Standings", system: RankedSystem, groups: Groups, by: Sequence[str]) -> Floats:
    """(groups, metrics, places, 1 + draws)."""
    metrics = [standings.run.method_of(each) for each in standings.metrics]
    weights = speaker_weights(len(standings.record["speakers"]))
    conditions = range(len(standings.conditions)) if "condition" in by else standings.headline_conditions
    steps = standings.listed_steps if "step" in by else standings.headline_steps
    shape = (len(groups.labels), len(metrics), len(conditions), len(steps), len(weights))
    sums, shares = np.zeros(shape), np.zeros(shape)
    for (row, condition), (column, step) in product(enumerate(conditions), enumerate(steps)):
        for everyone in standings.outcomes(system, condition, step):
            for number, group in _split(everyone, groups):
                values = np.array([_measured(each, group, everyone, weights) for each in metrics])
                # A fold counts by how many of the group's speakers it tests, as they were drawn.
                share = weights[:, np.unique(group.talker)].sum(axis=1) * np.isfinite(values)
                sums[number, :, row, column] += share * np.nan_to_num(values, posinf=0, neginf=0)
                shares[number, :, row, column] += share
    with np.errstate(invalid="ignore"):
        means = (sums / shares).mean(axis=tuple(n for n, place in enumerate(PLACES, 2) if place not in by))
    return np.asarray(means.reshape(*shape[:2], -1, len(weights)))


def _split(everyone: "Outcomes", groups: Groups) -> Iterator[tuple[int, "Outcomes"]]:
    numbers = groups.of_clip[everyone["utterance"]]
    for number in np.flatnonzero(np.bincount(numbers)).tolist():
        yield number, everyone.take(np.flatnonzero(numbers == number))


def _measured(metric: "Metric", group: "Outcomes", everyone: "Outcomes", weights: Floats) -> Floats:
    """NaN if the group's trials lack a class, or the system lacks an output that the metric reads."""
    if set(metric.columns) <= set(group.columns):
        with np.errstate(all="ignore"), suppress(InputError):
            values = np.asarray(metric.measure_group(group, everyone, weights), np.float64)
            if np.isfinite(values[0]):
                return values
    return np.full(len(weights), np.nan)
