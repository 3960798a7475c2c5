"""The stages that choose each speaker's attackers, and deal their speech into the updates."""

from collections.abc import Sequence

import numpy as np

from adaptbench import AcousticModel, Floats, Ints, Mask, TrainedModel, Unsuitable, offsets_of, seeded
from adaptbench.base import owners, rows_of
from adaptbench.engine import FeatureSource, Stage, Stream
from adaptbench.methods import ConditionChain
from adaptbench_plugins.tasks.verification.intrusion import Intrusion

_RELEVANCE = 16


def intrusion_in(condition: ConditionChain) -> Intrusion | None:
    found = [method for method in condition.walk() if isinstance(method, Intrusion)]
    if len(found) > 1 or (found and found[0] not in condition.steps):
        raise Unsuitable(f"A condition may have one {found[0].name}, and not inside another method.")
    return found[0] if found else None


def likeness(model: Stage[TrainedModel], enrolment: FeatureSource) -> Floats:
    """(speakers, speakers): the cosine between their enrolments' supervectors.

    Those are MAP's shifts of the means; or for a model that has no Gaussians, the centred mean frames.
    It owes nothing to an adaptation or a scoring, so all of them face the same attackers.
    """
    background, parts = model.value(), enrolment.open()
    sessions = [background.select(parts[number]) for number in range(len(parts))]
    if isinstance(background, AcousticModel):
        gaussians = background.gaussians
        scale = np.sqrt(gaussians.weights[:, None] / gaussians.variances)
        shifts = (gaussians.map_shift(background.statistics(each), _RELEVANCE) for each in sessions)
        vectors = np.stack([(scale * shift).ravel() for shift in shifts])
    else:
        vectors = np.stack(
            [each.frames.sum(axis=0, dtype=float) / max(1, len(each.frames)) for each in sessions]
        )
        vectors -= vectors.mean(axis=0)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.finfo(np.float32).tiny)
    return np.asarray(vectors @ vectors.T)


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
