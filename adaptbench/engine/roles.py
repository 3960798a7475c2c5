"""Who is a target and who is background. Roles depend on the corpus and the protocol, never on a seed."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from adaptbench.base import InputError, did_you_mean, listing
from adaptbench.engine.intake.people import among
from adaptbench.engine.task import Speakers

Roles: TypeAlias = Mapping[str, tuple[str, ...]]
"""The speakers in each role, in one fold: `targets`, `background`, `dev`, `left_out` and a task's own."""

# A dev speaker goes through the same steps as a target; other roles can do with any speech.
_NEED_EVERY_SESSION = {"dev"}


def assign_roles(
    complete: Sequence[str], short: Sequence[str], wanted: Mapping[str, Speakers], folds: int
) -> list[Roles]:
    """Fill the `wanted` roles; the `complete` speakers who remain are the targets.

    Named speakers keep their role in every fold. Counted roles go first to those who are `short` of
    sessions, then to the others, rotated from fold to fold. Every role is spread evenly over the corpus's
    order, which often goes by sex or by site. Folds that would repeat another are dropped.
    """
    fixed = _named_roles(complete, short, wanted)
    taken = {name for names in fixed.values() for name in names}
    spare = [name for name in short if name not in taken]
    from_spare: dict[str, int] = {}
    rotating = {}
    for role, count in wanted.items():
        if isinstance(count, int):
            left = 0 if role in _NEED_EVERY_SESSION else len(spare) - sum(from_spare.values())
            from_spare[role] = min(count, left)
            rotating[role] = count - from_spare[role]
    filled, left_out = _dealt(spare, from_spare, turn=0)
    free = [name for name in complete if name not in taken]
    order = {name: number for number, name in enumerate([*complete, *short])}

    assignments: list[Roles] = []
    for fold in range(folds):
        moved, targets = _dealt(free, rotating, turn=fold * len(free) // folds)
        counted = {role: [*filled[role], *moved[role]] for role in rotating}
        cast = {"targets": targets, **fixed, **counted, "left_out": left_out}
        roles = {role: tuple(sorted(names, key=order.__getitem__)) for role, names in cast.items()}
        if roles not in assignments:
            assignments.append(roles)
    return assignments


def _dealt(
    names: Sequence[str], counts: Mapping[str, int], turn: int
) -> tuple[dict[str, list[str]], list[str]]:
    """So many of `names` for each role, and the rest."""
    wanted = min(sum(counts.values()), len(names))
    # On this ring any `spacing` neighbours, and so all the others too, are evenly spread among the names.
    spacing = min(wanted, len(names) - wanted)
    ring = sorted(range(len(names)), key=lambda number: number * spacing % len(names))
    ring = ring[turn:] + ring[:turn]
    slots = sorted(((slot + 0.5) / count, role) for role, count in counts.items() for slot in range(count))
    filled: dict[str, list[str]] = {role: [] for role in counts}
    for number, (_, role) in zip(sorted(ring[:wanted]), slots, strict=False):
        filled[role].append(names[number])
    return filled, [names[number] for number in ring[wanted:]]


def _named_roles(
    complete: Sequence[str], short: Sequence[str], wanted: Mapping[str, Speakers]
) -> dict[str, tuple[str, ...]]:
    known, named = (
        {*complete, *short},
        {role: names for role, names in wanted.items() if isinstance(names, tuple)},
    )
    role_of: dict[str, str] = {}
    for role, names in named.items():
        for name in names:
            if name not in known:
                raise InputError(
                    f'protocol.{role}: there is no speaker "{name}". {did_you_mean(name, known)}'
                )
            if role in _NEED_EVERY_SESSION and name not in complete:
                raise InputError(f'protocol.{role}: speaker "{name}" has too few sessions.')
            if name in role_of:
                raise InputError(
                    f'Speaker "{name}" is in protocol.{role_of[name]} and again in protocol.{role}.'
                )
            role_of[name] = role
    return named


def alike_in_every_fold(speakers: Iterable[str], folds: Sequence[Roles]) -> list[list[str]]:
    """Groups that no fold divides between the background and the rest."""
    backgrounds = [set(roles["background"]) for roles in folds]
    groups: dict[tuple[bool, ...], list[str]] = {}
    for name in speakers:
        groups.setdefault(tuple(name in background for background in backgrounds), []).append(name)
    return list(groups.values())


def refuse_shared_speakers(evaluated: Mapping[str, object], background: Mapping[str, object]) -> None:
    if shared := among(evaluated, background):
        raise InputError(
            f"{len(shared)} speakers are in both [corpus] and [background]: {listing(shared)}. Their test "
            "speech would not be new to the background model. Add to [background]:\n"
            f"  drop = {{ speaker = {json.dumps(shared, ensure_ascii=False)} }}\n"
            "If they are different people with the same names, give them others with rename."
        )
