"""Giving a household's unlabelled speech to its members."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from adaptbench import Context, Floats, Ints, Scorer, Speaker, Speech, State, offsets_of, seeded
from adaptbench.base import owners
from adaptbench.engine import (
    FeatureSource,
    Outputs,
    PlannedAdapter,
    SpeakerHistory,
    Stage,
    Stream,
    score_block,
)
from adaptbench.methods import Claim
from adaptbench_plugins.tasks.verification.streams import taken_from_others


def shares(scores: Floats, order: Ints) -> list[Ints]:
    """From (members, utterances): each member's utterances, in `order`. One without speech is nobody's."""
    nearest = np.where(np.isnan(scores[0]), -1, scores.argmax(axis=0))
    return [order[nearest[order] == member] for member in range(len(scores))]


def route(
    scorer: Scorer,
    fitted: Stage[State] | None,
    planned: PlannedAdapter,
    names: Sequence[str],
    dev_names: Sequence[str],
    enrolment: FeatureSource,
    updates: Sequence[FeatureSource],
) -> list[Stream]:
    """A stream for each step from 1 on. Each is dealt by the models that the ones before it made."""
    adapter, learned = planned.open(), fitted and fitted.value()

    def advanced(speaker: Speaker, name: str, session: Speech, step: int) -> Speaker:
        claim = Claim(dev_names.index(name) if name in dev_names else None)
        return adapter.advance(speaker, session, adapter.update_context(name, step, claim), step == 0)[0]

    blank = Speaker(adapter.model)
    members = [advanced(blank, name, own, 0) for name, own in zip(names, enrolment.open(), strict=True)]
    streams = []
    for step, source in enumerate(updates, 1):
        session = Speech.join(list(source.open()))
        context = Context(adapter.model, learned, seeded(adapter.seed, "scoring"))
        # Shuffled, so that an utterance's place does not tell who spoke it.
        order = seeded(adapter.seed, "household", *names, step).permutation(len(session))
        dealt = shares(score_block(scorer, members, session, context, adapter), order)
        members = [
            advanced(member, name, session.take(own), step) if len(own) else member
            for member, name, own in zip(members, names, dealt, strict=True)
        ]
        utterances = np.concatenate(dealt)
        talkers = owners(source.excerpt.bounds)[utterances]
        streams.append(Stream(utterances, offsets_of(list(map(len, dealt))), talkers))
    return streams


def with_wrong_updates(
    outputs: Stage[Outputs], households: Sequence[tuple[Stage[list[Stream]], Stage[SpeakerHistory]]]
) -> Outputs:
    """With the counter `wrong_updates`: the utterances that another member's model learned from."""
    wrong = sum(taken_from_others(streams.value(), own.value()).sum(axis=1) for streams, own in households)
    counted = zip(outputs.value().steps, np.append(0, wrong).tolist(), strict=True)
    return replace(outputs.value(), steps=[{**step, "wrong_updates": count} for step, count in counted])
