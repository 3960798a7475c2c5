"""What a run says about its input before it starts, and what `--dry-run` lists."""

import textwrap
from collections.abc import Iterator

from adaptbench.engine.graph.schedule import missing, upstream
from adaptbench.engine.plan import Plan
from adaptbench.registry import Registry
from adaptbench.registry.usage import usage


def introduction(plan: Plan) -> Iterator[str]:
    experiment, seeds = plan.experiment, plan.suite.table.seeds
    for title, corpus in zip(("Corpus", "Background"), plan.corpora, strict=False):
        clips = list(corpus.clips())
        sessions = sum(map(len, corpus.speakers.values()))
        size = f"{len(corpus.speakers):,} speakers, {sessions:,} sessions, {len(clips):,} clips"
        sound = (
            ""
            if corpus.ready_made
            else f", {sum(clip.seconds for clip in clips) / 60:,.0f} min, used at {experiment.rate} Hz"
        )
        yield f"{title} {corpus.name}: {size}{sound}"
        yield from (textwrap.indent(note, "  ") for note in (*corpus.notes, *corpus.caveats))
    roles = ", ".join(
        f"{len(names)} {role}" for role, names in experiment.folds[0].items() if names and role != "left_out"
    )
    yield f"Task {experiment.task.name}: {roles}; {experiment.timeline}"
    yield from (f"  {note}" for note in (*experiment.notes, *experiment.caveats))
    counts = [count for fold in range(len(experiment.folds)) for count in experiment.trial_counts(fold)]
    trials = f"{min(counts):,}" if min(counts) == max(counts) else f"{min(counts):,} to {max(counts):,}"
    sizes = {
        "cell": len(plan.measured),
        "step": experiment.timeline.steps,
        "fold": len(experiment.folds),
        "seed": len(seeds),
    }
    grid = " x ".join(f"{size} {noun}{('s' if size != 1 else '')}" for noun, size in sizes.items())
    yield f"Grid: {grid}, with {trials} trials each"


def unused_plugins(plan: Plan, registry: Registry) -> Iterator[str]:
    """Giving a plugin only makes its methods known, which is easily taken for adding them to the grid."""
    choices = [choice.method for choices in plan.suite.axes.values() for choice in choices]
    choices += [cell.scoring.method for cell in plan.added if cell.parts]
    tops = [*choices, *plan.suite.metrics, *(corpus.source for corpus in plan.corpora)]
    if not {type(method) for top in tops for method in top.walk()} & set(registry.given):
        for method in registry.given:
            options = usage(method, method.name)
            yield f'The suite does not name the {method.kind} "{method.name}". To try it, add: {options}'


def dry_run(plan: Plan) -> Iterator[str]:
    for fold, roles in enumerate(plan.experiment.folds):
        yield f"Fold {fold}"
        for role, names in roles.items():
            if names:
                line = f"{role.replace('_', ' ')} ({len(names)}): {', '.join(names)}"
                yield textwrap.fill(
                    line, 80, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
                )
    yield "Cached  Cell"
    for cell in plan.measured:
        stages = len(upstream(plan.targets(cell), stop=lambda _: False))
        yield f"{100 * (stages - len(missing(plan.targets(cell)))) // stages:5d}%  {cell}"
    total = len(upstream(plan.targets(), stop=lambda _: False))
    stages_left = missing(plan.targets())
    megabytes = sum(stage.size for stage in stages_left) / 1e6
    bulk = f", with about {megabytes:,.0f} MB of audio and features for the cache" if megabytes >= 1 else ""
    yield f"{len(stages_left)} of {total} stages to compute{bulk}"
