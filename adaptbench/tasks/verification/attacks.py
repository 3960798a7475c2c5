"""The stages that choose each speaker's attackers, and deal their speech into the updates."""

from collections.abc import Sequence

import numpy as np

from adaptbench.base import Floats, Ints, Mask, Unsuitable, offsets_of, owners, rows_of, seeded
from adaptbench.graph import Stage
from adaptbench.methods import ConditionChain, Intrusion
from adaptbench.models import AcousticModel
from adaptbench.tasks.hearing import Heard
from adaptbench.tasks.streams import Stream

_RELEVANCE = 16


def intrusion_in(condition: ConditionChain) -> Intrusion | None:
    found = [method for method in condition.walk() if isinstance(method, Intrusion)]
    if len(found) > 1 or (found and found[0] not in condition.steps):
        raise Unsuitable(f"A condition may have one {found[0].name}, and not inside another method.")
    return found[0] if found else None


def likeness(model: Stage[AcousticModel], enrolment: Heard) -> Floats:
    """(speakers, speakers): the cosine between the ways in which their enrolments pull the model's means.

    It owes nothing to an adaptation or a scoring, so all of them face the same attackers.
    """
    background = model.value()
    gaussians, sessions = background.gaussians, enrolment.open()
    scale = np.sqrt(gaussians.weights[:, None] / gaussians.variances)
    pulls = np.zeros((len(sessions), gaussians.means.size))
    for number in range(len(sessions)):
        if len(background.select(session := sessions[number]).frames):
            seen = background.statistics(session)
            counts = seen.counts[:, None]
            pulls[number] = (scale * (seen.first - counts * gaussians.means) / (counts + _RELEVANCE)).ravel()
    pulls /= np.maximum(np.linalg.norm(pulls, axis=1, keepdims=True), np.finfo(np.float32).tiny)
    return np.asarray(pulls @ pulls.T)


def attackers(intrusion: Intrusion | None, alike: Stage[Floats], names: Sequence[str], seed: int) -> Mask:
    """(victims, speakers). With no intrusion it is the nearest voice, who then only tries to log in."""
    cosines, chosen = alike.value(), np.zeros((len(names), len(names)), bool)
    for victim, name in enumerate(names if len(names) > 1 else ()):
        others = np.delete(np.arange(len(names)), victim)
        if intrusion:
            rng = seeded(seed, "attackers", name)
            chosen[victim, others] = intrusion.intruders(cosines[victim, others], rng)
        else:
            chosen[victim, others[cosines[victim, others].argmax()]] = True
    return chosen


def deal(
    intrusion: Intrusion, attacking: Stage[Mask], names: Sequence[str], bounds: Sequence[Ints], seed: int
) -> list[Stream]:
    """A stream for each step from 1 on, whose excerpt has these `bounds`."""
    dealt: list[list[Ints]] = [[] for _ in bounds]
    sizes = np.array([np.diff(each) for each in bounds], np.int64).reshape(len(bounds), len(names))
    for victim, (name, intruders) in enumerate(zip(names, attacking.value(), strict=True)):
        amounts = intrusion.amounts(sizes[:, victim], seeded(seed, "amounts", name))
        for step, (own, amount) in enumerate(zip(bounds, amounts, strict=True)):
            rng = seeded(seed, "stream", name, step)
            supply = rng.permutation(rows_of(own, np.flatnonzero(intruders))[0])
            foreign = np.resize(supply, amount if len(supply) else 0)
            # Shuffled even with no impostor in it, so that order never tells one share from another.
            dealt[step].append(rng.permutation(np.append(np.arange(*own[victim : victim + 2]), foreign)))
    return [
        Stream(utterances, offsets_of(list(map(len, sessions))), owners(own)[utterances])
        for own, sessions in zip(bounds, dealt, strict=True)
        for utterances in [np.concatenate(sessions)]
    ]
